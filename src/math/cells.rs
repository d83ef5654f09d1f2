//! Parts vectors into cells of like ones, by spherical k-means, so that a search need visit only a few.

use rayon::prelude::*;

use super::{Effort, Matrix, Quantised, Space, Vectors, dot, normalise};
use crate::io::Rows;
use crate::stored_fields;

const ROUNDS: usize = 6;
const SAMPLE_PER_CELL: usize = 48;

#[derive(Clone)]
pub struct Cells {
    /// Each cell's mean direction, at the mean length of its members.
    pub centres: Quantised,
    pub members: Rows<u32>,
}
stored_fields!(Cells { centres, members });

impl Cells {
    /// As many cells as each has members.
    pub fn new(vectors: &Quantised) -> Self {
        let (count, all) = (vectors.rows().isqrt(), Vec::from_iter(0..vectors.rows() as u32));
        let mut random = fastrand::Rng::with_seed(0);
        let sample = random.choose_multiple(all.iter().copied(), SAMPLE_PER_CELL * count);
        let mut members: Rows<u32> = random.choose_multiple(&sample, count).into_iter().map(|&item| [item]).collect();
        for round in 0..=ROUNDS {
            members =
                assign(vectors, if round < ROUNDS { &sample } else { &all }, centres(vectors, &members).normalised());
        }
        Self { centres: centres(vectors, &members), members }
    }
}

fn centres(vectors: &Quantised, members: &Rows<u32>) -> Quantised {
    let centre = |cell| {
        let (mut sum, mut length) = (vec![0.0; vectors.width()], 0.0);
        for &item in members.get(cell) {
            let vector = vectors.vector(item);
            length += dot(&vector, &vector).sqrt() / members.get(cell).len() as f32;
            vectors.add_to(&mut sum, item, 1.0);
        }
        normalise(&mut sum);
        sum.into_iter().map(|value| value * length).collect::<Vec<f32>>()
    };
    let centres: Vec<_> = (0..members.len() as u32).into_par_iter().map(centre).collect();
    Quantised::new(&Matrix::from_rows(vectors.width(), centres))
}

/// Puts each item with its nearest centre. Cells that stay empty go.
fn assign(vectors: &Quantised, items: &[u32], centres: Quantised) -> Rows<u32> {
    let centres = Space::flat(centres);
    let nearest =
        items.par_chunks(512).flat_map_iter(|items| centres.nearest(&vectors.gather(items), 1, Effort::Exact));
    let cells: Vec<u32> = nearest.map(|found| found.first().map_or(0, |&(cell, _)| cell)).collect();
    let members = Rows::grouped(centres.vectors.rows(), cells.iter().copied().zip(items.iter().copied()));
    members.iter().filter(|members| !members.is_empty()).collect()
}
