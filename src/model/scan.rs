//! Finding like vectors: exactly for queries, and roughly for picking hard training examples.

use anyhow::Result;
use burn::tensor::Tensor;
use fastrand::Rng;

use super::Device;
use super::nn::{download, upload};
use crate::math::{Matrix, Vectors, add_scaled, dot};

/// Keeps a block well under the 128 MiB that every wgpu adapter allows a tensor.
const BLOCK_VALUES: usize = 1 << 23;

/// Vectors held on a device, to be multiplied with queries.
pub struct Scan {
    blocks: Vec<Tensor<2>>,
    device: Device,
}

impl Scan {
    pub fn new(vectors: &Matrix, device: &Device) -> Self {
        let width = vectors.width();
        let blocks = vectors.values().chunks(BLOCK_VALUES / width * width);
        Self {
            blocks: blocks.map(|block| upload(Matrix::new(width, block.to_vec()), device).t()).collect(),
            device: device.clone(),
        }
    }

    /// For each query, its dot product with every vector.
    pub fn scores(&self, queries: Matrix) -> Result<Vec<Vec<f32>>> {
        let mut scores = vec![Vec::new(); queries.rows()];
        if !scores.is_empty() {
            let queries = upload(queries, &self.device);
            for block in &self.blocks {
                let part = download(queries.clone().matmul(block.clone()))?;
                scores.iter_mut().zip(part.iter()).for_each(|(all, part)| all.extend_from_slice(part));
            }
        }
        Ok(scores)
    }
}

/// Parts the rows into groups of like vectors, of at most `size`, by halving along the main direction of spread.
pub fn neighbourhoods(vectors: &Matrix, size: usize, random: &mut Rng) -> Vec<Vec<u32>> {
    halve(vectors, (0..vectors.rows() as u32).collect(), size, random.fork())
}

fn halve(vectors: &Matrix, rows: Vec<u32>, size: usize, mut random: Rng) -> Vec<Vec<u32>> {
    const SAMPLE: usize = 128;
    if rows.len() <= size {
        return vec![rows];
    }
    let mut sample: Vec<&[f32]> =
        (0..SAMPLE.min(rows.len())).map(|_| vectors.row(rows[random.usize(..rows.len())])).collect();
    let mut direction = sample[0].to_vec();
    for _ in 0..3 {
        sample.sort_by_cached_key(|vector| (dot(vector, &direction) * 1e4) as i64);
        direction.fill(0.0);
        let half = sample.len() / 2;
        for (low, high) in sample.iter().zip(&sample[half..]).take(half) {
            add_scaled(&mut direction, high, 1.0);
            add_scaled(&mut direction, low, -1.0);
        }
    }
    let mut along: Vec<(f32, u32)> = rows.iter().map(|&row| (dot(vectors.row(row), &direction), row)).collect();
    let middle = along.len() / 2;
    along.select_nth_unstable_by(middle, |a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    let side = |part: &[(f32, u32)], random| halve(vectors, part.iter().map(|&(_, row)| row).collect(), size, random);
    let other = random.fork();
    let (mut low, high) = rayon::join(|| side(&along[..middle], random), || side(&along[middle..], other));
    low.extend(high);
    low
}
