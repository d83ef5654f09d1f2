//! Gathers what a file says of each id, in any order, into a [`Terminology`].

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::{About, Concept, Retired, Scope, Terminology};
use crate::io::Progress;
use crate::text::{checked_term, thousands, tidy};

#[derive(Default)]
pub struct Entry {
    pub id: String,
    pub label: Option<String>,
    pub synonyms: Vec<(String, Scope)>,
    pub definition: String,
    pub parents: Vec<String>,
    pub obsolete: bool,
    pub replaced_by: Vec<String>,
    /// Ids that were merged into this one.
    pub former_ids: Vec<String>,
}

impl Entry {
    /// Sets the label or, where there is one, adds an exact synonym. Here and below, an empty name is none.
    pub fn name(&mut self, text: &str) -> Result<()> {
        if self.label.is_some() { self.add(text, Scope::Exact) } else { self.prefer_label(text) }
    }

    /// Sets the label. An earlier one becomes an exact synonym.
    pub fn prefer_label(&mut self, text: &str) -> Result<()> {
        if !tidy(text).is_empty() {
            self.synonyms.extend(self.label.replace(checked_term(text)?).map(|earlier| (earlier, Scope::Exact)));
        }
        Ok(())
    }

    pub fn add(&mut self, text: &str, scope: Scope) -> Result<()> {
        if !tidy(text).is_empty() && self.synonyms.last().is_none_or(|last| last.0 != text || last.1 != scope) {
            self.synonyms.push((checked_term(text)?, scope));
        }
        Ok(())
    }
}

#[derive(Default)]
pub struct Entries {
    entries: Vec<Entry>,
    places: FxHashMap<String, usize>,
}

impl Entries {
    /// The entry with this id, which is added if it is new.
    pub fn entry(&mut self, id: &str) -> &mut Entry {
        let place = self.places.get(id).copied().unwrap_or_else(|| {
            self.places.insert(id.to_owned(), self.entries.len());
            self.entries.push(Entry { id: id.to_owned(), ..Entry::default() });
            self.entries.len() - 1
        });
        &mut self.entries[place]
    }

    pub fn get(&mut self, id: &str) -> Option<&mut Entry> {
        self.places.get(id).map(|&place| &mut self.entries[place])
    }

    pub fn retain(mut self, keep: impl Fn(&str) -> bool) -> Self {
        self.entries.retain(|entry| keep(&entry.id));
        Self { places: self.entries.iter().map(|entry| entry.id.clone()).zip(0..).collect(), ..self }
    }

    pub fn merge(&mut self, more: Entry) {
        let entry = self.entry(&more.id);
        entry.label = entry.label.take().or(more.label);
        if entry.definition.is_empty() {
            entry.definition = more.definition;
        }
        entry.synonyms.extend(more.synonyms);
        entry.parents.extend(more.parents);
        entry.obsolete |= more.obsolete;
        entry.replaced_by.extend(more.replaced_by);
        entry.former_ids.extend(more.former_ids);
    }

    pub fn finish(self, about: About, file: &str, progress: &dyn Progress) -> Terminology {
        let (mut read, mut merged, total) =
            (Terminology { about, ..Terminology::default() }, Vec::new(), self.entries.len());
        for Entry { id, label, synonyms, definition, mut parents, obsolete, mut replaced_by, former_ids } in
            self.entries
        {
            merged.extend(former_ids.into_iter().map(|old| Retired {
                id: old,
                label: String::new(),
                replaced_by: id.clone(),
            }));
            if obsolete {
                replaced_by.dedup();
                let replaced_by = replaced_by.pop().filter(|_| replaced_by.is_empty()).unwrap_or_default();
                read.retired.push(Retired { id, label: label.unwrap_or_default(), replaced_by });
            } else if let Some(label) = label {
                let names = [(label, Scope::Exact)].into_iter().chain(synonyms).collect();
                parents.sort_unstable();
                parents.dedup();
                read.concepts.push(Concept { id, names, definition, parents });
            }
        }
        read.retired.extend(merged);
        if read.concepts.len() < total {
            progress
                .note(&format!("{file}: skipped {} obsolete or unnamed terms", thousands(total - read.concepts.len())));
        }
        read
    }
}
