//! A term's kin are its likeliest synonyms by a draft of the score. They lead to synonyms that look nothing
//! like it: `viatmin c` has `vitamin c` for kin, and that has `ascorbic acid`.

use anyhow::Result;

use super::signal::{Signal, grade};
use super::{Profile, Query, Ranker, Stage, retrieve};
use crate::graph::Sparse;
use crate::io::Progress;
use crate::math::top_k;

/// The candidates that get a draft score.
pub const DRAFT_POOL: usize = 16;
const KIN: usize = 6;
const LEAST_PROBABILITY: f32 = 0.01;

/// The columns that [`measure`] gives. They are the last surface signals, as they compare names with names.
pub const SIGNALS: &[Signal] = &[Signal {
    name: "other names",
    priors: &[1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0],
    describe: |x| {
        grade(
            x[0].max(x[1]),
            &[(0.6, "they share a likely synonym"), (0.25, "they share a possible synonym")],
            "no synonym in common",
        )
    },
}];

impl Ranker {
    /// Gives each query its kin, each with its draft probability.
    pub(super) fn draft(&self, queries: &mut [&mut Query]) -> Result<()> {
        let pools =
            Vec::from_iter(queries.iter().map(|query| retrieve::pool(self, &query.profile, &query.leads, DRAFT_POOL)));
        let signals = self.measure(&Vec::from_iter(queries.iter().map(|query| &**query)), &pools, Stage::Draft)?;
        let (mut scores, mut rows) = (self.models.draft_fusion.scores(&signals)?.into_iter(), signals.iter());
        for (query, pool) in queries.iter_mut().zip(pools) {
            // Two decimals are plenty, and compress well.
            let rounded =
                pool.iter().zip(&mut scores).map(|(&term, scores)| (term, (scores.score * 128.0).round() / 128.0));
            query.profile.kin = top_k(rounded.filter(|&(_, probability)| probability >= LEAST_PROBABILITY), KIN);
            query.drafts = pool.into_iter().zip(rows.by_ref().map(<[f32]>::to_vec)).collect();
        }
        Ok(())
    }

    /// Works out the kin of every graph term. Until then, no string has any.
    pub fn find_kin(&mut self, progress: &dyn Progress) -> Result<()> {
        progress.start("likely synonyms", self.terms.len());
        self.associations.kin = None;
        let terms = self.index.vectors.tour();
        let mut kin =
            self.map_blocks(&Vec::from_iter(terms.iter().map(|&term| self.terms.text(term))), |first, mut queries| {
                progress.advance(queries.len());
                self.draft(&mut Vec::from_iter(&mut queries))?;
                Ok(queries.into_iter().zip(&terms[first..]).map(|(query, term)| (term, query.profile.kin)).collect())
            })?;
        kin.sort_unstable_by_key(|&(term, _)| term);
        self.associations.kin = Some(Sparse::from_rows(kin.into_iter().map(|(_, kin)| kin)));
        Ok(())
    }

    /// A graph term's likeliest synonyms in the graph, each with its draft probability.
    pub fn kin(&self, term: u32) -> impl Iterator<Item = (u32, f32)> + use<'_> {
        self.associations.kin.iter().flat_map(move |kin| kin.row(term))
    }
}

/// Only third terms count here, so that the pair's own likeness is not counted twice.
pub fn measure(ranker: &Ranker, a: &Profile, b: &Profile) -> [f32; 8] {
    let probability = |kin: &[(u32, f32)], term: u32| {
        kin.iter().find(|&&(other, _)| other == term).map_or(0.0, |&(_, probability)| probability)
    };
    let (mut through, mut shared, mut total) = (0.0f32, 0.0f32, 0.0);
    for &(third, first) in a.kin.iter().filter(|&&(third, _)| Some(third) != b.id) {
        let onward = ranker.kin(third).find(|&(term, _)| Some(term) == b.id).map_or(0.0, |(_, second)| first * second);
        let back = first * probability(&b.kin, third);
        (through, shared, total) = (through.max(onward), shared.max(back), total + onward.max(back));
    }
    // A term's strongest other kin: how likely it is, and how like the other term it looks.
    let strongest = |own: &Profile, other: &Profile| {
        top_k(own.kin.iter().copied().filter(|&(third, _)| Some(third) != other.id), 1)
            .first()
            .map_or([0.0; 2], |&(third, probability)| {
                [probability.sqrt(), ranker.index.vectors.dot(third, &other.surface.vector)]
            })
    };
    let (of_a, of_b) = (strongest(a, b), strongest(b, a));
    [through.sqrt(), shared.sqrt(), total.sqrt(), of_a[0], of_a[1], of_b[0], of_b[1], of_a[0] * of_a[1]]
}
