//! One sequence's scores, and all that follows from them: the best path, and the probability of any part of one.

use super::{Grammar, Labels, unrolled};

const MOST_LABELS: usize = Labels::BITS as usize;
/// A label this far below a token's best counts as this far, so that no path's probability is rounded to zero.
const FLOOR: f32 = -60.0;

pub struct Lattice<'a> {
    grammar: &'a Grammar,
    weights: &'a [f32],
    /// The exponentials of the transitions' weights, and zero for those that do not exist.
    steps: Vec<f64>,
    scores: Vec<f32>,
    /// The exponentials of the scores. Once summed, each token's are divided by its forward total.
    odds: Vec<f64>,
    forward: Vec<f64>,
    backward: Vec<f64>,
}

fn has(set: Labels, label: usize) -> bool {
    set >> label & 1 == 1
}

impl<'a> Lattice<'a> {
    pub(super) fn new(grammar: &'a Grammar, weights: &'a [f32]) -> Self {
        let labels = grammar.labels();
        let step =
            |at: usize| if has(grammar.next[at / labels], at % labels) { f64::from(weights[at]).exp() } else { 0.0 };
        let (scores, odds, forward, backward) = Default::default();
        Self { grammar, weights, steps: (0..labels * labels).map(step).collect(), scores, odds, forward, backward }
    }

    pub fn tokens(&self) -> usize {
        self.scores.len() / self.grammar.labels()
    }

    /// Takes a sequence as the rows of each token's features.
    pub(super) fn score(&mut self, tokens: impl Iterator<Item = impl Iterator<Item = u32>>) {
        let labels = self.grammar.labels();
        let rows = &self.weights[labels * labels..];
        self.scores.clear();
        unrolled!(labels, {
            for features in tokens {
                let mut sums = [0.0; MOST_LABELS];
                for row in features {
                    sums.iter_mut()
                        .zip(&rows[row as usize * labels..][..labels])
                        .for_each(|(sum, weight)| *sum += weight);
                }
                self.scores.extend(&sums[..labels]);
            }
        });
    }

    /// The unnormalised logarithm of a whole path's probability.
    pub(super) fn path_score(&self, path: impl Iterator<Item = usize> + Clone) -> f64 {
        let labels = self.grammar.labels();
        let states = path.clone().enumerate().map(|(at, label)| self.scores[at * labels + label]);
        let steps = path.clone().zip(path.skip(1)).map(|(from, to)| self.weights[from * labels + to]);
        states.chain(steps).map(f64::from).sum()
    }

    /// The likeliest labels, by Viterbi's algorithm.
    pub fn best_path(&self) -> Vec<usize> {
        let (labels, tokens) = (self.grammar.labels(), self.tokens());
        let only = |set: Labels, label: usize, score: f32| if has(set, label) { score } else { f32::NEG_INFINITY };
        let (mut best, mut from) = ([0.0; MOST_LABELS], vec![0u8; self.scores.len()]);
        unrolled!(labels, {
            for (at, scores) in self.scores.chunks_exact(labels).enumerate() {
                let before = best;
                for to in 0..labels {
                    let mut way = (if at == 0 { only(self.grammar.first, to, 0.0) } else { f32::NEG_INFINITY }, 0);
                    for (last, &next) in self.grammar.next[..labels].iter().enumerate().filter(|_| at > 0) {
                        let score = only(next, to, before[last] + self.weights[last * labels + to]);
                        way = if score > way.0 { (score, last) } else { way };
                    }
                    (best[to], from[at * labels + to]) = (way.0 + scores[to], way.1 as u8);
                }
            }
        });
        let ending = |&label: &usize| only(self.grammar.last, label, best[label]);
        let mut label = (0..labels).max_by(|a, b| ending(a).total_cmp(&ending(b))).unwrap_or(0);
        let mut path = vec![0; tokens];
        for at in (0..tokens).rev() {
            path[at] = label;
            label = from[at * labels + label].into();
        }
        path
    }

    /// Sums over the paths that keep to `allowed`, by the scaled forward-backward algorithm (Rabiner 1989), and
    /// returns the sum's logarithm. Probabilities are then among those paths.
    pub fn sum_paths(&mut self, allowed: impl Fn(usize) -> Labels) -> f64 {
        let (labels, tokens, grammar) = (self.grammar.labels(), self.tokens(), self.grammar);
        for values in [&mut self.odds, &mut self.forward, &mut self.backward] {
            values.resize(tokens * labels, 0.0);
        }
        let mut logarithm = 0.0;
        unrolled!(labels, {
            let (steps, mut before) = (&self.steps[..labels * labels], [0.0; MOST_LABELS]);
            for at in 0..tokens {
                let set = allowed(at)
                    & if at == 0 { grammar.first } else { !0 }
                    & if at + 1 == tokens { grammar.last } else { !0 };
                let (scores, odds) = (&self.scores[at * labels..][..labels], &mut self.odds[at * labels..][..labels]);
                let most =
                    (0..labels).filter(|&label| has(set, label)).fold(f32::MIN, |most, label| most.max(scores[label]));
                let mut sums = [f64::from(at == 0); MOST_LABELS];
                for (last, steps) in before.iter().zip(steps.chunks_exact(labels)) {
                    sums.iter_mut().zip(steps).for_each(|(sum, step)| *sum += last * step);
                }
                for label in 0..labels {
                    odds[label] = if has(set, label) { (scores[label] - most).max(FLOOR).exp().into() } else { 0.0 };
                }
                let total: f64 = odds.iter().zip(&sums).map(|(odds, sum)| odds * sum).sum();
                for label in 0..labels {
                    odds[label] *= total.recip();
                    before[label] = odds[label] * sums[label];
                }
                self.forward[at * labels..][..labels].copy_from_slice(&before[..labels]);
                logarithm += total.ln() + f64::from(most);
            }
            let mut after = [1.0; MOST_LABELS];
            for at in (0..tokens).rev() {
                self.backward[at * labels..][..labels].copy_from_slice(&after[..labels]);
                let mut onward = [0.0; MOST_LABELS];
                (0..labels).for_each(|label| onward[label] = after[label] * self.odds[at * labels + label]);
                for (after, steps) in after.iter_mut().zip(steps.chunks_exact(labels)) {
                    *after = steps.iter().zip(&onward).map(|(step, onward)| step * onward).sum();
                }
            }
        });
        logarithm
    }

