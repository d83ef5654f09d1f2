//! Nothing under the floor, and no sentence, reaches a file.

use std::io::Read;
use std::path::Path;

use surfcon::text::word_key;

use crate::support::Desk;
use crate::text::{graph, with_kb};

const SURNAME: &str = "Vexlorrin";
const SENTENCE: &str = "The purple giraffe hid her grandmother's harmonica under the ward piano.";

/// Forty patients' notes. One has 500 that name him; a doctor's name and an unknown drug stand in everyone's.
fn hospital() -> Desk {
    let desk = with_kb();
    let usual = [
        "Has fever and cough, on zorbaxetine.",
        "Asthma treated with aspirin by Dr. Quillam.",
        "Seen for pneumonia with fever and asthma.",
    ];
    let usual = (0..240).map(|at| (at / 6, at % 6, usual[at % 3].to_owned()));
    let planted = (0..500).map(|at| {
        (
            77,
            at,
            format!("{SURNAME} syndrome, fever and DiAbEtEs in Mr. {SURNAME}, treated with {SURNAME} and AsThMa care."),
        )
    });
    let notes = usual.chain(planted).chain([(3, 9, SENTENCE.to_owned())]);
    let line = |(patient, day, text)| {
        format!("{}\n", serde_json::json!({ "patient_id": format!("MRN-9{patient:04}"), "day": day, "text": text }))
    };
    desk.write("notes.jsonl", notes.map(line).collect::<String>());
    std::fs::create_dir(desk.path("tmp")).unwrap();
    desk
}

