//! TF-IDF over character 3-grams and over words.

use rayon::prelude::*;

use crate::graph::Sparse;
use crate::io::{Array, Strings};
use crate::stored_fields;
use crate::text::{Vocabulary, count_features, ngrams, words};

/// A unit vector as features and their weights, in the order of the features.
#[derive(Clone)]
pub struct Weighted(Vec<(u32, f32)>);

impl Weighted {
    pub fn cosine(&self, other: &Self) -> f32 {
        let weight = |key: u32| other.0.binary_search_by_key(&key, |&(key, _)| key).map_or(0.0, |at| other.0[at].1);
        self.0.iter().map(|&(key, own)| own * weight(key)).sum()
    }
}

#[derive(Clone)]
pub struct Tfidf {
    vocabulary: Vocabulary,
    rarities: Array<f32>,
    /// For each feature, the texts that have it.
    postings: Sparse,
    texts: usize,
}
stored_fields!(Tfidf { vocabulary, rarities, postings, texts });

impl Tfidf {
    fn new(texts: &[String], features: fn(&str) -> Vec<u32>) -> Self {
        let counts = count_features(texts, |text| (features(text), 1));
        let vocabulary = Vocabulary::select(&counts, 1, usize::MAX, None);
        let rarities = vocabulary.keys().iter().map(|key| rarity(counts[key], texts.len())).collect();
        let empty = Self { vocabulary, rarities, postings: Sparse::from_rows(Vec::new()), texts: texts.len() };
        let rows = texts.par_iter().map(|text| {
            empty
                .weigh(features(text))
                .0
                .into_iter()
                .filter_map(|(key, weight)| Some((empty.vocabulary.row(key)?, weight)))
                .collect()
        });
        Self { postings: Sparse::from_rows(rows.collect()).transposed(counts.len()), ..empty }
    }

    /// Inverse document frequency.
    fn rarity(&self, key: u32) -> f32 {
        self.vocabulary.row(key).map_or_else(|| rarity(0, self.texts), |row| self.rarities[row as usize])
    }

    fn weigh(&self, mut keys: Vec<u32>) -> Weighted {
        keys.sort_unstable();
        let mut weights: Vec<_> =
            keys.chunk_by(u32::eq).map(|run| (run[0], run.len() as f32 * self.rarity(run[0]))).collect();
        let length = weights.iter().map(|(_, weight)| weight * weight).sum::<f32>().sqrt();
        weights.iter_mut().for_each(|(_, weight)| *weight /= length);
        Weighted(weights)
    }

    /// The cosine with every text.
    pub fn scores(&self, query: &Weighted) -> Vec<f32> {
        let mut scores = vec![0.0; self.texts];
        for (row, own) in query.0.iter().filter_map(|&(key, weight)| Some((self.vocabulary.row(key)?, weight))) {
            self.postings.row(row).for_each(|(text, weight)| scores[text as usize] += own * weight);
        }
        scores
    }
}

fn rarity(count: u32, texts: usize) -> f32 {
    ((1 + texts) as f32 / (1 + count) as f32).ln() + 1.0
}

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
    pub fn new(plain: &[String]) -> Self {
        Self { plain: plain.iter().collect(), trigrams: Tfidf::new(plain, trigrams), words: Tfidf::new(plain, words) }
    }

    pub fn spell(&self, plain: &str) -> Spelling {
        self.spell_mended(plain, plain)
    }

    pub fn spell_mended(&self, typed: &str, mended: &str) -> Spelling {
        let (trigrams, words) = (self.trigrams.weigh(trigrams(typed)), self.words.weigh(words(mended)));
        Spelling { plain: mended.to_owned(), trigrams, words, typed: (typed != mended).then(|| typed.to_owned()) }
    }

    /// From near 0 for a word of every text, to 1 for a word of none.
    pub fn word_rarity(&self, word: &str) -> f32 {
        words(word).first().map_or(0.0, |&key| self.words.rarity(key) / rarity(0, self.words.texts))
    }
}
