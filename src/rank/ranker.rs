use anyhow::Result;
use rayon::prelude::*;

use super::index::{Scans, Sight, Surroundings, block_size};
use super::observed::FEATURES;
use super::signal::columns;
use super::surface::Surface;
use super::{Associations, Index, Models, Observed, context, kin, retrieve, surface};
use crate::graph::Terms;
use crate::math::{Matrix, Vectors, placed, top_k};
use crate::model::{Device, Scan, Scores};
use crate::text::plain;

/// The candidates that the first step of the search hands to the second.
pub const POOL: usize = 150;
/// The paper's weight of the context score.
const PAPER_GAMMA: f32 = 0.3;

/// The full model, or one of its parts alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// Character 3-gram TF-IDF.
    Tfidf,
    /// The encoder's cosine.
    Encoder,
    /// The surface score.
    Surface,
    /// The cosine of the static context vectors.
    Static,
    /// Dynamic matching, over the static vectors' best.
    Dynamic,
    /// The paper's score: the encoder's cosine and dynamic matching.
    Paper,
    All,
}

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

/// A profile, and how every graph term looks from it.
#[derive(Clone)]
pub struct Query {
    pub profile: Profile,
    pub(super) sight: Sight,
    pub(super) fixed_cosines: Vec<f32>,
    /// With its own features or, outside the graph, its borrowed ones.
    pub(super) feature_cosines: Vec<f32>,
    pub(super) closest_features: f32,
    /// The best encoder cosines of other terms, descending.
    pub(super) nearest: Vec<(u32, f32)>,
    top_logit: f32,
}

impl Query {
    /// How far a term's predicted probability as a context lies below the likeliest's, as a logarithm.
    pub(super) fn log_odds(&self, term: u32) -> f32 {
        (self.sight.logits[term as usize] - self.top_logit).max(-16.0)
    }
}

/// Ranks a graph's terms as synonyms of any string.
pub struct Ranker {
    pub terms: Terms,
    pub observed: Observed,
    pub models: Models,
    pub associations: Associations,
    pub index: Index,
    pub device: Device,
    pub(super) scans: Scans,
    fixed_scan: Scan,
    feature_scan: Scan,
}

impl Ranker {
    pub fn new(
        terms: Terms,
        observed: Observed,
        models: &Models,
        associations: Associations,
        index: Index,
        device: &Device,
    ) -> Self {
        let models = models.on(device);
        let scans = Scans::new(&index, associations.pretrained.as_ref(), &models, device);
        let (fixed_scan, feature_scan) = (Scan::new(&index.fixed, device), Scan::new(&index.features, device));
        Self { terms, observed, models, associations, index, device: device.clone(), scans, fixed_scan, feature_scan }
    }

    /// Runs `answer` on each text's query, in parallel, and returns the answers in order.
    pub fn map_queries<S: AsRef<str> + Sync, A: Send>(
        &self,
        texts: &[S],
        answer: impl Fn(usize, Query) -> Result<A> + Sync,
    ) -> Result<Vec<A>> {
        let size = block_size(self.terms.len());
        let block = |(block, texts)| {
            self.queries(texts)?.into_iter().zip(block * size..).map(|(query, at)| answer(at, query)).collect()
        };
        let blocks: Vec<Vec<A>> =
            texts.par_chunks(size).with_max_len(1).enumerate().map(block).collect::<Result<_>>()?;
        Ok(blocks.into_iter().flatten().collect())
    }

    pub fn query(&self, text: &str) -> Result<Query> {
        Ok(self.queries(&[text])?.remove(0))
    }

