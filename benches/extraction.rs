//! The accuracy of term extraction, and the CRF's speed for `benches/peers.py`.
//!
//! `cargo bench --bench extraction -- syntax|mentions|paper|paper-rare DATA dev|test`

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, bail};
use rayon::prelude::*;
use surfcon::corpus::{Corpus, Document, Gold};
use surfcon::extract::crf::{self, Features, Grammar, Lesson, Schedule};
use surfcon::extract::{Agreement, Dictionary, Groups, Owned, Prose, SAMPLE_BYTES, Sample, Syntax, Training, syntax};
use surfcon::io::Silent;
use surfcon::kb::Kb;
use xxhash_rust::xxh3::xxh3_64;

const FOLDS: u64 = 10;
const RARE_TERMS: usize = 422;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["syntax", data, split] => {
            let treebank = read(&[Path::new(data).join(format!("treebank/craft-{split}.conllu.gz"))])?;
            println!("{:.4?}", Syntax::embedded()?.accuracy(&syntax::trees(&treebank)));
            Ok(())
        }
        ["mentions", data, split] => mentions(Path::new(data), split == "test"),
        [protocol @ ("paper" | "paper-rare"), data, split] => {
            paper(Path::new(data), protocol == "paper-rare", split == "test")
        }
        ["crf", train, test, l1, l2, goal] => crf_speed(train, test, [l1.parse()?, l2.parse()?], goal.parse()?),
        _ => bail!("usage: extraction syntax|mentions|paper|paper-rare DATA dev|test"),
    }
}

fn read(paths: &[PathBuf]) -> Result<Vec<Document>> {
    Ok(Corpus::load(paths, &Silent)?.0)
}

fn sampled(documents: impl IntoIterator<Item = Document>) -> Vec<Owned> {
    let mut sample = Sample::new(SAMPLE_BYTES, 0);
    documents.into_iter().for_each(|document| sample.offer(document, None));
    sample.into_texts()
}

fn figures(agreement: Agreement) -> String {
    format!("P {:.3}  R {:.3}  F {:.3}", agreement.precision(), agreement.recall(), agreement.f1())
}

/// Entity F1 with all features, and then with fewer. For the test split, dev is trained on too.
fn mentions(data: &Path, is_test: bool) -> Result<()> {
    let vocabularies = ["mesh.tsv.gz", "mesh-supplementary.tsv.gz", "mondo.tsv.gz", "doid.tsv.gz", "hp.obo.gz"];
    let kbs = Kb::read_all(&vocabularies.map(|name| data.join("vocab").join(name)), &Default::default(), &Silent)?;
    for name in ["ncbi-disease", "bc5cdr"] {
        let [train, dev, test] =
            ["train", "dev", "test"].map(|split| data.join(format!("mentions/{name}-{split}.pubtator")));
        let (taught, judged) = if is_test { (vec![train, dev], test) } else { (vec![train], dev) };
        let (gold, judged, usual) = (sampled(read(&taught)?), read(&[judged])?, Training::for_gold(1, 0));
        let clusters = usual.clusters(&sampled(read(&[taught, vec![data.join("corpus")]].concat())?), &Silent);
        let (all, words) = (Groups::ALL, Groups { spelling: false, syntax: false, document: false, ..Groups::ALL });
        for (title, groups, has_clusters, kbs) in [
            ("all features", all, true, &kbs[..]),
            ("no syntax", Groups { syntax: false, ..all }, true, &kbs),
            ("no KBs or clusters", all, false, &[]),
            ("the paper's features", Groups { syntax: true, ..words }, false, &[]),
            ("the paper's words alone", words, false, &[]),
        ] {
            let model =
                Training { groups, ..usual }.on_gold(&gold, kbs, has_clusters.then(|| clusters.clone()), &Silent)?;
            println!("{name:13} {title:24} {}", figures(model.measure(&judged.iter().collect::<Vec<_>>())?[0]));
        }
    }
    Ok(())
}

