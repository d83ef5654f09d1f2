use crate::io::{Array, Keyed, Strings};
use crate::stored_fields;
use crate::text::{fold, is_short_capitals};

/// A graph's terms, commonest first, each in its commonest spelling.
#[derive(Clone)]
pub struct Terms {
    texts: Strings,
    counts: Array<f32>,
    by_key: Keyed,
}
stored_fields!(Terms { texts, counts, by_key });

impl Terms {
    pub(super) fn new(terms: &[(String, f32)]) -> Self {
        let texts: Strings = terms.iter().map(|(text, _)| text).collect();
        let by_key = Keyed::new(texts.len(), |term| fold(texts.get(term)));
        Self { texts, counts: terms.iter().map(|&(_, count)| count).collect(), by_key }
    }

    pub fn len(&self) -> usize {
        self.texts.len()
    }

    pub fn is_empty(&self) -> bool {
        self.texts.is_empty()
    }

    pub fn texts(&self) -> &Strings {
        &self.texts
    }

    pub fn text(&self, term: u32) -> &str {
        self.texts.get(term)
    }

    pub fn count(&self, term: u32) -> f32 {
        self.counts[term as usize]
    }

    /// The term that `text` spells. Case decides only where the graph has both `ALL` and `all`.
    pub fn find(&self, text: &str) -> Option<u32> {
        let twins = self.twins(&fold(text));
        let same_case =
            twins.iter().find(|&&term| is_short_capitals(self.text(term)) == is_short_capitals(text.trim()));
        same_case.or(twins.first()).copied()
    }

    /// What two spellings of one term have in common, by the rule of `find`, in or out of the graph.
    pub fn key(&self, text: &str) -> String {
        let folded = fold(text);
        if is_short_capitals(text.trim()) && self.twins(&folded).len() > 1 { text.trim().to_owned() } else { folded }
    }

    fn twins(&self, folded: &String) -> &[u32] {
        self.by_key.find(folded, |term| fold(self.text(term)))
    }
}
