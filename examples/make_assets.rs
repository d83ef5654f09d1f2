//! Trains the models in `assets/`: the tagger and parser, or the extractor that serves where there is no project.
//!
//! `cargo run --release --example make_assets -- syntax|extractor DATA`, where `DATA` holds `treebank/`, `mentions/`
//! and `corpus/`. The extractor is trained with the embedded parser, so remake it after that.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use surfcon::cli::Bars;
use surfcon::corpus::{Corpus, Document};
use surfcon::extract::{Owned, SAMPLE_BYTES, Sample, Syntax, Training, syntax};
use surfcon::io::{Silent, compress, to_bytes, write_atomically};

const LEVEL: i32 = 19;

fn main() -> Result<()> {
    let (arguments, assets): (Vec<String>, _) =
        (std::env::args().skip(1).collect(), Path::new(env!("CARGO_MANIFEST_DIR")).join("assets"));
    match &arguments[..] {
        [which, data] if which == "syntax" => make_syntax(Path::new(data), &assets),
        [which, data] if which == "extractor" => make_extractor(Path::new(data), &assets),
        _ => bail!("usage: make_assets syntax|extractor DATA"),
    }
}

fn read(paths: &[PathBuf]) -> Result<Vec<Document>> {
    Ok(Corpus::load(paths, &Silent)?.0)
}

fn make_syntax(data: &Path, assets: &Path) -> Result<()> {
    let split = |name: &str| read(&[data.join(format!("treebank/craft-{name}.conllu.gz"))]);
    let model = Syntax::train(&syntax::trees(&split("train")?))?;
    println!("dev: {:.4?}", model.accuracy(&syntax::trees(&split("dev")?)));
    write_atomically(&assets.join("syntax.safetensors.zst"), |out| {
        Ok(out.write_all(&compress(&to_bytes(Syntax::PART, &model)?, LEVEL)?)?)
    })
}

fn make_extractor(data: &Path, assets: &Path) -> Result<()> {
    let sampled = |paths: &[PathBuf]| -> Result<Vec<Owned>> {
        let mut sample = Sample::new(SAMPLE_BYTES, 0);
        read(paths)?.into_iter().for_each(|document| sample.offer(document, None));
        Ok(sample.into_texts())
    };
    let gold = ["ncbi-disease-train", "ncbi-disease-dev", "bc5cdr-train", "bc5cdr-dev"]
        .map(|name| data.join(format!("mentions/{name}.pubtator")));
    let (mut training, progress) = (Training::for_gold(2, 0), Bars::default());
    // A stronger L1 penalty keeps the file small.
    training.schedule.l1 = 0.3;
    let clusters = training.clusters(&sampled(&[&gold[..], &[data.join("corpus")]].concat())?, &progress);
    training
        .on_gold(&sampled(&gold)?, &[], Some(clusters), &progress)?
        .write(&assets.join("extractor.safetensors.zst"), LEVEL)
}
