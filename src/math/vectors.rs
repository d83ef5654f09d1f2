//! Vectors at full precision and at one byte a number.

use std::ops::Range;

use rayon::prelude::*;

use crate::io::Array;
use crate::stored_fields;

/// Compiles an `#[inline(always)]` closure for each kind of CPU. Unless it is taken as `FnOnce`, a shim stands between.
#[inline(always)]
pub(super) fn vectorised<T>(job: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(job)
}

pub fn dot<T: Copy + Into<f32>>(a: &[T], b: &[f32]) -> f32 {
    // Separate sums let the compiler use vector instructions, and give one result whichever it picks.
    vectorised(
        #[inline(always)]
        || {
            let ((a_lanes, a_rest), (b_lanes, b_rest)) = (a.as_chunks::<32>(), b.as_chunks::<32>());
            let mut sums = [0.0; 32];
            for (a, b) in a_lanes.iter().zip(b_lanes) {
                for lane in 0..32 {
                    sums[lane] += a[lane].into() * b[lane];
                }
            }
            // Seeing the additions below, the compiler would lay the loop above out for them.
            let sums = std::hint::black_box(sums);
            let sums: [f32; 16] = std::array::from_fn(|lane| sums[lane] + sums[lane + 16]);
            let sums: [f32; 4] =
                std::array::from_fn(|lane| (sums[lane] + sums[lane + 8]) + (sums[lane + 4] + sums[lane + 12]));
            sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(&a, b)| a.into() * b).sum::<f32>()
        },
    )
}

pub fn add_scaled<T: Copy + Into<f32>>(sum: &mut [f32], values: &[T], scale: f32) {
    vectorised(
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

    /// Its rows, parted into blocks of these sizes.
    pub fn split(&self, sizes: impl Iterator<Item = usize>) -> Vec<Self> {
        let mut rows = self.iter();
        sizes.map(|size| Self::from_rows(self.width, rows.by_ref().take(size))).collect()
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
        self.values.into_vec()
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
        let rows = levels.par_chunks_mut(width).zip(values.par_chunks(width)).with_min_len(1024);
        let scales: Vec<f32> = rows.map(|(levels, row)| quantise(row, top, levels)).collect();
        Self { width, levels: levels.into(), scales: scales.into() }
    }

    /// Of `rows` vectors that `block` makes a few at a time, in parallel, so that all are never held at full precision.
    pub fn from_blocks<E: Send>(
        rows: usize,
        width: usize,
        block: impl Fn(Range<u32>) -> Result<Matrix, E> + Sync,
    ) -> Result<Self, E> {
        const BLOCK: usize = 512;
        let (mut levels, mut scales) = (vec![0; rows * width], vec![0.0; rows]);
        let blocks = levels.par_chunks_mut(BLOCK * width).zip(scales.par_chunks_mut(BLOCK)).enumerate();
        blocks.try_for_each(|(at, (levels, scales))| {
            let made = block((at * BLOCK) as u32..(at * BLOCK + scales.len()) as u32)?;
            for ((row, levels), scale) in made.iter().zip(levels.chunks_mut(width)).zip(scales) {
                *scale = quantise(row, i8::MAX, levels);
            }
            Ok(())
        })?;
        Ok(Self { width, levels: levels.into(), scales: scales.into() })
    }

    /// Of `rows` vectors that `vector` makes one at a time.
    pub fn from_fn(rows: usize, width: usize, vector: impl Fn(u32) -> Vec<f32> + Sync) -> Self {
        let Ok(made) = Self::from_blocks(rows, width, |rows| Ok::<_, !>(Matrix::from_rows(width, rows.map(&vector))));
        made
    }

    pub fn rows(&self) -> usize {
        self.scales.len()
    }

    pub(super) fn row(&self, row: u32) -> (&[i8], f32) {
        (&self.levels[row as usize * self.width..][..self.width], self.scales[row as usize])
    }

    pub fn dot(&self, row: u32, vector: &[f32]) -> f32 {
        let (levels, scale) = self.row(row);
        dot(levels, vector) * scale
    }

    /// The same directions at length one. Zeros stay zeros.
    pub fn normalised(&self) -> Self {
        let scale = |levels: &[i8]| {
            (levels.iter().map(|&level| i32::from(level).pow(2)).sum::<i32>().max(1) as f32).sqrt().recip()
        };
        Self { scales: self.levels.par_chunks(self.width).map(scale).collect::<Vec<_>>().into(), ..self.clone() }
    }
}

/// Writes a row's levels, from `-top` to `top`, and returns their scale.
pub(super) fn quantise(row: &[f32], top: i8, levels: &mut [i8]) -> f32 {
    vectorised(
        #[inline(always)]
        || {
            // Sizes order as their bits do, and adding 1.5 · 2²³ leaves a rounded number in the low bits.
            // Unlike `max` and `round`, both become vector instructions.
            let most = f32::from_bits(row.iter().map(|value| value.abs().to_bits()).max().unwrap_or(0));
            let scale = (most / f32::from(top)).max(1e-30);
            let step = scale.recip();
            levels
                .iter_mut()
                .zip(row)
                .for_each(|(level, value)| *level = (value * step + 12_582_912.0).to_bits() as i8);
            scale
        },
    )
}

impl Vectors for Quantised {
    fn width(&self) -> usize {
        self.width
    }

    fn add_to(&self, sum: &mut [f32], row: u32, scale: f32) {
        let (levels, own) = self.row(row);
        add_scaled(sum, levels, scale * own);
    }
}
