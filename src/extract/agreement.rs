//! Agreement within a document: a string is a mention everywhere in it or nowhere, and a short form is what its
//! long form is.

use rustc_hash::FxHashMap;

use super::labels::Marked;
use super::trie::{Path, Trie};
use super::{Parsed, Span};

/// How much an occurrence's own probability weighs against its string's, and a long form's against its short form's.
const OWN_SHARE: f32 = 0.35;
const LONG_FORM_SHARE: f32 = 0.7;
const LEAST_PROBABILITY: f32 = 0.42;

/// Of mentions that are in order and apart, the first that ends at `end` or later.
fn ending_from(mentions: &[Marked], end: usize) -> Option<&Marked> {
    mentions.get(mentions.partition_point(|marked| marked.span.end < end))
}

/// Revises the mentions of the best path, given every span that has any real probability.
pub fn agree(parsed: &Parsed, best: Vec<Marked>, likely: &[Marked]) -> Vec<Marked> {
    let prose = &parsed.prose;
    let probabilities: FxHashMap<_, _> =
        likely.iter().chain(&best).map(|marked| ((marked.span.clone(), marked.kind), marked.probability)).collect();
    let probability = |span: &Span, kind: usize| probabilities.get(&(span.clone(), kind)).copied().unwrap_or(0.0);
    let path = |span: &Span| Path::of_tokens(prose.text, &prose.tokens[span.clone()], true);

    // Each string that was marked, with its type and how far anything beyond its own occurrences vouches for it.
    let (mut trie, mut strings) = (Trie::default(), Vec::<(usize, Option<f32>, Vec<Span>)>::new());
    let mut enter = |span: &Span, kind: usize, vouched: Option<f32>| {
        if let Some(path) = path(span) {
            let place = trie.update(&path, |known| known.unwrap_or(strings.len() as u32)) as usize;
            strings.extend((place == strings.len()).then(|| (kind, vouched, Vec::new())));
        }
    };
    for definition in &parsed.definitions {
        let long = ending_from(&best, definition.long.end)
            .filter(|marked| marked.span.end == definition.long.end && marked.span.start <= definition.long.start + 1);
        match (long, ending_from(&best, definition.short.end).filter(|marked| marked.span == definition.short)) {
            (Some(long), _) => enter(&definition.short, long.kind, Some(long.probability.max(0.9))),
            (None, Some(short)) => {
                let ends_there = (definition.long.start.saturating_sub(3)..definition.long.end)
                    .map(|start| probability(&(start..definition.long.end), short.kind));
                enter(&definition.short, short.kind, Some(ends_there.sum()));
            }
            (None, None) => {}
        }
    }
    best.iter().for_each(|marked| enter(&marked.span, marked.kind, None));
    for sentence in &prose.sentences {
        trie.starts(prose, sentence).for_each(|start| {
            trie.from(prose, sentence, start, |end, place| strings[place as usize].2.push(start..end))
        });
    }

    let is_inside = |span: &Span| {
        ending_from(&best, span.end).is_some_and(|marked| marked.span != *span && marked.span.start <= span.start)
    };
    let mut revised: Vec<Marked> = best.iter().filter(|marked| path(&marked.span).is_none()).cloned().collect();
    for (kind, vouched, mut spans) in strings {
        spans.retain(|span| !is_inside(span));
        let all = spans.iter().map(|span| probability(span, kind));
        let usual = (all.clone().sum::<f32>() / spans.len() as f32 + all.fold(0.0, f32::max)) / 2.0;
        let usual = vouched.map_or(usual, |vouched| usual + LONG_FORM_SHARE * (vouched - usual));
        revised.extend(spans.into_iter().map(|span| Marked {
            probability: usual + OWN_SHARE * (probability(&span, kind) - usual),
            span,
            kind,
        }));
    }
    revised.retain(|marked| marked.probability >= LEAST_PROBABILITY);
    revised.sort_by(|a, b| b.probability.total_cmp(&a.probability));
    let mut taken = vec![false; prose.tokens.len()];
    revised.retain(|marked| {
        let is_free = !taken[marked.span.clone()].contains(&true);
        taken[marked.span.clone()].iter_mut().for_each(|taken| *taken |= is_free);
        is_free
    });
    revised.sort_by_key(|marked| marked.span.start);
    revised
}
