//! What is worked out ahead for every graph term.

use anyhow::Result;
use rayon::prelude::*;

use super::lexicon::Lexicon;
use super::observed::FEATURES;
use super::surface::Surface;
use super::{Models, Observed, acronym};
use crate::graph::{Sparse, Terms};
use crate::io::{Array, Keyed, Progress, Rows};
use crate::math::{Matrix, Vectors, normalise, placed, softmax, top_k};
use crate::model::{Device, Scan};
use crate::stored_fields;
use crate::text::{likeness, plain};

/// How strongly the likest stand-in is favoured.
const STAND_IN_SHARPNESS: f32 = 15.0;
const STAND_INS: usize = 5;
/// Queries that are scanned at once hold about this many scores.
const BLOCK_SCORES: usize = 1 << 20;

/// The parts that take a scan of all terms for each term.
#[derive(Clone)]
pub struct Associations {
    /// The predicted top-K contexts, likeliest first.
    pub contexts: Rows<u32>,
    pub stand_ins: Sparse,
    pub nearness: Array<f32>,
    pub closest: Array<f32>,
    pub pretrained: Option<Matrix>,
    /// Absent while they are being worked out.
    pub kin: Option<Sparse>,
}
stored_fields!(Associations { contexts, stand_ins, nearness, closest, pretrained, kin });

/// The parts that are quick to work out again.
#[derive(Clone)]
pub struct Index {
    pub lexicon: Lexicon,
    pub vectors: Matrix,
    pub features: Matrix,
    /// The static vector of each term: the mean of its predicted contexts' features.
    pub fixed: Matrix,
    pub by_initials: Keyed,
}
stored_fields!(Index { lexicon, vectors, features, fixed, by_initials });

impl Index {
    pub fn new(terms: &Terms, observed: &Observed, models: &Models, associations: &Associations) -> Result<Self> {
        Ok(Self::without_contexts(terms, observed, models)?.with_contexts(&associations.contexts))
    }

    /// Works out both parts. `pretrained` has the pretrained encoder's vector of each term.
    pub fn build(
        terms: &Terms,
        observed: &Observed,
        models: &Models,
        pretrained: Option<Matrix>,
        contexts: usize,
        device: &Device,
        progress: &dyn Progress,
    ) -> Result<(Self, Associations)> {
        progress.start("index", terms.len());
        // Contexts that took in most of a small graph would be the same for every term.
        let contexts = contexts.min((terms.len() / 4).max(2));
        let index = Self::without_contexts(terms, observed, models)?;
        let scans = Scans::new(&index, pretrained.as_ref(), models, device);
        let ids: Vec<u32> = (0..terms.len() as u32).collect();
        let block = |ids: &[u32]| -> Result<Vec<Surroundings>> {
            let surfaces: Vec<_> = ids.iter().map(|&term| index.surface(term, pretrained.as_ref())).collect();
            let sights = scans.look(&surfaces, &index, models)?;
            progress.advance(ids.len());
            Ok(ids
                .iter()
                .zip(&surfaces)
                .zip(sights)
                .map(|((&term, surface), sight)| sight.surroundings(Some(term), surface, contexts, &index))
                .collect())
        };
        let all: Vec<_> = ids
            .par_chunks(block_size(terms.len()))
            .map(block)
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .flatten()
            .collect();
        let associations = Associations {
            contexts: all.iter().map(|term| &term.contexts).collect(),
            nearness: all.iter().map(|term| term.nearness).collect(),
            closest: all.iter().map(|term| term.closest).collect(),
            stand_ins: Sparse::from_rows(all.into_iter().map(|term| term.stand_ins).collect()),
            pretrained,
            kin: None,
        };
        Ok((index.with_contexts(&associations.contexts), associations))
    }

    fn without_contexts(terms: &Terms, observed: &Observed, models: &Models) -> Result<Self> {
        let plain: Vec<String> = (0..terms.len() as u32).into_par_iter().map(|term| plain(terms.text(term))).collect();
        Ok(Self {
            by_initials: Keyed::new(plain.len(), |term| acronym::initials(&plain[term as usize])),
            lexicon: Lexicon::new(&plain),
            vectors: models.encoder.encode(&plain)?,
            features: observed.features.to_matrix().normalised(),
            fixed: Matrix::new(FEATURES, Vec::new()),
        })
    }

    fn with_contexts(self, contexts: &Rows<u32>) -> Self {
        let fixed: Vec<_> =
            (0..contexts.len() as u32).into_par_iter().map(|term| self.fixed_vector(contexts.get(term))).collect();
        Self { fixed: Matrix::from_rows(FEATURES, fixed), ..self }
    }

    pub fn fixed_vector(&self, contexts: &[u32]) -> Vec<f32> {
        self.blend(contexts.iter().map(|&context| (context, 1.0)))
    }

