//! Terms from text: a KB's names, a CRF's spans, abbreviations and near-spellings.

mod abbreviations;
mod agreement;
mod clusters;
pub mod crf;
mod dictionary;
mod features;
mod finder;
mod form;
mod gazetteer;
mod labels;
mod lessons;
mod misspellings;
mod prose;
mod sample;
mod score;
pub mod syntax;
mod training;
mod trie;

use std::path::Path as FilePath;

use anyhow::{Context, Result, ensure};

pub use clusters::Clusters;
pub use dictionary::{Dictionary, is_new};
pub use features::Groups;
pub use finder::{Find, Finder};
pub use form::Form;
pub use labels::Marked;
pub use prose::{Parsed, Prose, Span};
pub use sample::{Owned, Sample};
pub use score::Agreement;
pub use syntax::{Node, Syntax};
pub use training::{SAMPLE_BYTES, Training};
pub use trie::{Match, Path, Trie};

use self::crf::{Crf, Features, Lattice};
use self::features::{Lens, Reader};
use crate::io::{ArrayReader, Stored, Strings, to_bytes, write_atomically};
use crate::stored_fields;
use crate::text::is_balanced;

/// A trained CRF, with all that it reads its features from.
#[derive(Clone)]
pub struct Extractor {
    types: Strings,
    lens: Lens,
    crf: Crf,
}
stored_fields!(Extractor { types, lens, crf });

impl Extractor {
    /// Its name within a model's file holds the format's version.
    const PART: &str = "extractor-1";

    /// Finds diseases and chemicals. `examples/make_assets.rs` trains it.
    pub fn embedded() -> Result<Self> {
        Self::unpack(include_bytes!("../../assets/extractor.safetensors.zst"))
    }

    pub fn read(path: &FilePath) -> Result<Self> {
        let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        Self::unpack(&bytes)
            .with_context(|| format!("{} is damaged, or is no model of this surfcon's `extract train`", path.display()))
    }

    fn unpack(bytes: &[u8]) -> Result<Self> {
        let extractor = Self::load(Self::PART, &ArrayReader::from_zstd(bytes)?)?;
        ensure!(!extractor.types.is_empty(), "it has no type of mention");
        Ok(extractor)
    }

    pub fn write(&self, path: &FilePath, level: i32) -> Result<()> {
        write_atomically(path, |out| Ok(out.write_all(&crate::io::compress(&to_bytes(Self::PART, self)?, level)?)?))
    }

    pub fn kind(&self, kind: usize) -> &str {
        self.types.get(kind as u32)
    }

    /// Whether it learned from gold mentions, and so judges the KBs' own names too.
    pub fn is_gold(&self) -> bool {
        self.lens.groups.0.identity
    }

    pub fn feature_count(&self) -> usize {
        self.crf.feature_count()
    }

    /// A document's mentions, in order and apart.
    pub fn mentions(&self, parsed: &Parsed) -> Vec<Marked> {
        let [best, likely] =
            self.decode(parsed, |lattice| [labels::best(lattice), labels::likely(lattice, self.types.len(), 0.02)]);
        if self.lens.groups.0.document { agreement::agree(parsed, best, &likely) } else { best }
    }

    /// Every span with at least this probability of being a mention, in the order of their starts.
    pub fn likely(&self, parsed: &Parsed, least: f32) -> Vec<Marked> {
        let [likely] = self.decode(parsed, |lattice| [labels::likely(lattice, self.types.len(), least)]);
        likely
    }

    fn decode<const N: usize>(
        &self,
        parsed: &Parsed,
        spans: impl Fn(&Lattice) -> [Vec<Marked>; N],
    ) -> [Vec<Marked>; N] {
        let (reader, mut lattice, mut features) =
            (Reader::new(&self.lens, parsed), self.crf.lattice(), Features::default());
        let mut found = [const { Vec::new() }; N];
        for sentence in &parsed.prose.sentences {
            features.clear();
            reader.read(sentence, sentence, 0, &mut features);
            self.crf.score(&features, &mut lattice);
            lattice.sum_paths(|_| !0);
            for (found, spans) in found.iter_mut().zip(spans(&lattice)) {
                let placed = spans.into_iter().map(|marked| Marked {
                    span: sentence.start + marked.span.start..sentence.start + marked.span.end,
                    ..marked
                });
                found.extend(placed.filter(|marked| is_balanced(parsed.prose.quote(&marked.span))));
            }
        }
        found
    }
}
