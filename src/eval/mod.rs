//! Measures a ranker against known synonyms.

mod attention;
mod metrics;

use anyhow::Result;
use fastrand::Rng;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

pub use attention::AttentionCheck;
pub use metrics::{Bin, Calibration, Estimate};

use self::metrics::{CUTOFF, average_precision, is_dissimilar};
use crate::graph::Terms;
use crate::io::Progress;
use crate::kb::{Concept, Scope};
use crate::math::top_k;
use crate::rank::{Method, POOL, Query, Ranker};

/// The paper ranks each query's synonyms among this many random terms.
const SAMPLED_NEGATIVES: usize = 100;

/// A query with its synonyms among the graph's terms, of which there may be none.
#[derive(Clone)]
pub struct Case {
    pub query: String,
    pub synonyms: Vec<u32>,
}

/// A case for each exact name of each concept.
pub fn cases(gold: &[Concept], terms: &Terms) -> Vec<Case> {
    let of_concept = |concept: &Concept| {
        let mut seen = FxHashSet::default();
        let names = concept.names.iter().filter(|(name, scope)| *scope == Scope::Exact && seen.insert(terms.key(name)));
        let names: Vec<_> = names.map(|(name, _)| (name, terms.find(name))).collect();
        let synonyms =
            |own: Option<u32>| names.iter().filter_map(|&(_, term)| term).filter(|&term| Some(term) != own).collect();
        names.iter().map(|&(name, own)| Case { query: name.clone(), synonyms: synonyms(own) }).collect::<Vec<_>>()
    };
    gold.iter().flat_map(of_concept).collect()
}

/// One method's figures on one kind of query.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Row {
    pub method: Method,
    /// Whether the queries are graph terms (InV) or not (OOV).
    pub in_graph: bool,
    /// Whether only synonyms that look unlike the query count.
    pub dissimilar: bool,
    pub queries: usize,
    /// MAP@100 over all terms.
    pub map: Estimate,
    pub mrr: f32,
    /// At 1, 10 and 100.
    pub recall: [f32; 3],
    /// MAP among 100 random negatives.
    pub sampled_map: f32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub rows: Vec<Row>,
    pub calibration: Calibration,
    pub attention: AttentionCheck,
}

/// Where a method put a case's synonyms, as the number of other terms above each.
struct Placing {
    among_all: Vec<Option<usize>>,
    among_sample: Vec<Option<usize>>,
}

struct Outcome {
    in_graph: bool,
    dissimilar: Vec<bool>,
    placings: Vec<Placing>,
    /// The full model's probabilities, and whether each pair is a synonym.
    predictions: Vec<(f32, bool)>,
    attention: Option<[f32; 2]>,
}

pub fn evaluate(ranker: &Ranker, cases: &[Case], progress: &dyn Progress) -> Result<Report> {
    progress.start("evaluation", cases.len());
    let queries: Vec<_> = cases.iter().map(|case| &case.query).collect();
    let outcomes = ranker.map_blocks(&queries, |first, queries| {
        progress.advance(queries.len());
        queries
            .iter()
            .zip(first..)
            .map(|(query, at)| judge(ranker, &cases[at], query, &mut Rng::with_seed(at as u64)))
            .collect()
    })?;
    let kinds = [(true, false), (true, true), (false, false), (false, true)];
    let rows = Method::ALL.into_iter().enumerate().flat_map(|method| kinds.map(|kind| (method, kind)));
    Ok(Report {
        rows: rows.filter_map(|(method, kind)| summarise(&outcomes, method, kind)).collect(),
        calibration: Calibration::new(outcomes.iter().flat_map(|outcome| outcome.predictions.iter().copied())),
        attention: AttentionCheck::new(outcomes.iter().filter_map(|outcome| outcome.attention)),
    })
}

