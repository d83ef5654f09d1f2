use anyhow::{Result, ensure};
use rustc_hash::FxHashMap;

use super::{Concept, Scope};
use crate::io::{Column, Layout, Source, Table};
use crate::text::{checked_term, tidy};

const NAMES: Layout<5> = Layout {
    columns: [
        Column { headers: &["concept", "concept id", "cui", "id", "code", "curie", "identifier"], required: true },
        Column {
            headers: &["term", "synonym", "string", "str", "name", "label", "concept name", "text"],
            required: true,
        },
        Column { headers: &["label", "preferred name", "preferred term", "concept name", "name"], required: false },
        Column { headers: &["synonyms", "aliases"], required: false },
        Column { headers: &["scope"], required: false },
    ],
    is_data: |cells| cells.len() == 2 && cells[0].contains(|c: char| c.is_ascii_digit()) && !cells[0].contains(' '),
};

/// Without a label column, a concept's first exact name is its label.
pub fn read(source: Source) -> Result<Vec<Concept>> {
    let (mut concepts, mut places) = (Vec::<Concept>::new(), FxHashMap::default());
    Table::open(source, &NAMES)?.for_each(|[id, term, label, synonyms, scope]| {
        let id = tidy(id);
        ensure!(!id.is_empty(), "the concept id is missing");
        let scope = if scope.is_empty() { Scope::Exact } else { scope.parse()? };
        let place = *places.entry(id.clone()).or_insert_with(|| {
            concepts.push(Concept { id, ..Concept::default() });
            concepts.len() - 1
        });
        let names = &mut concepts[place].names;
        if !label.is_empty() && label != term {
            names.push((checked_term(label)?, Scope::Exact));
        }
        if label.is_empty() || !term.is_empty() {
            names.push((checked_term(term)?, scope));
        }
        for synonym in synonyms.split('|').filter(|synonym| !synonym.trim().is_empty()) {
            names.push((checked_term(synonym)?, scope));
        }
        Ok(())
    })?;
    concepts.iter_mut().for_each(|concept| concept.names.sort_by_key(|&(_, scope)| scope != Scope::Exact));
    Ok(concepts)
}
