//! Where a public corpus uses each term. Only places are kept; sentences are read from the user's files when shown.

use anyhow::{Context, Result, bail};

use crate::corpus::{Corpus, Reading};
use crate::extract::Prose;
use crate::graph::Terms;
use crate::io::{Json, Rows, Silent, Strings};
use crate::stored_fields;
use crate::text::{fold, tidy};

/// The documents kept for each term.
pub const PLACES: usize = 3;

#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    /// The file, the document's place in it, and the first and last byte of the term in the document.
    pub at: [u32; 4],
    pub id: String,
}

/// A sentence that uses a term.
#[derive(Clone, Debug, PartialEq)]
pub struct Example {
    pub document: String,
    /// Before, of and after the term.
    pub parts: [String; 3],
}

impl Example {
    /// The document's id as a source of a synonym, where it is PubMed's. A bare number could be any note's.
    pub fn source(&self) -> Option<String> {
        let is_numbered =
            |prefix| self.document.strip_prefix(prefix).is_some_and(|digits| digits.parse::<u32>().is_ok());
        match () {
            _ if is_numbered("PMID:") => Some(self.document.clone()),
            _ => is_numbered("PMC").then(|| format!("PMCID:{}", self.document)),
        }
    }
}

#[derive(Clone)]
pub struct Evidence {
    files: Strings,
    reading: Json<Reading>,
    /// Four numbers for each place of each term.
    places: Rows<u32>,
    ids: Strings,
}
stored_fields!(Evidence { files, reading, places, ids });

impl Evidence {
    pub fn new(corpus: &Corpus, terms: &Terms, found: Vec<(&str, Vec<Place>)>) -> Self {
        let mut by_term = vec![Vec::new(); terms.len()];
        for (text, places) in found {
            terms.find(text).into_iter().for_each(|term| by_term[term as usize].clone_from(&places));
        }
        let absolute = |file: &std::path::PathBuf| std::path::absolute(file).unwrap_or_default().display().to_string();
        Self {
            files: corpus.files.iter().map(absolute).collect(),
            reading: Json(corpus.reading.clone()),
            places: by_term.iter().map(|places| Vec::from_iter(places.iter().flat_map(|place| place.at))).collect(),
            ids: by_term.iter().flatten().map(|place| &place.id).collect(),
        }
    }

    /// The sentences at a term's places, read now. `is_wanted` is asked as the reading goes on, and may end it.
    pub fn examples(&self, terms: &Terms, term: u32, is_wanted: &dyn Fn() -> bool) -> Result<Vec<Example>> {
        let ids = (self.places.span(term).start as u32 / 4..).map(|at| self.ids.get(at));
        let places: Vec<(&[u32; 4], &str)> = self.places.get(term).as_chunks().0.iter().zip(ids).collect();
        let mut examples = Vec::new();
        for places in places.chunk_by(|a, b| a.0[0] == b.0[0]) {
            let path = std::path::PathBuf::from(self.files.get(places[0].0[0]));
            let (corpus, mut left) = (Corpus::new(std::slice::from_ref(&path), &self.reading.0)?, places);
            // An error is the only way to stop a reader.
            let outcome =
                corpus.read(&Silent, &mut |document| {
                    let (&(&[_, place, start, end], id), rest) =
                        left.split_first().filter(|_| is_wanted()).context("done")?;
                    if document.place == place {
                        let bytes = start as usize..end as usize;
                        let is_there = document
                            .text
                            .get(bytes.clone())
                            .is_some_and(|text| fold(text).replace(' ', "") == fold(terms.text(term)).replace(' ', ""));
                        examples.extend(is_there.then(|| Example {
                            document: id.to_owned(),
                            parts: sentence_around(&document.text, bytes),
                        }));
                        left = rest;
                    }
                    Ok(())
                });
            if !left.is_empty() && is_wanted() {
                outcome?;
            }
        }
        if examples.is_empty() && !places.is_empty() && is_wanted() {
            bail!("the corpus has changed since the project was built");
        }
        Ok(examples)
    }
}

fn sentence_around(text: &str, bytes: std::ops::Range<usize>) -> [String; 3] {
    let prose = Prose::new(text);
    let whole = prose
        .sentences
        .iter()
        .map(|sentence| prose.bytes(sentence))
        .find(|sentence| sentence.end >= bytes.end)
        .unwrap_or(bytes.clone());
    // The bars keep the spaces next to the term.
    let part = |text: &str| {
        tidy(&format!("|{text}|"))
            .strip_prefix('|')
            .and_then(|text| text.strip_suffix('|'))
            .unwrap_or_default()
            .to_owned()
    };
    [&text[whole.start.min(bytes.start)..bytes.start], &text[bytes.clone()], &text[bytes.end..whole.end]].map(part)
}
