//! The counting pass: finds a fixed list of terms in each document, and notes their windows and spellings.

use anyhow::Result;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::discovery::Candidate;
use super::evidence::{PLACES, Place};
use super::tally::{Mention, NO_TERM, Occurrence, Tally, UNDATED, period_of};
use super::{Policy, Window};
use crate::corpus::{Document, map_documents};
use crate::extract::{Dictionary, Path, Prose, Trie, is_new};
use crate::io::{Progress, Sorter};
use crate::text::{mix, tidy};

const PASSAGE_WORDS: usize = 200;
/// Occurrences held before they go to disk, and terms in a chunk of windows.
const CAPACITY: usize = 8 << 20;

/// The terms to count: the dictionary's, and after them the candidates.
pub struct Lexicon<'a> {
    pub dictionary: &'a Dictionary,
    pub candidates: Vec<Candidate>,
    trie: Trie,
}

impl<'a> Lexicon<'a> {
    pub fn new(dictionary: &'a Dictionary, discovered: Vec<Candidate>, approved: &[String]) -> Self {
        let (mut trie, mut candidates) = (Trie::default(), Vec::<Candidate>::new());
        for candidate in discovered.into_iter().chain(approved.iter().map(|text| Candidate::approved(text))) {
            if let Some(path) = Path::of_name(&candidate.text).filter(|path| !dictionary.has(path)) {
                let place = trie.update(&path, |known| known.unwrap_or(candidates.len() as u32));
                match candidates.get_mut(place as usize) {
                    Some(known) => known.is_approved |= candidate.is_approved,
                    None => candidates.push(candidate),
                }
            }
        }
        Self { dictionary, candidates, trie }
    }

    pub fn candidate(&self, term: u32) -> Option<&Candidate> {
        self.candidates.get((term as usize).checked_sub(self.dictionary.len())?)
    }

    /// The KBs' longest names count, and so does every candidate that neither lies in one nor cuts one. So no term's
    /// count depends on which others were discovered or approved.
    fn mentions(&self, document: &Document, window: Window) -> Vec<Mention> {
        let prose = Prose::new(&document.text);
        let words = prose.tokens.iter().filter(|token| token.is_alphanumeric()).count();
        let passages = ((words + PASSAGE_WORDS / 2) / PASSAGE_WORDS).max(1);
        let (mut mentions, mut matches) = (Vec::new(), Vec::new());
        for (sentence, place) in prose.sentences.iter().zip(0..) {
            let window = match window {
                Window::Sentence => place,
                Window::Passage => ((sentence.start + sentence.end) / 2 * passages / prose.tokens.len()) as u32,
                Window::Document | Window::Days(_) => 0,
            };
            let mut add = |span, term: u32| {
                let bytes = prose.bytes(&span);
                mentions.push(Mention {
                    window,
                    term,
                    written: mix(xxh3_64(&prose.text.as_bytes()[bytes.clone()]), term.into()),
                    bytes,
                });
            };
            matches.clear();
            self.dictionary.find(&prose, sentence, &mut matches);
            matches.iter().for_each(|found| add(found.span.clone(), found.value));
            for start in (!self.candidates.is_empty()).then(|| self.trie.starts(&prose, sentence)).into_iter().flatten()
            {
                self.trie.from(&prose, sentence, start, |end, place| {
                    if is_new(&(start..end), &matches) {
                        add(start..end, self.dictionary.len() as u32 + place);
                    }
                });
            }
        }
        mentions.sort_unstable_by_key(|mention| (mention.window, mention.term, mention.bytes.start));
        mentions
    }
}

#[derive(Default)]
pub struct Counts {
    pub tally: Tally,
    /// By term.
    pub mentions: Vec<u32>,
    pub places: Vec<Vec<Place>>,
    /// Each spelling's term and text.
    pub spellings: Vec<(u32, String)>,
}

/// Counts the documents that `read` yields, and passes on what it returns.
pub fn count<R: Send>(
    read: impl FnOnce(&mut dyn FnMut(Document) -> Result<()>) -> Result<R> + Send,
    lexicon: &Lexicon,
    policy: &Policy,
    progress: &dyn Progress,
) -> Result<(Counts, R)> {
    let terms = lexicon.dictionary.len() + lexicon.candidates.len();
    let (mut mentions, mut places) = (vec![0u32; terms], vec![Vec::<Place>::new(); terms]);
    let (mut spellings, mut by_hash, mut by_text) =
        (Vec::new(), FxHashMap::<u64, u32>::default(), FxHashMap::default());
    let (mut occurrences, mut next_window) = (Sorter::new(CAPACITY), UNDATED);
    let days = if let Window::Days(days) = policy.window { Some(days) } else { None };
    let outcome = map_documents(
        read,
        |document| lexicon.mentions(document, policy.window),
        |document, found| {
            let day = document.day.filter(|_| days.is_some()).map(period_of);
            // Without patients or days, the occurrences are then already in order.
            let patient = if policy.public && day.is_none() { 0 } else { policy.patient(&document) };
            day.map(|period| occurrences.push(Occurrence { patient, period, term: NO_TERM, spelling: 0 }))
                .transpose()?;
            for same in found.chunk_by(|a, b| (a.window, a.written) == (b.window, b.written)) {
                let Mention { window, term, written, ref bytes } = same[0];
                let spelling = *by_hash.entry(written).or_insert_with(|| {
                    *by_text.entry((term, tidy(&document.text[bytes.clone()]))).or_insert_with_key(|spelling| {
                        spellings.push(spelling.clone());
                        spellings.len() as u32 - 1
                    })
                });
                occurrences.push(Occurrence {
                    patient,
                    period: day.unwrap_or(next_window + u64::from(window)),
                    term,
                    spelling,
                })?;
                let (count, places) = (&mut mentions[term as usize], &mut places[term as usize]);
                *count = count.saturating_add(same.len() as u32);
                if policy.public
                    && places.len() < PLACES
                    && places.last().is_none_or(|last| last.at[..2] != [document.file, document.place])
                {
                    places.push(Place {
                        at: [document.file, document.place, bytes.start as u32, bytes.end as u32],
                        id: tidy(&document.id),
                    });
                }
            }
            next_window += found.last().map_or(0, |last| u64::from(last.window) + 1);
            progress.advance(document.text.len());
            Ok(())
        },
    )?;
    let tally = Tally::new(occurrences, days.unwrap_or(1), policy.public, CAPACITY)?;
    Ok((Counts { tally, mentions, places, spellings }, outcome))
}
