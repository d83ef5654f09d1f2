//! All that lies behind one pair's score.

use anyhow::Result;
use serde::Serialize;

use super::signal::{Share, Side, shares};
use super::{Profile, Query, Ranker, context, kin, surface};
use crate::math::top_k;
use crate::model::{Matching, Scores};

const SHARED_NEIGHBOURS: usize = 12;

/// A predicted context.
#[derive(Clone, Debug, Serialize)]
pub struct Context {
    pub term: String,
    /// The predictor's `p(context | term)`.
    pub probability: f32,
    /// Its weight in this pair's dynamic matching.
    pub attention: f32,
}

#[derive(Clone, Debug, Serialize)]
pub struct Explanation {
    pub query: String,
    pub candidate: String,
    #[serde(flatten)]
    pub scores: Scores,
    /// The weighted sum of a typical candidate. With the shares, it adds up to this pair's.
    pub typical_sum: f32,
    pub shares: Vec<Share>,
    /// Most attended first, as are the candidate's.
    pub query_contexts: Vec<Context>,
    pub candidate_contexts: Vec<Context>,
    /// How well each of the query's contexts (rows) matches each of the candidate's (columns), from -1 to 1.
    pub matches: Vec<Vec<f32>>,
    /// The longest runs of characters that the two share, of three or more.
    pub shared_ngrams: Vec<String>,
    /// The observed contexts that both have in the graph.
    pub shared_neighbours: Vec<String>,
}

impl Ranker {
    pub fn explain(&self, query_text: &str, candidate_text: &str) -> Result<Explanation> {
        let (query, candidate) = (self.query(query_text)?, self.query(candidate_text)?);
        let signals = self.signals(&query, std::slice::from_ref(&candidate.profile))?;
        let sides = [
            (Side::Surface, surface::SIGNALS),
            (Side::Surface, surface::RIVALS),
            (Side::Surface, kin::SIGNALS),
            (Side::Context, context::SIGNALS),
        ];
        let named: Vec<_> =
            sides.into_iter().flat_map(|(side, signals)| signals.iter().map(move |signal| (side, signal))).collect();
        let (typical_sum, mut shares) = shares(&named, signals.row(0), &self.models.fusion)?;
        shares.retain(|share| share.signal != "pretrained" || self.models.pretrained.is_some());
        let matching = self.matching(&query.profile, &candidate.profile)?;
        let (rows, query_contexts) = self.by_attention(&query, &matching.query_attention);
        let (columns, candidate_contexts) = self.by_attention(&candidate, &matching.candidate_attention);
        Ok(Explanation {
            query: query_text.to_owned(),
            candidate: candidate_text.to_owned(),
            scores: self.models.fusion.scores(&signals)?[0],
            typical_sum,
            shares,
            query_contexts,
            candidate_contexts,
            matches: rows
                .iter()
                .map(|&row| columns.iter().map(|&column| matching.matches[row][column]).collect())
                .collect(),
            shared_ngrams: shared_runs(
                query.profile.surface.spelling.as_typed(),
                candidate.profile.surface.spelling.as_typed(),
            ),
            shared_neighbours: query
                .profile
                .id
                .zip(candidate.profile.id)
                .map(|(a, b)| self.shared_neighbours(a, b))
                .unwrap_or_default(),
        })
    }

    /// The attention behind a pair's dynamic match, in the order of each one's contexts.
    pub fn matching(&self, query: &Profile, candidate: &Profile) -> Result<Matching> {
        if query.contexts.is_empty() {
            return Ok(Matching::default());
        }
        self.models.matcher.explain(&query.contexts, &candidate.contexts, &self.index.features.vectors)
    }

    fn by_attention(&self, query: &Query, attention: &[f32]) -> (Vec<usize>, Vec<Context>) {
        let probabilities = self.models.predictor.probabilities(&query.reading, &query.profile.contexts);
        let described = top_k(crate::math::placed(attention), attention.len()).into_iter().map(|(place, attention)| {
            let context = query.profile.contexts[place as usize];
            (
                place as usize,
                Context {
                    term: self.terms.text(context).to_owned(),
                    probability: probabilities[place as usize],
                    attention,
                },
            )
        });
        described.unzip()
    }

    fn shared_neighbours(&self, a: u32, b: u32) -> Vec<String> {
        let shared = self.observed.neighbours.row(a).map(|(other, count)| {
            let worth = |term, count: f32| self.observed.chance.ppmi(term, other, count) * count.ln_1p();
            (other, worth(a, count).min(worth(b, self.observed.neighbours.get(b, other))))
        });
        top_k(shared.filter(|&(_, worth)| worth > 0.0), SHARED_NEIGHBOURS)
            .into_iter()
            .map(|(term, _)| self.terms.text(term).to_owned())
            .collect()
    }
}

/// Joins the 3-grams of `a` that `b` has too, where they overlap.
fn shared_runs(a: &str, b: &str) -> Vec<String> {
    let mut runs = Vec::new();
    for word in a.split(' ') {
        let bounds: Vec<usize> = word.char_indices().map(|(at, _)| at).chain([word.len()]).collect();
        let mut covered = 0;
        for start in 0..bounds.len() {
            let end = (start..bounds.len())
                .take_while(|&end| b.contains(&word[bounds[start]..bounds[end]]))
                .last()
                .unwrap_or(start);
            let whole_word = start == 0 && b.split(' ').any(|other| other == word);
            if end > covered && (end - start >= 3 || whole_word) {
                runs.push(word[bounds[start]..bounds[end]].to_owned());
                covered = end;
            }
            if covered + 1 == bounds.len() {
                break;
            }
        }
    }
    runs
}

#[cfg(test)]
mod tests {
    #[test]
    fn shared_runs_are_the_longest() {
        assert_eq!(super::shared_runs("viatmin c", "vitamin c"), ["min", "c"]);
        assert_eq!(super::shared_runs("ascorbate", "ascorbic acid"), ["ascorb"]);
        assert_eq!(super::shared_runs("mi", "heart attack"), [""; 0]);
    }
}
