//! Finds names in text, token by token. A name and each beginning of one is a hash in one table.

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::{Prose, Span};
use crate::io::{Array, ArrayReader, ArrayWriter, Stored};
use crate::text::{Kind, Token, is_balanced, is_function_word, is_short_capitals, mix, tokenise, word_key};

/// No longer name is looked for.
const MOST_TOKENS: usize = 40;
/// Set where a longer name goes on from here. The other bits are a value plus one.
const GOES_ON: u32 = 1 << 31;
const CAPITALS: u64 = 1;

/// The hashes of a name's beginnings, and last that of the whole.
#[derive(Clone, Debug, PartialEq)]
pub struct Path(Vec<u64>);

impl Path {
    /// `None` for what should never match text: a lone letter, a number, a word such as `was`, or a lone bracket.
    pub fn of_name(name: &str) -> Option<Self> {
        Self::of_tokens(name, &tokenise(name), false)
    }

    /// Commas between words are left out, unless `with_commas`.
    pub fn of_tokens(text: &str, tokens: &[Token], with_commas: bool) -> Option<Self> {
        let name = tokens.first()?.through(tokens.last()?, text);
        if tokens.len() == 1 && is_short_capitals(name) {
            return Some(Self(vec![mix(0, tokens[0].key), mix(mix(0, tokens[0].key), CAPITALS)]));
        }
        let says_something = |token: &Token| token.kind == Kind::Word && !is_function_word(token.key);
        if tokens.len() > MOST_TOKENS || name.len() < 2 || !tokens.iter().any(says_something) || !is_balanced(name) {
            return None;
        }
        let kept =
            tokens.iter().filter(|token| token.kind != Kind::Hyphen && (with_commas || token.key != word_key(",")));
        let steps = kept.scan(0, |hash, token| {
            *hash = mix(*hash, token.key);
            Some(*hash)
        });
        Some(Self(steps.collect()))
    }

