use std::ops::Range;

use rustc_hash::FxHashSet;

use super::{Concept, Scope};
use crate::io::{Array, Keyed, Strings};
use crate::stored_fields;
use crate::text::fold;

/// A KB as a project stores it. Concepts and names are numbered in the file's order.
#[derive(Clone)]
pub struct Kb {
    ids: Strings,
    /// Where each concept's names start, and then their total.
    starts: Array<u32>,
    names: Strings,
    scopes: Array<u8>,
    by_id: Keyed,
    by_name: Keyed,
}
stored_fields!(Kb { ids, starts, names, scopes, by_id, by_name });

impl Kb {
    pub fn new(concepts: &[Concept]) -> Self {
        let (mut starts, mut kept) = (vec![0], Vec::new());
        for concept in concepts {
            let mut seen = FxHashSet::default();
            kept.extend(concept.names.iter().filter(|(name, scope)| seen.insert((name, *scope as u8))));
            starts.push(kept.len() as u32);
        }
        let ids: Strings = concepts.iter().map(|concept| &concept.id).collect();
        let names: Strings = kept.iter().map(|(name, _)| name).collect();
        Self {
            by_id: Keyed::new(ids.len(), |concept| ids.get(concept).to_lowercase()),
            by_name: Keyed::new(names.len(), |name| fold(names.get(name))),
            scopes: kept.iter().map(|&&(_, scope)| scope as u8).collect(),
            starts: starts.into(),
            ids,
            names,
        }
    }

    /// The concepts that this KB was made from.
    pub fn to_concepts(&self) -> Vec<Concept> {
        let names =
            |concept| self.names_of(concept).map(|name| (self.name(name).to_owned(), self.scope(name))).collect();
        (0..self.len() as u32)
            .map(|concept| Concept { id: self.id(concept).to_owned(), names: names(concept) })
            .collect()
    }

    /// The number of concepts.
    pub fn len(&self) -> usize {
        self.ids.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    pub fn id(&self, concept: u32) -> &str {
        self.ids.get(concept)
    }

    pub fn label(&self, concept: u32) -> &str {
        self.name(self.starts[concept as usize])
    }

    /// The concept with this id. Letter case decides only between ids that differ in nothing else.
    pub fn find(&self, id: &str) -> Option<u32> {
        let found = self.by_id.find(&id.to_lowercase(), |concept| self.id(concept).to_lowercase());
        found.iter().find(|&&concept| self.id(concept) == id).or(found.first().filter(|_| found.len() == 1)).copied()
    }

    /// Every label and synonym, of any scope.
    pub fn names(&self) -> &Strings {
        &self.names
    }

    pub fn name(&self, name: u32) -> &str {
        self.names.get(name)
    }

    pub fn scope(&self, name: u32) -> Scope {
        Scope::ALL[self.scopes[name as usize] as usize]
    }

    pub fn names_of(&self, concept: u32) -> Range<u32> {
        self.starts[concept as usize]..self.starts[concept as usize + 1]
    }

    /// The label and the exact synonyms, which alone name a concept.
    pub fn exact_names_of(&self, concept: u32) -> impl Iterator<Item = u32> + Clone + use<'_> {
        self.names_of(concept).filter(|&name| self.scope(name) == Scope::Exact)
    }

    pub fn concept_of(&self, name: u32) -> u32 {
        self.starts.partition_point(|&start| start <= name) as u32 - 1
    }

    /// The names, of any scope, that fold like `text`.
    pub fn spelled(&self, text: &str) -> &[u32] {
        self.by_name.find(&fold(text), |name| fold(self.name(name)))
    }
}
