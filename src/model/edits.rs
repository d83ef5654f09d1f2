//! Which changes of wording keep a term's meaning. It learns from each KB name's synonyms and from the
//! nearest names of other concepts, so `tumor` for `tumour` is harmless and `hyper` for `hypo` is not.

use anyhow::Result;
use burn::tensor::activation::log_sigmoid;
use fastrand::Rng;

use super::nn::{Mlp, Net, tensor, upload};
use super::table::{Bags, Table};
use super::trainer::{Loss, Trainer};
use super::{Device, Example};
use crate::io::{Progress, Rows, in_parallel};
use crate::math::Quantised;
use crate::stored_fields;
use crate::text::{Difference, Hash, Vocabulary, count_features, split_common};

/// A feature in fewer examples would only be learned by heart.
const LEAST_COUNT: u32 = 4;
const EPOCHS: usize = 2;
const TABLE_RATE: f32 = 0.03;
const WIDTH: usize = 16;
const BATCH: usize = 2048;
/// Only so many words of each kind are read, which bounds the features of a long name.
const WORDS: usize = 4;

#[derive(Clone)]
pub struct Edits {
    vocabulary: Vocabulary,
    table: Quantised,
    judge: Net<Mlp>,
}
stored_fields!(Edits { vocabulary, table, judge });

impl Edits {
    pub fn on(&self, device: &Device) -> Self {
        Self { judge: self.judge.on(device), ..self.clone() }
    }

    /// For each difference, the log-odds that two like names which differ so are synonyms.
    pub fn judge(&self, differences: &[Difference]) -> Result<Vec<f32>> {
        let mut bags = Bags::default();
        differences.iter().for_each(|difference| bags.push_sum(self.vocabulary.rows(features(difference))));
        Ok(self.judge.run(bags.pool(&self.table, 1), 1, Mlp::forward)?.into_values())
    }
}

/// The same for either order of the two names.
fn features(difference: &Difference) -> Vec<u32> {
    let [a, b] = difference.only.each_ref().map(|words| &words[..words.len().min(WORDS)]);
    let shared = &difference.shared[..difference.shared.len().min(WORDS)];
    let pair = |kind, x: &str, y: &str| Hash::new(kind).text(x.min(y)).text(x.max(y));
    let size = |count: usize| char::from(b'0' + count as u8);
    let mut found = Vec::with_capacity(64);
    found.push(
        Hash::new('#').char(size(a.len().min(b.len()))).char(size(a.len().max(b.len()))).char(size(shared.len())),
    );
    if a.is_empty() || b.is_empty() {
        for word in a.iter().chain(b) {
            found.extend([
                Hash::new('+').text(word),
                Hash::new('k').text(kind(word)),
                Hash::new('e').text(last(word, 3)),
            ]);
            found.extend(shared.iter().map(|kept| Hash::new('&').text(word).text(kept)));
        }
    } else {
        found.extend((a.concat() == b.concat()).then(|| Hash::new('_')));
        for (words, others) in [(a, b), (b, a)] {
            for word in words {
                let has_kin = others.iter().any(|other| are_kin(word, other));
                let role = if has_kin {
                    '~'
                } else if shared.is_empty() {
                    '!'
                } else {
                    '-'
                };
                found.extend([Hash::new(role).text(word), Hash::new(role).char('k').text(kind(word))]);
            }
        }
        for (x, y) in a.iter().flat_map(|x| b.iter().map(move |y| (*x, *y))) {
            found.push(pair('=', x, y));
            if a.len() + b.len() == 2 {
                found.extend([
                    pair('K', kind(x), kind(y)),
                    pair('E', last(x, 3), last(y, 3)),
                    pair('S', first(x, 5), first(y, 5)),
                ]);
            }
            if are_kin(x, y) {
                for (start, [x, y], end) in changes(x, y) {
                    let change = pair('c', x, y);
                    let (short, long) = (x.len().min(y.len()).min(6), x.len().max(y.len()).min(6));
                    found.push(
                        Hash::new('L')
                            .char(size(short))
                            .char(size(long))
                            .char(size(start.len().min(4)))
                            .char(size(end.len().min(4))),
                    );
                    found.extend([(0, 0), (1, 1), (3, 0), (0, 3), (3, 1)].map(|(before, after)| {
                        change.char(size(before)).text(last(start, before)).char(size(after)).text(first(end, after))
                    }));
                }
            }
        }
    }
    found.extend(shared.iter().map(|word| Hash::new('s').text(word)));
    found.into_iter().map(Hash::key).collect()
}

