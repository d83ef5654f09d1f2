//! Training: the penalised likelihood of the paths that each lesson's labels allow.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::lbfgs::{self, Problem};
use super::{Crf, Features, Grammar, Labels, Lattice, unrolled};
use crate::io::{Json, Progress};
use crate::text::Vocabulary;

/// Each thread has a gradient of its own, so their number is bounded.
const MOST_SHARDS: usize = 8;

/// A sequence, with the labels that each of its tokens may have.
#[derive(Clone)]
pub struct Lesson {
    pub features: Features,
    pub allowed: Vec<Labels>,
    /// Whose text it is.
    pub owner: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    pub l1: f32,
    /// The factor of the sum of the squared weights.
    pub l2: f32,
    pub iterations: usize,
    /// Training ends once five iterations gain less than this share of the objective, or it reaches `goal`.
    pub tolerance: f64,
    pub goal: f64,
    /// A feature is kept if it is seen this often, in the lessons of this many owners. Label 0 is the
    /// background, and a token that cannot have it counts twice.
    pub least_count: u32,
    pub least_owners: u32,
}

/// The model, and the objective that it reached.
pub fn train(mut lessons: Vec<Lesson>, grammar: Grammar, schedule: Schedule, progress: &dyn Progress) -> (Crf, f64) {
    progress.start("CRF", schedule.iterations);
    let (labels, counted) = (grammar.labels(), count_features(&mut lessons, schedule));
    let vocabulary = Vocabulary::new(counted.iter().map(|&(key, _)| key).collect());
    lessons.par_iter_mut().for_each(|lesson| to_rows(&mut lesson.features, &vocabulary));

    let tokens: usize = lessons.iter().map(|lesson| lesson.allowed.len()).sum();
    let counts = std::iter::repeat_n(tokens as u32, labels).chain(counted.iter().map(|&(_, count)| count));
    // Features that always come together share their curvature, so its root serves better than the count itself.
    let ease: Vec<f32> =
        counts.flat_map(|count| std::iter::repeat_n((10.0 + count as f32).sqrt().recip(), labels)).collect();
    let mut objective = Objective::new(&lessons, &grammar, schedule.l2, ease.len());
    let mut evaluate = |weights: &[f32], gradient: &mut [f32]| objective.evaluate(weights, gradient);
    let mut left = schedule.iterations;
    let (weights, value) = lbfgs::minimise(
        Problem { evaluate: &mut evaluate, l1: schedule.l1, ease: &ease },
        schedule.tolerance,
        |value| {
            progress.advance(1);
            left = left.saturating_sub(1);
            left > 0 && value > schedule.goal
        },
    );

    let (transitions, rows) = weights.split_at(labels * labels);
    let used =
        rows.chunks_exact(labels).zip(vocabulary.keys()).filter(|(row, _)| row.iter().any(|&weight| weight != 0.0));
    let features = Vocabulary::new(used.clone().map(|(_, &key)| key).collect());
    let weights = transitions.iter().chain(used.flat_map(|(row, _)| row)).copied().collect();
    (Crf { grammar: Json(grammar), features, weights }, value)
}

/// The features to keep with their counts, commonest first, so that the busiest weights share the cache.
fn count_features(lessons: &mut [Lesson], schedule: Schedule) -> Vec<(u32, u32)> {
    lessons.sort_by_key(|lesson| lesson.owner);
    let shards = rayon::current_num_threads().min(MOST_SHARDS).next_power_of_two() as u32;
    let count_shard = |shard: u32| {
        let mut seen = FxHashMap::<u32, (u32, u32, usize)>::default();
        for (lessons, owner) in lessons.chunk_by(|a, b| a.owner == b.owner).zip(1..) {
            let tokens = lessons.iter().flat_map(|lesson| lesson.features.tokens().zip(&lesson.allowed));
            let keys = tokens.flat_map(|(keys, allowed)| keys.iter().map(move |&key| (key, 2 - (allowed & 1))));
            for (key, weight) in keys.filter(|&(key, _)| key & (shards - 1) == shard) {
                let (count, owners, last) = seen.entry(key).or_default();
                (*count, *owners) = (*count + weight, *owners + u32::from(std::mem::replace(last, owner) != owner));
            }
        }
        let kept = seen
            .into_iter()
            .filter(|(_, (count, owners, _))| *count >= schedule.least_count && *owners >= schedule.least_owners);
        kept.map(|(key, (count, ..))| (key, count))
    };
    let mut counted: Vec<_> = (0..shards).into_par_iter().flat_map_iter(count_shard).collect();
    counted.par_sort_unstable_by_key(|&(key, count)| (std::cmp::Reverse(count), key));
    counted
}

fn to_rows(features: &mut Features, vocabulary: &Vocabulary) {
    let (mut start, mut kept) = (0, 0);
    for end in &mut features.ends {
        for at in std::mem::replace(&mut start, *end)..*end {
            if let Some(row) = vocabulary.row(features.keys[at as usize]) {
                features.keys[kept] = row;
                kept += 1;
            }
        }
        *end = kept as u32;
    }
    features.keys.truncate(kept);
}

struct Objective<'a> {
    /// Their features are rows.
    lessons: &'a [Lesson],
    grammar: &'a Grammar,
    l2: f32,
    /// The gradients of all threads but the first.
    spare: Vec<Vec<f32>>,
}

impl<'a> Objective<'a> {
    fn new(lessons: &'a [Lesson], grammar: &'a Grammar, l2: f32, weights: usize) -> Self {
        Self {
            lessons,
            grammar,
            l2,
            spare: vec![vec![0.0; weights]; rayon::current_num_threads().min(MOST_SHARDS) - 1],
        }
    }

