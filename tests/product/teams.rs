//! Decisions among colleagues, and across releases of the KB.

use crate::support::{Desk, OBO, parse_tsv};

/// Each decision's status, verdict, term, concept and curator.
fn log(desk: &Desk, project: &str) -> Vec<String> {
    desk.rows(&format!("log -p {project}"))
        .iter()
        .map(|row| [0, 1, 2, 3, 7].map(|at| row[at].as_str()).join(" "))
        .collect()
}

fn with_colleague() -> Desk {
    let desk = Desk::with_ontology();
    desk.ok("build -p q --graph edges.tsv --kb kb.obo");
    desk
}

#[test]
fn processes_that_decide_at_once_all_keep_their_decisions() {
    let desk = Desk::with_ontology();
    let decide = |at| {
        desk.command(&format!("decide -p p accept term{at} --concept HP:0000002 --curator c{}", at % 2))
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap()
    };
    assert!(Vec::from_iter((0..24).map(decide)).iter_mut().all(|child| child.wait().unwrap().success()));
    assert_eq!(log(&desk, "p").len(), 24);
}

#[test]
fn each_table_format_carries_decisions_whole() {
    let desk = with_colleague();
    desk.verbatim("decide -p q accept|=pyrexia|--concept|HP:0000002|--spelling=-Pyrexia|--type|layperson|--source|PMID:1,PMID:2|--comment|a,\t\"b\"\nc|--curator|ann");
    for decision in [
        "accept rigors --concept HP:0000002",
        "accept vertigo --with dizziness",
        "reject chills --with troponin",
        "not-a-term cold",
        "new-concept MI",
    ] {
        desk.ok(&format!("decide -p q {decision} --curator ann"));
    }
    for format in ["tsv", "csv", "xlsx", "jsonl"] {
        desk.ok(&format!("export -p q --to {format} -o theirs.{format}"));
        assert!(desk.verbatim(&format!("import -p p|theirs.{format}")).1.contains("added 7 decisions"), "{format}");
        assert!(
            desk.verbatim(&format!("import -p p|theirs.{format}")).1.contains("added 0 decisions; 7 agreed"),
            "{format}"
        );
        let [ours, theirs] = ["p", "q"].map(|project| {
            Vec::from_iter(
                parse_tsv(&desk.ok(&format!("export -p {project} --to tsv"))).into_iter().map(|row| row[..19].to_vec()),
            )
        });
        assert_eq!(ours, theirs, "{format}");
        assert_eq!(desk.rows("decide -p p undo").len(), 7);
    }
}

#[test]
fn disagreements_are_listed_and_ours_stand_unless_overruled() {
    let desk = with_colleague();
    for (project, decisions) in [
        (
            "p",
            [
                "accept pyrexia --concept HP:0000002",
                "accept chills --concept HP:0000007",
                "unsure MI --concept HP:0000003",
                "not-a-term cold",
            ],
        ),
        (
            "q --curator ann",
            [
                "reject pyrexia --concept HP:0000002",
                "accept chills --concept HP:0000002",
                "accept MI --concept HP:0000003",
                "not-a-term cold",
            ],
        ),
    ] {
        decisions.iter().for_each(|decision| _ = desk.ok(&format!("decide -p {project} {decision}")));
    }
    desk.ok("export -p q --to tsv -o ann.tsv");
    let listed = desk.rows("import -p p ann.tsv");
    assert_eq!(
        listed[0],
        [
            "pyrexia",
            "accepted as exact: pyrexia → Fever HP:0000002",
            "tester",
            "rejected: pyrexia → Fever HP:0000002",
            "ann",
            "ann.tsv:2"
        ]
    );
    assert_eq!((listed.len(), listed[1][0].as_str()), (2, "chills"));
    assert_eq!(
        log(&desk, "p"),
        [
            "open accept pyrexia HP:0000002 tester",
            "open accept chills HP:0000007 tester",
            "open not a term cold  tester",
            "open accept MI HP:0000003 ann"
        ]
    );
    desk.ok("import -p p ann.tsv --theirs");
    assert_eq!(
        log(&desk, "p")[2..],
        [
            "open reject pyrexia HP:0000002 ann",
            "open reject chills HP:0000007 tester",
            "open accept chills HP:0000002 ann"
        ]
    );
}

