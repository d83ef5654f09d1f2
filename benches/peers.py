"""Times surfcon's CRF against CRFsuite, and its counter against pyahocorasick with SciPy, side by side.

pip install python-crfsuite pyahocorasick scipy
python benches/peers.py crf|count DATA
"""

import csv
import gzip
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import ahocorasick
import numpy as np
import pycrfsuite
from scipy import sparse

ROOT = Path(__file__).resolve().parent.parent
LABELS = ["O", "B-Chemical", "I-Chemical", "B-Disease", "I-Disease"]
PASSAGE_WORDS = 200

Sentence = tuple[list[list[str]], list[str]]


def features(words: list[str], at: int) -> list[str]:
    """The paper's word templates, with affixes and shape."""
    near = {step: words[at + step].lower() if 0 <= at + step < len(words) else "" for step in range(-3, 4)}
    shape = re.sub(r"(.)\1+", r"\1", re.sub("[a-z]", "a", re.sub("[A-Z]", "A", re.sub(r"\d", "0", words[at]))))
    pairs = [(-2, -1), (-1, 0), (0, 1), (1, 2), (-1, 1)]
    return [
        *(f"w{step}={word}" for step, word in near.items()),
        *(f"b{a},{b}={near[a]}|{near[b]}" for a, b in pairs),
        *(f"p{size}={near[0][:size]}" for size in (2, 3, 4)),
        *(f"s{size}={near[0][-size:]}" for size in (2, 3, 4)),
        f"shape={shape}",
    ]


def sentences(path: Path) -> Iterator[Sentence]:
    for record in path.read_text(encoding="utf-8").strip().split("\n\n"):
        title, abstract, *rows = record.split("\n")
        text = " ".join(line.split("|", 2)[2] for line in (title, abstract))
        marks = ["O"] * len(text)
        for cells in (row.split("\t") for row in rows):
            if cells[1].isdigit():
                marks[int(cells[1]) : int(cells[2])] = [f"I-{cells[4]}"] * (int(cells[2]) - int(cells[1]))
                marks[int(cells[1])] = f"B-{cells[4]}"
        tokens: list[re.Match[str]] = []
        for token in re.finditer(r"\w+|\S", text):
            tokens.append(token)
            if token[0] == "." and text[token.end() : token.end() + 1] in " ":
                words = [token[0] for token in tokens]
                yield [features(words, at) for at in range(len(words))], [marks[token.start()] for token in tokens]
                tokens = []


def write_sentences(path: Path, all_sentences: list[Sentence]) -> None:
    with path.open("w", encoding="utf-8") as file:
        for tokens, labels in all_sentences:
            file.writelines(
                "\t".join([str(LABELS.index(label)), *names]) + "\n" for names, label in zip(tokens, labels)
            )
            file.write("\n")


def compare_crf(data: Path, scratch: Path) -> None:
    """Both have a weight for every feature and label. Ours is timed until its objective is as low as CRFsuite's last."""
    train = [
        sentence for split in ("train", "dev") for sentence in sentences(data / f"mentions/bc5cdr-{split}.pubtator")
    ]
    test = list(sentences(data / "mentions/bc5cdr-test.pubtator")) * 5
    write_sentences(scratch / "train", train)
    write_sentences(scratch / "test", test)
    tokens = sum(len(labels) for _, labels in test)
    items = [pycrfsuite.ItemSequence(names) for names, _ in test]
    l1, l2 = 0.0, 1.0
    settings = {
        "c1": l1,
        "c2": l2,
        "feature.possible_states": True,
        "feature.possible_transitions": True,
    }
    trainer = pycrfsuite.Trainer(params=settings, verbose=False)
    for names, labels in train:
        trainer.append(names, labels)
    started = time.perf_counter()
    trainer.train(str(scratch / "model"))
    training, goal = time.perf_counter() - started, trainer.logparser.last_iteration["loss"]
    tagger = pycrfsuite.Tagger()
    tagger.open(str(scratch / "model"))
    started = time.perf_counter()
    found = [tagger.tag(item) for item in items]
    tagging = time.perf_counter() - started
    right = sum(a == b for tags, (_, labels) in zip(found, test) for a, b in zip(tags, labels))

    arguments = ["crf", scratch / "train", scratch / "test", l1, l2, goal]
    command = ["cargo", "bench", "-q", "--bench", "extraction", "--", *map(str, arguments)]
    ours = json.loads(subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout)
    print(f"L1 {l1}, L2 {l2}: objective {goal:.2f} and ours {ours['objective']:.2f}")
    print(f"  training {training:.1f} s and ours {ours['training']:.1f} s: {training / ours['training']:.1f}x")
    rates = tokens / tagging, tokens / ours["tagging"]
    print(f"  tagging {rates[0]:,.0f} and ours {rates[1]:,.0f} tokens/s: {rates[1] / rates[0]:.1f}x")
    print(f"  tokens right {right / tokens:.4f} and ours {ours['right'] / tokens:.4f}")