    /// The probability that the tokens from `start` have these labels, after `sum_paths`.
    pub fn probability(&self, start: usize, path: impl IntoIterator<Item = usize>) -> f64 {
        let (labels, mut path) = (self.grammar.labels(), path.into_iter());
        let Some(mut last) = path.next() else { return 1.0 };
        let (mut at, mut product) = (start, self.forward[start * labels + last]);
        for label in path {
            at += 1;
            product *= self.steps[last * labels + label] * self.odds[at * labels + label];
            last = label;
        }
        product * self.backward[at * labels + last]
    }

    /// Adds `sign` times the probability of each token's labels, and of each transition summed over the tokens.
    pub(super) fn add_expectations(&self, sign: f64, states: &mut [f32], transitions: &mut [f64]) {
        let labels = self.grammar.labels();
        for ((state, forward), backward) in states.iter_mut().zip(&self.forward).zip(&self.backward) {
            *state += (sign * forward * backward) as f32;
        }
        unrolled!(labels, {
            for at in 1..self.tokens() {
                let mut onward = [0.0; MOST_LABELS];
                (0..labels)
                    .for_each(|to| onward[to] = sign * self.odds[at * labels + to] * self.backward[at * labels + to]);
                let rows = transitions.chunks_exact_mut(labels).zip(self.steps.chunks_exact(labels));
                for ((sums, steps), last) in rows.zip(&self.forward[(at - 1) * labels..][..labels]) {
                    (0..labels).for_each(|to| sums[to] += last * steps[to] * onward[to]);
                }
            }
        });
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// Label 0 may stand anywhere, so that some path always exists.
    pub fn random_grammar(random: &mut fastrand::Rng) -> Grammar {
        let labels = [2, 3, 5, 9][random.usize(..4)];
        let mut set = || (random.u32(..) | random.u32(..) | 1) & ((1 << labels) - 1);
        Grammar { first: set(), last: set(), next: (0..labels).map(|_| set()).collect() }
    }

    #[test]
    fn decoding_and_marginals_match_brute_force() {
        let random = &mut fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let (grammar, tokens) = (random_grammar(random), random.usize(1..5));
            let labels = grammar.labels();
            let weights: Vec<f32> = (0..(labels + tokens) * labels).map(|_| 6.0 * random.f32() - 3.0).collect();
            let allowed: Vec<Labels> = (0..tokens).map(|_| random.u32(..) | 1).collect();
            let mut lattice = Lattice::new(&grammar, &weights);
            lattice.score((0..tokens as u32).map(|token| [token].into_iter()));

            let every = (0..labels.pow(tokens as u32))
                .map(|code| Vec::from_iter((0..tokens as u32).map(|at| code / labels.pow(at) % labels)));
            let exists = |path: &Vec<usize>| {
                has(grammar.first, path[0])
                    && has(grammar.last, path[tokens - 1])
                    && path.windows(2).all(|pair| has(grammar.next[pair[0]], pair[1]))
            };
            let odds = |path: &[usize]| {
                let states: f32 = (0..tokens).map(|at| weights[(labels + at) * labels + path[at]]).sum();
                f64::from(states + path.windows(2).map(|pair| weights[pair[0] * labels + pair[1]]).sum::<f32>()).exp()
            };
            let mut paths: Vec<_> = every.filter(exists).collect();
            assert_eq!(&lattice.best_path(), paths.iter().max_by(|a, b| odds(a).total_cmp(&odds(b))).unwrap());

            paths.retain(|path| (0..tokens).all(|at| has(allowed[at], path[at])));
            let total: f64 = paths.iter().map(|path| odds(path)).sum();
            assert!((lattice.sum_paths(|at| allowed[at]) - total.ln()).abs() < 1e-4);
            let start = random.usize(..tokens);
            let part = &paths[random.usize(..paths.len())][start..random.usize(start + 1..=tokens)];
            let share =
                paths.iter().filter(|path| path[start..].starts_with(part)).map(|path| odds(path)).sum::<f64>() / total;
            assert!((lattice.probability(start, part.iter().copied()) - share).abs() < 1e-4);
        }
    }
}
