//! A document taken apart: first into tokens and sentences, and then, for the CRF, into trees.

use std::ops::Range;

use super::abbreviations::{Definition, definitions};
use super::{Form, Node, Syntax};
use crate::corpus::Document;
use crate::text::{Token, sentences, tokenise, word_key};

/// Places among a document's tokens.
pub type Span = Range<usize>;

pub struct Prose<'a> {
    pub text: &'a str,
    pub tokens: Vec<Token>,
    pub sentences: Vec<Span>,
}

impl<'a> Prose<'a> {
    pub fn new(text: &'a str) -> Self {
        let tokens = tokenise(text);
        Self { text, sentences: sentences(text, &tokens), tokens }
    }

    pub fn bytes(&self, span: &Span) -> Range<usize> {
        self.tokens[span.start].start as usize..self.tokens[span.end - 1].end as usize
    }

    pub fn quote(&self, span: &Span) -> &'a str {
        &self.text[self.bytes(span)]
    }

    /// The tokens that some bytes touch.
    pub fn span(&self, bytes: &Range<usize>) -> Span {
        let start = self.tokens.partition_point(|token| token.end as usize <= bytes.start);
        start..self.tokens.partition_point(|token| (token.start as usize) < bytes.end).max(start)
    }
}

pub struct Parsed<'a> {
    pub prose: Prose<'a>,
    pub forms: Vec<Form>,
    pub nodes: Vec<Node>,
    pub definitions: Vec<Definition>,
}

impl<'a> Parsed<'a> {
    /// A document that brings its own trees keeps them.
    pub fn new(document: &'a Document, syntax: &Syntax) -> Self {
        let prose = Prose::new(&document.text);
        let forms: Vec<Form> = prose.tokens.iter().map(|token| Form::new(token.text(prose.text), token.key)).collect();
        let nodes = match document.tree.is_empty() {
            true => prose.sentences.iter().flat_map(|sentence| syntax.analyse(&forms[sentence.clone()])).collect(),
            false => given_nodes(document, &prose),
        };
        Self { definitions: definitions(&prose), prose, forms, nodes }
    }
}

/// The file's words need not be our tokens. A word of several stands at its last, and the others hang from that.
fn given_nodes(document: &Document, prose: &Prose) -> Vec<Node> {
    let words = &document.tree;
    let last_token = |word: usize| prose.span(&words[word].bytes).end.saturating_sub(1);
    let node = |sentence: &Span, at: usize| {
        let word = words.partition_point(|word| word.bytes.end <= prose.tokens[at].start as usize).min(words.len() - 1);
        let head = if last_token(word) == at { last_token(words[word].head) } else { last_token(word) };
        let head = if sentence.contains(&head) { head } else { at };
        Node { tag: word_key(&words[word].tag), function: word_key(&words[word].function), head: head - sentence.start }
    };
    prose.sentences.iter().flat_map(|sentence| sentence.clone().map(move |at| node(sentence, at))).collect()
}
