//! What is worked out ahead for every graph term.

use anyhow::Result;
use rayon::prelude::*;

use super::lexicon::Lexicon;
use super::observed::FEATURES;
use super::overlap::Overlaps;
use super::sight::{self, Surroundings};
use super::surface::Surface;
use super::{Models, Observed, acronym};
use crate::graph::{Sparse, Terms};
use crate::io::{Array, Keyed, Progress, Rows};
use crate::math::{Effort, Quantised, Space, Vectors, normalise};
use crate::model::Encoder;
use crate::stored_fields;

/// The parts that take a search for each term.
#[derive(Clone)]
pub struct Associations {
    /// The predicted top-K contexts, likeliest first.
    pub contexts: Rows<u32>,
    pub stand_ins: Sparse,
    pub nearness: Array<f32>,
    pub closest: Array<f32>,
    pub pretrained: Option<Space>,
    /// Absent while they are being worked out.
    pub kin: Option<Sparse>,
}
stored_fields!(Associations { contexts, stand_ins, nearness, closest, pretrained, kin });

/// The parts that are quick to work out again.
#[derive(Clone)]
pub struct Index {
    pub lexicon: Lexicon,
    pub vectors: Space,
    pub features: Space,
    /// The static vector of each term: the mean of its predicted contexts' features.
    pub fixed: Space,
    pub overlaps: Overlaps,
    pub by_initials: Keyed,
}
stored_fields!(Index { lexicon, vectors, features, fixed, overlaps, by_initials });

impl Index {
    /// All but the static vectors, which [`Index::with_contexts`] adds.
    pub fn new(terms: &Terms, observed: &Observed, encoder: &Encoder) -> Result<Self> {
        let lexicon = Lexicon::new(terms.texts());
        Ok(Self {
            by_initials: Keyed::new(terms.len(), |term| acronym::initials(lexicon.plain.get(term))),
            vectors: Space::new(encoder.encode_all(terms.len(), |term| lexicon.plain.get(term))?),
            features: Space::new(observed.features.normalised()),
            fixed: Space::new(Quantised::with_levels(&[], FEATURES, i8::MAX)),
            overlaps: Overlaps::new(observed),
            lexicon,
        })
    }

    pub fn with_contexts(self, contexts: &Rows<u32>) -> Self {
        let fixed = Quantised::from_fn(contexts.len(), FEATURES, |term| self.fixed_vector(contexts.get(term)));
        Self { fixed: Space::new(fixed), ..self }
    }

    /// Finds each term's surroundings. `pretrained` has the pretrained encoder's vector of each term.
    pub fn associate(
        &self,
        models: &Models,
        pretrained: Option<Space>,
        contexts: usize,
        progress: &dyn Progress,
    ) -> Result<Associations> {
        let terms = self.vectors.tour();
        progress.start("index", terms.len());
        // Contexts that took in most of a small graph would be the same for every term.
        let contexts = contexts.min((terms.len() / 4).max(2));
        let block = |terms: &[u32]| -> Result<Vec<(u32, Surroundings)>> {
            let surfaces: Vec<_> = terms.iter().map(|&term| self.surface(term, pretrained.as_ref())).collect();
            let surfaces = Vec::from_iter(&surfaces);
            let sights = sight::look(&surfaces, self, pretrained.as_ref(), sight::STAND_IN_DEPTH, Effort::Bulk);
            let readings = models.predictor.read(sight::vectors(&surfaces))?;
            let predicted = models.predictor.contexts.nearest(&readings, contexts, Effort::Bulk);
            progress.advance(terms.len());
            let all = terms.iter().zip(surfaces).zip(sights).zip(predicted);
            Ok(all
                .map(|(((&term, surface), sight), predicted)| {
                    (term, sight.surroundings(Some(term), surface, &predicted, self, pretrained.as_ref()))
                })
                .collect())
        };
        let blocks = terms.par_chunks(384).map(block).collect::<Result<Vec<_>>>()?;
        let mut all: Vec<_> = blocks.into_iter().flatten().collect();
        all.par_sort_unstable_by_key(|&(term, _)| term);
        Ok(Associations {
            contexts: all.iter().map(|(_, around)| &around.contexts).collect(),
            nearness: all.iter().map(|(_, around)| around.nearness).collect(),
            closest: all.iter().map(|(_, around)| around.closest).collect(),
            stand_ins: Sparse::from_rows(all.into_iter().map(|(_, around)| around.stand_ins)),
            pretrained,
            kin: None,
        })
    }

    pub fn fixed_vector(&self, contexts: &[u32]) -> Vec<f32> {
        self.blend(contexts.iter().map(|&context| (context, 1.0)))
    }

    /// The direction of a weighted sum of terms' features.
    pub fn blend(&self, terms: impl Iterator<Item = (u32, f32)>) -> Vec<f32> {
        let mut sum = vec![0.0; FEATURES];
        terms.for_each(|(term, weight)| self.features.vectors.add_to(&mut sum, term, weight));
        normalise(&mut sum);
        sum
    }

    pub fn surface(&self, term: u32, pretrained: Option<&Space>) -> Surface {
        Surface {
            spelling: self.lexicon.spelling(term),
            vector: self.vectors.vectors.vector(term),
            pretrained: pretrained.map(|space| space.vectors.vector(term)),
        }
    }
}
