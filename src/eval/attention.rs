//! Whether attention means something: the contexts that it points to should be those that the score rests on.

use anyhow::Result;
use fastrand::Rng;
use serde::{Deserialize, Serialize};

use crate::math::{placed, top_k};
use crate::rank::{Query, Ranker};

const REMOVED: usize = 5;

/// The mean change of a synonym pair's context score when five contexts are removed from each of the two.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct AttentionCheck {
    pub most_attended: f32,
    pub random: f32,
}

impl AttentionCheck {
    pub(super) fn new(shifts: impl Iterator<Item = [f32; 2]> + Clone) -> Self {
        let mean =
            |kind: usize| shifts.clone().map(|shift| shift[kind]).sum::<f32>() / shifts.clone().count().max(1) as f32;
        Self { most_attended: mean(0), random: mean(1) }
    }
}

/// One pair's changes, for the most attended and for random contexts. `None` where it has too few contexts.
pub fn shifts(ranker: &Ranker, query: &Query, candidate: u32, random: &mut Rng) -> Result<Option<[f32; 2]>> {
    let contexts = query.profile.contexts.len();
    if contexts <= REMOVED {
        return Ok(None);
    }
    let context_score = |[of_query, of_candidate]: [Vec<usize>; 2]| -> Result<f32> {
        let (mut query, mut candidate) = (query.clone(), ranker.profile(candidate));
        ranker.remove_contexts(&mut query.profile, &of_query);
        ranker.remove_contexts(&mut candidate, &of_candidate);
        Ok(ranker.models.fusion.scores(&ranker.signals(&query, &[candidate])?)?[0].context)
    };
    let matching = ranker.matching(&query.profile, &ranker.profile(candidate))?;
    let most =
        |attention: Vec<f32>| top_k(placed(&attention), REMOVED).into_iter().map(|(place, _)| place as usize).collect();
    let whole = context_score(Default::default())?;
    let attended = context_score([matching.query_attention, matching.candidate_attention].map(most))?;
    let chance = context_score([(); 2].map(|()| random.choose_multiple(0..contexts, REMOVED)))?;
    Ok(Some([attended, chance].map(|score| (score - whole).abs())))
}
