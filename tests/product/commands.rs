use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use surfcon::project::Project;

use crate::support::{Desk, EDGES, KB};

fn build_id(desk: &Desk) -> String {
    Project::open(&desk.path("p")).unwrap().manifest.build
}

#[test]
fn from_files_to_an_export() {
    let desk = Desk::with_project();
    let found = desk.rows("suggest -p p Myocardial_Infarctions --top 3");
    assert_eq!(
        (found.len(), &found[0][..3], &found[0][6..]),
        (
            3,
            &["Myocardial Infarctions", "1", "myocardial infarction"].map(String::from)[..],
            &["40", "K:1"].map(String::from)[..]
        )
    );
    assert_eq!(
        desk.rows("explain -p p Myocardial_Infarctions myocardial_infarction")[0],
        ["total", "score", "", &found[0][3]]
    );
    // An exact name is found though its concept has no edges.
    assert_eq!(desk.rows("link -p p rigors --top 1")[0][2..6], ["K:5", "Rigors", "Rigors", "1.000"]);
    assert_eq!(desk.rows("link -p p myocardial_infraction")[0][2], "K:1");

    desk.ok("decide -p p accept pyrexia --with fever");
    desk.ok("decide -p p reject cough --concept k:2");
    assert!(
        desk.error("decide -p p accept coryza --with cold").contains("Common cold K:3; coryza → Cold temperature K:4")
    );
    desk.ok("decide -p p accept coryza --with cold --pick K:3 --scope related");
    assert!(desk.error("decide -p p accept x --concept K:9").contains("no concept `K:9`"));
    desk.ok("decide -p p unsure chills --concept K:5");
    assert_eq!(desk.rows("decide -p p undo")[0][..4], ["undone", "unsure", "synonym", "chills"]);
    let exported = || {
        desk.rows("export -p p --to tsv")
            .iter()
            .map(|row| [&row[0], &row[1], &row[2], &row[5]].map(String::as_str).join(" "))
            .collect::<Vec<_>>()
    };
    assert_eq!(exported(), ["accept pyrexia K:2 exact", "reject cough K:2 exact", "accept coryza K:3 related"]);

    // A table is one action: all of it or none.
    desk.write("sheet.csv", "Verdict,Term,Concept\nAccept,MI,K:1\n,skipped,K:1\naccept,chills,K:9\n");
    assert!(desk.error("decide -p p --from sheet.csv").contains("sheet.csv:4: the KB has no concept `K:9`"));
    assert_eq!(exported().len(), 3);
    desk.write("sheet.csv", "Verdict,Term,Concept\nAccept,MI,K:1\naccept,chills,K:5\n");
    assert_eq!(desk.rows("decide -p p --from sheet.csv").len(), 2);
    assert!(desk.rows("info -p p").contains(&vec!["accepted".to_owned(), "4".to_owned()]));
    for own in ["kb.tsv", "p/decisions.sqlite"] {
        assert!(desk.error(&format!("export -p p --to tsv -o {own}")).contains("write to another file"));
    }
}

#[test]
fn a_rebuild_redoes_only_what_changed_and_keeps_decisions() {
    let desk = Desk::with_project();
    let first = build_id(&desk);
    desk.ok("build -p p");
    assert_eq!(build_id(&desk), first);

    desk.ok("decide -p p accept pyrexia --with fever");
    let decisions = fs::read(desk.path("p/decisions.sqlite")).unwrap();
    desk.write("kb.tsv", format!("{KB}K:6\tVertigo\n"));
    fs::remove_file(desk.path("edges.tsv")).unwrap();
    desk.ok("build -p p");
    assert_eq!(desk.rows("link -p p vertigo")[0][2], "K:6");
    assert_eq!(desk.rows("suggest -p p coughs")[0][2], "cough");
    assert_eq!(fs::read(desk.path("p/decisions.sqlite")).unwrap(), decisions);
    assert_eq!(fs::read_dir(desk.path("p/builds")).unwrap().count(), 1);
}

#[test]
fn a_graph_of_three_terms_answers_any_query() {
    let desk = Desk::new();
    desk.write("three.csv", "fever,fevers,2\nfever,cough,1\n");
    for start in ["--from-scratch", "--start-from embedded"] {
        desk.ok(&format!("build -p p --graph three.csv {start}"));
        assert_eq!(desk.rows("suggest -p p fever")[0][2], "fevers");
        for query in ["x", "🫀", "心筋梗塞", "?"] {
            let rows = desk.rows(&format!("suggest -p p {query}"));
            assert!(
                rows.len() == 3
                    && rows.iter().all(|row| row[0] == query && (0.0..0.5).contains(&row[3].parse::<f32>().unwrap())),
                "{rows:?}"
            );
            assert!(!desk.ok(&format!("explain -p p {query} cough")).contains("NaN"));
        }
    }
    assert!(desk.error("link -p p fever").contains("no KB"));
}

