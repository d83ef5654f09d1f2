//! The mappings of terms to UMLS concepts that come with the graph of Finlayson et al. (2014).

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::entries::Entries;
use super::{About, Scope, Terminology};
use crate::io::{Progress, find_below, read_pairs};

/// The files of terms, of concepts' labels, of their CUIs, and of each term's concepts.
pub fn files(folder: &Path) -> Option<[PathBuf; 4]> {
    let [terms, labels, cuis, links] =
        ["1_term_id_to_string", "2a_concept_id_to_string", "2b_concept_id_to_cui", "3_term_id_to_concept_id"]
            .map(|stem| find_below(folder, stem));
    Some([terms?, labels?, cuis?, links?])
}

pub fn read([terms, labels, cuis, links]: &[PathBuf; 4], progress: &dyn Progress) -> Result<Terminology> {
    let by_id = |path| read_pairs(path).map(rustc_hash::FxHashMap::<String, String>::from_iter);
    let (terms, labels, cuis, mut entries) = (by_id(terms)?, by_id(labels)?, by_id(cuis)?, Entries::default());
    for (term, concept) in read_pairs(links)? {
        if let Some((text, cui)) = terms.get(&term).zip(cuis.get(&concept)) {
            let entry = entries.entry(cui);
            entry.name(labels.get(&concept).unwrap_or(text))?;
            entry.add(text, Scope::Exact)?;
        }
    }
    Ok(entries.finish(About::default(), &links.display().to_string(), progress))
}
