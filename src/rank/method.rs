//! The parts of the model alone, for comparison with the whole.

use super::sight::union;
use super::signal::columns;
use super::{POOL, Query, Ranker, context, surface};
use crate::math::{Matrix, Space, top_k};
use crate::model::Scores;

/// The paper's weight of the context score.
const PAPER_GAMMA: f32 = 0.3;

/// The full model, or one of its parts alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// Character 3-gram TF-IDF.
    Tfidf,
    /// The encoder's cosine.
    Encoder,
    /// The surface score.
    Surface,
    /// The cosine of the static context vectors.
    Static,
    /// Dynamic matching, over the static vectors' best.
    Dynamic,
    /// The paper's score: the encoder's cosine and dynamic matching.
    Paper,
    All,
}

impl Method {
    pub const ALL: [Self; 7] =
        [Self::Tfidf, Self::Encoder, Self::Surface, Self::Static, Self::Dynamic, Self::Paper, Self::All];

    /// What this method ranks a pair by, from the pair's signals and fused scores.
    pub fn value(self, signals: &[f32], scores: &Scores) -> f32 {
        let context = &signals[signals.len() - columns(context::SIGNALS)..];
        match self {
            Self::Tfidf => signals[surface::TRIGRAM_COLUMN],
            Self::Encoder => signals[surface::ENCODER_COLUMN],
            Self::Surface => scores.surface,
            Self::Static => context[context::STATIC_COLUMN],
            Self::Dynamic => context[context::DYNAMIC_COLUMN],
            Self::Paper => {
                (1.0 - PAPER_GAMMA) * signals[surface::ENCODER_COLUMN] + PAPER_GAMMA * context[context::DYNAMIC_COLUMN]
            }
            Self::All => scores.sum(),
        }
    }
}

impl Ranker {
    /// The candidates that each of [`Method::ALL`] would itself retrieve.
    pub fn retrieve_by_method(&self, query: &Query) -> [Vec<u32>; 7] {
        const DEPTH: usize = 2 * POOL;
        let (index, profile) = (&self.index, &query.profile);
        let nearest = |space: &Space, vector: &[f32]| {
            space.nearest(&Matrix::from_rows(vector.len(), [vector]), DEPTH, self.effort).remove(0)
        };
        let lists = [
            nearest(&index.vectors, &profile.surface.vector),
            index.lexicon.trigrams.search(&profile.surface.spelling.trigrams, DEPTH, self.effort),
            nearest(&index.fixed, &profile.fixed),
        ];
        let trigrams = index.lexicon.trigrams.probe(&profile.surface.spelling.trigrams);
        let others =
            union(lists.each_ref().map(|list| (list, DEPTH))).into_iter().filter(|&term| Some(term) != profile.id);
        let measured: Vec<_> = others
            .map(|term| {
                (
                    term,
                    [
                        index.vectors.dot(term, &profile.surface.vector),
                        trigrams(term),
                        index.fixed.dot(term, &profile.fixed),
                    ],
                )
            })
            .collect();
        Method::ALL.map(|method| {
            let weights = match method {
                Method::All => return self.retrieve(std::slice::from_ref(query), POOL).remove(0),
                Method::Tfidf => [0.0, 1.0, 0.0],
                Method::Encoder => [1.0, 0.0, 0.0],
                Method::Surface => [1.0, 0.3, 0.0],
                Method::Static | Method::Dynamic => [0.0, 0.0, 1.0],
                Method::Paper => [1.0 - PAPER_GAMMA, 0.0, PAPER_GAMMA],
            };
            let sums = measured.iter().map(|(term, cosines)| (*term, crate::math::dot(cosines, &weights)));
            top_k(sums, POOL).into_iter().map(|(term, _)| term).collect()
        })
    }
}
