//! Second-order context features: terms with like neighbours get like vectors.
//! The paper learns them with LINE; a truncated SVD of the PPMI matrix is its closed form.

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::Sparse;
use crate::io::Progress;
use crate::math::{Matrix, add_scaled};

const OVERSAMPLING: usize = 16;
const ITERATIONS: usize = 4;

/// A unit vector of `width` numbers for each row of `ppmi`, by randomised SVD (Halko et al. 2011).
/// A term without edges gets zeros.
pub fn embed(ppmi: &Sparse, columns: usize, width: usize, seed: u64, progress: &dyn Progress) -> Matrix {
    progress.start("graph features", ITERATIONS + 1);
    let terms = ppmi.rows();
    let rank = (width + OVERSAMPLING).min(terms);
    if rank == 0 {
        return Matrix::new(width, Vec::new());
    }
    let transposed = ppmi.transposed(columns);
    let mut random = fastrand::Rng::with_seed(seed);
    // One column per term, so that a term's numbers lie together.
    let mut left = DMatrix::from_fn(rank, terms, |_, _| random.f32() - 0.5);
    for _ in 0..=ITERATIONS {
        let right = multiply(&transposed, &left);
        left = multiply(ppmi, &principal_axes(&right, -1.0));
        progress.advance(1);
    }
    let vectors = principal_axes(&left, -0.5);
    // In a real graph the first axis only says how common a term is, and would make common terms match everything.
    let first = usize::from(terms > rank);
    let padded = vectors
        .column_iter()
        .flat_map(|vector| (first..first + width).map(move |axis| if axis < rank { vector[axis] } else { 0.0 }));
    Matrix::new(width, padded.collect()).normalised()
}

fn multiply(sparse: &Sparse, dense: &DMatrix<f32>) -> DMatrix<f32> {
    let (rank, values) = (dense.nrows(), dense.as_slice());
    let mut product = DMatrix::zeros(rank, sparse.rows());
    product.as_mut_slice().par_chunks_mut(rank).enumerate().for_each(|(row, sum)| {
        for (column, weight) in sparse.row(row as u32) {
            add_scaled(sum, &values[column as usize * rank..][..rank], weight);
        }
    });
    product
}

/// Rotates `vectors` onto their principal axes, strongest first, and scales each axis by its singular
/// value to the given power: -1 makes the axes orthonormal.
fn principal_axes(vectors: &DMatrix<f32>, power: f64) -> DMatrix<f32> {
    let eigen = (vectors * vectors.transpose()).cast::<f64>().symmetric_eigen();
    let mut order: Vec<usize> = (0..vectors.nrows()).collect();
    order.sort_by(|&a, &b| eigen.eigenvalues[b].total_cmp(&eigen.eigenvalues[a]));
    let rounding = eigen.eigenvalues.max() * 1e-6;
    let scale =
        |axis: usize| if eigen.eigenvalues[axis] > rounding { eigen.eigenvalues[axis].powf(power / 2.0) } else { 0.0 };
    let rotation = DMatrix::from_fn(order.len(), order.len(), |to, from| {
        (eigen.eigenvectors[(from, order[to])] * scale(order[to])) as f32
    });
    rotation * vectors
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::io::Silent;
    use crate::math::dot;

    #[test]
    fn shared_neighbours_make_equal_vectors() {
        let rows = vec![vec![(2, 1.0)], vec![(2, 3.0)], vec![(0, 1.0), (1, 3.0)], vec![]];
        let vectors = embed(&Sparse::from_rows(rows), 4, 8, 0, &Silent);
        assert!((dot(vectors.row(0), vectors.row(1)) - 1.0).abs() < 1e-4);
        assert!(dot(vectors.row(0), vectors.row(2)).abs() < 1e-3);
        assert_eq!(vectors.row(3), [0.0; 8]);
    }
}
