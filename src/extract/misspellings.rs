//! Spans that would be a KB's name but for one slip in one word.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::trie::Match;
use super::{Dictionary, Prose, Span, Syntax};
use crate::text::{Kind, Variant, word_key};

/// A slip in a shorter word mostly makes another word.
const LEAST_LETTERS: usize = 6;
const MOST_LETTERS: usize = 40;
/// The tokens that a name may have before its misspelled word.
const REACH: usize = 6;

/// A name with one word misspelled, or varied in a regular way.
pub struct NearName {
    pub span: Span,
    /// The dictionary's term that it is near.
    pub term: u32,
    pub is_variant: bool,
}

/// The KBs' long words, under each string that one deletion makes of them: two words that are a slip apart share one.
pub struct Misspellings {
    words: Vec<String>,
    by_deletion: FxHashMap<u64, Vec<u32>>,
}

fn is_long_word(word: &str) -> bool {
    (LEAST_LETTERS..=MOST_LETTERS).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_alphabetic())
}

/// The first letter is seldom the slip, and is where opposites differ.
fn deletions(word: &str) -> impl Iterator<Item = u64> {
    (1..=word.len()).map(|at| word_key(&[&word[..at], word.get(at + 1..).unwrap_or_default()].concat()))
}

impl Misspellings {
    pub fn new(dictionary: &Dictionary) -> Self {
        let words_of = |term| {
            dictionary
                .name(term)
                .split(|c: char| !c.is_alphanumeric())
                .filter(|word| is_long_word(word))
                .map(str::to_ascii_lowercase)
        };
        let mut words: Vec<String> = (0..dictionary.len() as u32).into_par_iter().flat_map_iter(words_of).collect();
        words.par_sort_unstable();
        words.dedup();
        let mut by_deletion = FxHashMap::<u64, Vec<u32>>::default();
        for (word, place) in words.iter().zip(0..) {
            deletions(word).for_each(|key| by_deletion.entry(key).or_default().push(place));
        }
        Self { words, by_deletion }
    }

    /// The KBs' words that `word` is one slip from, unless it is one itself.
    fn corrections(&self, word: &str) -> Vec<&str> {
        let near = deletions(word)
            .filter_map(|key| self.by_deletion.get(&key))
            .flatten()
            .map(|&place| self.words[place as usize].as_str());
        let mut near: Vec<&str> = near.collect();
        if near.contains(&word) {
            return Vec::new();
        }
        near.sort_unstable();
        near.dedup();
        // Another last letter makes another word, as `anemic` is to `anemia`.
        let is_slip = |known: &str| {
            known.as_bytes().last() == word.as_bytes().last()
                || known.len() == word.len() && known[..known.len() - 1] != word[..word.len() - 1]
        };
        near.retain(|known| {
            Variant::of(word, known).is_some() || crate::text::changes(word, known) == 1 && is_slip(known)
        });
        near
    }

    /// `matches` are the dictionary's.
    pub fn find(&self, prose: &Prose, dictionary: &Dictionary, matches: &[Match], syntax: &Syntax) -> Vec<NearName> {
        let (mut found, mut corrections) = (Vec::new(), FxHashMap::<u64, Vec<(u64, bool)>>::default());
        for sentence in &prose.sentences {
            for at in sentence.clone() {
                let token = &prose.tokens[at];
                if token.kind != Kind::Word || !is_long_word(token.text(prose.text)) || syntax.knows(token.key) {
                    continue;
                }
                let corrections = corrections.entry(token.key).or_insert_with(|| {
                    let word = token.text(prose.text).to_ascii_lowercase();
                    self.corrections(&word)
                        .into_iter()
                        .map(|known| (word_key(known), Variant::of(&word, known).is_some()))
                        .collect()
                });
                let names = corrections.iter().flat_map(|&(corrected, is_variant)| {
                    (sentence.start.max(at.saturating_sub(REACH))..=at).filter_map(move |start| {
                        let (key, mut longest) =
                            (|other: usize| if other == at { corrected } else { prose.tokens[other].key }, None);
                        dictionary.trie.walk(prose, sentence, start, key, |end, term| {
                            longest = Some(NearName { span: start..end, term, is_variant })
                        });
                        longest.filter(|near| near.span.end > at)
                    })
                });
                found
                    .extend(names.filter(|near| super::is_new(&near.span, matches)).max_by_key(|near| near.span.len()));
            }
        }
        found
    }
}
