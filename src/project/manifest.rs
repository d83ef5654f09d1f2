//! `project.json`: the one file that says which build is current. Renaming a new one into place switches builds.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::count::{Rules, Summary};
use crate::eval::Report;
use crate::io::write_atomically;
use crate::kb::Selection;
use crate::train::Budget;

pub const FILE: &str = "project.json";
const FORMAT: u64 = 3;
const UNSEALED: &str = "0000000000000000";

/// An input file, as it was when it was read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Input {
    pub path: PathBuf,
    /// Absent for standard input.
    pub checksum: Option<String>,
}

/// What the models start from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Start {
    /// The models that come with surfcon, trained on open vocabularies.
    #[default]
    Embedded,
    /// Nothing but the given files.
    Scratch,
    /// Another project's models.
    Project(PathBuf),
}

/// All that decides what a build makes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    pub corpus: Vec<Input>,
    pub rules: Rules,
    /// A CRF that was given.
    pub model: Option<Input>,
    pub graph: Option<Input>,
    pub terms: Option<Input>,
    pub kbs: Vec<Input>,
    pub selection: Selection,
    pub start: Start,
    pub encoder: Option<String>,
    pub contexts: usize,
    pub seed: u64,
    pub budget: Budget,
    /// A hash of the decisions that were learned from.
    pub decisions: u64,
}

impl Recipe {
    pub fn inputs(&self) -> impl Iterator<Item = &Input> {
        self.corpus.iter().chain(&self.model).chain(&self.graph).chain(&self.terms).chain(&self.kbs)
    }

    /// Whether both would give one graph.
    pub(super) fn has_graph_of(&self, other: &Self) -> bool {
        let counting = |recipe: &Self| {
            (
                recipe.rules.clone(),
                recipe.model.clone(),
                recipe.kbs.clone(),
                recipe.selection.clone(),
                recipe.seed,
                recipe.start == Start::Scratch,
            )
        };
        (&self.graph, &self.terms, &self.corpus) == (&other.graph, &other.terms, &other.corpus)
            && (self.corpus.is_empty() || counting(self) == counting(other))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub format: u64,
    /// Of this file without its white space, and with zeros here.
    checksum: String,
    pub surfcon: String,
    /// The current build's folder under `builds`.
    pub build: String,
    pub built: String,
    pub trained_on: String,
    pub recipe: Recipe,
    pub edges: usize,
    /// Where the graph was counted from text.
    pub counted: Option<Summary>,
    /// The checksum of each of the build's files.
    pub files: BTreeMap<String, String>,
    /// Figures on concepts that were held out, where the KB had enough.
    pub report: Option<Report>,
    /// Queries that the empty screen offers.
    pub examples: Vec<String>,
}

impl Manifest {
    pub fn new(build: String, trained_on: &str, recipe: Recipe, edges: usize) -> Self {
        let (surfcon, built) = (env!("CARGO_PKG_VERSION").to_owned(), crate::curate::now());
        Self {
            format: FORMAT,
            checksum: UNSEALED.to_owned(),
            surfcon,
            build,
            built,
            trained_on: trained_on.to_owned(),
            recipe,
            edges,
            counted: None,
            files: BTreeMap::new(),
            report: None,
            examples: Vec::new(),
        }
    }

    pub fn parse(json: &[u8]) -> Result<Self> {
        const DAMAGED: &str =
            "it is damaged; remove it and run `surfcon build` with the project's inputs, which keeps the decisions";
        let json = str::from_utf8(json).context(DAMAGED)?;
        let value: serde_json::Value = serde_json::from_str(json).context(DAMAGED)?;
        let format = value["format"].as_u64().context(DAMAGED)?;
        ensure!(format <= FORMAT, "it has format {format}, from a newer surfcon; upgrade to open it");
        let stated = value["checksum"].as_str().context(DAMAGED)?;
        ensure!(stated == checksum(&json.replacen(stated, UNSEALED, 1)), DAMAGED);
        Ok(serde_json::from_value(value)?)
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        ensure!(path.exists(), "{} is not a project; make one with `surfcon build`", folder.display());
        std::fs::read(&path)
            .map_err(anyhow::Error::from)
            .and_then(|json| Self::parse(&json))
            .with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        let json = serde_json::to_string_pretty(&Self { checksum: UNSEALED.to_owned(), ..self.clone() })?;
        write_atomically(&folder.join(FILE), |out| {
            Ok(writeln!(out, "{}", json.replacen(UNSEALED, &checksum(&json), 1))?)
        })
    }
}

fn checksum(json: &str) -> String {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(String::from_iter(json.split_ascii_whitespace()).as_bytes()))
}
