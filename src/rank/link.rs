//! Linking: a string to the KB's concepts, by their names and by the graph terms that name them.

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::lexicon::Lexicon;
use super::retrieve::Ballot;
use super::signal::{Signal, columns};
use super::surface::{self, Surface};
use super::{Query, Ranker, sight};
use crate::kb::{Kb, Scope};
use crate::math::{Matrix, Quantised, Ranked, Space, Vectors, normalise, top_k};
use crate::model::{Encoder, Scores, encoder};
use crate::stored_fields;
use crate::text::words;

const POOL: usize = 16;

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
    centres: Space,
}
stored_fields!(LinkIndex { lexicon, names, centres });

impl LinkIndex {
    pub fn new(kb: &Kb, encoder: &Encoder) -> Result<Self> {
        let lexicon = Lexicon::new(kb.names());
        let names = encoder.encode_all(kb.names().len(), |name| lexicon.plain.get(name))?;
        let centres = Quantised::from_fn(kb.len(), encoder::WIDTH, |concept| {
            let mut sum = vec![0.0; encoder::WIDTH];
            kb.names_of(concept)
                .for_each(|name| names.add_to(&mut sum, name, if kb.scope(name) == Scope::Exact { 1.0 } else { 0.3 }));
            normalise(&mut sum);
            sum
        });
        Ok(Self { lexicon, centres: Space::new(centres), names })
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

/// A string's candidate concepts, each with its best name.
pub type Concepts = Vec<(u32, u32)>;

/// What all of a concept's names say together.
struct Reading {
    concept: u32,
    best_name: u32,
    signals: [f32; 9],
}

pub struct Linker {
    pub kb: Kb,
    pub index: LinkIndex,
}

impl Linker {
    /// The `top` best concepts of each text. Those that have the text as an exact name come first, and share a
    /// probability of one by their numbers of names, since the better known concept is more often meant.
    pub fn link<S: AsRef<str> + Sync>(&self, ranker: &Ranker, texts: &[S], top: usize) -> Result<Vec<Vec<Link>>> {
        ranker.map_blocks(texts, |first, queries| {
            let (concepts, signals) = self.measure(ranker, &texts[first..], &queries, top)?;
            let mut scores = ranker.models.link_fusion.scores(&signals)?.into_iter();
            let link = |((concept, name), scores)| Link { concept, name, scores };
            let rank = |(concepts, text): (Concepts, &S)| {
                self.rank(text.as_ref(), concepts.into_iter().zip(&mut scores).map(link), top)
            };
            Ok(concepts.into_iter().zip(&texts[first..]).map(rank).collect())
        })
    }

    fn rank(&self, text: &str, links: impl Iterator<Item = Link>, top: usize) -> Vec<Link> {
        let named: FxHashMap<u32, u32> =
            self.exact_names(text).rev().map(|name| (self.kb.concept_of(name), name)).collect();
        let fame = |&concept: &u32| self.kb.names_of(concept).len();
        let total = named.keys().map(fame).sum::<usize>() as f32;
        let ordered = |link: Link| match named.get(&link.concept) {
            Some(&name) => {
                let score = fame(&link.concept) as f32 / total;
                (1.0 + score, Link { name, scores: Scores { score, ..link.scores }, ..link })
            }
            None => (link.scores.sum(), link),
        };
        let mut links: Vec<_> = links.map(ordered).collect();
        links.sort_by(|a, b| b.0.total_cmp(&a.0));
        links.into_iter().take(top).map(|(_, link)| link).collect()
    }

    fn exact_names(&self, text: &str) -> impl DoubleEndedIterator<Item = u32> + use<'_> {
        self.kb.spelled(text).iter().copied().filter(|&name| self.kb.scope(name) == Scope::Exact)
    }

    /// The candidates of each text, with a row of signals for each.
    pub fn candidates<S: AsRef<str> + Sync>(&self, ranker: &Ranker, texts: &[S]) -> Result<Vec<(Concepts, Matrix)>> {
        ranker.map_blocks(texts, |first, queries| {
            let (concepts, signals) = self.measure(ranker, &texts[first..], &queries, 0)?;
            let signals = signals.split(concepts.iter().map(Vec::len));
            Ok(concepts.into_iter().zip(signals).collect())
        })
    }

    /// The candidates of each query, `pool` of them or the usual number if that is more, and their signals end to end.
    fn measure<S: AsRef<str>>(
        &self,
        ranker: &Ranker,
        texts: &[S],
        queries: &[Query],
        pool: usize,
    ) -> Result<(Vec<Concepts>, Matrix)> {
        let (lexicon, pool) = (&self.index.lexicon, pool.max(POOL));
        let respell = |Surface { spelling, vector, .. }: &Surface| Surface {
            spelling: lexicon.spell(spelling.as_typed(), &spelling.plain),
            vector: vector.clone(),
            pretrained: None,
        };
        let owns = Vec::from_iter(queries.iter().map(|query| respell(&query.profile.surface)));
        let centres =
            self.index.centres.nearest(&sight::vectors(&Vec::from_iter(&owns)), pool, ranker.effort.for_linking());
        let by_graph = self.graph_evidence(ranker, queries)?;
        let width = columns(surface::SIGNALS) + columns(CONCEPT) + columns(GRAPH);
        let (mut concepts, mut rows) = (Vec::new(), Vec::new());
        for places in Vec::from_iter(0..queries.len()).chunks((ranker.device.rows_at_once() / pool).max(1)) {
            let read = |&at: &usize| {
                self.read(
                    &owns[at],
                    self.retrieve(texts[at].as_ref(), &owns[at], &centres[at], &by_graph[at], pool, ranker),
                )
            };
            let readings: Vec<Vec<Reading>> = places.iter().map(read).collect();
            let all = || {
                places
                    .iter()
                    .zip(&readings)
                    .flat_map(|(&at, readings)| readings.iter().map(move |reading| (at, reading, readings)))
            };
            let name = |name| Surface {
                spelling: lexicon.spelling(name),
                vector: self.index.names.vector(name),
                pretrained: None,
            };
            let names = Vec::from_iter(all().map(|(_, reading, _)| name(reading.best_name)));
            let pairs = Vec::from_iter(all().zip(&names).map(|((at, ..), name)| [&owns[at], name]));
            for ((at, reading, rivals), surface) in all().zip(surface::measure(&pairs, lexicon, &ranker.models)?.iter())
            {
                let best = |column: usize| rivals.iter().fold(0.0, |most, rival| rival.signals[column].max(most));
                rows.extend_from_slice(surface);
                rows.extend(
                    reading.signals.into_iter().chain((0..3).map(|column| reading.signals[column] - best(column))),
                );
                rows.extend(
                    by_graph[at]
                        .get(&reading.concept)
                        .map_or([0.0; 4], |scores| [1.0, scores.score, scores.context, scores.sum()]),
                );
                rows.push(f32::from(queries[at].profile.id.is_some()));
            }
            concepts.extend(
                readings
                    .iter()
                    .map(|readings| readings.iter().map(|reading| (reading.concept, reading.best_name)).collect()),
            );
        }
        Ok((concepts, Matrix::new(width, rows)))
    }

    fn retrieve(
        &self,
        text: &str,
        own: &Surface,
        centres: &Ranked,
        by_graph: &FxHashMap<u32, Scores>,
        pool: usize,
        ranker: &Ranker,
    ) -> Vec<u32> {
        let (kb, mut ballot, mut best_names) = (&self.kb, Ballot::default(), FxHashMap::default());
        ballot.vote(kb.spelled(text).iter().map(|&name| (kb.concept_of(name), 1.0)), usize::MAX, 1e4);
        ballot.vote(centres.iter().map(|&(concept, cosine)| (concept, cosine + 2.0)), pool, 2.0);
        let alike = self.index.lexicon.trigrams.search(&own.spelling.trigrams, 3 * pool, ranker.effort.for_linking());
        alike.into_iter().for_each(|(name, score)| _ = best_names.entry(kb.concept_of(name)).or_insert(score));
        ballot.vote(best_names.into_iter(), pool, 1.5);
        ballot.vote(by_graph.iter().map(|(&concept, scores)| (concept, scores.sum())), 6, 1.0);
        ballot.winners(pool)
    }

    /// For each query, and each concept that a likely synonym in the graph names, the best such synonym's scores.
    fn graph_evidence(&self, ranker: &Ranker, queries: &[Query]) -> Result<Vec<FxHashMap<u32, Scores>>> {
        let names = |term| self.exact_names(ranker.terms.text(term));
        let witnesses = |query: &Query| {
            query.profile.kin.iter().map(|&(term, _)| term).filter(|&term| names(term).next().is_some()).collect()
        };
        let best = |scored: Vec<(u32, Scores)>| {
            let mut best = FxHashMap::<u32, Scores>::default();
            for (name, scores) in
                scored.into_iter().flat_map(|(term, scores)| names(term).map(move |name| (name, scores)))
            {
                let kept = best.entry(self.kb.concept_of(name)).or_insert(scores);
                *kept = if scores.sum() > kept.sum() { scores } else { *kept };
            }
            best
        };
        Ok(ranker.score(queries, &Vec::from_iter(queries.iter().map(witnesses)))?.into_iter().map(best).collect())
    }

    fn read(&self, own: &Surface, concepts: Vec<u32>) -> Vec<Reading> {
        let (kb, LinkIndex { lexicon, names: vectors, centres }) = (&self.kb, &self.index);
        let trigrams = lexicon.trigrams.probe(&own.spelling.trigrams);
        let words = Vec::from_iter(words(&own.spelling.plain).into_iter().map(|key| lexicon.words.row(key)));
        let most = |values: &[f32]| values.iter().fold(0.0, |most, value| value.max(most));
        let reading = |concept| {
            let names = kb.names_of(concept);
            let (cosines, trigrams): (Vec<f32>, Vec<f32>) =
                names.clone().map(|name| (vectors.dot(name, &own.vector), trigrams(name))).unzip();
            let looks = top_k(
                names.clone().zip(cosines.iter().zip(&trigrams).map(|(cosine, trigrams)| cosine + 0.5 * trigrams)),
                3,
            );
            let unknown = words.iter().filter(|&&word| !names.clone().any(|name| lexicon.words.has(name, word)));
            let unknown: Vec<f32> = unknown.map(|&word| lexicon.words.relative_rarity(word)).collect();
            let (best_name, runners_up) =
                (looks[0].0, looks.iter().map(|(_, look)| look).sum::<f32>() / looks.len() as f32);
            let signals = [
                centres.dot(concept, &own.vector),
                most(&cosines),
                most(&trigrams),
                runners_up,
                cosines[0],
                (names.len() as f32).ln(),
                most(&unknown),
                unknown.iter().sum::<f32>().ln_1p(),
                f32::from(kb.scope(best_name) == Scope::Exact),
            ];
            Reading { concept, best_name, signals }
        };
        concepts.into_iter().map(reading).collect()
    }
}
