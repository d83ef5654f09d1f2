use anyhow::{Result, ensure};
use rustc_hash::FxHashMap;

use super::{Concept, Scope};
use crate::io::{Column, Layout, Source, Table};
use crate::text::{checked_term, tidy};

const NAMES: Layout<7> = Layout {
    columns: [
        Column { headers: &["concept", "concept id", "cui", "id", "code", "curie", "identifier"], required: true },
        Column {
            headers: &["term", "synonym", "string", "str", "name", "label", "concept name", "text"],
            required: true,
        },
        Column { headers: &["label", "preferred name", "preferred term", "concept name", "name"], required: false },
        Column { headers: &["synonyms", "aliases"], required: false },
        Column { headers: &["scope"], required: false },
        Column { headers: &["definition"], required: false },
        Column { headers: &["parents", "parent", "parent id", "is a"], required: false },
    ],
    is_data: |cells| cells.len() == 2 && cells[0].contains(|c: char| c.is_ascii_digit()) && !cells[0].contains(' '),
};

/// Without a label column, a concept's first exact name is its label.
pub fn read(source: Source) -> Result<Vec<Concept>> {
    let (mut concepts, mut places) = (Vec::<Concept>::new(), FxHashMap::default());
    Table::open(source, &NAMES)?.for_each(|[id, term, label, synonyms, scope, definition, parents]| {
        let id = tidy(id);
        ensure!(!id.is_empty(), "the concept id is missing");
        let scope = if scope.is_empty() { Scope::Exact } else { scope.parse()? };
        let place = *places.entry(id.clone()).or_insert_with(|| {
            concepts.push(Concept { id, ..Concept::default() });
            concepts.len() - 1
        });
        let Concept { names, definition: known, parents: above, .. } = &mut concepts[place];
        if known.is_empty() {
            *known = tidy(definition);
        }
        for parent in parents.split('|').map(tidy).filter(|parent| !parent.is_empty()) {
            above.extend((!above.contains(&parent)).then_some(parent));
        }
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
