//! A project: building it, opening it, and the calls that the commands and the TUI share.

mod build;
mod demo;
mod engine;
mod examples;
mod exporting;
mod files;
mod hub;
mod inputs;
mod lessons;
mod manifest;
mod neighbours;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;

pub use build::build;
pub use demo::pack as pack_demo;
pub use engine::{Engine, Linked, Suggestion};
pub use hub::locate as locate_encoder;
pub use inputs::BuildOptions;
pub use manifest::{Input, Manifest, Recipe, Start};
pub use neighbours::{Neighbour, Neighbourhood};

use self::files::Mapped;
use crate::count::Evidence;
use crate::curate::queue::Queue;
use crate::curate::{Ledger, Store};
use crate::extract::Extractor;
use crate::graph::Terms;
use crate::io::Stored;
use crate::kb::Kb;
use crate::math::{Effort, top_k};
use crate::model::Device;
use crate::rank::{Associations, Index, Models, Observed, Ranker};

/// A project's terms, KB and decisions. It opens at once, and needs no device.
#[derive(Clone)]
pub struct Project {
    /// `None` for the demo.
    folder: Option<PathBuf>,
    /// `None` where the user has no data folder for the demo's.
    decisions: Option<PathBuf>,
    /// Mapped on opening, so that a rebuild takes nothing away. One that cannot be is missing.
    parts: Arc<BTreeMap<String, Mapped>>,
    pub manifest: Manifest,
    pub terms: Terms,
    pub kb: Kb,
}

impl Project {
    pub fn exists(folder: &Path) -> bool {
        folder.join(manifest::FILE).exists()
    }

    pub fn open(folder: &Path) -> Result<Self> {
        let manifest = Manifest::read(folder)?;
        let map = |part: &String| Some((part.clone(), Mapped::open(folder, &manifest, part).ok()?));
        let parts: BTreeMap<_, _> = manifest.files.keys().filter_map(map).collect();
        if parts.len() < manifest.files.len() && Manifest::read(folder)?.build != manifest.build {
            return Self::open(folder);
        }
        let (terms, kb) = (Terms::new(&[]), Kb::new(&Default::default()));
        let bare =
            Self { folder: Some(folder.to_owned()), decisions: None, parts: Arc::new(parts), manifest, terms, kb };
        Ok(Self { terms: bare.part(files::TERMS)?, kb: bare.part(&files::kb(0))?, ..bare }.with_decisions_in(folder))
    }

    /// Whether a build has finished since this was opened. It still answers as it did.
    pub fn is_rebuilt(&self) -> bool {
        let is_other = |folder| Manifest::read(folder).is_ok_and(|now| now.build != self.manifest.build);
        self.folder().is_some_and(is_other)
    }

    /// The project that comes with the program.
    pub fn demo() -> Result<Self> {
        Ok(Self {
            folder: None,
            decisions: demo::decisions(),
            parts: Arc::default(),
            manifest: demo::manifest()?,
            terms: demo::part(files::TERMS)?,
            kb: demo::part(&files::kb(0))?,
        })
    }

    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    /// Whether `path` is one of the project's inputs, or a file that the project itself keeps.
    pub fn owns(&self, path: &Path) -> bool {
        let (Ok(path), recipe) = (path.canonicalize(), &self.manifest.recipe) else { return false };
        let inputs = recipe.inputs().map(|input| input.path.clone());
        let inputs = inputs.chain(recipe.kbs.iter().flat_map(|kb| crate::kb::files_of(&kb.path).unwrap_or_default()));
        let own = self.folder.iter().flat_map(|folder| [manifest::FILE, files::BUILDS].map(|name| folder.join(name)));
        inputs
            .chain(own)
            .chain(self.decisions.iter().flat_map(|path| [path.clone(), Store::spare(path)]))
            .filter_map(|kept| kept.canonicalize().ok())
            .any(|kept| path.starts_with(kept))
    }

    pub fn with_decisions_in(self, folder: &Path) -> Self {
        Self { decisions: Some(folder.join(files::DECISIONS)), ..self }
    }

    /// The decisions, to be added to in the name of `curator`.
    pub fn ledger(&self, curator: &str) -> Result<Ledger> {
        let path = self.decisions.as_ref().context("there is no folder for the demo's decisions; set SURFCON_DATA")?;
        Ledger::new(Store::open(path)?, self.kb.clone(), self.terms.clone(), curator)
    }

