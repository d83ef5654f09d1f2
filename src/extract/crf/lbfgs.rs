//! L-BFGS (Nocedal 1980), orthant-wise where there is an L1 penalty (Andrew and Gao 2007).
//!
//! It is written here, and not taken from a crate, to run on all cores and to start from a diagonal estimate of the
//! curvature: features differ a millionfold in frequency, and that saves most of the iterations.

use std::collections::VecDeque;

use rayon::prelude::*;

use crate::math;

const HISTORY: usize = 6;
/// Progress is judged over so many iterations.
const PERIOD: usize = 5;
const CHUNK: usize = 1 << 14;
const HALVINGS: usize = 20;
/// The share of the promised decrease that a step must achieve.
const ARMIJO: f64 = 1e-4;

pub struct Problem<'a> {
    /// Fills in the gradient of the smooth part of the objective, and returns its value.
    pub evaluate: &'a mut dyn FnMut(&[f32], &mut [f32]) -> f64,
    pub l1: f32,
    /// The inverse of each coordinate's curvature, up to a common factor.
    pub ease: &'a [f32],
}

/// A step, the change in the gradient over it, and their product.
type Memory = (Vec<f32>, Vec<f32>, f64);

/// Returns the point and its value, once a period has gained less than `tolerance` of the value or `go_on` says no.
pub fn minimise(problem: Problem, tolerance: f64, mut go_on: impl FnMut(f64) -> bool) -> (Vec<f32>, f64) {
    let Problem { evaluate, l1, ease } = problem;
    let [mut point, mut gradient, mut trial, mut trial_gradient, mut slope, mut direction] =
        [(); 6].map(|()| vec![0.0; ease.len()]);
    let (mut values, mut history) = (vec![evaluate(&point, &mut gradient)], VecDeque::<Memory>::new());
    loop {
        let value = values[values.len() - 1];
        let has_settled = values.len() > PERIOD && values[values.len() - 1 - PERIOD] - value < tolerance * value;
        if has_settled || !go_on(value) {
            return (point, value);
        }
        fill(&mut slope, |at| match point[at] {
            0.0 => gradient[at].signum() * (gradient[at].abs() - l1).max(0.0),
            weight => gradient[at] + l1 * weight.signum(),
        });
        uphill(&mut direction, &slope, &history, ease);
        let mut step = if history.is_empty() { dot(&direction, &direction).sqrt().recip() as f32 } else { 1.0 };
        let found = (0..HALVINGS).find_map(|_| {
            fill(&mut trial, |at| {
                let moved = point[at] - step * direction[at];
                let orthant = if point[at] == 0.0 { -slope[at] } else { point[at] };
                if l1 > 0.0 && moved * orthant <= 0.0 { 0.0 } else { moved }
            });
            step /= 2.0;
            let promised = sum(ease.len(), |at| slope[at] * (trial[at] - point[at]));
            let reached = evaluate(&trial, &mut trial_gradient) + f64::from(l1) * sum(ease.len(), |at| trial[at].abs());
            (promised < 0.0 && reached <= value + ARMIJO * promised).then_some(reached)
        });
        let Some(reached) = found else {
            if history.is_empty() {
                return (point, value);
            }
            history.clear();
            continue;
        };
        let oldest = if history.len() == HISTORY { history.pop_front() } else { None };
        let (mut moved, mut change, _) = oldest.unwrap_or_else(|| (vec![0.0; ease.len()], vec![0.0; ease.len()], 0.0));
        fill(&mut moved, |at| trial[at] - point[at]);
        // Weights that the penalty holds at zero say nothing about the curvature where the others move.
        fill(&mut change, |at| if moved[at] == 0.0 { 0.0 } else { trial_gradient[at] - gradient[at] });
        // Partial labels make the objective non-convex, and such a step is not remembered.
        let product = dot(&moved, &change);
        history.extend((product > 0.0).then_some((moved, change, product)));
        std::mem::swap(&mut point, &mut trial);
        std::mem::swap(&mut gradient, &mut trial_gradient);
        values.push(reached);
    }
}

/// The two-loop recursion: the slope times the estimated inverse Hessian.
fn uphill(direction: &mut [f32], slope: &[f32], history: &VecDeque<Memory>, ease: &[f32]) {
    fill(direction, |at| slope[at]);
    let mut shares = Vec::new();
    for (moved, change, product) in history.iter().rev() {
        let share = dot(moved, direction) / product;
        add_scaled(direction, change, -share);
        shares.push(share);
    }
    let scale = history
        .back()
        .map_or(1.0, |(_, change, product)| product / sum(ease.len(), |at| change[at] * change[at] * ease[at]));
    direction.par_iter_mut().with_min_len(CHUNK).zip(ease).for_each(|(value, ease)| *value *= scale as f32 * ease);
    for ((moved, change, product), share) in history.iter().zip(shares.into_iter().rev()) {
        add_scaled(direction, moved, share - dot(change, direction) / product);
    }
}

fn fill(values: &mut [f32], value: impl Fn(usize) -> f32 + Sync) {
    let chunks = values.par_chunks_mut(CHUNK).enumerate();
    chunks.for_each(|(chunk, values)| values.iter_mut().zip(chunk * CHUNK..).for_each(|(slot, at)| *slot = value(at)));
}

/// Chunks are added in order, so that the result does not depend on the threads.
fn by_chunks(length: usize, part: impl Fn(std::ops::Range<usize>) -> f32 + Sync) -> f64 {
    let chunks =
        (0..length.div_ceil(CHUNK)).into_par_iter().map(|chunk| part(chunk * CHUNK..length.min((chunk + 1) * CHUNK)));
    chunks.collect::<Vec<_>>().into_iter().map(f64::from).sum()
}

fn sum(length: usize, term: impl Fn(usize) -> f32 + Sync) -> f64 {
    by_chunks(length, |chunk| chunk.map(&term).sum())
}

pub fn dot(a: &[f32], b: &[f32]) -> f64 {
    by_chunks(a.len(), |chunk| math::dot(&a[chunk.clone()], &b[chunk]))
}

pub fn add_scaled(sum: &mut [f32], values: &[f32], scale: f64) {
    sum.par_chunks_mut(CHUNK)
        .zip(values.par_chunks(CHUNK))
        .for_each(|(sum, values)| math::add_scaled(sum, values, scale as f32));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_l1_penalty_shrinks_and_zeroes() {
        let (centre, steepness) = ([3.0, -2.0, 0.2, 0.0], [1.0, 50.0, 1.0, 4.0]);
        let mut evaluate = |point: &[f32], gradient: &mut [f32]| {
            (0..4).for_each(|at| gradient[at] = steepness[at] * (point[at] - centre[at]));
            (0..4).map(|at| f64::from(gradient[at] * (point[at] - centre[at]) / 2.0)).sum()
        };
        let (point, _) = minimise(Problem { evaluate: &mut evaluate, l1: 0.5, ease: &[1.0; 4] }, 1e-9, |_| true);
        assert!((point[0] - 2.5).abs() < 1e-3 && (point[1] + 1.99).abs() < 1e-3, "{point:?}");
        assert_eq!(point[2..], [0.0; 2]);
    }
}
