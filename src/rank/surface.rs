//! Surface signals: what two strings say of each other, with no graph.

use anyhow::Result;

use super::lexicon::{Lexicon, Spelling};
use super::signal::{Signal, columns, grade};
use super::{Models, acronym};
use crate::math::{Matrix, dot};
use crate::text::{Difference, likeness, split_common};

/// About the cosine of a typical candidate. Measuring from it makes an absent pretrained encoder neutral.
const TYPICAL_COSINE: f32 = 0.4;

/// The columns that [`measure`] writes, in order.
pub const SIGNALS: &[Signal] = &[
    Signal {
        name: "encoder",
        priors: &[2.5],
        describe: |x| {
            grade(
                x[0],
                &[(0.8, "read as the same name"), (0.55, "read as like names"), (0.35, "read as related names")],
                "read as unrelated names",
            )
        },
    },
    Signal {
        name: "n-grams",
        priors: &[1.5],
        describe: |x| {
            grade(
                x[0],
                &[(0.75, "most n-grams shared"), (0.35, "some n-grams shared"), (0.001, "few n-grams shared")],
                "no n-grams shared",
            )
        },
    },
    Signal {
        name: "pretrained",
        priors: &[1.0, 0.5],
        describe: |x| match x[0] {
            0.0 => "no pretrained encoder".to_owned(),
            _ => grade(
                x[0] + TYPICAL_COSINE,
                &[(0.8, "pretrained: same meaning"), (0.55, "pretrained: like meaning")],
                "pretrained: other meaning",
            ),
        },
    },
    Signal {
        name: "words",
        priors: &[0.0; 9],
        describe: |x| {
            match (x[0] > 0.0, x[1] > 0.0, x[2] > 0.0) {
                (_, false, false) => "the same words",
                (true, true, true) => "some words shared",
                (true, _, _) => "one adds words to the other",
                _ => "no word shared",
            }
            .to_owned()
        },
    },
    Signal {
        name: "spelling",
        priors: &[0.0, 0.3, 0.0, 0.0, 0.0],
        describe: |x| match x[1] {
            1.0 if x[4] == 1.0 => "differ only by a slip of the keyboard".to_owned(),
            1.0 => "differ only in spaces or plural".to_owned(),
            _ => grade(x[0], &[(0.85, "spelled nearly alike"), (0.5, "spelled partly alike")], "spelled differently"),
        },
    },
    Signal {
        name: "initials",
        priors: &[1.0, 0.0, 0.0],
        describe: |x| {
            grade(x[0].max(x[2]), &[(0.8, "initials match"), (0.3, "could be an abbreviation")], "no abbreviation")
        },
    },
    Signal {
        name: "numbers",
        priors: &[-1.0, -0.3, 0.0],
        describe: |x| {
            match x {
                [1.0, ..] => "numbers or letters differ",
                [_, 1.0, _] => "only one has a number or letter",
                [.., 1.0] => "numbers and letters agree",
                _ => "no numbers",
            }
            .to_owned()
        },
    },
    Signal {
        name: "remainders",
        priors: &[0.0; 3],
        describe: |x| match x[0] {
            0.0 => "no words swapped".to_owned(),
            _ => grade(
                x[1],
                &[(0.6, "swapped words mean the same"), (0.35, "swapped words are related")],
                "swapped words are unrelated",
            ),
        },
    },
    Signal {
        name: "wording",
        priors: &[0.1],
        describe: |x| {
            grade(
                x[0],
                &[(1.0, "such a change keeps the concept"), (-1.5, "such a change may keep the concept")],
                "such a change makes another concept",
            )
        },
    },
    Signal {
        name: "length",
        priors: &[0.0; 4],
        describe: |x| {
            match (x[0].min(x[1]).exp() < 5.5, (x[0] - x[1]).abs() > 0.7) {
                (true, _) => "a very short name",
                (_, true) => "unlike lengths",
                _ => "like lengths",
            }
            .to_owned()
        },
    },
];