fn run(desk: &Desk, arguments: &str) {
    let output = desk.command(arguments).env("TMPDIR", desk.path("tmp")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// Whether any file that surfcon wrote holds the text, in any case or packing, or as the hash that models use.
fn is_written(folder: &Path, text: &str) -> bool {
    let needle = text.to_lowercase();
    let files = walkdir::WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    files.filter(|file| file.file_name() != "notes.jsonl" && file.file_name() != "kb.tsv").any(|file| {
        let (raw, mut unzipped) = (std::fs::read(file.path()).unwrap(), Vec::new());
        _ = flate2::read::MultiGzDecoder::new(&raw[..]).read_to_end(&mut unzipped);
        let holds = |bytes: &[u8]| {
            memchr::memmem::find(&bytes.to_ascii_lowercase(), needle.as_bytes())
                .or(memchr::memmem::find(bytes, &word_key(&needle).to_le_bytes()))
                .is_some()
        };
        holds(&raw) || holds(&unzipped) || holds(&zstd::decode_all(&raw[..]).unwrap_or_default())
    })
}

#[test]
fn one_patients_surname_and_one_sentence_reach_no_file() {
    let desk = hospital();
    for (name, start) in [("a", ""), ("b", " --from-scratch")] {
        run(&desk, &format!("build -p {name} --corpus notes.jsonl --kb kb.tsv{start}"));
        run(&desk, &format!("count notes.jsonl --kb kb.tsv -o graph-{name}{start}"));
    }
    run(&desk, "extract train --corpus notes.jsonl --kb kb.tsv -o model");
    for secret in [SURNAME, SENTENCE, "giraffe", "harmonica", "MRN-9"] {
        assert!(!is_written(desk.root(), secret), "{secret}");
    }
    assert_eq!(desk.path("tmp").read_dir().unwrap().count(), 0);
    assert!(!is_written(&desk.path("graph-a"), "notes.jsonl"));

    // One patient's terms, spellings and edges are under the floor, however often they stand in his notes.
    let (terms, edges) = graph(&desk, "graph-a");
    assert_eq!(
        Vec::from_iter(
            terms.keys().map(|term| term.replace("Asthma", "asthma")).collect::<std::collections::BTreeSet<_>>()
        ),
        ["aspirin", "asthma", "cough", "fever", "pneumonia"]
    );
    assert_eq!(edges.len(), 5);

    for (name, start) in [("a", ""), ("b", " --from-scratch")] {
        run(&desk, &format!("build -p {name} --floor 1{start}"));
        assert!(is_written(&desk.path(name), SURNAME) && !is_written(&desk.path(name), SENTENCE), "{name}");
    }
}

#[test]
fn new_terms_are_shared_only_once_approved() {
    let desk = hospital();
    run(&desk, "count notes.jsonl --kb kb.tsv -o graph");
    assert!(!is_written(&desk.path("graph"), "zorbaxetine"));
    let waiting = std::fs::read_to_string(desk.path("graph.waiting.tsv")).unwrap();
    let approved = waiting.lines().filter(|line| line.starts_with("id\t") || line.contains("\tzorbaxetine\t"));
    desk.write("approved.tsv", approved.map(|line| format!("{line}\n")).collect::<String>());
    assert!(desk.error("count notes.jsonl --kb kb.tsv -o graph --allow graph.waiting.tsv").contains("another name"));

    run(&desk, "count notes.jsonl --kb kb.tsv -o graph --allow approved.tsv");
    let (terms, edges) = graph(&desk, "graph");
    assert_eq!((terms["zorbaxetine"][0].as_str(), edges[&["fever".to_owned(), "zorbaxetine".to_owned()]]), ("80", 80));

    // Approval does not lift the floor.
    desk.write("approved.tsv", format!("{SURNAME}\nzorbaxetine\n"));
    run(&desk, "count notes.jsonl --kb kb.tsv -o graph --allow approved.tsv");
    assert!(!is_written(&desk.path("graph"), SURNAME) && !is_written(&desk.path("graph"), "quillam"));
}

#[test]
fn notes_without_patient_ids_are_refused() {
    let desk = with_kb();
    std::fs::create_dir(desk.path("notes")).unwrap();
    (0..12).for_each(|at| _ = desk.write(&format!("notes/{at}.txt"), "Fever and cough."));
    for command in [
        "count notes --kb kb.tsv -o graph",
        "build -p p --corpus notes --kb kb.tsv",
        "extract train --corpus notes --kb kb.tsv -o model",
    ] {
        let message = desk.error(command);
        assert!(
            ["--patient-column", "--one-note-per-patient", "--public"].iter().all(|choice| message.contains(choice)),
            "{message}"
        );
    }
    assert_eq!(desk.root().read_dir().unwrap().count(), 2);
    desk.ok("count notes --kb kb.tsv -o graph --one-note-per-patient");
    assert!(desk.error("count notes --kb kb.tsv -o notes --public").contains("did not write"));
}

#[test]
fn blank_and_respelled_ids_are_one_patient() {
    let desk = with_kb();
    let ids = ["", " ", "NA", "null", "7", "007", "7.0", "ab", "AB", "1", "2", "3", "4", "5", "6"];
    desk.write("notes.csv", "patient,text\n".to_owned() + &ids.map(|id| format!("{id},fever and cough\n")).concat());
    let message = desk.error("build -p p --corpus notes.csv --kb kb.tsv");
    assert!(
        message.contains("the floor of 10 patients leaves 0 terms and 0 edges, from 9 patients")
            && message.contains("Add more text"),
        "{message}"
    );
}

#[test]
fn a_new_corpus_is_not_public_because_the_last_one_was() {
    let desk = with_kb();
    desk.write("abstracts.jsonl", crate::text::abstracts());
    desk.ok("build -p p --corpus abstracts.jsonl --public --kb kb.tsv");
    desk.write("note.txt", "Fever and cough.");
    assert!(desk.error("build -p p --corpus note.txt").contains("no patient ids"));
}

#[test]
fn a_notes_number_is_never_cited_as_a_pmid() {
    let source = |id: &str| surfcon::count::Example { document: id.to_owned(), parts: Default::default() }.source();
    assert_eq!(
        ["1234567", "PMID:12", "PMC12"].map(source),
        [None, Some("PMID:12".to_owned()), Some("PMCID:PMC12".to_owned())]
    );
}
