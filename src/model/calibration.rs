//! The rising curve that turns a weighted sum into a probability.

use nalgebra::{SMatrix, SVector};

use crate::io::Array;
use crate::stored_fields;

/// The curve that the fusion is trained through: `sigmoid(SLOPE · (sum − EVEN_SUM))`.
pub const SLOPE: f32 = 20.0;
pub const EVEN_SUM: f32 = 0.65;
/// The logits at which that curve is corrected are the whole numbers from here.
const FIRST_KNOT: f32 = -4.0;
const KNOTS: usize = 9;
/// How firmly a few examples are held to no correction, and to the same one as their neighbours.
const CAUTION: f64 = 0.5;
const SMOOTHNESS: f64 = 8.0;

/// A correction of the training curve's logit: linear between the knots, and level beyond them.
#[derive(Clone)]
pub struct Calibration {
    shifts: Array<f32>,
}
stored_fields!(Calibration { shifts });

impl Default for Calibration {
    fn default() -> Self {
        Self { shifts: vec![0.0; KNOTS].into() }
    }
}

/// Each knot's weight at a logit.
fn blend(logit: f32) -> SVector<f64, KNOTS> {
    let place = (logit - FIRST_KNOT).clamp(0.0, (KNOTS - 1) as f32);
    SVector::from_fn(|knot, _| f64::from(1.0 - (place - knot as f32).abs()).max(0.0))
}

fn corrected(logit: f32, shifts: &SVector<f64, KNOTS>) -> f64 {
    (1.0 + (-f64::from(logit) - blend(logit).dot(shifts)).exp()).recip()
}

impl Calibration {
    pub fn probability(&self, logit: f32) -> f32 {
        corrected(logit, &SVector::<f32, KNOTS>::from_column_slice(&self.shifts).cast()) as f32
    }

    /// By Newton's method, from logits with their weights and whether each was right.
    pub fn fit(examples: impl Iterator<Item = (f32, f32, bool)>) -> Self {
        let examples: Vec<_> = examples.filter(|&(logit, _, _)| logit >= FIRST_KNOT).collect();
        let steps = SMatrix::<f64, KNOTS, KNOTS>::from_fn(|row, knot| {
            if row == 0 { 0.0 } else { f64::from(knot == row) - f64::from(knot + 1 == row) }
        });
        let prior = SMatrix::identity() * CAUTION + steps.transpose() * steps * SMOOTHNESS;
        let mut shifts = SVector::<f64, KNOTS>::zeros();
        for _ in 0..12 {
            let (mut gradient, mut curvature) = (prior * shifts, prior);
            for &(logit, weight, right) in &examples {
                let (knots, probability, weight) = (blend(logit), corrected(logit, &shifts), f64::from(weight));
                gradient += knots * (weight * (probability - f64::from(right)));
                curvature += knots * knots.transpose() * (weight * probability * (1.0 - probability));
            }
            // Capped, since a full step can overshoot where the examples are almost all on one side.
            shifts -= curvature
                .cholesky()
                .map_or(SVector::zeros(), |curvature| curvature.solve(&gradient))
                .cap_magnitude(1.0);
        }
        // A higher sum must stay a higher score.
        (1..KNOTS).for_each(|knot| shifts[knot] = shifts[knot].max(shifts[knot - 1] - 0.8));
        Self { shifts: shifts.iter().map(|&shift| shift as f32).collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fits_observed_rates() {
        let rates = [(-1.0, 0.1), (0.0, 0.2), (1.0, 0.9)];
        let examples =
            rates.iter().flat_map(|&(logit, rate)| [(logit, rate * 1e5, true), (logit, (1.0 - rate) * 1e5, false)]);
        let calibration = Calibration::fit(examples);
        assert!(rates.iter().all(|&(logit, rate)| (calibration.probability(logit) - rate).abs() < 0.005));
    }
}