    pub(super) fn queries<S: AsRef<str>>(&self, texts: &[S]) -> Result<Vec<Query>> {
        let ids: Vec<_> = texts.iter().map(|text| self.terms.find(text.as_ref())).collect();
        let unknown: Vec<_> =
            texts.iter().zip(&ids).filter(|(_, id)| id.is_none()).map(|(text, _)| plain(text.as_ref())).collect();
        let respelled: Vec<_> = unknown.iter().map(|plain| self.models.encoder.respell(plain)).collect();
        let vectors = self.models.encoder.encode(&respelled)?;
        let pretrained = self.models.pretrained.as_ref().map(|model| model.encode(&respelled)).transpose()?;
        let mut next = 0..;
        let surfaces: Vec<_> = ids
            .iter()
            .map(|id| match id {
                Some(term) => self.index.surface(*term, self.associations.pretrained.as_ref()),
                None => {
                    let at = next.next().unwrap_or_default();
                    let pretrained = pretrained.as_ref().map(|vectors| vectors.vector(at));
                    Surface {
                        spelling: self.index.lexicon.spell_mended(&unknown[at as usize], &respelled[at as usize]),
                        vector: vectors.vector(at),
                        pretrained,
                    }
                }
            })
            .collect();
        let sights = self.scans.look(&surfaces, &self.index, &self.models)?;
        let contexts = self.associations.contexts.iter().next().map_or(0, <[u32]>::len);
        let profiles: Vec<_> = ids
            .into_iter()
            .zip(surfaces)
            .zip(&sights)
            .map(|((id, surface), sight)| match id {
                Some(term) => self.profile(term),
                None => {
                    let surroundings = sight.surroundings(None, &surface, contexts, &self.index);
                    self.assemble(None, surface, self.index.fixed_vector(&surroundings.contexts), surroundings)
                }
            })
            .collect();
        let fixed =
            self.fixed_scan.scores(Matrix::from_rows(FEATURES, profiles.iter().map(|profile| &profile.fixed)))?;
        let features =
            profiles.iter().map(|profile| if profile.id.is_some() { &profile.features } else { &profile.borrowed });
        let features = self.feature_scan.scores(Matrix::from_rows(FEATURES, features))?;
        let queries = profiles.into_iter().zip(sights).zip(fixed).zip(features).map(
            |(((profile, sight), fixed_cosines), feature_cosines)| {
                let others = |scores, k| top_k(placed(scores).filter(|&(term, _)| Some(term) != profile.id), k);
                let best = |scores| others(scores, 1).first().map_or(0.0, |&(_, best)| best);
                let (closest_features, top_logit, nearest) =
                    (best(&feature_cosines), best(&sight.logits), others(&sight.cosines, POOL));
                Query { profile, sight, fixed_cosines, feature_cosines, closest_features, nearest, top_logit }
            },
        );
        queries
            .map(|mut query| {
                if query.profile.id.is_none() && self.associations.kin.is_some() {
                    query.profile.kin = self.draft(&query)?;
                }
                Ok(query)
            })
            .collect()
    }

    pub fn profile(&self, term: u32) -> Profile {
        let stored = &self.associations;
        let surroundings = Surroundings {
            contexts: stored.contexts.get(term).to_vec(),
            stand_ins: stored.stand_ins.row(term).collect(),
            nearness: stored.nearness[term as usize],
            closest: stored.closest[term as usize],
        };
        self.assemble(
            Some(term),
            self.index.surface(term, stored.pretrained.as_ref()),
            self.index.fixed.row(term).to_vec(),
            surroundings,
        )
    }

