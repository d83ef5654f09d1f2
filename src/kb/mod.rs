//! Knowledge bases: concepts with their names, and the readers of their formats.

mod entries;
mod obo;
mod snapshot;
mod table;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

pub use snapshot::Kb;

use crate::io::{Progress, Source};

/// Where the IRIs of OBO ontologies and their terms begin.
pub const OBO: &str = "http://purl.obolibrary.org/obo/";

/// How a synonym relates to its concept: a narrow synonym is more specific than the concept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    #[default]
    Exact,
    Broad,
    Narrow,
    Related,
}

impl Scope {
    pub const ALL: [Self; 4] = [Self::Exact, Self::Broad, Self::Narrow, Self::Related];

    pub fn as_str(self) -> &'static str {
        ["exact", "broad", "narrow", "related"][self as usize]
    }
}

impl std::str::FromStr for Scope {
    type Err = anyhow::Error;

    fn from_str(word: &str) -> Result<Self> {
        match Self::ALL.into_iter().find(|scope| word.eq_ignore_ascii_case(scope.as_str())) {
            Some(scope) => Ok(scope),
            None => bail!("`{word:.40}` is no scope; use exact, broad, narrow or related"),
        }
    }
}

/// A KB entry.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Concept {
    pub id: String,
    /// The label first, then the synonyms.
    pub names: Vec<(String, Scope)>,
    pub definition: String,
    /// The ids of the next broader concepts.
    pub parents: Vec<String>,
}

/// An id that is no longer in use.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Retired {
    pub id: String,
    pub label: String,
    /// Empty where the KB names no single successor.
    pub replaced_by: String,
}

/// A kind of synonym that a KB declares, such as `layperson`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SynonymType {
    pub id: String,
    pub label: String,
}

/// What a KB says of itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct About {
    /// The ontology's IRI or the code system's URL.
    pub url: String,
    pub synonym_types: Vec<SynonymType>,
    /// The IRI that each prefix of an id stands for.
    pub prefixes: BTreeMap<String, String>,
}

/// All that is read from a KB's file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Terminology {
    pub concepts: Vec<Concept>,
    pub retired: Vec<Retired>,
    pub about: About,
}

impl From<Vec<Concept>> for Terminology {
    fn from(concepts: Vec<Concept>) -> Self {
        Self { concepts, ..Self::default() }
    }
}

/// Reads the live concepts of an OBO file or of a table with a row per name.
pub fn read(path: &Path, progress: &dyn Progress) -> Result<Terminology> {
    let source = Source::open(path)?;
    let name = source.name.clone();
    let read = if obo::recognises(&source.head) { obo::read(source, progress)? } else { table::read(source)?.into() };
    ensure!(!read.concepts.is_empty(), "{name}:1: the file holds no live concept with a name");
    Ok(read)
}
