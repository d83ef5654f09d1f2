//! Fuses a pair's signals: `sum = (1 − γ) · surface + γ · context`, and the score is a logistic function of the sum.
//! Surface signals alone make the surface score, and context signals alone the context score. γ reads both.

use anyhow::Result;
use burn::module::Module;
use burn::tensor::Tensor;
use burn::tensor::activation::{log_sigmoid, sigmoid};
use fastrand::Rng;
use rayon::prelude::*;

use super::Device;
use super::calibration::{Calibration, EVEN_SUM, SLOPE};
use super::nn::{Blank, Mlp, Net, list_net, tensor, upload};
use super::trainer::Trainer;
use crate::io::{Array, Progress};
use crate::math::{Matrix, Vectors, dot};
use crate::stored_fields;

const EPOCHS: usize = 10;
const BATCH: usize = 64;
/// The range of γ. Neither side can make a synonym of a pair that the other rules out.
const GAMMA: (f32, f32) = (0.15, 0.55);

/// How much a list's labels can be trusted. Each level includes those before it.
#[derive(Clone, Copy, PartialEq)]
pub enum Teaches {
    /// Its synonyms are only the best of its candidates, or were learned by heart.
    Order,
    Scores,
    /// It is the kind of query whose scores must be probabilities.
    Calibration,
}

/// What a fusion is trained for.
#[derive(Clone, Copy)]
pub struct Goal {
    /// Its name in progress reports.
    pub stage: &'static str,
    /// The weight of each side's being right by itself.
    pub sides_alone: f32,
}

/// One query's candidates.
pub struct List {
    pub signals: Matrix,
    pub synonyms: Vec<bool>,
    /// How many of the query's candidates each row stands for, where they were sampled.
    pub weights: Vec<f32>,
    pub teaches: Teaches,
}

/// A pair's scores, each from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct Scores {
    /// The probability that the two are synonyms.
    pub score: f32,
    pub surface: f32,
    pub context: f32,
    /// The weight of the context score.
    pub gamma: f32,
}

impl Scores {
    /// The score, the surface score and the context score.
    pub fn triple(&self) -> [f32; 3] {
        [self.score, self.surface, self.context]
    }

    /// What `score` is calibrated from.
    pub fn sum(&self) -> f32 {
        (1.0 - self.gamma) * self.surface + self.gamma * self.context
    }
}

#[derive(Module, Debug)]
struct Layers {
    surface: Mlp,
    context: Mlp,
    gate: Mlp,
}

impl Blank for Layers {
    fn blank() -> Self {
        Self::new(1, 1, &mut Rng::with_seed(0))
    }
}

impl Layers {
    fn new(surface: usize, context: usize, random: &mut Rng) -> Self {
        Self {
            surface: Mlp::silent(&[surface, 64, 32, 1], random),
            context: Mlp::silent(&[context, 64, 32, 1], random),
            gate: Mlp::silent(&[surface + context, 32, 1], random),
        }
    }

    /// The score's logit, the surface score, the context score and γ, a column each, from [`Fusion::inputs`].
    fn forward(&self, inputs: Tensor<2>, first_context: usize) -> [Tensor<2>; 4] {
        let signals = inputs.dims()[1] - 2;
        let columns = |start, end: usize| inputs.clone().narrow(1, start, end - start);
        let surface = sigmoid(self.surface.forward(columns(0, first_context)) + columns(signals, signals + 1));
        let context =
            sigmoid(self.context.forward(columns(first_context, signals)) + columns(signals + 1, signals + 2));
        let gamma = sigmoid(self.gate.forward(columns(0, signals))) * (GAMMA.1 - GAMMA.0) + GAMMA.0;
        let sum = surface.clone() + gamma.clone() * (context.clone() - surface.clone());
        [(sum - EVEN_SUM) * SLOPE, surface, context, gamma]
    }
}

#[derive(Clone)]
pub struct Fusion {
    /// The signals before this column are surface signals.
    first_context: usize,
    /// Fixed weights of the raw signals, which rank sensibly before any training.
    priors: Array<f32>,
    means: Array<f32>,
    /// Zero for a signal that never varied in training, which leaves only its prior.
    scales: Array<f32>,
    layers: Net<Layers>,
    calibration: Calibration,
}
stored_fields!(Fusion { first_context, priors, means, scales, layers, calibration });

