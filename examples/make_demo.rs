//! Makes `data/demo`, the embedded demo, whose models also seed new projects.
//!
//! `cargo run --release --example make_demo -- DATA`, where `DATA` holds `bench/` and `vocab/`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use surfcon::cli::Bars;
use surfcon::graph;
use surfcon::io::Silent;
use surfcon::kb::{self, Concept, Kb};
use surfcon::model::Device;
use surfcon::project::{self, BuildOptions, Project, Start};
use surfcon::text::{Hash, plain};
use surfcon::train::Budget;

/// One in so many of MeSH's synonyms in the graph is left out, so that there is something to accept.
const LEFT_OUT: u32 = 5;
const BUDGET: Budget =
    Budget { encoder_features: 50_000, encoder_steps: 2400, edit_features: 120_000, neighbours: 64, top_level: 15 };

fn main() -> Result<()> {
    let data = PathBuf::from(std::env::args_os().nth(1).context("usage: make_demo DATA")?);
    let (edges, terms) = (data.join("bench/edges.tsv.gz"), data.join("bench/terms.tsv"));
    let graph = graph::read(&edges, Some(&terms), &Silent)?;
    let in_graph: HashSet<&str> = graph.terms.texts().iter().collect();
    let is_term = |name: &str| in_graph.contains(plain(name).as_str());

    let names = ["mesh", "mondo", "doid"];
    let mut kbs = names
        .iter()
        .map(|name| kb::read(&data.join(format!("vocab/{name}.tsv.gz")), &Silent))
        .collect::<Result<Vec<_>>>()?;
    let labels: HashSet<String> = kbs[0].iter().map(|concept| plain(&concept.names[0].0)).collect();
    let synonyms = kbs[0]
        .iter()
        .filter(|concept| is_term(&concept.names[0].0))
        .flat_map(|concept| &concept.names[1..])
        .map(|(name, _)| plain(name));
    let left_out: HashSet<String> = synonyms
        .filter(|name| {
            is_term(name) && !labels.contains(name) && Hash::new('d').text(name).key().is_multiple_of(LEFT_OUT)
        })
        .collect();
    kbs[0].iter_mut().for_each(|concept| concept.names.retain(|(name, _)| !left_out.contains(&plain(name))));

    let scratch = tempfile::tempdir()?;
    let paths = names
        .iter()
        .zip(&kbs)
        .map(|(name, concepts)| write_table(&scratch.path().join(format!("{name}.tsv")), concepts))
        .collect::<Result<_>>()?;
    let options = BuildOptions {
        graph: Some(edges),
        terms: Some(terms),
        kbs: paths,
        start: Some(Start::Scratch),
        budget: Some(BUDGET),
        ..BuildOptions::default()
    };
    let folder = scratch.path().join("demo");
    project::build(&folder, &options, &Device::cpu(), &Bars::default())?;

    kbs[0].retain(|concept| concept.names.iter().any(|(name, _)| is_term(name)));
    let examples = ["vitamin c", "viatmin c"]
        .map(str::to_owned)
        .into_iter()
        .chain(Project::open(&folder)?.manifest.examples)
        .collect();
    project::pack_demo(&folder, &Kb::new(&kbs[0]), examples, &Path::new(env!("CARGO_MANIFEST_DIR")).join("data/demo"))
}

fn write_table(path: &Path, concepts: &[Concept]) -> Result<PathBuf> {
    let mut table = csv::WriterBuilder::new().delimiter(b'\t').from_path(path)?;
    table.write_record(["concept", "term"])?;
    for concept in concepts {
        concept.names.iter().try_for_each(|(name, _)| table.write_record([&concept.id, name]))?;
    }
    table.flush()?;
    Ok(path.to_owned())
}
