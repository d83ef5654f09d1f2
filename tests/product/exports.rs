//! Decisions on their way into a KB.

use std::process::Command;

use crate::support::{Desk, OBO, parse_tsv, shared_data};

/// Each is a fault that some format has had.
const AWKWARD: [&str; 6] =
    ["Bell's palsy", "fracture, open", "the \"big\" one", "=1+2", "a\\b => #c", "Ménière’s {x} !y"];

/// The lines that `new` has beyond `old`, whose own must all be there in order.
fn added<'a>(old: &str, new: &'a str) -> Vec<&'a str> {
    let mut old = old.split_inclusive('\n').peekable();
    let added = new.split_inclusive('\n').filter(|line| old.next_if_eq(line).is_none()).collect();
    assert_eq!(old.next(), None);
    added
}

#[test]
fn one_synonym_changes_an_unsorted_obo_file_by_one_line() {
    let desk = Desk::with_ontology();
    desk.verbatim("decide -p p accept|pyrexia|--concept|HP:0000002|--spelling|Pyrexia|--type|Layperson term|--source|123|--source|BOOK:Ward notes 2|--curator|0000-0002-1825-0097");
    let line =
        "synonym: \"Pyrexia\" EXACT layperson [PMID:123, BOOK:Ward\\ notes\\ 2, https://orcid.org/0000-0002-1825-0097]";
    let written = desk.ok("export -p p --to obo");
    assert_eq!(added(OBO, &written), [format!("{line}\n")]);
    assert!(written.contains(&format!("RELATED []\n{line}\nis_a")));

    let windows = format!("\u{feff}{}", OBO.replace('\n', "\r\n"));
    desk.write("windows.obo", &windows);
    assert_eq!(added(&windows, &desk.ok("export -p p --to obo --base windows.obo")), [format!("{line}\r\n")]);
    desk.write("merged.obo", &written);
    let (again, message) = desk.verbatim("export -p p --to obo|--base|merged.obo");
    assert!(again == written && message.contains("the base file already has: Pyrexia"));
    assert!(desk.error("export -p p --to obo --base merged.obo -o merged.obo --overwrite").contains("is an input"));

    assert!(desk.error("decide -p p accept fevr --concept HP:0000002 --type misspelling").contains("does not declare"));
    desk.ok("decide -p p accept fevr --concept HP:0000002 --type misspelling --new-type");
    let lines = ["synonymtypedef: misspelling \"misspelling\"\n", "synonym: \"fevr\" EXACT misspelling []\n"];
    assert_eq!(added(&written, &desk.ok("export -p p --to obo --base merged.obo")), lines);
    desk.ok("decide -p p accept fvr --concept HP:0000002 --spelling FEVR --anyway");
    assert_eq!(added(&written, &desk.ok("export -p p --to obo --base merged.obo")).len(), 3);
    assert!(
        desk.ok("export -p p --to skos")
            .contains("<http://purl.obolibrary.org/obo/HP_0000002> skos:hiddenLabel \"fevr\"@en .")
    );
}

#[test]
fn one_synonym_changes_the_real_hpo_by_one_line() {
    let Some(vocabularies) = shared_data("one_synonym_changes_the_real_hpo_by_one_line", "vocab") else { return };
    let (desk, base) = (Desk::with_ontology(), vocabularies.join("hp.obo.gz"));
    desk.ok("decide -p p accept odd_stature --concept HP:0000002 --type layperson");
    let (written, _) = desk.verbatim(&format!("export -p p --to obo --base|{}", base.display()));
    let old = String::from_utf8(surfcon::io::read_bytes(&base).unwrap()).unwrap();
    assert_eq!(added(&old, &written), ["synonym: \"odd stature\" EXACT layperson []\n"]);
}

#[test]
fn faults_in_an_obo_file_cost_nothing_and_its_types_get_declared() {
    let desk = Desk::new();
    let faulty = "format-version: 1.2\n\n[Term]\nid: X:1\nname: Infarction\nsynonym: \"MI\" EXACT ABBREVIATION []\ncreation_date: 20x1-03-04\n\n[Term]\nid: X:2\nsynonym: \"fit\" EXACT [BOOK:Ward notes 2]\nname: Seizure";
    desk.write("kb.obo", faulty);
    assert!(desk.verbatim("build -p p|--kb|kb.obo").1.contains("kb.obo:11: a synonym's source holds a bare space"));
    assert_eq!([desk.rows("link -p p MI")[0][2].as_str(), &desk.rows("link -p p fit")[0][2]], ["X:1", "X:2"]);
    desk.ok("decide -p p accept SZ --concept X:2 --type abbreviation");
    let expected = faulty.replacen("\n", "\nsynonymtypedef: ABBREVIATION \"ABBREVIATION\"\n", 1)
        + "\nsynonym: \"SZ\" EXACT ABBREVIATION []";
    assert_eq!(desk.ok("export -p p --to obo"), expected);
}

