//! Finds the near misses of a KB: like names of different concepts.

use anyhow::Result;
use fastrand::Rng;
use rayon::prelude::*;

use super::neighbourhoods::neighbourhoods;
use super::{Encoder, Example, Lessons, encoder};
use crate::math::{Effort, Matrix, Quantised, Space, Vectors};
use crate::text::Hash;

/// Neighbours are sought within the parts of so many rough partitions, since all pairs would be names squared.
const PARTITIONS: usize = 2;
const RIVALS_PER_PARTITION: usize = 2;

/// Pairs each name with a synonym or two, and with the nearest names of other concepts of its KB.
pub fn mine_examples(lessons: &Lessons, encoder: &Encoder, random: &mut Rng) -> Result<Vec<Example>> {
    const NAMES_PER_GROUP: usize = 10;
    const MOST_NAMES: usize = 300_000;
    let mut examples = Vec::new();
    for source in 0..=lessons.groups.iter().map(|group| group.source).max().unwrap_or(0) {
        let mut groups: Vec<_> = lessons.groups.iter().filter(|group| group.source == source).collect();
        random.shuffle(&mut groups);
        let drawn = groups.into_iter().flat_map(|group| {
            random.choose_multiple(group.names.iter().map(|&name| (name, &group.names)), NAMES_PER_GROUP)
        });
        let names: Vec<(u32, &Vec<u32>)> = drawn.take(MOST_NAMES).collect();
        let encode = |names: &[(u32, _)]| encoder.encode(names.iter().map(|&(name, _)| &lessons.texts[name as usize]));
        let vectors = Matrix::stacked(encoder::WIDTH, &names.par_chunks(512).map(encode).collect::<Result<Vec<_>>>()?);
        for _ in 0..PARTITIONS {
            let near = |rows: Vec<u32>| -> Vec<Example> {
                let block = vectors.gather(&rows);
                let found = Space::new(Quantised::new(&block)).nearest(&block, NAMES_PER_GROUP + 6, Effort::Exact);
                let pairs = rows.iter().zip(found).flat_map(|(&row, found)| {
                    let (name, synonyms) = names[row as usize];
                    let nearest = found.into_iter().map(|(at, _)| names[rows[at as usize] as usize]);
                    let rivals = nearest.filter(|(other, others)| !synonyms.contains(other) && !others.contains(&name));
                    rivals.take(RIVALS_PER_PARTITION).map(|(other, _)| ([name, other], false)).collect::<Vec<_>>()
                });
                pairs.collect()
            };
            examples.par_extend(neighbourhoods(&vectors, 1024, random).into_par_iter().flat_map_iter(near));
        }
        examples
            .extend([false, true].into_iter().flat_map(|backwards| minimal_pairs(lessons.texts, &names, backwards)));
        for &(name, synonyms) in &names {
            let others = random.choose_multiple(synonyms.iter().filter(|&&other| other != name), 2);
            examples.extend(others.into_iter().map(|&other| ([name, other], true)));
        }
    }
    examples.iter_mut().for_each(|(names, _)| names.sort_unstable());
    examples.par_sort_unstable();
    examples.dedup();
    Ok(examples)
}

/// Names that differ in one word, which starts alike in both or, read `backwards`, ends alike. Vectors place
/// these only roughly, and they are the pairs most easily confused. Each name comes with its concept's names.
fn minimal_pairs(texts: &[String], names: &[(u32, &Vec<u32>)], backwards: bool) -> Vec<Example> {
    const LETTERS: usize = 16;
    const ALIKE: usize = 5;
    let entries = names.par_iter().enumerate().flat_map_iter(|(at, &(name, _))| {
        let words = texts[name as usize].split(' ');
        let key = |word: &str| Hash::new('w').text(word).key();
        let all = words.clone().map(key).fold(0u32, u32::wrapping_add);
        words.filter(|word| word.len() > ALIKE).map(move |word| {
            let bytes = word.as_bytes();
            let letter = |place: usize| {
                if place >= bytes.len() {
                    0
                } else if backwards {
                    bytes[bytes.len() - 1 - place]
                } else {
                    bytes[place]
                }
            };
            (all.wrapping_sub(key(word)), std::array::from_fn::<u8, LETTERS, _>(letter), at)
        })
    });
    let mut entries: Vec<_> = entries.collect();
    entries.par_sort_unstable();
    let beside = entries
        .iter()
        .enumerate()
        .flat_map(|(at, entry)| entries[at + 1..].iter().take(2).map(move |next| (entry, next)));
    let alike = beside
        .filter(|(a, b)| a.0 == b.0 && a.1[..ALIKE] == b.1[..ALIKE] && a.1 != b.1)
        .map(|(a, b)| (names[a.2], names[b.2]));
    alike.map(|((a, of_a), (b, of_b))| ([a, b], of_a.contains(&b) || of_b.contains(&a))).collect()
}
