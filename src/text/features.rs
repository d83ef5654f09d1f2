//! Hashed pieces of a term. The hashes are stored in projects, so they may not change.

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::io::{Array, ArrayReader, ArrayWriter, Stored};

/// FNV-1a over characters, started from a kind of feature so that kinds do not collide.
#[derive(Clone, Copy)]
pub struct Hash(u64);

impl Hash {
    pub fn new(kind: char) -> Self {
        Self(0xcbf2_9ce4_8422_2325).char(kind)
    }

    pub fn char(self, c: char) -> Self {
        Self((self.0 ^ u64::from(c)).wrapping_mul(0x0100_0000_01b3))
    }

    pub fn text(self, text: &str) -> Self {
        text.chars().fold(self, Self::char).char('\0')
    }

    pub fn key(self) -> u32 {
        (self.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
    }
}

/// The character n-grams of each word, with a space at either end of it.
pub fn ngrams(plain: &str, lengths: std::ops::RangeInclusive<usize>) -> Vec<u32> {
    let chars: Vec<char> = [' '].into_iter().chain(plain.chars()).chain([' ']).collect();
    let mut keys = Vec::with_capacity(chars.len() * 3);
    for start in 0..chars.len() {
        let mut hash = Hash::new('n');
        for (&c, length) in chars[start..].iter().zip(1..=*lengths.end()) {
            hash = hash.char(c);
            if length >= *lengths.start() {
                keys.push(hash.key());
            }
            if c == ' ' && length > 1 {
                break;
            }
        }
    }
    keys
}

pub fn words(plain: &str) -> Vec<u32> {
    plain.split_whitespace().map(|word| word_feature(word.chars())).collect()
}

/// The key that [`words`] gives a word with these letters.
pub fn word_feature(letters: impl Iterator<Item = char>) -> u32 {
    letters.fold(Hash::new('w'), Hash::char).text("").key()
}

/// How many items have each feature, each item counting for its weight.
pub fn count_features(items: usize, features: impl Fn(u32) -> (Vec<u32>, u32) + Sync) -> FxHashMap<u32, u32> {
    let share = items.div_ceil(rayon::current_num_threads()).max(1);
    let parts = (0..items).into_par_iter().step_by(share).map(|first| {
        let mut counts = FxHashMap::default();
        for (mut keys, weight) in (first as u32..items.min(first + share) as u32).map(&features) {
            keys.sort_unstable();
            keys.dedup();
            keys.into_iter().for_each(|key| *counts.entry(key).or_default() += weight);
        }
        counts
    });
    parts.reduce(FxHashMap::default, |mut all, part| {
        if all.is_empty() {
            return part;
        }
        part.into_iter().for_each(|(key, count)| *all.entry(key).or_default() += count);
        all
    })
}

/// The features that a table has rows for.
#[derive(Clone)]
pub struct Vocabulary {
    keys: Array<u32>,
    rows: std::sync::Arc<FxHashMap<u32, u32>>,
}

impl Vocabulary {
    /// Those of `known`, and then the commonest features counted `least` times or more, up to `most` of them.
    pub fn select(counts: &FxHashMap<u32, u32>, least: u32, most: usize, known: Option<&Self>) -> Self {
        let is_new = |key: u32| known.is_none_or(|known| known.row(key).is_none());
        let mut common: Vec<_> = counts.iter().filter(|&(&key, &count)| count >= least && is_new(key)).collect();
        common.sort_unstable_by_key(|&(key, count)| (std::cmp::Reverse(count), key));
        Self::new(
            known
                .map_or(&[][..], Self::keys)
                .iter()
                .chain(common.into_iter().take(most).map(|(key, _)| key))
                .copied()
                .collect(),
        )
    }

    pub fn new(keys: Array<u32>) -> Self {
        Self { rows: std::sync::Arc::new(keys.iter().copied().zip(0..).collect()), keys }
    }

    pub fn keys(&self) -> &[u32] {
        &self.keys
    }

    #[inline]
    pub fn row(&self, key: u32) -> Option<u32> {
        self.rows.get(&key).copied()
    }

    /// The rows of those features that it has.
    pub fn rows(&self, keys: impl IntoIterator<Item = u32>) -> impl Iterator<Item = u32> {
        keys.into_iter().filter_map(|key| self.row(key))
    }
}

impl Stored for Vocabulary {
    fn save(&self, name: &str, out: &mut ArrayWriter) -> Result<()> {
        self.keys.save(name, out)
    }

    fn load(name: &str, file: &ArrayReader) -> Result<Self> {
        Array::load(name, file).map(Self::new)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ngrams_stay_within_words() {
        let key = |gram: &str| gram.chars().fold(Hash::new('n'), Hash::char).key();
        assert_eq!(ngrams("ab c", 2..=3), [" a", " ab", "ab", "ab ", "b ", " c", " c ", "c "].map(key));
    }
}
