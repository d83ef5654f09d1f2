//! From a corpus to a graph that holds nothing under the privacy floor.

mod counter;
mod discovery;
mod evidence;
mod pairs;
mod rules;
pub mod share;
mod tally;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

pub use evidence::{Evidence, Example};
pub use rules::{Census, Policy, Rules, Window};

use self::counter::{Counts, Lexicon};
use self::evidence::Place;
use self::tally::Tally;
use crate::corpus::{Corpus, Spool};
use crate::extract::{Dictionary, Extractor, Finder, SAMPLE_BYTES, Sample, Training};
use crate::graph::{self, Edge, Graph, Origin, Term};
use crate::io::Progress;
use crate::kb::Kb;
use crate::text::{fold, thousands};

/// With fewer of the KBs' names in the text, the embedded CRF finds more than a new one would.
const LEAST_NAMES: usize = 300;
/// New terms may be as many as the KBs' names that were seen, or this many if that is more.
const NEW_TERMS: usize = 6000;
const LEAST_CONFIDENCE: f32 = 0.02;
/// A graph of fewer terms teaches the ranker next to nothing.
const FEW_TERMS: usize = 200;

/// Which CRF finds new terms.
pub enum Crf {
    /// One trained on this corpus's KB matches, or the embedded one where those are too few.
    Trained,
    /// One trained on this corpus's KB matches, however few.
    FromScratch,
    Given(Box<Extractor>),
}

pub struct Job<'a> {
    pub paths: &'a [PathBuf],
    pub rules: &'a Rules,
    pub kbs: &'a [Kb],
    pub crf: Crf,
    /// For a graph that is to be shared: the terms that a steward has approved.
    pub approved: Option<&'a [String]>,
    pub seed: u64,
}

/// What a count rests on. It names no file and no patient.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    #[serde(flatten)]
    pub policy: Policy,
    #[serde(flatten)]
    pub census: Census,
    /// Those with a term.
    pub windows: u32,
    pub patients: Option<u32>,
    pub terms: usize,
    pub new_terms: usize,
    pub edges: usize,
}

pub struct Harvest {
    /// Commonest first.
    pub terms: Vec<Term>,
    pub edges: Vec<Edge>,
    /// New terms of patients' notes that pass the floor, but are not approved for sharing. Likeliest first.
    pub waiting: Vec<Term>,
    pub extractor: Option<Extractor>,
    pub summary: Summary,
    corpus: Corpus,
    places: Vec<Vec<Place>>,
}

impl Job<'_> {
    pub fn run(self, progress: &dyn Progress) -> Result<Harvest> {
        let Self { paths, rules, kbs, crf, approved, seed } = self;
        let corpus = Corpus::new(paths, &rules.reading)?;
        let policy = rules.policy(&corpus)?;
        let corpus = corpus.with_dates(matches!(policy.window, Window::Days(_)));
        let dictionary = Dictionary::new(kbs);
        let needs_kb = rules.kb_only || matches!(crf, Crf::FromScratch);
        ensure!(
            !needs_kb || !dictionary.is_empty() || approved.is_some_and(|terms| !terms.is_empty()),
            "nothing says what a term is; give --kb"
        );

        let (lexicon, extractor, counts, census);
        if rules.kb_only {
            progress.start("counting", 0);
            (lexicon, extractor) = (Lexicon::new(&dictionary, Vec::new(), approved.unwrap_or_default()), None);
            (counts, census) =
                counter::count(|visit| policy.read(&corpus, progress, visit), &lexicon, &policy, progress)?;
        } else {
            progress.start("reading the text", 0);
            let (mut spool, mut sample) = (Spool::default(), Sample::new(SAMPLE_BYTES, seed));
            census = policy.read(&corpus, progress, &mut |document| {
                spool.push(&document)?;
                let owner = policy.owner(&document);
                sample.offer(document, owner);
                Ok(())
            })?;
            extractor = crf.resolve(sample, kbs, Training::for_matches(policy.model_floor(), seed), progress)?;
            let finder = Finder::new(&dictionary, extractor.as_ref())?;
            let discovered = discovery::discover(&spool, &finder, policy.term_floor.min(2), progress)?;
            lexicon = Lexicon::new(&dictionary, discovered, approved.unwrap_or_default());
            progress.start("counting", spool.bytes);
            (counts, ()) = counter::count(|visit| spool.read(visit), &lexicon, &policy, progress)?;
        }

        progress.start("edges", 0);
        let must_wait = |term: u32| {
            approved.is_some() && !policy.public && lexicon.candidate(term).is_some_and(|new| !new.is_approved)
        };
        let (waiting, mut kept): (Vec<_>, Vec<_>) =
            choose_terms(&lexicon, &counts, &policy).into_iter().partition(|(term, _)| must_wait(*term));
        kept.sort_by(|a, b| a.1.commonest_first(&b.1));
        let (numbers, terms): (Vec<u32>, Vec<Term>) = kept.into_iter().unzip();
        let edges = counts.tally.windows.edges(&numbers, policy.edge_floor)?;
        let summary = Summary {
            policy,
            census,
            windows: counts.tally.window_count,
            patients: (!policy.public).then_some(counts.tally.patient_count),
            terms: terms.len(),
            new_terms: terms.iter().filter(|term| term.origin != Origin::Kb).count(),
            edges: edges.len(),
        };
        ensure!(!terms.is_empty() || !waiting.is_empty(), summary.too_little());
        let places = numbers.iter().map(|&term| counts.places[term as usize].clone()).collect();
        Ok(Harvest {
            terms,
            edges,
            waiting: waiting.into_iter().map(|(_, term)| term).collect(),
            extractor,
            summary,
            corpus,
            places,
        })
    }
}

