//! The queue, and the Graph and Log screens.

use surfcon::curate::queue::Filter;
use surfcon::curate::{Choice, Target, Verdict};
use surfcon::kb::Scope;
use surfcon::project::Project;

use crate::screen::Ui;
use crate::support::{Desk, parse_tsv};

fn terms(desk: &Desk, options: &str) -> Vec<String> {
    desk.rows(&format!("queue -p p --top 99{options}")).into_iter().map(|row| row[1].clone()).collect()
}

fn ui() -> Ui {
    let desk = Desk::with_ontology();
    let mut ui = Ui::start(Project::open(&desk.path("p")).unwrap(), desk);
    ui.resize(100, 44).keys("②");
    ui
}

/// The term in the cursor's row, and that row's place on screen.
fn cursor(ui: &Ui) -> (String, usize) {
    let text = ui.text();
    let (place, row) = text.lines().enumerate().find(|(_, line)| line.starts_with("┃▶")).unwrap();
    (row.chars().skip(5).take(28).collect::<String>().trim().to_owned(), place)
}

fn go_to<'a>(ui: &'a mut Ui, term: &str) -> &'a mut Ui {
    ui.keys(&"k".repeat(20));
    while cursor(ui).0 != term {
        assert_ne!(cursor(ui), cursor(ui.keys("j")), "no {term}");
    }
    ui
}

#[test]
fn the_queue_holds_what_the_kb_lacks_and_filters_it() {
    let desk = Desk::with_ontology();
    let mut all = terms(&desk, "");
    let mut best = all[..3].to_vec();
    best.sort();
    assert_eq!(best, ["coughs", "fevers", "heart attacks"]);
    all.sort();
    assert_eq!(
        all.join(","),
        "MI,Ménière’s disease,chest pain,chills,cold,common cold,coughs,fevers,heart attacks,pyrexia,troponin,vertigo"
    );
    let under_heart = desk.rows("queue -p p --branch heart_abnormality");
    assert!(
        under_heart[0][1] == "heart attacks"
            && under_heart[0][10] == "plural_form"
            && under_heart.iter().all(|row| ["HP:0000003", "HP:0000006"].contains(&row[2].as_str()))
    );
    let different = terms(&desk, " --different");
    assert!(different.contains(&"MI".to_owned()) && best.iter().all(|plural| !different.contains(plural)));
    assert!(
        desk.rows("queue -p p --min-score 0.5").iter().all(|row| row[4].as_str() >= "0.5")
            && terms(&desk, " --origin crf").is_empty()
    );
    assert!(desk.error("queue -p p --branch nowhere").contains("no concept with the id or name"));

    // A rejection brings the next concept, and the rejected one stays away, through a build too.
    desk.ok("decide -p p reject fevers --concept HP:0000002");
    desk.ok("decide -p p accept coughs --concept HP:0000005");
    for _ in 0..2 {
        let rows = desk.rows("queue -p p --top 99");
        assert!(rows.len() == 11 && rows.iter().all(|row| row[1..3] != ["fevers", "HP:0000002"]));
        desk.ok("build -p p");
    }
}

#[test]
fn a_users_own_terms_can_be_the_queue() {
    let desk = Desk::with_ontology();
    for list in ["Source name;Frequency\nfeverr;1\nFever;9\nFEVERR;2\ncoughh;1,200\n", "feverr\t3\ncoughh\t1200\n"] {
        desk.write("list.csv", list);
        let mut rows: Vec<_> = desk
            .rows("queue -p p --from list.csv")
            .iter()
            .map(|row| format!("{} {} {}", row[1], row[3], row[8]))
            .collect();
        rows.sort();
        assert_eq!(rows, ["coughh Cough 1200", "feverr Fever 3"]);
    }
    desk.write("list.txt", "fever, high\n\ndiabetes, type 2\n");
    let mut listed = terms(&desk, " --from list.txt");
    listed.sort();
    assert_eq!(listed, ["diabetes, type 2", "fever, high"]);
}

#[test]
fn verdicts_teach_the_rest_of_the_queue_and_an_undo_is_unlearned() {
    let project = Project::demo().unwrap().with_decisions_in(Desk::new().root());
    let (mut queue, mut ledger) = (project.queue().unwrap(), project.decisions().unwrap());
    let filter = Filter { least_score: 0.3, ..Filter::default() };
    let all = queue.page(&filter, usize::MAX, &|_| false).unwrap().proposals;
    let plurals: Vec<_> = all.iter().filter(|proposal| proposal.offers[0].resemblance == 1.0).collect();
    let reject = |proposal: &&surfcon::curate::queue::Proposal| {
        Choice::new(
            Verdict::Reject,
            Scope::Exact,
            Target::Synonym { term: proposal.term.clone(), concept: proposal.offers[0].concept.clone() },
        )
    };
    let mut plurals_on_top = |ledger: &surfcon::curate::Ledger| {
        queue.update(ledger);
        queue
            .page(&filter, 100, &|_| false)
            .unwrap()
            .proposals
            .iter()
            .filter(|proposal| proposal.offers[0].resemblance == 1.0)
            .count()
    };
    let before = plurals_on_top(&ledger);
    let others = all.iter().filter(|proposal| proposal.offers[0].resemblance < 0.6).take(20);
    let accepted = others.map(|proposal| Choice { verdict: Verdict::Accept, ..reject(&proposal) });
    ledger.decide(&plurals.iter().rev().take(20).map(reject).chain(accepted).collect::<Vec<_>>()).unwrap();
    assert!(before > 10 && plurals_on_top(&ledger) < before / 2);
    ledger.undo().unwrap();
    assert_eq!(plurals_on_top(&ledger), before);
}