fn judge(ranker: &Ranker, case: &Case, query: &Query, random: &mut Rng) -> Result<Outcome> {
    let is_synonym = |term: &u32| case.synonyms.contains(term);
    // A query without synonyms counts towards calibration alone.
    let (methods, pools) = match case.synonyms.is_empty() {
        true => (&[Method::All][..], ranker.retrieve(std::slice::from_ref(query), POOL)),
        false => (&Method::ALL[..], ranker.retrieve_by_method(query).into()),
    };
    let draws = if case.synonyms.is_empty() { 0 } else { 2 * SAMPLED_NEGATIVES };
    let sample = (0..draws)
        .map(|_| random.u32(..ranker.terms.len() as u32))
        .filter(|term| !is_synonym(term) && Some(*term) != query.profile.id);
    let sample: Vec<u32> = sample.take(SAMPLED_NEGATIVES).chain(case.synonyms.iter().copied()).collect();
    let mut terms = [pools.concat(), sample.clone()].concat();
    terms.sort_unstable();
    terms.dedup();
    let signals = ranker.signals(query, &ranker.profiles(&terms))?;
    let scores = ranker.models.fusion.scores(&signals)?;
    let place = |term: &u32| terms.partition_point(|other| other < term);
    let others_above = |method: Method, candidates: &[u32]| {
        let values =
            candidates.iter().map(|term| (*term, method.value(signals.row(place(term) as u32), &scores[place(term)])));
        let ranked: Vec<u32> = top_k(values, candidates.len()).into_iter().map(|(term, _)| term).collect();
        let above = |at: usize| ranked[..at].iter().filter(|term| !is_synonym(term)).count();
        case.synonyms.iter().map(|synonym| ranked.iter().position(|term| term == synonym).map(above)).collect()
    };
    let placings = methods.iter().zip(&pools).map(|(&method, pool)| Placing {
        among_all: others_above(method, pool),
        among_sample: others_above(method, &sample),
    });
    Ok(Outcome {
        in_graph: query.profile.id.is_some(),
        dissimilar: case.synonyms.iter().map(|&term| is_dissimilar(ranker.terms.text(term), &case.query)).collect(),
        placings: placings.collect(),
        predictions: pools[pools.len() - 1].iter().map(|term| (scores[place(term)].score, is_synonym(term))).collect(),
        attention: case
            .synonyms
            .first()
            .map(|&synonym| attention::shifts(ranker, query, synonym, random))
            .transpose()?
            .flatten(),
    })
}

fn summarise(outcomes: &[Outcome], (at, method): (usize, Method), (in_graph, dissimilar): (bool, bool)) -> Option<Row> {
    // The ranks of the wanted synonyms, from 1. Synonyms that are not wanted are passed over.
    let ranks = |outcome: &Outcome, above: &[Option<usize>]| {
        let wanted: Vec<_> = above
            .iter()
            .zip(&outcome.dissimilar)
            .filter(|&(_, &unlike)| unlike || !dissimilar)
            .map(|(above, _)| *above)
            .collect();
        let mut found: Vec<usize> = wanted.iter().flatten().copied().collect();
        found.sort_unstable();
        (found.into_iter().zip(1..).map(|(others, own)| others + own).collect::<Vec<usize>>(), wanted.len())
    };
    let counted: Vec<_> = outcomes
        .iter()
        .filter(|outcome| {
            outcome.in_graph == in_graph && outcome.dissimilar.iter().any(|&unlike| unlike || !dissimilar)
        })
        .collect();
    let all: Vec<_> = counted.iter().map(|outcome| ranks(outcome, &outcome.placings[at].among_all)).collect();
    let mean = |value: &dyn Fn(&[usize], usize) -> f32| {
        all.iter().map(|(ranks, wanted)| value(ranks, *wanted)).sum::<f32>() / all.len() as f32
    };
    let sampled = counted.iter().map(|outcome| ranks(outcome, &outcome.placings[at].among_sample));
    (!all.is_empty()).then(|| Row {
        method,
        in_graph,
        dissimilar,
        queries: all.len(),
        map: Estimate::bootstrap(
            &all.iter().map(|(ranks, wanted)| average_precision(ranks, *wanted, CUTOFF)).collect::<Vec<_>>(),
        ),
        mrr: mean(&|ranks, _| ranks.first().filter(|&&rank| rank <= CUTOFF).map_or(0.0, |&rank| 1.0 / rank as f32)),
        recall: [1, 10, CUTOFF]
            .map(|k| mean(&|ranks, wanted| ranks.iter().filter(|&&rank| rank <= k).count() as f32 / wanted as f32)),
        sampled_map: sampled.map(|(ranks, wanted)| average_precision(&ranks, wanted, usize::MAX)).sum::<f32>()
            / all.len() as f32,
    })
}
