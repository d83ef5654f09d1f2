//! Linking: a string to the KB's concepts, by their names and by the graph terms that name them.

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::index::block_size;
use super::lexicon::Lexicon;
use super::retrieve::Ballot;
use super::signal::{Signal, columns};
use super::surface::{self, Surface};
use super::{Query, Ranker};
use crate::kb::{Kb, Scope};
use crate::math::{Matrix, Quantised, Vectors, dot, normalise, placed, top_k};
use crate::model::{Encoder, Scan, Scores, encoder};
use crate::stored_fields;
use crate::text::plain;

const POOL: usize = 24;

/// Follows the surface signals of a concept's best name.
pub const CONCEPT: &[Signal] = &[Signal { name: "concept", priors: &[0.0; 12], describe: |_| String::new() }];
pub const GRAPH: &[Signal] =
    &[Signal { name: "graph", priors: &[0.0, 0.0, 2.0, 0.0, 0.0], describe: |_| String::new() }];

/// A KB's names, ready to be searched.
#[derive(Clone)]
pub struct LinkIndex {
    lexicon: Lexicon,
    names: Quantised,
    /// The mean direction of each concept's exact names.
    centres: Quantised,
}
stored_fields!(LinkIndex { lexicon, names, centres });

impl LinkIndex {
    pub fn new(kb: &Kb, encoder: &Encoder) -> Result<Self> {
        let plain: Vec<String> =
            (0..kb.names().len() as u32).into_par_iter().map(|name| plain(kb.name(name))).collect();
        let blocks = plain.chunks(1 << 14).map(|block| Ok(Quantised::new(&encoder.encode(block)?)));
        let names = Quantised::stacked(encoder::WIDTH, &blocks.collect::<Result<Vec<_>>>()?);
        let centres = (0..kb.len() as u32).into_par_iter().flat_map_iter(|concept| {
            let mut sum = vec![0.0; encoder::WIDTH];
            kb.names_of(concept)
                .for_each(|name| names.add_to(&mut sum, name, if kb.scope(name) == Scope::Exact { 1.0 } else { 0.3 }));
            normalise(&mut sum);
            sum
        });
        Ok(Self {
            lexicon: Lexicon::new(&plain),
            centres: Quantised::new(&Matrix::new(encoder::WIDTH, centres.collect())),
            names,
        })
    }
}

/// A concept that a string may name.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub concept: u32,
    /// The concept's name that is most like the string.
    pub name: u32,
    pub scores: Scores,
}

/// A string's candidate concepts, each with its best name and a row of signals.
pub struct Candidates {
    pub concepts: Vec<(u32, u32)>,
    pub signals: Matrix,
}

pub struct Linker {
    kb: Kb,
    index: LinkIndex,
    centres: Scan,
}

impl Linker {
    pub fn new(kb: Kb, index: LinkIndex, ranker: &Ranker) -> Self {
        Self { centres: Scan::new(&index.centres.to_matrix(), &ranker.device), kb, index }
    }

    /// The `top` best concepts of each text. Those that have the text as an exact name come first, and share a
    /// probability of one by their numbers of names, since the better known concept is more often meant.
    pub fn link<S: AsRef<str> + Sync>(&self, ranker: &Ranker, texts: &[S], top: usize) -> Result<Vec<Vec<Link>>> {
        let rank = |(Candidates { concepts, signals }, text): (Candidates, &S)| {
            let named = self.kb.spelled(text.as_ref()).iter().filter(|&&name| self.kb.scope(name) == Scope::Exact);
            let named: FxHashMap<u32, u32> = named.rev().map(|&name| (self.kb.concept_of(name), name)).collect();
            let fame = |&concept: &u32| self.kb.names_of(concept).len();
            let total = named.keys().map(fame).sum::<usize>() as f32;
            let mut links = Vec::new();
            for ((concept, name), scores) in concepts.into_iter().zip(ranker.models.link_fusion.scores(&signals)?) {
                let score = fame(&concept) as f32 / total;
                links.push(match named.get(&concept) {
                    Some(&name) => (1.0 + score, Link { concept, name, scores: Scores { score, ..scores } }),
                    None => (scores.sum(), Link { concept, name, scores }),
                });
            }
            links.sort_by(|a, b| b.0.total_cmp(&a.0));
            Ok(links.into_iter().take(top).map(|(_, link)| link).collect())
        };
        self.candidates(ranker, texts, top)?.into_par_iter().zip(texts).map(rank).collect()
    }

    /// The candidates of each text: `pool` of them, or the usual number if that is more.
    pub fn candidates<S: AsRef<str> + Sync>(
        &self,
        ranker: &Ranker,
        texts: &[S],
        pool: usize,
    ) -> Result<Vec<Candidates>> {
        let size = block_size(self.kb.len());
        let block = |texts: &[S]| {
            let queries = ranker.queries(texts)?;
            let centres = self
                .centres
                .scores(Matrix::from_rows(encoder::WIDTH, queries.iter().map(|query| &query.profile.surface.vector)))?;
            let all = texts.iter().zip(queries).zip(centres);
            all.map(|((text, query), centres)| self.measure(ranker, text.as_ref(), &query, &centres, pool.max(POOL)))
                .collect()
        };
        let blocks: Vec<Vec<_>> = texts.par_chunks(size).with_max_len(1).map(block).collect::<Result<_>>()?;
        Ok(blocks.into_iter().flatten().collect())
    }

