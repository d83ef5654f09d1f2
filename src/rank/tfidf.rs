//! TF-IDF vectors of a list of texts, and a search among them.

use rustc_hash::FxHashMap;

use crate::io::{Array, Rows, Strings, in_parallel};
use crate::math::{Effort, Ranked, SCANNED, top_k, with_zeros};
use crate::stored_fields;
use crate::text::{Vocabulary, count_features};

/// Marks a feature that no text has. The rest of its key tells it from other such features.
const UNKNOWN: u32 = 1 << 31;

/// A unit vector, as rows of the vocabulary in ascending order, with their weights.
#[derive(Clone)]
pub struct Weighted(Vec<(u32, f32)>);

impl Weighted {
    pub fn cosine(&self, other: &Self) -> f32 {
        let (mut a, mut b, mut sum) = (0, 0, 0.0);
        while let (Some(&(x, own)), Some(&(y, theirs))) = (self.0.get(a), other.0.get(b)) {
            sum += if x == y { own * theirs } else { 0.0 };
            (a, b) = (a + usize::from(x <= y), b + usize::from(y <= x));
        }
        sum
    }
}

#[derive(Clone)]
pub struct Tfidf {
    /// Commonest first.
    vocabulary: Vocabulary,
    rarities: Array<f32>,
    /// Each text's features, ascending, with repeats.
    features: Rows<u32>,
    /// What brings each text's vector to length one.
    scales: Array<f32>,
    /// For each feature, the texts that have it, with repeats.
    postings: Rows<u32>,
}
stored_fields!(Tfidf { vocabulary, rarities, features, scales, postings });

impl Tfidf {
    pub fn new(texts: &Strings, keys: fn(&str) -> Vec<u32>) -> Self {
        let counts = count_features(texts.len(), |text| (keys(texts.get(text)), 1));
        let vocabulary = Vocabulary::select(&counts, 1, usize::MAX, None);
        let rarities: Vec<f32> = vocabulary.keys().iter().map(|key| rarity(counts[key], texts.len())).collect();
        let read = |text| {
            let mut rows = keys(texts.get(text));
            rows.iter_mut().for_each(|key| *key = vocabulary.row(*key).unwrap_or_default());
            rows.sort_unstable();
            (scale(runs(&rows, |row| rarities[row as usize])), rows)
        };
        let mut scales = Vec::with_capacity(texts.len());
        let features: Rows<u32> =
            in_parallel(texts.len(), read).inspect(|&(scale, _)| scales.push(scale)).map(|(_, rows)| rows).collect();
        let entries = features.iter().zip(0..).flat_map(|(rows, text)| rows.iter().map(move |&row| (row, text)));
        Self {
            postings: Rows::grouped(counts.len(), entries),
            scales: scales.into(),
            rarities: rarities.into(),
            vocabulary,
            features,
        }
    }

    /// A feature's row in the vocabulary, or a mark of its own.
    pub fn row(&self, key: u32) -> u32 {
        self.vocabulary.row(key).unwrap_or(key | UNKNOWN)
    }

    pub fn has(&self, text: u32, row: u32) -> bool {
        self.features.get(text).contains(&row)
    }

    /// Inverse document frequency.
    fn rarity(&self, row: u32) -> f32 {
        self.rarities.get(row as usize).copied().unwrap_or_else(|| rarity(0, self.scales.len()))
    }

    /// From near 0 for a feature of every text, to 1 for a feature of none.
    pub fn relative_rarity(&self, row: u32) -> f32 {
        self.rarity(row) / rarity(0, self.scales.len())
    }

    /// The vector of any text, from its features' keys.
    pub fn weigh(&self, mut keys: Vec<u32>) -> Weighted {
        keys.iter_mut().for_each(|key| *key = self.row(*key));
        keys.sort_unstable();
        let weights = runs(&keys, |row| self.rarity(row));
        let scale = scale(weights.clone());
        Weighted(weights.map(|(row, weight)| (row, weight * scale)).collect())
    }

