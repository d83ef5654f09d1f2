//! Knowledge bases: concepts with their names, and the readers of their formats.

mod entries;
mod finlayson;
mod ids;
mod json;
pub mod obo;
pub mod omop;
mod owl;
mod rdf;
mod snapshot;
mod table;
mod umls;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

pub use ids::{Curie, OBO};
pub use snapshot::Kb;

use crate::io::{Progress, Source, find_below};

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

/// Which of a large terminology's names are wanted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    /// UMLS's sources or OMOP's vocabularies. With none, all.
    pub sources: Vec<String>,
    /// As the file writes it. English by default.
    pub language: Option<String>,
    /// Whether to take UMLS's suppressed names too.
    pub suppressed: bool,
}

impl Selection {
    fn has_source(&self, source: &str) -> bool {
        self.sources.is_empty() || self.sources.iter().any(|wanted| wanted.eq_ignore_ascii_case(source))
    }

    /// A name of no language is of any.
    fn speaks(&self, language: Option<&str>) -> bool {
        let is = |wanted: &str| {
            language.is_none_or(|tag| tag.split('-').next().is_some_and(|main| main.eq_ignore_ascii_case(wanted)))
        };
        self.language.as_deref().map_or_else(|| is("en") || is("eng"), is)
    }
}

/// Whether a graph's folder holds its terms' concepts too.
pub fn comes_with(graph: &Path) -> bool {
    graph.is_dir() && finlayson::files(graph).is_some()
}

/// The files that a KB at `path` is read from. The first is its main one.
pub fn files_of(path: &Path) -> Result<Vec<PathBuf>> {
    if let Some(files) = finlayson::files(path).filter(|_| path.is_dir()) {
        return Ok(files.into());
    }
    let main = match path.is_dir() {
        true => find_below(path, "mrconso")
            .or_else(|| find_below(path, "concept"))
            .with_context(|| format!("{} has no {} or CONCEPT.csv; name the KB's file", path.display(), umls::FILE))?,
        false => path.to_owned(),
    };
    Ok([Some(main.clone()), omop::synonyms_beside(&main)].into_iter().flatten().collect())
}

/// Reads a KB in any format, which is told by its content.
pub fn read(path: &Path, selection: &Selection, progress: &dyn Progress) -> Result<Terminology> {
    let files = files_of(path)?;
    if let Ok(files) = files[..].try_into() {
        return finlayson::read(files, progress);
    }
    let source = Source::open_as_written(&files[0])?;
    let (name, head) = (source.name.clone(), source.head.replace('\r', "\n"));
    ensure!(
        !head.contains("\nOntology(") && !head.starts_with("Prefix("),
        "{name}:1: this is OWL's functional syntax; `robot convert` makes RDF/XML or OBO of it"
    );
    let read = match rdf::format(&head) {
        _ if obo::recognises(&head) => obo::read(source.by_short_lines()?, progress)?,
        _ if head.trim_start().starts_with('{') => json::read(source, selection, progress)?,
        _ if umls::recognises(&head) => umls::read(source.by_short_lines()?, selection, progress)?,
        Some(format) => rdf::read(source, format, selection, progress)?,
        None if omop::recognises(&source) => omop::read(source.by_short_lines()?, &files[0], selection, progress)?,
        None => table::read(source.by_short_lines()?)?.into(),
    };
    let filter = if *selection == Selection::default() { "" } else { " in that source and language" };
    ensure!(
        !read.concepts.is_empty() || !read.retired.is_empty(),
        "{name}:1: the file holds no concept with a name{filter}"
    );
    Ok(read)
}
