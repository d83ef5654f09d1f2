//! OMOP's CONCEPT table, with the CONCEPT_SYNONYM beside it.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::entries::Entries;
use super::{About, Scope, Selection, Terminology};
use crate::io::{Column, Layout, Progress, Source, Table, find_beside};

pub const ENGLISH: &str = "4180186";

const CONCEPTS: Layout<4> = Layout {
    columns: [
        Column { headers: &["concept id"], required: true },
        Column { headers: &["concept name"], required: true },
        Column { headers: &["vocabulary id"], required: true },
        Column { headers: &["invalid reason"], required: false },
    ],
    is_data: |_| false,
};

const SYNONYMS: Layout<3> = Layout {
    columns: [
        Column { headers: &["concept id"], required: true },
        Column { headers: &["concept synonym name"], required: true },
        Column { headers: &["language concept id"], required: false },
    ],
    is_data: |_| false,
};

pub fn recognises(source: &Source) -> bool {
    Table::is_headed(source, &CONCEPTS)
}

pub fn synonyms_beside(concepts: &Path) -> Option<PathBuf> {
    let name = concepts.file_name()?.to_str()?.to_lowercase();
    name.starts_with("concept.").then(|| find_beside(concepts, "concept_synonym")).flatten()
}

pub fn read(source: Source, path: &Path, selection: &Selection, progress: &dyn Progress) -> Result<Terminology> {
    let (file, mut entries) = (source.name.clone(), Entries::default());
    Table::open(source, &CONCEPTS)?.unquoted_if_tabbed().for_each(|[id, name, vocabulary, invalid]| {
        ensure!(!id.is_empty(), "the concept id is missing");
        if selection.has_source(vocabulary) {
            let entry = entries.entry(id);
            entry.obsolete = ["D", "U"].contains(&invalid);
            entry.name(name)?;
        }
        Ok(())
    })?;
    if let Some(synonyms) = synonyms_beside(path) {
        Table::open(Source::open(&synonyms)?, &SYNONYMS)?.unquoted_if_tabbed().may_be_empty().for_each(
            |[id, name, language]| {
                let is_wanted = ["", "0", ENGLISH].contains(&language) == selection.speaks(Some("en"));
                entries.get(id).filter(|_| is_wanted).map_or(Ok(()), |entry| entry.add(name, Scope::Exact))
            },
        )?;
    }
    Ok(entries.finish(About::default(), &file, progress))
}
