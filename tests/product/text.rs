//! Reading a corpus, and finding and counting its terms.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Read, Write};

use surfcon::corpus::{Corpus, Document, Reading};
use surfcon::extract::{Parsed, Syntax};
use surfcon::io::Silent;
use surfcon::project::Project;
use surfcon::text::word_key;

use crate::support::{Desk, parse_tsv, shared_data};

pub const NAMES: [&str; 12] = [
    "asthma",
    "heart failure",
    "heart",
    "fever",
    "cough",
    "diabetes",
    "aspirin",
    "renal failure",
    "pneumonia",
    "Crohn's disease",
    "ALL",
    "vitamin D",
];

pub fn with_kb() -> Desk {
    let desk = Desk::new();
    desk.write(
        "kb.tsv",
        "concept\tterm\n".to_owned()
            + &NAMES.iter().zip(1..).map(|(name, id)| format!("K:{id}\t{name}\n")).collect::<String>(),
    );
    desk
}

/// A counted graph's rows by term, and its edges by their terms in order.
pub fn graph(desk: &Desk, folder: &str) -> (BTreeMap<String, Vec<String>>, BTreeMap<[String; 2], u32>) {
    let terms = parse_tsv(&std::fs::read_to_string(desk.path(folder).join("terms.tsv")).unwrap());
    let mut edges = String::new();
    flate2::read::MultiGzDecoder::new(std::fs::File::open(desk.path(folder).join("edges.tsv.gz")).unwrap())
        .read_to_string(&mut edges)
        .unwrap();
    let edges = parse_tsv(&edges).into_iter().map(|row| {
        let mut ends = [0, 1].map(|end| terms[row[end].parse::<usize>().unwrap()][1].clone());
        ends.sort();
        (ends, row[2].parse().unwrap())
    });
    let edges = edges.collect();
    (terms.into_iter().map(|row| (row[1].clone(), row[2..].to_vec())).collect(), edges)
}

fn read(paths: &[std::path::PathBuf]) -> Vec<Document> {
    let mut documents = Vec::new();
    let unread = Corpus::new(paths, &Reading::default()).unwrap().with_dates(true).read(&Silent, &mut |document| {
        documents.push(document);
        Ok(())
    });
    assert_eq!(unread.unwrap(), 0, "{paths:?}");
    documents
}