/// Nine acceptances, of which one is narrow and one a merge; a new concept; a rejection; and a doubt.
fn decided() -> Desk {
    let desk = Desk::with_ontology();
    for term in AWKWARD {
        desk.verbatim(&format!("decide -p p accept|{term}|--concept|HP:0000002|--comment|one, \"two\"\n=three"));
    }
    desk.ok("decide -p p accept MI --concept HP:0000003 --type abbreviation --source PMID:7 --curator https://orcid.org/0000-0002-1825-0097");
    desk.ok("decide -p p accept drug_fever --concept HP:0000002 --scope narrow --type jargon --new-type");
    assert!(
        desk.verbatim("decide -p p accept|rigors|--concept|HP:0000002").1.contains("already names Rigors HP:0000007")
    );
    desk.ok("decide -p p new-concept vertigo");
    desk.ok("decide -p p reject chills --concept HP:0000002");
    desk.ok("decide -p p unsure cold --concept HP:0000005");
    desk
}

#[test]
fn what_a_format_cannot_express_is_named() {
    let desk = decided();
    for (format, written, named) in [
        ("tsv", 12, vec![]),
        ("sssom", 10, vec!["cold", "vertigo", "type of: MI; drug fever"]),
        ("robot", 8, vec!["chills", "cold", "rigors; vertigo", "comment of: Bell's palsy", "hp-edit.owl"]),
        ("kgcl", 6, vec!["KGCL has no escape; use --to robot or --to obo: Bell's palsy; a\\b => #c", "source of: MI"]),
        ("skos", 7, vec!["no scopes: drug fever"]),
        ("omop", 0, vec!["not an OMOP integer"]),
        ("requests", 2, vec!["chills; cold"]),
    ] {
        let (_, message) = desk.verbatim(&format!("export -p p --to|{format}"));
        assert!(
            message.contains(&format!("exported {written} decisions"))
                && named.iter().all(|part| message.contains(part)),
            "{message}"
        );
    }
    let requests = parse_tsv(&desk.ok("export -p p --to requests")).into_iter().map(|row| row[..5].join(","));
    assert_eq!(Vec::from_iter(requests), ["merge,HP:0000007,Rigors,HP:0000002,Fever", "new concept,,vertigo,,"]);
    assert_eq!(
        desk.ok("export -p p --to solr"),
        "Fever, Bell's palsy, fracture\\, open, the \"big\" one, =1+2, a\\\\b \\=> \\#c, Ménière’s {x} !y\nMyocardial infarction, MI\n"
    );
}

#[test]
fn a_robot_template_has_a_group_of_columns_for_each_scope() {
    let template = decided().ok("export -p p --to robot");
    let mut reader = csv::ReaderBuilder::new();
    let rows = reader.delimiter(b'\t').escape(Some(b'\\')).from_reader(template.as_bytes()).into_records();
    let rows: Vec<String> = rows.map(|row| row.unwrap().iter().collect::<Vec<_>>().join("¦")).collect();
    let group =
        |scope| format!("A oboInOwl:has{scope}Synonym¦>A oboInOwl:hasDbXref SPLIT=|¦>AI oboInOwl:hasSynonymType");
    assert_eq!(rows[0], format!("ID¦¦{}¦{}¦TYPE¦A rdfs:label¦SP %", group("Exact"), group("Narrow")));
    assert_eq!(
        rows[1],
        "http://purl.obolibrary.org/obo/hp#jargon¦¦¦¦¦¦¦¦annotation property¦jargon¦oboInOwl:SynonymTypeProperty"
    );
    assert_eq!(rows[2..8], AWKWARD.map(|term| format!("HP:0000002¦Fever¦{term}¦¦¦¦¦¦¦¦")));
    assert_eq!(rows[8], "HP:0000002¦Fever¦¦¦¦drug fever¦¦http://purl.obolibrary.org/obo/hp#jargon¦¦¦");
    assert_eq!(
        rows[9],
        "HP:0000003¦Myocardial infarction¦MI¦PMID:7|https://orcid.org/0000-0002-1825-0097¦http://purl.obolibrary.org/obo/hp#abbreviation¦¦¦¦¦¦"
    );
}

