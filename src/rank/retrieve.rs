//! The first step of the search: each signal names its best terms, and their reciprocal ranks are added.

use rustc_hash::FxHashMap;

use super::observed::FEATURES;
use super::query::DEPTH;
use super::sight::{self, Sight, union};
use super::{Profile, Query, Ranker, acronym};
use crate::math::{Matrix, Ranked, top_k};

/// Adds up weighted reciprocal ranks (Cormack et al. 2009).
pub struct Ballot(FxHashMap<u32, f32>);

impl Default for Ballot {
    fn default() -> Self {
        Self(FxHashMap::with_capacity_and_hasher(200, Default::default()))
    }
}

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

/// The best terms by each signal that can be searched, and the best of all those by two that cannot.
#[derive(Clone)]
pub struct Leads {
    pub sight: Sight,
    pub features: Ranked,
    fixed: Ranked,
    blend: Ranked,
}

impl Ranker {
    /// Up to `size` candidates for each query, likeliest first, never the query's own term.
    pub fn retrieve(&self, queries: &[Query], size: usize) -> Vec<Vec<u32>> {
        if size <= DEPTH {
            return queries.iter().map(|query| pool(self, &query.profile, &query.leads, size)).collect();
        }
        let (profiles, depth) = (Vec::from_iter(queries.iter().map(|query| &query.profile)), size + size / 4);
        let surfaces = Vec::from_iter(profiles.iter().map(|profile| &profile.surface));
        let sights = sight::look(&surfaces, &self.index, self.associations.pretrained.as_ref(), depth, self.effort);
        let leads = self.leads(&profiles, sights, depth);
        profiles.iter().zip(&leads).map(|(profile, leads)| pool(self, profile, leads, size)).collect()
    }

    pub(super) fn leads(&self, profiles: &[&Profile], sights: Vec<Sight>, depth: usize) -> Vec<Leads> {
        let index = &self.index;
        let features = Matrix::from_rows(FEATURES, profiles.iter().map(|profile| profile.best_features()));
        let all = profiles.iter().zip(sights).zip(index.features.nearest(&features, depth / 2, self.effort));
        let lead = |((profile, sight), features): ((&&Profile, Sight), Ranked)| {
            let terms = union([&sight.encoder, &sight.trigrams, &features].map(|list| (list, depth)));
            let fixed: Ranked = terms.into_iter().map(|term| (term, index.fixed.dot(term, &profile.fixed))).collect();
            let blend = |&(term, fixed): &(u32, f32)| {
                let cosine = index.vectors.dot(term, &profile.surface.vector);
                (term, cosine + 0.4 * index.features.dot(term, profile.best_features()) + 0.3 * fixed)
            };
            Leads { blend: fixed.iter().map(blend).collect(), sight, features, fixed }
        };
        all.map(lead).collect()
    }
}

pub(super) fn pool(ranker: &Ranker, profile: &Profile, leads: &Leads, size: usize) -> Vec<u32> {
    let (index, mut ballot) = (&ranker.index, Ballot::default());
    // Shifted above zero, so that this signal alone can fill the pool.
    ballot.vote(leads.sight.encoder.iter().take(size + 1).map(|&(term, cosine)| (term, cosine + 2.0)), size + 1, 3.0);
    for (list, depth, weight) in [
        (&leads.sight.pretrained, size, 3.0),
        (&leads.sight.trigrams, size / 3, 1.0),
        (&leads.features, size / 2, 1.0),
        (&leads.fixed, size / 3, 0.7),
        (&leads.blend, size, 3.0),
    ] {
        ballot.vote(list.iter().copied(), depth, weight);
    }
    for (term, weight) in profile
        .id
        .map(|term| (term, 1.0))
        .into_iter()
        .chain(profile.stand_ins.iter().copied().filter(|&(_, weight)| weight > 0.05))
    {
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
    let by_context = |&term: &u32| {
        (term, index.fixed.dot(term, &profile.fixed) + index.features.dot(term, profile.best_features()) + 2.0)
    };
    let letters = plain.replace(' ', "");
    for letters in
        [Some(letters.as_str()), letters.strip_suffix('s')].into_iter().flatten().filter(|letters| letters.len() > 1)
    {
        let long_forms = index.by_initials.find(letters, |term| acronym::initials(index.lexicon.plain.get(term)));
        ballot.vote(long_forms.iter().map(by_context), 20, 1.0);
    }
    let initials = acronym::initials(plain);
    let short_forms = [format!("{initials}s"), initials].into_iter().filter_map(|short| ranker.terms.find(&short));
    ballot.vote(short_forms.map(|term| by_context(&term)), 2, 1.0);
    profile.id.into_iter().for_each(|own| _ = ballot.0.remove(&own));
    ballot.winners(size)
}
