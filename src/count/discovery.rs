//! New terms: what the finder says of each string, summed over the corpus.

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::Tally;
use crate::corpus::{Spool, map_documents};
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

/// A string that may be a term.
#[derive(Clone, Default)]
pub struct Candidate {
    pub text: String,
    /// For each origin, the sum of the confidences and their number.
    finds: [(f32, u32); ORIGINS.len()],
    /// The dictionary's term that it is a near-spelling of.
    near: Option<u32>,
    pub is_approved: bool,
}

/// The strings that were found at least `least_finds` times, in the order of their texts.
pub fn discover(spool: &Spool, finder: &Finder, least_finds: u32, progress: &dyn Progress) -> Result<Vec<Candidate>> {
    progress.start("new terms", spool.bytes);
    let mut candidates = FxHashMap::<u64, Candidate>::default();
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
    map_documents(
        |visit| spool.read(visit),
        find,
        |document, finds| {
            for (key, bytes, find) in finds {
                let candidate = candidates
                    .entry(key)
                    .or_insert_with(|| Candidate { text: document.text[bytes].to_owned(), ..Candidate::default() });
                if let Some(origin) = ORIGINS.iter().position(|&origin| origin == find.origin) {
                    let (sum, number) = &mut candidate.finds[origin];
                    (*sum, *number) = (*sum + find.confidence, *number + 1);
                }
                candidate.near = candidate.near.or(find.term.filter(|_| find.origin == Origin::Misspelling));
            }
            if candidates.len() > MOST_STRINGS {
                let mut supports: Vec<f32> = candidates.values().map(Candidate::support).collect();
                let median = *supports.select_nth_unstable_by(MOST_STRINGS / 2, f32::total_cmp).1;
                candidates.retain(|_, candidate| candidate.support() > median);
            }
            progress.advance(document.text.len());
            Ok(())
        },
    )?;
    let is_found = |candidate: &Candidate| {
        candidate.finds[0].1 > 0 || candidate.finds.iter().map(|(_, number)| number).sum::<u32>() >= least_finds
    };
    let mut kept: Vec<_> = candidates
        .into_values()
        .filter(|candidate| candidate.support() >= LEAST_SUPPORT && is_found(candidate))
        .collect();
    kept.sort_by(|a, b| a.text.cmp(&b.text));
    Ok(kept)
}

impl Candidate {
    pub fn approved(text: &str) -> Self {
        Self { text: text.to_owned(), is_approved: true, ..Self::default() }
    }

    fn support(&self) -> f32 {
        self.finds.iter().map(|(sum, _)| sum).sum()
    }

    /// Its origin and confidence, now that it is known to stand `mentions` times in `windows` windows.
    pub fn judge(&self, mentions: u32, windows: u32, tally: &Tally) -> (Origin, f32) {
        let confidence = |(&origin, &(sum, number)): (&Origin, &(f32, u32))| {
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
            (origin, (sum * share).min(1.0))
        };
        let confidences: Vec<_> = ORIGINS.iter().zip(&self.finds).map(confidence).collect();
        let best = confidences.iter().fold(0.0, |best, &(_, confidence)| confidence.max(best));
        // The more telling origins come first.
        let origin = confidences.iter().find(|&&(_, confidence)| confidence > best / 3.0).map(|&(origin, _)| origin);
        (origin.unwrap_or(Origin::Approved), if origin.is_some() { best } else { 1.0 })
    }
}
