//! The transformer layers of BERT (Devlin et al. 2019), as Hugging Face's checkpoints name them.

use anyhow::{Context, Result};
use burn::module::{Module, Param};
use burn::nn::Linear;
use burn::tensor::Tensor;
use burn::tensor::activation::{gelu, softmax};
use burn::tensor::module::layer_norm;

use crate::io::ArrayReader;
use crate::model::nn::{linear_of, load_tensor, parameter};

#[derive(Module, Debug)]
struct Norm {
    scale: Param<Tensor<1>>,
    shift: Param<Tensor<1>>,
}

#[derive(Module, Debug)]
struct Block {
    query: Linear,
    key: Linear,
    value: Linear,
    merge: Linear,
    after_attention: Norm,
    widen: Linear,
    narrow: Linear,
    after_feed: Norm,
}

#[derive(Module, Debug)]
pub struct Bert {
    first: Norm,
    blocks: Vec<Block>,
}

impl Bert {
    /// `prefix` is what stands before `embeddings` in the checkpoint's names.
    pub fn from_checkpoint(file: &ArrayReader, prefix: &str, layers: usize) -> Result<Self> {
        let linear = |name: &str| {
            let weight = load_tensor::<2>(&format!("{prefix}{name}.weight"), file)?.t();
            let bias = Param::from_tensor(load_tensor(&format!("{prefix}{name}.bias"), file)?);
            Ok(Linear {
                weight: Param::from_tensor(Tensor::from_data(weight.to_data(), &weight.device())),
                bias: Some(bias),
            })
        };
        let norm = |name: &str| {
            // The oldest checkpoints call these gamma and beta.
            let part = |names: [&str; 2]| -> Result<_> {
                let found = names
                    .map(|part| format!("{prefix}{name}.LayerNorm.{part}"))
                    .into_iter()
                    .find(|name| file.contains(name));
                Ok(Param::from_tensor(load_tensor(
                    &found.with_context(|| format!("the layer `{name}` is missing"))?,
                    file,
                )?))
            };
            Ok(Norm { scale: part(["weight", "gamma"])?, shift: part(["bias", "beta"])? })
        };
        Self::assemble(layers, linear, norm)
    }

    /// The right layers, for stored weights to replace.
    pub fn blank(layers: usize) -> Result<Self> {
        let one = || parameter(vec![0.0], [1]);
        Self::assemble(layers, |_| Ok(linear_of(vec![0.0], vec![0.0])), |_| Ok(Norm { scale: one(), shift: one() }))
    }

    fn assemble(
        layers: usize,
        linear: impl Fn(&str) -> Result<Linear>,
        norm: impl Fn(&str) -> Result<Norm>,
    ) -> Result<Self> {
        let block = |layer| {
            let name = |part: &str| format!("encoder.layer.{layer}.{part}");
            Ok(Block {
                query: linear(&name("attention.self.query"))?,
                key: linear(&name("attention.self.key"))?,
                value: linear(&name("attention.self.value"))?,
                merge: linear(&name("attention.output.dense"))?,
                after_attention: norm(&name("attention.output"))?,
                widen: linear(&name("intermediate.dense"))?,
                narrow: linear(&name("output.dense"))?,
                after_feed: norm(&name("output"))?,
            })
        };
        Ok(Self { first: norm("embeddings")?, blocks: (0..layers).map(block).collect::<Result<_>>()? })
    }

    /// `tokens` is texts × tokens × width. `padding` is texts × 1 × 1 × tokens, and very negative where a text has ended.
    pub fn forward(&self, tokens: Tensor<3>, padding: Tensor<4>, heads: usize, epsilon: f64) -> Tensor<3> {
        let [texts, length, width] = tokens.dims();
        let norm = |norm: &Norm, x| layer_norm(x, norm.scale.val(), Some(norm.shift.val()), epsilon);
        let split = |x: Tensor<2>| x.reshape([texts, length, heads, width / heads]).swap_dims(1, 2);
        let mut x = norm(&self.first, tokens.reshape([texts * length, width]));
        for block in &self.blocks {
            let [query, key, value] =
                [&block.query, &block.key, &block.value].map(|layer| split(layer.forward(x.clone())));
            let attention =
                softmax(query.matmul(key.swap_dims(2, 3)) / ((width / heads) as f32).sqrt() + padding.clone(), 3);
            let attended = attention.matmul(value).swap_dims(1, 2).reshape([texts * length, width]);
            x = norm(&block.after_attention, block.merge.forward(attended) + x);
            x = norm(&block.after_feed, block.narrow.forward(gelu(block.widen.forward(x.clone()))) + x);
        }
        x.reshape([texts, length, width])
    }
}