impl Crf {
    pub fn choose(model: Option<&Path>, from_scratch: bool) -> Result<Self> {
        Ok(match model {
            Some(path) => Self::Given(Box::new(Extractor::read(path)?)),
            None if from_scratch => Self::FromScratch,
            None => Self::Trained,
        })
    }

    fn resolve(
        self,
        sample: Sample,
        kbs: &[Kb],
        training: Training,
        progress: &dyn Progress,
    ) -> Result<Option<Extractor>> {
        match self {
            Self::Given(extractor) => Ok(Some(*extractor)),
            Self::FromScratch => {
                Ok(training.on_matches(&sample.into_texts(), kbs, 1, progress)?.filter(|crf| crf.feature_count() > 0))
            }
            Self::Trained => training
                .on_matches(&sample.into_texts(), kbs, LEAST_NAMES, progress)?
                .map_or_else(Extractor::embedded, Ok)
                .map(Some),
        }
    }
}

/// The terms that pass the floor, each in its commonest spelling that does: the KBs' names, then the likeliest new ones.
fn choose_terms(lexicon: &Lexicon, counts: &Counts, policy: &Policy) -> Vec<(u32, Term)> {
    let Counts { tally, mentions, spellings, .. } = counts;
    let mut commonest = vec![None::<(u32, &String)>; tally.terms.len()];
    for ((term, text), seen) in
        spellings.iter().zip(&tally.spellings).filter(|(_, seen)| seen.patients >= policy.term_floor)
    {
        commonest[*term as usize] = commonest[*term as usize].max(Some((seen.windows, text)));
    }
    let passing = tally.terms.iter().zip(0..).filter(|(seen, _)| seen.patients >= policy.term_floor);
    let terms = passing.map(|(seen, term)| {
        let new = lexicon.candidate(term);
        let unspelled = || new.map_or_else(|| lexicon.dictionary.name(term).to_owned(), |new| fold(&new.text));
        let text = commonest[term as usize].map_or_else(unspelled, |(_, text)| text.clone());
        let (origin, confidence) =
            new.map_or((Origin::Kb, 1.0), |new| new.judge(mentions[term as usize], seen.windows, tally));
        (term, Term { text, count: seen.windows as f32, origin, confidence })
    });
    let (mut sure, mut new): (Vec<_>, Vec<_>) =
        terms.partition(|(term, _)| lexicon.candidate(*term).is_none_or(|new| new.is_approved));
    new.retain(|(_, term)| term.confidence >= LEAST_CONFIDENCE);
    new.sort_by(|(_, a), (_, b)| b.confidence.total_cmp(&a.confidence).then_with(|| a.commonest_first(b)));
    new.truncate(sure.len().max(NEW_TERMS));
    sure.append(&mut new);
    sure
}

impl Summary {
    /// What to tell a user whose graph is too small to learn much from.
    pub fn warning(&self) -> Option<String> {
        (self.terms < FEW_TERMS || self.edges < self.terms).then(|| self.too_little())
    }

    fn too_little(&self) -> String {
        let Self { policy, terms, edges, .. } = self;
        let (unit, seen) = (policy.unit(), thousands(self.patients.unwrap_or(self.windows) as usize));
        let leave = if policy.public { "" } else { ", if your privacy rules allow it," };
        format!(
            "the floor of {} {unit} leaves {terms} terms and {edges} edges, from {seen} {unit} with any term: too little to train on well. \
             Add more text, add a --kb that names more of its terms, widen --window, or{leave} lower --floor",
            policy.term_floor
        )
    }
}

impl Harvest {
    /// The graph and, for public text, where its terms were seen.
    pub fn into_graph(self) -> Result<(Graph, Option<Evidence>)> {
        ensure!(!self.edges.is_empty(), self.summary.too_little());
        let graph = graph::assemble(self.terms.clone(), self.edges);
        let places = self.terms.iter().map(|term| term.text.as_str()).zip(self.places).collect();
        let can_be_read_again = self.summary.policy.public && self.corpus.files.iter().all(|file| file.is_file());
        let evidence = can_be_read_again.then(|| Evidence::new(&self.corpus, &graph.terms, places));
        Ok((graph, evidence))
    }
}
