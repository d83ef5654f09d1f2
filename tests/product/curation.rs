use surfcon::curate::export::{self, Format};
use surfcon::curate::{Choice, Ledger, Standing, Store, Target, Verdict};
use surfcon::graph::Files;
use surfcon::io::Silent;
use surfcon::kb::{self, Kb, Scope};

use crate::support::{Desk, EDGES, KB, parse_tsv};

fn open(desk: &Desk, curator: &str) -> Ledger {
    let terms =
        surfcon::graph::read(&Files::locate(&desk.write("edges", EDGES), None).unwrap(), &Silent).unwrap().terms;
    let kb = Kb::new(&kb::read(&desk.write("kb", KB), &Default::default(), &Silent).unwrap());
    Ledger::new(Store::open(&desk.path("decisions.sqlite")).unwrap(), kb, terms, curator).unwrap()
}

fn describe(ledger: &Ledger, query: &str, candidate: &str) -> String {
    match ledger.standing(query, candidate) {
        Standing::Same(concept) => format!("= {concept}"),
        Standing::Decided(decision) => decision.to_string(),
        Standing::Open(targets) => targets.iter().map(Target::to_string).collect::<Vec<_>>().join(" | "),
    }
}

fn decide(ledger: &mut Ledger, verdict: Verdict, query: &str, candidate: &str) {
    let target = ledger.standing(query, candidate).targets()[0].clone();
    ledger.decide(&[Choice { scores: Some([0.5; 3]), ..Choice::new(verdict, Scope::Exact, target) }]).unwrap();
}

fn current(ledger: &Ledger) -> Vec<String> {
    ledger.current().iter().map(ToString::to_string).collect()
}

#[test]
fn what_accepting_means() {
    let desk = Desk::new();
    let ledger = open(&desk, "a");
    for (query, candidate, meaning) in [
        ("fever", "pyrexia", "pyrexia → Fever K:2"),
        ("pyrexia", "FEVER", "pyrexia → Fever K:2"),
        ("cold", "coryza", "coryza → Common cold K:3 | coryza → Cold temperature K:4"),
        ("coryza", "cold", "coryza → Common cold K:3 | coryza → Cold temperature K:4"),
        ("Heart-attack", "myocardial infarction", "= Myocardial infarction K:1"),
        ("cold", "common cold", "= Common cold K:3"),
        ("fever", "rigors", "mapping Rigors K:5 ↔ Fever K:2"),
        ("vertigo", "dizziness", "dizziness + vertigo → a new concept"),
    ] {
        assert_eq!(describe(&ledger, query, candidate), meaning);
    }
}

#[test]
fn a_rejection_covers_every_name_of_the_concept() {
    let desk = Desk::new();
    decide(&mut open(&desk, "a"), Verdict::Reject, "heart attack", "chest pain");
    let ledger = open(&desk, "a");
    for (query, candidate) in [("myocardial infarction", "Chest Pain"), ("chest pain", "heart attack")] {
        assert_eq!(describe(&ledger, query, candidate), "rejected: chest pain → Myocardial infarction K:1");
    }
}

#[test]
fn rejecting_one_of_several_concepts_leaves_the_other() {
    let desk = Desk::new();
    let mut ledger = open(&desk, "a");
    decide(&mut ledger, Verdict::Reject, "cold", "chilly");
    assert_eq!(describe(&ledger, "cold", "chilly"), "chilly → Cold temperature K:4");
    decide(&mut ledger, Verdict::Accept, "cold", "chilly");
    assert_eq!(describe(&ledger, "cold", "chilly"), "accepted as exact: chilly → Cold temperature K:4");
}

#[test]
fn an_accepted_synonym_names_its_concept_until_it_is_undone() {
    let desk = Desk::new();
    let mut ledger = open(&desk, "a");
    decide(&mut ledger, Verdict::Unsure, "fever", "pyrexia");
    decide(&mut ledger, Verdict::Accept, "fever", "pyrexia");
    assert_eq!(describe(&ledger, "pyrexia", "febrile"), "febrile → Fever K:2");
    assert_eq!(describe(&ledger, "rigors", "pyrexia"), "mapping Fever K:2 ↔ Rigors K:5");
    ledger.undo().unwrap();
    assert_eq!(current(&open(&desk, "a")), ["unsure: pyrexia → Fever K:2"]);
    ledger.undo().unwrap();
    assert!(ledger.undo().is_err() && ledger.current().is_empty());
}

