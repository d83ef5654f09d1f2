//! The inductive context predictor: `p(u|t) = softmax(v_u · h(s_t))` over the graph's terms.
//! It reads only the surface vector `s_t`, so terms outside the graph have contexts too.

use anyhow::Result;
use burn::tensor::Tensor;
use fastrand::Rng;

use super::Device;
use super::nn::{Mlp, Net, list_net, tensor, upload};
use super::table::{Bags, Table};
use super::trainer::{Loss, Trainer};
use crate::graph::Sparse;
use crate::io::Progress;
use crate::math::{Matrix, Quantised, Space, Vectors, softmax, with_zeros};
use crate::stored_fields;

const READER_RATE: f32 = 3e-3;
const TABLE_RATE: f32 = 0.01;
const BATCH: usize = 256;
/// Up to this many terms, training takes the full softmax. Above it, about this many are sampled for a batch.
const SOFTMAX_TERMS: usize = 2048;
const HALF: f32 = SOFTMAX_TERMS as f32 / 2.0;

fn read(reader: &Mlp, surface: Tensor<2>) -> Tensor<2> {
    // Unit vectors have small numbers; this brings them to about one.
    let scale = (surface.dims()[1] as f32).sqrt();
    reader.forward(surface * scale)
}

#[derive(Clone)]
pub struct Predictor {
    reader: Net<Mlp>,
    /// `v_u` for each graph term.
    pub contexts: Space,
}
stored_fields!(Predictor { reader, contexts });

impl Predictor {
    pub fn on(&self, device: &Device) -> Self {
        Self { reader: self.reader.on(device), ..self.clone() }
    }

    /// `h(s)` of each surface vector. Its dot product with a context is that context's logit.
    pub fn read(&self, surface: Matrix) -> Result<Matrix> {
        self.reader.run(surface, self.contexts.vectors.width(), read)
    }

    /// `p(u|t)` of a reading's likeliest contexts. In a large graph, evenly spaced terms stand for the others.
    pub fn probabilities(&self, reading: &[f32], likeliest: &[u32]) -> Vec<f32> {
        const SUMMED: usize = 32_768;
        let terms = self.contexts.vectors.rows();
        let stride = terms.div_ceil(SUMMED).max(1);
        let others = (0..terms as u32).step_by(stride).filter(|term| !likeliest.contains(term));
        let log_stride = (stride as f32).ln();
        let logits = likeliest.iter().map(|&term| self.contexts.dot(term, reading));
        let mut all =
            softmax(&Vec::from_iter(logits.chain(others.map(|term| self.contexts.dot(term, reading) + log_stride))));
        all.truncate(likeliest.len());
        all
    }
}

/// A predictor in training. It can be frozen, and then trained further on a changed encoder's vectors.
pub struct PredictorLearner {
    reader: Net<Mlp>,
    table: Table,
    random: Rng,
}

impl PredictorLearner {
    /// The context vectors start as the graph's second-order features.
    pub fn new(features: &Quantised, surface_width: usize, device: &Device, mut random: Rng) -> Self {
        let reader = Mlp::new(&[surface_width, 512, features.width()], &mut random);
        let table = Table::new(features.gather(&Vec::from_iter(0..features.rows() as u32)));
        Self { reader: Net::new(reader, device), table, random }
    }

    /// Minimises cross-entropy against each term's normalised PPMI. `noise` is the negatives' distribution.
    pub fn train(
        &mut self,
        surface: &Quantised,
        ppmi: &Sparse,
        noise: &[f32],
        epochs: usize,
        progress: &dyn Progress,
    ) -> Result<()> {
        let mut terms: Vec<u32> = (0..ppmi.rows() as u32).filter(|&term| ppmi.row(term).len() > 0).collect();
        let steps =
            if terms.is_empty() { 0 } else { (epochs * terms.len() / (2 * BATCH)).clamp(10 * epochs, 500 * epochs) };
        progress.start("context predictor", steps);
        let (device, noise) = (self.reader.device.clone(), Noise::new(noise));
        let mut trainer = Trainer::new(&self.reader, READER_RATE, 0.01, steps)?;
        for _ in 0..steps {
            let batches = [(); 2].map(|()| {
                let count = BATCH.min(terms.len());
                (0..count).for_each(|at| {
                    let other = self.random.usize(at..terms.len());
                    terms.swap(at, other);
                });
                (terms[..count].to_vec(), self.random.fork())
            });
            let rate = TABLE_RATE * trainer.pace();
            let gradients = trainer.step(batches, |reader, (terms, mut random)| {
                let sample = Sample::draw(&terms, ppmi, &noise, &device, &mut random);
                let mut bags = Bags::default();
                sample.contexts.iter().for_each(|&context| bags.push_sum([context]));
                let contexts = upload(bags.pool(&self.table, 1), &device).autodiff().require_grad();
                let logits =
                    read(reader, upload(surface.gather(&terms), &device).autodiff()).matmul(contexts.clone().t());
                let corrections = tensor(sample.log_chances, [1, sample.contexts.len()], &device).autodiff();
                (
                    Loss {
                        value: list_net(logits - corrections, upload(sample.targets, &device).autodiff()),
                        leaf: Some(contexts),
                    },
                    bags,
                )
            })?;
            self.table.update(&gradients, rate);
            progress.advance(1);
        }
        self.reader = trainer.net();
        Ok(())
    }

    pub fn freeze(&self, top_level: i8) -> Predictor {
        Predictor { reader: self.reader.clone(), contexts: Space::new(self.table.freeze(top_level)) }
    }
}

