//! Applies the privacy rules to a whole corpus's counts.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::counter::{Counts, Lexicon};
use super::evidence::Place;
use super::{Census, Evidence, Policy};
use crate::corpus::Corpus;
use crate::extract::Extractor;
use crate::graph::{self, Edge, Graph, Origin, Term};
use crate::text::{fold, thousands};

/// New terms may be as many as the KBs' names that were seen, or this many if that is more.
const NEW_TERMS: usize = 6000;
const LEAST_CONFIDENCE: f32 = 0.02;
/// A graph of fewer terms teaches the ranker next to nothing.
const FEW_TERMS: usize = 200;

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
    /// Where it can be read again.
    pub(super) corpus: Option<Corpus>,
    places: Vec<Vec<Place>>,
}

impl Harvest {
    /// `edges` gives the pairs of these terms that pass the floor, by their places in the list.
    pub(super) fn new(
        lexicon: &Lexicon,
        counts: &Counts,
        policy: Policy,
        census: Census,
        is_shared: bool,
        edges: impl FnOnce(&[u32]) -> Result<Vec<Edge>>,
    ) -> Result<Self> {
        let must_wait =
            |term: u32| is_shared && !policy.public && lexicon.candidate(term).is_some_and(|new| !new.is_approved);
        let (waiting, mut kept): (Vec<_>, Vec<_>) =
            choose_terms(lexicon, counts, &policy).into_iter().partition(|(term, _)| must_wait(*term));
        kept.sort_by(|a, b| a.1.commonest_first(&b.1));
        let (numbers, terms): (Vec<u32>, Vec<Term>) = kept.into_iter().unzip();
        let edges = edges(&numbers)?;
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
        let places = numbers.iter().filter_map(|&term| counts.places.get(term as usize).cloned()).collect();
        let waiting = waiting.into_iter().map(|(_, term)| term).collect();
        Ok(Self { terms, edges, waiting, extractor: None, summary, corpus: None, places })
    }

    /// The graph and, for public text, where its terms were seen.
    pub fn into_graph(self) -> Result<(Graph, Option<Evidence>)> {
        ensure!(!self.edges.is_empty(), self.summary.too_little());
        let graph = graph::assemble(self.terms.clone(), self.edges);
        let places = self.terms.iter().map(|term| term.text.as_str()).zip(self.places).collect();
        let evidence = self
            .corpus
            .filter(|_| self.summary.policy.public)
            .map(|corpus| Evidence::new(&corpus, &graph.terms, places));
        Ok((graph, evidence))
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
