//! The first step of the search: each signal names its best terms, and their reciprocal ranks are added.

use rustc_hash::FxHashMap;

use super::{Query, Ranker, acronym};
use crate::math::{placed, top_k};

/// Adds up weighted reciprocal ranks (Cormack et al. 2009).
#[derive(Default)]
pub struct Ballot(FxHashMap<u32, f32>);

impl Ballot {
    /// Votes for the `depth` best of those that score above zero.
    pub fn vote(&mut self, scores: impl Iterator<Item = (u32, f32)>, depth: usize, weight: f32) {
        for (rank, (item, _)) in top_k(scores.filter(|&(_, score)| score > 0.0), depth).into_iter().enumerate() {
            *self.0.entry(item).or_default() += weight / (5 + rank) as f32;
        }
    }

    pub fn winners(self, count: usize) -> Vec<u32> {
        top_k(self.0, count).into_iter().map(|(item, _)| item).collect()
    }
}

pub fn pool(ranker: &Ranker, query: &Query, size: usize) -> Vec<u32> {
    let (profile, sight, index) = (&query.profile, &query.sight, &ranker.index);
    let mut ballot = Ballot::default();
    // Shifted above zero, so that this signal alone can fill the pool.
    ballot.vote(placed(&sight.cosines).map(|(term, cosine)| (term, cosine + 2.0)), size.saturating_add(1), 3.0);
    ballot.vote(placed(&sight.pretrained), size, 3.0);
    ballot.vote(placed(&sight.trigrams), size / 3, 1.0);
    ballot.vote(placed(&query.feature_cosines), size / 2, 1.0);
    ballot.vote(placed(&query.fixed_cosines), size / 3, 0.7);
    let blend = sight.cosines.iter().zip(&query.feature_cosines).zip(&query.fixed_cosines);
    ballot.vote(
        blend.zip(0..).map(|(((cosine, features), fixed), term)| (term, cosine + 0.4 * features + 0.3 * fixed)),
        size,
        3.0,
    );
    for (term, weight) in profile.id.map(|term| (term, 1.0)).into_iter().chain(profile.stand_ins.iter().copied()) {
        let overlaps = ranker
            .observed
            .neighbours
            .row(term)
            .map(|(other, count)| (other, count * count / ranker.terms.count(other).max(1.0)));
        ballot.vote(overlaps, size / 4, weight);
    }
    for &(partner, strength) in &profile.partners {
        ballot.vote([(partner, 2.0)].into_iter().chain(ranker.associations.stand_ins.row(partner)), 6, 2.0 * strength);
    }
    for &(third, probability) in &profile.kin {
        ballot.vote([(third, 2.0)].into_iter().chain(ranker.kin(third)), usize::MAX, 1.0 + 4.0 * probability);
    }
    let plain = &profile.surface.spelling.plain;
    let by_context =
        |&term: &u32| (term, query.fixed_cosines[term as usize] + query.feature_cosines[term as usize] + 2.0);
    let letters = plain.replace(' ', "");
    for letters in
        [Some(letters.as_str()), letters.strip_suffix('s')].into_iter().flatten().filter(|letters| letters.len() > 1)
    {
        let long_forms =
            index.by_initials.find(&letters.to_owned(), |term| acronym::initials(index.lexicon.plain.get(term)));
        ballot.vote(long_forms.iter().map(by_context), 20, 1.0);
    }
    let initials = acronym::initials(plain);
    let short_forms = [format!("{initials}s"), initials].into_iter().filter_map(|short| ranker.terms.find(&short));
    ballot.vote(short_forms.map(|term| by_context(&term)), 2, 1.0);
    profile.id.into_iter().for_each(|own| _ = ballot.0.remove(&own));
    ballot.winners(size)
}
