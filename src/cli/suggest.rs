use anyhow::{Result, ensure};

use super::Common;
use super::queries::{BATCH, Queries};
use super::sheet::{Cell, Sheet};
use crate::project::Suggestion;

pub fn run(queries: &Queries, common: &Common) -> Result<()> {
    let (typed, project) = (queries.read()?, common.open()?);
    ensure!(
        !project.terms.is_empty(),
        "the project has no graph, so there are no terms to suggest; try `surfcon link`"
    );
    let (engine, ledger) = (common.engine(&project)?, project.decisions()?);
    let mut sheet =
        Sheet::new(common.format, ["query", "rank", "term", "score", "surface", "context", "count", "concept"]);
    let mut concepts = rustc_hash::FxHashMap::default();
    for batch in typed.chunks(BATCH) {
        let found = batch.iter().zip(engine.suggest(batch, queries.top)?);
        let rows = found.flat_map(|(query, found)| {
            found.into_iter().zip(1..).map(move |(suggestion, rank)| (query, rank, suggestion))
        });
        sheet.print(rows.map(|(query, rank, Suggestion { term, count, scores }): (_, usize, _)| {
            let ids: &String = concepts.entry(term.clone()).or_insert_with(|| {
                ledger.concepts_of(&term).into_iter().map(|concept| concept.id).collect::<Vec<_>>().join("|")
            });
            [
                query.as_str().into(),
                rank.into(),
                Cell::Text(term),
                scores.score.into(),
                scores.surface.into(),
                scores.context.into(),
                Cell::Count(count),
                ids.as_str().into(),
            ]
        }))?;
    }
    Ok(())
}
