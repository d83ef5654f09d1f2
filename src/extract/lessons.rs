//! What the CRF is taught: gold mentions, or the matches of a KB that is known to be incomplete.

use std::collections::BTreeSet;

use fastrand::Rng;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::crf::{Features, Labels, Lesson};
use super::features::{Lens, Reader, syntactic_path};
use super::gazetteer::{COLUMN_BITS, COLUMNS, Gazetteer};
use super::labels::{self, MOST_TYPES, OUTSIDE};
use super::sample::Owned;
use super::trie::Match;
use super::{Parsed, Span};
use crate::text::{Kind, is_function_word, mix};

/// The type of a mention where there are no types.
pub const TERM: &str = "Term";

/// The tokens kept on either side of a phrase, so that the CRF also learns not to run on past an `of`.
const MARGIN: usize = 3;
/// An occurrence is drawn with the chance (RARE / occurrences) ^ DAMPING, and an unmatched word's less often still.
const RARE: f32 = 2.0;
/// With fewer names than this, more of each one's occurrences are drawn.
const FEW_NAMES: f32 = 300.0;
const DAMPING: f32 = 0.6;
const UNMATCHED_SHARE: f32 = 0.4;

/// Part of a sentence, with the labels that its tokens may have.
pub struct Exercise {
    sentence: Span,
    tokens: Span,
    allowed: Vec<Labels>,
    /// The gazetteer's columns to do without.
    hidden: u32,
}

/// The syntactic path of each token that is surely part of a term.
pub fn paths_of_terms<'a>(parsed: &'a Parsed, exercises: &'a [Exercise]) -> impl Iterator<Item = u64> + 'a {
    exercises.iter().flat_map(|exercise| {
        let in_terms = exercise.tokens.clone().zip(&exercise.allowed).filter(|&(_, allowed)| allowed & OUTSIDE == 0);
        in_terms.map(|(at, _)| syntactic_path(&parsed.nodes[exercise.sentence.clone()], at - exercise.sentence.start))
    })
}

pub fn lessons(lens: &Lens, parsed: &Parsed, exercises: Vec<Exercise>, owner: u64) -> Vec<Lesson> {
    let (reader, mut features) = (Reader::new(lens, parsed), Features::default());
    let lesson = |Exercise { sentence, tokens, allowed, hidden }| {
        features.clear();
        reader.read(&sentence, &tokens, hidden, &mut features);
        Lesson { features: features.clone(), allowed, owner }
    };
    exercises.into_iter().map(lesson).collect()
}

/// The types of some gold mentions. Where there are too many, they are all one.
pub struct Types {
    pub names: Vec<String>,
    /// For each file, the labels of the types that it never marks, and so says nothing about.
    unmarked: FxHashMap<u32, Labels>,
}

impl Types {
    pub fn of(gold: &[Owned]) -> Self {
        let mentions = || {
            gold.iter().flat_map(|text| text.document.gold.iter().map(|mention| (text.document.file, &mention.kind)))
        };
        let names: BTreeSet<&String> = mentions().map(|(_, kind)| kind).collect();
        let names = if names.len() > MOST_TYPES { vec![TERM.to_owned()] } else { names.into_iter().cloned().collect() };
        let mut types = Self { names, unmarked: FxHashMap::default() };
        let all = (0..types.names.len()).fold(0, |set, kind| set | labels::any_of(kind));
        for (file, kind) in mentions() {
            let marked = labels::any_of(types.place(kind));
            *types.unmarked.entry(file).or_insert(all) &= !marked;
        }
        // A small file lacks a type by chance.
        let mut sizes = FxHashMap::<u32, usize>::default();
        mentions().for_each(|(file, _)| *sizes.entry(file).or_default() += 1);
        types.unmarked.retain(|file, _| sizes[file] >= 500);
        types
    }

    pub fn place(&self, kind: &str) -> usize {
        self.names.iter().position(|name| name == kind).unwrap_or(0)
    }

    /// Every sentence. Of mentions that overlap, the longest counts.
    pub fn exercises(&self, text: &Owned, parsed: &Parsed) -> Vec<Exercise> {
        let (prose, unmarked) = (&parsed.prose, OUTSIDE | self.unmarked.get(&text.document.file).unwrap_or(&0));
        let mut allowed = vec![unmarked; prose.tokens.len()];
        let mut mentions: Vec<_> =
            text.document.gold.iter().map(|mention| (prose.span(&mention.bytes), self.place(&mention.kind))).collect();
        mentions.sort_by_key(|(span, _)| std::cmp::Reverse(span.len()));
        for (span, kind) in mentions {
            let sentence = prose.sentences.get(prose.sentences.partition_point(|sentence| sentence.end <= span.start));
            if sentence.is_none_or(|sentence| sentence.end < span.end) {
                allowed[span].iter_mut().filter(|allowed| **allowed == unmarked).for_each(|allowed| *allowed = !0);
            } else if allowed[span.clone()].iter().all(|&allowed| allowed == unmarked) {
                labels::mark(&mut allowed[span], kind);
            }
        }
        let whole = |sentence: &Span| Exercise {
            sentence: sentence.clone(),
            tokens: sentence.clone(),
            allowed: allowed[sentence.clone()].to_vec(),
            hidden: 0,
        };
        prose.sentences.iter().map(whole).collect()
    }
}