#[test]
fn a_provisional_concept_grows_and_is_attached_whole() {
    let desk = Desk::new();
    let mut ledger = open(&desk, "a");
    decide(&mut ledger, Verdict::Accept, "MI", "AMI");
    decide(&mut ledger, Verdict::Accept, "STEMI", "AMI");
    let provisional = ["MI", "AMI", "STEMI"].map(|term| format!("accepted as exact: {term} → MI (provisional)"));
    assert_eq!(current(&ledger), provisional);
    decide(&mut ledger, Verdict::Accept, "heart attack", "STEMI");
    assert_eq!(
        current(&ledger),
        ["MI", "AMI", "STEMI"].map(|term| format!("accepted as exact: {term} → Myocardial infarction K:1"))
    );
    assert_eq!(ledger.undo().unwrap().len(), 3);
    assert_eq!(current(&ledger), provisional);
}

#[test]
fn a_pair_outside_the_kb_can_change_its_verdict() {
    let desk = Desk::new();
    let mut ledger = open(&desk, "a");
    for verdict in [Verdict::Reject, Verdict::Accept, Verdict::Reject, Verdict::Accept, Verdict::Unsure] {
        decide(&mut ledger, verdict, "vertigo", "dizziness");
        for (query, candidate) in [("vertigo", "dizziness"), ("dizziness", "vertigo")] {
            assert!(
                matches!(ledger.standing(query, candidate), Standing::Decided(decision) if decision.verdict == verdict)
            );
        }
        let verdicts: Vec<_> = ledger.current().iter().map(|decision| decision.verdict).collect();
        assert_eq!(verdicts, vec![verdict; if verdict == Verdict::Accept { 2 } else { 1 }]);
    }
}

#[test]
fn two_curators_keep_their_own_decisions_and_undos() {
    let desk = Desk::new();
    let (mut first, mut second) = (open(&desk, "a"), open(&desk, "b"));
    decide(&mut first, Verdict::Accept, "fever", "pyrexia");
    decide(&mut second, Verdict::Reject, "fever", "cough");
    decide(&mut first, Verdict::Reject, "fever", "chills");
    second.undo().unwrap();
    first.refresh().unwrap();
    assert_eq!(current(&first), ["accepted as exact: pyrexia → Fever K:2", "rejected: chills → Fever K:2"]);
}

#[test]
fn exports_say_what_was_decided() {
    let desk = Desk::new();
    let mut ledger = open(&desk, "a");
    decide(&mut ledger, Verdict::Accept, "fever", "=HYPERLINK(\"x\")");
    decide(&mut ledger, Verdict::Reject, "fever", "cough");
    decide(&mut ledger, Verdict::Accept, "fever", "rigors");
    decide(&mut ledger, Verdict::Unsure, "fever", "chills");
    let narrow = ledger.standing("fever", "drug fever").targets()[0].clone();
    ledger.decide(&[Choice::new(Verdict::Accept, Scope::Narrow, narrow)]).unwrap();
    let written = |format| {
        let mut out = Vec::new();
        let left_out = export::write(&export::Options { format, ..Default::default() }, &ledger, &[], &mut out)
            .unwrap()
            .left_out
            .len();
        (String::from_utf8(out).unwrap(), left_out)
    };

    let rows = parse_tsv(&written(Format::Tsv).0);
    assert_eq!(rows.len(), 5);
    assert_eq!(
        rows[0][..18].join(","),
        "accept,'=HYPERLINK(\"x\"),K:2,Fever,,exact,,,,,synonym,open,,,0.500,0.500,0.500,a"
    );

    let (sssom, left_out) = written(Format::Sssom);
    assert!(sssom.starts_with("#curie_map:\n#  \"K\": ") && left_out == 1);
    let rows: Vec<_> =
        parse_tsv(&sssom[sssom.find("subject_id").unwrap()..]).iter().map(|row| row[..5].join(",")).collect();
    assert_eq!(
        rows,
        [
            ",=HYPERLINK(\"x\"),skos:exactMatch,,K:2",
            ",cough,skos:exactMatch,Not,K:2",
            ",drug fever,skos:broadMatch,,K:2",
            "K:5,Rigors,skos:exactMatch,,K:2"
        ]
    );
}
