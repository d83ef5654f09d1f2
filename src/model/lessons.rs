//! Groups of synonyms to learn from, and how they are dealt into batches.

use fastrand::Rng;
use rustc_hash::FxHashMap;

use super::neighbourhoods::neighbourhoods;
use crate::io::Rows;
use crate::math::Matrix;

/// Like groups that are dealt together.
const CLUSTER: usize = 24;
/// How often a name brings one of its rivals into the batch.
const RIVAL_RATE: f32 = 0.7;

/// Pairs in a batch. Every other pair of the batch is a negative.
pub const BATCH: usize = 512;

/// Two places in the lessons' texts, and whether they are synonyms.
pub type Example = ([u32; 2], bool);

#[derive(Clone)]
pub struct Group {
    /// Places in the lessons' texts.
    pub names: Vec<u32>,
    /// The KB that it came from. Groups of different KBs may be one concept, so they are never contrasted.
    pub source: usize,
    /// How often it is drawn, relative to the others.
    pub weight: f32,
}

#[derive(Clone)]
pub struct Lessons<'a> {
    /// Plain texts, each once.
    pub texts: &'a [String],
    pub groups: Vec<Group>,
}

#[derive(Clone, Copy)]
pub struct Pair {
    group: usize,
    pub names: [u32; 2],
}

/// Deals batches in which each group stands once, beside groups that the model now finds alike
/// and the rivals of the names drawn.
pub struct Pairing<'a> {
    groups: &'a [Group],
    width: usize,
    batch: usize,
    /// Each group's latest vector.
    seen: Vec<f32>,
    waiting: Vec<Vec<Pair>>,
    /// For each text, the nearest names of other concepts.
    rivals: Rows<u32>,
    /// The group of each name of each KB.
    homes: FxHashMap<(usize, u32), usize>,
}

impl<'a> Pairing<'a> {
    pub fn new(lessons: &'a Lessons, examples: &[Example], width: usize, batch: usize) -> Self {
        let rivals = examples.iter().filter(|&&(_, same)| !same).flat_map(|&([a, b], _)| [(a, b), (b, a)]);
        let homes = lessons
            .groups
            .iter()
            .enumerate()
            .flat_map(|(at, group)| group.names.iter().map(move |&name| ((group.source, name), at)));
        let (rivals, homes) = (Rows::grouped(lessons.texts.len(), rivals), homes.collect());
        Self {
            groups: &lessons.groups,
            width,
            batch,
            seen: vec![0.0; lessons.groups.len() * width],
            waiting: Vec::new(),
            rivals,
            homes,
        }
    }

    /// `None` where no KB has two groups to contrast.
    pub fn next_two(&mut self, random: &mut Rng) -> Option<[Vec<Pair>; 2]> {
        let mut next = || {
            if self.waiting.is_empty() {
                self.deal(random);
            }
            self.waiting.pop()
        };
        Some([next()?, next()?])
    }

    pub fn observe(&mut self, pairs: &[Pair], vectors: &Matrix) {
        for (pair, vector) in pairs.iter().zip(vectors.iter()) {
            self.seen[pair.group * self.width..][..self.width].copy_from_slice(vector);
        }
    }

    fn deal(&mut self, random: &mut Rng) {
        let heaviest = self.groups.iter().fold(0.0, |most, group| group.weight.max(most));
        for source in 0..=self.groups.iter().map(|group| group.source).max().unwrap_or(0) {
            let mut chosen: Vec<usize> =
                (0..self.groups.len()).filter(|&group| self.groups[group].source == source).collect();
            if chosen.len() > self.batch {
                chosen.retain(|&group| random.f32() * heaviest < self.groups[group].weight);
            }
            let vectors = Matrix::from_rows(
                self.width,
                chosen.iter().map(|&group| &self.seen[group * self.width..][..self.width]),
            );
            let mut clusters = neighbourhoods(&vectors, CLUSTER, random);
            random.shuffle(&mut clusters);
            let (mut pairs, mut dealt) = (Vec::new(), vec![false; self.groups.len()]);
            for group in clusters.into_iter().flatten().map(|at| chosen[at as usize]) {
                if std::mem::replace(&mut dealt[group], true) {
                    continue;
                }
                let names = &self.groups[group].names;
                let anchor = names[random.usize(..names.len())];
                pairs.push(Pair { group, names: [anchor, self.synonym(group, anchor, random)] });
                // The rival goes on the side that the anchor is compared with.
                let rival = random.choice(self.rivals.get(anchor)).filter(|_| random.f32() < RIVAL_RATE);
                if let Some((&rival, &group)) =
                    rival.and_then(|rival| Some((rival, self.homes.get(&(source, *rival))?)))
                    && !std::mem::replace(&mut dealt[group], true)
                {
                    pairs.push(Pair { group, names: [self.synonym(group, rival, random), rival] });
                }
            }
            if pairs.len() > 1 {
                // Whole batches only, where there is one: a GPU then sees a single shape.
                self.waiting.extend(pairs.chunks_exact(self.batch.min(pairs.len())).map(<[Pair]>::to_vec));
            }
        }
        random.shuffle(&mut self.waiting);
    }

    /// Another name of the group, or else `name` itself.
    fn synonym(&self, group: usize, name: u32, random: &mut Rng) -> u32 {
        let names = &self.groups[group].names;
        let drawn = names[random.usize(..names.len().max(2) - 1)];
        if drawn == name { names[names.len() - 1] } else { drawn }
    }
}
