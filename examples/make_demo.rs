//! Makes `data/demo`, the embedded demo, whose models also seed new projects.
//!
//! `cargo run --release --example make_demo -- DATA`, where `DATA` holds `corpus/` and `vocab/`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use surfcon::cli::Bars;
use surfcon::count::Rules;
use surfcon::io::Silent;
use surfcon::kb::{self, Kb};
use surfcon::model::Device;
use surfcon::project::{self, BuildOptions, Project, Start};
use surfcon::train::Budget;

const BUDGET: Budget = Budget {
    encoder_features: 50_000,
    encoder_steps: 2400,
    edit_features: 120_000,
    neighbours: 48,
    top_level: 15,
    kb_names: 600_000,
};
/// A higher floor than a project's keeps the demo small.
const FLOOR: u32 = 8;

fn main() -> Result<()> {
    let data = PathBuf::from(std::env::args_os().nth(1).context("usage: make_demo DATA")?);
    let options = BuildOptions {
        corpus: vec![data.join("corpus")],
        rules: Rules { public: true, floor: Some(FLOOR), ..Rules::default() },
        kbs: ["mesh", "mondo", "doid"].map(|name| data.join(format!("vocab/{name}.tsv.gz"))).into(),
        start: Some(Start::Scratch),
        budget: Some(BUDGET),
        ..BuildOptions::default()
    };
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let folder = root.join("target/demo");
    project::build(&folder, &options, &Device::cpu(), &Bars::default())?;

    let (built, mut mesh) = (Project::open(&folder)?, kb::read(&options.kbs[0], &Default::default(), &Silent)?);
    mesh.concepts.retain(|concept| concept.names.iter().any(|(name, _)| built.terms.find(name).is_some()));
    let examples = ["vitamin c", "viatmin c"].map(str::to_owned).into_iter().chain(built.manifest.examples).collect();
    project::pack_demo(&folder, &Kb::new(&mesh), examples, &root.join("data/demo"))
}
