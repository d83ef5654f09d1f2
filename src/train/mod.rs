//! Trains every model of a project, in SurfCon's two phases.
//!
//! First the encoder and the context predictor learn, with some concepts held out. Then, with those two frozen,
//! matching and fusion learn on the held-out concepts. Last, the first phase catches up on all names.

mod curriculum;
mod ranking;
mod school;

use anyhow::Result;
use fastrand::Rng;
use serde::{Deserialize, Serialize};

use self::curriculum::{Curriculum, HeldOut};
use self::school::{School, Teacher};
use crate::eval::{self, Report};
use crate::graph::Graph;
use crate::io::Progress;
use crate::kb::Concept;
use crate::model::{Device, Pretrained, Teaches};
use crate::rank::{Models, Observed, Ranker};

/// One in so many held-out concepts is fitted on by nothing, and the report is measured on those.
const REPORTED: usize = 10;

/// How much a build does and keeps.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Budget {
    /// N-grams and words that the encoder adds rows for.
    pub encoder_features: usize,
    /// Steps of 1,024 pairs of names, at most.
    pub encoder_steps: usize,
    pub edit_features: usize,
    /// Edges kept for each term.
    pub neighbours: usize,
    /// Stored weights take the whole numbers from minus this to this.
    pub top_level: i8,
    /// Of a KB with more names, only the concepts that touch the graph are learned, and a sample of others up to this.
    pub kb_names: usize,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            encoder_features: 300_000,
            encoder_steps: 1100,
            edit_features: 1_000_000,
            neighbours: 256,
            top_level: i8::MAX,
            kb_names: 600_000,
        }
    }
}

/// What a build trains on.
pub struct Material<'a> {
    pub graph: &'a Graph,
    pub observed: Observed,
    /// The KB being extended comes first.
    pub kbs: &'a [Vec<Concept>],
    /// Pairs of names that curators have said are not synonyms.
    pub rejected: &'a [[String; 2]],
    pub start: Option<&'a Models>,
    pub pretrained: Option<Pretrained>,
    pub contexts: usize,
    pub budget: Budget,
    pub seed: u64,
}

/// The ranker, and its figures on held-out concepts where the KB had enough of them.
pub fn train(mut material: Material, device: &Device, progress: &dyn Progress) -> Result<(Ranker, Option<Report>)> {
    progress.start("names", 0);
    let mut random = Rng::with_seed(material.seed);
    let (terms, start) = (&material.graph.terms, material.start);
    let curriculum =
        Curriculum::new(terms, material.kbs, material.rejected.iter().flatten().map(String::as_str), start.is_some());
    let held = curriculum.hold_out(start.map(|start| &start.seen), &mut random);
    let lessons = curriculum.lessons_without(&held);
    let teacher = material
        .pretrained
        .as_mut()
        .map(|model| Teacher::new(model, &lessons, terms.len(), &curriculum, &mut random, progress))
        .transpose()?;
    let mut school = School::new(&material, &curriculum, teacher, &lessons, device, random.fork());
    let steps = school.steps(&lessons);
    let mut ranker = school.teach(&lessons, steps, 1.0, None, progress)?;
    if held.groups.is_empty() && held.names.is_empty() {
        ranker.find_kin(progress)?;
        return Ok((ranker, None));
    }
    let report = fit_ranking(&mut ranker, &material, &curriculum, &held, &mut random, progress)?;
    let fitted = ranker.models;
    let mut ranker = school.teach(&curriculum.lessons_with(&held), steps / 4, 0.7, Some(fitted), progress)?;
    ranker.find_kin(progress)?;
    Ok((ranker, report))
}

fn fit_ranking(
    ranker: &mut Ranker,
    material: &Material,
    curriculum: &Curriculum,
    held: &HeldOut,
    random: &mut Rng,
    progress: &dyn Progress,
) -> Result<Option<Report>> {
    let (mut fitted, mut reported) = (Vec::new(), Vec::new());
    for (at, &group) in held.groups.iter().enumerate() {
        if at % REPORTED == 0 { &mut reported } else { &mut fitted }.extend(curriculum.cases(
            group,
            &ranker.terms,
            random,
        ));
    }
    let [draft_fusion, fusion, link_fusion] = Models::untrained_fusions(&ranker.device, random);
    ranking::fit_matcher(ranker, &fitted, random, progress)?;
    let [of_new_names, of_known] =
        if fitted.is_empty() { Default::default() } else { curriculum.cases_of_names(held, &ranker.terms) };
    let kinds = [(fitted, Teaches::Calibration), (of_new_names, Teaches::Scores), (of_known, Teaches::Order)];
    let cases =
        kinds.into_iter().flat_map(|(cases, teaches)| cases.into_iter().map(move |case| (case, teaches))).collect();
    ranking::fit_fusions(ranker, cases, [draft_fusion, fusion], random, progress)?;
    if let Some(concepts) = material.kbs.first().filter(|_| !held.names.is_empty()) {
        ranking::fit_link_fusion(ranker, concepts, curriculum, held, link_fusion, random, progress)?;
    }
    (!reported.is_empty()).then(|| eval::evaluate(ranker, &reported, progress)).transpose()
}