/// The one or two places where two words differ, each with the letters before and after it.
/// `hyperglycemia` and `hypoglycaemia` have `er` for `o`, and nothing for `a`.
fn changes<'a>(a: &'a str, b: &'a str) -> impl Iterator<Item = (&'a str, [&'a str; 2], &'a str)> {
    let (start, [x, y], end) = split_common(a, b);
    let runs = x.char_indices().take(24).filter_map(|(at, _)| {
        let run = Some(first(&x[at..], 3).as_bytes()).filter(|run| run.len() >= 3)?;
        // In words this short, `find` costs more to set up than it saves.
        let place = y.as_bytes().windows(run.len()).position(|other| other[0] == run[0] && other == run)?;
        Some((at, place, split_common(&x[at..], &y[place..]).0))
    });
    let found = match runs.max_by_key(|(_, _, run)| run.len()) {
        Some((at, place, run)) => [
            Some((start, [&x[..at], &y[..place]], run)),
            Some((run, [&x[at + run.len()..], &y[place + run.len()..]], end)),
        ],
        None => [Some((start, [x, y], end)), None],
    };
    found.into_iter().flatten()
}

/// Whether two words are mostly the same letters.
fn are_kin(a: &str, b: &str) -> bool {
    let common = a.len() - changes(a, b).map(|(_, [changed, _], _)| changed.len()).sum::<usize>();
    common >= 2 && 2 * common >= a.len().min(b.len())
}

fn kind(word: &str) -> &'static str {
    match word.chars().count() {
        _ if word.starts_with(|c: char| c.is_ascii_digit()) => "number",
        _ if word.contains(|c: char| c.is_ascii_digit()) => "code",
        0..=1 => "letter",
        2..=4 => "short",
        _ => "word",
    }
}

fn first(text: &str, chars: usize) -> &str {
    text.char_indices().nth(chars).map_or(text, |(at, _)| &text[..at])
}

fn last(text: &str, chars: usize) -> &str {
    text.char_indices().rev().take(chars).last().map_or("", |(at, _)| &text[at..])
}

/// Learns from `examples`, starting from `seed` where there is one.
pub fn train(
    texts: &[String],
    examples: &[Example],
    seed: Option<&Edits>,
    most_features: usize,
    device: &Device,
    random: &mut Rng,
    progress: &dyn Progress,
) -> Result<Edits> {
    progress.start("wording features", 0);
    let found: Rows<u32> = in_parallel(examples.len(), |at| {
        let [a, b] = examples[at as usize].0.map(|text| &texts[text as usize]);
        features(&Difference::new(a, b))
    })
    .collect();
    let counts = count_features(found.len(), |example| (found.get(example).to_vec(), 1));
    let vocabulary = Vocabulary::select(&counts, LEAST_COUNT, most_features, seed.map(|seed| &seed.vocabulary));
    let mut table = Table::seeded(&vocabulary, WIDTH, seed.map(|seed| (&seed.vocabulary, &seed.table)), 0.02, random);
    let judge =
        seed.map_or_else(|| Net::new(Mlp::silent(&[WIDTH, 32, 1], random), device), |seed| seed.judge.on(device));
    let steps = (EPOCHS * examples.len()).div_ceil(2 * BATCH);
    progress.start("wording", steps);
    let mut trainer = Trainer::new(&judge, if seed.is_some() { 1e-3 } else { 1e-2 }, 0.0, steps)?;
    let mut order = Vec::from_iter(0..examples.len() as u32);
    random.shuffle(&mut order);
    let mut batches = order.chunks(BATCH).cycle();
    while let (true, Some(first), Some(second)) = (trainer.pace() > 0.0 && steps > 0, batches.next(), batches.next()) {
        let rate = TABLE_RATE * trainer.pace();
        let gradients =
            trainer.step([(first, random.fork()), (second, random.fork())], |judge, (batch, mut random)| {
                let mut bags = Bags::default();
                batch.iter().for_each(|&example| {
                    bags.push_sum(vocabulary.rows(found.get(example).iter().copied()).filter(|_| random.f32() > 0.1))
                });
                let pooled = upload(bags.pool(&table, 1), device).autodiff().require_grad();
                let signs = tensor(
                    batch.iter().map(|&example| if examples[example as usize].1 { 1.0 } else { -1.0 }).collect(),
                    [batch.len(), 1],
                    device,
                );
                (
                    Loss {
                        value: -log_sigmoid(judge.forward(pooled.clone()) * signs.autodiff()).mean(),
                        leaf: Some(pooled),
                    },
                    bags,
                )
            })?;
        table.update(&gradients, rate);
        progress.advance(1);
    }
    Ok(Edits { vocabulary, table: table.freeze(31), judge: trainer.net() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_each_change_in_a_word() {
        assert_eq!(
            Vec::from_iter(changes("hyperglycemia", "hypoglycaemia")),
            [("hyp", ["er", "o"], "glyc"), ("glyc", ["", "a"], "emia")]
        );
        assert_eq!(Vec::from_iter(changes("tumor", "tumour")), [("tumo", ["", "u"], "r")]);
    }
}