impl Fusion {
    pub fn untrained(surface_priors: &[f32], context_priors: &[f32], device: &Device, random: &mut Rng) -> Self {
        let priors = [surface_priors, context_priors].concat();
        let zeros = Array::from(vec![0.0; priors.len()]);
        let layers = Net::new(Layers::new(surface_priors.len(), context_priors.len(), random), device);
        Self {
            first_context: surface_priors.len(),
            priors: priors.into(),
            means: zeros.clone(),
            scales: zeros,
            layers,
            calibration: Calibration::default(),
        }
    }

    pub fn on(&self, device: &Device) -> Self {
        Self { layers: self.layers.on(device), ..self.clone() }
    }

    /// Draws the context signals towards those of a typical candidate: fully at a `trust` of 0, and not at all at 1.
    pub fn trusting_context(&self, trust: f32) -> Self {
        let scales = self
            .scales
            .iter()
            .enumerate()
            .map(|(column, &scale)| if column < self.first_context { scale } else { scale * trust });
        Self { scales: scales.collect(), ..self.clone() }
    }

    pub fn is_trained(&self) -> bool {
        self.scales.iter().any(|&scale| scale != 0.0)
    }

    /// The signals of a typical candidate.
    pub fn typical(&self) -> &[f32] {
        &self.means
    }