/// Zhang, Song and Fang's protocol: abstracts labelled by MeSH, ten folds, token F, and no feature from a KB.
/// The dev figure is that of one fold of another draw.
fn paper(data: &Path, rare_only: bool, is_test: bool) -> Result<()> {
    let seed = u64::from(!is_test);
    let dictionary = Dictionary::new(&Kb::read_all(&[data.join("vocab/mesh.tsv.gz")], &Default::default(), &Silent)?);
    let mut texts = sampled(read(&[data.join("corpus/asreview.jsonl.gz")])?);
    let matches = |text: &Owned| {
        let prose = Prose::new(&text.document.text);
        Vec::from_iter(dictionary.matches(&prose).into_iter().map(|found| (found.value, prose.bytes(&found.span))))
    };
    let matches: Vec<_> = texts.par_iter().map(matches).collect();
    let mut counts = HashMap::<u32, usize>::new();
    matches.iter().flatten().for_each(|(term, _)| *counts.entry(*term).or_default() += 1);
    let rare =
        (0..dictionary.len() as u32).filter(|term| counts.get(term).is_some_and(|count| (2..=20).contains(count)));
    let drawn = fastrand::Rng::with_seed(seed).choose_multiple(rare, RARE_TERMS);
    for (text, matches) in texts.iter_mut().zip(matches) {
        let labelled = matches.into_iter().filter(|(term, _)| !rare_only || drawn.contains(term));
        text.document.gold = labelled.map(|(_, bytes)| Gold { bytes, kind: "Term".to_owned() }).collect();
    }
    let (mut total, training) = (Agreement::default(), Training::for_gold(1, seed));
    // Labels that a fixed list made have no noise, so the penalties are slight, and a word's spelling says nothing.
    let schedule = Schedule { l1: 0.05, l2: 0.0005, iterations: if rare_only { 200 } else { 90 }, ..training.schedule };
    let training =
        Training { groups: Groups { document: false, spelling: false, ..Groups::ALL }, schedule, ..training };
    for fold in 0..if is_test { FOLDS } else { 1 } {
        let is_judged = |text: &Owned| (text.owner >> (8 * seed)) % FOLDS == fold;
        texts.sort_by_key(is_judged);
        let (taught, judged) = texts.split_at(texts.partition_point(|text| !is_judged(text)));
        let model = training.on_gold(taught, &[], None, &Silent)?;
        total = total + model.measure(&judged.iter().map(|text| &text.document).collect::<Vec<_>>())?[1];
        println!("after fold {fold}: {}", figures(total));
    }
    Ok(())
}

/// Files have a token a line, as a label's number and its features between tabs, and a blank line after each sentence.
fn crf_speed(train: &str, test: &str, [l1, l2]: [f32; 2], goal: f64) -> Result<()> {
    type Sentence<'a> = Vec<(usize, Vec<&'a str>)>;
    fn sentences(text: &str) -> Result<Vec<Sentence<'_>>> {
        let token = |line| {
            let (label, features) = str::split_once(line, '\t').context("no features")?;
            Ok((label.parse()?, features.split('\t').collect()))
        };
        text.split_terminator("\n\n").map(|sentence| sentence.lines().map(token).collect()).collect()
    }
    let hashed = |sentence: &Sentence| {
        let mut features = Features::default();
        for (_, names) in sentence {
            names.iter().for_each(|name| features.push(xxh3_64(name.as_bytes()) as u32));
            features.end_token();
        }
        features
    };
    let (train, test) = (std::fs::read_to_string(train)?, std::fs::read_to_string(test)?);
    let (train, test) = (sentences(&train)?, sentences(&test)?);
    let labels = train.iter().flatten().map(|(label, _)| label + 1).max().context("no tokens")?;

    let started = Instant::now();
    let lesson = |sentence: &Sentence| Lesson {
        features: hashed(sentence),
        allowed: sentence.iter().map(|(label, _)| 1 << label).collect(),
        owner: 0,
    };
    let schedule = Schedule { l1, l2, iterations: 5000, tolerance: 1e-7, goal, least_count: 1, least_owners: 1 };
    let (model, objective) =
        crf::train(train.par_iter().map(lesson).collect(), Grammar::free(labels), schedule, &Silent);
    let training = started.elapsed().as_secs_f64();

    let started = Instant::now();
    let right = test.par_iter().map_init(
        || model.lattice(),
        |lattice, sentence| {
            model.score(&hashed(sentence), lattice);
            lattice.best_path().into_iter().zip(sentence).filter(|(found, (label, _))| found == label).count()
        },
    );
    let right: usize = right.sum();
    println!(
        "{}",
        serde_json::json!({ "objective": objective, "training": training, "tagging": started.elapsed().as_secs_f64(), "right": right })
    );
    Ok(())
}