/// The columns that [`rivals`] gives. They follow [`SIGNALS`] when graph terms are ranked.
pub const RIVALS: &[Signal] = &[Signal {
    name: "rivals",
    priors: &[0.0; 5],
    describe: |x| {
        match (x[0] > -0.03, x[1] > -0.03) {
            (true, true) => "each is the other's closest term",
            (true, false) => "closest term to the query",
            (false, true) => "query is its closest term",
            (false, false) => "other terms are closer",
        }
        .to_owned()
    },
}];

/// Where a pair's encoder cosine and its 3-gram cosine stand.
pub const ENCODER_COLUMN: usize = 0;
pub const TRIGRAM_COLUMN: usize = 1;

/// A string as the surface signals need it.
#[derive(Clone)]
pub struct Surface {
    pub spelling: Spelling,
    pub vector: Vec<f32>,
    pub pretrained: Option<Vec<f32>>,
}

/// A row of [`SIGNALS`] for each pair of a query and a candidate.
pub fn measure(pairs: &[[&Surface; 2]], lexicon: &Lexicon, models: &Models) -> Result<Matrix> {
    let differences: Vec<_> =
        pairs.iter().map(|[a, b]| Difference::new(&a.spelling.plain, &b.spelling.plain)).collect();
    let wordings = models.edits.judge(&differences)?;
    let remainders: Vec<_> = differences.iter().map(Difference::remainders).collect();
    // A query's candidates leave it the same few remainders.
    let mut distinct: Vec<&String> = remainders.iter().flatten().flatten().collect();
    distinct.sort_unstable();
    distinct.dedup();
    let encoded = models.encoder.encode(&distinct)?;
    let vector = |remainder: &String| encoded.row(distinct.partition_point(|other| *other < remainder) as u32);
    let mut rows = Vec::with_capacity(pairs.len() * columns(SIGNALS));
    for ((([query, candidate], difference), remainder), wording) in
        pairs.iter().zip(&differences).zip(&remainders).zip(wordings)
    {
        let (a, b) = (&query.spelling, &candidate.spelling);
        rows.extend([dot(&query.vector, &candidate.vector), a.trigrams.cosine(&b.trigrams)]);
        rows.extend(query.pretrained.as_ref().zip(candidate.pretrained.as_ref()).map_or([0.0; 2], |(a, b)| {
            [0..a.len() / 2, a.len() / 2..a.len()].map(|half| 2.0 * dot(&a[half.clone()], &b[half]) - TYPICAL_COSINE)
        }));
        rows.push(a.words.cosine(&b.words));
        rows.extend(unshared_words(difference, lexicon));
        rows.extend(spelling(&a.plain, &b.plain, difference));
        rows.push(f32::from(a.typed.is_some() || b.typed.is_some()));
        let fit = acronym::fit(&a.plain, &b.plain);
        rows.extend([fit, f32::from(fit == 1.0), remainder.as_ref().map_or(0.0, |[a, b]| acronym::fit(a, b))]);
        rows.extend(numbers(&a.plain, &b.plain));
        rows.extend(remainder.as_ref().map_or([0.0; 3], |[a, b]| [1.0, dot(vector(a), vector(b)), likeness(a, b)]));
        rows.push(wording.clamp(-12.0, 12.0));
        rows.extend([a, b].map(|term| (term.plain.len().max(1) as f32).ln()));
        rows.extend([a, b].map(|term| (term.plain.split(' ').count() as f32).ln()));
    }
    Ok(Matrix::new(columns(SIGNALS), rows))
}

/// A pair's cosine beside the best that each of the two has with any other graph term.
pub fn rivals(cosine: f32, closest: [f32; 2], rank: usize) -> [f32; 5] {
    [cosine - closest[0], cosine - closest[1], closest[0], closest[1], (rank as f32).ln_1p()]
}

