//! Word clusters: words that stand among the same neighbours share a class, whether or not a KB has them.

use std::sync::Arc;

use anyhow::Result;
use nalgebra::DMatrixView;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::sample::Owned;
use crate::graph::{self, Sparse};
use crate::io::{Array, ArrayReader, ArrayWriter, Progress, Silent, Stored, Strings};
use crate::math::{Matrix, Vectors, add_scaled};
use crate::text::{Kind, fold, tokenise, word_key};

/// The classes at each level.
const SIZES: [usize; 3] = [48, 256, 1024];
const MOST_WORDS: usize = 60_000;
const LEAST_COUNT: u32 = 4;
const CONTEXT_WORDS: usize = 8000;
const WIDTH: usize = 96;
const ROUNDS: usize = 8;

/// What a corpus says of a word.
#[derive(Clone, Copy, Debug, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Usage {
    /// Zero for a word that has none.
    pub classes: [u16; 3],
    /// A band of its share of all words. Zero is the rarest.
    pub frequency: u8,
    /// A band of how often it starts with a capital.
    pub capitals: u8,
}

#[derive(Clone)]
pub struct Clusters {
    /// Folded, and kept as text so that a steward can read what a model holds.
    words: Strings,
    usages: Array<u64>,
    by_key: Arc<FxHashMap<u64, Usage>>,
}

#[derive(Default)]
struct Seen<'a> {
    text: &'a str,
    count: u32,
    capitals: u32,
    owners: u32,
    last_owner: u64,
}

impl Clusters {
    /// `texts` are in the order of their owners. No word of fewer than `least_owners` is kept.
    pub fn learn(texts: &[Owned], least_owners: u32, seed: u64, progress: &dyn Progress) -> Self {
        progress.start("word clusters", 0);
        let (mut places, mut seen, mut stream) = (FxHashMap::<u64, u32>::default(), Vec::<Seen>::new(), Vec::new());
        for Owned { document, owner } in texts {
            for token in tokenise(&document.text) {
                let (key, text) = if token.kind == Kind::Number {
                    (word_key("0"), "0")
                } else {
                    (token.key, token.text(&document.text))
                };
                let place = *places.entry(key).or_insert(seen.len() as u32);
                seen.extend((place as usize == seen.len()).then(|| Seen {
                    text,
                    last_owner: !owner,
                    ..Seen::default()
                }));
                let word = &mut seen[place as usize];
                word.owners += u32::from(std::mem::replace(&mut word.last_owner, *owner) != *owner);
                (word.count, word.capitals) =
                    (word.count + 1, word.capitals + u32::from(text.starts_with(char::is_uppercase)));
                stream.push(place);
            }
        }
        let mut kept: Vec<usize> =
            (0..seen.len()).filter(|&at| seen[at].count >= LEAST_COUNT && seen[at].owners >= least_owners).collect();
        kept.sort_by_key(|&at| std::cmp::Reverse(seen[at].count));
        kept.truncate(MOST_WORDS);
        let mut ranks = vec![u32::MAX; seen.len()];
        kept.iter().zip(0..).for_each(|(&at, rank)| ranks[at] = rank);
        stream.iter_mut().for_each(|place| *place = ranks[*place as usize]);

        let vectors = graph::embed(&neighbours(&stream, kept.len()), 3 * CONTEXT_WORDS, WIDTH, seed, &Silent);
        let classes = SIZES.map(|size| k_means(&vectors, size, seed));
        let usages = kept.iter().enumerate().map(|(rank, &at)| {
            let per_million = seen[at].count as f32 * 1e6 / stream.len() as f32;
            let usage = Usage {
                classes: classes.each_ref().map(|classes| classes[rank] + 1),
                frequency: (per_million.log(3.0) + 1.0) as u8,
                capitals: 1 + (3.99 * seen[at].capitals as f32 / seen[at].count as f32) as u8,
            };
            bytemuck::cast(usage)
        });
        Self::new(kept.iter().map(|&at| fold(seen[at].text)).collect(), usages.collect())
    }

    fn new(words: Strings, usages: Array<u64>) -> Self {
        let by_key =
            words.iter().zip(usages.iter()).map(|(word, &usage)| (word_key(word), bytemuck::cast(usage))).collect();
        Self { words, usages, by_key: Arc::new(by_key) }
    }

