use std::io::Write;

use surfcon::graph::{self, Files, Graph};
use surfcon::io::Silent;
use surfcon::kb::{self, Concept, Scope};

use crate::support::Desk;

fn edges_of(graph: &Graph) -> Vec<(String, String, f32)> {
    let text = |term| graph.terms.text(term).to_owned();
    let all =
        (0..graph.terms.len() as u32).flat_map(|a| graph.edges.row(a).map(move |(b, count)| (text(a), text(b), count)));
    let mut edges: Vec<_> = all.filter(|(a, b, _)| a < b).collect();
    edges.sort_by(|a, b| a.partial_cmp(b).unwrap());
    edges
}

fn read_edges(content: impl AsRef<[u8]>) -> Vec<(String, String, f32)> {
    edges_of(&graph::read(&Files::locate(&Desk::new().write("edges", content), None).unwrap(), &Silent).unwrap())
}

fn expect(edges: &[(&str, &str, f32)]) -> Vec<(String, String, f32)> {
    edges.iter().map(|&(a, b, count)| (a.to_owned(), b.to_owned(), count)).collect()
}

fn read_kb(content: &str) -> Vec<Concept> {
    kb::read(&Desk::new().write("kb", content), &Default::default(), &Silent).unwrap().concepts
}

#[test]
fn edge_lists_as_people_save_them() {
    let clean = "a\tb\tcount\nMénière’s disease\tfracture, open\t1234\nNA\tnull\t12\n";
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(clean.as_bytes()).unwrap();
    let variants: Vec<Vec<u8>> = vec![
        clean.into(),
        gzip.finish().unwrap(),
        zstd::encode_all(clean.as_bytes(), 1).unwrap(),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")).into(),
        clean.replace('\n', "\r").into(),
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        encoding_rs::WINDOWS_1252.encode(clean).0.into(),
        clean.split_once('\n').unwrap().1.trim_end().into(),
        "Counts, ward 7\n\nWeight;Source;Target\n1,234;Ménière’s disease;fracture, open\n;;\n12.0; NA ;null\n".into(),
        "Term_1,Term_2,Count,Note\nMénière’s disease,\"fracture, open\",\"1,234\",\"two\nlines\"\nNA,null,12,\n".into(),
    ];
    for (at, variant) in variants.iter().enumerate() {
        assert_eq!(
            read_edges(variant),
            expect(&[("Ménière’s disease", "fracture, open", 1234.0), ("NA", "null", 12.0)]),
            "variant {at}"
        );
    }
}

#[test]
fn edge_rules() {
    let repeated = "fever\tcough\t2\nfever\tcough\t3\n";
    let mirrored = "rash\titch\t4\nitch\trash\t4\n";
    let respelled = "Cough\tfever\t1\n";
    let skipped = "rash\trash\t1\nrash\tfever\t0\n";
    let cased = "ALL\tfever\t7\nall\tfever\t8\n";
    let found = read_edges([repeated, mirrored, respelled, skipped, cased].concat());
    assert_eq!(
        found,
        expect(&[("ALL", "fever", 7.0), ("all", "fever", 8.0), ("cough", "fever", 6.0), ("itch", "rash", 4.0)])
    );
}

#[test]
fn a_respelled_term_keeps_its_estimated_count() {
    let graph = graph::read(
        &Files::locate(&Desk::new().write("edges", "fever,rash,9\nFEVER,itch,4\n"), None).unwrap(),
        &Silent,
    )
    .unwrap();
    assert_eq!((graph.terms.len(), graph.terms.text(0), graph.terms.count(0)), (3, "fever", 9.0));
}

#[test]
fn ids_keep_their_zeros() {
    let desk = Desk::new();
    let terms = desk.write("terms", "id,term,count\n7,fever,10\n007,cough,30\n8,rash,20\n");
    let graph = graph::read(&Files::locate(&desk.write("edges", "007 8 5\n"), Some(&terms)).unwrap(), &Silent).unwrap();
    assert_eq!(edges_of(&graph), expect(&[("cough", "rash", 5.0)]));
    assert_eq!(graph.terms.texts().iter().collect::<Vec<_>>(), ["cough", "rash", "fever"]);
}

