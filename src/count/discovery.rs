//! New terms: what the finder says of each string, summed over the corpus.

use anyhow::Result;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{Policy, Tally};
use crate::corpus::{Document, map_documents};
use crate::extract::{Finder, Path};
use crate::graph::Origin;
use crate::io::Progress;

/// Past so many strings, the half with the least support is forgotten.
const MOST_STRINGS: usize = 2_000_000;
/// A string with less support in all is not worth counting.
const LEAST_SUPPORT: f32 = 0.05;
/// As if each string had been seen so many more times and not been found, since a few lucky contexts prove little.
const DOUBT: f32 = 1.0;
const ORIGINS: [Origin; 5] =
    [Origin::Abbreviation, Origin::Variant, Origin::Misspelling, Origin::LongForm, Origin::Crf];

/// Confidences are summed in millionths, so that their order does not matter.
const WHOLE: f32 = 1e6;

/// For each origin, the sum of the confidences and their number.
pub type Finds = [[u64; 2]; ORIGINS.len()];

/// A string that may be a term.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Candidate {
    /// What its spellings have in common.
    key: u64,
    pub text: String,
    /// The dictionary's term that it is a near-spelling of.
    near: Option<u32>,
    #[serde(skip)]
    pub finds: Finds,
    #[serde(skip)]
    pub is_approved: bool,
}

/// Each spelling of each string that the finder finds in the documents that `read` yields.
pub fn discover(
    read: impl FnOnce(&mut dyn FnMut(Document) -> Result<()>) -> Result<()> + Send,
    finder: &Finder,
    progress: &dyn Progress,
) -> Result<Vec<Candidate>> {
    let mut spellings = FxHashMap::<(u64, u64, Option<u32>), Candidate>::default();
    let find = |document: &_| {
        let (prose, finds) = finder.candidates(document);
        let keyed = finds.into_iter().filter_map(|find| {
            Some((
                Path::of_tokens(prose.text, &prose.tokens[find.span.clone()], false)?.key(),
                prose.bytes(&find.span),
                find,
            ))
        });
        keyed.collect::<Vec<_>>()
    };
    map_documents(read, find, |document, finds| {
        for (key, bytes, find) in finds {
            let (text, near) = (&document.text[bytes], find.term.filter(|_| find.origin == Origin::Misspelling));
            let spelling = spellings.entry((key, xxh3_64(text.as_bytes()), near)).or_insert_with(|| Candidate {
                key,
                text: text.to_owned(),
                near,
                ..Candidate::default()
            });
            if let Some(origin) = ORIGINS.iter().position(|&origin| origin == find.origin) {
                let [sum, number] = &mut spelling.finds[origin];
                (*sum, *number) = (*sum + (find.confidence * WHOLE) as u64, *number + 1);
            }
        }
        if spellings.len() > MOST_STRINGS {
            let mut supports: Vec<f32> = spellings.values().map(Candidate::support).collect();
            let median = *supports.select_nth_unstable_by(MOST_STRINGS / 2, f32::total_cmp).1;
            spellings.retain(|_, spelling| spelling.support() > median);
        }
        progress.advance(document.text.len());
        Ok(())
    })?;
    Ok(spellings.into_values().collect())
}

/// The strings worth counting, each in its commonest spelling, in the order of their texts.
pub fn shortlist(mut spellings: Vec<Candidate>, policy: &Policy) -> Vec<Candidate> {
    spellings.sort_unstable_by(|a, b| (a.key, b.number(), &b.text, a.near).cmp(&(b.key, a.number(), &a.text, b.near)));
    spellings.dedup_by(|next, kept| {
        if next.key == kept.key {
            kept.finds
                .as_flattened_mut()
                .iter_mut()
                .zip(next.finds.as_flattened())
                .for_each(|(sum, more)| *sum += more);
            kept.near = kept.near.or(next.near);
        }
        next.key == kept.key
    });
    let is_found =
        |candidate: &Candidate| candidate.finds[0][1] > 0 || candidate.number() >= policy.term_floor.min(2).into();
    spellings.retain(|candidate| candidate.support() >= LEAST_SUPPORT && is_found(candidate));
    spellings.sort_by(|a, b| a.text.cmp(&b.text));
    spellings
}

impl Candidate {
    pub fn approved(text: &str) -> Self {
        Self { text: text.to_owned(), is_approved: true, ..Self::default() }
    }

    fn support(&self) -> f32 {
        self.finds.iter().map(|[sum, _]| sum).sum::<u64>() as f32 / WHOLE
    }

    fn number(&self) -> u64 {
        self.finds.iter().map(|[_, number]| number).sum()
    }

    /// Its origin and confidence, now that it is known to stand `mentions` times in `windows` windows.
    pub fn judge(&self, mentions: u32, windows: u32, tally: &Tally) -> (Origin, f32) {
        let confidence = |(&origin, &[sum, number]): (&Origin, &[u64; 2])| {
            let share = match origin {
                // A short form that is seldom defined is mostly a word that is spelled the same.
                Origin::Abbreviation => (20.0 * number as f32 / windows as f32).min(1.0) / (number as f32 + DOUBT),
                Origin::LongForm => (number as f32 + DOUBT).recip(),
                // A slip is rarer than the name that it misspells.
                Origin::Misspelling => {
                    let right = self.near.map_or(0, |term| tally.term(term).windows) as f32 + 4.0;
                    right / (right + windows as f32) / (mentions as f32 + DOUBT)
                }
                _ => (mentions as f32 + DOUBT).recip(),
            };
            (origin, (sum as f32 / WHOLE * share).min(1.0))
        };
        let confidences: Vec<_> = ORIGINS.iter().zip(&self.finds).map(confidence).collect();
        let best = confidences.iter().fold(0.0, |best, &(_, confidence)| confidence.max(best));
        // The more telling origins come first.
        let origin = confidences.iter().find(|&&(_, confidence)| confidence > best / 3.0).map(|&(origin, _)| origin);
        (origin.unwrap_or(Origin::Approved), if origin.is_some() { best } else { 1.0 })
    }
}
