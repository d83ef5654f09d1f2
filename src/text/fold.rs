use anyhow::{Result, ensure};
use caseless::Caseless;
use unicode_normalization::UnicodeNormalization;

use super::tidy;

/// Twice the longest names that OMOP allows.
const MAX_TERM_CHARS: usize = 2000;

/// A term as users typed it, with its spacing tidied, or the reason why it is no term.
pub fn checked_term(text: &str) -> Result<String> {
    let term = tidy(text);
    ensure!(term.bytes().any(|byte| byte.is_ascii_alphanumeric()) || !fold(&term).is_empty(), "the term is empty");
    let length = term.chars().count();
    ensure!(length <= MAX_TERM_CHARS, "the term has {length} characters; the limit is {MAX_TERM_CHARS}");
    Ok(term)
}

/// The key that a term is matched by: it ignores case, accents, kinds of quote and dash, and spacing.
/// Apostrophes in words and commas between them go.
/// A dash between two letters or digits is a space; elsewhere it is a sign, as in `CD4-`.
pub fn fold(text: &str) -> String {
    if is_bare(text) {
        return text.to_ascii_lowercase();
    }
    let mut chars: Vec<char> = Vec::with_capacity(text.len());
    if text.is_ascii() {
        chars.extend(text.chars().map(|c| unify(c.to_ascii_lowercase())));
    } else {
        for c in text.chars().map(unify).nfkd().default_case_fold().map(unify) {
            // Only Latin and Greek marks are accents. In other scripts they make other letters.
            let accent = ('\u{300}'..='\u{36f}').contains(&c) && chars.last().is_some_and(|&base| base < '\u{400}');
            if !accent {
                chars.push(c);
            }
        }
        chars = chars.into_iter().nfc().collect();
    }
    let spaced = (0..chars.len()).filter_map(|at| match neighbours(&chars, at) {
        (before, '-', after) if before.is_alphanumeric() && after.is_alphanumeric() => Some(' '),
        (before, '\'', after) if before.is_alphabetic() && after.is_alphabetic() => None,
        (_, ',', after) if after.is_whitespace() && at > 0 => None,
        (_, c, _) => Some(c),
    });
    let mut folded = String::with_capacity(text.len());
    folded.extend(spaced);
    tidy(&folded)
}

/// The words that models read: the folded term without punctuation, Greek letters
/// spelled out. Signs and decimal points stay, since they change the meaning.
pub fn plain(text: &str) -> String {
    let folded = fold(text);
    if is_bare(&folded) {
        return folded;
    }
    let chars: Vec<char> = folded.chars().collect();
    let mut words = String::with_capacity(folded.len());
    for at in 0..chars.len() {
        match neighbours(&chars, at) {
            (before, '.', after) if before.is_ascii_digit() && after.is_ascii_digit() => words.push('.'),
            (before, sign @ ('+' | '-'), _) if before.is_alphanumeric() => words.push(sign),
            (_, c, _) if c.is_ascii_punctuation() => words.push(' '),
            (before, c, after) => match greek_name(c).filter(|_| !is_greek(before) && !is_greek(after)) {
                Some(name) => words.extend([" ", name, " "]),
                None => words.push(c),
            },
        }
    }
    let words = tidy(&words);
    if words.is_empty() { folded } else { words }
}

/// Names such as ALL and WAS, which differ from ordinary words by case alone.
pub fn is_short_capitals(text: &str) -> bool {
    (2..=4).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_uppercase())
}

/// Whether a text is ASCII letters and digits with single spaces between, as most terms are.
fn is_bare(text: &str) -> bool {
    text.as_bytes()
        .split(|&byte| byte == b' ')
        .all(|word| !word.is_empty() && word.iter().all(u8::is_ascii_alphanumeric))
}

fn neighbours(chars: &[char], at: usize) -> (char, char, char) {
    let get = |at: usize| chars.get(at).copied().unwrap_or(' ');
    (get(at.wrapping_sub(1)), chars[at], get(at + 1))
}

fn unify(c: char) -> char {
    match c {
        '‘' | '’' | '‛' | '′' | 'ʼ' | '´' | '`' => '\'',
        '“' | '”' | '„' | '″' => '"',
        '\u{2010}'..='\u{2015}' | '−' => '-',
        _ => c,
    }
}

fn is_greek(c: char) -> bool {
    ('α'..='ω').contains(&c)
}

fn greek_name(c: char) -> Option<&'static str> {
    let names = [
        ('α', "alpha"),
        ('β', "beta"),
        ('γ', "gamma"),
        ('δ', "delta"),
        ('ε', "epsilon"),
        ('κ', "kappa"),
        ('ω', "omega"),
    ];
    names.into_iter().find(|&(letter, _)| letter == c).map(|(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_term_share_a_key() {
        assert_eq!(fold("Ménière’s  Disease"), "menieres disease");
        assert_eq!(fold(" Non–Hodgkin\u{a0}lymphoma"), "non hodgkin lymphoma");
        assert_eq!(fold("Diabetes Mellitus, Type 1"), "diabetes mellitus type 1");
        assert_eq!(fold("STRAẞE"), "strasse");
    }

    #[test]
    fn meaning_is_never_folded_away() {
        for (a, b) in [
            ("0.5 mg", "05 mg"),
            ("0.5 mg", "0 5 mg"),
            ("1,2 diol", "12 diol"),
            ("CD4+", "CD4-"),
            ("CD4- cells", "CD4 cells"),
            ("йод", "иод"),
            ("がん", "かん"),
        ] {
            assert_ne!(fold(a), fold(b));
            assert_ne!(plain(a), plain(b));
        }
    }

    #[test]
    fn models_read_words() {
        assert_eq!(plain("Crohn's Disease, (Type 1)"), "crohns disease type 1");
        assert_eq!(plain("TNFα"), "tnf alpha");
        assert_eq!(plain("άλγος"), "αλγοσ");
        assert_eq!(plain("🫀"), "🫀");
        assert_eq!(plain("?"), "?");
    }
}
