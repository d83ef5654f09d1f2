use anyhow::Result;
use clap::Args;

use super::Common;
use super::sheet::Sheet;
use crate::curate::{Decision, Status};

#[derive(Args)]
pub struct Log {
    /// Only the decisions that stand so with the present KB
    #[arg(long, value_enum)]
    status: Option<Status>,
}

impl Log {
    pub fn run(self, common: &Common) -> Result<()> {
        let ledger = common.open()?.decisions()?;
        let shown = ledger
            .current()
            .into_iter()
            .filter(|decision| self.status.is_none_or(|status| ledger.status(decision) == status));
        let row = |decision: &Decision| {
            let (target, status) = (&decision.target, ledger.status(decision).as_str());
            let concept = target.concept().map_or("", |concept| &concept.id);
            [
                status,
                decision.word(),
                decision.spelling(),
                concept,
                target.object_label(),
                decision.scope.as_str(),
                &decision.details.kind,
                &decision.curator,
                &decision.time,
            ]
            .map(Into::into)
        };
        Sheet::new(common.format, ["status", "verdict", "term", "concept", "label", "scope", "type", "curator", "time"])
            .print(shown.map(row))
    }
}
