//! The first phase: the encoder, the wording network and the context predictor.

use anyhow::Result;
use fastrand::Rng;

use super::Material;
use super::curriculum::{Curriculum, NAMES_WEIGHED};
use crate::graph::Sparse;
use crate::io::Progress;
use crate::math::{Effort, Quantised, Space, Vectors};
use crate::model::{
    Device, EncoderLearner, Lessons, Matcher, PredictorLearner, Pretrained, Targets, edits, encoder, mine_examples,
};
use crate::rank::{Index, Models, Ranker, SeenNames};

/// The names of each concept that a pretrained encoder reads.
const PRETRAINED_NAMES: usize = 8;
/// The names that a pretrained encoder reads: about five minutes' work for MiniLM on two cores.
const MOST_PRETRAINED_TEXTS: usize = 300_000;

/// A pretrained encoder's vectors, which the n-gram encoder learns to predict.
pub struct Teacher {
    /// Places in the curriculum's texts. The graph's terms come first.
    texts: Vec<u32>,
    vectors: Quantised,
}

impl Teacher {
    pub fn new(
        model: &mut Pretrained,
        lessons: &Lessons,
        terms: usize,
        curriculum: &Curriculum,
        random: &mut Rng,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let mut groups = lessons.groups.clone();
        random.shuffle(&mut groups);
        groups.sort_by_key(|group| !curriculum.in_graph(group));
        let (mut texts, mut places) = (Vec::from_iter(0..terms as u32), rustc_hash::FxHashMap::default());
        groups.retain_mut(|group| {
            let room = texts.len() < terms + MOST_PRETRAINED_TEXTS && group.names.len() > 1;
            if room {
                group.names = random.choose_multiple(group.names.iter().copied(), PRETRAINED_NAMES);
                for name in group.names.iter_mut().filter(|name| **name as usize >= terms) {
                    *name = *places.entry(*name).or_insert_with(|| {
                        texts.push(*name);
                        texts.len() as u32 - 1
                    });
                }
            }
            room
        });
        let strings: Vec<String> = texts.iter().map(|&text| lessons.texts[text as usize].clone()).collect();
        Ok(Self {
            vectors: Quantised::new(&model.adapt(&Lessons { texts: &strings, groups }, random, progress)?),
            texts,
        })
    }
}

/// The first phase's models while they learn.
pub struct School<'a> {
    material: &'a Material<'a>,
    curriculum: &'a Curriculum,
    teacher: Option<Teacher>,
    ppmi: Sparse,
    features: Quantised,
    encoder: EncoderLearner,
    predictor: PredictorLearner,
    device: Device,
    random: Rng,
}

impl<'a> School<'a> {
    pub fn new(
        material: &'a Material,
        curriculum: &'a Curriculum,
        teacher: Option<Teacher>,
        lessons: &Lessons,
        device: &Device,
        mut random: Rng,
    ) -> Self {
        let features = material.observed.features.normalised();
        let start = material.start.map(|start| &start.encoder);
        Self {
            ppmi: material.observed.chance.weigh(&material.graph.edges),
            encoder: EncoderLearner::new(
                lessons,
                features.rows(),
                start,
                material.budget.encoder_features,
                device,
                random.fork(),
            ),
            predictor: PredictorLearner::new(&features, encoder::WIDTH, device, random.fork()),
            device: device.clone(),
            material,
            curriculum,
            teacher,
            features,
            random,
        }
    }

    /// A seeded encoder takes only the steps that its KB calls for. A new one takes enough to learn spelling.
    pub fn steps(&self, lessons: &Lessons) -> usize {
        let pairs: usize = lessons.groups.iter().map(|group| group.names.len().min(NAMES_WEIGHED)).sum();
        let steps =
            (pairs / 80).clamp(if self.material.start.is_some() { 0 } else { 100 }, self.material.budget.encoder_steps);
        // A teacher has more to teach.
        if self.teacher.is_some() { 2 * steps } else { steps }
    }

