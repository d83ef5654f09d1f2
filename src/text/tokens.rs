//! Tokens that suit clinical text: `b.i.d.`, `2.5`, `1,000`, `CD4+` and `Crohn's` are one each.
//! Their keys are stored in models, so they may not change.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;
use unicode_normalization::char::is_combining_mark;

use super::fold;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// It has a letter.
    Word,
    Number,
    /// A dash that joins two words, which matching takes for a space.
    Hyphen,
    Mark,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Token {
    /// A hash of the folded token.
    pub key: u64,
    /// In bytes.
    pub start: u32,
    pub end: u32,
    pub kind: Kind,
}

impl Token {
    pub fn text<'a>(&self, text: &'a str) -> &'a str {
        &text[self.start as usize..self.end as usize]
    }

    /// The text from this token to `last`.
    pub fn through<'a>(&self, last: &Self, text: &'a str) -> &'a str {
        &text[self.start as usize..last.end as usize]
    }

    pub fn is_alphanumeric(&self) -> bool {
        matches!(self.kind, Kind::Word | Kind::Number)
    }
}

/// One hash from two.
pub const fn mix(a: u64, b: u64) -> u64 {
    let product = (a.rotate_left(23) ^ b ^ 0x243f_6a88_85a3_08d3) as u128 * 0x9e37_79b9_7f4a_7c15;
    (product >> 64) as u64 ^ product as u64
}

/// The key of a token that is already folded.
pub const fn word_key(folded: &str) -> u64 {
    let (bytes, mut key, mut at) = (folded.as_bytes(), SEED, 0);
    while at < bytes.len() {
        key = step(key, bytes[at]);
        at += 1;
    }
    key
}

const SEED: u64 = 0xcbf2_9ce4_8422_2325;

const fn step(key: u64, byte: u8) -> u64 {
    (key ^ byte as u64).wrapping_mul(0x0100_0000_01b3)
}

pub fn tokenise(text: &str) -> Vec<Token> {
    let (bytes, mut tokens, mut at) = (text.as_bytes(), Vec::<Token>::with_capacity(text.len() / 4), 0);
    while at < bytes.len() {
        // Most tokens are plain letters with a space after them.
        let (start, mut key) = (at, SEED);
        while let Some(byte) = bytes.get(at).filter(|byte| byte.is_ascii_alphabetic()) {
            (key, at) = (step(key, byte | 0x20), at + 1);
        }
        let (kind, is_plain) = match bytes.get(at) {
            None | Some(b' ' | b',' | b')' | b'\n') if at > start => (Kind::Word, true),
            Some(b' ' | b'\n') => {
                at += 1;
                continue;
            }
            _ => {
                let (length, kind) = next_token(
                    &text[start..],
                    tokens.last().is_some_and(|last| last.end as usize == start && last.is_alphanumeric()),
                );
                at = start + length;
                let Some(kind) = kind else { continue };
                (kind, false)
            }
        };
        let key = if is_plain { key } else { key_of(&text[start..at]) };
        tokens.push(Token { key, start: start as u32, end: at as u32, kind });
        at += usize::from(bytes.get(at) == Some(&b' '));
    }
    tokens
}

fn key_of(token: &str) -> u64 {
    match token.bytes().all(|byte| byte.is_ascii() && byte != b'\'' && byte != b'`') {
        true => token.bytes().fold(SEED, |key, byte| step(key, byte.to_ascii_lowercase())),
        false => word_key(&fold(token)),
    }
}

/// The length of what `rest` starts with, and its kind unless it is space.
fn next_token(rest: &str, follows_word: bool) -> (usize, Option<Kind>) {
    let mut chars = rest.chars();
    let first = chars.next().unwrap_or(' ');
    if first.is_whitespace() || first.is_control() || is_invisible(first) {
        return (first.len_utf8(), None);
    }
    if !is_word_char(first) {
        let joins = follows_word && is_dash(first) && chars.next().is_some_and(is_word_char);
        let kind = if joins {
            Kind::Hyphen
        } else if first.is_alphabetic() {
            Kind::Word
        } else {
            Kind::Mark
        };
        return (first.len_utf8(), Some(kind));
    }
    if let Some(length) = dotted_letters(rest.as_bytes()) {
        return (length, Some(Kind::Word));
    }
    let (mut end, mut last) = (first.len_utf8(), first);
    while let Some(c) = chars.next() {
        let next = || chars.clone().next().unwrap_or(' ');
        let continues = match c {
            '.' | ',' | '·' => last.is_ascii_digit() && next().is_ascii_digit(),
            '\'' | '’' | 'ʼ' | '´' | '`' => last.is_alphabetic() && next().is_alphabetic(),
            _ => is_word_char(c) || !c.is_ascii() && (is_combining_mark(c) || c == '\u{ad}'),
        };
        if !continues {
            break;
        }
        (end, last) = (end + c.len_utf8(), c);
    }
    let word = &rest[..end];
    let kind = if word.contains(char::is_alphabetic) { Kind::Word } else { Kind::Number };
    (end + sign_length(word, &rest[end..]), Some(kind))
}