#[test]
fn omop_rows_load_into_a_strict_table() {
    let desk = Desk::new();
    desk.write("CONCEPT.csv", "concept_id,concept_name,vocabulary_id\n437663,Fever,SNOMED\n");
    desk.ok("build -p p --kb CONCEPT.csv");
    AWKWARD
        .iter()
        .chain([&"x".repeat(1001).as_str()])
        .for_each(|term| _ = desk.verbatim(&format!("decide -p p accept|{term}|--concept|437663")));
    let (rows, message) = desk.verbatim("export -p p --to|omop");
    assert!(message.contains("longer than OMOP's"));
    let database = rusqlite::Connection::open_in_memory().unwrap();
    database.execute("CREATE TABLE t (id INTEGER NOT NULL, name TEXT NOT NULL CHECK (length(name) <= 1000), language INTEGER NOT NULL) STRICT", []).unwrap();
    for row in csv::Reader::from_reader(rows.as_bytes()).records() {
        database.execute("INSERT INTO t VALUES (?, ?, ?)", rusqlite::params_from_iter(&row.unwrap())).unwrap();
    }
    let names: String = database
        .query_row("SELECT group_concat(name, '¦') FROM t WHERE id = 437663 AND language = 4180186", [], |row| {
            row.get(0)
        })
        .unwrap();
    assert_eq!(names, AWKWARD.join("¦"));
}

#[test]
fn new_leaves_out_what_an_earlier_export_of_that_format_held() {
    let desk = Desk::with_ontology();
    desk.ok("decide -p p accept pyrexia --concept HP:0000002");
    assert!(desk.error("export -p p --to kgcl -o missing/file").contains("cannot write"));
    assert_eq!(desk.ok("export -p p --to kgcl --new"), "create exact synonym 'pyrexia' for HP:0000002\n");
    desk.ok("decide -p p accept MI --concept HP:0000003 --scope related");
    assert_eq!(desk.ok("export -p p --to kgcl --new"), "create related synonym 'MI' for HP:0000003\n");
    assert_eq!(desk.ok("export -p p --to kgcl --new"), "");
    assert_eq!(parse_tsv(&desk.ok("export -p p --to tsv --new")).len(), 2);
}

#[test]
#[ignore = "needs the parsers in tests/requirements.txt"]
fn the_ecosystems_own_parsers_read_every_export_back() {
    let desk = decided();
    for format in ["sssom", "obo", "kgcl", "skos", "fhir", "xlsx", "csv", "jsonl"] {
        desk.ok(&format!("export -p p --to {format} -o out.{format}"));
    }
    let (python, script) = (
        std::env::var("SURFCON_PYTHON").unwrap_or("python3".to_owned()),
        concat!(env!("CARGO_MANIFEST_DIR"), "/tests/read_back.py"),
    );
    let output = Command::new(python).arg(script).current_dir(desk.root()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let read: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let holds = |parser: &str, terms: &[&str], others: &[&str]| {
        let mut expected = [terms, others].concat();
        expected.sort_unstable();
        assert_eq!(read[parser], serde_json::json!(expected), "{parser}");
    };
    holds("sssom", &AWKWARD, &["MI", "drug fever", "Rigors", "Not chills"]);
    holds("fastobo", &AWKWARD, &["MI", "drug fever", "heart attack", "Hyperthermia"]);
    holds("pronto", &AWKWARD, &["MI abbreviation", "drug fever jargon", "heart attack layperson", "Hyperthermia"]);
    holds("kgcl", &[AWKWARD[1], AWKWARD[2], AWKWARD[3], AWKWARD[5]], &["MI", "drug fever"]);
    holds("rdflib", &AWKWARD, &["MI"]);
    holds("fhir", &AWKWARD, &["MI"]);
    for table in ["openpyxl", "csv", "jsonl"] {
        let terms = AWKWARD.map(|term| {
            format!("{}{term}one, \"two\"\n=three", if table == "csv" && term.starts_with('=') { "'" } else { "" })
        });
        holds(
            table,
            &terms.each_ref().map(String::as_str),
            &["MI", "drug fever", "rigors", "vertigo", "chills", "cold"],
        );
    }
}
