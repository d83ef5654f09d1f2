//! A project: building it, opening it, and the calls that the commands and the TUI share.

mod build;
mod demo;
mod examples;
mod exporting;
mod files;
mod hub;
mod inputs;
mod lessons;
mod manifest;
mod neighbours;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result};
use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;

pub use build::build;
pub use demo::pack as pack_demo;
pub use hub::locate as locate_encoder;
pub use inputs::BuildOptions;
pub use manifest::{Input, Manifest, Recipe, Start};
pub use neighbours::{Neighbour, Neighbourhood};

use self::files::Mapped;
use crate::count::Evidence;
use crate::curate::queue::{Queue, Shortlist};
use crate::curate::{ConceptRef, Ledger, Store};
use crate::extract::Extractor;
use crate::graph::{Term, Terms};
use crate::io::{Progress, Stored};
use crate::kb::Kb;
use crate::math::top_k;
use crate::model::{Device, Scores};
use crate::rank::{Explanation, Index, LinkIndex, Linker, Ranker};
use crate::text::checked_term;

/// A graph term that may be a synonym of a query.
#[derive(Clone, Debug, PartialEq)]
pub struct Suggestion {
    pub term: String,
    /// How often the term was seen.
    pub count: u64,
    pub scores: Scores,
}

/// A concept that a query may name.
#[derive(Clone, Debug, PartialEq)]
pub struct Linked {
    pub concept: ConceptRef,
    /// The concept's name that is most like the query.
    pub name: String,
    pub scores: Scores,
}

/// A project's terms, KB and decisions. It opens at once, and needs no device.
#[derive(Clone)]
pub struct Project {
    /// `None` for the demo.
    folder: Option<PathBuf>,
    /// `None` where the user has no data folder for the demo's.
    decisions: Option<PathBuf>,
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
        let (terms, kb) =
            (files::read(folder, &manifest, files::TERMS)?, files::read(folder, &manifest, &files::kb(0))?);
        Ok(Self { folder: Some(folder.to_owned()), decisions: None, manifest, terms, kb }.with_decisions_in(folder))
    }

    /// The project that comes with the program.
    pub fn demo() -> Result<Self> {
        Ok(Self {
            folder: None,
            decisions: demo::decisions(),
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
            .chain(self.decisions.clone())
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
            false => Ledger::new(Store::open(Path::new(":memory:"))?, self.kb.clone(), self.terms.clone(), ""),
        }
    }

    /// Graph terms that `typed` may be the beginning or an abridgement of, best first.
    pub fn complete(&self, typed: &str, top: usize) -> Vec<String> {
        // The matcher is slow, so it sees only the commonest of the terms that hold the letters in order.
        const MATCHED: usize = 300;
        let (typed, matcher) = (typed.trim().to_lowercase(), SkimMatcherV2::default().ignore_case());
        let holds = |text: &str| {
            let mut letters = text.bytes().map(|byte| byte.to_ascii_lowercase());
            typed.bytes().filter(u8::is_ascii).all(|wanted| letters.any(|letter| letter == wanted))
        };
        let starts = |text: &str| text.get(..typed.len()).is_some_and(|start| start.eq_ignore_ascii_case(&typed));
        let terms = self.terms.texts().iter().zip(0..);
        let likely = terms
            .clone()
            .filter(|(text, _)| starts(text))
            .take(MATCHED)
            .chain(terms.filter(|(text, _)| !starts(text) && holds(text)).take(MATCHED));
        let scored = likely.filter_map(|(text, term)| {
            Some((term, matcher.fuzzy_match(text, &typed)? as f32 + 16.0 * f32::from(starts(text))))
        });
        let own = self.terms.find(&typed);
        top_k(scored.filter(|&(term, _)| Some(term) != own), top)
            .into_iter()
            .map(|(term, _)| self.terms.text(term).to_owned())
            .collect()
    }

    fn part<T: Stored>(&self, part: &str) -> Result<T> {
        self.folder.as_ref().map_or_else(|| demo::part(part), |folder| files::read(folder, &self.manifest, part))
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
        let (models, (observed, associations)) = (models?, rest?);
        let (index, link_index) = match &self.folder {
            Some(folder) => (self.part(files::INDEX)?, Some(Mapped::open(folder, &self.manifest, files::LINK_INDEX)?)),
            None => (Index::new(&self.terms, &observed, &models, &associations)?, None),
        };
        let ranker = Ranker::new(self.terms.clone(), observed, &models, associations, index, device);
        Ok(Engine { ranker, kb: self.kb.clone(), link_index, linker: OnceLock::new() })
    }
}

