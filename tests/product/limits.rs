//! Input past a limit is refused under a cap on memory and time.

use std::io::Write;

use crate::support::{Desk, limited, refusal};

/// Ten gigabytes that take a few hundred kilobytes.
fn bomb(start: &str, filler: &str) -> Vec<u8> {
    let frame = |text: &str| zstd::encode_all(text.as_bytes(), 3).unwrap();
    [frame(start), frame(&filler.repeat(10_000_000 / filler.len())).repeat(1000)].concat()
}

fn workbook_bomb() -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    archive.start_file("xl/sharedStrings.xml", zip::write::SimpleFileOptions::default()).unwrap();
    (0..140).for_each(|_| archive.write_all(&[b' '; 1 << 20]).unwrap());
    archive.finish().unwrap().into_inner()
}

#[test]
fn input_past_a_limit_is_refused() {
    let desk = crate::text::with_kb();
    let (corpus, kb, graph) = (
        "count --public --kb-only --kb kb.tsv -o out",
        "build -p p --device cpu --kb",
        "build -p p --device cpu --graph",
    );
    let nested = |start: &str, level: &str| (start.to_owned() + &level.repeat(200_000)).into_bytes();
    for (command, name, content, wanted) in [
        (graph, "edges.zst", bomb("a,b,count\n", "x"), "longer than the limit of 1 MiB"),
        (graph, "edges.zst", bomb("a,b,count\nx,y,1\n", &format!("{}\n", " ".repeat(999))), "expands past the limit"),
        (corpus, "note.txt.zst", bomb("", "fever "), "longer than the limit of 64 MiB"),
        (corpus, "notes.csv.zst", bomb("id,text\n1,\"", "fever and cough\n"), "the limit"),
        (corpus, "notes.xml.zst", bomb("<?xml version=\"1.0\"?><PubmedArticleSet><PubmedArticle>", "x"), "the limit"),
        (corpus, "notes.xml", nested("<?xml version=\"1.0\"?><PubmedArticleSet>", "<a>"), "nest deeper than the limit"),
        (corpus, "notes.json", nested("", "["), "recursion limit"),
        (kb, "kb.json.zst", bomb("{\"graphs\": ", " "), "expands past the limit"),
        (
            kb,
            "kb.json",
            nested("{\"resourceType\": \"CodeSystem\", ", "\"concept\": [{\"code\": \"a\", "),
            "recursion limit",
        ),
        (kb, "kb.xlsx", workbook_bomb(), "expands past the limit"),
    ] {
        desk.write(name, content);
        let mut capped = limited(&desk.command(&format!("{command} {name}")), "ulimit -d 1500000; ulimit -t 20");
        let message = refusal(capped.env("RAYON_NUM_THREADS", "2"));
        assert!(message.contains(name) && message.contains(wanted), "{name}: {message}");
    }
}

#[test]
fn escape_sequences_in_files_reach_no_output() {
    let desk = Desk::new();
    desk.write("edges.tsv", "fe\x1b[2Jver\tcough\x07\t3\nrash\u{9b}0m\tcough\t2\n");
    desk.write("kb.tsv", "concept\tterm\tdefinition\nK:\x1b]0;1\tfe\x1b[2Jver\t\x1b[5m\nK:2\tcoughs\t\n");
    desk.ok("build -p p --graph edges.tsv --kb kb.tsv");
    desk.ok("decide -p p accept rash\x1b[1m --with fe\x1b[2Jver --comment \x1b[2J");
    desk.write("bad.tsv", "a\tb\tcount\nx\ty\t\x1b[2J\n");
    for command in
        ["suggest cough\x1b[H", "link fever", "explain cough\x1b[H rash", "queue", "log", "build --graph bad.tsv"]
    {
        let output = desk.run(&format!("{command} -p p"));
        let shown = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(shown.len() > 40 && !shown.contains(|c: char| c.is_control() && c != '\n'), "{command}: {shown:?}");
    }
}

#[test]
fn a_quote_left_open_in_a_note_takes_in_no_other_notes() {
    let desk = crate::text::with_kb();
    desk.write("notes.csv", "id,text\n1,\"said \"\"fever\"\"\nand cough\"\n2,\"fever\n3,\"cough\"\n4,asthma\n");
    let output = desk.run("extract notes.csv --kb kb.tsv");
    assert!(String::from_utf8(output.stderr).unwrap().contains("notes.csv:4: a quote opens here"));
    assert_eq!(output.status.code(), Some(1));
}
