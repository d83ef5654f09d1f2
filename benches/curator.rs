//! A simulated curator: `cargo bench --bench curator -- DATA SEED`. Seed 1 is for tuning, and seed 0 for reporting.
//!
//! A fifth of the benchmark KB's in-graph synonyms are hidden, a project is built from scratch without them, and the
//! queue is answered from the hidden labels. The project is kept under `target`, for the next run.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::{Context, Result};
use surfcon::cli::Bars;
use surfcon::curate::queue::{Filter, resemblance};
use surfcon::curate::{Choice, Target, Verdict};
use surfcon::graph;
use surfcon::io::Silent;
use surfcon::kb::{self, Scope};
use surfcon::math::{Effort, top_k};
use surfcon::model::Device;
use surfcon::project::{self, BuildOptions, Project, Start};
use surfcon::rank::Lexicon;
use surfcon::text::plain;

/// The SurfCon authors' test of an unlike name: an edit distance of 0.8 or more.
const UNLIKE: f32 = 0.2001;

/// A term and a concept's id.
type Pair = (String, String);

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1).filter(|argument| argument != "--bench");
    let (data, seed) = arguments.next().zip(arguments.next()).context("usage: curator DATA SEED")?;
    let (project, hidden) = build(&Path::new(&data).join("bench"), seed.parse()?)?;
    let is_unlike = |(term, id): &&Pair| {
        project.kb.find(id).is_some_and(|concept| resemblance(term, &project.kb, concept) <= UNLIKE)
    };
    let unlike: HashSet<&Pair> = hidden.iter().filter(is_unlike).collect();
    println!("{} hidden names, {} of them unlike all their concept's others", hidden.len(), unlike.len());
    let report = |title: &str, asked: [Vec<Pair>; 3]| {
        let right = |asked: &[Pair]| asked.iter().filter(|pair| hidden.contains(*pair)).count();
        let found =
            |asked: &[Pair]| asked.iter().filter(|pair| unlike.contains(pair)).count() as f32 / unlike.len() as f32;
        let [all, different, very] = &asked;
        print!(
            "{title:14} right: {:.3} of 200, {:.3} of 500;",
            right(&all[..200]) as f32 / 200.0,
            right(all) as f32 / 500.0
        );
        println!(
            " unlike found in 500: {:.3} unfiltered, {:.3} different, {:.3} very different",
            found(all),
            found(different),
            found(very)
        );
    };
    let filters = [None, Some(0.5), Some(UNLIKE)];
    for (title, learns) in [("learning", true), ("not learning", false)] {
        let [a, b, c] = filters.map(|most_resemblance| {
            review(&project, &hidden, learns, &Filter { most_resemblance, ..Filter::default() })
        });
        report(title, [a?, b?, c?]);
    }
    let by_tfidf = by_tfidf(&project);
    let passing = |most: Option<f32>| {
        by_tfidf
            .iter()
            .filter(|(_, alike)| most.is_none_or(|most| *alike <= most))
            .map(|(pair, _)| pair.clone())
            .take(500)
            .collect()
    };
    report("TF-IDF", filters.map(passing));
    Ok(())
}

fn build(bench: &Path, seed: u64) -> Result<(Project, HashSet<Pair>)> {
    let (edges, terms) = (bench.join("edges.tsv.gz"), bench.join("terms.tsv"));
    let in_graph: HashSet<String> = graph::read_list(&terms)?.into_iter().map(|term| term.text).collect();
    let concepts = kb::read(&bench.join("kb.tsv.gz"), &Default::default(), &Silent)?.concepts;
    let synonyms: Vec<&String> = concepts
        .iter()
        .flat_map(|concept| &concept.names[1..])
        .map(|(name, _)| name)
        .filter(|name| in_graph.contains(*name))
        .collect();
    let drawn: HashSet<&String> = fastrand::Rng::with_seed(seed)
        .choose_multiple(synonyms.iter().copied(), synonyms.len() / 5)
        .into_iter()
        .collect();

    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("curator-{seed}"));
    let (reduced, mut hidden) = (folder.with_extension("tsv"), HashSet::new());
    let mut table = csv::WriterBuilder::new().delimiter(b'\t').from_path(&reduced)?;
    table.write_record(["concept", "term"])?;
    for (id, name) in concepts.iter().flat_map(|concept| concept.names.iter().map(|(name, _)| (&concept.id, name))) {
        if drawn.contains(name) {
            _ = hidden.insert((name.clone(), id.clone()))
        } else {
            table.write_record([id, name])?
        }
    }
    table.flush()?;
    let options = BuildOptions {
        graph: Some(edges),
        terms: Some(terms),
        kbs: vec![reduced],
        start: Some(Start::Scratch),
        ..BuildOptions::default()
    };
    project::build(&folder, &options, &Device::cpu(), &Bars::default())?;
    Ok((Project::open(&folder)?, hidden))
}

/// The first 500 questions, or all if they are fewer, each answered before the next is chosen.
fn review(project: &Project, hidden: &HashSet<Pair>, learns: bool, filter: &Filter) -> Result<Vec<Pair>> {
    let (mut ledger, mut queue, mut asked) = (project.decisions()?, project.queue()?, Vec::new());
    queue.learns = learns;
    while asked.len() < 500 {
        queue.update(&ledger);
        let Some(proposal) = queue.page(filter, 1, &|_| false)?.proposals.pop() else { break };
        let concept = proposal.offers.first().context("the term has no concept")?.concept.clone();
        let pair = (proposal.term.clone(), concept.id.clone());
        let verdict = if hidden.contains(&pair) { Verdict::Accept } else { Verdict::Reject };
        ledger.decide(&[Choice::new(verdict, Scope::Exact, Target::Synonym { term: proposal.term, concept })])?;
        asked.push(pair);
    }
    Ok(asked)
}

/// Each term that the KB lacks with its nearest name's concept and its resemblance, by character 3-gram TF-IDF.
fn by_tfidf(project: &Project) -> Vec<(Pair, f32)> {
    let kb = &project.kb;
    let lexicon = Lexicon::new(kb.names());
    let lacking = project.terms.texts().iter().zip(0..).filter(|(term, _)| kb.spelled(term).is_empty());
    let nearest = |text: &str| {
        let spelling = lexicon.spell(&plain(text), &plain(text));
        lexicon.trigrams.search(&spelling.trigrams, 1, Effort::Exact).first().copied().unwrap_or_default()
    };
    let found: HashMap<u32, (u32, f32)> = lacking.map(|(text, term)| (term, nearest(text))).collect();
    let describe = |(term, _): (u32, f32)| {
        let (text, concept) = (project.terms.text(term), kb.concept_of(found[&term].0));
        ((text.to_owned(), kb.id(concept).to_owned()), resemblance(text, kb, concept))
    };
    top_k(found.iter().map(|(&term, &(_, score))| (term, score)), found.len()).into_iter().map(describe).collect()
}
