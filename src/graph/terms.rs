use crate::io::{Array, Keyed, Strings};
use crate::stored_fields;
use crate::text::{fold, is_short_capitals};

/// How a term came into the graph.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Origin {
    /// It came with a ready-made graph
    #[default]
    Given,
    /// It is a name in one of the KBs
    Kb,
    /// The CRF marked it
    Crf,
    /// The text defines it as a short form
    Abbreviation,
    /// The text gives it a short form
    LongForm,
    /// It is one slip away from a known name
    Misspelling,
    /// It is a plural, a singular or a regional spelling of a known name
    Variant,
    /// A steward listed it
    Approved,
}

impl Origin {
    pub const ALL: [Self; 8] = [
        Self::Given,
        Self::Kb,
        Self::Crf,
        Self::Abbreviation,
        Self::LongForm,
        Self::Misspelling,
        Self::Variant,
        Self::Approved,
    ];

    pub fn as_str(self) -> &'static str {
        ["given", "kb", "crf", "abbreviation", "long-form", "misspelling", "variant", "approved"][self as usize]
    }

    /// Another tool's origins are all `Given`.
    pub fn named(word: &str) -> Self {
        Self::ALL.into_iter().find(|origin| word.eq_ignore_ascii_case(origin.as_str())).unwrap_or_default()
    }

    /// Whether the term was found in text, and so has a confidence.
    pub fn is_discovered(self) -> bool {
        !matches!(self, Self::Given | Self::Kb | Self::Approved)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    pub text: String,
    pub count: f32,
    pub origin: Origin,
    /// How likely it is to be a term at all.
    pub confidence: f32,
}

impl Term {
    pub fn given(text: String, count: f32) -> Self {
        Self { text, count, origin: Origin::Given, confidence: 1.0 }
    }

    /// The order of a graph's terms.
    pub fn commonest_first(&self, other: &Self) -> std::cmp::Ordering {
        other.count.total_cmp(&self.count).then_with(|| self.text.cmp(&other.text))
    }
}

/// A graph's terms, commonest first, each in its commonest spelling.
#[derive(Clone)]
pub struct Terms {
    texts: Strings,
    counts: Array<f32>,
    origins: Array<u8>,
    confidences: Array<f32>,
    by_key: Keyed,
}
stored_fields!(Terms { texts, counts, origins, confidences, by_key });

impl Terms {
    pub fn new(terms: &[Term]) -> Self {
        let texts: Strings = terms.iter().map(|term| &term.text).collect();
        let by_key = Keyed::new(texts.len(), |term| fold(texts.get(term)));
        Self {
            counts: terms.iter().map(|term| term.count).collect(),
            origins: terms.iter().map(|term| term.origin as u8).collect(),
            confidences: terms.iter().map(|term| term.confidence).collect(),
            texts,
            by_key,
        }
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

    pub fn origin(&self, term: u32) -> Origin {
        Origin::ALL[self.origins[term as usize] as usize]
    }

    pub fn confidence(&self, term: u32) -> f32 {
        self.confidences[term as usize]
    }

    pub fn to_vec(&self) -> Vec<Term> {
        let term = |term| Term {
            text: self.text(term).to_owned(),
            count: self.count(term),
            origin: self.origin(term),
            confidence: self.confidence(term),
        };
        (0..self.len() as u32).map(term).collect()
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

    fn twins(&self, folded: &str) -> &[u32] {
        self.by_key.find(folded, |term| fold(self.text(term)))
    }
}
