//! What a build learns from, and what it holds out.

use std::collections::BTreeSet;

use fastrand::Rng;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::eval::Case;
use crate::graph::Terms;
use crate::io::Rows;
use crate::kb::{Concept, Scope};
use crate::model::{Group, Lessons};
use crate::rank::SeenNames;
use crate::text::plain;

/// Concepts with a name in the graph are drawn this much more often.
const GRAPH_WEIGHT: f32 = 2.0;
/// And those that were held out, in the last round.
const CATCH_UP_WEIGHT: f32 = 2.0;
/// Queries from each held-out concept that are not graph terms.
const OOV_QUERIES: usize = 3;
/// Past this many names a concept is drawn no more often.
pub const NAMES_WEIGHED: usize = 6;
const MOST_HELD_CONCEPTS: usize = 8000;
const MOST_HELD_NAMES: usize = 5000;
/// With fewer, what is fitted or measured on them would be noise.
const LEAST_HELD: usize = 40;
/// With fewer groups and no seed, the encoder also learns graph terms from their own misspellings.
const FEW_GROUPS: usize = 1000;

pub struct Curriculum {
    /// Plain texts. The graph's terms come first, in their order.
    pub texts: Vec<String>,
    places: FxHashMap<String, u32>,
    terms: usize,
    groups: Vec<Group>,
    /// The groups that each text stands in.
    groups_of: Rows<u32>,
    /// The graph terms that each text is the plain form of.
    terms_of: Rows<u32>,
}

/// What the encoder does not see at first, so that the fusions learn how far to trust it on new names.
#[derive(Default)]
pub struct HeldOut {
    /// Whole groups, for ranking graph terms.
    pub groups: Vec<u32>,
    /// Single names of concepts of the first KB that the encoder otherwise learns.
    pub names: FxHashSet<u32>,
    /// All the names of some of its other concepts, so that linking meets strings that fit none.
    pub absent: FxHashSet<u32>,
}

