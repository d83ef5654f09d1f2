//! A string, made ready to be compared with graph terms.

use anyhow::Result;

use super::Ranker;
use super::observed::FEATURES;
use super::retrieve::Leads;
use super::sight::{self, Surroundings};
use super::surface::Surface;
use crate::math::{Vectors, top_k};
use crate::text::plain;

/// How many of its nearest terms a query knows, and so the fewest candidates that are scored.
pub const DEPTH: usize = 40;

/// A string with all that its signals are measured from.
#[derive(Clone)]
pub struct Profile {
    /// Its graph term, if it is one.
    pub id: Option<u32>,
    pub(super) surface: Surface,
    /// Its predicted top-K contexts, likeliest first.
    pub contexts: Vec<u32>,
    pub(super) fixed: Vec<f32>,
    /// Zeros outside the graph.
    pub(super) features: Vec<f32>,
    pub(super) stand_ins: Vec<(u32, f32)>,
    pub(super) borrowed: Vec<f32>,
    pub(super) partners: Vec<(u32, f32)>,
    pub(super) kin: Vec<(u32, f32)>,
    pub(super) nearness: f32,
    pub(super) closest: f32,
}

impl Profile {
    /// Its own features or, outside the graph, its borrowed ones.
    pub(super) fn best_features(&self) -> &[f32] {
        if self.id.is_some() { &self.features } else { &self.borrowed }
    }
}

/// A profile, and the graph terms near it.
#[derive(Clone)]
pub struct Query {
    pub profile: Profile,
    pub(super) leads: Leads,
    /// Its encoder cosines with its nearest other terms.
    cosines: Vec<f32>,
    /// What the context predictor makes of it.
    pub(super) reading: Vec<f32>,
    /// The logit of its likeliest context.
    pub(super) top_logit: f32,
    /// The best cosine of its features with another term's.
    pub(super) closest_features: f32,
    /// The draft signals that its kin were picked by, which need not be measured again.
    pub(super) drafts: Vec<(u32, Vec<f32>)>,
}

impl Query {
    /// How many other terms are closer by the encoder than this cosine, as far as it knows them.
    pub(super) fn rank(&self, cosine: f32) -> usize {
        self.cosines.iter().filter(|&&other| other > cosine + 1e-4).count()
    }
}

impl Ranker {
    pub fn query(&self, text: &str) -> Result<Query> {
        Ok(self.queries(&[text])?.remove(0))
    }

    /// The plain form of a string that is no graph term, and that form with any slips mended.
    pub(super) fn read(&self, text: &str) -> [String; 2] {
        let typed = plain(text);
        let mended = self.models.encoder.respell(&typed);
        [typed, mended]
    }

    fn surfaces<S: AsRef<str>>(&self, texts: &[S], ids: &[Option<u32>]) -> Result<Vec<Surface>> {
        let unknown: Vec<_> =
            texts.iter().zip(ids).filter(|(_, id)| id.is_none()).map(|(text, _)| self.read(text.as_ref())).collect();
        let mended = Vec::from_iter(unknown.iter().map(|[_, mended]| mended));
        let vectors = self.models.encoder.encode(&mended)?;
        let pretrained = self.models.pretrained.as_ref().map(|model| model.encode(&mended)).transpose()?;
        let mut made = unknown.iter().zip(0..).map(|([typed, mended], at)| Surface {
            spelling: self.index.lexicon.spell(typed, mended),
            vector: vectors.vector(at),
            pretrained: pretrained.as_ref().map(|vectors| vectors.vector(at)),
        });
        let stored = |term| self.index.surface(term, self.associations.pretrained.as_ref());
        Ok(ids.iter().filter_map(|id| id.map(stored).or_else(|| made.next())).collect())
    }

