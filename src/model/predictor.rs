//! The inductive context predictor: `p(u|t) = softmax(v_u · h(s_t))` over the graph's terms.
//! It reads only the surface vector `s_t`, so terms outside the graph have contexts too.

use anyhow::Result;
use burn::module::Module;
use burn::tensor::Tensor;
use fastrand::Rng;

use super::nn::{Blank, Mlp, Net, download, list_net, tensor, upload};
use super::table::{Bags, Table};
use super::trainer::{Loss, Trainer};
use super::{Device, Scan};
use crate::graph::Sparse;
use crate::io::Progress;
use crate::math::{Matrix, Quantised, Vectors};
use crate::stored_fields;

const READER_RATE: f32 = 3e-3;
const TABLE_RATE: f32 = 0.01;
const BATCH: usize = 256;
/// Up to this many terms, training takes the full softmax. Above it, about this many are sampled for a batch.
const SOFTMAX_TERMS: usize = 2048;

#[derive(Module, Debug)]
struct Reader {
    mlp: Mlp,
}

impl Blank for Reader {
    fn blank() -> Self {
        Self { mlp: Mlp::new(&[1; 3], &mut Rng::with_seed(0)) }
    }
}

impl Reader {
    fn forward(&self, surface: Tensor<2>) -> Tensor<2> {
        // Unit vectors have small numbers; this brings them to about one.
        let scale = (surface.dims()[1] as f32).sqrt();
        self.mlp.forward(surface * scale)
    }
}

#[derive(Clone)]
pub struct Predictor {
    reader: Net<Reader>,
    /// `v_u` for each graph term.
    contexts: Quantised,
}
stored_fields!(Predictor { reader, contexts });

impl Predictor {
    pub fn on(&self, device: &Device) -> Self {
        Self { reader: self.reader.on(device), ..self.clone() }
    }

    /// What `logits` needs on the device.
    pub fn scan(&self) -> Scan {
        Scan::new(&self.contexts.to_matrix(), &self.reader.device)
    }

    /// For each surface vector, the logit of every graph term.
    pub fn logits(&self, scan: &Scan, surface: Matrix) -> Result<Vec<Vec<f32>>> {
        scan.scores(download(self.reader.module.forward(self.reader.upload(surface)))?)
    }
}

/// A predictor in training. It can be frozen, and then trained further on a changed encoder's vectors.
pub struct PredictorLearner {
    reader: Net<Reader>,
    table: Table,
    random: Rng,
}

impl PredictorLearner {
    /// The context vectors start as the graph's second-order features.
    pub fn new(features: &Matrix, surface_width: usize, device: &Device, mut random: Rng) -> Self {
        let reader = Reader { mlp: Mlp::new(&[surface_width, 512, features.width()], &mut random) };
        Self { reader: Net::new(reader, device), table: Table::new(features.clone()), random }
    }

    /// Minimises cross-entropy against each term's normalised PPMI. `noise` is the negatives' distribution.
    pub fn train(
        &mut self,
        surface: &Matrix,
        ppmi: &Sparse,
        noise: &[f32],
        epochs: usize,
        progress: &dyn Progress,
    ) -> Result<()> {
        let mut terms: Vec<u32> = (0..ppmi.rows() as u32).filter(|&term| ppmi.row(term).len() > 0).collect();
        let steps =
            if terms.is_empty() { 0 } else { (epochs * terms.len() / (2 * BATCH)).clamp(10 * epochs, 500 * epochs) };
        progress.start("context predictor", steps);
        let device = self.reader.device.clone();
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
                let sample = Sample::draw(&terms, ppmi, noise, &mut random);
                let mut bags = Bags::default();
                sample.contexts.iter().for_each(|&context| bags.push_sum([context]));
                let contexts = upload(bags.pool(&self.table, 1), &device).autodiff().require_grad();
                let logits =
                    reader.forward(upload(surface.gather(&terms), &device).autodiff()).matmul(contexts.clone().t());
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
        Predictor { reader: self.reader.clone(), contexts: self.table.freeze(top_level) }
    }
}

/// The contexts that one batch's softmax runs over.
struct Sample {
    contexts: Vec<u32>,
    /// The logarithm of each context's chance of being drawn. Subtracting it removes the sample's bias.
    log_chances: Vec<f32>,
    targets: Matrix,
}

impl Sample {
    /// Half the sample follows the batch's own contexts, and half follows the noise.
    fn draw(terms: &[u32], ppmi: &Sparse, noise: &[f32], random: &mut Rng) -> Self {
        let half = SOFTMAX_TERMS as f32 / 2.0;
        let mut chances: Vec<f32> =
            noise.iter().map(|share| if noise.len() <= SOFTMAX_TERMS { 1.0 } else { half * share }).collect();
        let totals: Vec<f32> = terms.iter().map(|&term| ppmi.row(term).map(|(_, weight)| weight).sum()).collect();
        for (&term, total) in terms.iter().zip(&totals) {
            ppmi.row(term)
                .for_each(|(context, weight)| chances[context as usize] += half / terms.len() as f32 * weight / total);
        }
        let (mut contexts, mut places) = (Vec::new(), vec![None; noise.len()]);
        for (context, &chance) in chances.iter().enumerate() {
            if random.f32() < chance {
                places[context] = Some(contexts.len());
                contexts.push(context as u32);
            }
        }
        let chance = |context: u32| chances[context as usize].min(1.0);
        let mut targets = vec![0.0; terms.len() * contexts.len()];
        for (&term, row) in terms.iter().zip(targets.chunks_mut(contexts.len())) {
            for (context, weight) in ppmi.row(term) {
                places[context as usize].into_iter().for_each(|place| row[place] = weight / chance(context));
            }
            let total = row.iter().sum::<f32>().max(1e-9);
            row.iter_mut().for_each(|target| *target /= total);
        }
        Self {
            log_chances: contexts.iter().map(|&context| chance(context).ln()).collect(),
            targets: Matrix::new(contexts.len(), targets),
            contexts,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::io::Silent;
    use crate::math::softmax;
    use crate::model::nn::assert_close;

    /// The probabilities learned for a term whose PPMI is 3 with term 1 and 1 with term 2.
    fn learned(terms: usize) -> Vec<f32> {
        let mut random = Rng::with_seed(0);
        let ppmi = Sparse::from_rows(
            (0..terms).map(|term| if term == 0 { vec![(1, 3.0), (2, 1.0)] } else { vec![] }).collect(),
        );
        let features = Matrix::new(16, crate::model::nn::uniform(terms * 16, 1.0, &mut random)).normalised();
        let mut learner = PredictorLearner::new(&features, 16, &Device::cpu(), random);
        learner.train(&features, &ppmi, &vec![1.0 / terms as f32; terms], 30, &Silent).unwrap();
        let predictor = learner.freeze(i8::MAX);
        softmax(&predictor.logits(&predictor.scan(), features.gather(&[0])).unwrap()[0])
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
        let sample = Sample::draw(&[0], &ppmi, &[0.2, 0.5, 0.3], &mut Rng::with_seed(0));
        assert_close(sample.targets.values(), &[0.0, 0.75, 0.25]);
        assert_close(&sample.log_chances, &[0.0; 3]);
    }
}
