//! Reads a model's own files: its sizes, tokeniser, pooling and weights.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::bert::Bert;
use super::{MAX_TOKENS, Shape, Tokens};
use crate::io::ArrayReader;
use crate::math::{Matrix, add_scaled};

/// The files of a model that are read. All but the first two may be absent.
pub const FILES: [&str; 6] = [
    "config.json",
    "model.safetensors",
    "tokenizer.json",
    "vocab.txt",
    "tokenizer_config.json",
    "1_Pooling/config.json",
];

#[derive(Deserialize)]
struct Config {
    num_hidden_layers: usize,
    num_attention_heads: usize,
    hidden_act: String,
    layer_norm_eps: Option<f64>,
    pad_token_id: Option<usize>,
}

pub fn read(folder: &Path) -> Result<(Shape, Tokens, Bert)> {
    let [config, weights, .., pooling] = FILES.map(|file| folder.join(file));
    let kind: Value = json(&config)?;
    let (kind, config): (_, Config) = match kind["model_type"].as_str().unwrap_or("bert") {
        kind @ ("bert" | "roberta" | "xlm-roberta") => (kind, json(&config)?),
        other => {
            bail!("{}: the model is a `{other}`; only bert, roberta and xlm-roberta can be read", config.display())
        }
    };
    ensure!(config.hidden_act == "gelu", "the model's activation is `{}`; only gelu can be read", config.hidden_act);
    let file = ArrayReader::open(&weights)?;
    let prefix = ["bert.", "roberta."]
        .into_iter()
        .find(|prefix| file.contains(&format!("{prefix}embeddings.word_embeddings.weight")))
        .unwrap_or("");
    let table = |name: &str| -> Result<_> {
        let (values, shape) = file.get::<f32>(&format!("{prefix}embeddings.{name}_embeddings.weight"))?;
        Ok(Matrix::new(*shape.last().context("a table has no width")?, values.to_vec()))
    };
    let (words, positions, types) = (table("word")?, table("position")?, table("token_type")?);
    // RoBERTa numbers positions from just after its padding token.
    let first = if kind == "bert" { 0 } else { config.pad_token_id.unwrap_or(1) + 1 };
    let positions = positions.iter().skip(first).take(MAX_TOKENS).map(|position| {
        let mut position = position.to_vec();
        add_scaled(&mut position, types.row(0), 1.0);
        position
    });
    let tokens = Tokens::new(tokenizer(folder)?, Matrix::from_rows(types.row(0).len(), positions), words)?;
    let (layers, heads) = (config.num_hidden_layers, config.num_attention_heads);
    ensure!(heads > 0 && types.row(0).len() % heads == 0, "the model's width does not divide into {heads} heads");
    let shape = Shape {
        layers,
        heads,
        epsilon: config.layer_norm_eps.unwrap_or(1e-12),
        mean_pooled: is_mean_pooled(&pooling)?,
    };
    Ok((shape, tokens, Bert::from_checkpoint(&file, prefix, layers)?))
}

/// A model without sentence-transformers' pooling file, such as SapBERT, is read at its first token.
fn is_mean_pooled(path: &Path) -> Result<bool> {
    if !path.exists() {
        return Ok(false);
    }
    let pooling: Value = json(path)?;
    let chosen = |flag: &str, mode: &str| pooling[flag] == true || pooling["pooling_mode"] == mode;
    let (mean, first) = (chosen("pooling_mode_mean_tokens", "mean"), chosen("pooling_mode_cls_token", "cls"));
    ensure!(mean != first, "{}: only mean or first-token pooling can be read", path.display());
    Ok(mean)
}

/// The folder's `tokenizer.json`, or else BERT's own with the folder's vocabulary.
fn tokenizer(folder: &Path) -> Result<Value> {
    let [_, _, whole, vocabulary, settings, _] = FILES.map(|file| folder.join(file));
    if whole.exists() {
        return json(&whole);
    }
    let lines =
        std::fs::read_to_string(&vocabulary).with_context(|| format!("cannot read {}", vocabulary.display()))?;
    let ids: Map<_, _> = lines.lines().enumerate().map(|(id, token)| (token.trim_end().into(), id.into())).collect();
    let special = |token: &str| {
        let id = ids.get(token).with_context(|| format!("{} lacks {token}", vocabulary.display()))?;
        anyhow::Ok(json!([token, id]))
    };
    let lower_case = !settings.exists() || json::<Value>(&settings)?["do_lower_case"] != false;
    Ok(json!({
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": true,
            "handle_chinese_chars": true,
            "strip_accents": null,
            "lowercase": lower_case,
        },
        "pre_tokenizer": { "type": "BertPreTokenizer" },
        "post_processor": { "type": "BertProcessing", "cls": special("[CLS]")?, "sep": special("[SEP]")? },
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": ids,
        },
    }))
}

fn json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let parse = || anyhow::Ok(serde_json::from_slice(&std::fs::read(path)?)?);
    parse().with_context(|| format!("cannot read {}", path.display()))
}