#[test]
fn a_kb_alone_links() {
    let desk = Desk::new();
    desk.write("kb.tsv", KB);
    desk.ok("build -p p --kb kb.tsv");
    assert_eq!(desk.rows("link -p p heart_attacks")[0][2..5], ["K:1", "Myocardial infarction", "heart attack"]);
    assert!(desk.error("suggest -p p fever").contains("no graph"));
}

#[test]
fn only_reading_commands_fall_back_to_the_demo() {
    let desk = Desk::new();
    let output = desk.run("suggest fever --format jsonl");
    assert!(String::from_utf8(output.stderr).unwrap().contains("this is the demo"));
    let first: serde_json::Value =
        serde_json::from_str(String::from_utf8(output.stdout).unwrap().lines().next().unwrap()).unwrap();
    assert!(first["rank"] == 1 && first["score"].is_f64());
    assert!(!desk.path("data").exists());
    desk.write("edges.tsv", EDGES);
    assert!(desk.error("build --graph edges.tsv").contains("-p") && desk.error("decide undo").contains("-p"));
    assert!(desk.error("build -p . --graph edges.tsv").contains("neither a project nor an empty folder"));
    assert!(desk.error("--device cpu").contains("needs a terminal"));
}

#[test]
fn queries_stream_in_and_a_closed_pipe_is_quiet() {
    let desk = Desk::with_project();
    let mut child = desk
        .command("suggest -p p --from - --format tsv")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(" Fever, high\r\n\r\n".repeat(500).as_bytes()).unwrap();
    let second = BufReader::new(child.stdout.take().unwrap()).lines().nth(1).unwrap().unwrap();
    assert!(second.starts_with(" Fever, high\t1\t"), "{second}");
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

#[test]
fn eval_counts_as_its_definition_says() {
    let desk = Desk::with_project();
    desk.write("gold.tsv", "concept\tterm\nG:1\tfever\nG:1\tpyrexia\nG:1\thigh temperature\n");
    let rank = |query: &str, term: &str| {
        desk.rows(&format!("suggest -p p {query} --top 150")).iter().position(|row| row[2] == term).unwrap() as f32
            + 1.0
    };
    let (a, b) = (rank("high_temperature", "fever"), rank("high_temperature", "pyrexia"));
    let wanted = [
        ("inv", (1.0 / rank("fever", "pyrexia") + 1.0 / rank("pyrexia", "fever")) / 2.0),
        ("oov", (1.0 / a.min(b) + 2.0 / a.max(b)) / 2.0),
    ];
    let rows = desk.rows("eval -p p --gold gold.tsv");
    for (kind, map) in wanted {
        assert_eq!(rows.iter().find(|row| row[..3] == ["all", kind, "all"]).unwrap()[4], format!("{map:.3}"));
    }
}

#[test]
fn the_first_step_alone_and_the_exact_search() {
    let desk = Desk::with_project();
    let found = desk.rows("suggest -p p fever Myocardial_Infarctions --no-rerank --top 20");
    assert_eq!((found.len(), found[12][2].as_str()), (12 + 13, "myocardial infarction"));
    assert!(
        found[..12].iter().all(|row| row[2] != "fever")
            && found[..12].is_sorted_by_key(|row| -row[3].parse::<f32>().unwrap())
    );
    assert_eq!(desk.ok("suggest -p p coughs --exact"), desk.ok("suggest -p p coughs"));
}

#[test]
fn completions_and_man_pages_follow_the_arguments() {
    let desk = Desk::new();
    assert!(desk.ok("completions bash").contains("--no-rerank"));
    desk.ok("man pages");
    assert!(
        desk.read("pages/surfcon-export.1").contains("overwrite")
            && desk.read("pages/surfcon.1").contains("try the demo")
    );
    assert!(desk.ok("link --help").contains("surfcon link -p mine pyrexia"));
}

/// Never remake this fixture: a later format gets one of its own, and this one must still open.
#[test]
fn a_project_of_format_3_opens_whole() {
    let (desk, fixture) =
        (Desk::new(), std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-3"));
    crate::support::copy_folder(&fixture.join("project"), &desk.path("p"));
    for (command, answer) in [
        ("suggest -p p fevers coughing", "suggest"),
        ("link -p p heart_atack", "link"),
        ("queue -p p", "queue"),
        ("log -p p", "log"),
    ] {
        let (found, kept) = (
            desk.rows(command),
            crate::support::parse_tsv(&fs::read_to_string(fixture.join(format!("{answer}.tsv"))).unwrap()),
        );
        let is_same = |(a, b): (&String, &String)| {
            a == b || a.parse::<f32>().is_ok_and(|a| (a - b.parse::<f32>().unwrap()).abs() < 0.003)
        };
        assert!(
            found.len() == kept.len() && found.iter().flatten().zip(kept.iter().flatten()).all(is_same),
            "{found:?}"
        );
    }
    desk.ok("decide -p p reject chills --concept HP:0000005");
    desk.ok("build -p p");
    assert_eq!(desk.rows("log -p p").len(), 4);
}