    /// Standardised signals, and after them the two sides' logits in an untrained model.
    fn inputs<'a>(&self, rows: impl Iterator<Item = &'a [f32]>, count: usize) -> Matrix {
        let (split, priors, means, scales) = (self.first_context, &*self.priors, &*self.means, &*self.scales);
        let mut inputs = Vec::with_capacity(count * (priors.len() + 2));
        for row in rows {
            inputs.extend(
                row.iter()
                    .zip(means)
                    .zip(scales)
                    .map(|((value, mean), scale)| ((value - mean) * scale).clamp(-8.0, 8.0)),
            );
            // The priors of each side add up to about 4 for a perfect match.
            inputs.extend([dot(&row[..split], &priors[..split]) - 2.0, dot(&row[split..], &priors[split..]) - 2.0]);
        }
        Matrix::new(priors.len() + 2, inputs)
    }

    /// The scores of each row of signals. Rows do not affect one another.
    pub fn scores(&self, signals: &Matrix) -> Result<Vec<Scores>> {
        let forward = |layers: &Layers, inputs| Tensor::cat(layers.forward(inputs, self.first_context).into(), 1);
        let columns = self.layers.run(self.inputs(signals.iter(), signals.rows()), 4, forward)?;
        Ok(columns
            .iter()
            .map(|row| Scores {
                score: self.calibration.probability(row[0]),
                surface: row[1],
                context: row[2],
                gamma: row[3],
            })
            .collect())
    }

    /// ListNet orders each list, and a logistic loss makes the scores probabilities.
    /// A fusion that was trained before is only nudged.
    pub fn train(&mut self, lists: &[List], goal: Goal, random: &mut Rng, progress: &dyn Progress) -> Result<()> {
        let rate = if self.is_trained() { 3e-4 } else { 4e-3 };
        if !self.is_trained() {
            self.standardise(lists);
        }
        let steps = (EPOCHS * lists.len()).div_ceil(2 * BATCH);
        progress.start(goal.stage, steps);
        let mut trainer = Trainer::new(&self.layers, rate, 0.05, steps)?;
        for _ in 0..steps {
            let batches = [(); 2].map(|()| [(); BATCH].map(|()| &lists[random.usize(..lists.len())]));
            trainer.step(batches, |layers, lists| (self.loss(layers, &lists, goal).into(), ()))?;
            progress.advance(1);
        }
        self.layers = trainer.net();
        let calibrating: Vec<_> = lists.iter().filter(|list| list.teaches == Teaches::Calibration).collect();
        let scores = calibrating.par_iter().map(|list| self.scores(&list.signals)).collect::<Result<Vec<_>>>()?;
        let rows = calibrating
            .iter()
            .zip(scores)
            .flat_map(|(list, scores)| scores.into_iter().zip(&list.weights).zip(&list.synonyms));
        self.calibration = Calibration::fit(
            rows.map(|((scores, &weight), &synonym)| ((scores.sum() - EVEN_SUM) * SLOPE, weight, synonym)),
        );
        Ok(())
    }

    fn loss(&self, layers: &Layers, lists: &[&List], goal: Goal) -> Tensor<1> {
        // Short lists are padded with their first row, at no weight.
        let length = lists.iter().map(|list| list.weights.len()).max().unwrap_or(0);
        let rows = lists.iter().flat_map(|list| {
            (0..length).map(|at| list.signals.row(if at < list.weights.len() { at as u32 } else { 0 }))
        });
        let inputs = upload(self.inputs(rows, lists.len() * length), &self.layers.device).autodiff();
        let [logits, surface, context, _] = layers.forward(inputs, self.first_context);
        let grid = |value: &dyn Fn(&List, usize) -> f32, padding: f32| {
            let cells = lists.iter().flat_map(|list| {
                (0..length).map(move |at| if at < list.weights.len() { value(list, at) } else { padding })
            });
            tensor(cells.collect(), [lists.len(), length], &self.layers.device).autodiff()
        };
        let synonyms = |list: &List| list.synonyms.iter().filter(|&&synonym| synonym).count().max(1) as f32;
        let targets = grid(&|list, at| if list.synonyms[at] { synonyms(list).sqrt().recip() } else { 0.0 }, 0.0);
        let log_weights = grid(&|list, at| list.weights[at].ln(), -1e4);
        let ranking = list_net(logits.clone().reshape([lists.len(), length]) + log_weights, targets);
        let signs = grid(&|list, at| if list.synonyms[at] { 1.0 } else { -1.0 }, 0.0);
        let pointwise = -(log_sigmoid(logits.reshape([lists.len(), length]) * signs)
            * grid(&|list, at| if list.teaches == Teaches::Order { 0.0 } else { list.weights[at] }, 0.0))
        .sum_dim(1)
        .mean();
        // Each side also judges by itself, with synonyms and other candidates weighing the same, so that its score
        // means something on the screen.
        let others = |list: &List| {
            list.weights
                .iter()
                .zip(&list.synonyms)
                .filter(|&(_, &synonym)| !synonym)
                .map(|(weight, _)| weight)
                .sum::<f32>()
        };
        let for_synonyms = grid(&|list, at| if list.synonyms[at] { synonyms(list).recip() } else { 0.0 }, 0.0);
        let shares = |list: &&List| {
            let total = others(list);
            let share = move |at: usize| {
                list.weights.get(at).filter(|_| !list.synonyms[at]).map_or(0.0, |weight: &f32| weight / total)
            };
            Vec::from_iter((0..length).map(share))
        };
        let for_others =
            tensor(lists.iter().flat_map(shares).collect(), [lists.len(), length], &self.layers.device).autodiff();
        let alone = |side: Tensor<2>| {
            let side = side.reshape([lists.len(), length]);
            -((side.clone() + 1e-4).log() * for_synonyms.clone() + (-side + 1.0001).log() * for_others.clone())
                .sum_dim(1)
                .mean()
        };
        ranking + pointwise * 0.5 + (alone(surface) + alone(context) * 3.0) * goal.sides_alone
    }

    fn standardise(&mut self, lists: &[List]) {
        let rows = || lists.iter().flat_map(|list| list.signals.iter());
        let (count, width) = (rows().count() as f64, lists[0].signals.width());
        let (mut sums, mut squares) = (vec![0.0; width], vec![0.0; width]);
        for row in rows() {
            for (column, &value) in row.iter().enumerate() {
                sums[column] += f64::from(value) / count;
                squares[column] += f64::from(value).powi(2) / count;
            }
        }
        let spreads = sums.iter().zip(&squares).map(|(mean, square)| (square - mean * mean).max(0.0).sqrt() as f32);
        // Rare flags have a tiny spread, and would otherwise swamp the other signals.
        self.scales = spreads.map(|spread| if spread < 1e-3 { 0.0 } else { spread.max(0.1).recip() }).collect();
        self.means = sums.iter().map(|&mean| mean as f32).collect();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::nn::assert_close;

    #[test]
    fn weighted_score_by_hand() {
        let fusion = Fusion::untrained(&[4.0], &[4.0], &Device::cpu(), &mut Rng::with_seed(0));
        let scores = fusion.scores(&Matrix::new(2, vec![1.0, 0.5])).unwrap()[0];
        // σ(2) = 0.8808 and σ(0) = 0.5, so the sum is 0.7475, and σ(20 · 0.0975) = 0.8755.
        assert_close(
            &[scores.surface, scores.context, scores.gamma, scores.sum(), scores.score],
            &[0.8808, 0.5, 0.35, 0.7475, 0.8755],
        );
    }
}
