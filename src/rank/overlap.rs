//! How far two terms' observed contexts overlap: the cosine of their rows of PPMI.

use super::Observed;
use crate::io::{Array, Rows, in_parallel};
use crate::math::with_zeros;
use crate::stored_fields;

/// PPMI is kept in sixteenths, which one byte holds up to nine million times chance.
const STEPS: f32 = 16.0;

#[derive(Clone)]
pub struct Overlaps {
    /// One for each of the observed neighbours.
    weights: Rows<u8>,
    lengths: Array<f32>,
}
stored_fields!(Overlaps { weights, lengths });

impl Overlaps {
    pub fn new(observed: &Observed) -> Self {
        let steps = |term| Vec::from_iter(observed.contexts(term).map(|(_, ppmi)| (ppmi * STEPS + 0.5) as u8));
        let weights: Rows<u8> = in_parallel(observed.neighbours.rows(), steps).collect();
        let length =
            |row: &[u8]| (row.iter().map(|&weight| u32::from(weight).pow(2)).sum::<u32>().max(1) as f32).sqrt();
        Self { lengths: weights.iter().map(length).collect(), weights }
    }

    /// A term's cosine with each of some others. It is zero where either is not in the graph.
    pub fn cosines(
        &self,
        observed: &Observed,
        term: Option<u32>,
        others: impl Iterator<Item = Option<u32>>,
    ) -> Vec<f32> {
        let Some(term) = term else { return others.map(|_| 0.0).collect() };
        let row = |term| {
            observed.neighbours.columns(term).iter().map(|&context| context as usize).zip(self.weights.get(term))
        };
        with_zeros(self.lengths.len(), |own| {
            row(term).for_each(|(context, &weight)| own[context] = f32::from(weight));
            // Whole numbers can be added in any order, and so several at a time.
            let shared = |other| {
                row(other).map(|(context, &weight)| own[context] as i32 * i32::from(weight)).sum::<i32>() as f32
            };
            let cosine = |other: u32| shared(other) / (self.lengths[term as usize] * self.lengths[other as usize]);
            let cosines = others.map(|other| other.map_or(0.0, cosine)).collect();
            row(term).for_each(|(context, _)| own[context] = 0.0);
            cosines
        })
    }
}
