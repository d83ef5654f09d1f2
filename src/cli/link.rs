use anyhow::{Result, ensure};

use super::Common;
use super::queries::Queries;
use super::sheet::{Cell, Sheet};
use crate::project::Linked;

pub fn run(queries: &Queries, common: &Common) -> Result<()> {
    let (typed, project) = (queries.read()?, common.open()?);
    ensure!(!project.kb.is_empty(), "the project has no KB to link to; add one with `surfcon build --kb FILE`");
    let mut sheet =
        Sheet::new(common.format, ["query", "rank", "concept", "label", "term", "score", "surface", "context"]);
    common.with_engine(&project, queries.exact, |engine| {
        queries.answer(
            &typed,
            |batch| engine.link(batch, queries.top),
            |found| {
                sheet.print(found.flat_map(|(query, found)| {
                    found.into_iter().zip(1usize..).map(|(Linked { concept, name, scores }, rank)| {
                        let [id, label, name] = [concept.id, concept.label, name].map(Cell::Text);
                        let [score, surface, context] = scores.triple().map(Cell::from);
                        [query.as_str().into(), rank.into(), id, label, name, score, surface, context]
                    })
                }))
            },
        )
    })
}
