//! Rough groups of like vectors, from which hard training examples are picked.

use fastrand::Rng;

use crate::math::{Matrix, add_scaled, dot};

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
