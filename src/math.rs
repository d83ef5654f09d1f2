//! Dense vectors in host memory: what is looked up, summed and selected between tensor operations.

use rayon::prelude::*;

use crate::io::Array;
use crate::stored_fields;

pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    // Separate sums let the compiler use vector instructions, and give one result whichever it picks.
    pulp::Arch::new().dispatch(
        #[inline(always)]
        || {
            let ((a_lanes, a_rest), (b_lanes, b_rest)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
            let mut sums = [0.0; 16];
            for (a, b) in a_lanes.iter().zip(b_lanes) {
                for lane in 0..16 {
                    sums[lane] += a[lane] * b[lane];
                }
            }
            sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
        },
    )
}

pub fn add_scaled<T: Copy + Into<f32>>(sum: &mut [f32], values: &[T], scale: f32) {
    pulp::Arch::new().dispatch(
        #[inline(always)]
        || {
            for (sum, &value) in sum.iter_mut().zip(values) {
                *sum += scale * value.into();
            }
        },
    );
}

/// Scales to length one; zeros stay zeros.
pub fn normalise(vector: &mut [f32]) {
    let scale = dot(vector, vector).sqrt().max(1e-12).recip();
    vector.iter_mut().for_each(|value| *value *= scale);
}

pub fn softmax(logits: &[f32]) -> Vec<f32> {
    let most = logits.iter().copied().fold(f32::MIN, f32::max);
    let odds: Vec<f32> = logits.iter().map(|logit| (logit - most).exp()).collect();
    let total: f32 = odds.iter().sum();
    odds.into_iter().map(|odd| odd / total).collect()
}

/// The `k` highest scores with their places, best first; ties go to the lower place.
pub fn top_k(scores: impl IntoIterator<Item = (u32, f32)>, k: usize) -> Vec<(u32, f32)> {
    if k == 0 {
        return Vec::new();
    }
    let order = |a: &(u32, f32), b: &(u32, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
    let (mut best, mut floor) = (Vec::new(), f32::NEG_INFINITY);
    scores.into_iter().for_each(|entry| {
        if entry.1 >= floor {
            best.push(entry);
            if best.len() > k.saturating_mul(2) {
                floor = best.select_nth_unstable_by(k - 1, order).1.1;
                best.truncate(k);
            }
        }
    });
    best.sort_unstable_by(order);
    best.truncate(k);
    best
}

/// Scores with their places.
pub fn placed(scores: &[f32]) -> impl Iterator<Item = (u32, f32)> + use<'_> {
    scores.iter().enumerate().map(|(place, &score)| (place as u32, score))
}

/// Vectors of one width, in either precision.
pub trait Vectors: Sync {
    fn width(&self) -> usize;
    fn add_to(&self, sum: &mut [f32], row: u32, scale: f32);

    fn vector(&self, row: u32) -> Vec<f32> {
        let mut vector = vec![0.0; self.width()];
        self.add_to(&mut vector, row, 1.0);
        vector
    }

    fn gather(&self, rows: &[u32]) -> Matrix {
        let mut values = vec![0.0; rows.len() * self.width()];
        values.chunks_mut(self.width()).zip(rows).for_each(|(sum, &row)| self.add_to(sum, row, 1.0));
        Matrix::new(self.width(), values)
    }
}

#[derive(Clone)]
pub struct Matrix {
    width: usize,
    values: Array<f32>,
}
stored_fields!(Matrix { width, values });

impl Matrix {
    pub fn new(width: usize, values: Vec<f32>) -> Self {
        Self { width, values: values.into() }
    }

    pub fn from_rows<R: AsRef<[f32]>>(width: usize, rows: impl IntoIterator<Item = R>) -> Self {
        let mut values = Vec::new();
        rows.into_iter().for_each(|row| values.extend_from_slice(row.as_ref()));
        Self::new(width, values)
    }

    /// One block under another.
    pub fn stacked(width: usize, blocks: &[Self]) -> Self {
        Self::from_rows(width, blocks.iter().map(Self::values))
    }

    pub fn rows(&self) -> usize {
        self.values.len() / self.width
    }

    pub fn row(&self, row: u32) -> &[f32] {
        &self.values[row as usize * self.width..][..self.width]
    }

    pub fn iter(&self) -> std::slice::ChunksExact<'_, f32> {
        self.values.chunks_exact(self.width)
    }

    pub fn values(&self) -> &[f32] {
        &self.values
    }

    pub fn into_values(self) -> Vec<f32> {
        match self.values {
            Array::Owned(values) => std::sync::Arc::unwrap_or_clone(values),
            mapped => mapped.to_vec(),
        }
    }

    pub fn normalised(self) -> Self {
        let (width, mut values) = (self.width, self.into_values());
        values.chunks_mut(width).for_each(normalise);
        Self::new(width, values)
    }
}

impl Vectors for Matrix {
    fn width(&self) -> usize {
        self.width
    }

    fn add_to(&self, sum: &mut [f32], row: u32, scale: f32) {
        add_scaled(sum, self.row(row), scale);
    }
}

/// Vectors at one byte a number, with a scale per row.
#[derive(Clone)]
pub struct Quantised {
    width: usize,
    levels: Array<i8>,
    scales: Array<f32>,
}
stored_fields!(Quantised { width, levels, scales });

impl Quantised {
    pub fn new(matrix: &Matrix) -> Self {
        Self::with_levels(&matrix.values, matrix.width, i8::MAX)
    }

    /// Uses only the levels from `-top` to `top`. Fewer levels compress better.
    pub fn with_levels(values: &[f32], width: usize, top: i8) -> Self {
        let mut levels = vec![0; values.len()];
        let rows = levels.par_chunks_mut(width).zip(values.par_chunks(width));
        let scales: Vec<f32> = rows
            .map(|(levels, row)| {
                let scale = row.iter().fold(f32::MIN_POSITIVE, |most, value| most.max(value.abs() / f32::from(top)));
                levels.iter_mut().zip(row).for_each(|(level, value)| *level = (value / scale).round() as i8);
                scale
            })
            .collect();
        Self { width, levels: levels.into(), scales: scales.into() }
    }

    /// One block under another.
    pub fn stacked(width: usize, blocks: &[Self]) -> Self {
        let levels = blocks.iter().map(|block| &*block.levels).collect::<Vec<_>>().concat();
        Self {
            width,
            levels: levels.into(),
            scales: blocks.iter().flat_map(|block| block.scales.iter().copied()).collect(),
        }
    }

    pub fn rows(&self) -> usize {
        self.scales.len()
    }

    pub fn to_matrix(&self) -> Matrix {
        self.gather(&(0..self.rows() as u32).collect::<Vec<_>>())
    }
}

impl Vectors for Quantised {
    fn width(&self) -> usize {
        self.width
    }

    fn add_to(&self, sum: &mut [f32], row: u32, scale: f32) {
        add_scaled(sum, &self.levels[row as usize * self.width..][..self.width], scale * self.scales[row as usize]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn top_k_equals_a_full_sort() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let scores: Vec<f32> = (0..random.usize(..80)).map(|_| f32::from(random.u8(..9))).collect();
            let (k, mut sorted) = (random.usize(..20), placed(&scores).collect::<Vec<_>>());
            sorted.sort_by(|a, b| b.1.total_cmp(&a.1));
            sorted.truncate(k);
            assert_eq!(top_k(placed(&scores), k), sorted);
        }
    }
}