/// The contexts that one batch's softmax runs over.
struct Sample {
    contexts: Vec<u32>,
    /// The logarithm of each context's chance of being drawn. Subtracting it removes the sample's bias.
    log_chances: Vec<f32>,
    targets: Matrix,
}

/// The negatives' distribution, as the number of times that each context is expected in a sample.
struct Noise {
    chances: Vec<f32>,
    running_totals: Vec<f64>,
}

impl Noise {
    fn new(shares: &[f32]) -> Self {
        let chance = |share: &f32| if shares.len() <= SOFTMAX_TERMS { 1.0 } else { (HALF * share).min(1.0) };
        let chances: Vec<f32> = shares.iter().map(chance).collect();
        let totals = chances.iter().scan(0.0, |total, &chance| {
            *total += f64::from(chance);
            Some(*total)
        });
        Self { running_totals: totals.collect(), chances }
    }

    /// Evenly spaced points pick each context with its chance, and take no pass over all of them.
    fn draw(&self, random: &mut Rng) -> impl Iterator<Item = u32> + use<'_> {
        let offset = random.f64();
        let picked =
            (0..).map(move |point| self.running_totals.partition_point(|&total| total <= offset + f64::from(point)));
        picked.take_while(|&context| context < self.chances.len()).map(|context| context as u32)
    }
}

impl Sample {
    /// Half the sample follows the batch's own contexts, and half follows the noise. The work grows with the
    /// batch's edges, and not with the graph's terms.
    fn draw(terms: &[u32], ppmi: &Sparse, noise: &Noise, device: &Device, random: &mut Rng) -> Self {
        with_zeros(noise.chances.len(), |dense| {
            let mut own = Vec::new();
            for &term in terms {
                let share = HALF / terms.len() as f32 / ppmi.row(term).map(|(_, weight)| weight).sum::<f32>();
                for (context, weight) in ppmi.row(term) {
                    own.extend((dense[context as usize] == 0.0).then_some(context));
                    dense[context as usize] += (share * weight).max(f32::MIN_POSITIVE);
                }
            }
            let mut contexts: Vec<u32> = noise.draw(random).filter(|&context| dense[context as usize] == 0.0).collect();
            let chance = |context: u32| (dense[context as usize] + noise.chances[context as usize]).min(1.0);
            contexts.extend(own.iter().filter(|&&context| random.f32() < chance(context)));
            contexts.sort_unstable();
            let chances: Vec<f32> = contexts.iter().map(|&context| chance(context)).collect();
            own.iter().for_each(|&context| dense[context as usize] = 0.0);

            // Now each number is a context's place in the sample, counted from one.
            contexts.iter().zip(1..).for_each(|(&context, place)| dense[context as usize] = place as f32);
            let width = device.rounded(contexts.len());
            let mut targets = vec![0.0; terms.len() * width];
            for (&term, row) in terms.iter().zip(targets.chunks_mut(width)) {
                let mut total = 1e-9;
                for (context, weight) in ppmi.row(term).filter(|&(context, _)| dense[context as usize] > 0.0) {
                    let place = dense[context as usize] as usize - 1;
                    row[place] = weight / chances[place];
                    total += row[place];
                }
                row.iter_mut().for_each(|target| *target /= total);
            }
            contexts.iter().for_each(|&context| dense[context as usize] = 0.0);
            // Padding gets no probability, and so no gradient.
            let mut log_chances: Vec<f32> = chances.into_iter().map(f32::ln).collect();
            log_chances.resize(width, 1e4);
            contexts.resize(width, 0);
            Self { contexts, log_chances, targets: Matrix::new(width, targets) }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::io::Silent;
    use crate::model::nn::assert_close;

    /// The probabilities learned for a term whose PPMI is 3 with term 1 and 1 with term 2.
    fn learned(terms: usize) -> Vec<f32> {
        let mut random = Rng::with_seed(0);
        let ppmi = Sparse::from_rows((0..terms).map(|term| if term == 0 { vec![(1, 3.0), (2, 1.0)] } else { vec![] }));
        let features =
            Quantised::new(&Matrix::new(16, crate::model::nn::uniform(terms * 16, 1.0, &mut random))).normalised();
        let mut learner = PredictorLearner::new(&features, 16, &Device::cpu(), random);
        learner.train(&features, &ppmi, &vec![1.0 / terms as f32; terms], 30, &Silent).unwrap();
        let predictor = learner.freeze(i8::MAX);
        predictor.probabilities(predictor.read(features.gather(&[0])).unwrap().row(0), &[0, 1, 2, 3])
    }

    #[test]
    fn full_and_sampled_softmax_both_learn_normalised_ppmi() {
        for terms in [4, 3 * SOFTMAX_TERMS] {
            let found = learned(terms);
            assert!(
                (found[1] - 0.75).abs() < 0.03 && (found[2] - 0.25).abs() < 0.03,
                "{terms} terms: {:?}",
                &found[..4]
            );
        }
    }

    #[test]
    fn a_small_graph_takes_every_term() {
        let ppmi = Sparse::from_rows(vec![vec![(1, 3.0), (2, 1.0)], vec![], vec![]]);
        let sample = Sample::draw(&[0], &ppmi, &Noise::new(&[0.2, 0.5, 0.3]), &Device::cpu(), &mut Rng::with_seed(0));
        assert_close(sample.targets.values(), &[0.0, 0.75, 0.25]);
        assert_close(&sample.log_chances, &[0.0; 3]);
    }
}