/// The length of `b.i.d.` or `p.o`.
fn dotted_letters(bytes: &[u8]) -> Option<usize> {
    let pairs =
        bytes.as_chunks::<2>().0.iter().take_while(|pair| pair[0].is_ascii_alphabetic() && pair[1] == b'.').count();
    let is_letter = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_alphabetic);
    let ends_word = |at: usize| bytes.get(at).is_none_or(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric());
    let bare = usize::from(pairs > 0 && is_letter(2 * pairs) && ends_word(2 * pairs + 1));
    (pairs + bare >= 2).then_some(2 * pairs + bare)
}

/// The length of the charge or status that follows a symbol such as `Na`, `CD4` or `HER2`.
fn sign_length(word: &str, after: &str) -> usize {
    let has = |class: fn(&u8) -> bool| word.as_bytes().iter().any(class);
    if word.len() > 6
        || !has(u8::is_ascii_alphabetic)
        || word.len() > 2 && !has(u8::is_ascii_uppercase) && !has(u8::is_ascii_digit)
    {
        return 0;
    }
    let pluses = after.bytes().take_while(|&byte| byte == b'+').count();
    let minus = after.chars().next().filter(|&c| is_dash(c)).filter(|dash| {
        let rest = &after[dash.len_utf8()..];
        // The dash of `IL- and TNF-induced` only waits for its word.
        let waits = [" and ", " or ", " to "].iter().any(|word| rest.starts_with(word));
        !(waits || rest.starts_with(|c| is_word_char(c) || is_dash(c) || "([{".contains(c)))
    });
    minus.map_or(pluses, char::len_utf8)
}

/// Ideographs and kana have no spaces between words, so each is a token.
fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() && !('\u{2e80}'..='\u{9fff}').contains(&c)
}

fn is_dash(c: char) -> bool {
    matches!(c, '-' | '\u{2010}'..='\u{2013}' | '−')
}

fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{feff}')
}

/// Whether every bracket in `text` has its fellow.
pub fn is_balanced(text: &str) -> bool {
    let mut open = Vec::new();
    text.chars().all(|c| {
        match ("([{（".chars().position(|mark| mark == c), ")]}）".chars().position(|mark| mark == c)) {
            (Some(kind), _) => {
                open.push(kind);
                true
            }
            (_, Some(kind)) => open.pop() == Some(kind),
            _ => true,
        }
    }) && open.is_empty()
}

/// Whether a key is that of an English word that never names anything by itself.
pub fn is_function_word(key: u64) -> bool {
    const WORDS: &str = "a about after all also am an and any are as at be because been before being between both but by \
        can could did do does during each for from had has have he her him his how i if in into is it its may me more most \
        my no nor not of off on once one or other our out over per she should so some such than that the their them then \
        there these they this those through to too two under up us versus very via vs was we were what when where which while \
        who whom whose will with within without would yes you your";
    static KEYS: LazyLock<FxHashSet<u64>> = LazyLock::new(|| WORDS.split(' ').map(word_key).collect());
    KEYS.contains(&key)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(text: &str) -> String {
        tokenise(text).iter().map(|token| token.text(text)).collect::<Vec<_>>().join(" | ")
    }

    #[test]
    fn clinical_tokens() {
        assert_eq!(split("2.5 mg p.o b.i.d., 1,000 IU."), "2.5 | mg | p.o | b.i.d. | , | 1,000 | IU | .");
        assert_eq!(split("CD4+ CD8- Na+/K+ Ca2+-free"), "CD4+ | CD8- | Na+ | / | K+ | Ca2+ | - | free");
        assert_eq!(split("IL- and drug+placebo (Crohn’s)"), "IL | - | and | drug | + | placebo | ( | Crohn’s | )");
        assert_eq!(split("有心筋 e\u{301}tude 🫀"), "有 | 心 | 筋 | e\u{301}tude | 🫀");
    }

    #[test]
    fn keys_are_those_of_folded_words() {
        let keys = |text| tokenise(text).iter().map(|token| token.key).collect::<Vec<_>>();
        assert_eq!(keys("Ménière’s DISEASE, CD4−"), ["menieres", "disease", ",", "cd4-"].map(word_key));
    }

    #[test]
    fn brackets() {
        assert!(is_balanced("a (b [c]) d") && !is_balanced("a (b") && !is_balanced(")(") && !is_balanced("(]"));
    }
}