#[test]
fn every_format_gives_the_same_text() {
    let (desk, text) = (Desk::new(), "Ménière’s disease, \"fever\" & cough.");
    let (json, xml) = (serde_json::to_string(text).unwrap(), text.replace('&', "&amp;"));
    let csv = format!("Export of notes\r\n\r\nNote_ID;Note Text\r\n7;\"{}\"\r\n", text.replace('"', "\"\""));
    let mut workbook = rust_xlsxwriter::Workbook::new();
    workbook.add_worksheet().write(0, 0, "About this export").unwrap();
    workbook
        .add_worksheet()
        .write_row(2, 1, ["id", "text"])
        .unwrap()
        .write(3, 1, 7)
        .unwrap()
        .write(3, 2, text)
        .unwrap();
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(format!("{{\"id\": 7, \"text\": {json}}}\n").as_bytes()).unwrap();
    let words = ["Ménière’s", "disease,", "\"fever\"", "&", "cough."]
        .iter()
        .zip(1..)
        .map(|(word, id)| format!("{id}\t{word}\t_\tX\t_\t_\t0\troot\t_\t_\n"));
    for (name, bytes) in [
        ("a.txt", text.as_bytes().to_vec()),
        ("b.txt", [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()),
        ("a.txt.zst", zstd::encode_all(text.as_bytes(), 1).unwrap()),
        ("a.jsonl.gz", gzip.finish().unwrap()),
        ("a.json", format!("[\n {{\"noteText\": {json}}}\n]").into()),
        ("array.jsonl", format!("[\n {{\"text\": {json}}}\n]").into()),
        ("export.txt", format!("mrn|note\n7|{text}\n").into()),
        ("a.csv", encoding_rs::WINDOWS_1252.encode(&csv).0.into()),
        ("one-column.tsv", format!("text\n{text}\n").into()),
        ("a.xlsx", workbook.save_to_buffer().unwrap()),
        ("a.pubtator", format!("7|t|{text}\n").into()),
        ("a.conllu", words.collect::<String>().into()),
        ("bioc.json", format!("{{\"documents\": [{{\"id\": \"7\", \"passages\": [{{\"offset\": 0, \"text\": {json}}}]}}]}}").into()),
        ("bioc.xml", format!("<collection><document><id>7</id><passage><offset>0</offset><text>{xml}</text></passage></document></collection>").into()),
        ("pubmed.xml", format!("<PubmedArticleSet><PubmedArticle><PMID>7</PMID><ArticleTitle><i>{xml}</i></ArticleTitle></PubmedArticle></PubmedArticleSet>").into()),
    ] {
        let documents = read(&[desk.write(name, bytes)]);
        assert_eq!(Vec::from_iter(documents.iter().map(|document| document.text.trim_end())), [text], "{name}");
    }
}

#[test]
fn a_note_that_starts_like_a_header_is_still_a_note() {
    let (desk, text) = (Desk::new(), "Note, seen today\nfever, cough\n");
    assert_eq!(read(&[desk.write("note.txt", text)])[0].text, text);
}

#[test]
fn real_bioc_and_pubmed_files_load() {
    let Some(formats) = shared_data("real_bioc_and_pubmed_files_load", "formats") else { return };
    for name in ["BC5CDR-example", "CRAFT-example", "NCBIdevset-example"] {
        let [json, xml] = ["json", "xml"].map(|kind| read(&[formats.join(format!("bioc/{name}.{kind}"))]));
        assert!(json == xml && !json[0].gold.is_empty(), "{name}");
    }
    let articles = read(&[1, 2, 4, 5, 6, 7].map(|number| formats.join(format!("pubmed/pubmed{number}.xml"))));
    assert_eq!((articles.len(), articles[0].id.as_str()), (8, "PMID:12091962"));
    assert!(
        articles
            .iter()
            .any(|article| article.text.starts_with("Leucocyte telomere length, genetic variants at the TERT gene"))
    );
}

#[test]
fn conllu_brings_its_own_tree() {
    let desk = Desk::new();
    let lines = "1\tanti-TNF\t_\tADJ\t_\t_\t2\tamod\t_\t_\n2\ttherapy\t_\tNOUN\t_\t_\t0\troot\t_\t_\n";
    let documents = read(&[desk.write("a.conllu", lines)]);
    let nodes = Parsed::new(&documents[0], Syntax::embedded().unwrap()).nodes;
    let [adjective, noun] = ["ADJ", "NOUN"].map(word_key);
    assert_eq!(
        Vec::from_iter(nodes.iter().map(|node| (node.tag, node.head))),
        [(adjective, 2), (adjective, 2), (adjective, 3), (noun, 3)]
    );
}

#[test]
fn the_embedded_parser_reads_a_plain_sentence() {
    let document =
        Document { text: "The patient received aspirin for a severe headache.".to_owned(), ..Document::default() };
    let nodes = Parsed::new(&document, Syntax::embedded().unwrap()).nodes;
    assert_eq!(
        Vec::from_iter(nodes.iter().map(|node| node.tag)),
        ["DT", "NN", "VBD", "NN", "IN", "DT", "JJ", "NN", "."].map(word_key)
    );
    assert_eq!(
        [1, 2, 3, 6].map(|at| (nodes[at].head, nodes[at].function)),
        [(2, "nsubj"), (2, "root"), (2, "dobj"), (7, "amod")].map(|(head, function)| (head, word_key(function)))
    );
}

#[test]
fn offsets_are_right_and_terms_are_whole_in_any_text() {
    let (desk, mut random) = (with_kb(), fastrand::Rng::with_seed(4));
    let others = [
        "(",
        ")",
        "[",
        ". ",
        "\r\n",
        "\n\n",
        "🫀",
        "心筋",
        "e\u{301}",
        "İ",
        "ß",
        "-",
        ", ",
        "(CHF)",
        "renal",
        "hepatitis",
        "severe",
        "’",
        "\u{a0}",
        "\u{1b}",
    ];
    let mut piece = || {
        format!(
            "{}{}",
            random.choice(NAMES.iter().chain(&others).collect::<Vec<_>>()).unwrap(),
            [" ", " ", ""][random.usize(..3)]
        )
    };
    let texts: Vec<String> = (0..150).map(|_| (0..25).map(|_| piece()).collect()).collect();
    std::fs::create_dir(desk.path("notes")).unwrap();
    texts.iter().enumerate().for_each(|(at, text)| _ = desk.write(&format!("notes/{at}"), format!("\u{feff}{text}")));
    let rows = desk.rows("extract notes --kb kb.tsv");
    assert!(rows.len() > 800 && rows.iter().any(|row| row[6] == "crf"));
    for row in rows {
        let (text, [start, end]) =
            (&texts[row[0][6..].parse::<usize>().unwrap()], [1, 2].map(|at| row[at].parse::<usize>().unwrap()));
        let quoted: String = text.chars().take(end).skip(start).collect();
        assert_eq!(surfcon::text::tidy(&quoted), row[3]);
        assert!(surfcon::text::is_balanced(&quoted) && !quoted.contains("\n\n"), "{quoted:?}");
    }
}

#[test]
fn names_match_as_clinical_text_needs() {
    let desk = with_kb();
    let text = "(CHF) worse. All had ALL and CROHN’S DISEASE, heart-failure. Weak heart. Failure to thrive.\nALL LABS SHOW LOW VITAMIN D";
    desk.write("note.txt", text);
    let names = desk
        .rows("extract note.txt --kb kb.tsv")
        .into_iter()
        .filter(|row| row[6] == "kb")
        .map(|row| format!("{} {}", row[3], row[4]));
    assert_eq!(
        Vec::from_iter(names),
        ["ALL K:11", "CROHN’S DISEASE K:10", "heart-failure K:2", "heart K:3", "VITAMIN D K:12"]
    );

    desk.write("kb.obo", "[Term]\nid: A:1\nname: Abnormality\n[Term]\nid: A:2\nname: Fever\nis_a: A:1 ! Abnormality\n");
    desk.write("note.txt", "No abnormality but fever.");
    assert_eq!(
        Vec::from_iter(
            desk.rows("extract note.txt --kb kb.obo")
                .into_iter()
                .filter(|row| row[6] == "kb")
                .map(|row| row[4].clone())
        ),
        ["A:2"]
    );
}

#[test]
fn without_a_project_the_embedded_model_finds_diseases_and_chemicals() {
    let desk = Desk::new();
    desk.write("note.txt", "Zorbaxetine induced Kestrel-Vance syndrome in two patients with asthma.");
    let rows = desk.rows("extract note.txt");
    let found = |term: &str| rows.iter().find(|row| row[3] == term).map(|row| (row[4].as_str(), row[7].as_str()));
    assert_eq!(
        [found("Zorbaxetine"), found("Kestrel-Vance syndrome"), found("asthma")],
        [("", "Chemical"), ("", "Disease"), ("MESH:D001249", "Disease")].map(Some)
    );
}

#[test]
fn counts_match_a_naive_counter_in_every_window() {
    let (desk, mut random) = (with_kb(), fastrand::Rng::with_seed(5));
    let names = ["asthma", "fever", "cough", "aspirin", "pneumonia", "renal failure"];
    // A patient, a day, and the names of each sentence.
    let mut note =
        |_| (random.u32(..14), random.u32(1..20), Vec::from_iter((0..3).map(|_| random.choose_multiple(names, 2))));
    let notes: Vec<_> = (0..60).map(&mut note).collect();
    let rows = notes.iter().map(|(patient, day, sentences)| {
        format!(
            "P{patient},2024-03-{day:02},{}\n",
            sentences.iter().map(|names| format!("Has {}. ", names.join(" and "))).collect::<String>()
        )
    });
    desk.write("notes.csv", "patient_id,date,text\n".to_owned() + &rows.collect::<String>());
    for window in ["sentence", "document", "1d", "7d"] {
        let mut windows = BTreeMap::<(u32, usize), BTreeSet<&str>>::new();
        for (at, (patient, day, sentences)) in notes.iter().enumerate() {
            let since =
                (day - notes.iter().filter(|note| note.0 == *patient).map(|note| note.1).min().unwrap()) as usize;
            for (sentence, names) in sentences.iter().enumerate() {
                let place = BTreeMap::from([
                    ("sentence", 3 * at + sentence),
                    ("document", at),
                    ("1d", since),
                    ("7d", since / 7),
                ])[window];
                windows.entry((*patient, place)).or_default().extend(names);
            }
        }
        let count = |a: &str, b: &str| {
            let both = Vec::from_iter(
                windows.iter().filter(|(_, terms)| terms.contains(a) && terms.contains(b)).map(|(window, _)| window.0),
            );
            (BTreeSet::from_iter(&both).len() >= 10).then_some(both.len() as u32)
        };
        let pairs = names
            .iter()
            .flat_map(|a| names.iter().filter(move |b| a < *b).map(move |b| [a.to_string(), b.to_string()]));
        let expected: BTreeMap<_, _> =
            pairs.filter_map(|pair| count(&pair[0], &pair[1]).map(|count| (pair, count))).collect();
        desk.ok(&format!("count notes.csv --kb kb.tsv --window {window} -o graph"));
        let (terms, edges) = graph(&desk, "graph");
        assert!(edges == expected && !edges.is_empty(), "{window}");
        assert_eq!(terms["fever"][0], count("fever", "fever").unwrap().to_string());
    }
}

#[test]
fn each_of_many_short_names_keeps_its_own_count_and_spelling() {
    let (desk, letters) = (Desk::new(), || 'B'..='Q');
    let names: Vec<_> =
        letters().flat_map(|a| letters().flat_map(move |b| letters().map(move |c| format!("{a}{b}{c}")))).collect();
    desk.write(
        "kb.tsv",
        "concept\tterm\n".to_owned()
            + &names.iter().map(|name| format!("K:{name}\t{}\n", name.to_lowercase())).collect::<String>(),
    );
    desk.write(
        "text.txt",
        names
            .iter()
            .filter(|name| !["DID", "HIM", "OFF", "ONE"].contains(&name.as_str()))
            .map(|name| format!("{name}\n\n"))
            .collect::<String>(),
    );
    desk.ok("count text.txt --kb kb.tsv --kb-only --public --floor 1 --window sentence -o graph");
    let (terms, _) = graph(&desk, "graph");
    assert!(
        terms.len() == names.len() - 4
            && terms.iter().all(|(term, row)| names.binary_search(term).is_ok() && row[0] == "1")
    );
}

pub fn abstracts() -> String {
    let texts = [
        "Patients with heart failure (HF) and asthma received aspirin. HF was worse with fever.",
        "Severe pnuemonia and cough were treated with zorbaxetine in renal failure.",
        "Pneumonia with fever and cough followed hepatic encephalopathy (HE) in diabetes.",
        "Pneumonia and renal failures were seen with asthma and diabetes.",
    ];
    (0..48)
        .map(|at| format!("{{\"pmid\": {}, \"text\": \"Of {at} cases. {}\"}}\n", 100_000 + at, texts[at % 4]))
        .collect()
}

#[test]
fn new_terms_enter_the_graph_with_their_origins() {
    let desk = with_kb();
    desk.write("abstracts.jsonl", abstracts());
    desk.ok("count abstracts.jsonl --kb kb.tsv --public -o graph");
    desk.ok("build -p counted --graph graph --kb kb.tsv");
    desk.ok("build -p direct --corpus abstracts.jsonl --public --kb kb.tsv");
    let [counted, direct] = ["counted", "direct"].map(|name| Project::open(&desk.path(name)).unwrap());
    assert!(
        counted.terms.texts().iter().eq(direct.terms.texts().iter()) && counted.manifest.edges == direct.manifest.edges
    );
    for (text, origin) in [
        ("asthma", "kb"),
        ("HF", "abbreviation"),
        ("hepatic encephalopathy", "long-form"),
        ("pnuemonia", "misspelling"),
        ("renal failures", "variant"),
        ("zorbaxetine", "crf"),
    ] {
        let term = counted.terms.find(text).expect(text);
        assert_eq!(
            (counted.terms.origin(term).as_str(), counted.terms.confidence(term) < 1.0),
            (origin, origin != "kb"),
            "{text}"
        );
    }
    assert!(desk.rows("suggest -p direct heart_failure --top 3").iter().any(|row| row[2] == "HF"));

    let (evidence, term) = (direct.evidence().unwrap().unwrap(), direct.terms.find("zorbaxetine").unwrap());
    let examples = evidence.examples(&direct.terms, term, &|| true).unwrap();
    assert_eq!(
        examples[0].parts,
        ["Severe pnuemonia and cough were treated with ", "zorbaxetine", " in renal failure."]
    );
    assert_eq!(examples[0].source().as_deref(), Some("PMID:100001"));

    assert!(String::from_utf8(desk.run("build -p direct").stderr).unwrap().contains("up to date"));
    std::fs::remove_file(desk.path("abstracts.jsonl")).unwrap();
    desk.write("kb.tsv", "concept\tterm\nK:1\tasthma\n");
    desk.ok("build -p direct");
    assert_eq!(Project::open(&desk.path("direct")).unwrap().terms.len(), direct.terms.len());
}

#[test]
fn a_crf_trained_on_matches_finds_what_the_kb_lacks() {
    let (desk, mut random) = (Desk::new(), fastrand::Rng::with_seed(6));
    let mut word = |ending: &str| (0..7).map(|_| random.lowercase()).collect::<String>() + ending;
    let (drugs, towns): (Vec<_>, Vec<_>) = (0..200).map(|_| (word("mab"), word("ton"))).unzip();
    desk.write(
        "kb.tsv",
        "concept\tterm\n".to_owned()
            + &drugs[..160].iter().enumerate().map(|(id, drug)| format!("K:{id}\t{drug}\n")).collect::<String>(),
    );
    let line = |at: usize| {
        format!(
            "{{\"text\": \"Case {at} was treated with {} after a move to {}.\"}}\n",
            drugs[at % 200],
            towns[at % 199]
        )
    };
    desk.write("cases.jsonl", (0..1600).map(line).collect::<String>());
    desk.ok("count cases.jsonl --kb kb.tsv --public --from-scratch -o graph");
    let mut new: Vec<_> = graph(&desk, "graph").0.into_iter().filter(|(_, row)| row[1] != "kb").collect();
    new.sort_by(|a, b| b.1[2].cmp(&a.1[2]));
    assert_eq!(BTreeSet::from_iter(new.iter().take(40).map(|(term, _)| term)), BTreeSet::from_iter(&drugs[160..]));
}

#[test]
fn a_model_of_gold_mentions_is_trained_saved_and_checked() {
    let desk = Desk::new();
    let record = |id: usize, drug: &str| {
        format!("{id}|t|Case {id:03}\n{id}|a|We gave {drug} twice.\n{id}\t17\t{}\t{drug}\tDrug\t-\n\n", 17 + drug.len())
    };
    desk.write(
        "train.txt",
        (0..60).map(|id| record(id, ["alphacin", "beta gammol", "deltane", "epsilin"][id % 4])).collect::<String>(),
    );
    desk.write("test.txt", record(1, "omegarin"));
    desk.ok("extract train --gold train.txt --public -o model");
    assert_eq!(desk.rows("extract test.txt --model model")[0][..4], ["1", "17", "25", "omegarin"]);
    assert_eq!(
        desk.rows("extract eval --gold test.txt --model model")[0],
        ["mentions", "1", "1.000", "1.000", "1.000"]
    );

    assert!(desk.error("extract train --gold train.txt --public -o train.txt").contains("is an input"));
    desk.write("blank.txt", "\n\n \n");
    assert!(desk.error("extract train --gold blank.txt --public -o other").contains("no text"));
    let model = std::fs::read(desk.path("model")).unwrap();
    let mut flipped = model.clone();
    flipped[model.len() / 2] ^= 4;
    for damaged in [&model[..model.len() / 2], &flipped, &[]] {
        desk.write("model", damaged);
        assert!(desk.error("extract test.txt --model model").contains("model is damaged"));
    }
}

#[test]
fn an_unreadable_file_is_reported_and_the_rest_are_used() {
    let desk = with_kb();
    std::fs::create_dir(desk.path("notes")).unwrap();
    (0..2000).for_each(|at| _ = desk.write(&format!("notes/{at}.txt"), "Fever and cough."));
    desk.write("notes/0-bad.txt.gz", [0x1f, 0x8b, 1, 2, 3]);
    desk.write("notes/more.jsonl", "{\"text\": \"fever\"}\n{\"text\": \n{\"text\": \"fever\"}\n");
    let output = desk.run("count notes --kb kb.tsv --kb-only --one-note-per-patient -o graph");
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(
        output.status.code() == Some(1) && message.contains("0-bad.txt.gz") && message.contains("more.jsonl:2"),
        "{message}"
    );
    assert_eq!(graph(&desk, "graph").0["Fever"][0], "2002");
    assert_eq!(desk.run("extract notes --kb kb.tsv").status.code(), Some(1));
}

#[test]
fn dates_that_could_be_read_either_way_are_not_guessed() {
    let desk = with_kb();
    let notes = |last: &str| format!("mrn,date,note\n1,01/02/2024,fever\n1,02/02/2024,cough\n{last}");
    let count = "count notes.csv --kb kb.tsv --kb-only --floor 1 --window 7d -o graph";
    let edges = |options: &str| {
        desk.ok(&format!("{count}{options}"));
        graph(&desk, "graph").1.len()
    };
    desk.write("notes.csv", notes(""));
    assert!(desk.error(count).contains("notes.csv:2: the date `01/02/2024` could be day-first or month-first"));
    assert_eq!([edges(" --dates day-first"), edges(" --dates month-first")], [1, 0]);
    desk.write("notes.csv", notes("2,13/02/2024,asthma\n"));
    assert_eq!(edges(""), 1);
    desk.write("notes.csv", "mrn,note\n1,fever\n");
    assert!(desk.error(count).contains("needs dates"));
}
