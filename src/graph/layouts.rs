//! Which files make up a graph: those of `count`, of Finlayson et al. (2014), or of Columbia Open Health Data.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::io::{find_below, find_beside};

pub const TERMS_FILE: &str = "terms.tsv";
pub const EDGES_FILE: &str = "edges.tsv.gz";

const FINLAYSON_DEFAULT: &str = "cofreqs_terms_perbin_1d";
const COHD_EDGES: [&str; 3] = ["concept_pair_counts", "paired_concept_counts", "paired_concept_counts_associations"];
const COHD_COUNTS: [&str; 2] = ["concept_counts", "single_concept_counts"];

pub struct Files {
    pub edges: PathBuf,
    /// A table of terms.
    pub terms: Option<PathBuf>,
    /// Or else ids with their texts, of a whole vocabulary, most of which the graph does not use.
    pub names: Option<PathBuf>,
    /// Ids with their counts.
    pub counts: Option<PathBuf>,
}

impl Files {
    /// `path` is a folder or an edge list. The files that go with a known data set's edge list are looked for near it.
    pub fn locate(path: &Path, terms: Option<&Path>) -> Result<Self> {
        let usual = ["edges", FINLAYSON_DEFAULT].into_iter().chain(COHD_EDGES);
        let edges = match path.is_dir() {
            true => usual.filter_map(|stem| find_below(path, stem)).next().with_context(|| {
                format!("{} has no {EDGES_FILE}, cofreqs_terms_perBin_1d.txt or concept_pair_counts.txt; name the edge list itself", path.display())
            })?,
            false => path.to_owned(),
        };
        let name = edges.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let stem = name.split('.').next().unwrap_or_default();
        let mut files = Self { terms: terms.map(Path::to_owned), names: None, counts: None, edges: edges.clone() };
        if let Some(variant) = stem.strip_prefix("cofreqs_") {
            let whole = std::path::absolute(&edges)?;
            let near = |stem: &str| whole.ancestors().skip(1).take(3).find_map(|folder| find_below(folder, stem));
            let names = if variant.starts_with("terms") { "1_term_id_to_string" } else { "2a_concept_id_to_string" };
            (files.names, files.counts) =
                (near(names).filter(|_| terms.is_none()), near(&format!("singlets_{variant}")));
        } else if COHD_EDGES.contains(&stem) {
            files.names = find_beside(&edges, "concepts").filter(|_| terms.is_none());
            files.counts = COHD_COUNTS.iter().find_map(|stem| find_beside(&edges, stem));
        } else if path.is_dir() && terms.is_none() {
            files.terms = find_beside(&edges, "terms");
        }
        Ok(files)
    }

    pub fn all(self) -> Vec<PathBuf> {
        [Some(self.edges), self.terms, self.names, self.counts].into_iter().flatten().collect()
    }
}
