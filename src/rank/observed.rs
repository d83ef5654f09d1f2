//! What the graph's edges say of each term. None of it is trained.

use rayon::prelude::*;

use super::acronym;
use crate::graph::{self, Chance, Graph, Sparse};
use crate::io::Progress;
use crate::math::{Quantised, top_k};
use crate::stored_fields;
use crate::text::plain;

pub const FEATURES: usize = 128;
const PARTNERS: usize = 3;

#[derive(Clone)]
pub struct Observed {
    pub chance: Chance,
    /// The counts of each term's most telling edges.
    pub neighbours: Sparse,
    /// Second-order features, as unit vectors.
    pub features: Quantised,
    /// The neighbours that best fit as a term's abbreviation or long form, with a strength from 0 to 1.
    pub partners: Sparse,
}
stored_fields!(Observed { chance, neighbours, features, partners });

impl Observed {
    /// Keeps `most_neighbours` edges of each term. `top_level` is the features' precision.
    pub fn new(graph: &Graph, most_neighbours: usize, top_level: i8, seed: u64, progress: &dyn Progress) -> Self {
        let chance = graph.chance();
        let features = graph::embed(&chance.weigh(&graph.edges), graph.terms.len(), FEATURES, seed, progress);
        let neighbours = graph.edges.map_rows(|term, row| {
            let telling =
                row.iter().zip(0..).map(|(&(other, count), at)| (at, chance.ppmi(term, other, count) * count.ln_1p()));
            top_k(telling.filter(|&(_, worth)| worth > 0.0), most_neighbours)
                .into_iter()
                .map(|(at, _)| row[at as usize])
                .collect()
        });
        let plain: Vec<String> =
            (0..graph.terms.len() as u32).into_par_iter().map(|term| plain(graph.terms.text(term))).collect();
        let partners = graph.edges.map_rows(|term, row| {
            let strengths = row.into_iter().map(|(other, count)| {
                let fit = acronym::fit(&plain[term as usize], &plain[other as usize]);
                let overlap = (count / (graph.terms.count(term) * graph.terms.count(other)).sqrt()).min(1.0);
                (other, fit * overlap.sqrt())
            });
            top_k(strengths.filter(|&(_, strength)| strength > 0.08), PARTNERS)
        });
        Self { chance, neighbours, features: Quantised::with_levels(features.values(), FEATURES, top_level), partners }
    }

    /// How often two terms were seen together, if that is among the telling edges of either.
    pub fn together(&self, a: u32, b: u32) -> f32 {
        match self.neighbours.get(a, b) {
            0.0 => self.neighbours.get(b, a),
            count => count,
        }
    }

    /// A term's neighbours with their PPMI.
    pub fn contexts(&self, term: u32) -> impl Iterator<Item = (u32, f32)> + use<'_> {
        self.neighbours.row(term).map(move |(other, count)| (other, self.chance.ppmi(term, other, count)))
    }
}
