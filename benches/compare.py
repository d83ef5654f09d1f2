"""Runs surfcon and its peers side by side, and prints ratios, peak memory and the distance from the machine's limits.

    pip install -r benches/requirements.txt
    python benches/compare.py SHARED [build] [suggest] [link] [large]     all four by default
    python benches/compare.py SHARED bundle --work FOLDER                 then, where a GPU is: python compare.py . gpu

SHARED holds the data in `data/` and the peers in `bench/`. Projects are kept in the work folder, and reused.
"""

import argparse
import csv
import gzip
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
import timeit
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from multiprocessing import get_context
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
ENCODER_WIDTH = 256
JSON = "--message-format=json"
PARTS = ["build", "suggest", "link", "large", "gpu", "bundle"]
# The prototype tries three fusions and evaluates every step. One pass is the last fusion, and no evaluation.
ONE_PASS = {
    'fuse("fused, surface only"': '0 and fuse("fused, surface only"',
    'fuse("fused + contexts", ': '0 and fuse("fused + contexts", ',
    "def report(name, S):": "def report(name, S):\n"
    "    if 'borrowed' not in name: return\n"
    "    print('ended at', time.time(), flush=True)",
}


@dataclass
class Run:
    started: float
    seconds: float
    gigabytes: float
    out: str
    messages: str

    @property
    def rate(self) -> float:
        return float(re.findall(r"(\d+) (?:queries|terms)/s", self.out + self.messages)[0])


def run(*command: object) -> Run:
    # A process starts with its parent's peak memory, so each gets a fresh, small parent.
    with ProcessPoolExecutor(1, get_context("spawn")) as parent:
        return parent.submit(measure, command).result()


def measure(command: tuple[object, ...]) -> Run:
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as messages:
        started = time.time()
        process = subprocess.Popen([str(word) for word in command], stdout=out, stderr=messages)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.time() - started
        out.seek(0)
        messages.seek(0)
        if status:
            sys.exit(f"{command} failed:\n{messages.read()}")
        unit = 1 if sys.platform == "darwin" else 1024
        return Run(started, seconds, usage.ru_maxrss * unit / 1e9, out.read(), messages.read())


def rows(path: Path) -> list[dict[str, str]]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def show(work: str, ours: float, theirs: float, unit: str, *runs: Run) -> None:
    ratio = theirs / ours if unit == "s" else ours / theirs
    memory = " and ".join(f"{one.gigabytes:.2f}" for one in runs)
    print(f"{work}: {ours:,.6g} {unit} against {theirs:,.6g}: {ratio:.2f}x; peak {memory} GB", flush=True)


def limits() -> tuple[float, float]:
    """The multiply-adds a second of 32-bit matrices, and the bytes a second that memory gives, on all cores."""
    square, long = np.ones((4096, 4096), np.float32), np.ones((1 << 18, 1024), np.float32)

    def best(left: np.ndarray, right: np.ndarray) -> float:
        return min(timeit.repeat(lambda: left @ right, repeat=4, number=1))

    return 4096**3 / best(square, square), long.nbytes / best(long, long[0])


