//! A pretrained BERT-family encoder, adapted to the KB's synonyms.

mod bert;
mod checkpoint;
mod tune;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use burn::tensor::Tensor;
use fastrand::Rng;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokenizers::{EncodeOptions, Tokenizer, TruncationParams};

use self::bert::Bert;
pub use self::checkpoint::FILES;
use super::Device;
use super::nn::{Mlp, Net, download, load_module, save_module, tensor, unit};
use crate::io::{Array, ArrayReader, ArrayWriter, Progress, Silent, Stored};
use crate::math::{Matrix, Vectors, add_scaled};

/// SapBERT reads 25 tokens of a name; few names have more.
const MAX_TOKENS: usize = 32;

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Shape {
    layers: usize,
    heads: usize,
    epsilon: f64,
    mean_pooled: bool,
}

/// Turns texts into the transformer's input. These tables stay on the host, and are not trained.
#[derive(Clone)]
struct Tokens {
    /// As `tokenizer.json` has it.
    definition: Arc<Value>,
    tokenizer: Arc<Tokenizer>,
    positions: Matrix,
    words: Matrix,
}

/// A batch of texts, padded to the longest.
struct Input {
    tokens: Tensor<3>,
    padding: Tensor<4>,
    /// Each token's weight in its text's vector.
    pooling: Tensor<3>,
}

impl Tokens {
    fn new(definition: Value, positions: Matrix, words: Matrix) -> Result<Self> {
        let tokenizer = tokenizers::from_str(&definition.to_string())
            .map_err(|error| anyhow!("cannot read the tokeniser: {error}"))?;
        let is_known = |(_, id)| (id as usize) < words.rows();
        ensure!(tokenizer.get_vocab(true).all(is_known), "the tokeniser has more tokens than the model");
        Ok(Self { definition: Arc::new(definition), tokenizer: Arc::new(tokenizer), positions, words })
    }

    fn ids(&self, text: &str) -> Result<Vec<u32>> {
        let truncation = TruncationParams::new(self.positions.rows());
        let options = EncodeOptions::default().without_padding().with_truncation(truncation);
        let encodings = self.tokenizer.encode(text, &options).wait().map_err(|error| anyhow!(error))?;
        Ok(encodings.iter().flat_map(|encoding| encoding.ids()).copied().collect())
    }

    fn input(&self, texts: &[&[u32]], mean_pooled: bool, device: &Device) -> Input {
        let (count, length, width) =
            (texts.len(), texts.iter().map(|ids| ids.len()).max().unwrap_or(0), self.words.width());
        let (mut tokens, mut padding, mut pooling) =
            (vec![0.0; count * length * width], vec![-1e9; count * length], vec![0.0; count * length]);
        for (text, ids) in texts.iter().enumerate() {
            for (position, &id) in ids.iter().enumerate() {
                let at = text * length + position;
                tokens[at * width..][..width].copy_from_slice(self.words.row(id));
                add_scaled(&mut tokens[at * width..], self.positions.row(position as u32), 1.0);
                padding[at] = 0.0;
                pooling[at] = if mean_pooled { 1.0 } else { f32::from(position == 0) };
            }
        }
        Input {
            tokens: tensor(tokens, [count, length, width], device),
            padding: tensor(padding, [count, 1, 1, length], device),
            pooling: tensor(pooling, [count, length, 1], device),
        }
    }
}

impl Input {
    fn embed(self, bert: &Bert, shape: Shape) -> Tensor<2> {
        unit(
            (bert.forward(self.tokens, self.padding, shape.heads, shape.epsilon) * self.pooling)
                .sum_dim(1)
                .squeeze_dim(1),
        )
    }
}

/// Adds the head's correction, which starts as none, to the transformer's vectors.
fn corrected(head: &Mlp, vectors: Tensor<2>) -> Tensor<2> {
    unit(head.forward(vectors.clone() * 10.0) * 0.1 + vectors)
}

#[derive(Clone)]
pub struct Pretrained {
    shape: Shape,
    tokens: Tokens,
    bert: Net<Bert>,
    head: Net<Mlp>,
}

