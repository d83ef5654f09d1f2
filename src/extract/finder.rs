//! Everything that finds terms, run together over one document.

use anyhow::Result;

use super::misspellings::Misspellings;
use super::trie::Path;
use super::{Dictionary, Extractor, Marked, Match, Parsed, Prose, Span, Syntax, is_new};
use crate::corpus::Document;
use crate::graph::Origin;
use crate::text::{Kind, Token, is_function_word};

/// Less likely spans add too little to a term's sum to be worth keeping.
const LEAST_PROBABILITY: f32 = 0.01;
/// What being one slip from a name, or a regular variant of one, is worth by itself.
const MISSPELLING: f32 = 0.5;
const VARIANT: f32 = 0.8;
/// What being given a short form is worth by itself, and the share of its long form's confidence that a short form gets.
const LONG_FORM: f32 = 0.1;
const SHORT_FORM: f32 = 0.3;
const KNOWN_SHORT_FORM: f32 = 0.9;
/// The CRF sees two tokens at a time, and so overrates `relief of migraine` and `nausea and vomiting`.
const PHRASE: f32 = 0.25;

/// A span that is, or may be, a term.
#[derive(Clone, Debug, PartialEq)]
pub struct Find {
    pub span: Span,
    pub origin: Origin,
    pub confidence: f32,
    /// The dictionary's term that it is, stands for or is near.
    pub term: Option<u32>,
    /// The CRF's type.
    pub kind: Option<usize>,
}

pub struct Finder<'a> {
    pub dictionary: &'a Dictionary,
    pub extractor: Option<&'a Extractor>,
    misspellings: Misspellings,
    syntax: &'static Syntax,
}

impl<'a> Finder<'a> {
    pub fn new(dictionary: &'a Dictionary, extractor: Option<&'a Extractor>) -> Result<Self> {
        Ok(Self { dictionary, extractor, misspellings: Misspellings::new(dictionary), syntax: Syntax::embedded()? })
    }

    /// Every span that may be a term that the KBs lack. One span may be found in several ways.
    pub fn candidates<'d>(&self, document: &'d Document) -> (Prose<'d>, Vec<Find>) {
        let parsed = Parsed::new(document, self.syntax);
        let mut marked = self.extractor.map_or_else(Vec::new, |extractor| extractor.likely(&parsed, LEAST_PROBABILITY));
        let parts =
            |token: &Token| token.kind == Kind::Mark || is_function_word(token.key) && token.end - token.start > 1;
        for marked in marked
            .iter_mut()
            .filter(|marked| marked.span.len() > 1 && parsed.prose.tokens[marked.span.clone()].iter().any(parts))
        {
            marked.probability *= PHRASE;
        }
        let (finds, _) = self.new_terms(&parsed, marked);
        (parsed.prose, finds)
    }

    /// The KBs' names, and the likely terms that they lack, in order. A new term may hold a name within it.
    pub fn mentions<'d>(&self, document: &'d Document) -> (Prose<'d>, Vec<Find>) {
        let parsed = Parsed::new(document, self.syntax);
        let marked = self.extractor.map_or_else(Vec::new, |extractor| extractor.mentions(&parsed));
        let (mut finds, matches) = self.new_terms(&parsed, marked.clone());
        finds.retain(|find| find.origin == Origin::Crf || find.confidence >= MISSPELLING);
        let kind = |span: &Span| {
            marked.binary_search_by_key(&span.start, |marked| marked.span.start).ok().map(|at| marked[at].kind)
        };
        finds.extend(matches.into_iter().map(|found| Find {
            kind: kind(&found.span),
            span: found.span,
            origin: Origin::Kb,
            confidence: 1.0,
            term: Some(found.value),
        }));
        finds.sort_by(|a, b| {
            (a.span.start, a.span.end).cmp(&(b.span.start, b.span.end)).then(b.confidence.total_cmp(&a.confidence))
        });
        finds.dedup_by(|next, kept| {
            let is_same = next.span == kept.span;
            if is_same {
                (kept.term, kept.kind) = (kept.term.or(next.term), kept.kind.or(next.kind));
            }
            is_same
        });
        (parsed.prose, finds)
    }

    /// The mentions of a model of gold mentions, and nothing else.
    pub fn marked<'d>(&self, document: &'d Document) -> (Prose<'d>, Vec<Find>) {
        let parsed = Parsed::new(document, self.syntax);
        let marked = self.extractor.map_or_else(Vec::new, |extractor| extractor.mentions(&parsed));
        let finds = marked
            .into_iter()
            .map(|marked| Find { term: self.dictionary.spelled(&parsed.prose, &marked.span), ..marked.into() })
            .collect();
        (parsed.prose, finds)
    }

    fn new_terms(&self, parsed: &Parsed, marked: Vec<Marked>) -> (Vec<Find>, Vec<Match>) {
        let (prose, matches) = (&parsed.prose, self.dictionary.matches(&parsed.prose));
        let mut finds: Vec<Find> = marked.into_iter().map(Find::from).collect();
        let marked = finds.len();
        for definition in &parsed.definitions {
            let term = self.dictionary.spelled(prose, &definition.long);
            let from = finds[..marked].partition_point(|find| find.span.start < definition.long.start);
            let here = finds[from..marked].iter().take_while(|find| find.span.start == definition.long.start);
            let by_crf: f32 = here.filter(|find| find.span == definition.long).map(|find| find.confidence).sum();
            let confidence = if term.is_some() { 1.0 } else { by_crf + LONG_FORM * (1.0 - by_crf) };
            finds.push(Find {
                span: definition.long.clone(),
                origin: Origin::LongForm,
                confidence,
                term: None,
                kind: None,
            });
            finds.push(Find {
                span: definition.short.clone(),
                origin: Origin::Abbreviation,
                confidence: term.map_or(SHORT_FORM * confidence, |_| KNOWN_SHORT_FORM),
                term,
                kind: None,
            });
        }
        finds.extend(self.misspellings.find(prose, self.dictionary, &matches, self.syntax).into_iter().map(|near| {
            let (origin, confidence) =
                if near.is_variant { (Origin::Variant, VARIANT) } else { (Origin::Misspelling, MISSPELLING) };
            Find { span: near.span, origin, confidence, term: Some(near.term), kind: None }
        }));
        finds.retain(|find| is_new(&find.span, &matches) && is_well_formed(prose, &find.span));
        (finds, matches)
    }
}

impl From<Marked> for Find {
    fn from(marked: Marked) -> Self {
        Self {
            span: marked.span,
            origin: Origin::Crf,
            confidence: marked.probability.min(1.0),
            term: None,
            kind: Some(marked.kind),
        }
    }
}

/// A new term starts and ends with something that means something, and is no list.
fn is_well_formed(prose: &Prose, span: &Span) -> bool {
    let tokens = &prose.tokens[span.clone()];
    let (first, last, text) = (&tokens[0], &tokens[tokens.len() - 1], prose.quote(span));
    let may_end = |token: &Token| {
        token.is_alphanumeric()
            && (!is_function_word(token.key) || !token.text(prose.text).contains(char::is_lowercase))
    };
    // A heading that runs into its text says its word twice.
    let repeats = tokens.windows(2).any(|pair| pair[0].kind == Kind::Word && pair[0].key == pair[1].key);
    !repeats
        && may_end(first)
        && may_end(last)
        && !text.contains([';', ':', '='])
        && !text.contains(", ")
        && text.len() <= 200
        && Path::of_tokens(prose.text, tokens, false).is_some()
}
