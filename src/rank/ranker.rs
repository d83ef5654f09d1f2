//! The two steps of a search, for blocks of queries.

use anyhow::Result;
use rayon::prelude::*;

use super::query::DEPTH;
use super::{Associations, Index, Models, Observed, Query, Stage};
use crate::graph::Terms;
use crate::math::{Effort, Matrix, Ranked, Vectors, top_k};
use crate::model::{Device, Scores, encoder};

/// The most candidates that the first step of the search hands to the second, unless more results are wanted.
pub const POOL: usize = 150;

/// Ranks a graph's terms as synonyms of any string.
#[derive(Clone)]
pub struct Ranker {
    pub terms: Terms,
    pub observed: Observed,
    pub models: Models,
    pub associations: Associations,
    pub index: Index,
    pub device: Device,
    pub effort: Effort,
}

impl Ranker {
    pub fn on(&self, device: &Device) -> Self {
        Self { models: self.models.on(device), device: device.clone(), ..self.clone() }
    }

    /// Runs `answer` on blocks of the texts' queries, in parallel, and returns the answers in order.
    /// It is told the place of each block's first text.
    pub fn map_blocks<S: AsRef<str> + Sync, A: Send>(
        &self,
        texts: &[S],
        answer: impl Fn(usize, Vec<Query>) -> Result<Vec<A>> + Sync,
    ) -> Result<Vec<A>> {
        in_blocks(texts, self.device.rows_at_once() * 3 / 16, |first, texts| answer(first, self.queries(texts)?))
    }

    /// For each query, the `top` best synonyms among the graph's terms.
    pub fn suggest(&self, queries: &[Query], top: usize) -> Result<Vec<Vec<(u32, Scores)>>> {
        let pools = self.retrieve(queries, (2 * top).clamp(DEPTH, POOL).max(top));
        let scored = self.score(queries, &pools)?;
        // The sum orders as the score does, and does not round to one.
        let best = |scored: Vec<(u32, Scores)>| {
            let places = top_k(scored.iter().zip(0..).map(|((_, scores), at)| (at, scores.sum())), top);
            places.into_iter().map(|(at, _)| scored[at as usize]).collect()
        };
        Ok(scored.into_iter().map(best).collect())
    }

    /// The second step of the search: each query's pool with its scores.
    pub fn score(&self, queries: &[Query], pools: &[Vec<u32>]) -> Result<Vec<Vec<(u32, Scores)>>> {
        let signals = self.measure(&Vec::from_iter(queries), pools, Stage::Full)?;
        let mut scores = self.models.fusion.scores(&signals)?.into_iter();
        Ok(pools.iter().map(|pool| pool.iter().copied().zip(&mut scores).collect()).collect())
    }

    /// For each text, the `top` other terms that the encoder alone puts nearest, with their cosines.
    pub fn nearest<S: AsRef<str> + Sync>(&self, texts: &[S], top: usize) -> Result<Vec<Ranked>> {
        let (space, effort) =
            (&self.index.vectors, if self.effort == Effort::Exact { Effort::Exact } else { Effort::Glance });
        space.prepare(effort);
        in_blocks(texts, 1024, |_, texts| {
            let ids: Vec<_> = texts.iter().map(|text| self.terms.find(text.as_ref())).collect();
            let unknown =
                texts.iter().zip(&ids).filter(|(_, id)| id.is_none()).map(|(text, _)| self.read(text.as_ref()));
            let encoded = self.models.encoder.encode(unknown.map(|[_, mended]| mended))?;
            let (mut vectors, mut encoded) = (vec![0.0; texts.len() * encoder::WIDTH], encoded.iter());
            for (vector, id) in vectors.chunks_mut(encoder::WIDTH).zip(&ids) {
                match id {
                    Some(term) => space.vectors.add_to(vector, *term, 1.0),
                    None => encoded.next().into_iter().for_each(|encoded| vector.copy_from_slice(encoded)),
                }
            }
            let mut found = space.nearest(&Matrix::new(encoder::WIDTH, vectors), top + 1, effort);
            for (found, id) in found.iter_mut().zip(ids) {
                found.retain(|&(term, _)| Some(term) != id);
                found.truncate(top);
            }
            Ok(found)
        })
    }
}

/// Blocks have at most `most` items, and a short list still has some for each core. Their size does not follow
/// the number of cores, since it affects the last bits of a score.
fn in_blocks<S: Sync, A: Send>(
    items: &[S],
    most: usize,
    answer: impl Fn(usize, &[S]) -> Result<Vec<A>> + Sync,
) -> Result<Vec<A>> {
    let size = items.len().div_ceil(16).clamp(8, most);
    let blocks = items.par_chunks(size).with_max_len(1).enumerate().map(|(block, items)| answer(block * size, items));
    Ok(blocks.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}
