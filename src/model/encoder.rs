//! The surface encoder: `s = tanh([mean of 2-4-gram vectors, mean of word vectors] W + b)`.

use anyhow::Result;
use burn::module::Module;
use burn::nn::Linear;
use burn::tensor::Tensor;
use fastrand::Rng;
use rayon::prelude::*;

use super::Device;
use super::lessons::{BATCH, Example, Lessons, Pairing};
use super::nn::{Blank, Net, contrast, download, linear, tanh, unit, upload};
use super::table::{Bags, Table};
use super::trainer::{Loss, Trainer};
use crate::io::Progress;
use crate::math::{Matrix, Quantised, Vectors};
use crate::stored_fields;
use crate::text::{Vocabulary, count_features, for_each_slip, misspell, ngrams, word_feature, words};

const LAYER_RATE: f32 = 3e-3;
const TABLE_RATE: f32 = 0.07;
/// The share of names that training misspells.
const TYPO_RATE: f32 = 0.05;
/// What cosines are multiplied by in the softmax.
const SHARPNESS: f32 = 10.0;
const TABLE_WIDTH: usize = 256;
pub const WIDTH: usize = 256;

#[derive(Module, Debug)]
struct Layer {
    mix: Linear,
}

impl Blank for Layer {
    fn blank() -> Self {
        Self { mix: linear(1, 1, &mut Rng::with_seed(0)) }
    }
}

impl Layer {
    fn forward(&self, pooled: Tensor<2>) -> Tensor<2> {
        tanh(self.mix.forward(pooled))
    }
}

#[derive(Clone)]
pub struct Encoder {
    vocabulary: Vocabulary,
    table: Quantised,
    layer: Net<Layer>,
}
stored_fields!(Encoder { vocabulary, table, layer });

impl Encoder {
    pub fn on(&self, device: &Device) -> Self {
        Self { layer: self.layer.on(device), ..self.clone() }
    }

    /// Replaces each long word that the encoder does not know with the commonest known word one slip away.
    pub fn respell(&self, plain: &str) -> String {
        let mend = |word: &str| {
            let mut best = None;
            let slipped = (5..=30).contains(&word.len())
                && word.bytes().all(|byte| byte.is_ascii_lowercase())
                && self.vocabulary.row(word_feature(word.chars())).is_none();
            if slipped {
                for_each_slip(word, |head, letters, tail| {
                    let mended = head.bytes().chain(letters.iter().copied()).chain(tail.bytes()).map(char::from);
                    if let Some(row) = self.vocabulary.row(word_feature(mended.clone()))
                        && best.as_ref().is_none_or(|&(commoner, _)| row < commoner)
                    {
                        best = Some((row, mended.collect()));
                    }
                });
            }
            best.map_or_else(|| word.to_owned(), |(_, mended)| mended)
        };
        plain.split(' ').map(mend).collect::<Vec<_>>().join(" ")
    }

    /// A unit vector for each plain text.
    pub fn encode<S: AsRef<str>>(&self, texts: impl IntoIterator<Item = S>) -> Result<Matrix> {
        let mut bags = Bags::default();
        texts.into_iter().for_each(|text| push_text(&mut bags, &self.vocabulary, text.as_ref(), |_| true));
        Ok(self.layer.run(bags.pool(&self.table, 2), WIDTH, Layer::forward)?.normalised())
    }

    /// Likewise for a long list, in parallel.
    pub fn encode_all<'a>(&self, texts: usize, text: impl Fn(u32) -> &'a str + Sync) -> Result<Quantised> {
        Quantised::from_blocks(texts, WIDTH, |places| self.encode(places.map(&text)))
    }
}

/// Adds a text's two bags. `keep` is asked about each feature, with the rate at which training drops its kind.
fn push_text(bags: &mut Bags, vocabulary: &Vocabulary, text: &str, mut keep: impl FnMut(f32) -> bool) {
    bags.push_mean(vocabulary.rows(ngrams(text, 2..=4).into_iter().filter(|_| keep(0.1))));
    bags.push_mean(vocabulary.rows(words(text).into_iter().filter(|_| keep(0.2))));
}

