//! A project's models, ready to answer.

use std::sync::OnceLock;

use anyhow::Result;
use rayon::prelude::*;

use super::files::Mapped;
use crate::curate::ConceptRef;
use crate::curate::queue::{Queue, Shortlist};
use crate::graph::Term;
use crate::io::Progress;
use crate::kb::Kb;
use crate::math::{Effort, top_k};
use crate::model::{Device, Scores};
use crate::rank::{Explanation, Link, LinkIndex, Linker, Ranker};
use crate::text::checked_term;

/// A graph term that may be a synonym of a query.
#[derive(Clone, Debug, PartialEq)]
pub struct Suggestion {
    pub term: String,
    /// How often the term was seen.
    pub count: u64,
    pub scores: Scores,
}

/// A concept that a query may name.
#[derive(Clone, Debug, PartialEq)]
pub struct Linked {
    pub concept: ConceptRef,
    /// The concept's name that is most like the query.
    pub name: String,
    pub scores: Scores,
}

/// Answers queries, on any number of threads. [`Project::engine`](super::Project::engine) makes one.
pub struct Engine {
    /// On the CPU.
    pub ranker: Ranker,
    on_gpu: Option<Ranker>,
    failure: OnceLock<String>,
    kb: Kb,
    link_index: Option<Mapped>,
    linker: OnceLock<Linker>,
}

impl Engine {
    pub(super) fn new(ranker: Ranker, device: &Device, kb: Kb, link_index: Option<Mapped>) -> Self {
        let moved = (!device.is_cpu()).then(|| device.attempt(|| Ok(ranker.on(device)))).transpose();
        let (on_gpu, failure) = match moved {
            Ok(moved) => (moved.and_then(Result::ok), OnceLock::new()),
            Err(failure) => (None, failure.into()),
        };
        Self { ranker, on_gpu, failure, kb, link_index, linker: OnceLock::new() }
    }

    /// Compares each query with every term or concept, however large the project.
    pub fn exact(mut self) -> Self {
        self.on_gpu.iter_mut().chain([&mut self.ranker]).for_each(|ranker| ranker.effort = Effort::Exact);
        self
    }

    /// Why the CPU has taken over from the GPU, if it has.
    pub fn failure(&self) -> Option<&str> {
        self.failure.get().map(String::as_str)
    }

    /// Runs a job on the engine's device, or on the CPU once that has failed.
    pub fn run<T>(&self, job: impl Fn(&Ranker) -> Result<T>) -> Result<T> {
        if let (Some(ranker), None) = (&self.on_gpu, self.failure()) {
            match ranker.device.attempt(|| job(ranker)) {
                Ok(outcome) => return outcome,
                Err(failure) => _ = self.failure.set(failure),
            }
        }
        job(&self.ranker)
    }

    /// For each query, the `top` likeliest synonyms among the graph's terms.
    pub fn suggest<S: AsRef<str> + Sync>(&self, queries: &[S], top: usize) -> Result<Vec<Vec<Suggestion>>> {
        let (terms, queries) = (&self.ranker.terms, checked(queries)?);
        let describe =
            |(term, scores)| Suggestion { term: terms.text(term).to_owned(), count: terms.count(term) as u64, scores };
        self.run(|ranker| {
            ranker.map_blocks(&queries, |_, queries| {
                Ok(ranker
                    .suggest(&queries, top)?
                    .into_iter()
                    .map(|found| found.into_iter().map(describe).collect())
                    .collect())
            })
        })
    }

    /// For each query, the `top` nearest terms by the encoder alone, with their cosines. It is far quicker than `suggest`.
    pub fn nearest<S: AsRef<str> + Sync>(&self, queries: &[S], top: usize) -> Result<Vec<Vec<(&str, f32)>>> {
        let queries = checked(queries)?;
        let found = self.run(|ranker| ranker.nearest(&queries, top))?.into_par_iter();
        Ok(found
            .map(|found| found.into_iter().map(|(term, cosine)| (self.ranker.terms.text(term), cosine)).collect())
            .collect())
    }

    /// All that lies behind the score that `suggest` gives this pair. Neither need be a graph term.
    pub fn explain(&self, query: &str, candidate: &str) -> Result<Explanation> {
        self.run(|ranker| ranker.explain(&checked_term(query)?, &checked_term(candidate)?))
    }

    /// For each query, the `top` likeliest concepts of the KB.
    pub fn link<S: AsRef<str> + Sync>(&self, queries: &[S], top: usize) -> Result<Vec<Vec<Linked>>> {
        let (linker, queries) = (self.linker()?, checked(queries)?);
        let describe = |link: Link| Linked {
            concept: ConceptRef::of(&self.kb, link.concept),
            name: self.kb.name(link.name).to_owned(),
            scores: link.scores,
        };
        let found = self.run(|ranker| linker.link(ranker, &queries, top))?.into_par_iter();
        Ok(found.map(|links| links.into_iter().map(describe).collect()).collect())
    }

    /// The name of a concept that the graph holds likeliest to be a term's synonym, if any is at all likely.
    pub fn witness(&self, term: &str, concept: u32) -> Option<&str> {
        let (terms, kb) = (&self.ranker.terms, &self.kb);
        let names =
            |&(other, _): &(u32, f32)| kb.spelled(terms.text(other)).iter().any(|&name| kb.concept_of(name) == concept);
        top_k(self.ranker.kin(terms.find(term)?).filter(names), 1).first().map(|&(other, _)| terms.text(other))
    }

    /// As [`Project::queue`](super::Project::queue), of a user's own terms.
    pub fn queue_of(&self, terms: &[Term], progress: &dyn Progress) -> Result<Queue> {
        let shortlist = self.run(|ranker| Shortlist::new(terms, &self.kb, self.linker()?, ranker, progress))?;
        Ok(Queue::new(shortlist, &self.kb, &self.ranker.terms))
    }

    fn linker(&self) -> Result<&Linker> {
        if let Some(linker) = self.linker.get() {
            return Ok(linker);
        }
        let index = self
            .link_index
            .as_ref()
            .map_or_else(|| LinkIndex::new(&self.kb, &self.ranker.models.encoder), Mapped::load)?;
        Ok(self.linker.get_or_init(|| Linker { kb: self.kb.clone(), index }))
    }
}

fn checked<S: AsRef<str> + Sync>(queries: &[S]) -> Result<Vec<String>> {
    queries.par_iter().with_min_len(256).map(|query| checked_term(query.as_ref())).collect()
}