    /// The decisions, for reading only. This creates no file.
    pub fn decisions(&self) -> Result<Ledger> {
        match self.decisions.as_ref().is_some_and(|path| path.exists()) {
            true => self.ledger(""),
            false => Ledger::new(Store::in_memory()?, self.kb.clone(), self.terms.clone(), ""),
        }
    }

    /// Graph terms that `typed` may be the beginning or an abridgement of, best first.
    pub fn complete(&self, typed: &str, top: usize) -> Vec<String> {
        // The matcher is slow, so it sees only the commonest of the terms that hold the letters in order.
        const MATCHED: usize = 300;
        // Nobody abridges a term that is rarer than so many others.
        const ABRIDGED: usize = 100_000;
        let (typed, matcher) = (typed.trim().to_lowercase(), SkimMatcherV2::default().ignore_case());
        let starts =
            |text: &[u8]| text.get(..typed.len()).is_some_and(|start| start.eq_ignore_ascii_case(typed.as_bytes()));
        let holds = |text: &[u8]| {
            let mut letters = text.iter().map(u8::to_ascii_lowercase);
            typed.bytes().filter(u8::is_ascii).all(|wanted| letters.any(|letter| letter == wanted))
        };
        let terms = self.terms.texts().bytes().zip(0..);
        let abridged = terms.clone().take(ABRIDGED).filter(|(text, _)| !starts(text) && holds(text));
        let likely = terms.filter(|(text, _)| starts(text)).take(MATCHED).chain(abridged.take(MATCHED));
        let scored = likely.filter_map(|(text, term)| {
            Some((term, matcher.fuzzy_match(self.terms.text(term), &typed)? as f32 + 16.0 * f32::from(starts(text))))
        });
        let own = self.terms.find(&typed);
        top_k(scored.filter(|&(term, _)| Some(term) != own), top)
            .into_iter()
            .map(|(term, _)| self.terms.text(term).to_owned())
            .collect()
    }

    fn part<T: Stored>(&self, part: &str) -> Result<T> {
        self.folder().map_or_else(|| demo::part(part), |folder| self.mapped(folder, part)?.load())
    }

    /// A part that is missing is tried again, for its error.
    fn mapped(&self, folder: &Path, part: &str) -> Result<Mapped> {
        self.parts.get(part).cloned().map_or_else(|| Mapped::open(folder, &self.manifest, part), Ok)
    }

    /// The KB being extended, and then the others.
    pub fn kbs(&self) -> Result<Vec<Kb>> {
        let further = (1..).map(files::kb).take_while(|part| self.manifest.files.contains_key(part));
        [Ok(self.kb.clone())].into_iter().chain(further.map(|part| self.part(&part))).collect()
    }

    /// The CRF that found the project's terms, or else the embedded one.
    pub fn extractor(&self) -> Result<Extractor> {
        self.optional_part(files::EXTRACTOR)?.map_or_else(Extractor::embedded, Ok)
    }

    pub fn has_evidence(&self) -> bool {
        self.manifest.files.contains_key(files::EVIDENCE)
    }

    /// Where the terms stand, if they were counted from public text.
    pub fn evidence(&self) -> Result<Option<Evidence>> {
        self.optional_part(files::EVIDENCE)
    }

    /// The graph's terms that the KB lacks, before any decision is taken into account.
    pub fn queue(&self) -> Result<Queue> {
        Ok(Queue::new(self.part(files::SHORTLIST)?, &self.kb, &self.terms))
    }

    fn optional_part<T: Stored>(&self, part: &str) -> Result<Option<T>> {
        self.manifest.files.contains_key(part).then(|| self.part(part)).transpose()
    }

    /// Loads the models onto a device.
    pub fn engine(&self, device: &Device) -> Result<Engine> {
        let (models, rest) = rayon::join(
            || self.part(files::MODELS),
            || anyhow::Ok((self.part(files::OBSERVED)?, self.part(files::ASSOCIATIONS)?)),
        );
        let (models, (observed, associations)): (Models, (Observed, Associations)) = (models?, rest?);
        let (index, link_index) = match &self.folder {
            Some(folder) => (self.part(files::INDEX)?, Some(self.mapped(folder, files::LINK_INDEX)?)),
            None => (Index::new(&self.terms, &observed, &models.encoder)?.with_contexts(&associations.contexts), None),
        };
        let (terms, effort) = (self.terms.clone(), Effort::default());
        let ranker = Ranker { terms, observed, models, associations, index, device: Device::cpu(), effort };
        Ok(Engine::new(ranker, device, self.kb.clone(), link_index))
    }
}