/// For each side: how many words it has alone, then the rarest of them with no like word opposite.
/// Then how well the worst of them is matched.
fn unshared_words(difference: &Difference, lexicon: &Lexicon) -> [f32; 8] {
    let [a, b] = &difference.only;
    let side = |words: &[&str], others: &[&str]| {
        let matched = words
            .iter()
            .take(12)
            .map(|word| (*word, others.iter().take(12).map(|other| stem_overlap(word, other)).fold(0.0, f32::max)));
        matched.fold([0.0f32, 0.0, 1.0], |[rarest, total, worst], (word, overlap)| {
            let missed = lexicon.word_rarity(word) * (1.0 - overlap);
            [rarest.max(missed), total + missed, worst.min(overlap)]
        })
    };
    let (of_a, of_b) = (side(a, b), side(b, a));
    [
        (a.len() as f32).ln_1p(),
        (b.len() as f32).ln_1p(),
        of_a[0],
        of_b[0],
        of_a[1].ln_1p(),
        of_b[1].ln_1p(),
        of_a[2],
        of_b[2],
    ]
}

fn stem_overlap(a: &str, b: &str) -> f32 {
    let (start, _, end) = split_common(a, b);
    (start.len() + end.len()) as f32 / a.len().max(b.len()).max(1) as f32
}

fn spelling(a: &str, b: &str, difference: &Difference) -> [f32; 4] {
    let stems = difference.only.each_ref().map(|words| words.iter().map(|word| singular(word)).collect::<Vec<_>>());
    let same_stems = stems[0].len() == stems[1].len() && stems[0].iter().all(|stem| stems[1].contains(stem));
    let same = same_stems || singular(&difference.only[0].concat()) == singular(&difference.only[1].concat());
    let (start, _, end) = split_common(a, b);
    let shorter = a.len().min(b.len()).max(1) as f32;
    [likeness(a, b), f32::from(same), start.len() as f32 / shorter, end.len() as f32 / shorter]
}

/// Cuts what English and Latin plurals change. Both forms of a word come out the same, not as a word.
fn singular(word: &str) -> &str {
    let cut = ["ies", "es", "us", "um", "is", "ae", "s", "y", "a", "i", "e"]
        .iter()
        .find_map(|ending| word.strip_suffix(ending));
    cut.filter(|stem| stem.len() >= 3).unwrap_or(word)
}

/// Whether the numbers and lone letters of the two conflict, stand on one side only, or agree.
fn numbers(a: &str, b: &str) -> [f32; 3] {
    let [a, b] = [a, b].map(markers);
    let extra = |own: &[&str], other: &[&str]| own.iter().any(|marker| !other.contains(marker));
    let (in_a, in_b) = (extra(&a, &b), extra(&b, &a));
    [in_a && in_b, in_a != in_b, !a.is_empty() && !in_a && !in_b].map(f32::from)
}

fn markers(plain: &str) -> Vec<&str> {
    const ROMAN: [(&str, &str); 10] = [
        ("i", "1"),
        ("ii", "2"),
        ("iii", "3"),
        ("iv", "4"),
        ("v", "5"),
        ("vi", "6"),
        ("vii", "7"),
        ("viii", "8"),
        ("ix", "9"),
        ("xi", "11"),
    ];
    let letters = plain.split(' ').filter_map(|word| {
        let lone = word.len() == 1 && word != "s" && word.as_bytes()[0].is_ascii_alphabetic();
        ROMAN.iter().find(|(roman, _)| *roman == word).map(|&(_, digits)| digits).or(lone.then_some(word))
    });
    plain.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty()).chain(letters).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_conflict_or_agree() {
        assert_eq!(numbers("type 1 diabetes", "type ii diabetes"), [1.0, 0.0, 0.0]);
        assert_eq!(numbers("hepatitis b", "hepatitis"), [0.0, 1.0, 0.0]);
        assert_eq!(numbers("t2dm", "diabetes type ii"), [0.0, 0.0, 1.0]);
    }
}
