use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};

use super::sheet::Sheet;
use super::{Common, say};
use crate::curate::{Request, Verdict, read_requests};
use crate::kb::Scope;
use crate::project::Project;

#[derive(Args)]
pub struct Decide {
    #[command(subcommand)]
    action: Option<Action>,
    /// Take many decisions as one action, from a table with the columns verdict, term, and concept or with
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Action {
    /// The term is a synonym
    Accept(Question),
    /// The term is not a synonym
    Reject(Question),
    /// Leave it for later
    Unsure(Question),
    /// Take back your last action
    Undo,
}

#[derive(Args)]
struct Question {
    term: String,
    /// The concept that the term may name
    #[arg(long, value_name = "ID", required_unless_present = "with", conflicts_with = "with")]
    concept: Option<String>,
    /// Another term that it may be a synonym of
    #[arg(long, value_name = "TERM")]
    with: Option<String>,
    /// The concept that is meant, where a term names several
    #[arg(long, value_name = "ID")]
    pick: Vec<String>,
    /// exact, broad, narrow or related
    #[arg(long, default_value = "exact")]
    scope: Scope,
}

impl Decide {
    pub fn run(self, common: &Common) -> Result<()> {
        anyhow::ensure!(self.action.is_none() || self.from.is_none(), "give either --from FILE or a single decision");
        let mut ledger = Project::open(common.own_folder()?)?.ledger(&common.curator())?;
        let one = |verdict, Question { term, concept, with, pick, scope }| {
            vec![Request { verdict, scope, term, concept, with, pick, origin: "cannot decide".to_owned() }]
        };
        let (action, decisions) = match self.action {
            Some(Action::Undo) => ("undone", ledger.undo()?),
            Some(Action::Accept(question)) => ("recorded", ledger.apply(&one(Verdict::Accept, question))?),
            Some(Action::Reject(question)) => ("recorded", ledger.apply(&one(Verdict::Reject, question))?),
            Some(Action::Unsure(question)) => ("recorded", ledger.apply(&one(Verdict::Unsure, question))?),
            None => (
                "recorded",
                ledger
                    .apply(&read_requests(&self.from.context("give accept, reject, unsure, undo or --from FILE")?)?)?,
            ),
        };
        if decisions.is_empty() {
            say("there was nothing to decide that the KB does not already have");
        }
        Sheet::new(common.format, ["action", "verdict", "kind", "term", "concept", "label", "scope"]).print(
            decisions.iter().map(|decision| {
                let (target, concept) = (&decision.target, decision.target.concept().map_or("", |concept| &concept.id));
                [
                    action,
                    decision.verdict.as_str(),
                    target.kind(),
                    target.term(),
                    concept,
                    target.object_label(),
                    decision.scope.as_str(),
                ]
                .map(Into::into)
            }),
        )
    }
}