def count_with_peer(corpus: Path, kb: Path, out: Path) -> tuple[int, int]:
    """Longest whole-word matches in passages of 200 words; terms of 4 passages and edges of 2."""
    spacing = str.maketrans({mark: " " for mark in '\n\t-,.;:()[]/?!"'})
    with gzip.open(kb, "rt", encoding="utf-8") as file:
        rows = csv.DictReader(file, delimiter="\t")
        names = sorted({" ".join(row["term"].lower().translate(spacing).split()) for row in rows} - {""})
    automaton = ahocorasick.Automaton()
    for place, name in enumerate(names):
        # Words are two spaces apart, so that neighbouring matches do not share one.
        automaton.add_word(f" {name.replace(' ', '  ')} ", place)
    automaton.make_automaton()
    columns: list[int] = []
    starts = [0]
    for path in sorted(corpus.glob("*.jsonl.gz")):
        with gzip.open(path, "rt", encoding="utf-8") as file:
            for line in file:
                words = json.loads(line)["text"].lower().translate(spacing).split()
                for start in range(0, len(words), PASSAGE_WORDS):
                    passage = "  ".join(words[start : start + PASSAGE_WORDS])
                    columns.extend({place for _, place in automaton.iter_long(f" {passage} ")})
                    starts.append(len(columns))
    seen = sparse.csr_matrix((np.ones(len(columns), np.int32), columns, starts), shape=(len(starts) - 1, len(names)))
    counts = np.asarray(seen.sum(axis=0)).ravel()
    kept = np.flatnonzero(counts >= 4)
    seen = seen[:, kept]
    pairs = sparse.triu(seen.T @ seen, k=1).tocoo()
    shared = pairs.data >= 2
    (out / "terms.tsv").write_text("".join(f"{at}\t{names[term]}\t{counts[term]}\n" for at, term in enumerate(kept)))
    edges = zip(pairs.row[shared].tolist(), pairs.col[shared].tolist(), pairs.data[shared].tolist())
    text = "".join(f"{a}\t{b}\t{count}\n" for a, b, count in edges)
    (out / "edges.tsv.gz").write_bytes(gzip.compress(text.encode(), compresslevel=1))
    return len(kept), int(shared.sum())


def compare_count(data: Path, scratch: Path) -> None:
    corpus, kb = data / "corpus", data / "vocab/mesh.tsv.gz"
    subprocess.run(["cargo", "build", "-q", "--release"], cwd=ROOT, check=True)
    command = [
        ROOT / "target/release/surfcon",
        "count",
        corpus,
        "--kb",
        kb,
        "--public",
        "--kb-only",
        "-o",
        scratch / "graph",
    ]
    for _ in range(3):
        started = time.perf_counter()
        terms, edges = count_with_peer(corpus, kb, scratch)
        theirs, started = time.perf_counter() - started, time.perf_counter()
        subprocess.run(list(map(str, command)), check=True, stderr=subprocess.DEVNULL)
        ours, made = time.perf_counter() - started, json.loads((scratch / "graph/manifest.json").read_text())
        print(f"{theirs:.1f} s for {terms:,} terms and {edges:,} edges;", end=" ")
        print(f"ours {ours:.2f} s for {made['terms']:,} and {made['edges']:,}: {theirs / ours:.1f}x")


if __name__ == "__main__":
    comparisons = {"crf": compare_crf, "count": compare_count}
    if len(sys.argv) != 3 or sys.argv[1] not in comparisons:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        comparisons[sys.argv[1]](Path(sys.argv[2]).resolve(), Path(folder))
