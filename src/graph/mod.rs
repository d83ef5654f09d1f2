//! The co-occurrence graph: its terms, its edges, their readers, and what the edges say of each term.

mod embedding;
mod layouts;
mod list;
mod read;
mod sparse;
mod terms;

pub use embedding::embed;
pub use layouts::{EDGES_FILE, Files, TERMS_FILE};
pub use list::read_list;
pub use read::{Edge, assemble, read};
pub use sparse::Sparse;
pub use terms::{Origin, Term, Terms};

use crate::io::Array;
use crate::stored_fields;

/// Terms with counts, and how often each two were seen together.
#[derive(Clone)]
pub struct Graph {
    pub terms: Terms,
    /// Symmetric: each edge stands in both its rows.
    pub edges: Sparse,
}
stored_fields!(Graph { terms, edges });

impl Graph {
    /// The graph of a project that has only a KB.
    pub fn empty() -> Self {
        Self { terms: Terms::new(&[]), edges: Sparse::from_rows(Vec::new()) }
    }

    pub fn edge_count(&self) -> usize {
        self.edges.entries() / 2
    }

    pub fn chance(&self) -> Chance {
        let degrees: Vec<f32> =
            (0..self.terms.len() as u32).map(|term| self.edges.row(term).map(|(_, count)| count).sum()).collect();
        Chance::new(degrees.into())
    }
}

/// How often terms would meet if they were independent.
#[derive(Clone)]
pub struct Chance {
    degrees: Array<f32>,
    noise: Array<f32>,
}
stored_fields!(Chance { degrees, noise });

impl Chance {
    fn new(degrees: Array<f32>) -> Self {
        let total = degrees.iter().map(|&degree| f64::from(degree).powf(0.75)).sum::<f64>().max(1.0) as f32;
        Self { noise: degrees.iter().map(|degree| degree.powf(0.75) / total).collect(), degrees }
    }

    /// Each term's share of degree^0.75, which tempers the weight of rare contexts (Levy et al. 2015).
    pub fn noise(&self) -> &[f32] {
        &self.noise
    }

    /// How often a term would meet a context by chance.
    pub fn expected(&self, term: u32, context: u32) -> f32 {
        self.degrees[term as usize] * self.noise[context as usize]
    }

    /// Positive pointwise mutual information of a term and a context that were seen together `count` times.
    pub fn ppmi(&self, term: u32, context: u32, count: f32) -> f32 {
        if count == 0.0 {
            return 0.0;
        }
        (count / self.expected(term, context)).ln().max(0.0)
    }

    /// The PPMI of every edge that is above chance.
    pub fn weigh(&self, edges: &Sparse) -> Sparse {
        edges.map_rows(|term, row| {
            row.into_iter()
                .map(|(context, count)| (context, self.ppmi(term, context, count)))
                .filter(|&(_, ppmi)| ppmi > 0.0)
                .collect()
        })
    }
}
