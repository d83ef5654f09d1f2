//! What the KBs tell the CRF: where their names stand in a sentence, and how many concepts use each word and affix.
//!
//! Concepts are sorted into columns. For gold mentions a column is a KB, and the CRF learns what each KB's evidence
//! means. For KB matches it is a random part of the concepts, and hiding one makes its names stand in for the terms
//! that no KB has: the CRF learns to find a term without the term's own entry.

use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::dictionary::{Entry, entries};
use super::trie::{Match, Trie};
use super::{Form, Prose, Span};
use crate::io::{Array, ArrayReader, ArrayWriter, Stored};
use crate::kb::Kb;
use crate::text::{Kind, Vocabulary, mix, word_key};

pub const COLUMNS: usize = 8;
/// A match's value has a bit for each column that holds the name, and above those a hash of its first concept.
pub const COLUMN_BITS: u32 = (1 << COLUMNS) - 1;

/// Concepts by column, up to 255.
pub type Counts = [u8; COLUMNS];

/// The pieces of a word that are counted.
#[derive(Clone, Copy)]
pub enum Piece {
    Anywhere,
    Last,
    First,
    Stem,
    /// Of a name's last word.
    ShortEnding,
    LongEnding,
    /// Of a name that is one word.
    SoleEnding,
}

impl Piece {
    pub const ALL: [Self; 7] =
        [Self::Anywhere, Self::Last, Self::First, Self::Stem, Self::ShortEnding, Self::LongEnding, Self::SoleEnding];

    fn key(self, word: &Form) -> u32 {
        let value = match self {
            Self::Anywhere | Self::Last | Self::First => word.key,
            Self::Stem => word.prefix(6),
            Self::ShortEnding => word.suffix(3),
            Self::LongEnding => word.suffix(6),
            Self::SoleEnding => word.suffix(4),
        };
        mix(self as u64 + 1, value) as u32
    }
}

#[derive(Clone)]
pub struct Gazetteer {
    names: Arc<Trie>,
    pieces: Vocabulary,
    counts: Array<u8>,
}

impl Gazetteer {
    pub fn by_kb(kbs: &[Kb]) -> Self {
        Self::new(kbs, |source, _| source.min(COLUMNS - 1))
    }

    pub fn by_lot(kbs: &[Kb]) -> Self {
        Self::new(kbs, |_, concept| (concept >> 32) as usize % COLUMNS)
    }

    fn new(kbs: &[Kb], column: impl Fn(usize, u64) -> usize) -> Self {
        let (mut names, mut counts) = (Trie::default(), FxHashMap::<u32, Counts>::default());
        for (source, kb) in kbs.iter().enumerate() {
            let read = entries(kb).map(|entries| {
                let pieces = pieces(kb, &entries);
                (
                    Vec::from_iter(
                        entries.into_iter().flat_map(|entry| [Some(entry.path), entry.with_commas]).flatten(),
                    ),
                    pieces,
                )
            });
            for ((paths, pieces), concept) in read.collect::<Vec<_>>().into_iter().zip(0..) {
                let hash = mix(0, word_key(kb.id(concept)));
                let column = column(source, hash);
                let identity = (hash as u32 >> 2) & !COLUMN_BITS;
                paths.iter().for_each(|path| _ = names.update(path, |known| known.unwrap_or(identity) | 1 << column));
                for piece in pieces {
                    let count = &mut counts.entry(piece).or_default()[column];
                    *count = count.saturating_add(1);
                }
            }
        }
        let mut counts: Vec<_> = counts.into_iter().collect();
        counts.sort_unstable();
        let pieces = Vocabulary::new(counts.iter().map(|&(key, _)| key).collect());
        Self { names: Arc::new(names), pieces, counts: counts.into_iter().flat_map(|(_, counts)| counts).collect() }
    }

    /// The longest names of a sentence, without those of the `hidden` columns.
    pub fn matches(&self, prose: &Prose, sentence: &Span, hidden: u32) -> Vec<Match> {
        let mut found = Vec::new();
        self.names.longest(prose, sentence, |value| value & hidden == 0, &mut found);
        found
    }

    pub fn piece(&self, piece: Piece, word: &Form) -> Counts {
        self.counts(piece.key(word))
    }

    pub fn pair(&self, first: &Form, second: &Form) -> Counts {
        self.counts(pair_key(first, second))
    }

    fn counts(&self, key: u32) -> Counts {
        self.pieces.row(key).and_then(|row| self.counts.as_chunks().0.get(row as usize).copied()).unwrap_or_default()
    }
}

fn pair_key(first: &Form, second: &Form) -> u32 {
    mix(first.key, second.key) as u32
}

/// The distinct pieces of one concept's names.
fn pieces(kb: &Kb, entries: &[Entry]) -> Vec<u32> {
    let mut keys = Vec::new();
    for entry in entries {
        let text = kb.name(entry.name);
        // An inverted name has its last word before the first comma.
        for (part, tokens) in entry.tokens.split(|token| token.key == word_key(",")).enumerate() {
            let words = tokens.iter().filter(|token| token.kind != Kind::Hyphen);
            let words: Vec<Form> = words.map(|token| Form::new(token.text(text), token.key)).collect();
            keys.extend(words.iter().flat_map(|word| [Piece::Anywhere.key(word), Piece::Stem.key(word)]));
            keys.extend(words.windows(2).map(|pair| pair_key(&pair[0], &pair[1])));
            if let (0, Some(last)) = (part, words.last()) {
                keys.extend([Piece::Last, Piece::ShortEnding, Piece::LongEnding].map(|piece| piece.key(last)));
            }
            if tokens.len() == entry.tokens.len() {
                keys.push(if words.len() == 1 { Piece::SoleEnding } else { Piece::First }.key(&words[0]));
            }
        }
    }
    keys.sort_unstable();
    keys.dedup();
    keys
}

impl Stored for Gazetteer {
    fn save(&self, name: &str, out: &mut ArrayWriter) -> Result<()> {
        self.names.save(&format!("{name}.names"), out)?;
        self.pieces.save(&format!("{name}.pieces"), out)?;
        self.counts.save(&format!("{name}.counts"), out)
    }

    fn load(name: &str, file: &ArrayReader) -> Result<Self> {
        Ok(Self {
            names: Arc::new(Trie::load(&format!("{name}.names"), file)?),
            pieces: Stored::load(&format!("{name}.pieces"), file)?,
            counts: Stored::load(&format!("{name}.counts"), file)?,
        })
    }
}
