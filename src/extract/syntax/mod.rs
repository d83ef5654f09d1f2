//! A small part-of-speech tagger and dependency parser. `examples/make_assets.rs` trains the embedded one.

mod parser;
mod perceptron;
mod tagger;
mod treebank;

use std::sync::OnceLock;

use anyhow::Result;

pub use treebank::{Accuracy, Tree, trees};

use self::perceptron::{Weights, best};
use super::Form;
use crate::io::{Array, ArrayReader, Stored, Strings};
use crate::stored_fields;
use crate::text::word_key;

/// The most tags, and the most functions, that a treebank may have.
const CLASSES: usize = 64;

/// A token's place in its sentence's tree. Tags and functions are the keys of their names, so any scheme serves.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Node {
    pub tag: u64,
    pub function: u64,
    /// A place in the sentence. A root is its own head.
    pub head: usize,
}

#[derive(Clone)]
pub struct Syntax {
    tags: Strings,
    functions: Strings,
    tagger: Array<i8>,
    parser: Array<i8>,
    labeller: Array<i8>,
    /// The keys of the treebank's words, ascending.
    known_words: Array<u64>,
}
stored_fields!(Syntax { tags, functions, tagger, parser, labeller, known_words });

impl Syntax {
    pub const PART: &str = "syntax";

    pub fn embedded() -> Result<&'static Self> {
        static LOADED: OnceLock<Syntax> = OnceLock::new();
        if let Some(syntax) = LOADED.get() {
            return Ok(syntax);
        }
        let syntax =
            Self::load(Self::PART, &ArrayReader::from_zstd(include_bytes!("../../../assets/syntax.safetensors.zst"))?)?;
        Ok(LOADED.get_or_init(|| syntax))
    }

    pub fn analyse(&self, words: &[Form]) -> Vec<Node> {
        let tags = tag(&self.tagger, self.tags.len(), words);
        let mut state = parser::State::new(words, &tags);
        while let Some(first) = state.moves().next() {
            let is_forced = state.moves().nth(1).is_none();
            let chosen = if is_forced {
                None
            } else {
                best(&self.parser.scores::<{ parser::MOVES }>(&state.features()), state.moves())
            };
            state.apply(chosen.unwrap_or(first));
        }
        let node = |at: usize| {
            let scores = self.labeller.scores::<CLASSES>(&parser::function_features(words, &tags, &state.heads, at));
            Node {
                tag: word_key(self.tags.get(tags[at].into())),
                function: word_key(self.functions.get(best(&scores, 0..self.functions.len()).unwrap_or(0) as u32)),
                head: if state.heads[at] == words.len() { at } else { state.heads[at] },
            }
        };
        (0..words.len()).map(node).collect()
    }

    /// Whether edited prose uses the word, which is then no misspelling.
    pub fn knows(&self, key: u64) -> bool {
        self.known_words.binary_search(&key).is_ok()
    }
}

fn tag(weights: &impl Weights, classes: usize, words: &[Form]) -> Vec<u8> {
    let mut tags = Vec::with_capacity(words.len());
    for at in 0..words.len() {
        tags.push(best(&weights.scores::<CLASSES>(&tagger::features(words, &tags, at)), 0..classes).unwrap_or(0) as u8);
    }
    tags
}
