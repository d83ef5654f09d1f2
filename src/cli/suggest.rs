use anyhow::{Result, ensure};
use clap::Args;
use rustc_hash::FxHashMap;

use super::Common;
use super::queries::Queries;
use super::sheet::{Cell, Sheet};
use crate::curate::Ledger;
use crate::project::{Engine, Suggestion};

#[derive(Args)]
pub struct Suggest {
    #[command(flatten)]
    queries: Queries,
    /// List the encoder's nearest terms with their cosines: far quicker, and less exact
    #[arg(long)]
    no_rerank: bool,
}

impl Suggest {
    pub fn run(self, common: &Common) -> Result<()> {
        let (typed, project) = (self.queries.read()?, common.open()?);
        ensure!(
            !project.terms.is_empty(),
            "the project has no graph, so there are no terms to suggest; try `surfcon link`"
        );
        common.with_engine(&project, self.queries.exact, |engine| match self.no_rerank {
            true => self.print_nearest(&typed, engine, common),
            false => self.print_ranked(&typed, engine, &project.decisions()?, common),
        })
    }

    fn print_nearest(&self, typed: &[String], engine: &Engine, common: &Common) -> Result<()> {
        let mut sheet = Sheet::new(common.format, ["query", "rank", "term", "cosine"]);
        self.queries.answer(
            typed,
            |batch| engine.nearest(batch, self.queries.top),
            |found| {
                sheet.print(found.flat_map(|(query, found)| {
                    found.into_iter().zip(1usize..).map(|((term, cosine), rank)| {
                        [query.as_str().into(), rank.into(), term.into(), cosine.min(1.0).into()]
                    })
                }))
            },
        )
    }

    fn print_ranked(&self, typed: &[String], engine: &Engine, ledger: &Ledger, common: &Common) -> Result<()> {
        let mut sheet =
            Sheet::new(common.format, ["query", "rank", "term", "score", "surface", "context", "count", "concept"]);
        let mut concepts = FxHashMap::<String, String>::default();
        self.queries.answer(
            typed,
            |batch| engine.suggest(batch, self.queries.top),
            |found| {
                let rows = found.flat_map(|(query, found)| {
                    found.into_iter().zip(1..).map(move |(suggestion, rank)| (query, rank, suggestion))
                });
                sheet.print(rows.map(|(query, rank, Suggestion { term, count, scores }): (_, usize, _)| {
                    let ids = concepts.entry(term.clone()).or_insert_with(|| {
                        ledger.concepts_of(&term).into_iter().map(|concept| concept.id).collect::<Vec<_>>().join("|")
                    });
                    let [score, surface, context] = scores.triple().map(Cell::from);
                    [
                        query.as_str().into(),
                        rank.into(),
                        Cell::Text(term),
                        score,
                        surface,
                        context,
                        Cell::Count(count),
                        ids.as_str().into(),
                    ]
                }))
            },
        )
    }
}
