//! An averaged perceptron (Collins 2002) over hashed features. A feature's hash is where its classes' weights start,
//! so there is no key to store or look up.

use crate::io::Array;

const BITS: u32 = 20;
/// Past the last start, for the last feature's classes.
const SLACK: usize = 64;

pub trait Weights {
    type Weight: Copy + Into<i32>;

    fn table(&self) -> &[Self::Weight];

    fn scores<const CLASSES: usize>(&self, features: &[u64]) -> [i32; CLASSES] {
        let (table, mut sums) = (self.table(), [0; CLASSES]);
        for &feature in features {
            sums.iter_mut().zip(&table[start(feature)..][..CLASSES]).for_each(|(sum, &weight)| *sum += weight.into());
        }
        sums
    }
}

/// The best of `classes`; ties go to the first.
pub fn best(scores: &[i32], classes: impl Iterator<Item = usize>) -> Option<usize> {
    classes.min_by_key(|&class| -scores[class])
}

fn start(feature: u64) -> usize {
    (feature >> (64 - BITS)) as usize
}

impl Weights for Array<i8> {
    type Weight = i8;

    fn table(&self) -> &[i8] {
        self
    }
}

pub struct Learner {
    weights: Vec<i32>,
    /// Each weight's changes, times the step at which they were made.
    timed: Vec<i64>,
    steps: i64,
}

impl Weights for Learner {
    type Weight = i32;

    fn table(&self) -> &[i32] {
        &self.weights
    }
}

impl Default for Learner {
    fn default() -> Self {
        Self { weights: vec![0; (1 << BITS) + SLACK], timed: vec![0; (1 << BITS) + SLACK], steps: 0 }
    }
}

impl Learner {
    pub fn learn(&mut self, features: &[u64], right: usize, guess: usize) {
        self.steps += 1;
        for &feature in features.iter().filter(|_| right != guess) {
            for (class, change) in [(right, 1), (guess, -1)] {
                self.weights[start(feature) + class] += change;
                self.timed[start(feature) + class] += self.steps * i64::from(change);
            }
        }
    }

    /// The mean weights over all steps, in units coarse enough to compress well.
    pub fn average(self, unit: f64) -> Array<i8> {
        let mean = |(&weight, &timed): (&i32, &i64)| f64::from(weight) - timed as f64 / self.steps.max(1) as f64;
        self.weights.iter().zip(&self.timed).map(|entry| (mean(entry) / unit).round() as i8).collect()
    }
}

/// A feature for each list of values, each list with a hash of its own.
macro_rules! templates {
    ($([$($value:expr),*]),* $(,)?) => {{
        let mut template = 0;
        [$({
            template += 1;
            let hash = $crate::text::mix(template, 0);
            $(let hash = $crate::text::mix(hash, $value as u64);)*
            hash
        }),*]
    }};
}
pub(super) use templates;