/// The texts' bags, with some texts misspelled and some features dropped.
fn noisy_bags(texts: &[&str], vocabulary: &Vocabulary, random: &mut Rng) -> Bags {
    let tasks = Vec::from_iter(texts.chunks(128).map(|texts| (texts, random.fork())));
    let parts = tasks.into_par_iter().map(|(texts, mut random)| {
        let mut bags = Bags::default();
        for &text in texts {
            let slip = (random.f32() < TYPO_RATE).then(|| misspell(text, &mut random));
            push_text(&mut bags, vocabulary, slip.as_deref().unwrap_or(text), |rate| random.f32() >= rate);
        }
        bags
    });
    let mut bags = Bags::default();
    parts.collect::<Vec<_>>().into_iter().for_each(|part| bags.append(part));
    bags
}

/// Vectors that some texts' encodings should be able to predict, such as the graph features of graph terms.
pub struct Targets<'a> {
    /// Places in the lessons' texts, one for each row of `vectors`.
    pub texts: &'a [u32],
    pub vectors: &'a Quantised,
    pub weight: f32,
    pub batch: usize,
}

#[derive(Module, Debug)]
struct Student {
    layer: Layer,
    /// One for each set of targets.
    heads: Vec<Linear>,
}

/// An encoder in training. It can be frozen, and then trained further.
pub struct EncoderLearner {
    vocabulary: Vocabulary,
    table: Table,
    student: Net<Student>,
    random: Rng,
}

impl EncoderLearner {
    /// The first `graph_terms` of the lessons' texts keep even their rarest features, while `most_features` allows.
    pub fn new(
        lessons: &Lessons,
        graph_terms: usize,
        seed: Option<&Encoder>,
        most_features: usize,
        device: &Device,
        mut random: Rng,
    ) -> Self {
        const LEAST: u32 = 3;
        let counts = count_features(lessons.texts.len(), |at| {
            let text = &lessons.texts[at as usize];
            ([ngrams(text, 2..=4), words(text)].concat(), if (at as usize) < graph_terms { 4 * LEAST } else { 1 })
        });
        let vocabulary = Vocabulary::select(&counts, LEAST, most_features, seed.map(|seed| &seed.vocabulary));
        let table = Table::seeded(
            &vocabulary,
            TABLE_WIDTH,
            seed.map(|seed| (&seed.vocabulary, &seed.table)),
            0.02,
            &mut random,
        );
        let layer = seed.map_or_else(
            || Layer { mix: linear(2 * TABLE_WIDTH, WIDTH, &mut random) },
            |seed| seed.layer.on(&Device::cpu()).module,
        );
        Self { vocabulary, table, student: Net::new(Student { layer, heads: Vec::new() }, device), random }
    }

