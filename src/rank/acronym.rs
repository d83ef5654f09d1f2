//! Abbreviations, in the spirit of Schwartz and Hearst (2003): a short form's letters stand in order in its long form.

const MAX_SHORT: usize = 10;
const MAX_LONG: usize = 100;
const FILLERS: [&str; 8] = ["of", "the", "and", "for", "in", "to", "with", "by"];

/// The first letters of a plain term's words, where it has several.
pub fn initials(plain: &str) -> String {
    let letters: String =
        plain.split(' ').filter(|word| !FILLERS.contains(word)).filter_map(|word| word.chars().next()).collect();
    if letters.chars().nth(1).is_some() { letters } else { String::new() }
}

/// How well either plain term abbreviates the other, from 0 (not at all) to 1 (its very initials).
pub fn fit(a: &str, b: &str) -> f32 {
    let (short, long) = if a.len() < b.len() { (a, b) } else { (b, a) };
    if short.len() > MAX_SHORT || long.len() > MAX_LONG || long.len() < short.len() + 3 || !short.is_ascii() {
        return 0.0;
    }
    let letters: Vec<u8> = short.bytes().filter(u8::is_ascii_alphanumeric).collect();
    if letters.len() < 2 || short.split(' ').all(|word| long.split(' ').any(|other| other == word)) {
        return 0.0;
    }
    let singular = letters.strip_suffix(b"s").filter(|letters| letters.len() > 1);
    [Some(&letters[..]), singular]
        .into_iter()
        .flatten()
        .map(|letters| in_order(letters, long).max(shuffled(letters, long)))
        .fold(0.0, f32::max)
}

fn in_order(letters: &[u8], long: &str) -> f32 {
    if long.as_bytes()[0] != letters[0] {
        return 0.0;
    }
    // `best[n]` is the most words that the first `n` letters can start, once they are all placed.
    let mut best = [None::<u8>; MAX_SHORT + 1];
    best[0] = Some(0);
    let mut words = 0u8;
    for word in long.split(' ') {
        let counts = !FILLERS.contains(&word);
        words += u8::from(counts);
        for (at, byte) in word.bytes().enumerate() {
            for placed in (0..letters.len()).rev().filter(|&placed| letters[placed] == byte) {
                best[placed + 1] =
                    best[placed + 1].max(best[placed].map(|started| started + u8::from(at == 0 && counts)));
            }
        }
    }
    best[letters.len()].map_or(0.0, |started| {
        f32::from(started) / f32::from(words.max(1)) * (0.4 + 0.6 * f32::from(started) / letters.len() as f32)
    })
}

/// The initials in another order, as `t2dm` has for `diabetes mellitus type 2`.
fn shuffled(letters: &[u8], long: &str) -> f32 {
    if !(letters.len()..=letters.len() + 2).contains(&long.split(' ').count()) {
        return 0.0;
    }
    let (mut letters, mut initials) = (letters.to_vec(), initials(long).into_bytes());
    letters.sort_unstable();
    initials.sort_unstable();
    if letters != initials {
        0.0
    } else if letters.len() > 2 {
        0.85
    } else {
        0.6
    }
}

#[cfg(test)]
mod tests {
    use super::fit;

    #[test]
    fn fits_by_hand() {
        assert_eq!(fit("aki", "acute kidney injury"), 1.0);
        assert_eq!(fit("shortness of breath", "sb"), 1.0);
        assert_eq!(fit("epsps", "excitatory post synaptic potentials"), 1.0);
        assert_eq!(fit("t2dm", "diabetes mellitus type 2"), 0.85);
        assert!((fit("dhea", "dehydroepiandrosterone") - 0.55).abs() < 1e-6);
        assert_eq!(fit("aki", "chronic kidney injury"), 0.0);
        assert_eq!(fit("lung", "lung cancer"), 0.0);
    }
}
