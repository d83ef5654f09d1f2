//! Mentions as CRF labels. Label 0 is outside; each type then has a beginning, an inside, an end and a single token.

use super::Span;
use super::crf::{Grammar, Labels, Lattice};

pub const OUTSIDE: Labels = 1;
pub const MOST_TYPES: usize = 7;
const MOST_TOKENS: usize = 12;

/// Tokens of a sentence that the CRF takes for a mention.
#[derive(Clone, Debug, PartialEq)]
pub struct Marked {
    pub span: Span,
    pub kind: usize,
    pub probability: f32,
}

/// The labels of a type: its beginning, inside, end and single token.
fn of(kind: usize) -> [usize; 4] {
    [1, 2, 3, 4].map(|label| 4 * kind + label)
}

pub fn any_of(kind: usize) -> Labels {
    0b1111 << of(kind)[0]
}

pub fn grammar(types: usize) -> Grammar {
    let all = |which: [usize; 2]| {
        (0..types).fold(OUTSIDE, |set, kind| set | 1 << of(kind)[which[0]] | 1 << of(kind)[which[1]])
    };
    let (first, last) = (all([0, 3]), all([2, 3]));
    let next = (0..types).flat_map(|kind| [0b11 << of(kind)[1], 0b11 << of(kind)[1], first, first]);
    Grammar { first, last, next: [first].into_iter().chain(next).collect() }
}

pub fn path(tokens: usize, kind: usize) -> impl Iterator<Item = usize> {
    let [begin, inside, end, single] = of(kind);
    (0..tokens).map(move |at| [[inside, end], [begin, single]][usize::from(at == 0)][usize::from(at + 1 == tokens)])
}

pub fn mark(allowed: &mut [Labels], kind: usize) {
    let labels = path(allowed.len(), kind);
    allowed.iter_mut().zip(labels).for_each(|(allowed, label)| *allowed = 1 << label);
}

/// The mentions on the likeliest path. The lattice's paths have been summed.
pub fn best(lattice: &Lattice) -> Vec<Marked> {
    let (mut found, mut start) = (Vec::new(), 0);
    for (at, label) in lattice.best_path().into_iter().enumerate().filter(|&(_, label)| label > 0) {
        let (kind, role) = ((label - 1) / 4, (label - 1) % 4);
        start = if role == 0 || role == 3 { at } else { start };
        if role >= 2 {
            found.push(Marked {
                span: start..at + 1,
                kind,
                probability: lattice.probability(start, path(at + 1 - start, kind)) as f32,
            });
        }
    }
    found
}

/// Every span with at least this probability of being a mention. The lattice's paths have been summed.
pub fn likely(lattice: &Lattice, types: usize, least: f32) -> Vec<Marked> {
    let mut found = Vec::new();
    for (start, kind) in (0..lattice.tokens()).flat_map(|start| (0..types).map(move |kind| (start, kind))) {
        for tokens in 1..=MOST_TOKENS.min(lattice.tokens() - start) {
            let probability = lattice.probability(start, path(tokens, kind)) as f32;
            found.extend((probability >= least).then(|| Marked { span: start..start + tokens, kind, probability }));
            if (lattice.probability(start, path(tokens + 1, kind).take(tokens)) as f32) < least {
                break;
            }
        }
    }
    found
}