    pub(super) fn queries<S: AsRef<str>>(&self, texts: &[S]) -> Result<Vec<Query>> {
        let (index, predictor, pretrained) =
            (&self.index, &self.models.predictor, self.associations.pretrained.as_ref());
        let ids: Vec<_> = texts.iter().map(|text| self.terms.find(text.as_ref())).collect();
        let surfaces = self.surfaces(texts, &ids)?;
        let sights = sight::look(&Vec::from_iter(&surfaces), index, pretrained, DEPTH, self.effort);
        let readings = predictor.read(sight::vectors(&Vec::from_iter(&surfaces)))?;
        let unknown = Vec::from_iter((0..ids.len() as u32).filter(|&at| ids[at as usize].is_none()));
        let contexts = self.associations.contexts.iter().next().map_or(0, <[u32]>::len);
        let mut predicted = predictor.contexts.nearest(&readings.gather(&unknown), contexts, self.effort).into_iter();
        let profile = |((id, surface), sight): ((Option<u32>, Surface), &sight::Sight)| match id {
            Some(term) => self.stored_profile(term, surface),
            None => {
                let around =
                    sight.surroundings(None, &surface, &predicted.next().unwrap_or_default(), index, pretrained);
                self.assemble(None, surface, index.fixed_vector(&around.contexts), around)
            }
        };
        let profiles: Vec<_> = ids.into_iter().zip(surfaces).zip(&sights).map(profile).collect();
        let leads = self.leads(&Vec::from_iter(&profiles), sights, DEPTH);
        let query = |((profile, leads), reading): ((Profile, Leads), &[f32])| {
            let is_other = |term: &u32| Some(*term) != profile.id;
            let likeliest = profile.contexts.iter().copied().find(is_other);
            let closest = leads.features.iter().map(|&(term, _)| term).find(is_other);
            Query {
                top_logit: likeliest.map_or(0.0, |term| predictor.contexts.dot(term, reading)),
                closest_features: closest.map_or(0.0, |term| index.features.dot(term, profile.best_features())),
                cosines: leads
                    .sight
                    .encoder
                    .iter()
                    .map(|&(term, _)| term)
                    .filter(is_other)
                    .take(DEPTH - 1)
                    .map(|term| index.vectors.dot(term, &profile.surface.vector))
                    .collect(),
                reading: reading.to_vec(),
                drafts: Vec::new(),
                profile,
                leads,
            }
        };
        let mut queries: Vec<Query> = profiles.into_iter().zip(leads).zip(readings.iter()).map(query).collect();
        if self.associations.kin.is_some() {
            self.draft(&mut Vec::from_iter(queries.iter_mut().filter(|query| query.profile.id.is_none())))?;
        }
        Ok(queries)
    }

    pub fn profile(&self, term: u32) -> Profile {
        self.stored_profile(term, self.index.surface(term, self.associations.pretrained.as_ref()))
    }

    pub fn profiles(&self, terms: &[u32]) -> Vec<Profile> {
        terms.iter().map(|&term| self.profile(term)).collect()
    }

    fn stored_profile(&self, term: u32, surface: Surface) -> Profile {
        let stored = &self.associations;
        let surroundings = Surroundings {
            contexts: stored.contexts.get(term).to_vec(),
            stand_ins: stored.stand_ins.row(term).collect(),
            nearness: stored.nearness[term as usize],
            closest: stored.closest[term as usize],
        };
        self.assemble(Some(term), surface, self.index.fixed.vectors.vector(term), surroundings)
    }

    fn assemble(&self, id: Option<u32>, surface: Surface, fixed: Vec<f32>, surroundings: Surroundings) -> Profile {
        let Surroundings { contexts, stand_ins, nearness, closest } = surroundings;
        // A stand-in lends its abbreviation only as far as it is the same name.
        let lenders = stand_ins
            .iter()
            .filter(|&&(term, _)| !self.observed.partners.columns(term).is_empty())
            .map(|&(term, _)| (term, self.index.vectors.dot(term, &surface.vector).powi(4)));
        let partners = id.map(|term| (term, 1.0)).into_iter().chain(lenders).flat_map(|(lender, trust)| {
            self.observed.partners.row(lender).map(move |(partner, strength)| (partner, strength * trust))
        });
        Profile {
            partners: top_k(partners.filter(|&(partner, strength)| Some(partner) != id && strength > 0.05), 4),
            features: id.map_or_else(|| vec![0.0; FEATURES], |term| self.index.features.vectors.vector(term)),
            kin: id.into_iter().flat_map(|term| self.kin(term)).collect(),
            borrowed: self.index.blend(stand_ins.iter().copied()),
            id,
            surface,
            contexts,
            fixed,
            stand_ins,
            nearness,
            closest,
        }
    }

    /// Takes some of its predicted contexts away from a profile, by their places.
    pub fn remove_contexts(&self, profile: &mut Profile, places: &[usize]) {
        profile.contexts = profile
            .contexts
            .iter()
            .enumerate()
            .filter(|(place, _)| !places.contains(place))
            .map(|(_, &context)| context)
            .collect();
        profile.fixed = self.index.fixed_vector(&profile.contexts);
    }
}
