use anyhow::{Result, ensure};

use super::Common;
use super::queries::{BATCH, Queries};
use super::sheet::{Cell, Sheet};
use crate::project::Linked;

pub fn run(queries: &Queries, common: &Common) -> Result<()> {
    let (typed, project) = (queries.read()?, common.open()?);
    ensure!(!project.kb.is_empty(), "the project has no KB to link to; add one with `surfcon build --kb FILE`");
    let engine = common.engine(&project)?;
    let mut sheet =
        Sheet::new(common.format, ["query", "rank", "concept", "label", "term", "score", "surface", "context"]);
    for batch in typed.chunks(BATCH) {
        let found = batch.iter().zip(engine.link(batch, queries.top)?);
        sheet.print(found.flat_map(|(query, found)| {
            found.into_iter().zip(1usize..).map(|(Linked { concept, name, scores }, rank)| {
                let [id, label, name] = [concept.id, concept.label, name].map(Cell::Text);
                [
                    query.as_str().into(),
                    rank.into(),
                    id,
                    label,
                    name,
                    scores.score.into(),
                    scores.surface.into(),
                    scores.context.into(),
                ]
            })
        }))?;
    }
    Ok(())
}
