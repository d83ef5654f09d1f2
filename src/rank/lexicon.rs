//! Texts by their spelling: their character 3-grams and their words.

use super::tfidf::{Tfidf, Weighted};
use crate::io::{Strings, in_parallel};
use crate::stored_fields;
use crate::text::{ngrams, plain, word_feature, words};

fn trigrams(plain: &str) -> Vec<u32> {
    ngrams(plain, 3..=3)
}

/// A plain text with its TF-IDF vectors.
#[derive(Clone)]
pub struct Spelling {
    pub plain: String,
    pub trigrams: Weighted,
    pub words: Weighted,
    /// What was typed, where `plain` mends a slip in it. The 3-grams are those of what was typed.
    pub typed: Option<String>,
}

impl Spelling {
    pub fn as_typed(&self) -> &str {
        self.typed.as_ref().unwrap_or(&self.plain)
    }
}

/// A list of plain texts that can be searched by spelling.
#[derive(Clone)]
pub struct Lexicon {
    pub plain: Strings,
    pub trigrams: Tfidf,
    pub words: Tfidf,
}
stored_fields!(Lexicon { plain, trigrams, words });

impl Lexicon {
    pub fn new(texts: &Strings) -> Self {
        let plain: Strings = in_parallel(texts.len(), |text| plain(texts.get(text))).collect();
        let (trigrams, words) = rayon::join(|| Tfidf::new(&plain, trigrams), || Tfidf::new(&plain, words));
        Self { plain, trigrams, words }
    }

    /// Of one of the list's texts.
    pub fn spelling(&self, text: u32) -> Spelling {
        Spelling {
            plain: self.plain.get(text).to_owned(),
            trigrams: self.trigrams.vector(text),
            words: self.words.vector(text),
            typed: None,
        }
    }

    /// Of any plain text.
    pub fn spell(&self, typed: &str, mended: &str) -> Spelling {
        let (trigrams, words) = (self.trigrams.weigh(trigrams(typed)), self.words.weigh(words(mended)));
        Spelling { plain: mended.to_owned(), trigrams, words, typed: (typed != mended).then(|| typed.to_owned()) }
    }

    /// From near 0 for a word of every text, to 1 for a word of none.
    pub fn word_rarity(&self, word: &str) -> f32 {
        if word.is_empty() { 0.0 } else { self.words.relative_rarity(self.words.row(word_feature(word.chars()))) }
    }
}
