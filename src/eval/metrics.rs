use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::text::fold;

pub const CUTOFF: usize = 100;

/// `ranks` are those of the wanted items that were found, ascending from 1.
pub fn average_precision(ranks: &[usize], wanted: usize, cutoff: usize) -> f32 {
    ranks
        .iter()
        .take_while(|&&rank| rank <= cutoff)
        .zip(1..)
        .fold(0.0, |sum, (&rank, found)| sum + found as f32 / rank as f32)
        / wanted as f32
}

/// The SurfCon authors' test: an edit distance of at least 0.8 of the longer string, and other words.
pub fn is_dissimilar(a: &str, b: &str) -> bool {
    let (a, b) = (fold(a), fold(b));
    let longer = a.chars().count().max(b.chars().count());
    5 * crate::text::levenshtein(&a, &b) >= 4 * longer
        && a.split(' ').collect::<BTreeSet<_>>() != b.split(' ').collect()
}

/// A mean with its 95% interval.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Estimate {
    pub mean: f32,
    pub low: f32,
    pub high: f32,
}

impl Estimate {
    /// By 1,000 seeded resamples of the values.
    pub fn bootstrap(values: &[f32]) -> Self {
        let (mut random, count) = (fastrand::Rng::with_seed(0), values.len() as f32);
        let mut means: Vec<f32> = (0..1000)
            .map(|_| values.iter().map(|_| values[random.usize(..values.len())]).sum::<f32>() / count)
            .collect();
        means.sort_by(f32::total_cmp);
        Self { mean: values.iter().sum::<f32>() / count, low: means[25], high: means[974] }
    }
}

/// The pairs whose scores fell in one range.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Bin {
    pub pairs: usize,
    pub mean_score: f32,
    /// The share that are synonyms.
    pub right: f32,
}

/// Expected calibration error, over the pairs scored 0.1 or more, in ten bins of equal width.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Calibration {
    pub error: f32,
    pub bins: [Bin; 10],
}

impl Calibration {
    pub fn new(predictions: impl Iterator<Item = (f32, bool)>) -> Self {
        let mut bins = [Bin::default(); 10];
        for (score, right) in predictions.filter(|&(score, _)| score >= 0.1) {
            let bin = &mut bins[(((score - 0.1) / 0.09) as usize).min(9)];
            bin.pairs += 1;
            bin.mean_score += (score - bin.mean_score) / bin.pairs as f32;
            bin.right += (f32::from(right) - bin.right) / bin.pairs as f32;
        }
        let pairs = bins.iter().map(|bin| bin.pairs).sum::<usize>().max(1) as f32;
        Self {
            error: bins.iter().map(|bin| bin.pairs as f32 * (bin.mean_score - bin.right).abs()).sum::<f32>() / pairs,
            bins,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn metrics_by_hand() {
        // (1/1 + 2/4) / 4: the third is past the cutoff and the fourth was not found.
        assert_eq!(average_precision(&[1, 4, 101], 4, CUTOFF), 0.375);
        assert!(is_dissimilar("aki", "acute kidney injury") && !is_dissimilar("growth delay", "delay growth"));
        // Two pairs at 0.9 are half right, two at 0.2 are wrong, and 0.05 is left out.
        let calibration =
            Calibration::new([(0.9, true), (0.9, false), (0.2, false), (0.2, false), (0.05, true)].into_iter());
        assert!((calibration.error - 0.3).abs() < 1e-6);
        // A fair coin's standard error over 400 throws is 0.025.
        let estimate = Estimate::bootstrap(&[0.0, 1.0].repeat(200));
        assert!(estimate.mean == 0.5 && (estimate.high - estimate.low - 0.098).abs() < 0.012);
    }
}
