//! The graph terms that look like a string, and the place among them that this gives it.

use super::Index;
use super::surface::Surface;
use crate::math::{Effort, Matrix, Ranked, Space, Vectors, softmax, top_k};
use crate::model::encoder;
use crate::text::likeness;

/// How strongly the likest stand-in is favoured.
const STAND_IN_SHARPNESS: f32 = 15.0;
const STAND_INS: usize = 5;
/// Stand-ins are picked from a sight of this depth.
pub const STAND_IN_DEPTH: usize = 16;

/// The best terms by each measure of looks. A term's own is among them.
#[derive(Clone)]
pub struct Sight {
    pub encoder: Ranked,
    /// Half as many.
    pub trigrams: Ranked,
    /// Empty without a pretrained encoder.
    pub pretrained: Ranked,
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

pub fn vectors(surfaces: &[&Surface]) -> Matrix {
    Matrix::from_rows(encoder::WIDTH, surfaces.iter().map(|surface| &surface.vector))
}

pub fn look(
    surfaces: &[&Surface],
    index: &Index,
    pretrained: Option<&Space>,
    depth: usize,
    effort: Effort,
) -> Vec<Sight> {
    let by_meaning = pretrained.map_or_else(
        || vec![Vec::new(); surfaces.len()],
        |space| {
            space.nearest(
                &Matrix::from_rows(space.vectors.width(), surfaces.iter().flat_map(|surface| &surface.pretrained)),
                depth,
                effort,
            )
        },
    );
    let all = index.vectors.nearest(&vectors(surfaces), depth, effort).into_iter().zip(by_meaning).zip(surfaces);
    all.map(|((encoder, pretrained), surface)| Sight {
        trigrams: index.lexicon.trigrams.search(&surface.spelling.trigrams, depth / 2, effort),
        encoder,
        pretrained,
    })
    .collect()
}

/// The distinct terms among the first so many of each list.
pub fn union<const N: usize>(lists: [(&Ranked, usize); N]) -> Vec<u32> {
    let mut terms: Vec<u32> =
        lists.into_iter().flat_map(|(list, depth)| list.iter().take(depth)).map(|&(term, _)| term).collect();
    terms.sort_unstable();
    terms.dedup();
    terms
}

impl Sight {
    /// `own` is the string's own term, if it is one.
    pub fn surroundings(
        &self,
        own: Option<u32>,
        surface: &Surface,
        contexts: &Ranked,
        index: &Index,
        pretrained: Option<&Space>,
    ) -> Surroundings {
        let terms = union([
            (&self.encoder, STAND_IN_DEPTH),
            (&self.trigrams, STAND_IN_DEPTH / 2),
            (&self.pretrained, STAND_IN_DEPTH),
        ]);
        let (trigrams, mut closest) = (index.lexicon.trigrams.probe(&surface.spelling.trigrams), 0.0f32);
        let looks = terms.into_iter().filter(|&term| Some(term) != own).map(|term| {
            let cosine = index.vectors.dot(term, &surface.vector);
            let meaning =
                pretrained.zip(surface.pretrained.as_ref()).map_or(cosine, |(space, vector)| space.dot(term, vector));
            closest = closest.max(cosine);
            (term, 0.5 * (cosine + meaning) + 0.3 * trigrams(term))
        });
        let spelled = top_k(looks, 2 * STAND_INS)
            .into_iter()
            .map(|(term, look)| (term, look + 0.2 * likeness(&surface.spelling.plain, index.lexicon.plain.get(term))));
        let (terms, looks): (Vec<u32>, Vec<f32>) = top_k(spelled, STAND_INS).into_iter().unzip();
        let weights = softmax(&looks.iter().map(|look| look * STAND_IN_SHARPNESS).collect::<Vec<_>>());
        Surroundings {
            contexts: contexts.iter().map(|&(term, _)| term).collect(),
            stand_ins: terms.into_iter().zip(weights).collect(),
            nearness: looks.first().copied().unwrap_or(0.0),
            closest,
        }
    }
}
