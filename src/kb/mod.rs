//! Knowledge bases: concepts with their names, and the readers of their formats.

mod obo;
mod snapshot;
mod table;

use std::path::Path;

use anyhow::{Result, bail, ensure};
use serde::Serialize;

pub use snapshot::Kb;

use crate::io::{Progress, Source};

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
#[derive(Clone, Debug, PartialEq)]
pub struct Concept {
    pub id: String,
    /// The label first, then the synonyms.
    pub names: Vec<(String, Scope)>,
}

/// Reads the live concepts of an OBO file or of a table with a row per name.
pub fn read(path: &Path, progress: &dyn Progress) -> Result<Vec<Concept>> {
    let source = Source::open(path)?;
    let name = source.name.clone();
    let concepts = if obo::recognises(&source.head) { obo::read(source, progress)? } else { table::read(source)? };
    ensure!(!concepts.is_empty(), "{name}:1: the file holds no live concept with a name");
    Ok(concepts)
}
