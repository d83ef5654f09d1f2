//! A term's place in the graph, by itself or beside another.

use anyhow::Result;

use super::Engine;
use crate::math::top_k;
use crate::text::checked_term;

#[derive(Clone, Debug, PartialEq)]
pub struct Neighbour {
    pub term: String,
    /// How often it was seen with the term; for a shared one, the lesser of the two counts.
    pub together: u64,
    /// Beside the strongest neighbour's, from 0 to 1.
    pub strength: f32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Neighbourhood {
    pub term: String,
    pub other: Option<String>,
    /// Strongest first: the term's own, those that the two share, and the other's own.
    pub groups: [Vec<Neighbour>; 3],
    /// Whether a term is not in the graph, so that its predicted contexts stand in for neighbours.
    pub is_predicted: bool,
}

impl Engine {
    /// Up to `top` neighbours in each group. A neighbour is strong if it is both far above chance and often seen.
    pub fn neighbourhood(&self, term: &str, other: Option<&str>, top: usize) -> Result<Neighbourhood> {
        let (terms, observed) = (&self.ranker.terms, &self.ranker.observed);
        let around = |text: &str| -> Result<Vec<(u32, f32, f32)>> {
            let found: Vec<_> = match terms.find(text) {
                Some(term) => observed
                    .neighbours
                    .row(term)
                    .map(|(other, count)| (other, count, observed.chance.ppmi(term, other, count) * count.ln_1p()))
                    .collect(),
                None => self
                    .ranker
                    .query(&checked_term(text)?)?
                    .profile
                    .contexts
                    .iter()
                    .zip(8..)
                    .map(|(&context, rank)| (context, 0.0, (rank as f32).recip()))
                    .collect(),
            };
            let most = found.iter().fold(f32::MIN_POSITIVE, |most, &(.., strength)| strength.max(most));
            Ok(found.into_iter().map(|(term, count, strength)| (term, count, strength / most)).collect())
        };
        let (mut own, mut theirs, mut shared) =
            (around(term)?, other.map(around).transpose()?.unwrap_or_default(), Vec::new());
        own.retain(|&(neighbour, count, strength)| {
            let both = theirs.iter().position(|&(other, ..)| other == neighbour).map(|at| theirs.swap_remove(at));
            shared.extend(both.map(|(_, their_count, their_strength)| {
                (neighbour, count.min(their_count), strength.min(their_strength))
            }));
            both.is_none()
        });
        let strongest = |group: Vec<(u32, f32, f32)>| {
            let best = top_k(group.iter().zip(0..).map(|(&(.., strength), at)| (at, strength)), top)
                .into_iter()
                .map(|(at, _)| group[at as usize]);
            best.map(|(term, count, strength)| Neighbour {
                term: terms.text(term).to_owned(),
                together: count as u64,
                strength,
            })
            .collect()
        };
        Ok(Neighbourhood {
            term: term.to_owned(),
            other: other.map(str::to_owned),
            groups: [own, shared, theirs].map(strongest),
            is_predicted: [term].into_iter().chain(other).any(|text| terms.find(text).is_none()),
        })
    }
}