/// Makes exercises from KB matches. An unmatched word may well be a term, and a common one would teach the CRF
/// that it is none. So only a few of each word's occurrences are taught as outside and the rest are left open; and
/// only a few of each name's are taught, with its own concept hidden.
pub struct Distant<'a> {
    gazetteer: &'a Gazetteer,
    /// How often each name, and each unmatched word, occurs.
    counts: FxHashMap<u64, u32>,
    /// The distinct names that matched.
    pub names: usize,
}

/// A match, or a word outside all matches.
struct Item {
    span: Span,
    key: u64,
    /// The gazetteer's columns, for a match.
    columns: u32,
}

impl<'a> Distant<'a> {
    pub fn new(gazetteer: &'a Gazetteer, texts: &[Owned]) -> Self {
        let (mut counts, mut names) = (FxHashMap::<u64, u32>::default(), 0);
        for block in texts.chunks(256) {
            let keys = block.par_iter().flat_map_iter(|text| {
                let prose = super::Prose::new(&text.document.text);
                Vec::from_iter(
                    prose
                        .sentences
                        .iter()
                        .flat_map(|sentence| items(gazetteer, &prose, sentence))
                        .map(|item| (item.key, item.columns > 0)),
                )
            });
            for (key, is_name) in keys.collect::<Vec<_>>() {
                let count = counts.entry(key).or_default();
                (*count, names) = (*count + 1, names + usize::from(is_name && *count == 0));
            }
        }
        Self { gazetteer, counts, names }
    }

    /// One for each phrase in which something is drawn to be taught.
    pub fn exercises(&self, parsed: &Parsed, random: &mut Rng) -> Vec<Exercise> {
        let (prose, mut exercises) = (&parsed.prose, Vec::new());
        let rare = RARE * (FEW_NAMES / self.names as f32).max(1.0);
        for sentence in &prose.sentences {
            let items = items(self.gazetteer, prose, sentence);
            let adjoins = |a: &Item, b: &Item| {
                b.span.start <= a.span.end + usize::from(prose.tokens[a.span.end].kind == Kind::Hyphen)
            };
            for phrase in items.chunk_by(adjoins) {
                let is_drawn = |item: &&Item| {
                    let count = self.counts.get(&item.key).map_or(1.0, |&count| count as f32);
                    random.f32()
                        < (rare / count).powf(DAMPING).min(1.0) * if item.columns > 0 { 1.0 } else { UNMATCHED_SHARE }
                };
                let drawn: Vec<&Item> = phrase.iter().filter(is_drawn).collect();
                if drawn.is_empty() {
                    continue;
                }
                let name = random.choice(drawn.iter().filter(|item| item.columns > 0).collect::<Vec<_>>());
                let hidden = name.map_or_else(|| 1 << random.usize(..COLUMNS), |name| name.columns);
                let whole = phrase[0].span.start..phrase[phrase.len() - 1].span.end;
                let tokens =
                    sentence.start.max(whole.start.saturating_sub(MARGIN))..sentence.end.min(whole.end + MARGIN);
                let mut allowed = vec![!0; tokens.len()];
                for (allowed, at) in allowed.iter_mut().zip(tokens.clone()) {
                    *allowed = if at + 1 == whole.start || at == whole.end { OUTSIDE } else { !0 };
                }
                for item in phrase {
                    let (labels, is_drawn) = (
                        &mut allowed[item.span.start - tokens.start..item.span.end - tokens.start],
                        drawn.iter().any(|other| other.span == item.span),
                    );
                    match item.columns {
                        0 if is_drawn => labels.fill(OUTSIDE),
                        1.. if is_drawn || item.columns & hidden == 0 => labels::mark(labels, 0),
                        _ => {}
                    }
                }
                exercises.push(Exercise { sentence: sentence.clone(), tokens, allowed, hidden });
            }
        }
        exercises
    }
}

fn items(gazetteer: &Gazetteer, prose: &super::Prose, sentence: &Span) -> Vec<Item> {
    let (mut items, mut next) = (Vec::new(), sentence.start);
    let end = Match { span: sentence.end..sentence.end, value: 0 };
    for Match { span, value } in gazetteer.matches(prose, sentence, 0).into_iter().chain([end]) {
        let words = (next..span.start)
            .filter(|&at| prose.tokens[at].is_alphanumeric() && !is_function_word(prose.tokens[at].key));
        items.extend(words.map(|at| Item {
            span: at..at + 1,
            key: if prose.tokens[at].kind == Kind::Number { 0 } else { prose.tokens[at].key },
            columns: 0,
        }));
        next = span.end;
        let key = prose.tokens[span.clone()].iter().fold(0, |key, token| mix(key, token.key));
        items.extend((value > 0).then_some(Item { span, key, columns: value & COLUMN_BITS }));
    }
    items
}