    /// The direction of a weighted sum of terms' features.
    pub fn blend(&self, terms: impl Iterator<Item = (u32, f32)>) -> Vec<f32> {
        let mut sum = vec![0.0; FEATURES];
        terms.for_each(|(term, weight)| self.features.add_to(&mut sum, term, weight));
        normalise(&mut sum);
        sum
    }

    pub fn surface(&self, term: u32, pretrained: Option<&Matrix>) -> Surface {
        Surface {
            spelling: self.lexicon.spell(self.lexicon.plain.get(term)),
            vector: self.vectors.row(term).to_vec(),
            pretrained: pretrained.map(|vectors| vectors.row(term).to_vec()),
        }
    }
}

/// How many queries to scan at once against so many vectors.
pub fn block_size(vectors: usize) -> usize {
    (BLOCK_SCORES / vectors.max(1)).clamp(16, 64)
}

/// The vectors on the device that a string is compared with.
pub struct Scans {
    vectors: Scan,
    pretrained: Option<Scan>,
    pub contexts: Scan,
}

/// How every graph term looks from one string.
#[derive(Clone)]
pub struct Sight {
    pub cosines: Vec<f32>,
    pub trigrams: Vec<f32>,
    /// Empty without a pretrained encoder.
    pub pretrained: Vec<f32>,
    /// The context predictor's.
    pub logits: Vec<f32>,
}

/// A string's place in the graph.
pub struct Surroundings {
    pub contexts: Vec<u32>,
    /// The other graph terms that look most like it, whose evidence it borrows. Their weights add up to one.
    pub stand_ins: Vec<(u32, f32)>,
    /// How like it the first stand-in looks.
    pub nearness: f32,
    /// The best encoder cosine with any other graph term.
    pub closest: f32,
}

impl Scans {
    pub fn new(index: &Index, pretrained: Option<&Matrix>, models: &Models, device: &Device) -> Self {
        Self {
            vectors: Scan::new(&index.vectors, device),
            pretrained: pretrained.map(|vectors| Scan::new(vectors, device)),
            contexts: models.predictor.scan(),
        }
    }

    pub fn look(&self, surfaces: &[Surface], index: &Index, models: &Models) -> Result<Vec<Sight>> {
        let vectors = Matrix::from_rows(index.vectors.width(), surfaces.iter().map(|surface| &surface.vector));
        let pretrained = match (&self.pretrained, surfaces.first().and_then(|surface| surface.pretrained.as_ref())) {
            (Some(scan), Some(first)) => {
                scan.scores(Matrix::from_rows(first.len(), surfaces.iter().flat_map(|surface| &surface.pretrained)))?
            }
            _ => vec![Vec::new(); surfaces.len()],
        };
        let scanned = self
            .vectors
            .scores(vectors.clone())?
            .into_iter()
            .zip(pretrained)
            .zip(models.predictor.logits(&self.contexts, vectors)?);
        let sights = scanned.zip(surfaces).map(|(((cosines, pretrained), logits), surface)| Sight {
            cosines,
            trigrams: index.lexicon.trigrams.scores(&surface.spelling.trigrams),
            pretrained,
            logits,
        });
        Ok(sights.collect())
    }
}

impl Sight {
    /// `own` is the string's own term, if it is one.
    pub fn surroundings(&self, own: Option<u32>, surface: &Surface, contexts: usize, index: &Index) -> Surroundings {
        let other = |&(term, _): &(u32, f32)| Some(term) != own;
        let mut looks: Vec<f32> =
            self.cosines.iter().zip(&self.trigrams).map(|(cosine, trigrams)| cosine + 0.3 * trigrams).collect();
        for ((look, pretrained), cosine) in looks.iter_mut().zip(&self.pretrained).zip(&self.cosines) {
            *look += 0.5 * (pretrained - cosine);
        }
        let alike = top_k(placed(&looks).filter(other), 3 * STAND_INS);
        let closest = alike.iter().fold(0.0, |most, &(term, _)| self.cosines[term as usize].max(most));
        let spelled = alike
            .into_iter()
            .map(|(term, look)| (term, look + 0.2 * likeness(&surface.spelling.plain, index.lexicon.plain.get(term))));
        let (terms, looks): (Vec<u32>, Vec<f32>) = top_k(spelled, STAND_INS).into_iter().unzip();
        let weights = softmax(&looks.iter().map(|look| look * STAND_IN_SHARPNESS).collect::<Vec<_>>());
        Surroundings {
            contexts: top_k(placed(&self.logits), contexts).into_iter().map(|(term, _)| term).collect(),
            stand_ins: terms.into_iter().zip(weights).collect(),
            nearness: looks.first().copied().unwrap_or(0.0),
            closest,
        }
    }
}
