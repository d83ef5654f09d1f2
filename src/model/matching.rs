//! Dynamic context matching. With `g_ij = tanh(q_i W c_j)`, the query's attention is
//! `softmax_i(τ · mean_j g_ij)` and the candidate's is `softmax_j(τ · mean_i g_ij)`. The similarity is the
//! cosine of the two attended sums. The paper has no temperature τ, and its attention is nearly flat.

use anyhow::Result;
use burn::module::{Module, Param};
use burn::tensor::Tensor;
use burn::tensor::activation::softmax;
use fastrand::Rng;
use rustc_hash::FxHashMap;

use super::Device;
use super::nn::{Blank, Net, list_net, parameter, tanh, tensor, unit, values};
use super::trainer::Trainer;
use crate::io::Progress;
use crate::math::Vectors;
use crate::stored_fields;

const START_TEMPERATURE: f32 = 12.0;
const MOST_STEPS: usize = 200;
const BATCH: usize = 8;
/// Keeps `exp(τ · g)` within single precision.
const MAX_TEMPERATURE: f32 = 30.0;

#[derive(Module, Debug)]
struct Attention {
    bilinear: Param<Tensor<2>>,
    log_temperature: Param<Tensor<1>>,
}

impl Blank for Attention {
    fn blank() -> Self {
        Self::new(1, 1.0)
    }
}

/// Queries with their candidates. A query is matched once against the distinct contexts of all its candidates.
struct Batch {
    /// Queries × their contexts × features.
    query: Tensor<3>,
    /// Queries × distinct contexts × features.
    distinct: Tensor<3>,
    /// Queries × candidates × distinct contexts: one over its number of contexts where a candidate has that one.
    means: Tensor<3>,
}

struct Attended {
    similarity: Tensor<2>,
    /// Queries × distinct contexts × the query's contexts.
    matches: Tensor<3>,
    query_attention: Tensor<3>,
    /// Not yet normalised. Queries × distinct contexts × 1.
    context_weights: Tensor<3>,
}

impl Attention {
    fn new(width: usize, temperature: f32) -> Self {
        let identity = (0..width * width).map(|at| f32::from(at % (width + 1) == 0)).collect();
        Self { bilinear: parameter(identity, [width, width]), log_temperature: parameter(vec![temperature.ln()], [1]) }
    }

    fn forward(&self, Batch { query, distinct, means }: Batch) -> Attended {
        let temperature = self.log_temperature.val().exp().clamp_max(MAX_TEMPERATURE).reshape([1, 1, 1]);
        let projected = query.clone().matmul(self.bilinear.val().unsqueeze());
        let matches = tanh(distinct.clone().matmul(projected.swap_dims(1, 2)));
        let query_attention = softmax(means.clone().matmul(matches.clone()) * temperature.clone(), 2);
        let context_weights = (matches.clone().mean_dim(2) * temperature).exp();
        // Only the direction of an attended sum counts, so its weights need not add up to one.
        let candidates = (means * context_weights.clone().swap_dims(1, 2)).matmul(distinct);
        let similarity = (unit(query_attention.clone().matmul(query)) * unit(candidates)).sum_dim(2).squeeze_dim(2);
        Attended { similarity, matches, query_attention, context_weights }
    }
}

/// The contexts of a query and of its candidates. In training, the first candidate is the synonym.
pub struct MatchExample<'a> {
    pub query: &'a [u32],
    pub candidates: Vec<&'a [u32]>,
}

impl Batch {
    /// The examples have equal numbers of query contexts. Short lists of candidates are filled with zeros.
    fn new(examples: &[&MatchExample], features: &impl Vectors, device: &Device) -> Self {
        let places: Vec<FxHashMap<u32, usize>> = examples
            .iter()
            .map(|example| {
                let mut places = FxHashMap::with_capacity_and_hasher(16 * example.candidates.len(), Default::default());
                for &context in example.candidates.iter().copied().flatten() {
                    let next = places.len();
                    places.entry(context).or_insert(next);
                }
                places
            })
            .collect();
        let distinct = device.rounded(places.iter().map(FxHashMap::len).max().unwrap_or(0).next_multiple_of(16));
        let candidates = examples.iter().map(|example| example.candidates.len()).max().unwrap_or(0);
        let (queries, width) = (examples.len(), features.width());
        let (mut contexts, mut means) = (vec![0; queries * distinct], vec![0.0; queries * candidates * distinct]);
        for (at, (example, places)) in examples.iter().zip(&places).enumerate() {
            places.iter().for_each(|(&context, &place)| contexts[at * distinct + place] = context);
            for (candidate, row) in
                example.candidates.iter().zip(means[at * candidates * distinct..].chunks_mut(distinct))
            {
                candidate.iter().for_each(|context| row[places[context]] = 1.0 / candidate.len() as f32);
            }
        }
        let query: Vec<u32> = examples.iter().flat_map(|example| example.query).copied().collect();
        Self {
            query: tensor(features.gather(&query).into_values(), [queries, examples[0].query.len(), width], device),
            distinct: tensor(features.gather(&contexts).into_values(), [queries, distinct, width], device),
            means: tensor(means, [queries, candidates, distinct], device),
        }
    }
}