    pub fn key(&self) -> u64 {
        self.0[self.0.len() - 1]
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Match {
    pub span: Span,
    pub value: u32,
}

#[derive(Clone)]
pub struct Trie {
    steps: FxHashMap<u64, u32>,
    /// A bit for each step's hash. It fits in the cache, and turns most tokens away before the table is touched.
    filter: Vec<u64>,
}

impl Default for Trie {
    fn default() -> Self {
        Self { steps: FxHashMap::default(), filter: vec![0; 16] }
    }
}

impl Trie {
    fn bit(&self, step: u64) -> (usize, u64) {
        ((step >> 32) as usize & (self.filter.len() - 1), 1 << (step % 64) | 1 << (step / 64 % 64))
    }

    fn may_have(&self, step: u64) -> bool {
        let (word, bits) = self.bit(step);
        self.filter[word] & bits == bits
    }

    fn entry(&self, step: u64) -> u32 {
        if self.may_have(step) { self.steps.get(&step).copied().unwrap_or(0) } else { 0 }
    }

    fn entry_mut(&mut self, step: u64) -> &mut u32 {
        let grows = self.steps.len() > 8 * self.filter.len();
        if grows {
            self.filter = vec![0; 4 * self.filter.len()];
        }
        for &step in self.steps.keys().take(if grows { usize::MAX } else { 0 }).chain([&step]) {
            let (word, bits) = self.bit(step);
            self.filter[word] |= bits;
        }
        self.steps.entry(step).or_default()
    }

    /// Sets a name's value, which has 31 bits less one, from its present one. Returns the new value.
    pub fn update(&mut self, path: &Path, value: impl FnOnce(Option<u32>) -> u32) -> u32 {
        path.0[..path.0.len() - 1].iter().for_each(|&step| *self.entry_mut(step) |= GOES_ON);
        let entry = self.entry_mut(path.key());
        let value = value((*entry & !GOES_ON).checked_sub(1));
        *entry = *entry & GOES_ON | (value + 1);
        value
    }

    pub fn get(&self, key: u64) -> Option<u32> {
        (self.entry(key) & !GOES_ON).checked_sub(1)
    }

    /// The tokens at which a name may start. They are sifted without a branch, since no predictor can tell them.
    pub fn starts<'a>(&'a self, prose: &'a Prose, sentence: &Span) -> impl Iterator<Item = usize> + use<'a> {
        prose.tokens[sentence.clone()].chunks(64).zip((sentence.start..).step_by(64)).flat_map(|(tokens, first)| {
            let bits =
                tokens.iter().rev().fold(0u64, |bits, token| bits << 1 | u64::from(self.may_have(mix(0, token.key))));
            let rest = |bits: u64| (bits != 0).then_some(bits);
            std::iter::successors(rest(bits), move |bits| rest(bits & (bits - 1)))
                .map(move |bits| first + bits.trailing_zeros() as usize)
        })
    }

    /// Visits the end and value of each name that starts at a token, shortest first.
    pub fn from(&self, prose: &Prose, sentence: &Span, start: usize, visit: impl FnMut(usize, u32)) {
        self.walk(prose, sentence, start, |at| prose.tokens[at].key, visit);
    }

    /// As `from`, with the tokens' keys given by `key`.
    pub fn walk(
        &self,
        prose: &Prose,
        sentence: &Span,
        start: usize,
        key: impl Fn(usize) -> u64,
        mut visit: impl FnMut(usize, u32),
    ) {
        let mut hash = 0;
        for (token, at) in prose.tokens[start..sentence.end].iter().zip(start..) {
            if token.kind == Kind::Hyphen && at > start {
                continue;
            }
            hash = mix(hash, key(at));
            let entry = self.entry(hash);
            if entry == 0 {
                break;
            }
            let by_case = || {
                // In a line of capitals, ALL and WAS are only words.
                let is_shouted = || is_function_word(token.key) && is_in_capitals(prose, sentence);
                self.get(mix(hash, CAPITALS)).filter(|_| !is_shouted())
            };
            let is_capitals = at == start
                && prose.text.as_bytes()[token.end as usize - 1].is_ascii_uppercase()
                && is_short_capitals(token.text(prose.text));
            if let Some(value) = is_capitals.then(by_case).flatten().or((entry & !GOES_ON).checked_sub(1)) {
                visit(at + 1, value);
            }
            if entry & GOES_ON == 0 {
                break;
            }
        }
    }

    /// The leftmost longest names in a sentence, among those whose values `keep` accepts.
    pub fn longest(&self, prose: &Prose, sentence: &Span, keep: impl Fn(u32) -> bool, found: &mut Vec<Match>) {
        let mut free = sentence.start;
        for start in self.starts(prose, sentence) {
            if start < free {
                continue;
            }
            let mut longest = None;
            self.from(prose, sentence, start, |end, value| {
                longest = if keep(value) { Some((end, value)) } else { longest }
            });
            found.extend(longest.map(|(end, value)| Match { span: start..end, value }));
            free = longest.map_or(free, |(end, _)| end);
        }
    }
}

fn is_in_capitals(prose: &Prose, sentence: &Span) -> bool {
    let words = prose.tokens[sentence.clone()].iter().filter(|token| token.kind == Kind::Word);
    let small = words.clone().filter(|word| word.text(prose.text).contains(char::is_lowercase)).count();
    // Units, as in `5 mg`, stay small in such lines.
    words.count() > 4 * small + 1
}

impl Stored for Trie {
    fn save(&self, name: &str, out: &mut ArrayWriter) -> Result<()> {
        let mut entries: Vec<_> = self.steps.iter().collect();
        entries.sort_unstable();
        Array::from_iter(entries.iter().map(|entry| *entry.0)).save(&format!("{name}.keys"), out)?;
        Array::from_iter(entries.iter().map(|entry| *entry.1)).save(&format!("{name}.values"), out)
    }

    fn load(name: &str, file: &ArrayReader) -> Result<Self> {
        let (keys, values) =
            (Array::<u64>::load(&format!("{name}.keys"), file)?, Array::<u32>::load(&format!("{name}.values"), file)?);
        let mut trie = Self::default();
        keys.iter().zip(values.iter()).for_each(|(&key, &value)| *trie.entry_mut(key) = value);
        Ok(trie)
    }
}
