use std::ops::Range;
use std::path::PathBuf;

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{About, Concept, Retired, Scope, Selection, Terminology};
use crate::io::{Array, Json, Keyed, Progress, Rows, Strings};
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
    definitions: Strings,
    parents: Rows<u32>,
    /// Three strings for each retired id: the id, its label and its successor.
    retired: Strings,
    by_retired_id: Keyed,
    about: Json<About>,
}
stored_fields!(Kb { ids, starts, names, scopes, by_id, by_name, definitions, parents, retired, by_retired_id, about });

impl Kb {
    pub fn new(Terminology { concepts, retired, about }: &Terminology) -> Self {
        let (mut starts, mut kept) = (vec![0], Vec::new());
        for concept in concepts {
            let mut seen = FxHashSet::default();
            kept.extend(concept.names.iter().filter(|(name, scope)| seen.insert((name, *scope as u8))));
            starts.push(kept.len() as u32);
        }
        let ids: Strings = concepts.iter().map(|concept| &concept.id).collect();
        let names: Strings = kept.iter().map(|(name, _)| name).collect();
        let places: FxHashMap<&str, u32> = concepts.iter().map(|concept| concept.id.as_str()).zip(0..).collect();
        let parents = |concept: &Concept| {
            Vec::from_iter(concept.parents.iter().filter_map(|id| places.get(id.as_str()).copied()))
        };
        Self {
            definitions: concepts.iter().map(|concept| &concept.definition).collect(),
            parents: concepts.iter().map(parents).collect(),
            retired: retired.iter().flat_map(|old| [&old.id, &old.label, &old.replaced_by]).collect(),
            by_retired_id: Keyed::new(retired.len(), |old| retired[old as usize].id.to_lowercase()),
            about: Json(about.clone()),
            by_id: Keyed::new(ids.len(), |concept| ids.get(concept).to_lowercase()),
            by_name: Keyed::new(names.len(), |name| fold(names.get(name))),
            scopes: kept.iter().map(|&&(_, scope)| scope as u8).collect(),
            starts: starts.into(),
            ids,
            names,
        }
    }

    pub fn read_all(paths: &[PathBuf], selection: &Selection, progress: &dyn Progress) -> Result<Vec<Self>> {
        progress.start("reading the KB", 0);
        paths.par_iter().map(|path| Ok(Self::new(&super::read(path, selection, progress)?))).collect()
    }

    /// A concept with its names alone, as training reads it.
    pub fn to_concept(&self, concept: u32) -> Concept {
        let names = self.names_of(concept).map(|name| (self.name(name).to_owned(), self.scope(name))).collect();
        Concept { id: self.id(concept).to_owned(), names, ..Concept::default() }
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

    pub fn definition(&self, concept: u32) -> &str {
        self.definitions.get(concept)
    }

    pub fn parents(&self, concept: u32) -> &[u32] {
        self.parents.get(concept)
    }

    /// The few concepts, such as HPO's `All`, that stand above all others. A KB with many trees has none.
    pub fn roots(&self) -> Vec<u32> {
        const MOST: usize = 20;
        let parents: FxHashSet<u32> = self.parents.iter().flatten().copied().collect();
        let roots: Vec<u32> = parents.into_iter().filter(|&parent| self.parents(parent).is_empty()).collect();
        if roots.len() <= MOST { roots } else { Vec::new() }
    }

    /// Whether each concept is `top` or lies under it.
    pub fn branch(&self, top: u32) -> Vec<bool> {
        let links = self
            .parents
            .iter()
            .zip(0..)
            .flat_map(|(parents, child)| parents.iter().map(move |&parent| (parent, child)));
        let (children, mut inside, mut open) =
            (Rows::<u32>::grouped(self.len(), links), vec![false; self.len()], vec![top]);
        while let Some(concept) = open.pop() {
            if !std::mem::replace(&mut inside[concept as usize], true) {
                open.extend(children.get(concept));
            }
        }
        inside
    }

    /// The live concept that an id stands for now, after any number of replacements.
    pub fn follow(&self, id: &str) -> Option<u32> {
        const MOST_STEPS: usize = 32;
        let ids = std::iter::successors(Some(id.to_owned()), |id| Some(self.retired(id)?.replaced_by));
        ids.take(MOST_STEPS).find_map(|id| self.find(&id))
    }

    pub fn retired(&self, id: &str) -> Option<Retired> {
        let field = |old: u32, at: u32| self.retired.get(3 * old + at).to_owned();
        let &old = self.by_retired_id.find(&id.to_lowercase(), |old| field(old, 0).to_lowercase()).first()?;
        Some(Retired { id: field(old, 0), label: field(old, 1), replaced_by: field(old, 2) })
    }

    pub fn about(&self) -> &About {
        &self.about.0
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