impl Pretrained {
    /// Reads a folder with the [`FILES`] of a Hugging Face model.
    pub fn read(folder: &Path, device: &Device) -> Result<Self> {
        let (shape, tokens, bert) =
            checkpoint::read(folder).with_context(|| format!("cannot load the encoder in {}", folder.display()))?;
        let width = tokens.words.width();
        let head = Mlp::silent(&[width, 1024, width], &mut Rng::with_seed(0));
        Ok(Self { shape, tokens, bert: Net::new(bert, device), head: Net::new(head, device) })
    }

    pub fn on(&self, device: &Device) -> Self {
        Self { bert: self.bert.on(device), head: self.head.on(device), ..self.clone() }
    }

    /// A unit vector for each text. Its first half is the head's, and its second the transformer's own, which keeps
    /// knowledge that the KB's synonyms do not ask for.
    pub fn encode<S: AsRef<str> + Sync>(&self, texts: &[S]) -> Result<Matrix> {
        self.apply_head(&self.transform(texts, &Silent)?)
    }

    fn apply_head(&self, vectors: &Matrix) -> Result<Matrix> {
        let width = vectors.width();
        let both = |head: &Mlp, own: Tensor<2>| {
            Tensor::cat(vec![corrected(head, own.clone()), own], 1) * std::f32::consts::FRAC_1_SQRT_2
        };
        let block = |block: &[f32]| self.head.run(Matrix::new(width, block.to_vec()), 2 * width, both);
        Ok(Matrix::stacked(
            2 * width,
            &vectors.values().par_chunks(1024 * width).map(block).collect::<Result<Vec<_>>>()?,
        ))
    }

    /// The transformer's own vectors.
    fn transform<S: AsRef<str> + Sync>(&self, texts: &[S], progress: &dyn Progress) -> Result<Matrix> {
        let ids = texts.par_iter().map(|text| self.tokens.ids(text.as_ref())).collect::<Result<Vec<_>>>()?;
        // Texts of one length go together, so that no work is spent on padding.
        let mut order: Vec<usize> = (0..ids.len()).collect();
        order.sort_by_key(|&text| ids[text].len());
        let tokens = self.bert.device.rows_at_once();
        let blocks: Vec<_> = order
            .chunk_by(|&a, &b| ids[a].len() == ids[b].len())
            .flat_map(|same| same.chunks(tokens / ids[same[0]].len().max(1)))
            .collect();
        let embed = |block: &&[usize]| {
            let ids: Vec<&[u32]> = block.iter().map(|&text| &ids[text][..]).collect();
            let vectors = download(
                self.tokens.input(&ids, self.shape.mean_pooled, &self.bert.device).embed(&self.bert.module, self.shape),
            );
            progress.advance(block.len());
            vectors
        };
        let sorted = Matrix::stacked(
            self.tokens.words.width(),
            &blocks.par_iter().with_max_len(1).map(embed).collect::<Result<Vec<_>>>()?,
        );
        let mut places = vec![0; order.len()];
        order.iter().zip(0..).for_each(|(&text, place)| places[text] = place);
        Ok(sorted.gather(&places))
    }
}

impl Stored for Pretrained {
    fn save(&self, name: &str, out: &mut ArrayWriter) -> Result<()> {
        Array::from(serde_json::to_vec(&(self.shape, &*self.tokens.definition))?)
            .save(&format!("{name}.settings"), out)?;
        self.tokens.positions.save(&format!("{name}.positions"), out)?;
        self.tokens.words.save(&format!("{name}.words"), out)?;
        save_module(&self.bert.module, &format!("{name}.bert"), out)?;
        self.head.save(&format!("{name}.head"), out)
    }

    fn load(name: &str, file: &ArrayReader) -> Result<Self> {
        let (shape, definition): (Shape, _) =
            serde_json::from_slice(&Array::<u8>::load(&format!("{name}.settings"), file)?)?;
        let tokens = Tokens::new(
            definition,
            Matrix::load(&format!("{name}.positions"), file)?,
            Matrix::load(&format!("{name}.words"), file)?,
        )?;
        let bert = load_module(Bert::blank(shape.layers)?, &format!("{name}.bert"), file)?;
        Ok(Self {
            shape,
            tokens,
            bert: Net::new(bert, &Device::cpu()),
            head: Net::load(&format!("{name}.head"), file)?,
        })
    }
}