@dataclass
class Bench:
    shared: Path
    work: Path
    python: str

    def compiled(self, name: str, *target: str) -> str:
        if (HERE / name).is_file():
            return str(HERE / name)
        made = run("cargo", "build", "--release", "--manifest-path", HERE.parent / "Cargo.toml", *target, JSON)
        artifacts = map(json.loads, made.out.splitlines())
        return [str(one["executable"]) for one in artifacts if one.get("target", {}).get("name") == name][-1]

    @cached_property
    def surfcon(self) -> str:
        return self.compiled("surfcon", "--bin", "surfcon")

    @cached_property
    def speed(self) -> str:
        return self.compiled("speed", "--bench", "speed")

    def data(self, name: str) -> Path:
        return self.shared / "data" / name

    def peer(self, name: str, *arguments: object) -> Run:
        return run(sys.executable, self.shared / "bench" / name, *arguments)

    def write(self, name: str, text: str) -> Path:
        (self.work / name).write_text(text, encoding="utf-8")
        return self.work / name

    def make(self, name: str, *options: object) -> Run:
        shutil.rmtree(self.work / name, ignore_errors=True)
        return run(self.surfcon, "build", "-p", self.work / name, *options)

    def make_synonyms(self, device: str) -> Run:
        inputs = {"--graph": "edges.tsv.gz", "--terms": "terms.tsv", "--kb": "kb.tsv.gz"}
        options = [word for option, file in inputs.items() for word in (option, self.data(f"bench/{file}"))]
        return self.make(device, *options, "--from-scratch", "--device", device)

    def ask(self, job: str, project: str, queries: Path, *options: object) -> Run:
        return run(self.surfcon, job, "-p", self.work / project, "--from", queries, "--format", "tsv", *options)

    def queries(self, split: str) -> Path:
        return self.write(f"{split}.txt", self.peer("score.py", "queries", self.data(f"bench/{split}.tsv")).out)

    def quality(self, result: Run, split: str) -> str:
        scored = self.peer("score.py", "suggest", self.data(f"bench/{split}.tsv"), self.write("found.tsv", result.out))
        return " ".join(scored.out.split())

    def build(self, device: str = "cpu") -> Run:
        source = (self.shared / "bench/prototype.py").read_text()
        for old, new in ONE_PASS.items():
            assert source.count(old) == 1, f"the prototype no longer has `{old}`"
            source = source.replace(old, new)
        theirs = run(self.python, self.write("one_pass.py", source), self.data("bench"), "dev", "bag")
        ours = self.make_synonyms(device)
        ended = float(re.findall(r"ended at (\S+)", theirs.out)[0])
        show(f"build on the {device}, against PyTorch", ours.seconds, ended - theirs.started, "s", ours, theirs)
        print("  dev, ours:", self.quality(self.ask("suggest", device, self.queries("dev"), "--top", 150), "dev"))
        print("  dev, theirs:", " ".join(theirs.out.splitlines()[-1].split()))
        return ours

    def minilm(self, queries: Path) -> tuple[float, Run]:
        """Its rate of embedding the queries and then searching exactly, with the terms embedded beforehand."""
        self.peer("minilm.py", self.work / "terms.npz", self.data("bench/terms.tsv"))
        table = self.write("queries.tsv", "term\n" + queries.read_text(encoding="utf-8"))
        embedding = self.peer("minilm.py", self.work / "queries.npz", table)
        terms, asked = (np.load(self.work / f"{name}.npz")["e"].astype(np.float32) for name in ("terms", "queries"))
        started = time.perf_counter()
        for block in np.array_split(asked, len(asked) // 256):
            np.argpartition(block @ terms.T, -10)[:, -10:]
        return 1 / (1 / embedding.rate + (time.perf_counter() - started) / len(asked)), embedding

    def both_ways(self, work: str, jobs: list[str], project: str, queries: Path, rate: float, peer: Run) -> float:
        """The library's rate, and that of the command with its start and its output."""
        library = run(self.speed, jobs[0], self.work / project, queries)
        show(f"{work}, library", library.rate, rate, "queries/s", library, peer)
        asked = queries.read_text(encoding="utf-8").splitlines()
        asked *= 1 + int(2 * library.rate) // len(asked)
        command = self.ask(jobs[1], project, self.write("many.txt", "\n".join(asked)), *jobs[2:])
        show(f"{work}, command", len(asked) / command.seconds, rate, "queries/s", command, peer)
        return library.rate

    def suggest(self) -> None:
        if not (self.work / "cpu").exists():
            self.make_synonyms("cpu")
        queries, terms = self.queries("test"), self.data("bench/terms.tsv")
        self.both_ways("suggest, against MiniLM", ["suggest", "suggest"], "cpu", queries, *self.minilm(queries))
        passes = [self.peer("baseline.py", "suggest", terms, queries, 10) for _ in range(5)]
        tfidf = sorted(passes, key=lambda one: one.rate)[2]
        jobs = ["nearest", "suggest", "--no-rerank"]
        self.both_ways("--no-rerank, against TF-IDF", jobs, "cpu", queries, tfidf.rate, tfidf)
        print("  test, top 10, TF-IDF:", self.quality(tfidf, "test"))
        for options in (["--no-rerank"], [], ["--top", "150"]):
            print("  test, ours", *options, self.quality(self.ask("suggest", "cpu", queries, *options), "test"))
        one = self.write("one.txt", "heart atack\n")
        ours = sorted((self.ask("suggest", "cpu", one) for _ in range(5)), key=lambda one: one.seconds)[2]
        theirs = self.peer("baseline.py", "suggest", terms, one, 10)
        show("start to first answer, against TF-IDF", ours.seconds, theirs.seconds, "s", ours, theirs)
        print(run(self.speed, "ui", self.work / "cpu").out, end="")
        products, _ = limits()
        scanned = run(self.speed, "scan", self.work / "cpu", queries).rate * len(rows(terms)) * ENCODER_WIDTH
        print(f"an exact scan: {scanned / 1e9:.0f} G multiply-adds/s of bytes;", end=" ")
        print(
            f"this machine's rate with 32-bit numbers is {products / 1e9:.0f}, and with bytes at most four times that"
        )

    def link(self) -> None:
        names = [row for file in ("mesh", "mesh-supplementary") for row in rows(self.data(f"vocab/{file}.tsv.gz"))]
        with open(kb := self.work / "mesh.tsv", "w", newline="", encoding="utf-8") as file:
            table = csv.DictWriter(file, ["concept", "term"], delimiter="\t")
            table.writeheader()
            table.writerows(names)
        if not (self.work / "mesh").exists():
            made = self.make("mesh", "--kb", kb)
            print(f"build from {len(names):,} names: {made.seconds:.0f} s, {made.gigabytes:.1f} GB")
        queries = self.queries("test")
        tfidf = self.peer("baseline.py", "link", kb, queries, 10)
        self.both_ways("link, against TF-IDF", ["link", "link"], "mesh", queries, tfidf.rate, tfidf)

    def large(self) -> None:
        for terms, edges in [(50_000, 50_000_000), (1_000_000, 100_000_000)]:
            if not (self.work / f"p{terms}").exists():
                run(self.speed, "graph", self.data("vocab"), terms, edges, graph := self.work / f"g{terms}")
                made = self.make(f"p{terms}", "--graph", graph, "--kb", self.data("vocab/mesh.tsv.gz"))
                print(f"build of {terms:,} terms and {edges:,} edges: {made.seconds:.0f} s, {made.gigabytes:.1f} GB")
        asked = random.Random(0).sample(self.queries("test").read_text(encoding="utf-8").splitlines(), 1000)
        queries, tens = self.write("some.txt", "\n".join(asked)), defaultdict[tuple[str, str], int](int)
        for options in ([], ["--exact"]):
            found = self.ask("suggest", "p1000000", queries, *options)
            print("a million terms, suggest", *options, f"{len(asked) / found.seconds:.0f} queries/s")
            for row in csv.DictReader(found.out.splitlines(), delimiter="\t"):
                tens[row["query"], row["term"]] += 1
        print(f"  the top tens agree at {sum(times == 2 for times in tens.values()) / (10 * len(asked)):.3f}")
        one = self.write("one.txt", "heart atack\n")
        print(f"  start to first answer: {self.ask('suggest', 'p1000000', one).seconds:.2f} s")
        scanned = run(self.speed, "scan", self.work / "p1000000", one).rate * 1e6 * ENCODER_WIDTH
        print(f"  one exact scan, on one core: {scanned / 1e9:.0f} GB/s; all cores can read {limits()[1] / 1e9:.0f}")
        print(run(self.speed, "ui", self.work / "p1000000").out, end="")
        if not (self.work / "umls").exists():
            run(self.speed, "rrf", self.data("vocab"), 10_000_000, rrf := self.work / "MRCONSO.RRF")
            made = self.make("umls", "--kb", rrf)
            print(f"build from 10 million RRF rows: {made.seconds:.0f} s, {made.gigabytes:.1f} GB")

    def gpu(self) -> None:
        """PyTorch takes the card if it finds one. Our CPU path is held to two cores."""
        on_gpu, queries = self.build("gpu"), self.queries("test")
        ranked = self.ask("suggest", "gpu", queries, "--device", "gpu")
        os.environ["RAYON_NUM_THREADS"] = "2"
        show("build, against two cores", on_gpu.seconds, self.make_synonyms("cpu").seconds, "s", on_gpu)
        show("suggest, against two cores", ranked.seconds, self.ask("suggest", "gpu", queries).seconds, "s", ranked)
        print(on_gpu.messages.splitlines()[-1])

    def bundle(self) -> None:
        for folder in ("bench", "data/bench"):
            shutil.copytree(self.shared / folder, self.work / folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
        for file in (self.surfcon, __file__, HERE / "requirements.txt"):
            shutil.copy(file, self.work)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("parts", nargs="*", default=PARTS[:4])
    parser.add_argument("--work", type=Path, default=Path("target/compare"))
    parser.add_argument("--torch", default=sys.executable, help="a Python that has PyTorch, if this one lacks it")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    options.work.mkdir(parents=True, exist_ok=True)
    bench = Bench(options.shared.resolve(), options.work.resolve(), options.torch)
    for part in options.parts:
        getattr(bench, part)()


if __name__ == "__main__":
    main()
