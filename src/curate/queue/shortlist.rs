//! Each term's likeliest concepts, worked out once by the build, so that the queue opens at once.

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use crate::graph::{Sparse, Term};
use crate::io::{Array, Progress, Rows, Strings};
use crate::kb::Kb;
use crate::rank::{Linker, Ranker};
use crate::stored_fields;
use crate::text::{Variant, levenshtein, plain};

const CONCEPTS: usize = 4;
/// A less likely concept is kept only if it is the term's best.
const LEAST_SCORE: f32 = 0.004;
const BATCH: usize = 2048;

/// A concept that a term may name.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Lead {
    /// The concept's name that is most like the term.
    pub name: u32,
    /// The score, the surface score and the context score.
    pub scores: [f32; 3],
    /// See [`resemblance`].
    pub resemblance: f32,
}

#[derive(Clone)]
pub struct Shortlist {
    pub(super) texts: Strings,
    pub(super) counts: Array<f32>,
    leads: Rows<u32>,
    /// Each term's likely synonyms among these terms.
    pub(super) kin: Sparse,
}
stored_fields!(Shortlist { texts, counts, leads, kin });

impl Shortlist {
    /// Of those terms that the KB lacks in every scope. Spellings of one term become one, and their counts add up.
    pub fn new(listed: &[Term], kb: &Kb, linker: &Linker, ranker: &Ranker, progress: &dyn Progress) -> Result<Self> {
        let graph = &ranker.terms;

        let lacking: Vec<&Term> = listed.par_iter().filter(|term| kb.spelled(&term.text).is_empty()).collect();
        let (mut terms, mut places) = (Vec::<(&str, f32)>::new(), rustc_hash::FxHashMap::default());
        for term in lacking {
            let place = *places.entry(graph.key(&term.text)).or_insert(terms.len());
            terms.extend((place == terms.len()).then_some((term.text.as_str(), 0.0)));
            terms[place].1 += term.count;
        }
        progress.start("queue", terms.len());
        let (texts, mut leads) = (Vec::from_iter(terms.iter().map(|&(text, _)| text)), Vec::new());
        for batch in texts.chunks(BATCH) {
            let found =
                if kb.is_empty() { vec![Vec::new(); batch.len()] } else { linker.link(ranker, batch, CONCEPTS)? };
            leads.par_extend(found.into_par_iter().zip(batch).map(|(links, text)| {
                let kept =
                    links.into_iter().enumerate().filter(|(rank, link)| *rank == 0 || link.scores.score >= LEAST_SCORE);
                let lead = |(_, link): (usize, crate::rank::Link)| {
                    // Ten bits are plenty, and compress well.
                    let coarse = |value: f32| f32::from_bits(value.to_bits() & !0x1fff);
                    let scores = link.scores.triple().map(coarse);
                    Lead { name: link.name, scores, resemblance: coarse(resemblance(text, kb, link.concept)) }
                };
                bytemuck::cast_slice::<Lead, u32>(&kept.map(lead).collect::<Vec<_>>()).to_vec()
            }));
            progress.advance(batch.len());
        }
        let kin_of = |text: &&str| {
            let kin = graph
                .find(text)
                .into_iter()
                .flat_map(|term| ranker.kin(term))
                .filter(|&(_, probability)| probability >= 0.1);
            kin.filter_map(|(other, probability)| {
                Some((*places.get(&graph.key(graph.text(other)))? as u32, probability))
            })
            .collect()
        };
        Ok(Self {
            kin: Sparse::from_rows(texts.par_iter().map(kin_of).collect::<Vec<_>>()),
            counts: terms.iter().map(|&(_, count)| count).collect(),
            leads: leads.into_iter().collect(),
            texts: texts.into_iter().collect(),
        })
    }

    pub(super) fn leads(&self, row: u32) -> &[Lead] {
        bytemuck::try_cast_slice(self.leads.get(row)).unwrap_or_default()
    }
}

/// How like any of the concept's names a term looks: one less the edit distance over the longer length, and one for
/// the same words in another order or number.
pub fn resemblance(term: &str, kb: &Kb, concept: u32) -> f32 {
    fn sorted_words(text: &str) -> Vec<&str> {
        let mut words: Vec<&str> = text.split(' ').collect();
        words.sort_unstable();
        words
    }
    const MOST_BYTES: usize = 200;
    let own = plain(term);
    let alike = kb.names_of(concept).map(|name| plain(kb.name(name))).map(|name| {
        let cut = |text: &str| text.floor_char_boundary(MOST_BYTES);
        let is_same = sorted_words(&own) == sorted_words(&name) || Variant::of(&own, &name).is_some();
        let (a, b) = (&own[..cut(&own)], &name[..cut(&name)]);
        if is_same {
            1.0
        } else {
            1.0 - levenshtein(a, b) as f32 / a.chars().count().max(b.chars().count()).max(1) as f32
        }
    });
    alike.fold(0.0, f32::max)
}