    /// Trains further, and gives a ranker with the models of `earlier` for the second phase.
    pub fn teach(
        &mut self,
        lessons: &Lessons,
        steps: usize,
        vigour: f32,
        earlier: Option<Models>,
        progress: &dyn Progress,
    ) -> Result<Ranker> {
        let Material { graph, observed, start, budget, .. } = self.material;
        // The second phase has many small steps, and most of their work is on strings.
        let (terms, cpu) = (Vec::from_iter(0..graph.terms.len() as u32), Device::cpu());
        let of_graph = Targets { texts: &terms, vectors: &self.features, weight: 0.3, batch: 256 };
        let of_teacher = self.teacher.as_ref().map(|teacher| Targets {
            texts: &teacher.texts,
            vectors: &teacher.vectors,
            weight: 1.0,
            batch: 512,
        });
        let targets: Vec<_> =
            [of_graph].into_iter().chain(of_teacher).filter(|targets| !targets.texts.is_empty()).collect();
        // A few steps at full rate would only shake a seed.
        let vigour = vigour * if start.is_some() { (steps as f32 / 500.0).clamp(0.1, 1.0) } else { 1.0 };
        // Near misses can be found only once the encoder knows what is near.
        let warm_up = if earlier.is_some() || start.is_some() { 0 } else { steps / 6 };
        progress.start("encoder warm-up", warm_up);
        self.encoder.train(lessons, &[], &targets, warm_up, vigour, progress)?;
        progress.start("near misses", 0);
        let mut examples = mine_examples(lessons, &self.encoder.freeze(i8::MAX).on(&cpu), &mut self.random)?;
        let place = |text| self.curriculum.place(text);
        examples.extend(self.material.rejected.iter().filter_map(|[a, b]| Some(([place(a)?, place(b)?], false))));
        progress.start("encoder", steps - warm_up);
        self.encoder.train(lessons, &examples, &targets, steps - warm_up, vigour, progress)?;
        let encoder = self.encoder.freeze(budget.top_level);

        progress.start("term vectors", 0);
        let index = Index::new(&graph.terms, observed, &encoder)?;
        self.predictor.train(
            &index.vectors.vectors,
            &self.ppmi,
            observed.chance.noise(),
            if earlier.is_some() { 4 } else { 12 },
            progress,
        )?;
        let edits = edits::train(
            lessons.texts,
            &examples,
            start.map(|start| &start.edits),
            budget.edit_features,
            &self.device,
            &mut self.random,
            progress,
        )?;

        let [draft_fusion, fusion, link_fusion] = match (&earlier, start) {
            (Some(models), _) => [&models.draft_fusion, &models.fusion, &models.link_fusion].map(Clone::clone),
            (None, Some(start)) => {
                // In a graph of fifty terms everything is a neighbour. From 5,000, edges mean what they meant to the seed.
                let trust = ((terms.len() as f32 / 50.0).log10() / 2.0).clamp(0.0, 1.0);
                [
                    start.draft_fusion.trusting_context(trust),
                    start.fusion.trusting_context(trust),
                    start.link_fusion.clone(),
                ]
            }
            (None, None) => Models::untrained_fusions(&cpu, &mut self.random),
        };
        let taught = lessons.groups.iter().filter(|group| group.names.len() > 1).flat_map(|group| &group.names);
        let models = Models {
            pretrained: self.material.pretrained.clone(),
            predictor: self.predictor.freeze(budget.top_level).on(&cpu),
            matcher: earlier.map_or_else(|| Matcher::new(self.features.width(), &cpu), |models| models.matcher),
            seen: SeenNames::new(
                start.map(|start| &start.seen),
                taught.map(|&name| lessons.texts[name as usize].as_str()),
            ),
            encoder: encoder.on(&cpu),
            edits: edits.on(&cpu),
            draft_fusion,
            fusion,
            link_fusion,
        };
        let of_terms = |teacher: &Teacher| {
            Quantised::from_fn(terms.len(), teacher.vectors.width(), |term| teacher.vectors.vector(term))
        };
        let pretrained = self.teacher.as_ref().map(of_terms).map(Space::new);
        let associations = index.associate(&models, pretrained, self.material.contexts, progress)?;
        let index = index.with_contexts(&associations.contexts);
        Ok(Ranker {
            terms: graph.terms.clone(),
            observed: observed.clone(),
            models,
            associations,
            index,
            device: cpu,
            effort: Effort::Bulk,
        })
    }
}
