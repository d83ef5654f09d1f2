//! Decisions asked for by name, from the command line or a table.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::{Ledger, Standing, Target, Verdict};
use crate::io::{Column, Layout, Source, Table};
use crate::kb::Scope;
use crate::text::{checked_term, fold};

const REQUESTS: Layout<6> = Layout {
    columns: [
        Column { headers: &["verdict", "decision"], required: true },
        Column { headers: &["term", "synonym"], required: true },
        Column { headers: &["concept", "concept id"], required: false },
        Column { headers: &["with", "other"], required: false },
        Column { headers: &["scope"], required: false },
        Column { headers: &["pick"], required: false },
    ],
    is_data: |_| false,
};

/// A verdict on a term, as a synonym of either a concept or another term.
#[derive(Clone, Debug)]
pub struct Request {
    pub verdict: Verdict,
    pub scope: Scope,
    pub term: String,
    pub concept: Option<String>,
    pub with: Option<String>,
    /// The ids of the concepts that are meant, where a term names several.
    pub pick: Vec<String>,
    /// Where it came from, for messages.
    pub origin: String,
}

impl Request {
    /// `None` where the KB already has what is accepted.
    pub(super) fn target(&self, ledger: &Ledger) -> Result<Option<Target>> {
        self.resolve(ledger).with_context(|| self.origin.clone())
    }

    fn resolve(&self, ledger: &Ledger) -> Result<Option<Target>> {
        let term = checked_term(&self.term)?;
        let standing = match (&self.concept, &self.with) {
            (Some(id), None) => ledger.standing_with_concept(&term, id)?,
            (None, Some(other)) if fold(other) == fold(&term) => bail!("`{term}` and `{other}` are one term"),
            (None, Some(other)) => ledger.standing(&checked_term(other)?, &term),
            _ => bail!("give either a concept or another term to decide `{term}` against"),
        };
        if let Standing::Same(concept) = &standing {
            ensure!(
                self.verdict == Verdict::Accept,
                "the KB already has `{term}` as a name of {concept}, so there is nothing to decide"
            );
            return Ok(None);
        }
        let names = |target: &Target, id: &String| {
            [target.concept(), target.own()].into_iter().flatten().any(|concept| concept.id.eq_ignore_ascii_case(id))
        };
        let picked: Vec<_> =
            standing.targets().iter().filter(|target| self.pick.iter().all(|id| names(target, id))).collect();
        match picked[..] {
            [target] => Ok(Some(target.clone())),
            _ => bail!(
                "pick the concept with --pick ID (a `pick` column in a table): {}",
                standing.targets().iter().map(Target::to_string).collect::<Vec<_>>().join("; ")
            ),
        }
    }
}

/// Reads a table with the columns `verdict`, `term`, and `concept` or `with`. Rows without a verdict are undecided.
pub fn read_requests(path: &Path) -> Result<Vec<Request>> {
    let source = Source::open(path)?;
    let (name, mut requests) = (source.name.clone(), Vec::new());
    Table::open(source, &REQUESTS)?.for_each_numbered(|line, [verdict, term, concept, with, scope, pick]| {
        let given = |cell: &str| (!cell.is_empty()).then(|| cell.to_owned());
        if !verdict.is_empty() {
            requests.push(Request {
                verdict: verdict.parse()?,
                scope: if scope.is_empty() { Scope::Exact } else { scope.parse()? },
                term: term.to_owned(),
                concept: given(concept),
                with: given(with),
                pick: pick.split('|').filter_map(given).collect(),
                origin: format!("{name}:{line}"),
            });
        }
        Ok(())
    })?;
    Ok(requests)
}