    /// The vector of one of the texts.
    pub fn vector(&self, text: u32) -> Weighted {
        let (rows, rarities, scale) = (self.features.get(text), &*self.rarities, self.scales[text as usize]);
        let mut weights = Vec::with_capacity(rows.len());
        weights.extend(runs(rows, |row| rarities[row as usize] * scale));
        Weighted(weights)
    }

    /// A function that gives the query's cosine with any of the texts.
    pub fn probe(&self, query: &Weighted) -> impl Fn(u32) -> f32 + use<'_> {
        // With room to spare, most features that the query lacks are ruled out at the first look.
        let mut weights = FxHashMap::with_capacity_and_hasher(8 * query.0.len(), Default::default());
        weights.extend(query.0.iter().map(|&(row, weight)| (row, weight * self.rarity(row))));
        move |text| {
            self.features.get(text).iter().filter_map(|row| weights.get(row)).sum::<f32>() * self.scales[text as usize]
        }
    }

    /// The `k` texts with the highest cosines above zero. The query's rarest features name the candidates,
    /// until as many postings have been read as the effort allows.
    pub fn search(&self, query: &Weighted, k: usize, effort: Effort) -> Ranked {
        let (scales, least) = (&*self.scales, 4000.max(40 * k));
        let mut budget = match effort {
            Effort::Glance | Effort::Bulk => least,
            Effort::Light => least.max(scales.len() / 32),
            Effort::Usual => least.max(scales.len().saturating_sub(SCANNED) / 4),
            Effort::Exact => usize::MAX,
        };
        let candidates = with_zeros(scales.len(), |sums| {
            let mut met = Vec::with_capacity(least);
            for &(row, weight) in query.0.iter().rev().filter(|&&(row, _)| row < UNKNOWN) {
                let (texts, weight) = (self.postings.get(row), weight * self.rarity(row));
                if texts.len() > budget && met.len() >= k {
                    break;
                }
                let (texts, mut count) = (&texts[..texts.len().min(budget.max(least))], met.len());
                budget = budget.saturating_sub(texts.len());
                // Each text is written down, and kept only if it is new: a branch here would be a coin toss.
                met.resize(count + texts.len(), 0);
                for &text in texts {
                    met[count] = text;
                    count += usize::from(sums[text as usize] == 0.0);
                    sums[text as usize] += weight;
                }
                met.truncate(count);
            }
            let partial = |text: u32| (text, std::mem::take(&mut sums[text as usize]) * scales[text as usize]);
            top_k(met.into_iter().map(partial), 2 * k + 16)
        });
        let cosine = self.probe(query);
        top_k(candidates.into_iter().map(|(text, _)| (text, cosine(text))), k)
    }
}

fn rarity(count: u32, texts: usize) -> f32 {
    ((1 + texts) as f32 / (1 + count) as f32).ln() + 1.0
}

/// Each distinct row with its count times its weight.
fn runs(rows: &[u32], weight: impl Fn(u32) -> f32 + Clone) -> impl Iterator<Item = (u32, f32)> + Clone {
    rows.chunk_by(u32::eq).map(move |run| (run[0], run.len() as f32 * weight(run[0])))
}

fn scale(weights: impl Iterator<Item = (u32, f32)>) -> f32 {
    weights.map(|(_, weight)| weight * weight).sum::<f32>().sqrt().max(1e-12).recip()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::words;

    #[test]
    fn cosines_by_hand() {
        let tfidf = Tfidf::new(&["a b", "a c c", "d"].into_iter().collect(), words);
        // The rarities are 1.2877 for `a`, 1.6931 for the others, and 2.3863 for the unknown `z`.
        let query = tfidf.weigh(words("a c z"));
        let found = tfidf.search(&query, 3, Effort::Usual);
        assert_eq!(
            Vec::from_iter(found.iter().map(|&(text, cosine)| (text, (cosine * 1000.0).round()))),
            [(1, 638.0), (0, 244.0)]
        );
        assert!((query.cosine(&tfidf.vector(1)) - found[0].1).abs() < 1e-6);
    }
}