    /// Pulls the names of each group together, against the other names of its batch. `vigour` scales the learning rates.
    pub fn train(
        &mut self,
        lessons: &Lessons,
        examples: &[Example],
        targets: &[Targets],
        steps: usize,
        vigour: f32,
        progress: &dyn Progress,
    ) -> Result<()> {
        let device = self.student.device.clone();
        for target in &targets[self.student.module.heads.len()..] {
            self.student
                .module
                .heads
                .push(Net::new(linear(WIDTH, target.vectors.width(), &mut self.random), &device).module);
        }
        let mut trainer = Trainer::new(&self.student, LAYER_RATE * vigour, 0.0, steps)?;
        let mut pairing = Pairing::new(lessons, examples, WIDTH, BATCH);
        for _ in 0..steps {
            let Some(batches) = pairing.next_two(&mut self.random) else { break };
            let rate = TABLE_RATE * vigour * trainer.pace();
            let outcomes =
                trainer.step(batches.map(|pairs| (pairs, self.random.fork())), |student, (pairs, mut random)| {
                    let drawn: Vec<Vec<u32>> =
                        targets.iter().map(|target| draw(target.texts.len(), target.batch, &mut random)).collect();
                    let sides = [0, 1].into_iter().flat_map(|side| pairs.iter().map(move |pair| pair.names[side]));
                    let aimed = targets
                        .iter()
                        .zip(&drawn)
                        .flat_map(|(target, rows)| rows.iter().map(|&row| target.texts[row as usize]));
                    let texts = Vec::from_iter(sides.chain(aimed).map(|text| &*lessons.texts[text as usize]));
                    let bags = noisy_bags(&texts, &self.vocabulary, &mut random);
                    let pooled = upload(bags.pool(&self.table, 2), &device).autodiff().require_grad();
                    let sizes = [pairs.len(); 2].into_iter().chain(drawn.iter().map(Vec::len)).collect();
                    let parts = student.layer.forward(pooled.clone()).split_with_sizes(sizes, 0);
                    let anchors = unit(parts[0].clone());
                    let mut value = contrast(anchors.clone(), unit(parts[1].clone()), SHARPNESS);
                    for (((target, rows), head), part) in
                        targets.iter().zip(&drawn).zip(&student.heads).zip(&parts[2..])
                    {
                        let wanted = upload(target.vectors.gather(rows), &device).autodiff();
                        value = value + contrast(unit(head.forward(part.clone())), wanted, 10.0) * target.weight;
                    }
                    (Loss { value, leaf: Some(pooled) }, (bags, pairs, anchors.without_autodiff()))
                })?;
            let mut gradients = Vec::new();
            for ((bags, pairs, anchors), gradient) in outcomes {
                pairing.observe(&pairs, &download(anchors)?);
                gradients.push((bags, gradient));
            }
            self.table.update(&gradients, rate);
            progress.advance(1);
        }
        self.student = trainer.net();
        Ok(())
    }

    /// `top_level` is the table's precision: see [`Quantised::with_levels`].
    pub fn freeze(&self, top_level: i8) -> Encoder {
        let layer = Net::new(self.student.module.layer.clone(), &self.student.device);
        Encoder { vocabulary: self.vocabulary.clone(), table: self.table.freeze(top_level), layer }
    }
}

/// Up to `count` different rows out of `rows`.
fn draw(rows: usize, count: usize, random: &mut Rng) -> Vec<u32> {
    let count = count.min(rows);
    (0..count).map(|stratum| random.usize(stratum * rows / count..(stratum + 1) * rows / count) as u32).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::nn::{assert_close, linear_of};

    #[test]
    fn encodes_by_hand() {
        // " a", " a " and "a " hold 0.6, 0.6 and 0.3, and the word `a` holds -1.
        let keys = [ngrams("a", 2..=4), words("a")].concat();
        let vocabulary = Vocabulary::select(&keys.iter().copied().zip([4, 3, 2, 1]).collect(), 1, 4, None);
        let table = Quantised::new(&Matrix::new(1, vec![0.6, 0.6, 0.3, -1.0]));
        let (mut weights, mut bias) = (vec![0.0; 2 * WIDTH], vec![0.0; WIDTH]);
        (weights[0], weights[WIDTH + 1], bias[1]) = (2.0, 1.0, 0.5);
        let encoder =
            Encoder { vocabulary, table, layer: Net::new(Layer { mix: linear_of(weights, bias) }, &Device::cpu()) };
        // (tanh 1, tanh -0.5) = (0.7616, -0.4621), whose length is 0.8908. Unknown features leave the bias.
        let vectors = encoder.encode(["a", "z"]).unwrap();
        assert_close(&vectors.row(0)[..3], &[0.8549, -0.5188, 0.0]);
        assert_close(&vectors.row(1)[..3], &[0.0, 1.0, 0.0]);
    }
}
