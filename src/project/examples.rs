use anyhow::Result;

use crate::kb::Kb;
use crate::math::top_k;
use crate::model::Scores;
use crate::rank::Ranker;
use crate::text::likeness;

const EXAMPLES: usize = 6;
const TRIED: usize = 600;

/// Queries worth offering on an empty screen: common terms with a likely synonym that looks unlike them,
/// and, where there is a KB, that it lacks.
pub fn choose(ranker: &Ranker, kb: &Kb) -> Result<Vec<String>> {
    let known = |text: &str| !kb.spelled(text).is_empty();
    let texts: Vec<&str> = ranker
        .terms
        .texts()
        .iter()
        .filter(|text| text.len() > 7 && (kb.is_empty() || known(text)))
        .take(TRIED)
        .collect();
    let found = ranker.map_blocks(&texts, |_, queries| ranker.suggest(&queries, 3))?;
    let worth = |(query, found): (&&str, Vec<(u32, Scores)>)| {
        let new = found
            .into_iter()
            .map(|(term, scores)| (ranker.terms.text(term), scores.score))
            .filter(|(text, _)| !known(text));
        new.map(|(text, score)| score * (1.0 - likeness(text, query))).fold(0.0, f32::max)
    };
    let worth = Vec::from_iter(texts.iter().zip(found).map(worth));
    Ok(top_k(crate::math::placed(&worth), EXAMPLES).into_iter().map(|(at, _)| texts[at as usize].to_owned()).collect())
}
