//! The KBs' names, as they are looked for in text.

use rayon::prelude::*;

use super::trie::{Match, Path, Trie};
use super::{Prose, Span};
use crate::kb::{Kb, Scope};
use crate::text::{Token, tokenise, word_key};

/// A name as text may write it.
pub struct Entry {
    pub name: u32,
    pub tokens: Vec<Token>,
    pub path: Path,
    /// `Diabetes Mellitus, Type 2` is also written with its comma. `Pain, Chest` is not: that would be a list.
    pub with_commas: Option<Path>,
}

/// The entries of each concept of a KB, but for its roots.
pub fn entries(kb: &Kb) -> impl IndexedParallelIterator<Item = Vec<Entry>> {
    let roots = kb.roots();
    (0..kb.len() as u32).into_par_iter().map(move |concept| {
        let names = kb.names_of(concept).filter(|_| !roots.contains(&concept));
        let tokenised: Vec<_> = names.map(|name| (name, tokenise(kb.name(name)))).collect();
        let has_comma = |tokens: &[Token]| tokens.iter().any(|token| token.key == word_key(","));
        let entry = |(name, tokens): (u32, Vec<Token>)| {
            let text = kb.name(name);
            let is_qualified = has_comma(&tokens)
                && text
                    .split(", ")
                    .skip(1)
                    .all(|part| part.contains(|c: char| c.is_ascii_digit()) || part.to_lowercase().contains("type"));
            let with_commas = is_qualified.then(|| Path::of_tokens(text, &tokens, true)).flatten();
            Some(Entry { name, path: Path::of_tokens(text, &tokens, false)?, with_commas, tokens })
        };
        tokenised.into_iter().filter_map(entry).collect()
    })
}

/// Numbers the distinct names of some KBs. A match's value is such a number.
pub struct Dictionary {
    pub kbs: Vec<Kb>,
    pub(super) trie: Trie,
    /// A KB and a name in it: an exact one of the earliest KB, where there is a choice.
    names: Vec<(usize, u32)>,
}

impl Dictionary {
    pub fn new(kbs: &[Kb]) -> Self {
        let (mut trie, mut names) = (Trie::default(), Vec::<(usize, u32)>::new());
        for (source, kb) in kbs.iter().enumerate() {
            let paths = entries(kb)
                .flat_map_iter(|entries| entries.into_iter().map(|entry| (entry.name, entry.path, entry.with_commas)));
            for (name, path, with_commas) in paths.collect::<Vec<_>>() {
                let term = trie.update(&path, |known| known.unwrap_or(names.len() as u32));
                match names.get_mut(term as usize) {
                    Some(known) if known.0 == source && kb.scope(known.1) != Scope::Exact => known.1 = name,
                    Some(_) => {}
                    None => names.push((source, name)),
                }
                with_commas.into_iter().for_each(|path| _ = trie.update(&path, |_| term));
            }
        }
        Self { kbs: kbs.to_vec(), trie, names }
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }

    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    pub fn name(&self, term: u32) -> &str {
        let (source, name) = self.names[term as usize];
        self.kbs[source].name(name)
    }

    pub fn concept_id(&self, term: u32) -> &str {
        let (source, name) = self.names[term as usize];
        self.kbs[source].id(self.kbs[source].concept_of(name))
    }

    pub fn has(&self, path: &Path) -> bool {
        self.trie.get(path.key()).is_some()
    }

    /// The leftmost longest names of each sentence, in order.
    pub fn matches(&self, prose: &Prose) -> Vec<Match> {
        let mut found = Vec::new();
        prose.sentences.iter().for_each(|sentence| self.find(prose, sentence, &mut found));
        found
    }

    /// Adds those of one sentence.
    pub fn find(&self, prose: &Prose, sentence: &Span, found: &mut Vec<Match>) {
        self.trie.longest(prose, sentence, |_| true, found);
    }

    /// The name that exactly these tokens spell.
    pub fn spelled(&self, prose: &Prose, span: &Span) -> Option<u32> {
        let mut found = None;
        self.trie.from(prose, span, span.start, |end, term| found = (end == span.end).then_some(term));
        found
    }
}

/// Whether a span neither lies in one of `matches`, which are in order, nor cuts one.
pub fn is_new(span: &Span, matches: &[Match]) -> bool {
    let near = matches[matches.partition_point(|found| found.span.end <= span.start)..].iter();
    near.take_while(|found| found.span.start < span.end)
        .all(|found| span.start <= found.span.start && found.span.end <= span.end && found.span != *span)
}
