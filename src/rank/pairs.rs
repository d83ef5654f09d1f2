//! Measures pairs of a query and a candidate, many at a time, since each call of a network has a fixed cost.

use anyhow::Result;

use super::signal::columns;
use super::{Profile, Query, Ranker, context, kin, surface};
use crate::math::Matrix;

/// A query and its candidates.
pub(super) type Slate<'a> = (&'a Query, Vec<&'a Profile>);

/// Which signals are wanted.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    /// All but those of kin.
    Draft,
    Full,
}

impl Stage {
    fn width(self) -> usize {
        let kin = if self == Self::Full { kin::SIGNALS } else { &[] };
        [surface::SIGNALS, surface::RIVALS, kin, context::SIGNALS].map(columns).iter().sum()
    }
}

impl Ranker {
    /// Every signal of a query with each of some strings: the surface columns, then the context columns.
    pub fn signals(&self, query: &Query, candidates: &[Profile]) -> Result<Matrix> {
        let (drafts, mut rows) = (self.draft_signals(&[(query, candidates.iter().collect())])?, Vec::new());
        drafts.iter().zip(candidates).for_each(|(draft, candidate)| self.complete(draft, query, candidate, &mut rows));
        Ok(Matrix::new(Stage::Full.width(), rows))
    }

    /// The signals of each query with each graph term of its pool, end to end.
    pub fn measure(&self, queries: &[&Query], pools: &[Vec<u32>], stage: Stage) -> Result<Matrix> {
        let at_once = (self.device.rows_at_once() / pools.iter().map(Vec::len).fold(1, usize::max)).max(1);
        let mut rows = Vec::with_capacity(pools.iter().map(Vec::len).sum::<usize>() * stage.width());
        for (queries, pools) in queries.chunks(at_once).zip(pools.chunks(at_once)) {
            let profiles: Vec<_> = pools.iter().map(|pool| self.profiles(pool)).collect();
            let slates = || queries.iter().copied().zip(&profiles);
            let unmeasured = slates().map(|(query, pool)| {
                (query, pool.iter().filter(|candidate| drafted(query, candidate).is_none()).collect())
            });
            let measured = self.draft_signals(&unmeasured.collect::<Vec<_>>())?;
            let mut measured = measured.iter();
            for (query, candidate) in
                slates().flat_map(|(query, pool)| pool.iter().map(move |candidate| (query, candidate)))
            {
                let draft = drafted(query, candidate).or_else(|| measured.next()).unwrap_or_default();
                match stage {
                    Stage::Draft => rows.extend_from_slice(draft),
                    Stage::Full => self.complete(draft, query, candidate, &mut rows),
                }
            }
        }
        Ok(Matrix::new(stage.width(), rows))
    }

    fn complete(&self, draft: &[f32], query: &Query, candidate: &Profile, rows: &mut Vec<f32>) {
        let (surface, context) = draft.split_at(draft.len() - columns(context::SIGNALS));
        [surface, &kin::measure(self, &query.profile, candidate), context]
            .iter()
            .for_each(|part| rows.extend_from_slice(part));
    }

    fn draft_signals(&self, slates: &[Slate]) -> Result<Matrix> {
        let pairs = || {
            slates.iter().flat_map(|(query, candidates)| candidates.iter().map(move |candidate| (*query, *candidate)))
        };
        let surfaces: Vec<_> = pairs().map(|(query, candidate)| [&query.profile.surface, &candidate.surface]).collect();
        let surface = surface::measure(&surfaces, &self.index.lexicon, &self.models)?;
        let context = context::measure(self, slates)?;
        let mut rows = Vec::with_capacity(surfaces.len() * Stage::Draft.width());
        for (((query, candidate), surface), context) in pairs().zip(surface.iter()).zip(context.iter()) {
            let cosine = surface[surface::ENCODER_COLUMN];
            let rivals = surface::rivals(cosine, [query.profile.closest, candidate.closest], query.rank(cosine));
            [surface, &rivals, context].iter().for_each(|part| rows.extend_from_slice(part));
        }
        Ok(Matrix::new(Stage::Draft.width(), rows))
    }
}

fn drafted<'a>(query: &'a Query, candidate: &Profile) -> Option<&'a [f32]> {
    query.drafts.iter().find(|(term, _)| Some(*term) == candidate.id).map(|(_, row)| &row[..])
}