/// How one pair's contexts were matched.
#[derive(Default)]
pub struct Matching {
    pub query_attention: Vec<f32>,
    pub candidate_attention: Vec<f32>,
    /// `g`: a row for each of the query's contexts, and a column for each of the candidate's.
    pub matches: Vec<Vec<f32>>,
}

#[derive(Clone)]
pub struct Matcher {
    attention: Net<Attention>,
}
stored_fields!(Matcher { attention });

impl Matcher {
    pub fn new(width: usize, device: &Device) -> Self {
        Self { attention: Net::new(Attention::new(width, START_TEMPERATURE), device) }
    }

    pub fn on(&self, device: &Device) -> Self {
        Self { attention: self.attention.on(device) }
    }

    fn attend(&self, examples: &[&MatchExample], features: &impl Vectors) -> Attended {
        self.attention.module.forward(Batch::new(examples, features, &self.attention.device))
    }

    /// Each query's similarity to each of its candidates, end to end. Without contexts it is zero.
    pub fn similarities(&self, examples: &[MatchExample], features: &impl Vectors) -> Result<Vec<f32>> {
        // Long lists are cut, since the work grows with a list's length squared.
        const CANDIDATES: usize = 32;
        let parts = examples.iter().flat_map(|example| {
            example
                .candidates
                .chunks(CANDIDATES)
                .map(|part| MatchExample { query: example.query, candidates: part.to_vec() })
        });
        let (parts, mut found) = (parts.collect::<Vec<_>>(), Vec::new());
        for alike in parts.chunk_by(|a, b| a.query.len() == b.query.len()) {
            // Padding is wasted on a CPU. A GPU's largest tensor has a row for each context of each candidate.
            let contexts = alike[0].query.len();
            let at_once = if self.attention.device.is_cpu() { 1 } else { (2048 / contexts.max(1)).clamp(1, 64) };
            for block in alike.chunks(at_once) {
                let longest = block.iter().map(|part| part.candidates.len()).max().unwrap_or(1);
                let similarities = match contexts {
                    0 => vec![0.0; block.len() * longest],
                    _ => values(self.attend(&Vec::from_iter(block), features).similarity)?,
                };
                for (part, row) in block.iter().zip(similarities.chunks(longest)) {
                    found.extend(&row[..part.candidates.len()]);
                }
            }
        }
        Ok(found)
    }

    /// The weights behind `similarities`, for one candidate.
    pub fn explain(&self, query: &[u32], candidate: &[u32], features: &impl Vectors) -> Result<Matching> {
        let attended = self.attend(&[&MatchExample { query, candidates: vec![candidate] }], features);
        let (weights, matches) = (&values(attended.context_weights)?[..candidate.len()], values(attended.matches)?);
        let total: f32 = weights.iter().sum();
        Ok(Matching {
            query_attention: values(attended.query_attention)?,
            candidate_attention: weights.iter().map(|weight| weight / total).collect(),
            matches: (0..query.len())
                .map(|i| (0..candidate.len()).map(|j| matches[j * query.len() + i]).collect())
                .collect(),
        })
    }

    /// Trains `W` and τ with ListNet.
    pub fn train(
        &mut self,
        examples: &[MatchExample],
        features: &impl Vectors,
        random: &mut Rng,
        progress: &dyn Progress,
    ) -> Result<()> {
        let steps = (examples.len() / BATCH).min(MOST_STEPS);
        progress.start("context matching", steps);
        let device = self.attention.device.clone();
        let mut trainer = Trainer::new(&self.attention, 3e-3, 0.0, steps)?;
        for _ in 0..steps {
            let batches = [(); 2].map(|()| [(); BATCH].map(|()| &examples[random.usize(..examples.len())]));
            trainer.step(batches, |attention, examples| {
                let Batch { query, distinct, means } = Batch::new(&examples, features, &device);
                let batch = Batch { query: query.autodiff(), distinct: distinct.autodiff(), means: means.autodiff() };
                let candidates = examples[0].candidates.len();
                let first = tensor((0..candidates).map(|at| f32::from(at == 0)).collect(), [1, candidates], &device);
                (list_net(attention.forward(batch).similarity * 10.0, first.autodiff()).into(), ())
            })?;
            progress.advance(1);
        }
        self.attention = trainer.net();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::Matrix;
    use crate::model::nn::assert_close;

    #[test]
    fn attention_by_hand() {
        let features = Matrix::new(3, vec![1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0]);
        let matcher = Matcher { attention: Net::new(Attention::new(3, 2.0), &Device::cpu()) };
        // Only context 0 is shared: g = tanh 1 = 0.7616, and softmax(2 · 0.7616 / 2, 0) = (0.6817, 0.3183).
        let matching = matcher.explain(&[0, 1], &[2, 0], &features).unwrap();
        assert_close(&matching.matches.concat(), &[0.0, 0.7616, 0.0, 0.0]);
        assert_close(&matching.query_attention, &[0.6817, 1.0 - 0.6817]);
        assert_close(&matching.candidate_attention, &[1.0 - 0.6817, 0.6817]);
        // The cosine of (0.6817, 0.3183, 0) and (0.6817, 0, 0.3183) is 0.4647 / 0.5660.
        let example = MatchExample { query: &[0, 1], candidates: vec![&[2], &[2, 0], &[1, 0]] };
        assert_close(&matcher.similarities(&[example], &features).unwrap(), &[0.0, 0.8210, 1.0]);
    }
}
