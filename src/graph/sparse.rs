use crate::io::{Array, Rows, in_parallel};
use crate::stored_fields;

/// A sparse matrix, row by row, with each row's columns in ascending order.
#[derive(Clone)]
pub struct Sparse {
    columns: Rows<u32>,
    weights: Array<f32>,
}
stored_fields!(Sparse { columns, weights });

impl Sparse {
    pub fn from_rows(rows: impl IntoIterator<Item = Vec<(u32, f32)>>) -> Self {
        let mut weights = Vec::new();
        let columns = rows.into_iter().map(|mut row| {
            row.sort_unstable_by_key(|&(column, _)| column);
            weights.extend(row.iter().map(|&(_, weight)| weight));
            Vec::from_iter(row.iter().map(|&(column, _)| column))
        });
        Self { columns: columns.collect(), weights: weights.into() }
    }

    /// From `(row, column, weight)` entries whose columns ascend within each row.
    pub fn from_entries(rows: usize, entries: impl Iterator<Item = (u32, u32, f32)> + Clone) -> Self {
        let weights = Rows::grouped(rows, entries.clone().map(|(row, _, weight)| (row, weight)));
        Self {
            columns: Rows::grouped(rows, entries.map(|(row, column, _)| (row, column))),
            weights: weights.into_values(),
        }
    }

    pub fn rows(&self) -> usize {
        self.columns.len()
    }

    pub fn entries(&self) -> usize {
        self.weights.len()
    }

    pub fn row(&self, row: u32) -> impl ExactSizeIterator<Item = (u32, f32)> + Clone + use<'_> {
        self.columns.get(row).iter().copied().zip(self.weights[self.columns.span(row)].iter().copied())
    }

    pub fn columns(&self, row: u32) -> &[u32] {
        self.columns.get(row)
    }

    pub fn get(&self, row: u32, column: u32) -> f32 {
        self.columns.get(row).binary_search(&column).map_or(0.0, |at| self.weights[self.columns.span(row).start + at])
    }

    pub fn map_rows(&self, change: impl Fn(u32, Vec<(u32, f32)>) -> Vec<(u32, f32)> + Sync) -> Self {
        Self::from_rows(in_parallel(self.rows(), |row| change(row, self.row(row).collect())))
    }

    pub fn transposed(&self, columns: usize) -> Self {
        Self::from_entries(
            columns,
            (0..self.rows() as u32).flat_map(|row| self.row(row).map(move |(column, weight)| (column, row, weight))),
        )
    }
}