    fn evaluate(&mut self, weights: &[f32], gradient: &mut [f32]) -> f64 {
        let (lessons, grammar, shards) = (self.lessons, self.grammar, self.spare.len() + 1);
        let gradients: Vec<&mut [f32]> =
            [&mut *gradient].into_iter().chain(self.spare.iter_mut().map(Vec::as_mut_slice)).collect();
        let losses = gradients.into_par_iter().enumerate().map(|(shard, gradient)| {
            loss(lessons.chunks(16).skip(shard).step_by(shards).flatten(), grammar, weights, gradient)
        });
        let total: f64 = losses.collect::<Vec<_>>().iter().sum();
        self.spare.iter().for_each(|part| lbfgs::add_scaled(gradient, part, 1.0));
        lbfgs::add_scaled(gradient, weights, f64::from(2.0 * self.l2));
        total + f64::from(self.l2) * lbfgs::dot(weights, weights)
    }
}

fn loss<'a>(
    lessons: impl Iterator<Item = &'a Lesson>,
    grammar: &Grammar,
    weights: &[f32],
    gradient: &mut [f32],
) -> f64 {
    /// A token whose every label is this near its target adds less than rounding takes away.
    const NEGLIGIBLE: f32 = 1e-5;
    let labels = grammar.labels();
    gradient.fill(0.0);
    let (of_transitions, rows) = gradient.split_at_mut(labels * labels);
    let (mut lattice, mut states, mut transitions, mut total) =
        (Lattice::new(grammar, weights), Vec::new(), vec![0.0; labels * labels], 0.0);
    for Lesson { features, allowed, .. } in lessons {
        lattice.score(features.tokens().map(|rows| rows.iter().copied()));
        states.clear();
        states.resize(allowed.len() * labels, 0.0);
        total += lattice.sum_paths(|_| !0);
        lattice.add_expectations(1.0, &mut states, &mut transitions);
        if allowed.iter().all(|set| set.is_power_of_two()) {
            let path = allowed.iter().map(|set| set.trailing_zeros() as usize);
            total -= lattice.path_score(path.clone());
            path.clone().enumerate().for_each(|(at, label)| states[at * labels + label] -= 1.0);
            path.clone().zip(path.skip(1)).for_each(|(from, to)| transitions[from * labels + to] -= 1.0);
        } else {
            total -= lattice.sum_paths(|at| allowed[at]);
            lattice.add_expectations(-1.0, &mut states, &mut transitions);
        }
        unrolled!(labels, {
            let tokens = features.tokens().zip(states.chunks_exact(labels));
            for (features, errors) in tokens.filter(|(_, errors)| errors.iter().any(|error| error.abs() > NEGLIGIBLE)) {
                for &row in features {
                    rows[row as usize * labels..][..labels]
                        .iter_mut()
                        .zip(errors)
                        .for_each(|(sum, error)| *sum += error);
                }
            }
        });
    }
    of_transitions.iter_mut().zip(transitions).for_each(|(slot, sum)| *slot = sum as f32);
    total
}

#[cfg(test)]
mod tests {
    use super::super::lattice::tests::random_grammar;
    use super::*;
    use crate::io::Silent;

    fn lesson(tokens: &[(&[u32], Labels)], owner: u64) -> Lesson {
        let mut features = Features::default();
        for (keys, _) in tokens {
            keys.iter().for_each(|&key| features.push(key));
            features.end_token();
        }
        Lesson { features, allowed: tokens.iter().map(|&(_, allowed)| allowed).collect(), owner }
    }

    #[test]
    fn the_gradient_matches_finite_differences() {
        let random = &mut fastrand::Rng::with_seed(2);
        for round in 0..30 {
            let is_partial = round % 2 == 0;
            let grammar = if is_partial { random_grammar(random) } else { Grammar::free([3, 5, 9][round % 3]) };
            let labels = grammar.labels();
            let keys: Vec<[u32; 2]> = (0..12).map(|_| [random.u32(..6), random.u32(..6)]).collect();
            let mut allowed =
                || if is_partial { (random.u32(..) | 1) & ((1 << labels) - 1) } else { 1 << random.usize(..labels) };
            let tokens: Vec<(&[u32], Labels)> = keys.iter().map(|keys| (&keys[..], allowed())).collect();
            let lessons = [&tokens[..1], &tokens[1..5], &tokens[5..]].map(|tokens| lesson(tokens, 0));
            let weights: Vec<f32> = (0..(labels + 6) * labels).map(|_| random.f32() - 0.5).collect();
            let (mut objective, mut gradient) =
                (Objective::new(&lessons, &grammar, 0.3, weights.len()), weights.clone());
            objective.evaluate(&weights, &mut gradient);
            for (at, slope) in gradient.iter().enumerate() {
                let [above, below] = [0.01, -0.01].map(|step| {
                    let mut moved = weights.clone();
                    moved[at] += step;
                    objective.evaluate(&moved, &mut weights.clone())
                });
                assert!(((above - below) / 0.02 - f64::from(*slope)).abs() < 2e-3, "round {round}, weight {at}");
            }
        }
    }

    #[test]
    fn a_feature_of_too_few_owners_is_not_kept() {
        let of_one = (0..50).map(|_| lesson(&[(&[7], 2)], 0));
        let lessons = of_one.chain((1..4).map(|owner| lesson(&[(&[8], 2)], owner))).collect();
        let schedule =
            Schedule { l1: 0.0, l2: 0.1, iterations: 20, tolerance: 1e-4, goal: 0.0, least_count: 1, least_owners: 3 };
        assert_eq!(train(lessons, Grammar::free(2), schedule, &Silent).0.features.keys(), [8]);
    }
}
