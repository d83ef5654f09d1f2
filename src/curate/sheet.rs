//! Decisions asked for by name, from the command line or a table.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::{Choice, Details, Ledger, Standing, Target, Verdict, resolve_type};
use crate::io::{Column, Layout, Source, Table};
use crate::kb::Scope;
use crate::text::{checked_term, fold, from_spreadsheet, tidy};

const fn optional(headers: &'static [&'static str]) -> Column<'static> {
    Column { headers, required: false }
}

const COLUMNS: usize = 19;
const REQUESTS: Layout<COLUMNS> = Layout {
    columns: [
        Column { headers: &["verdict", "decision"], required: true },
        Column { headers: &["term", "synonym"], required: true },
        optional(&["concept", "concept id"]),
        optional(&["with", "other"]),
        optional(&["scope"]),
        optional(&["pick"]),
        optional(&["spelling"]),
        optional(&["type"]),
        optional(&["source", "sources"]),
        optional(&["comment", "comments"]),
        optional(&["id"]),
        optional(&["time"]),
        optional(&["curator"]),
        optional(&["label"]),
        optional(&["term concept"]),
        optional(&["term concept label"]),
        optional(&["score"]),
        optional(&["surface"]),
        optional(&["context"]),
    ],
    is_data: |_| false,
};

/// What a term is held against.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Against {
    Concept(String),
    Term(String),
    /// It is a new concept, or no term.
    #[default]
    Nothing,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub verdict: Verdict,
    pub scope: Scope,
    pub term: String,
    pub against: Against,
    /// The ids of the concepts that are meant, where a term names several.
    pub pick: Vec<String>,
    pub details: Details,
    pub may_add_type: bool,
    pub heeds_cautions: bool,
    /// Where it came from, for messages.
    pub origin: String,
    pub past: Past,
}

/// What an export says of a decision, beyond the decision itself. Any part may be empty.
#[derive(Clone, Debug, Default)]
pub struct Past {
    pub id: String,
    pub time: String,
    pub curator: String,
    pub label: String,
    /// The id and label of the concept that a mapping's term names.
    pub own: [String; 2],
    pub scores: Option<[f32; 3]>,
}

impl Request {
    pub fn new(verdict: Verdict, term: &str, against: Against) -> Self {
        let (scope, pick, details, past) = Default::default();
        let origin = "cannot decide".to_owned();
        Self {
            verdict,
            scope,
            term: term.to_owned(),
            against,
            pick,
            details,
            may_add_type: false,
            heeds_cautions: true,
            origin,
            past,
        }
    }

    /// `None` where the KB already has what is accepted.
    pub(super) fn choice(&self, ledger: &Ledger) -> Result<Option<Choice>> {
        let resolve = || {
            let Some(target) = self.target(ledger)? else { return Ok(None) };
            let choice = self.about(target, ledger)?;
            let cautions = if self.heeds_cautions { ledger.cautions(&choice) } else { Vec::new() };
            ensure!(cautions.is_empty(), "{}; add --anyway to accept it all the same", cautions.join("; "));
            Ok(Some(choice))
        };
        resolve().with_context(|| self.origin.clone())
    }

    pub(super) fn about(&self, target: Target, ledger: &Ledger) -> Result<Choice> {
        let details =
            Details { kind: resolve_type(&ledger.kb, &self.details.kind, self.may_add_type)?, ..self.details.clone() };
        Ok(Choice { verdict: self.verdict, scope: self.scope, target, details, scores: self.past.scores })
    }

    fn target(&self, ledger: &Ledger) -> Result<Option<Target>> {
        let term = checked_term(&self.term)?;
        let standing = match &self.against {
            Against::Concept(id) => ledger.standing_with_concept(&term, id)?,
            Against::Term(other) if fold(other) == fold(&term) => bail!("`{term}` and `{other}` are one term"),
            Against::Term(other) => ledger.standing(&checked_term(other)?, &term),
            Against::Nothing => return Ok(Some(Target::Alone { term })),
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

/// Reads a table or JSON Lines with `verdict`, `term`, and `concept` or `with`. Rows without a verdict are undecided.
pub fn read_requests(path: &Path) -> Result<Vec<Request>> {
    let source = Source::open(path)?;
    let (name, mut requests) = (source.name.clone(), Vec::new());
    ensure!(
        !source.head.contains("curie_map"),
        "{name}:1: SSSOM holds only part of a decision; export with --to tsv or --to xlsx instead"
    );
    let mut add = |line: u64, cells: [&str; COLUMNS]| {
        request(cells, format!("{name}:{line}")).map(|request| requests.extend(request))
    };
    if source.head.trim_start().starts_with('{') {
        source.for_each_line(|line, json| {
            let object: serde_json::Value =
                if json.trim().is_empty() { return Ok(()) } else { serde_json::from_str(json)? };
            let cells = REQUESTS.columns.map(|column| match &object[column.headers[0].replace(' ', "_")] {
                serde_json::Value::String(text) => text.clone(),
                serde_json::Value::Null => String::new(),
                other => other.to_string(),
            });
            add(line as u64, cells.each_ref().map(String::as_str))
        })?;
    } else {
        Table::open(source, &REQUESTS)?
            .with_prose(9)
            .may_be_empty()
            .for_each_numbered(|line, cells| add(line, cells.map(from_spreadsheet)))?;
    }
    Ok(requests)
}

fn request(cells: [&str; COLUMNS], origin: String) -> Result<Option<Request>> {
    let [
        verdict,
        term,
        concept,
        with,
        scope,
        pick,
        spelling,
        kind,
        sources,
        comment,
        id,
        time,
        curator,
        label,
        own,
        own_label,
        scores @ ..,
    ] = cells;
    let (verdict, against) = match (verdict.to_lowercase().replace(['-', '_'], " ").as_str(), concept, with) {
        ("", ..) => return Ok(None),
        ("new concept", ..) => (Verdict::Accept, Against::Nothing),
        ("not a term", ..) => (Verdict::Reject, Against::Nothing),
        ("unsure", "", "") => (Verdict::Unsure, Against::Nothing),
        _ if concept.is_empty() == with.is_empty() => {
            bail!("give either a concept or another term to decide `{term:.40}` against")
        }
        (_, "", with) => (verdict.parse()?, Against::Term(with.to_owned())),
        (_, concept, _) => (verdict.parse()?, Against::Concept(tidy(concept))),
    };
    let scores = scores.map(|score| score.replace(',', ".").parse::<f32>().ok());
    let scores = scores[0].map(|_| scores.map(Option::unwrap_or_default));
    let [id, time, curator, label, own, own_label] = [id, time, curator, label, own, own_label].map(tidy);
    Ok(Some(Request {
        scope: if scope.is_empty() { Scope::Exact } else { scope.parse()? },
        pick: pick.split_terminator('|').map(tidy).collect(),
        details: Details::new(spelling, kind, sources, comment)?,
        past: Past { id, time, curator, label, own: [own, own_label], scores },
        origin,
        ..Request::new(verdict, term, against)
    }))
}
