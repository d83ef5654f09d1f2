//! From a corpus to a graph that holds nothing under the privacy floor.

mod counter;
mod discovery;
mod evidence;
mod harvest;
mod pairs;
pub mod parts;
mod rules;
pub mod share;
mod tally;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

pub use evidence::{Evidence, Example};
pub use harvest::{Harvest, Summary};
pub use rules::{Census, Policy, Rules, Window};

use self::counter::Lexicon;
use self::tally::Tally;
use crate::corpus::{Corpus, Spool};
use crate::extract::{Dictionary, Extractor, Finder, SAMPLE_BYTES, Sample, Training};
use crate::io::Progress;
use crate::kb::Kb;

/// With fewer of the KBs' names in the text, the embedded CRF finds more than a new one would.
const LEAST_NAMES: usize = 300;

/// Which CRF finds new terms.
pub enum Crf {
    /// One trained on this corpus's KB matches, or the embedded one where those are too few.
    Trained,
    /// One trained on this corpus's KB matches, however few.
    FromScratch,
    Given(Box<Extractor>),
}

pub struct Job<'a> {
    pub paths: &'a [PathBuf],
    pub rules: &'a Rules,
    pub kbs: &'a [Kb],
    pub crf: Crf,
    /// For a graph that is to be shared: the terms that a steward has approved.
    pub approved: Option<&'a [String]>,
    pub seed: u64,
}

impl Job<'_> {
    /// The corpus, the rules in force for it, and the KBs' names.
    fn prepare(&self) -> Result<(Corpus, Policy, Dictionary)> {
        let corpus = Corpus::new(self.paths, &self.rules.reading)?;
        let (policy, dictionary) = (self.rules.policy(&corpus)?, Dictionary::new(self.kbs));
        let needs_kb = self.rules.kb_only || matches!(self.crf, Crf::FromScratch);
        ensure!(
            !needs_kb || !dictionary.is_empty() || self.approved.is_some_and(|terms| !terms.is_empty()),
            "nothing says what a term is; give --kb"
        );
        Ok((corpus.with_dates(policy.reads_dates()), policy, dictionary))
    }

    pub fn run(self, progress: &dyn Progress) -> Result<Harvest> {
        let (corpus, policy, dictionary) = self.prepare()?;
        let Self { rules, kbs, crf, approved, seed, .. } = self;
        let (lexicon, extractor, counts, census);
        if rules.kb_only {
            progress.start("counting", 0);
            (lexicon, extractor) = (Lexicon::new(&dictionary, Vec::new(), approved.unwrap_or_default()), None);
            (counts, census) =
                counter::count(|visit| policy.read(&corpus, progress, visit), &lexicon, &policy, progress)?;
        } else {
            progress.start("reading the text", 0);
            let (mut spool, mut sample) = (Spool::default(), Sample::new(SAMPLE_BYTES, seed));
            let needs_sample = !matches!(crf, Crf::Given(_));
            census = policy.read(&corpus, progress, &mut |document| {
                spool.push(&document)?;
                if needs_sample {
                    let owner = policy.owner(&document);
                    sample.offer(document, owner);
                }
                Ok(())
            })?;
            extractor = crf.resolve(sample, kbs, Training::for_matches(policy.model_floor(), seed), progress)?;
            progress.start("new terms", spool.bytes);
            let found = discovery::discover(
                |visit| spool.read(visit),
                &Finder::new(&dictionary, extractor.as_ref())?,
                progress,
            )?;
            lexicon = Lexicon::new(&dictionary, discovery::shortlist(found, &policy), approved.unwrap_or_default());
            progress.start("counting", spool.bytes);
            (counts, ()) = counter::count(|visit| spool.read(visit), &lexicon, &policy, progress)?;
        }
        progress.start("edges", 0);
        let edges = |kept: &[u32]| {
            counts.tally.windows.edges(kept, policy.edge_floor, |[a, b], windows, _| (a, b, windows as f32))
        };
        let mut harvest = Harvest::new(&lexicon, &counts, policy, census, approved.is_some(), edges)?;
        (harvest.extractor, harvest.corpus) =
            (extractor, Some(corpus).filter(|corpus| corpus.files.iter().all(|file| file.is_file())));
        Ok(harvest)
    }
}

impl Crf {
    pub fn choose(model: Option<&Path>, from_scratch: bool) -> Result<Self> {
        Ok(match model {
            Some(path) => Self::Given(Box::new(Extractor::read(path)?)),
            None if from_scratch => Self::FromScratch,
            None => Self::Trained,
        })
    }

    fn resolve(
        self,
        sample: Sample,
        kbs: &[Kb],
        training: Training,
        progress: &dyn Progress,
    ) -> Result<Option<Extractor>> {
        match self {
            Self::Given(extractor) => Ok(Some(*extractor)),
            Self::FromScratch => {
                Ok(training.on_matches(&sample.into_texts(), kbs, 1, progress)?.filter(|crf| crf.feature_count() > 0))
            }
            Self::Trained => training
                .on_matches(&sample.into_texts(), kbs, LEAST_NAMES, progress)?
                .map_or_else(Extractor::embedded, Ok)
                .map(Some),
        }
    }
}
