//! Signals as a curator reads them, and each one's share of a score.

use anyhow::Result;
use serde::Serialize;

use crate::math::Matrix;
use crate::model::Fusion;

/// A few adjacent columns of a pair's measurements that say one thing.
pub struct Signal {
    pub name: &'static str,
    /// One for each column: its weight before training.
    pub priors: &'static [f32],
    /// The columns in plain words.
    pub describe: fn(&[f32]) -> String,
}

pub fn priors(signals: &[Signal]) -> Vec<f32> {
    signals.iter().flat_map(|signal| signal.priors).copied().collect()
}

pub fn columns(signals: &[Signal]) -> usize {
    signals.iter().map(|signal| signal.priors.len()).sum()
}

/// The first phrase whose floor `value` reaches, or else `otherwise`.
pub fn grade(value: f32, phrases: &[(f32, &str)], otherwise: &str) -> String {
    phrases.iter().find(|&&(floor, _)| value >= floor).map_or(otherwise, |&(_, phrase)| phrase).to_owned()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    Surface,
    Context,
}

/// What one signal adds to a pair's weighted sum, beside that of a typical candidate.
#[derive(Clone, Debug, Serialize)]
pub struct Share {
    pub signal: &'static str,
    pub side: Side,
    pub reading: String,
    pub share: f32,
}

/// The weighted sum of a typical candidate, and the signals' shares, largest first. They add up to the pair's sum.
/// Shares are Shapley values over a fixed sample of orders in which the signals take the pair's values.
pub fn shares(signals: &[(Side, &Signal)], row: &[f32], fusion: &Fusion) -> Result<(f32, Vec<Share>)> {
    const ORDERS: usize = 16;
    let mut end = 0;
    let spans: Vec<_> = signals
        .iter()
        .map(|(_, signal)| {
            end += signal.priors.len();
            end - signal.priors.len()..end
        })
        .collect();
    let (mut random, mut order) = (fastrand::Rng::with_seed(0), Vec::from_iter(0..signals.len()));
    let (mut rows, mut changed) = (fusion.typical().to_vec(), Vec::new());
    for round in 0..ORDERS {
        if round % 2 == 0 {
            random.shuffle(&mut order)
        } else {
            order.reverse()
        }
        let mut partial = fusion.typical().to_vec();
        for &signal in &order {
            partial[spans[signal].clone()].copy_from_slice(&row[spans[signal].clone()]);
            rows.extend_from_slice(&partial);
            changed.push(signal);
        }
    }
    let sums: Vec<f32> = fusion.scores(&Matrix::new(row.len(), rows))?.iter().map(|scores| scores.sum()).collect();
    let describe = |(&(side, signal), span): (&(Side, &Signal), std::ops::Range<usize>)| Share {
        signal: signal.name,
        side,
        reading: (signal.describe)(&row[span]),
        share: 0.0,
    };
    let mut shares: Vec<Share> = signals.iter().zip(spans).map(describe).collect();
    for (step, &signal) in changed.iter().enumerate() {
        let before = if step % signals.len() == 0 { sums[0] } else { sums[step] };
        shares[signal].share += (sums[step + 1] - before) / ORDERS as f32;
    }
    shares.sort_by(|a, b| b.share.abs().total_cmp(&a.share.abs()));
    Ok((sums[0], shares))
}