    fn measure(&self, ranker: &Ranker, text: &str, query: &Query, centres: &[f32], pool: usize) -> Result<Candidates> {
        let (kb, lexicon) = (&self.kb, &self.index.lexicon);
        let own = &query.profile.surface;
        let own = Surface {
            spelling: lexicon.spell_mended(own.spelling.as_typed(), &own.spelling.plain),
            vector: own.vector.clone(),
            pretrained: None,
        };
        let trigrams = lexicon.trigrams.scores(&own.spelling.trigrams);
        let by_graph = self.graph_evidence(ranker, query)?;

        let mut ballot = Ballot::default();
        let alike = top_k(placed(&trigrams).filter(|&(_, score)| score > 0.0), 4 * pool);
        ballot.vote(kb.spelled(text).iter().map(|&name| (kb.concept_of(name), 1.0)), usize::MAX, 1e4);
        ballot.vote(placed(centres).map(|(concept, cosine)| (concept, cosine + 2.0)), pool, 2.0);
        let mut best_names = FxHashMap::default();
        alike.into_iter().for_each(|(name, score)| _ = best_names.entry(kb.concept_of(name)).or_insert(score));
        ballot.vote(best_names.into_iter(), pool, 1.5);
        ballot.vote(by_graph.iter().map(|(&concept, scores)| (concept, scores.sum())), 6, 1.0);

        let readings: Vec<_> = ballot
            .winners(pool)
            .into_iter()
            .map(|concept| self.read_concept(concept, &own, &trigrams, centres[concept as usize]))
            .collect();
        if readings.is_empty() {
            return Ok(Candidates { concepts: Vec::new(), signals: Matrix::new(1, Vec::new()) });
        }
        let surfaces: Vec<_> = readings
            .iter()
            .map(|&(_, name, _)| Surface {
                spelling: lexicon.spell(lexicon.plain.get(name)),
                vector: self.index.names.vector(name),
                pretrained: None,
            })
            .collect();
        let surface = surface::measure(&own, &surfaces.iter().collect::<Vec<_>>(), lexicon, &ranker.models)?;
        let best: [f32; 3] =
            std::array::from_fn(|at| readings.iter().fold(0.0, |most, (_, _, reading)| reading[at].max(most)));
        let mut rows = Vec::new();
        for ((concept, _, reading), surface) in readings.iter().zip(surface.iter()) {
            rows.extend(surface.iter().chain(reading).copied().chain((0..3).map(|at| reading[at] - best[at])));
            rows.extend(
                by_graph.get(concept).map_or([0.0; 4], |scores| [1.0, scores.score, scores.context, scores.sum()]),
            );
            rows.push(f32::from(query.profile.id.is_some()));
        }
        let width = columns(surface::SIGNALS) + columns(CONCEPT) + columns(GRAPH);
        Ok(Candidates {
            concepts: readings.into_iter().map(|(concept, name, _)| (concept, name)).collect(),
            signals: Matrix::new(width, rows),
        })
    }

    /// For each concept that a likely synonym in the graph names, the best such synonym's scores.
    fn graph_evidence(&self, ranker: &Ranker, query: &Query) -> Result<FxHashMap<u32, Scores>> {
        let terms: Vec<u32> = query.profile.kin.iter().map(|&(term, _)| term).collect();
        let mut best = FxHashMap::<u32, Scores>::default();
        for (&term, scores) in
            terms.iter().zip(ranker.models.fusion.scores(&ranker.signals(query, &ranker.profiles(&terms))?)?)
        {
            for &name in
                self.kb.spelled(ranker.terms.text(term)).iter().filter(|&&name| self.kb.scope(name) == Scope::Exact)
            {
                let kept = best.entry(self.kb.concept_of(name)).or_insert(scores);
                *kept = if scores.sum() > kept.sum() { scores } else { *kept };
            }
        }
        Ok(best)
    }

    /// A concept with its best name, and what all its names say together.
    fn read_concept(&self, concept: u32, own: &Surface, trigrams: &[f32], centre: f32) -> (u32, u32, [f32; 9]) {
        let (kb, lexicon, names) = (&self.kb, &self.index.lexicon, self.kb.names_of(concept));
        let cosines: Vec<f32> = names.clone().map(|name| dot(&self.index.names.vector(name), &own.vector)).collect();
        let trigrams = &trigrams[names.start as usize..names.end as usize];
        let looks = top_k(
            names
                .clone()
                .zip(cosines.iter().zip(trigrams))
                .map(|(name, (cosine, trigrams))| (name, cosine + 0.5 * trigrams)),
            3,
        );
        let most = |values: &[f32]| values.iter().fold(0.0, |most, value| value.max(most));
        let unknown =
            own.spelling.plain.split(' ').filter(|&word| {
                !names.clone().any(|name| lexicon.plain.get(name).split(' ').any(|other| other == word))
            });
        let unknown: Vec<f32> = unknown.map(|word| lexicon.word_rarity(word)).collect();
        let (name, runners_up) = (looks[0].0, looks.iter().map(|(_, look)| look).sum::<f32>() / looks.len() as f32);
        let exact = f32::from(kb.scope(name) == Scope::Exact);
        (
            concept,
            name,
            [
                centre,
                most(&cosines),
                most(trigrams),
                runners_up,
                cosines[0],
                (names.len() as f32).ln(),
                most(&unknown),
                unknown.iter().sum::<f32>().ln_1p(),
                exact,
            ],
        )
    }
}