/// A project's models, ready to answer.
pub struct Engine {
    pub ranker: Ranker,
    kb: Kb,
    link_index: Option<Mapped>,
    linker: OnceLock<Linker>,
}

impl Engine {
    /// For each query, the `top` likeliest synonyms among the graph's terms.
    pub fn suggest<S: AsRef<str>>(&self, queries: &[S], top: usize) -> Result<Vec<Vec<Suggestion>>> {
        let terms = &self.ranker.terms;
        self.ranker.map_queries(&checked(queries)?, |_, query| {
            let found = self.ranker.suggest(&query, top)?.into_iter();
            Ok(found
                .map(|(term, scores)| Suggestion {
                    term: terms.text(term).to_owned(),
                    count: terms.count(term) as u64,
                    scores,
                })
                .collect())
        })
    }

    /// All that lies behind the score that `suggest` gives this pair. Neither need be a graph term.
    pub fn explain(&self, query: &str, candidate: &str) -> Result<Explanation> {
        self.ranker.explain(&checked_term(query)?, &checked_term(candidate)?)
    }

    /// For each query, the `top` likeliest concepts of the KB.
    pub fn link<S: AsRef<str>>(&self, queries: &[S], top: usize) -> Result<Vec<Vec<Linked>>> {
        let describe = |link: crate::rank::Link| Linked {
            concept: ConceptRef::of(&self.kb, link.concept),
            name: self.kb.name(link.name).to_owned(),
            scores: link.scores,
        };
        Ok(self
            .linker()?
            .link(&self.ranker, &checked(queries)?, top)?
            .into_iter()
            .map(|links| links.into_iter().map(describe).collect())
            .collect())
    }

    /// The name of a concept that the graph holds likeliest to be a term's synonym, if any is at all likely.
    pub fn witness(&self, term: &str, concept: u32) -> Option<&str> {
        let (terms, kb) = (&self.ranker.terms, &self.kb);
        let names =
            |&(other, _): &(u32, f32)| kb.spelled(terms.text(other)).iter().any(|&name| kb.concept_of(name) == concept);
        top_k(self.ranker.kin(terms.find(term)?).filter(names), 1).first().map(|&(other, _)| terms.text(other))
    }

    /// As [`Project::queue`], of a user's own terms.
    pub fn queue_of(&self, terms: &[Term], progress: &dyn Progress) -> Result<Queue> {
        Ok(Queue::new(
            Shortlist::new(terms, &self.kb, self.linker()?, &self.ranker, progress)?,
            &self.kb,
            &self.ranker.terms,
        ))
    }

    fn linker(&self) -> Result<&Linker> {
        if let Some(linker) = self.linker.get() {
            return Ok(linker);
        }
        let index = self
            .link_index
            .as_ref()
            .map_or_else(|| LinkIndex::new(&self.kb, &self.ranker.models.encoder), Mapped::load)?;
        Ok(self.linker.get_or_init(|| Linker::new(self.kb.clone(), index, &self.ranker)))
    }
}

fn checked<S: AsRef<str>>(queries: &[S]) -> Result<Vec<String>> {
    queries.iter().map(|query| checked_term(query.as_ref())).collect()
}
