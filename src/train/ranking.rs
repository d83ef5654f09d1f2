//! The second phase: with the encoder and predictor frozen, learn to rank on what they never saw.

use anyhow::Result;
use fastrand::Rng;
use rustc_hash::FxHashSet;

use super::curriculum::{Curriculum, HeldOut};
use crate::eval::Case;
use crate::io::Progress;
use crate::kb::{Concept, Kb};
use crate::model::{Fusion, Goal, List, MatchExample, Teaches};
use crate::rank::{DRAFT_POOL, LinkIndex, Linker, POOL, Ranker, Stage};
use crate::text::{misspell, plain};

/// A list keeps its synonyms and this many of the first other candidates, and half as many stand for the rest.
const HARD_NEGATIVES: usize = 24;
const MATCH_NEGATIVES: usize = 11;
const MATCH_CASES: usize = 2000;
const LINK_QUERIES: usize = 6000;
/// With this many lists, a seed's fusion is no longer worth keeping.
const PLENTY: usize = 4000;

const DRAFT: Goal = Goal { stage: "draft ranking", sides_alone: 0.1 };
const RANKING: Goal = Goal { stage: "ranking", ..DRAFT };
/// Most concepts have no evidence in the graph, so their context side cannot be right alone.
const LINKING: Goal = Goal { stage: "linking", sides_alone: 0.0 };

pub fn fit_matcher(ranker: &mut Ranker, cases: &[Case], random: &mut Rng, progress: &dyn Progress) -> Result<()> {
    let cases: Vec<_> = cases.iter().filter(|case| !case.synonyms.is_empty()).take(MATCH_CASES).collect();
    let found = ranker.map_blocks(&cases.iter().map(|case| &case.query).collect::<Vec<_>>(), |_, queries| {
        Ok(ranker
            .retrieve(&queries, POOL)
            .into_iter()
            .zip(queries.into_iter().map(|query| query.profile.contexts))
            .collect())
    })?;
    let examples = cases.iter().zip(&found).filter_map(|(case, (pool, contexts))| {
        let negatives =
            random.choose_multiple(pool.iter().filter(|term| !case.synonyms.contains(term)), MATCH_NEGATIVES);
        let terms = random.choice(&case.synonyms).into_iter().chain(negatives);
        let candidates: Vec<_> = terms.map(|&term| ranker.associations.contexts.get(term)).collect();
        (candidates.len() == MATCH_NEGATIVES + 1).then_some(MatchExample { query: contexts, candidates })
    });
    let examples: Vec<_> = examples.collect();
    ranker.models.matcher.train(&examples, &ranker.index.features.vectors, random, progress)
}

/// Fits the draft fusion, finds every term's kin with it, and then fits the full one.
pub fn fit_fusions(
    ranker: &mut Ranker,
    mut cases: Vec<(Case, Teaches)>,
    [fresh_draft, fresh]: [Fusion; 2],
    random: &mut Rng,
    progress: &dyn Progress,
) -> Result<()> {
    // Some queries come again with a slip of the keyboard, as curators type them.
    let slips = cases.iter().filter(|(_, teaches)| *teaches != Teaches::Order).step_by(10).filter_map(|(case, _)| {
        let query = misspell(&case.query, random);
        let synonyms = case.synonyms.iter().copied().chain(ranker.terms.find(&case.query)).collect();
        (query != case.query && ranker.terms.find(&query).is_none())
            .then_some((Case { query, synonyms }, Teaches::Scores))
    });
    cases.extend(slips.collect::<Vec<_>>());
    let drafts = lists(ranker, &cases, DRAFT_POOL, Stage::Draft, random.u64(..), progress)?;
    fit(&mut ranker.models.draft_fusion, fresh_draft, drafts, DRAFT, random, progress)?;
    ranker.find_kin(progress)?;
    let lists = lists(ranker, &cases, POOL, Stage::Full, random.u64(..), progress)?;
    fit(&mut ranker.models.fusion, fresh, lists, RANKING, random, progress)
}

fn lists(
    ranker: &Ranker,
    cases: &[(Case, Teaches)],
    pool: usize,
    stage: Stage,
    seed: u64,
    progress: &dyn Progress,
) -> Result<Vec<List>> {
    progress.start("candidates", cases.len());
    ranker.map_blocks(&cases.iter().map(|(case, _)| &case.query).collect::<Vec<_>>(), |first, queries| {
        let pools = ranker.retrieve(&queries, pool).into_iter().zip(first..);
        let (terms, weights): (Vec<_>, Vec<_>) =
            pools.map(|(pool, at)| sample(&pool, &cases[at].0, seed ^ at as u64)).unzip();
        let signals = ranker.measure(&Vec::from_iter(&queries), &terms, stage)?.split(terms.iter().map(Vec::len));
        progress.advance(queries.len());
        let all = signals.into_iter().zip(terms).zip(weights).zip(&cases[first..]);
        Ok(all
            .map(|(((signals, terms), weights), (case, teaches))| List {
                synonyms: terms.iter().map(|term| case.synonyms.contains(term)).collect(),
                teaches: *teaches,
                signals,
                weights,
            })
            .collect())
    })
}