#[test]
fn one_vocabulary_in_each_layout_loads_equal() {
    let names = |names: &[&str]| names.iter().map(|&name| (name.to_owned(), Scope::Exact)).collect();
    let wanted = [
        Concept {
            definition: String::new(),
            parents: Vec::new(),
            id: "HP:1".into(),
            names: names(&["Fever", "pyrexia"]),
        },
        Concept { definition: String::new(), parents: Vec::new(), id: "HP:2".into(), names: names(&["Rash"]) },
    ];
    for layout in [
        "concept\tterm\nHP:1\tFever\nHP:2\tRash\nHP:1\tpyrexia\n",
        "HP:1,Fever\nHP:1,pyrexia\nHP:2,Rash\n",
        "Synonym;ID;Label\npyrexia;HP:1;Fever\n;HP:2;Rash\n",
        "id,name,synonyms\nHP:1,Fever,pyrexia\nHP:2,Rash,\n",
        "[Term]\nid: HP:1\nname: Fever\nsynonym: \"pyrexia\" EXACT []\n\n[Term]\nid: HP:2\nname: Rash\n",
    ] {
        assert_eq!(read_kb(layout), wanted, "{layout}");
    }
}

#[test]
fn obo_tolerates_what_real_releases_hold() {
    let concepts = read_kb(
        r#"format-version: 1.2
[Term]
id: X:1 ! a comment
name: N-{2-[ethyl]}amide {source="X:9"} ! another
creation_date: 20x1-03-04
synonym: "MI" EXACT ABBREVIATION [BOOK:Ward notes 2]
synonym: "the \"big\" one! {really}" NARROW []
synonym: "unscoped" []
broad_synonym: "old style" []
[Term]
id: X:2
name: gone
is_obsolete: true
[Typedef]
id: part_of
name: part of
"#,
    );
    let names = [
        ("N-{2-[ethyl]}amide", Scope::Exact),
        ("MI", Scope::Exact),
        ("the \"big\" one! {really}", Scope::Narrow),
        ("unscoped", Scope::Related),
        ("old style", Scope::Broad),
    ];
    assert_eq!(
        concepts,
        [Concept {
            definition: String::new(),
            parents: Vec::new(),
            id: "X:1".into(),
            names: names.map(|(name, scope)| (name.to_owned(), scope)).into()
        }]
    );
}

#[test]
fn bad_input_names_file_line_and_cause() {
    let desk = Desk::new();
    desk.write("terms", "id\tterm\n1\tfever\n2\tcough\n");
    let (long_term, long_line) =
        (format!("a,b,count\n{},y,1\n", "x".repeat(2001)), format!("a,b,count\n{}", "x".repeat(2 << 20)));
    for (option, content, wanted) in [
        ("--graph", "", "bad:1: the file is empty"),
        ("--graph", "a,b,count\n", "bad:1: the file has a header but no rows"),
        ("--graph", "left,right,sum\nx,y,1\n", "bad:1: expected a header with the columns `a`, `b`, `count`"),
        ("--graph", "a,b,count\r\n\r\nx,y,1\r\nx,z,many\r\n", "bad:4: the count `many` is not a whole number"),
        ("--graph", "a,b,count\nx,y,-1\n", "bad:2: the count `-1` is negative"),
        ("--graph", "a,b,count\nx,y", "bad:2: the count is missing"),
        ("--graph", "a,b,count\nx,y,1,234\n", "bad:2: the row has 4 cells, not 3"),
        ("--graph", "a,b,count\nx,y,1\n\"x,z,1\ny,z,2\n", "bad:3: a quote opens here"),
        ("--graph", "a,b,count\n1,2,3\n", "give the file that lists the terms with --terms"),
        ("--graph", "ELF\0\0", "bad:1: the line holds bytes that are not text"),
        ("--graph", "PK\x03\x04\0\0", "bad: it is a damaged zip archive"),
        ("--graph", &long_term, "bad:2: an end of the edge: the term has 2001 characters"),
        ("--graph", &long_line, "line 2 is longer than the limit"),
        ("--terms terms --graph", "1\t2\t1\n1\t3\t1\n", "bad:2: the id `3` is not in the terms file"),
        ("--kb", "concept,term\nK:1,fever\nK:2,\n", "bad:3: the term is empty"),
        ("--kb", "[Term]\nid: K:1\nsynonym: \"open EXACT []\n", "bad:3: the synonym's quote is not closed"),
        ("--kb", "format-version: 1.2\n\n[Term]\nname: fever\n", "bad:3: the term has no id"),
    ] {
        desk.write("bad", content);
        let message = desk.error(&format!("build -p p --device cpu {option} bad"));
        assert!(message.contains(wanted), "{message} lacks {wanted}");
    }
    desk.write(
        "bad",
        ["a,b,count\n", &"é\u{fffd},y,1\n".repeat(200_000)].concat().bytes().chain(*b"\xe9,y,1\n").collect::<Vec<_>>(),
    );
    assert!(desk.error("build -p p --graph bad").contains("bad:200002: the line is not in the UTF-8"));
    assert!(desk.error("build -p p --graph absent").contains("cannot read absent"));
    assert!(!desk.path("p").exists());
}
