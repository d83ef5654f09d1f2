//! A user's text: documents, streamed from files of many formats.

mod bioc;
mod conllu;
mod dates;
mod files;
mod pubmed;
mod pubtator;
mod records;
mod stream;

use std::ops::Range;

use serde::{Deserialize, Serialize};

pub use dates::DateOrder;
pub use files::{Corpus, Reading};
pub use stream::{Spool, map_documents};

/// One note, abstract or article.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Document {
    pub id: String,
    pub text: String,
    /// A hash of the patient's id, where the file has such a column. All blank ids have one hash.
    pub patient: Option<u64>,
    /// Days since 1970.
    pub day: Option<i32>,
    /// Its file's place among the corpus's files.
    pub file: u32,
    /// Its place in that file.
    pub place: u32,
    /// Mentions that the file marks.
    pub gold: Vec<Gold>,
    /// The file's own syntax, by word.
    pub tree: Vec<Word>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gold {
    pub bytes: Range<usize>,
    pub kind: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Word {
    pub bytes: Range<usize>,
    pub tag: String,
    pub function: String,
    /// A place among the document's words. A root is its own head.
    pub head: usize,
    pub starts_sentence: bool,
}

impl Gold {
    /// NCBI Disease sorts its mentions into four classes, which all its users count as one.
    fn new(bytes: Range<usize>, kind: &str) -> Self {
        let is_disease = ["SpecificDisease", "DiseaseClass", "Modifier", "CompositeMention"].contains(&kind);
        Self { bytes, kind: if is_disease { "Disease" } else { kind }.to_owned() }
    }
}

/// Where readers put what they read.
trait Sink {
    fn document(&mut self, document: Document) -> anyhow::Result<()>;
    /// A record that cannot be read, in a file whose others can.
    fn fault(&mut self, error: anyhow::Error);
    /// A gold mention whose offsets miss its text.
    fn stray_mention(&mut self);
}

/// The bytes of `quoted`, which a file puts at `offset` in `text`. Corpora count offsets in characters or in bytes.
fn locate(text: &str, offset: usize, quoted: &str) -> Option<Range<usize>> {
    let by_characters = if text.is_ascii() { None } else { text.char_indices().nth(offset).map(|(byte, _)| byte) };
    let start = by_characters
        .into_iter()
        .chain([offset])
        .find(|&start| text.get(start..).is_some_and(|rest| rest.starts_with(quoted)))?;
    (!quoted.is_empty()).then_some(start..start + quoted.len())
}