    fn assemble(&self, id: Option<u32>, surface: Surface, fixed: Vec<f32>, surroundings: Surroundings) -> Profile {
        let Surroundings { contexts, stand_ins, nearness, closest } = surroundings;
        // A stand-in lends its abbreviation only as far as it is the same name.
        let lenders = stand_ins
            .iter()
            .map(|&(term, _)| (term, crate::math::dot(self.index.vectors.row(term), &surface.vector).powi(4)));
        let partners = id.map(|term| (term, 1.0)).into_iter().chain(lenders).flat_map(|(lender, trust)| {
            self.observed.partners.row(lender).map(move |(partner, strength)| (partner, strength * trust))
        });
        Profile {
            partners: top_k(partners.filter(|&(partner, strength)| Some(partner) != id && strength > 0.05), 4),
            features: id.map_or_else(|| vec![0.0; FEATURES], |term| self.index.features.vector(term)),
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

    /// The first step of the search: up to `size` candidates, likeliest first, never the query's own term.
    pub fn retrieve(&self, query: &Query, size: usize) -> Vec<u32> {
        retrieve::pool(self, query, size)
    }

    /// Every signal of each pair: the surface columns, then the context columns.
    pub fn signals(&self, query: &Query, candidates: &[Profile]) -> Result<Matrix> {
        let draft = self.draft_signals(query, candidates)?;
        let rows = draft.iter().zip(candidates).map(|(row, candidate)| {
            let (surface, context) = row.split_at(row.len() - columns(context::SIGNALS));
            [surface, &kin::measure(self, &query.profile, candidate), context].concat()
        });
        Ok(Matrix::from_rows(draft.width() + columns(kin::SIGNALS), rows))
    }

    /// All the signals but those of kin.
    pub fn draft_signals(&self, query: &Query, candidates: &[Profile]) -> Result<Matrix> {
        if candidates.is_empty() {
            return Ok(Matrix::new(1, Vec::new()));
        }
        let surfaces: Vec<_> = candidates.iter().map(|candidate| &candidate.surface).collect();
        let surface = surface::measure(&query.profile.surface, &surfaces, &self.index.lexicon, &self.models)?;
        let context = context::measure(self, query, candidates)?;
        let mut rows = Vec::new();
        for ((candidate, surface), context) in candidates.iter().zip(surface.iter()).zip(context.iter()) {
            let cosine =
                candidate.id.map_or(surface[surface::ENCODER_COLUMN], |term| query.sight.cosines[term as usize]);
            let rank = query.nearest.partition_point(|&(_, other)| other > cosine + 1e-5);
            rows.extend(
                surface
                    .iter()
                    .chain(&surface::rivals(cosine, [query.profile.closest, candidate.closest], rank))
                    .chain(context),
            );
        }
        Ok(Matrix::new(rows.len() / candidates.len(), rows))
    }

    pub fn profiles(&self, terms: &[u32]) -> Vec<Profile> {
        terms.iter().map(|&term| self.profile(term)).collect()
    }

    /// The `top` best synonyms among the graph's terms.
    pub fn suggest(&self, query: &Query, top: usize) -> Result<Vec<(u32, Scores)>> {
        let pool = self.retrieve(query, top.max(POOL));
        let scores = self.models.fusion.scores(&self.signals(query, &self.profiles(&pool))?)?;
        // The sum orders as the score does, and does not round to one.
        let best = top_k(scores.iter().zip(0..).map(|(scores, at)| (at, scores.sum())), top);
        Ok(best.into_iter().map(|(at, _)| (pool[at as usize], scores[at as usize])).collect())
    }

    /// The candidates that a method would itself retrieve.
    pub fn retrieve_by(&self, method: Method, query: &Query) -> Vec<u32> {
        let cosines = query.sight.cosines.iter();
        let scores: Vec<f32> = match method {
            Method::All => return self.retrieve(query, POOL),
            Method::Tfidf => query.sight.trigrams.clone(),
            Method::Encoder => query.sight.cosines.clone(),
            Method::Surface => {
                cosines.zip(&query.sight.trigrams).map(|(cosine, trigrams)| cosine + 0.3 * trigrams).collect()
            }
            Method::Static | Method::Dynamic => query.fixed_cosines.clone(),
            Method::Paper => cosines
                .zip(&query.fixed_cosines)
                .map(|(cosine, fixed)| cosine + PAPER_GAMMA * (fixed - cosine))
                .collect(),
        };
        top_k(placed(&scores).filter(|&(term, _)| Some(term) != query.profile.id), POOL)
            .into_iter()
            .map(|(term, _)| term)
            .collect()
    }
}

impl Method {
    pub const ALL: [Self; 7] =
        [Self::Tfidf, Self::Encoder, Self::Surface, Self::Static, Self::Dynamic, Self::Paper, Self::All];

    /// What this method ranks a pair by, from the pair's signals and fused scores.
    pub fn value(self, signals: &[f32], scores: &Scores) -> f32 {
        let context = &signals[signals.len() - columns(context::SIGNALS)..];
        match self {
            Self::Tfidf => signals[surface::TRIGRAM_COLUMN],
            Self::Encoder => signals[surface::ENCODER_COLUMN],
            Self::Surface => scores.surface,
            Self::Static => context[context::STATIC_COLUMN],
            Self::Dynamic => context[context::DYNAMIC_COLUMN],
            Self::Paper => {
                (1.0 - PAPER_GAMMA) * signals[surface::ENCODER_COLUMN] + PAPER_GAMMA * context[context::DYNAMIC_COLUMN]
            }
            Self::All => scores.sum(),
        }
    }
}
