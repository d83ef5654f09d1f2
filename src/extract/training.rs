//! Trains an extractor, from gold mentions or from a KB's matches.

use anyhow::{Result, ensure};
use fastrand::Rng;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::clusters::Clusters;
use super::crf::{self, Schedule};
use super::features::{Groups, Lens, term_ratio_bands};
use super::gazetteer::Gazetteer;
use super::lessons::{Distant, Exercise, TERM, Types, lessons, paths_of_terms};
use super::{Extractor, Owned, Parsed, Syntax, labels};
use crate::io::{Json, Progress};
use crate::kb::Kb;

/// Word clusters are learned from so much text, and the CRF from so much of that: some five million tokens.
pub const SAMPLE_BYTES: usize = 64 << 20;
const CRF_BYTES: usize = 28 << 20;
/// From so many matched names, the L2 penalty is whole.
const MANY_NAMES: f32 = 3000.0;

#[derive(Clone, Copy, Debug)]
pub struct Training {
    pub groups: Groups,
    pub schedule: Schedule,
    pub seed: u64,
}

impl Training {
    /// `floor` is the number of owners that must share a word or feature for the model to hold it.
    pub fn for_gold(floor: u32, seed: u64) -> Self {
        let schedule = Schedule {
            l1: 0.05,
            l2: 0.5,
            iterations: 150,
            tolerance: 1e-3,
            goal: 0.0,
            least_count: 2,
            least_owners: floor,
        };
        Self { groups: Groups::ALL, schedule, seed }
    }

    pub fn for_matches(floor: u32, seed: u64) -> Self {
        let schedule = Schedule {
            l1: 0.0,
            l2: 50.0,
            iterations: 80,
            tolerance: 2e-3,
            goal: 0.0,
            least_count: 3,
            least_owners: floor,
        };
        Self { groups: Groups { identity: false, document: false, ..Groups::ALL }, schedule, seed }
    }

    /// The word clusters of texts in the order of their owners.
    pub fn clusters(&self, texts: &[Owned], progress: &dyn Progress) -> Clusters {
        Clusters::learn(texts, self.schedule.least_owners, self.seed, progress)
    }

    /// The KBs, if any, become features.
    pub fn on_gold(
        &self,
        gold: &[Owned],
        kbs: &[Kb],
        clusters: Option<Clusters>,
        progress: &dyn Progress,
    ) -> Result<Extractor> {
        let types = Types::of(gold);
        ensure!(
            !types.names.is_empty(),
            "the gold files mark no mention; give PubTator or BioC files with annotations"
        );
        let gazetteer = (!kbs.is_empty()).then(|| Gazetteer::by_kb(kbs));
        self.train(
            gold.iter().collect(),
            (clusters, gazetteer),
            &types.names,
            |text, parsed| types.exercises(text, parsed),
            progress,
        )
    }

    /// `None` where fewer than `least_names` distinct names of the KBs occur. `texts` are in the order of their owners.
    pub fn on_matches(
        &self,
        texts: &[Owned],
        kbs: &[Kb],
        least_names: usize,
        progress: &dyn Progress,
    ) -> Result<Option<Extractor>> {
        progress.start("KB matches", 0);
        let gazetteer = Gazetteer::by_lot(kbs);
        let distant = Distant::new(&gazetteer, texts);
        if distant.names < least_names.max(1) {
            return Ok(None);
        }
        let lot = |text: &Owned| Rng::with_seed(xxh3_64_with_seed(text.document.text.as_bytes(), !self.seed));
        let share = CRF_BYTES as f64 / texts.iter().map(|text| text.document.text.len()).sum::<usize>() as f64;
        let taught = texts.iter().filter(|text| lot(text).fork().f64() < share).collect();
        let knowledge = (Some(self.clusters(texts, progress)), Some(gazetteer.clone()));
        // A strong penalty keeps it from learning which unmatched words are outside. Few names would be drowned by it.
        let l2 = self.schedule.l2 * (distant.names as f32 / MANY_NAMES).clamp(0.01, 1.0);
        let training = Self { schedule: Schedule { l2, ..self.schedule }, ..*self };
        training
            .train(
                taught,
                knowledge,
                &[TERM.to_owned()],
                |text, parsed| distant.exercises(parsed, &mut lot(text)),
                progress,
            )
            .map(Some)
    }

    fn train(
        &self,
        texts: Vec<&Owned>,
        (clusters, gazetteer): (Option<Clusters>, Option<Gazetteer>),
        types: &[String],
        exercises: impl Fn(&Owned, &Parsed) -> Vec<Exercise> + Sync,
        progress: &dyn Progress,
    ) -> Result<Extractor> {
        progress.start("parsing", texts.len());
        let syntax = Syntax::embedded()?;
        let parsed =
            texts.par_iter().map(|&text| (text, Parsed::new(&text.document, syntax))).inspect(|_| progress.advance(1));
        let taught: Vec<_> = parsed.map(|(text, parsed)| (exercises(text, &parsed), parsed, text.owner)).collect();
        progress.start("CRF features", 0);
        let bands =
            term_ratio_bands(taught.iter().flat_map(|(exercises, parsed, _)| paths_of_terms(parsed, exercises)));
        let lens = Lens { groups: Json(self.groups), clusters, gazetteer, bands: Json(bands) };
        let lessons = taught
            .into_par_iter()
            .flat_map_iter(|(exercises, parsed, owner)| lessons(&lens, &parsed, exercises, owner))
            .collect();
        let (crf, _) = crf::train(lessons, labels::grammar(types.len()), self.schedule, progress);
        Ok(Extractor { types: types.iter().collect(), lens, crf })
    }
}