#[test]
fn a_reviewed_spreadsheet_comes_back() {
    let desk = Desk::with_ontology();
    desk.ok("decide -p p accept pyrexia --concept HP:0000002");
    desk.ok("decide -p p accept chills --concept HP:0000002");
    let sheet = desk.ok("export -p p --to csv --undecided");
    desk.ok("decide -p p undo");
    let reviewed = sheet
        .replace("\n,fevers,", "\nAccept,fevers,")
        .replace("pyrexia,HP:0000002,Fever,,exact,,,,", "pyrexia,HP:0000002,Fever,,exact,,,PMID:9,");
    desk.write("reviewed.csv", format!("Reviewed in May\r\n\r\n{}", reviewed.replace(',', ";").replace('\n', "\r\n")));
    assert!(
        desk.verbatim("import -p p|reviewed.csv")
            .1
            .contains("added 2 decisions; 0 agreed with those here, and 1 had been changed here since")
    );
    let rows = parse_tsv(&desk.ok("export -p p --to tsv"))
        .into_iter()
        .map(|row| [1, 6, 8].map(|at| row[at].as_str()).join(","));
    assert_eq!(Vec::from_iter(rows), ["pyrexia,,PMID:9", "fevers,plural_form,"]);

    desk.write("bad.csv", "verdict,term,concept\naccept,MI,HP:0000003\naccept,cold,HP:9\n");
    assert!(desk.error("import -p p bad.csv").contains("bad.csv:3: the KB has no concept `HP:9`"));
    assert_eq!(log(&desk, "p").len(), 2);
}

#[test]
fn decisions_carry_over_to_a_new_release() {
    let desk = Desk::with_ontology();
    for decision in [
        "accept pyrexia --concept HP:0000002",
        "accept chills --concept HP:0000007",
        "accept coughs --concept HP:0000005",
        "reject cold --concept HP:0000007",
    ] {
        desk.ok(&format!("decide -p p {decision}"));
    }
    let release = OBO
        .replace("name: Fever\n", "name: Fever\nsynonym: \"Pyrexia\" EXACT []\n")
        .replace("id: HP:0000005\nname: Cough", "id: HP:0000008\nname: Shivering");
    desk.write(
        "kb.obo",
        release.replace("name: Rigors", "name: obsolete Rigors\nis_obsolete: true\nreplaced_by: HP:0000008"),
    );
    let (_, message) = desk.verbatim("build|-p|p");
    assert!(
        message.contains("has 1 of the accepted terms")
            && message.contains("left the KB: accepted as exact: coughs → Cough HP:0000005"),
        "{message}"
    );
    assert_eq!(
        log(&desk, "p"),
        [
            "done accept pyrexia HP:0000002 tester",
            "open accept chills HP:0000008 tester",
            "orphan accept coughs HP:0000005 tester",
            "open reject cold HP:0000008 tester"
        ]
    );
    assert_eq!(desk.rows("log -p p --status orphan").len(), 1);
    assert_eq!(desk.ok("export -p p --to kgcl"), "create exact synonym 'chills' for HP:0000008\n");

    // The deleted concept is never linked to, and its orphan is open again.
    assert!(desk.rows("link -p p cough").iter().all(|row| row[2] != "HP:0000005"));
    let queued: Vec<_> =
        desk.rows("queue -p p --top 99").into_iter().map(|row| format!("{} {}", row[1], row[2])).collect();
    assert!(
        queued.iter().any(|row| row.starts_with("coughs"))
            && !queued.iter().any(|row| row.starts_with("chills") || row == "cold HP:0000008")
    );
}

#[test]
fn an_accept_is_warned_of_duplicates_and_obsolete_concepts() {
    let desk = Desk::with_ontology();
    assert!(
        desk.error("decide -p p accept pyrexia --concept HP:0000004")
            .contains("obsolete, and was replaced by Fever HP:0000002")
    );
    assert!(
        desk.error("decide -p p accept hyperthermia --concept HP:0000002")
            .contains("already has `hyperthermia`, as related")
    );
    let duplicate = "decide -p p accept rigor --concept HP:0000002 --spelling rigors";
    assert!(desk.error(duplicate).contains("already an exact name of Rigors HP:0000007; add --anyway"));
    assert!(log(&desk, "p").is_empty());
    desk.ok(&format!("{duplicate} --anyway"));
}

#[test]
fn decisions_of_the_first_schema_open_whole() {
    let desk = Desk::with_ontology();
    let first = "CREATE TABLE decisions (id TEXT NOT NULL UNIQUE, batch TEXT NOT NULL, time TEXT NOT NULL, curator TEXT NOT NULL, verdict TEXT NOT NULL,
            scope TEXT NOT NULL, term TEXT NOT NULL, own_id TEXT, own_label TEXT, concept_id TEXT, object_label TEXT NOT NULL, score REAL, position INTEGER PRIMARY KEY) STRICT;
        CREATE TABLE undos (id TEXT PRIMARY KEY, batch TEXT NOT NULL UNIQUE, time TEXT NOT NULL, curator TEXT NOT NULL) STRICT;
        INSERT INTO decisions VALUES ('a', 'b', '2027-01-01T00:00:00Z', 'ann', 'accept', 'exact', 'pyrexia', NULL, NULL, 'HP:0000002', 'Fever', 0.5, 1);
        PRAGMA user_version = 1;";
    rusqlite::Connection::open(desk.path("p/decisions.sqlite")).unwrap().execute_batch(first).unwrap();
    desk.ok("decide -p p not-a-term cold");
    assert_eq!(log(&desk, "p"), ["open accept pyrexia HP:0000002 ann", "open not a term cold  tester"]);
}
