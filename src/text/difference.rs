/// The words that two plain terms share, and those that each has alone.
pub struct Difference<'a> {
    pub shared: Vec<&'a str>,
    pub only: [Vec<&'a str>; 2],
}

impl<'a> Difference<'a> {
    pub fn new(a: &'a str, b: &'a str) -> Self {
        let mut only_b: Vec<_> = b.split(' ').collect();
        let (shared, only_a) = a
            .split(' ')
            .partition(|word| only_b.iter().position(|other| other == word).map(|at| only_b.remove(at)).is_some());
        Self { shared, only: [only_a, only_b] }
    }

    /// What is left of each term, where they share some words and each has others.
    pub fn remainders(&self) -> Option<[String; 2]> {
        (!self.shared.is_empty() && self.only.iter().all(|words| !words.is_empty()))
            .then(|| self.only.each_ref().map(|words| words.join(" ")))
    }
}

/// Two words as a common start, the middles that differ, and a common end.
pub fn split_common<'a>(a: &'a str, b: &'a str) -> (&'a str, [&'a str; 2], &'a str) {
    let same = |(x, y): &(char, char)| x == y;
    let start: usize = a.chars().zip(b.chars()).take_while(same).map(|(c, _)| c.len_utf8()).sum();
    let end: usize =
        a[start..].chars().rev().zip(b[start..].chars().rev()).take_while(same).map(|(c, _)| c.len_utf8()).sum();
    (&a[..start], [&a[start..a.len() - end], &b[start..b.len() - end]], &a[a.len() - end..])
}

/// A regular way in which one spelling of a name differs from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variant {
    Plural,
    Singular,
    British,
    American,
}

impl Variant {
    /// How the plain term `new` varies `known`, if it does so regularly.
    pub fn of(new: &str, known: &str) -> Option<Self> {
        const ENDINGS: [(&str, &str); 9] = [
            ("s", ""),
            ("es", ""),
            ("ies", "y"),
            ("es", "is"),
            ("ae", "a"),
            ("i", "us"),
            ("a", "um"),
            ("a", "on"),
            ("ta", ""),
        ];
        const SPELLINGS: [(&str, &str); 9] = [
            ("ae", "e"),
            ("oe", "e"),
            ("our", "or"),
            ("isation", "ization"),
            ("ised", "ized"),
            ("ising", "izing"),
            ("tre", "ter"),
            ("bre", "ber"),
            ("sulph", "sulf"),
        ];
        let is_plural = |many: &str, one: &str| {
            ENDINGS.iter().any(|(plural, singular)| {
                many.strip_suffix(plural).is_some_and(|stem| stem.len() > 2 && one.strip_suffix(singular) == Some(stem))
            })
        };
        let american = |text: &str| {
            SPELLINGS.iter().fold(text.to_owned(), |text, (british, american)| text.replace(british, american))
        };
        match () {
            _ if new == known => None,
            _ if is_plural(new, known) => Some(Self::Plural),
            _ if is_plural(known, new) => Some(Self::Singular),
            _ if american(new) != american(known) => None,
            _ => Some(if likeness(new, &american(new)) < likeness(known, &american(new)) {
                Self::British
            } else {
                Self::American
            }),
        }
    }
}

/// `plain` with one slip of the keyboard in a long word: a letter swapped, dropped, doubled or replaced.
pub fn misspell(plain: &str, random: &mut fastrand::Rng) -> String {
    let mut chars: Vec<char> = plain.chars().collect();
    // Slips in short words and numbers make other terms, as `hepatitis b` and `hepatitis c` are.
    let in_long_word = |&at: &usize| {
        (at.saturating_sub(4)..at)
            .any(|start| chars.get(start..start + 6).is_some_and(|run| run.iter().all(|c| c.is_alphabetic())))
    };
    let places: Vec<usize> = (1..chars.len()).filter(in_long_word).collect();
    if let Some(at) = random.choice(places) {
        match random.u8(..5) {
            0 | 1 => chars.swap(at, at + 1),
            2 => _ = chars.remove(at + random.usize(..2)),
            3 => chars.insert(at, chars[at]),
            _ => chars[at] = random.lowercase(),
        }
    }
    chars.into_iter().collect()
}

/// Visits every word one slip away from an ASCII word that keeps its first letter, as a start, new letters and an end.
pub fn for_each_slip(word: &str, mut visit: impl FnMut(&str, &[u8], &str)) {
    for at in 1..=word.len() {
        let (head, rest) = word.split_at(at);
        for tail in [Some(rest), rest.get(1..)].into_iter().flatten() {
            (b'a'..=b'z').for_each(|letter| visit(head, &[letter], tail));
        }
        rest.get(1..).into_iter().for_each(|tail| visit(head, &[], tail));
        rest.get(2..).into_iter().for_each(|tail| visit(head, &[rest.as_bytes()[1], rest.as_bytes()[0]], tail));
    }
}

/// The letters that must change, with a swap as one change.
pub fn changes(a: &str, b: &str) -> usize {
    rapidfuzz::distance::osa::distance(a.chars(), b.chars())
}

/// The letters that must change, with a swap as two.
pub fn levenshtein(a: &str, b: &str) -> usize {
    rapidfuzz::distance::levenshtein::distance(a.chars(), b.chars())
}

/// One less the share of letters that must change, with a swap as one change.
pub fn likeness(a: &str, b: &str) -> f32 {
    let (_, [x, y], _) = split_common(a, b);
    let cut = |text: &str| text.floor_char_boundary(64);
    let changes = changes(&x[..cut(x)], &y[..cut(y)]) + (x.len() - cut(x)).max(y.len() - cut(y));
    1.0 - (changes as f32 / a.chars().count().max(b.chars().count()).max(1) as f32).min(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_swap_is_one_change() {
        assert_eq!(likeness("viatmin", "vitamin"), 1.0 - 1.0 / 7.0);
    }
}
