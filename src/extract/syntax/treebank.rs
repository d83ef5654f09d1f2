//! Trains the tagger and the parser on a treebank, and measures them on one.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use fastrand::Rng;
use rayon::prelude::*;

use super::perceptron::{Learner, Weights, best};
use super::{CLASSES, Syntax, parser, tag, tagger};
use crate::corpus::{Document, Word};
use crate::extract::Form;
use crate::io::{Array, Strings};
use crate::text::{fold, word_key};

const TAGGER_EPOCHS: usize = 6;
const PARSER_EPOCHS: usize = 14;
/// The lead that the right answer must have.
const TAGGER_MARGIN: i32 = 40;
const PARSER_MARGIN: i32 = 250;
const LABELLER_EPOCHS: usize = 3;
/// Each part is tagged by a model of the others, so that the parser learns on tags as faulty as those it will meet.
const JACKKNIFE: usize = 4;
/// One in so many words is hidden from the tagger, which must tag unknown words too.
const HIDDEN_WORDS: u8 = 12;

/// A sentence of a treebank.
pub struct Tree<'a> {
    words: Vec<Form>,
    gold: &'a [Word],
    /// A root's is the number of words.
    heads: Vec<usize>,
}

pub fn trees(documents: &[Document]) -> Vec<Tree<'_>> {
    let mut trees = Vec::new();
    for document in documents {
        let mut first = 0;
        for gold in document.tree.chunk_by(|_, word| !word.starts_sentence) {
            let forms = gold
                .iter()
                .map(|word| &document.text[word.bytes.clone()])
                .map(|text| Form::new(text, word_key(&fold(text))));
            let heads =
                gold.iter().zip(first..).map(|(word, at)| if word.head == at { gold.len() } else { word.head - first });
            trees.push(Tree { words: forms.collect(), gold, heads: heads.collect() });
            first += gold.len();
        }
    }
    trees
}

/// Shares of all words, punctuation included.
#[derive(Debug)]
pub struct Accuracy {
    pub tags: f64,
    pub unlabelled: f64,
    pub labelled: f64,
}

struct Classes(Vec<String>);

impl Classes {
    fn new<'a>(names: impl Iterator<Item = &'a String>) -> Result<Self> {
        let names: BTreeSet<_> = names.collect();
        ensure!(
            (1..=CLASSES).contains(&names.len()),
            "a treebank must have from 1 to {CLASSES} tags, and as many functions"
        );
        Ok(Self(names.into_iter().cloned().collect()))
    }

    fn place(&self, name: &String) -> usize {
        self.0.binary_search(name).unwrap_or(0)
    }
}

impl Syntax {
    pub fn train(trees: &[Tree]) -> Result<Self> {
        let words = || trees.iter().flat_map(|tree| tree.gold);
        let (tags, functions) =
            (Classes::new(words().map(|word| &word.tag))?, Classes::new(words().map(|word| &word.function))?);
        let part = |at: usize| at * JACKKNIFE / trees.len();
        let without = |left_out| (0..trees.len()).filter(|&at| part(at) != left_out).map(|at| &trees[at]).collect();
        let taggers: Vec<_> =
            (0..=JACKKNIFE).into_par_iter().map(|left_out| train_tagger(without(left_out), &tags)).collect();
        let tagged: Vec<_> = trees
            .iter()
            .enumerate()
            .map(|(at, tree)| (tree, tag(&taggers[part(at)], tags.0.len(), &tree.words)))
            .collect();
        let (parser, labeller) = rayon::join(|| train_parser(&tagged), || train_labeller(&tagged, &functions));
        let known: BTreeSet<u64> =
            trees.iter().flat_map(|tree| &tree.words).filter(|word| word.length > 4).map(|word| word.key).collect();
        let [tags, functions] = [tags, functions].map(|classes| Strings::from_iter(classes.0));
        Ok(Self {
            tags,
            functions,
            tagger: taggers[JACKKNIFE].clone(),
            parser,
            labeller,
            known_words: known.into_iter().collect(),
        })
    }