    pub fn usage(&self, key: u64) -> Usage {
        self.by_key.get(&key).copied().unwrap_or_default()
    }
}

/// Each word's PPMI with the common words just before it, just after it, and a little further off.
fn neighbours(stream: &[u32], words: usize) -> Sparse {
    const AROUND: [(isize, usize); 6] = [(-1, 0), (1, 1), (-2, 2), (2, 2), (-3, 2), (3, 2)];
    let places = stream.iter().copied().zip(0..).filter(|&(word, _)| word != u32::MAX);
    let places = crate::io::Rows::<u32>::grouped(words, places);
    let count = |counts: &mut Vec<f32>, word: u32| {
        let mut touched = Vec::new();
        for (&at, (offset, side)) in places.get(word).iter().flat_map(|at| AROUND.map(|around| (at, around))) {
            if let Some(&other) =
                stream.get((at as usize).wrapping_add_signed(offset)).filter(|&&other| (other as usize) < CONTEXT_WORDS)
            {
                let column = 3 * other as usize + side;
                touched.extend((counts[column] == 0.0).then_some(column));
                counts[column] += 1.0;
            }
        }
        Vec::from_iter(touched.into_iter().map(|column| (column as u32, std::mem::take(&mut counts[column]))))
    };
    let mut rows: Vec<_> = (0..words as u32).into_par_iter().map_init(|| vec![0.0; 3 * CONTEXT_WORDS], count).collect();
    let mut noise = vec![0.0f32; 3 * CONTEXT_WORDS];
    rows.iter().flatten().for_each(|&(column, count)| noise[column as usize] += count);
    noise.iter_mut().for_each(|count| *count = count.powf(0.75));
    let all_noise: f32 = noise.iter().sum();
    rows.par_iter_mut().for_each(|row| {
        let total: f32 = row.iter().map(|&(_, count)| count).sum();
        row.iter_mut().for_each(|(column, count)| *count = (*count / total * all_noise / noise[*column as usize]).ln());
        row.retain(|&(_, ppmi)| ppmi > 0.5);
        // Common words have thousands of neighbours, and would otherwise claim every axis.
        let length = row.iter().map(|(_, ppmi)| ppmi * ppmi).sum::<f32>().powf(0.25);
        row.iter_mut().for_each(|(_, ppmi)| *ppmi /= length);
    });
    Sparse::from_rows(rows)
}

/// Each unit vector's class, by spherical k-means.
fn k_means(vectors: &Matrix, classes: usize, seed: u64) -> Vec<u16> {
    let rows = vectors.rows();
    let classes = classes.min(rows.div_ceil(4));
    let mut centres = vectors.gather(&fastrand::Rng::with_seed(seed).choose_multiple(0..rows as u32, classes));
    let mut assigned = Vec::new();
    for _ in (0..ROUNDS).filter(|_| rows > 0) {
        let axes = DMatrixView::from_slice(centres.values(), WIDTH, classes).transpose();
        let nearest = |block: &[f32]| {
            let cosines = &axes * DMatrixView::from_slice(block, WIDTH, block.len() / WIDTH);
            Vec::from_iter(cosines.column_iter().map(|cosines| cosines.imax() as u16))
        };
        assigned = vectors.values().par_chunks(256 * WIDTH).flat_map_iter(nearest).collect();
        let mut sums = vec![0.0; classes * WIDTH];
        vectors
            .iter()
            .zip(&assigned)
            .for_each(|(vector, &class)| add_scaled(&mut sums[class as usize * WIDTH..][..WIDTH], vector, 1.0));
        centres = Matrix::new(WIDTH, sums).normalised();
    }
    assigned
}

impl Stored for Clusters {
    fn save(&self, name: &str, out: &mut ArrayWriter) -> Result<()> {
        self.words.save(&format!("{name}.words"), out)?;
        self.usages.save(&format!("{name}.usages"), out)
    }

    fn load(name: &str, file: &ArrayReader) -> Result<Self> {
        Ok(Self::new(Stored::load(&format!("{name}.words"), file)?, Stored::load(&format!("{name}.usages"), file)?))
    }
}