impl Curriculum {
    /// `others` are further texts that need a place.
    pub fn new<'a>(terms: &Terms, kbs: &[Vec<Concept>], others: impl Iterator<Item = &'a str>, seeded: bool) -> Self {
        let mut texts: Vec<String> =
            (0..terms.len() as u32).into_par_iter().map(|term| plain(terms.text(term))).collect();
        let mut places = FxHashMap::default();
        let firsts: Vec<u32> =
            texts.iter().zip(0..).map(|(text, term)| *places.entry(text.clone()).or_insert(term)).collect();
        let mut place = |text: String| {
            *places.entry(text).or_insert_with_key(|text| {
                texts.push(text.clone());
                texts.len() as u32 - 1
            })
        };
        let mut groups = Vec::new();
        for (source, concepts) in kbs.iter().enumerate() {
            let exact = |concept: &Concept| {
                concept.names.iter().filter(|(_, scope)| *scope == Scope::Exact).map(|(name, _)| plain(name)).collect()
            };
            for names in concepts.par_iter().map(exact).collect::<Vec<Vec<String>>>() {
                let mut names: Vec<u32> = names.into_iter().map(&mut place).collect();
                names.sort_unstable();
                names.dedup();
                let in_graph = names.first().is_some_and(|&name| (name as usize) < terms.len());
                let weight = names.len().min(NAMES_WEIGHED) as f32 * if in_graph { GRAPH_WEIGHT } else { 1.0 };
                groups.extend((!names.is_empty()).then_some(Group { names, source, weight }));
            }
        }
        others.for_each(|text| _ = place(plain(text)));
        if !seeded && groups.iter().filter(|group| group.names.len() > 1).count() < FEW_GROUPS {
            groups.extend(firsts.iter().zip(0..).filter(|&(&first, term)| first == term).map(|(_, term)| Group {
                names: vec![term],
                source: kbs.len(),
                weight: 2.0,
            }));
        }
        let groups_of = Rows::grouped(
            texts.len(),
            groups.iter().zip(0..).flat_map(|(group, at)| group.names.iter().map(move |&name| (name, at))),
        );
        let terms_of = Rows::grouped(texts.len(), firsts.iter().copied().zip(0..));
        Self { texts, places, terms: terms.len(), groups, groups_of, terms_of }
    }

    pub fn place(&self, text: &str) -> Option<u32> {
        self.places.get(&plain(text)).copied()
    }

    pub fn in_graph(&self, group: &Group) -> bool {
        (group.names[0] as usize) < self.terms
    }

    /// `seen` has the names that a seed was trained on, which can no longer be held out.
    pub fn hold_out(&self, seen: Option<&SeenNames>, random: &mut Rng) -> HeldOut {
        let is_seen = |name: u32| seen.is_some_and(|seen| seen.contains(&self.texts[name as usize]));
        let group = |at: &u32| &self.groups[*at as usize];
        let is_fresh =
            |at: &u32| group(at).names.iter().filter(|&&name| is_seen(name)).count() < group(at).names.len().min(2);
        // A name that stands in several groups would be learned through the others.
        let can_hold = |name: &u32| !is_seen(*name) && self.groups_of.get(*name).len() == 1;
        let mut order: Vec<u32> = (0..self.groups.len() as u32).collect();
        random.shuffle(&mut order);

        let fresh = order.iter().filter(|at| group(at).names.len() > 1 && is_fresh(at));
        let (inside, outside): (Vec<u32>, Vec<u32>) = fresh.partition(|at| self.in_graph(group(at)));
        // At least two thirds of the groups stay, for the encoder.
        let count = (inside.len() / 2).min((inside.len() + outside.len()) / 3).min(MOST_HELD_CONCEPTS);
        let count = if count < LEAST_HELD { 0 } else { count };
        // Names with no synonym in the graph teach that nothing may fit.
        let groups: Vec<u32> = inside.iter().take(count).chain(outside.iter().take(count / 8)).copied().collect();

        let held: FxHashSet<_> = groups.iter().collect();
        let mut linkable: Vec<u32> =
            order.iter().filter(|at| !held.contains(at) && group(at).source == 0).copied().collect();
        let most_absent = (linkable.len() / 12).min(MOST_HELD_NAMES / 2);
        let absent = linkable.extract_if(.., |at| group(at).names.iter().all(|name| !is_seen(*name))).take(most_absent);
        let absent: FxHashSet<u32> = absent.flat_map(|at| group(&at).names.iter().copied()).collect();
        linkable.retain(|at| group(at).names.len() > 1);
        let mut names: Vec<u32> = linkable
            .iter()
            .take(10 * MOST_HELD_NAMES)
            .flat_map(|at| self.unlike_names(group(at)))
            .filter(can_hold)
            .collect();
        random.shuffle(&mut names);
        names.truncate((names.len() / 6).min(MOST_HELD_NAMES));
        let second_terms = linkable.iter().map(|at| group(at).names[1]).filter(|&name| (name as usize) < self.terms);
        names.extend(second_terms.filter(can_hold).take(count));
        if names.len() < LEAST_HELD {
            return HeldOut { groups, ..HeldOut::default() };
        }
        HeldOut { groups, names: names.into_iter().collect(), absent }
    }

    /// The names that no other name of the group gives away by having the same words.
    fn unlike_names(&self, group: &Group) -> Vec<u32> {
        let mut by_words: Vec<_> = group.names.iter().map(|&name| (self.words(name), name)).collect();
        by_words.sort();
        by_words.chunk_by(|a, b| a.0 == b.0).filter(|same| same.len() == 1).map(|same| same[0].1).collect()
    }

    /// The lessons without what is held out, even as another KB knows it.
    pub fn lessons_without(&self, held: &HeldOut) -> Lessons<'_> {
        let names = held.groups.iter().flat_map(|&at| &self.groups[at as usize].names);
        let hidden: FxHashSet<u32> = names.chain(&held.names).chain(&held.absent).copied().collect();
        let kept = self.groups.iter().filter_map(|group| {
            let names: Vec<u32> = group.names.iter().copied().filter(|name| !hidden.contains(name)).collect();
            (!names.is_empty()).then_some(Group { names, ..*group })
        });
        Lessons { texts: &self.texts, groups: kept.collect() }
    }

    /// All the lessons, with more weight on what was held out.
    pub fn lessons_with(&self, held: &HeldOut) -> Lessons<'_> {
        let mut groups = self.groups.clone();
        held.groups.iter().for_each(|&at| groups[at as usize].weight *= CATCH_UP_WEIGHT);
        groups
            .iter_mut()
            .filter(|group| held.absent.contains(&group.names[0]))
            .for_each(|group| group.weight *= CATCH_UP_WEIGHT);
        Lessons { texts: &self.texts, groups }
    }

    /// What a text has in common with its plurals and its inversions, such as `cancer, lung`.
    fn words(&self, text: u32) -> BTreeSet<&str> {
        self.texts[text as usize].split(' ').map(|word| word.trim_end_matches('s')).collect()
    }

    /// A held-out group's names in the graph, and a few of its others, as queries. Vocabularies abound in plurals
    /// and inversions, which would flatter the figures, so most of those are left out.
    pub fn cases(&self, group: u32, terms: &Terms, random: &mut Rng) -> Vec<Case> {
        let (inside, outside): (Vec<u32>, Vec<u32>) =
            self.groups[group as usize].names.iter().partition(|&&name| (name as usize) < self.terms);
        let others = if inside.is_empty() { 1 } else { OOV_QUERIES };
        let mut seen: BTreeSet<_> = inside.iter().map(|&name| self.words(name)).collect();
        let outside: Vec<u32> =
            outside.into_iter().filter(|&name| seen.insert(self.words(name)) || random.u8(..5) == 0).collect();
        let names =
            random.choose_multiple(inside, NAMES_WEIGHED).into_iter().chain(random.choose_multiple(outside, others));
        names.map(|name| self.case(name, terms)).collect()
    }

    /// The held-out names of concepts that the encoder knows, and for those in the graph another name that should find
    /// them. Without these, the fusion would learn that a term which the encoder knows well is never the answer.
    pub fn cases_of_names(&self, held: &HeldOut, terms: &Terms) -> [Vec<Case>; 2] {
        let group = |name: u32| &self.groups[self.groups_of.get(name)[0] as usize];
        let mut names: Vec<u32> = held.names.iter().copied().filter(|&name| self.in_graph(group(name))).collect();
        names.sort_unstable();
        let in_graph = names.iter().filter(|&&name| (name as usize) < self.terms);
        let known =
            in_graph.filter_map(|&name| group(name).names.iter().copied().find(|&other| other != name)).collect();
        [names, known].map(|names: Vec<u32>| names.into_iter().map(|name| self.case(name, terms)).collect())
    }

    fn case(&self, name: u32, terms: &Terms) -> Case {
        let query = if (name as usize) < self.terms { terms.text(name) } else { &self.texts[name as usize] };
        let kin = self.groups_of.get(name).iter().flat_map(|&at| &self.groups[at as usize].names);
        let own = terms.find(query);
        let mut synonyms: Vec<u32> =
            kin.flat_map(|&kin| self.terms_of.get(kin)).copied().filter(|&term| Some(term) != own).collect();
        synonyms.sort_unstable();
        synonyms.dedup();
        Case { query: query.to_owned(), synonyms }
    }
}
