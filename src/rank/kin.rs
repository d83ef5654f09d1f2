//! A term's kin are its likeliest synonyms by a draft of the score. They lead to synonyms that look nothing
//! like it: `viatmin c` has `vitamin c` for kin, and that has `ascorbic acid`.

use anyhow::Result;

use super::signal::{Signal, grade};
use super::{Profile, Query, Ranker};
use crate::graph::Sparse;
use crate::io::Progress;
use crate::math::{dot, top_k};

/// The candidates that get a draft score.
pub const DRAFT_POOL: usize = 28;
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
    /// A query's kin, each with its draft probability.
    pub(super) fn draft(&self, query: &Query) -> Result<Vec<(u32, f32)>> {
        let pool = self.retrieve(query, DRAFT_POOL);
        let scores = self.models.draft_fusion.scores(&self.draft_signals(query, &self.profiles(&pool))?)?;
        // Two decimals are plenty, and compress well.
        let rounded = pool.into_iter().zip(scores).map(|(term, scores)| (term, (scores.score * 128.0).round() / 128.0));
        Ok(top_k(rounded.filter(|&(_, probability)| probability >= LEAST_PROBABILITY), KIN))
    }

    /// Works out the kin of every graph term. Until then, no string has any.
    pub fn find_kin(&mut self, progress: &dyn Progress) -> Result<()> {
        progress.start("likely synonyms", self.terms.len());
        self.associations.kin = None;
        let kin = self.map_queries(&self.terms.texts().iter().collect::<Vec<_>>(), |_, query| {
            progress.advance(1);
            self.draft(&query)
        })?;
        self.associations.kin = Some(Sparse::from_rows(kin));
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
                [probability.sqrt(), dot(ranker.index.vectors.row(third), &other.surface.vector)]
            })
    };
    let (of_a, of_b) = (strongest(a, b), strongest(b, a));
    [through.sqrt(), shared.sqrt(), total.sqrt(), of_a[0], of_a[1], of_b[0], of_b[1], of_a[0] * of_a[1]]
}