    pub fn accuracy(&self, trees: &[Tree]) -> Accuracy {
        let check = |tree: &Tree| {
            let nodes = self.analyse(&tree.words).into_iter().zip(tree.gold).enumerate();
            let right = nodes.map(|(at, (node, gold))| {
                let is_attached = if node.head == at { tree.words.len() } else { node.head } == tree.heads[at];
                [node.tag == word_key(&gold.tag), is_attached, is_attached && node.function == word_key(&gold.function)]
            });
            right.collect::<Vec<_>>()
        };
        let right: Vec<[bool; 3]> = trees.par_iter().flat_map_iter(check).collect();
        let share = |kind: usize| right.iter().filter(|right| right[kind]).count() as f64 / right.len() as f64;
        Accuracy { tags: share(0), unlabelled: share(1), labelled: share(2) }
    }
}

/// Shuffled afresh for each epoch.
fn epochs<T>(items: &[T], epochs: usize) -> impl Iterator<Item = (usize, &T)> {
    (0..epochs).flat_map(move |epoch| {
        let mut order: Vec<_> = items.iter().map(|item| (epoch, item)).collect();
        Rng::with_seed(epoch as u64).shuffle(&mut order);
        order
    })
}

fn train_tagger(trees: Vec<&Tree>, classes: &Classes) -> Array<i8> {
    let (mut learner, mut random) = (Learner::default(), Rng::with_seed(0));
    for (_, tree) in epochs(&trees, TAGGER_EPOCHS) {
        let hide = |word: &Form| Form {
            key: if word.length > 3 && random.u8(..HIDDEN_WORDS) == 0 { 0 } else { word.key },
            ..*word
        };
        let (words, mut tags) = (tree.words.iter().map(hide).collect::<Vec<_>>(), Vec::new());
        for (at, gold) in tree.gold.iter().enumerate() {
            let features = tagger::features(&words, &tags, at);
            let (mut scores, right) = (learner.scores::<CLASSES>(&features), classes.place(&gold.tag));
            tags.push(best(&scores, 0..classes.0.len()).unwrap_or(0) as u8);
            scores[right] -= TAGGER_MARGIN;
            learner.learn(&features, right, best(&scores, 0..classes.0.len()).unwrap_or(0));
        }
    }
    learner.average(0.5)
}

fn train_parser(tagged: &[(&Tree, Vec<u8>)]) -> Array<i8> {
    let mut learner = Learner::default();
    for (epoch, (tree, tags)) in epochs(tagged, PARSER_EPOCHS) {
        let mut state = parser::State::new(&tree.words, tags);
        while let Some(least) = state.moves().map(|action| state.cost(action, &tree.heads)).min() {
            let features = state.features();
            let scores = learner.scores::<{ parser::MOVES }>(&features);
            let guess = best(&scores, state.moves()).unwrap_or(0);
            let right =
                best(&scores, state.moves().filter(|&action| state.cost(action, &tree.heads) == least)).unwrap_or(0);
            let rival = best(&scores, state.moves().filter(|&action| state.cost(action, &tree.heads) > least));
            learner.learn(
                &features,
                right,
                rival.filter(|&rival| scores[right] - scores[rival] <= PARSER_MARGIN).unwrap_or(right),
            );
            // Following its own mistakes teaches it to recover from them.
            state.apply(if epoch == 0 { right } else { guess });
        }
    }
    learner.average(5.0)
}

fn train_labeller(tagged: &[(&Tree, Vec<u8>)], classes: &Classes) -> Array<i8> {
    let mut learner = Learner::default();
    for (_, (tree, tags)) in epochs(tagged, LABELLER_EPOCHS) {
        for (at, gold) in tree.gold.iter().enumerate() {
            let features = parser::function_features(&tree.words, tags, &tree.heads, at);
            let guess = best(&learner.scores::<CLASSES>(&features), 0..classes.0.len()).unwrap_or(0);
            learner.learn(&features, classes.place(&gold.function), guess);
        }
    }
    learner.average(0.5)
}
