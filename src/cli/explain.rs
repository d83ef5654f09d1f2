use anyhow::Result;
use clap::Args;

use super::Common;
use super::sheet::{Cell, Format, Sheet, line};
use crate::rank::{Context, Explanation, Side};
use crate::text::shade;

#[derive(Args)]
pub struct Explain {
    query: String,
    candidate: String,
}

impl Explain {
    pub fn run(self, common: &Common) -> Result<()> {
        let why = common.with_engine(&common.open()?, false, |engine| engine.explain(&self.query, &self.candidate))?;
        match common.format {
            Format::Table => for_people(&why),
            Format::Tsv => as_facts(&why),
            Format::Jsonl => line(&serde_json::to_string(&why)?),
        }
    }
}

fn side(side: Side) -> &'static str {
    if side == Side::Surface { "surface" } else { "context" }
}

fn for_people(why: &Explanation) -> Result<()> {
    let scores = why.scores;
    line(&format!("{} ↔ {}", why.query, why.candidate))?;
    line(&format!(
        "score {:.3}, calibrated from the sum {:.3} = {:.2} × surface {:.3} + {:.2} × context {:.3}",
        scores.score,
        scores.sum(),
        1.0 - scores.gamma,
        scores.surface,
        scores.gamma,
        scores.context
    ))?;
    line(&format!("The shares lead to that sum from a typical candidate's {:.3}.", why.typical_sum))?;
    line("")?;
    let shares = why
        .shares
        .iter()
        .map(|share| [share.signal.into(), side(share.side).into(), share.share.into(), share.reading.as_str().into()]);
    Sheet::new(Format::Table, ["signal", "side", "share", "reading"]).print(shares)?;
    line("")?;
    line(&format!("shared n-grams: {}", why.shared_ngrams.join(" · ")))?;
    line(&format!("shared neighbours: {}", why.shared_neighbours.join(" · ")))?;
    line("")?;
    let rows = why.query_contexts.iter().zip(&why.candidate_contexts).zip(&why.matches).map(|((a, b), matches)| {
        let heat = Cell::Text(matches.iter().map(|&value| shade(value)).collect());
        [
            a.term.as_str().into(),
            a.probability.into(),
            a.attention.into(),
            b.term.as_str().into(),
            b.probability.into(),
            b.attention.into(),
            heat,
        ]
    });
    Sheet::new(
        Format::Table,
        [
            "query's context",
            "p",
            "attention",
            "candidate's context",
            "p",
            "attention",
            "match with each of the candidate's",
        ],
    )
    .print(rows)
}

/// One number a row.
fn as_facts(why: &Explanation) -> Result<()> {
    let fact =
        |kind: &str, name: &str, detail: &str, value: f32| [kind.into(), name.into(), detail.into(), value.into()];
    let scores = why.scores;
    let totals = [
        ("score", scores.score),
        ("surface", scores.surface),
        ("context", scores.context),
        ("gamma", scores.gamma),
        ("typical_sum", why.typical_sum),
    ];
    let mut facts: Vec<_> = totals.into_iter().map(|(name, value)| fact("total", name, "", value)).collect();
    facts.extend(
        why.shares
            .iter()
            .map(|share| fact(&format!("{}_share", side(share.side)), share.signal, &share.reading, share.share)),
    );
    facts.extend(why.shared_ngrams.iter().map(|ngram| fact("shared_ngram", ngram, "", 1.0)));
    facts.extend(why.shared_neighbours.iter().map(|term| fact("shared_neighbour", term, "", 1.0)));
    for (kind, contexts) in [("query_context", &why.query_contexts), ("candidate_context", &why.candidate_contexts)] {
        for Context { term, probability, attention } in contexts {
            facts.extend([fact(kind, term, "probability", *probability), fact(kind, term, "attention", *attention)]);
        }
    }
    for (a, matches) in why.query_contexts.iter().zip(&why.matches) {
        facts.extend(
            why.candidate_contexts.iter().zip(matches).map(|(b, &value)| fact("match", &a.term, &b.term, value)),
        );
    }
    Sheet::new(Format::Tsv, ["kind", "name", "detail", "value"]).print(facts)
}
