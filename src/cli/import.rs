use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::sheet::{Cell, Sheet};
use super::{Common, say};
use crate::curate::{Disagreement, Merged, read_requests};
use crate::project::Project;

#[derive(Args)]
pub struct Import {
    /// An export as tsv, csv, xlsx or jsonl, or a table with the columns verdict, term and concept
    #[arg(value_name = "FILE")]
    path: PathBuf,
    /// Where the file disagrees with a decision here, take the file's
    #[arg(long)]
    theirs: bool,
    /// Take synonym types that the KB does not declare
    #[arg(long)]
    new_type: bool,
    /// Accept rows that would give a concept a duplicate name
    #[arg(long)]
    anyway: bool,
}

impl Import {
    pub fn run(self, common: &Common) -> Result<()> {
        let (mut ledger, mut requests) =
            (Project::open(common.own_folder()?)?.ledger(&common.curator())?, read_requests(&self.path)?);
        requests
            .iter_mut()
            .for_each(|request| (request.may_add_type, request.heeds_cautions) = (self.new_type, !self.anyway));
        let Merged { added, agreed, outdated, disagreements } = ledger.import(&requests, self.theirs)?;
        say(&format!(
            "added {} decisions; {agreed} agreed with those here, and {outdated} had been changed here since",
            added.len()
        ));
        if disagreements.is_empty() {
            return Ok(());
        }
        let outcome = if self.theirs { "theirs were taken" } else { "ours were kept, and --theirs would take theirs" };
        say(&format!("{} disagreed; {outcome}", disagreements.len()));
        let row = |Disagreement { origin, ours, theirs, their_curator }| {
            [theirs.target.term().to_owned(), ours.to_string(), ours.curator, theirs.to_string(), their_curator, origin]
                .map(Cell::Text)
        };
        Sheet::new(common.format, ["term", "ours", "our_curator", "theirs", "their_curator", "row"])
            .print(disagreements.into_iter().map(row))
    }
}
