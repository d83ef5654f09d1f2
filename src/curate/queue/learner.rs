//! Learns from a curator's verdicts how to correct the linker's odds: a logistic regression with the linker's logit
//! as its offset. It is fitted afresh after each action, so an undo is unlearned and the order of verdicts is moot.

use rustc_hash::FxHashMap;

use super::shortlist::Lead;
use crate::graph::Origin;
use crate::text::{Difference, Hash, plain};

const ROUNDS: usize = 25;
const RATE: f32 = 0.3;
/// The penalty on a squared weight.
const CAUTION: f32 = 1.0;
/// What the logit loses where a term and a name are one inside the other.
const NESTING: f32 = 2.5;
/// Verdicts fall on the top of the queue, where nearly all is right, and say little for the unlikely leads below.
const MOST_GAIN: f32 = 1.0;
/// Older verdicts are left to the next build.
const MOST_EXAMPLES: usize = 3000;

/// Hashed, with their values.
pub type Traits = Vec<(u32, f32)>;

pub fn logit(probability: f32) -> f32 {
    let probability = probability.clamp(1e-4, 1.0 - 1e-4);
    (probability / (1.0 - probability)).ln()
}

pub fn sigmoid(logit: f32) -> f32 {
    (1.0 + (-logit).exp()).recip()
}

/// What can be seen of a term and a lead.
pub struct Sight<'a> {
    /// Plain.
    pub term: &'a str,
    pub count: f32,
    pub origin: Origin,
    pub confidence: f32,
    pub lead: &'a Lead,
    pub name: &'a str,
    pub concept: u32,
    /// The sum of the scores of the term's other leads.
    pub rivalry: f32,
}

impl Sight<'_> {
    /// The linker's score, with lower odds where one side only adds words to the other. The linker learns on a KB's
    /// names, but among a corpus's terms `severe pneumonia` and `cyst` are mostly narrower or broader ones.
    pub fn score(&self) -> f32 {
        let (name, score) = (plain(self.name), self.lead.scores[0]);
        let Difference { only: [added, dropped], .. } = Difference::new(self.term, &name);
        if added.is_empty() != dropped.is_empty() { sigmoid(logit(score) - NESTING) } else { score }
    }

    pub fn traits(&self) -> Traits {
        let (name, [score, surface, context]) = (plain(self.name), self.lead.scores);
        let Difference { shared, only: [added, dropped] } = Difference::new(self.term, &name);
        let key = |kind: char, text: &str| Hash::new(kind).text(text).key();
        let number = |kind: char, number: usize| (key(kind, "").wrapping_add(number as u32), 1.0);
        let measures = [
            1.0,
            logit(score) / 3.0,
            3.0 * (surface - 0.6),
            3.0 * (context - 0.5),
            2.0 * (self.lead.resemblance - 0.5),
            self.count.ln_1p() / 2.0 - 1.5,
            self.confidence.sqrt() - 1.0,
            2.0 * self.rivalry,
        ];
        let shape = [!shared.is_empty(), !added.is_empty(), !dropped.is_empty(), self.term.len() <= 5, name.len() <= 5];
        let mut traits: Traits = (0..).zip(measures).collect();
        traits.extend([
            number('s', shape.iter().fold(0, |bits, &bit| bits << 1 | usize::from(bit))),
            number('o', self.origin as usize),
            number('r', (self.lead.resemblance * 5.0) as usize),
            number('c', self.concept as usize),
            (key('t', self.term), 0.7),
        ]);
        // Which words make a synonym, as `disorder` may, and which another concept, as `chronic` may.
        for (kind, words) in [('a', added), ('d', dropped)].into_iter().filter(|_| !shared.is_empty()) {
            traits.extend(words.iter().take(3).map(|word| (key(kind, word), 1.0)));
        }
        traits
    }
}

#[derive(Default)]
pub struct Learner(FxHashMap<u32, f32>);

impl Learner {
    /// From traits, the linker's score, and whether the lead was right; oldest first. By full-batch Adagrad.
    pub fn fit(examples: &[(&Traits, f32, bool)]) -> Self {
        let (examples, mut places) = (&examples[examples.len().saturating_sub(MOST_EXAMPLES)..], FxHashMap::default());
        let mut place = |key: u32| {
            let next = places.len();
            *places.entry(key).or_insert(next)
        };
        let rows: Vec<Vec<(usize, f32)>> = examples
            .iter()
            .map(|(traits, ..)| traits.iter().map(|&(key, value)| (place(key), value)).collect())
            .collect();
        let (mut weights, mut squares) = (vec![0.0f32; places.len()], vec![0.05f32; places.len()]);
        for _ in 0..ROUNDS {
            let mut gradient: Vec<f32> = weights.iter().map(|weight| CAUTION * weight).collect();
            for (row, &(_, score, is_right)) in rows.iter().zip(examples) {
                let error = sigmoid(logit(score) + row.iter().map(|&(at, value)| weights[at] * value).sum::<f32>())
                    - f32::from(is_right);
                row.iter().for_each(|&(at, value)| gradient[at] += error * value);
            }
            for ((weight, square), slope) in weights.iter_mut().zip(&mut squares).zip(gradient) {
                *square += slope * slope;
                *weight -= RATE * slope / square.sqrt();
            }
        }
        Self(places.into_iter().map(|(key, place)| (key, weights[place])).collect())
    }

    pub fn probability(&self, traits: &Traits, score: f32) -> f32 {
        if self.0.is_empty() {
            return score;
        }
        let correction: f32 = traits.iter().filter_map(|(key, value)| Some(self.0.get(key)? * value)).sum();
        sigmoid(logit(score) + correction.min(MOST_GAIN))
    }
}
