//! Adapts a pretrained encoder to a KB: the whole transformer on a GPU, and a head on it anywhere.

use anyhow::Result;
use burn::tensor::Tensor;
use fastrand::Rng;
use rayon::prelude::*;

use super::{Input, Pretrained, corrected};
use crate::io::Progress;
use crate::math::{Matrix, Vectors};
use crate::model::lessons::{BATCH, Lessons, Pairing};
use crate::model::nn::{Mlp, Net, contrast, download, upload};
use crate::model::trainer::Trainer;

const FINE_EPOCHS: usize = 2;
const HEAD_EPOCHS: usize = 6;
const SHARPNESS: f32 = 14.0;
/// Pairs in a batch of fine-tuning, which a laptop's GPU has the memory for.
const FINE_BATCH: usize = 128;

impl Pretrained {
    /// Trains on the lessons, and returns the vector of each of their texts.
    pub fn adapt(&mut self, lessons: &Lessons, random: &mut Rng, progress: &dyn Progress) -> Result<Matrix> {
        let pairs: usize = lessons.groups.iter().map(|group| group.names.len()).sum();
        if !self.bert.device.is_cpu() {
            self.fine_tune(lessons, FINE_EPOCHS * pairs / (2 * FINE_BATCH), random, progress)?;
        }
        progress.start("pretrained encoder", lessons.texts.len());
        let vectors = self.transform(lessons.texts, progress)?;
        let steps = HEAD_EPOCHS * pairs / (2 * BATCH);
        progress.start("encoder head", steps);
        let device = self.head.device.clone();
        let embed = |head: &Mlp, texts: &[u32]| corrected(head, upload(vectors.gather(texts), &device).autodiff());
        let trainer = Trainer::new(&self.head, 1.5e-3, 0.01, steps)?;
        self.head = contrast_names(
            trainer,
            Pairing::new(lessons, &[], vectors.width(), BATCH),
            steps,
            embed,
            random,
            progress,
        )?;
        self.apply_head(&vectors)
    }

    fn fine_tune(&mut self, lessons: &Lessons, steps: usize, random: &mut Rng, progress: &dyn Progress) -> Result<()> {
        progress.start("fine-tuning", steps);
        let ids = lessons.texts.par_iter().map(|text| self.tokens.ids(text)).collect::<Result<Vec<_>>>()?;
        let embed = |bert: &super::Bert, texts: &[u32]| {
            let ids: Vec<&[u32]> = texts.iter().map(|&text| &ids[text as usize][..]).collect();
            let Input { tokens, padding, pooling } = self.tokens.input(&ids, self.shape.mean_pooled, &self.bert.device);
            Input { tokens: tokens.autodiff(), padding: padding.autodiff(), pooling: pooling.autodiff() }
                .embed(bert, self.shape)
        };
        let trainer = Trainer::new(&self.bert, 1e-4, 0.01, steps)?;
        self.bert = contrast_names(
            trainer,
            Pairing::new(lessons, &[], self.tokens.words.width(), FINE_BATCH),
            steps,
            embed,
            random,
            progress,
        )?;
        Ok(())
    }
}

fn contrast_names<M: burn::module::Module + Sync>(
    mut trainer: Trainer<M>,
    mut pairing: Pairing,
    steps: usize,
    embed: impl Fn(&M, &[u32]) -> Tensor<2> + Sync,
    random: &mut Rng,
    progress: &dyn Progress,
) -> Result<Net<M>> {
    for _ in 0..steps {
        let Some(batches) = pairing.next_two(random) else { break };
        let outcomes = trainer.step(batches, |module, pairs| {
            let [anchors, partners] =
                [0, 1].map(|side| embed(module, &pairs.iter().map(|pair| pair.names[side]).collect::<Vec<_>>()));
            (contrast(anchors.clone(), partners, SHARPNESS).into(), (pairs, anchors.without_autodiff()))
        })?;
        for ((pairs, anchors), _) in outcomes {
            pairing.observe(&pairs, &download(anchors)?);
        }
        progress.advance(1);
    }
    Ok(trainer.net())
}