#[test]
fn a_decision_never_moves_the_row_that_the_cursor_goes_to() {
    let mut ui = Ui::demo();
    ui.resize(100, 60).keys("②");
    for verdict in "rrarsxrrrN".chars() {
        let next = cursor(ui.keys("j"));
        assert_eq!(cursor(ui.keys(&format!("k{verdict}"))), next);
    }
    ui.shows("2 ✓ 7 ✗ 1 ?").shows(" 10 of ");
}

#[test]
fn five_are_accepted_at_once_and_undone_at_once() {
    let mut ui = ui();
    ui.keys("     ").shows("5 selected").keys("a").shows("5 decisions").shows("5 ✓");
    ui.keys("u").shows("0 ✓").shows("0 of 12 reviewed");
    assert!(!ui.text().contains("┃  ✓") && cursor(&ui).1 == 3 && terms(&ui.desk, "").len() == 12);
}

#[test]
fn a_full_decision_is_made_amended_and_exported() {
    let mut ui = ui();
    go_to(&mut ui, "fevers")
        .shows("A raised body temperature.")
        .shows("under: All")
        .shows("Hyperthermia (related)")
        .shows("HP:0000002 · plural_form");
    go_to(&mut ui, "chills")
        .keys("cHP:0000004")
        .shows("obsolete, and was replaced by Fever")
        .keys("⎋crigors\n")
        .shows("accept: chills → Rigors HP:0000007");
    ui.keys("e⌫⌫⌫⌫⌫⌫Cough\n").shows("already an exact name of Cough HP:0000005").shows("0 ✓");
    ui.keys("⌫⌫⌫⌫hills\t\tl\tnot an id\n")
        .shows("is no id such as")
        .keys(&"⌫".repeat(9))
        .keys("42\tsaid so\n")
        .shows("1 ✓");
    go_to(&mut ui, "troponin").keys("x").shows("not a term: troponin");

    ui.keys("4")
        .shows("(not a term)")
        .keys("/said\n")
        .shows("1/1")
        .shows("type layperson  source PMID:42  comment said so");
    ui.keys("n").shows("accepted as narrow: chills").keys("oo\t");
    let path = ui.desk.path("out.obo");
    ui.keys(&"⌫".repeat(20)).keys(path.to_str().unwrap()).keys("\n").shows("wrote 1 decisions").shows("troponin");
    assert!(ui.desk.read("out.obo").contains("name: Rigors\nsynonym: \"Chills\" NARROW layperson [PMID:42]\n"));
    let row = parse_tsv(&ui.desk.ok("export -p p --to tsv")).pop().unwrap();
    assert!(row[17] == "tester" && row[18].ends_with('Z'));
}

#[test]
fn a_second_terminal_sees_the_firsts_decisions() {
    let mut ui = ui();
    go_to(&mut ui, "fevers");
    ui.desk.ok("decide -p p accept pyrexia --concept HP:0000002 --curator ann");
    ui.keys("a").shows("2 ✓").keys("u").shows("1 ✓").keys("u").shows("tester has no decision to undo");
    let row = ui.keys("a").desk.rows("log -p p");
    assert_eq!((row.len(), parse_tsv(&ui.desk.ok("export -p p --to tsv"))[1][14].len()), (2, 5));
}

#[test]
fn a_public_corpus_gives_sentences_and_their_pmids() {
    let desk = crate::text::with_kb();
    desk.write("abstracts.jsonl", crate::text::abstracts());
    desk.ok("build -p p --corpus abstracts.jsonl --public --kb kb.tsv");
    let mut ui = Ui::start(Project::open(&desk.path("p")).unwrap(), desk);
    ui.resize(100, 44).keys("②f\t\tm\n").shows("Queue · misspelling").awaits("PMID:100001 Severe pnuemonia and cough");
    ui.keys("p").shows("accept: pnuemonia → pneumonia K:9 · PMID:100001 · PMID:100005").keys("a");
    assert_eq!(parse_tsv(&ui.desk.ok("export -p p --to tsv"))[0][8], "PMID:100001|PMID:100005|PMID:100009");
    ui.desk.write("abstracts.jsonl", "{\"text\": \"Something else.\"}\n");
    ui.keys("f\t\tv\n").awaits("the corpus has changed");
    ui.keys("1HF").shows("abbreviation .");
}

#[test]
fn the_graph_shows_neighbours_and_what_a_pair_shares() {
    let desk = Desk::with_project();
    let engine = Project::open(&desk.path("p")).unwrap().engine(&surfcon::model::Device::cpu()).unwrap();
    let pair = engine.neighbourhood("heart attack", Some("myocardial infarction"), 9).unwrap();
    let [own, mut shared, theirs] = pair.groups.map(|group| {
        Vec::from_iter(group.into_iter().map(|neighbour| format!("{} {}", neighbour.term, neighbour.together)))
    });
    shared.sort();
    assert_eq!([own.join(","), shared.join(","), theirs.join(",")], ["", "chest pain 25,troponin 20", "MI 12"]);

    let mut ui = Ui::start(Project::open(&desk.path("p")).unwrap(), desk);
    ui.keys("pyrexia\n3")
        .shows("● pyrexia")
        .shows("shared")
        .keys("\n")
        .shows("● chills")
        .shows("▶fever")
        .shows("fever: seen together 22×");
    ui.keys("p").shows("● chills").shows("● fever").keys("⌫⌫").shows("● pyrexia");
}
