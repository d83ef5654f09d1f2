//! Embedding tables. Burn has no embedding bag and no sparse update, so tables stay on the host:
//! a batch's pooled vectors go to the device, and their gradient comes back to the rows that made them.

use fastrand::Rng;
use rayon::prelude::*;

use super::nn::uniform;
use crate::io::Rows;
use crate::math::{Matrix, Quantised, Vectors, add_scaled, dot};
use crate::text::Vocabulary;

/// Table rows to be averaged or summed, a list for each output vector.
#[derive(Default)]
pub struct Bags {
    rows: Vec<u32>,
    /// Where each bag ends, and the weight of each of its rows.
    ends: Vec<(usize, f32)>,
}

impl Bags {
    pub fn push_sum(&mut self, rows: impl IntoIterator<Item = u32>) {
        self.rows.extend(rows);
        self.ends.push((self.rows.len(), 1.0));
    }

    pub fn push_mean(&mut self, rows: impl IntoIterator<Item = u32>) {
        let start = self.rows.len();
        self.rows.extend(rows);
        self.ends.push((self.rows.len(), 1.0 / (self.rows.len() - start).max(1) as f32));
    }

    pub fn append(&mut self, other: Self) {
        let start = self.rows.len();
        self.rows.extend(other.rows);
        self.ends.extend(other.ends.into_iter().map(|(end, weight)| (start + end, weight)));
    }

    fn get(&self, bag: usize) -> (&[u32], f32) {
        let (start, (end, weight)) = (bag.checked_sub(1).map_or(0, |before| self.ends[before].0), self.ends[bag]);
        (&self.rows[start..end], weight)
    }

    fn iter(&self) -> impl Iterator<Item = (&[u32], f32)> + Clone {
        (0..self.ends.len()).map(|bag| self.get(bag))
    }

    /// The bags' vectors, `per_row` of them side by side in each row.
    pub fn pool(&self, table: &impl Vectors, per_row: usize) -> Matrix {
        const NUMBERS_PER_TASK: usize = 1 << 15;
        let width = table.width();
        let mut values = vec![0.0; self.ends.len() * width];
        values.par_chunks_mut(width).with_min_len(NUMBERS_PER_TASK / width).enumerate().for_each(|(bag, sum)| {
            let (rows, weight) = self.get(bag);
            rows.iter().for_each(|&row| table.add_to(sum, row, weight));
        });
        Matrix::new(width * per_row, values)
    }
}

/// A table in training, under Adagrad with one accumulator a row.
pub struct Table {
    width: usize,
    values: Vec<f32>,
    squares: Vec<f32>,
}

impl Table {
    pub fn new(start: Matrix) -> Self {
        Self { width: start.width(), squares: vec![0.0; start.rows()], values: start.into_values() }
    }

    /// A row for each feature of `vocabulary`: the seed's, zeros where the seed lacks it, or random without a seed.
    pub fn seeded(
        vocabulary: &Vocabulary,
        width: usize,
        seed: Option<(&Vocabulary, &Quantised)>,
        bound: f32,
        random: &mut Rng,
    ) -> Self {
        let mut row = |key| match seed {
            Some((known, table)) => known.row(key).map_or_else(|| vec![0.0; width], |row| table.vector(row)),
            None => uniform(width, bound, random),
        };
        Self::new(Matrix::from_rows(width, vocabulary.keys().iter().map(|&key| row(key))))
    }

    /// Takes each batch's bags with the gradient of their pooled vectors.
    pub fn update(&mut self, batches: &[(Bags, Option<Matrix>)], rate: f32) {
        const ROWS_PER_TASK: usize = 256;
        let width = self.width;
        let with_gradient = batches.iter().filter_map(|(bags, gradient)| Some((bags, gradient.as_ref()?)));
        let bags: Vec<_> =
            with_gradient.flat_map(|(bags, gradient)| bags.iter().zip(gradient.values().chunks(width))).collect();
        let uses = Rows::grouped(
            self.squares.len(),
            bags.iter().zip(0..).flat_map(|(((rows, _), _), bag)| rows.iter().map(move |&row| (row, bag))),
        );
        let tasks = self.values.par_chunks_mut(ROWS_PER_TASK * width).zip(self.squares.par_chunks_mut(ROWS_PER_TASK));
        tasks.enumerate().for_each(|(task, (values, squares))| {
            let mut sum = vec![0.0; width];
            for ((values, square), row) in values.chunks_mut(width).zip(squares).zip((task * ROWS_PER_TASK) as u32..) {
                let uses: &[u32] = uses.get(row);
                if !uses.is_empty() {
                    sum.fill(0.0);
                    uses.iter()
                        .map(|&bag| bags[bag as usize])
                        .for_each(|((_, weight), gradient)| add_scaled(&mut sum, gradient, weight));
                    *square += dot(&sum, &sum) / width as f32;
                    add_scaled(values, &sum, -rate / (square.sqrt() + 1e-9));
                }
            }
        });
    }

    pub fn freeze(&self, top_level: i8) -> Quantised {
        Quantised::with_levels(&self.values, self.width, top_level)
    }
}

impl Vectors for Table {
    fn width(&self) -> usize {
        self.width
    }

    fn add_to(&self, sum: &mut [f32], row: u32, scale: f32) {
        add_scaled(sum, &self.values[row as usize * self.width..][..self.width], scale);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::nn::assert_close;

    #[test]
    fn pools_and_updates_by_hand() {
        let mut table = Table::new(Matrix::new(2, vec![1.0, 2.0, 3.0, 6.0, 9.0, 9.0]));
        let mut bags = Bags::default();
        bags.push_mean([0, 1]);
        bags.push_sum([1]);
        assert_close(bags.pool(&table, 1).values(), &[2.0, 4.0, 3.0, 6.0]);
        // Row 0 gets (1, -1) and row 1 gets (1, 7), whose root mean squares are 1 and 5.
        table.update(&[(bags, Some(Matrix::new(2, vec![2.0, -2.0, 0.0, 8.0])))], 0.5);
        assert_close(&table.values, &[0.5, 2.5, 2.9, 5.3, 9.0, 9.0]);
    }
}