/// The part of a pool that is learned from, and how many of the pool each stands for.
fn sample(pool: &[u32], case: &Case, seed: u64) -> (Vec<u32>, Vec<f32>) {
    let (synonyms, others): (Vec<u32>, Vec<u32>) = pool.iter().partition(|term| case.synonyms.contains(term));
    let (hard, easy) =
        others.split_at(others.len().min((HARD_NEGATIVES + 4).saturating_sub(synonyms.len()).max(HARD_NEGATIVES / 2)));
    let drawn = Rng::with_seed(seed).choose_multiple(easy.iter().copied(), HARD_NEGATIVES / 2);
    let terms = [&synonyms[..synonyms.len().min(HARD_NEGATIVES / 2 + 4)], hard, &drawn].concat();
    let weight = |place| if place < terms.len() - drawn.len() { 1.0 } else { easy.len() as f32 / drawn.len() as f32 };
    let weights = (0..terms.len()).map(weight).collect();
    (terms, weights)
}

/// Links held-out names to a KB that lacks them, and that lacks the whole concept of some.
pub fn fit_link_fusion(
    ranker: &mut Ranker,
    concepts: &[Concept],
    curriculum: &Curriculum,
    held: &HeldOut,
    fresh: Fusion,
    random: &mut Rng,
    progress: &dyn Progress,
) -> Result<()> {
    progress.start("concept candidates", 0);
    let is_in = |set: &FxHashSet<u32>, name: &str| curriculum.place(name).is_some_and(|place| set.contains(&place));
    let (mut reduced, mut queries) = (Vec::new(), Vec::new());
    for concept in concepts {
        let (taken, names): (Vec<_>, Vec<_>) =
            concept.names.iter().cloned().partition(|(name, _)| is_in(&held.names, name));
        match names.first() {
            Some((label, _)) if is_in(&held.absent, label) => {
                queries.extend(random.choice(names).map(|(name, _)| (name, None)))
            }
            Some(_) => {
                queries.extend(taken.into_iter().map(|(name, _)| (name, Some(reduced.len() as u32))));
                reduced.push(Concept { id: concept.id.clone(), names, ..Concept::default() });
            }
            None => {}
        }
    }
    let kb = Kb::new(&reduced.into());
    queries.retain(|(name, _)| kb.spelled(name).is_empty());
    random.shuffle(&mut queries);
    queries.truncate(LINK_QUERIES);
    let held_out = queries.len();
    queries.extend((0..held_out / 6).filter_map(|_| mistyped_name(&kb, random)));
    let calibrating = queries.len();
    queries.extend((0..held_out / 2).filter_map(|_| qualified_name(&kb, random)));
    let linker = Linker { index: LinkIndex::new(&kb, &ranker.models.encoder)?, kb };
    let found = linker.candidates(ranker, &queries.iter().map(|(name, _)| name).collect::<Vec<_>>())?;
    let lists = found.into_iter().zip(&queries).enumerate().map(|(at, ((concepts, signals), &(_, right)))| List {
        teaches: if at < calibrating { Teaches::Calibration } else { Teaches::Order },
        synonyms: concepts.iter().map(|&(concept, _)| Some(concept) == right).collect(),
        weights: vec![1.0; concepts.len()],
        signals,
    });
    fit(&mut ranker.models.link_fusion, fresh, lists.collect(), LINKING, random, progress)
}

/// A name as a curator might type it, with a slip or in the plural, and its concept.
fn mistyped_name(kb: &Kb, random: &mut Rng) -> Option<(String, Option<u32>)> {
    // The shortest of a few, since long names are pasted and not typed.
    let name =
        (0..3).filter_map(|_| random.choice(0..kb.names().len() as u32)).min_by_key(|&name| kb.name(name).len())?;
    let typed =
        if random.u8(..4) == 0 { format!("{}s", kb.name(name)) } else { misspell(&plain(kb.name(name)), random) };
    (kb.spelled(&typed).is_empty() && !typed.ends_with("ss")).then(|| (typed, Some(kb.concept_of(name))))
}

/// A short name with a word of another added, and its concept. These teach that, where nothing fits exactly,
/// a broader concept is the best answer.
fn qualified_name(kb: &Kb, random: &mut Rng) -> Option<(String, Option<u32>)> {
    let (name, other) =
        (random.choice(0..kb.names().len() as u32)?, plain(kb.name(random.choice(0..kb.names().len() as u32)?)));
    let word = random.choice(other.split(' ').collect::<Vec<_>>())?;
    let qualified =
        if random.u8(..4) == 0 { format!("{} {word}", kb.name(name)) } else { format!("{word} {}", kb.name(name)) };
    (kb.spelled(&qualified).is_empty() && qualified.split(' ').count() <= 4)
        .then(|| (qualified, Some(kb.concept_of(name))))
}

fn fit(
    fusion: &mut Fusion,
    fresh: Fusion,
    mut lists: Vec<List>,
    goal: Goal,
    random: &mut Rng,
    progress: &dyn Progress,
) -> Result<()> {
    lists.retain(|list| !list.weights.is_empty());
    if lists.len() >= PLENTY {
        *fusion = fresh;
    }
    if lists.is_empty() { Ok(()) } else { fusion.train(&lists, goal, random, progress) }
}
