//! A linear-chain conditional random field (Lafferty et al. 2001), with marginals and partial labels.

mod lattice;
mod lbfgs;
mod objective;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

pub use lattice::Lattice;
pub use objective::{Lesson, Schedule, train};

use crate::io::{Array, ArrayReader, ArrayWriter, Json, Stored};
use crate::text::Vocabulary;

/// A set of labels, as bits.
pub type Labels = u32;

/// Which label sequences exist.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grammar {
    pub first: Labels,
    pub last: Labels,
    /// For each label, those that may follow it.
    pub next: Vec<Labels>,
}

impl Grammar {
    /// Every sequence of so many labels.
    pub fn free(labels: usize) -> Self {
        let all = (1 << labels) - 1;
        Self { first: all, last: all, next: vec![all; labels] }
    }

    pub fn labels(&self) -> usize {
        self.next.len()
    }
}

/// The hashed features of each token of a sequence.
#[derive(Clone, Debug, Default)]
pub struct Features {
    keys: Vec<u32>,
    ends: Vec<u32>,
}

impl Features {
    pub fn push(&mut self, key: u32) {
        self.keys.push(key);
    }

    pub fn end_token(&mut self) {
        self.ends.push(self.keys.len() as u32);
    }

    pub fn clear(&mut self) {
        self.keys.clear();
        self.ends.clear();
    }

    pub fn tokens(&self) -> impl ExactSizeIterator<Item = &[u32]> {
        (0..self.ends.len())
            .map(|at| &self.keys[at.checked_sub(1).map_or(0, |last| self.ends[last] as usize)..self.ends[at] as usize])
    }
}

#[derive(Clone)]
pub struct Crf {
    grammar: Json<Grammar>,
    features: Vocabulary,
    /// A row for each label's transitions, then one for each feature.
    weights: Array<f32>,
}

impl Crf {
    /// An empty lattice for this model, which serves any number of sequences.
    pub fn lattice(&self) -> Lattice<'_> {
        Lattice::new(&self.grammar.0, &self.weights)
    }

    /// Puts a sequence into the lattice.
    pub fn score(&self, features: &Features, lattice: &mut Lattice) {
        lattice.score(features.tokens().map(|keys| self.features.rows(keys.iter().copied())));
    }

    pub fn feature_count(&self) -> usize {
        self.features.keys().len()
    }
}

impl Stored for Crf {
    fn save(&self, name: &str, out: &mut ArrayWriter) -> Result<()> {
        self.grammar.save(&format!("{name}.grammar"), out)?;
        self.features.save(&format!("{name}.features"), out)?;
        self.weights.save(&format!("{name}.weights"), out)
    }

    fn load(name: &str, file: &ArrayReader) -> Result<Self> {
        let crf = Self {
            grammar: Stored::load(&format!("{name}.grammar"), file)?,
            features: Stored::load(&format!("{name}.features"), file)?,
            weights: Stored::load(&format!("{name}.weights"), file)?,
        };
        let labels = crf.grammar.0.labels();
        ensure!(
            crf.weights.len() == (labels + crf.feature_count()) * labels,
            "the CRF's weights do not fit its features"
        );
        Ok(crf)
    }
}

/// Runs `$work` with `$labels` as a constant where it is a usual number, so that loops over labels unroll.
macro_rules! unrolled {
    ($labels:ident, $work:expr) => {
        match $labels {
            5 => {
                let $labels = 5;
                $work
            }
            9 => {
                let $labels = 9;
                $work
            }
            _ => $work,
        }
    };
}
use unrolled;
