//! The queue: the terms that the KB lacks, each with its best concept, most valuable first.

mod learner;
mod shortlist;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

pub use shortlist::{Shortlist, resemblance};

use self::learner::{Learner, Sight, Traits, logit};
use self::shortlist::Lead;
use super::{ConceptRef, Ledger, Status, Target, Verdict};
use crate::graph::{Origin, Terms};
use crate::kb::{Kb, Scope};
use crate::math::top_k;
use crate::text::plain;

/// A term that is e times as common is worth as much as odds that are e to this power times as good.
const FREQUENCY_WEIGHT: f32 = 0.15;
/// A likely synonym of a term that was just accepted joins its concept with this share of their probability.
const KIN_SHARE: f32 = 0.9;
/// From this score a proposal is more often right than wrong.
pub const LIKELY: f32 = 0.5;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    /// The id or a name of the concept at the top of the branch.
    pub branch: String,
    pub least_score: f32,
    /// With none, all.
    pub origins: Vec<Origin>,
    /// Only terms whose [`resemblance`] is at most this.
    pub most_resemblance: Option<f32>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Proposal {
    pub term: String,
    pub count: u64,
    pub origin: Origin,
    pub confidence: f32,
    /// Best first. It is empty where every concept that came to mind has been rejected.
    pub offers: Vec<Offer>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Offer {
    pub concept: ConceptRef,
    /// The concept's name that is most like the term.
    pub name: String,
    /// The score as the verdicts so far have corrected it, the surface score and the context score.
    pub scores: [f32; 3],
    pub resemblance: f32,
}

/// The head of the queue, and how much is behind it.
#[derive(Clone, Debug, Default)]
pub struct Page {
    pub proposals: Vec<Proposal>,
    pub counts: Counts,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts {
    /// Terms that have had any verdict, of all.
    pub reviewed: usize,
    pub all: usize,
    /// Open terms that pass the filter, and those of them that are likely right.
    pub left: usize,
    pub likely: usize,
}

struct Candidate {
    lead: Lead,
    concept: u32,
    traits: Traits,
    /// Whether only a verdict on another term brought it up.
    is_borrowed: bool,
    is_rejected: bool,
    probability: f32,
}

struct Row {
    origin: Origin,
    confidence: f32,
    candidates: Vec<Candidate>,
    is_reviewed: bool,
    is_settled: bool,
}

pub struct Queue {
    kb: Kb,
    shortlist: Shortlist,
    rows: Vec<Row>,
    by_key: FxHashMap<String, usize>,
    /// Whether verdicts correct the other terms' scores.
    pub learns: bool,
}

impl Queue {
    pub fn new(shortlist: Shortlist, kb: &Kb, graph: &Terms) -> Self {
        let row = |at: u32| {
            let (text, leads) = (shortlist.texts.get(at), shortlist.leads(at));
            let (origin, confidence) =
                graph.find(text).map_or((Origin::Given, 1.0), |term| (graph.origin(term), graph.confidence(term)));
            let (term, count, total) =
                (&plain(text), shortlist.counts[at as usize], leads.iter().map(|lead| lead.scores[0]).sum::<f32>());
            let candidate = |lead: &Lead| {
                let (name, concept) = (kb.name(lead.name), kb.concept_of(lead.name));
                let sight =
                    Sight { term, count, origin, confidence, lead, name, concept, rivalry: total - lead.scores[0] };
                let (traits, probability) = (sight.traits(), sight.score());
                let lead = Lead { scores: [probability, lead.scores[1], lead.scores[2]], ..*lead };
                Candidate { lead, concept, traits, is_borrowed: false, is_rejected: false, probability }
            };
            (
                Row {
                    origin,
                    confidence,
                    candidates: leads.iter().map(candidate).collect(),
                    is_reviewed: false,
                    is_settled: false,
                },
                graph.key(text),
            )
        };
        let (rows, keys): (Vec<_>, Vec<_>) = (0..shortlist.texts.len() as u32).into_par_iter().map(row).unzip();
        Self { kb: kb.clone(), shortlist, rows, by_key: keys.into_iter().zip(0..).collect(), learns: true }
    }

    /// Takes in the decisions in force: what they settle leaves, and the rest is scored again.
    pub fn update(&mut self, ledger: &Ledger) {
        for row in &mut self.rows {
            row.candidates.retain(|candidate| !candidate.is_borrowed);
            row.candidates.iter_mut().for_each(|candidate| candidate.is_rejected = false);
            (row.is_reviewed, row.is_settled) = (false, false);
        }
        // A row, a concept, and whether the one names the other.
        let mut verdicts = Vec::new();
        for decision in ledger.current() {
            let Some(&at) = self.by_key.get(&ledger.terms.key(decision.target.term())) else { continue };
            if matches!(decision.target, Target::Pair { .. } | Target::Mapping { .. })
                || ledger.status(decision) == Status::Orphan
            {
                continue;
            }
            let (row, concept) =
                (&mut self.rows[at], decision.target.concept().and_then(|concept| self.kb.find(&concept.id)));
            row.is_reviewed = true;
            row.is_settled |= decision.verdict != Verdict::Reject || decision.target.concept().is_none();
            let is_right = decision.verdict == Verdict::Accept && decision.scope == Scope::Exact;
            match concept {
                _ if decision.verdict == Verdict::Unsure => {}
                Some(concept) => verdicts.push((at, concept, is_right, decision.verdict)),
                None => verdicts.extend(row.candidates.first().map(|best| (at, best.concept, false, Verdict::Reject))),
            }
        }
        let taught = verdicts.iter().filter(|_| self.learns);
        let examples = taught.clone().filter_map(|&(at, concept, is_right, _)| {
            let candidate = self.rows[at].candidates.iter().find(|candidate| candidate.concept == concept)?;
            Some((&candidate.traits, candidate.lead.scores[0], is_right))
        });
        let learner = Learner::fit(&examples.collect::<Vec<_>>());
        let candidates = self.rows.par_iter_mut().flat_map_iter(|row| &mut row.candidates);
        candidates.for_each(|candidate| {
            candidate.probability = learner.probability(&candidate.traits, candidate.lead.scores[0])
        });
        // What is true of a term is likely true of its synonyms. Acceptances come last, and so prevail.
        let mut spread: Vec<_> = taught.copied().collect();
        spread.sort_by_key(|&(_, _, is_right, _)| is_right);
        spread.into_iter().for_each(|(at, concept, is_right, _)| self.spread(at, concept, is_right));
        for (at, concept, ..) in verdicts.into_iter().filter(|&(.., verdict)| verdict == Verdict::Reject) {
            self.rows[at]
                .candidates
                .iter_mut()
                .for_each(|candidate| candidate.is_rejected |= candidate.concept == concept);
        }
    }

    fn spread(&mut self, from: usize, concept: u32, is_right: bool) {
        for (at, likeness) in self.shortlist.kin.row(from as u32) {
            let (candidates, share) = (&mut self.rows[at as usize].candidates, KIN_SHARE * likeness);
            match candidates.iter_mut().find(|candidate| candidate.concept == concept) {
                Some(candidate) => candidate.probability += share * (f32::from(is_right) - candidate.probability),
                None if is_right => {
                    let resemblance = resemblance(self.shortlist.texts.get(at), &self.kb, concept);
                    let lead = Lead { name: self.kb.names_of(concept).start, scores: [0.0; 3], resemblance };
                    candidates.push(Candidate {
                        lead,
                        concept,
                        traits: Vec::new(),
                        is_borrowed: true,
                        is_rejected: false,
                        probability: share,
                    });
                }
                None => {}
            }
        }
    }

    /// The `top` most valuable open terms that pass the filter, leaving out those that `is_shown` accepts.
    pub fn page(&self, filter: &Filter, top: usize, is_shown: &(dyn Fn(&str) -> bool + Sync)) -> Result<Page> {
        let branch = filter.branch_of(&self.kb)?;
        let is_open = |candidate: &&Candidate| {
            !candidate.is_rejected && branch.as_ref().is_none_or(|inside| inside[candidate.concept as usize])
        };
        let best = |(row, at): (&Row, u32)| {
            let best = row.candidates.iter().filter(is_open).max_by(|a, b| a.probability.total_cmp(&b.probability));
            let passes = match best {
                Some(best) => {
                    best.probability >= filter.least_score
                        && filter.most_resemblance.is_none_or(|most| best.lead.resemblance <= most)
                }
                None => branch.is_none() && filter.least_score == 0.0 && filter.most_resemblance.is_none(),
            };
            let is_wanted = !row.is_settled && (filter.origins.is_empty() || filter.origins.contains(&row.origin));
            (passes && is_wanted).then(|| (at, best.map_or(0.0, |best| best.probability)))
        };
        let open: Vec<(u32, f32)> = self.rows.iter().zip(0..).filter_map(best).collect();
        let worth = |&(at, probability): &(u32, f32)| {
            (at, logit(probability) + FREQUENCY_WEIGHT * self.shortlist.counts[at as usize].ln_1p())
        };
        let unseen = open.iter().filter(|&&(at, _)| !is_shown(self.shortlist.texts.get(at)));
        let propose = |(at, _): (u32, f32)| {
            let row = &self.rows[at as usize];
            let offer = |Candidate { lead, concept, probability, .. }: &Candidate| Offer {
                concept: ConceptRef::of(&self.kb, *concept),
                name: self.kb.name(lead.name).to_owned(),
                scores: [*probability, lead.scores[1], lead.scores[2]],
                resemblance: lead.resemblance,
            };
            let mut offers: Vec<Offer> = row.candidates.iter().filter(is_open).map(offer).collect();
            offers.sort_by(|a, b| b.scores[0].total_cmp(&a.scores[0]));
            let (term, count) = (self.shortlist.texts.get(at).to_owned(), self.shortlist.counts[at as usize] as u64);
            Proposal { term, count, origin: row.origin, confidence: row.confidence, offers }
        };
        let counts = Counts {
            reviewed: self.rows.iter().filter(|row| row.is_reviewed).count(),
            all: self.rows.len(),
            left: open.len(),
            likely: open.iter().filter(|&&(_, probability)| probability >= LIKELY).count(),
        };
        Ok(Page { proposals: top_k(unseen.map(worth), top).into_iter().map(propose).collect(), counts })
    }
}

impl Filter {
    /// Whether each concept lies in the branch, if there is one.
    pub fn branch_of(&self, kb: &Kb) -> Result<Option<Vec<bool>>> {
        let top = self.branch.trim();
        if top.is_empty() {
            return Ok(None);
        }
        ensure!(
            (0..kb.len() as u32).any(|concept| !kb.parents(concept).is_empty()),
            "the KB's file names no parents, so it has no branches"
        );
        let named = || {
            kb.spelled(top).iter().min_by_key(|&&name| kb.scope(name) != Scope::Exact).map(|&name| kb.concept_of(name))
        };
        Ok(Some(
            kb.branch(
                kb.follow(top)
                    .or_else(named)
                    .with_context(|| format!("the KB has no concept with the id or name `{top:.60}`"))?,
            ),
        ))
    }
}
