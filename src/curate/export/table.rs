//! Decisions in full, and proposals for a KB's editors, as tables.

use std::io::Write;

use anyhow::Result;

use super::{DONE, Format, Job, ORPHANS, Part};
use crate::curate::queue::Proposal;
use crate::curate::{Decision, Status, Target, Verdict, suggest_type};
use crate::text::for_spreadsheet;

const HEADER: [&str; 20] = [
    "verdict",
    "term",
    "concept",
    "label",
    "with",
    "scope",
    "type",
    "spelling",
    "source",
    "comment",
    "kind",
    "status",
    "term_concept",
    "term_concept_label",
    "score",
    "surface",
    "context",
    "curator",
    "time",
    "id",
];
const SCORES: std::ops::Range<usize> = 14..17;
const EVERYTHING: &[Part] = &[Part::Scope, Part::Type, Part::Sources, Part::Comment];

fn decimals(scores: Option<[f32; 3]>) -> [String; 3] {
    [0, 1, 2].map(|at| scores.map_or_else(String::new, |scores| format!("{:.3}", scores[at])))
}

pub fn decisions(job: &mut Job, format: Format, undecided: &[Proposal], out: &mut dyn Write) -> Result<()> {
    let decided = job.select(EVERYTHING, |_| None).into_iter().map(|decision @ Decision { id, time, curator, choice, .. }| {
        let (target, details, [score, surface, context]) = (&choice.target, &choice.details, decimals(choice.scores));
        let (concept, label, with) = target.concept().map_or(("", "", target.object_label()), |concept| (&concept.id, &concept.label, ""));
        let (own, own_label) = target.own().map_or(("", ""), |own| (&own.id, &own.label));
        #[rustfmt::skip]
        let row = [
            choice.word(), target.term(), concept, label, with, choice.scope.as_str(), &details.kind, &details.spelling,
            &details.sources.join("|"), &details.comment, target.kind(), job.ledger.status(decision).as_str(), own, own_label,
            &score, &surface, &context, curator, time, id,
        ];
        row.map(str::to_owned)
    });
    let open = undecided.iter().map(|proposal| {
        let mut row = HEADER.map(|_| String::new());
        row[1].clone_from(&proposal.term);
        if let Some(offer) = proposal.offers.first() {
            (row[2], row[3]) = (offer.concept.id.clone(), offer.concept.label.clone());
            row[6] = suggest_type(job.kb, &proposal.term, proposal.origin, &offer.concept.id);
            row[SCORES].clone_from_slice(&decimals(Some(offer.scores)));
        }
        row
    });
    let rows = decided.chain(open);
    match format {
        Format::Xlsx => workbook(rows, out),
        Format::Jsonl => rows.map(json).try_for_each(|object| Ok(writeln!(out, "{object}")?)),
        _ => delimited(HEADER, rows, if format == Format::Csv { b',' } else { b'\t' }, out),
    }
}

fn number(column: usize, cell: &str) -> Option<f64> {
    SCORES.contains(&column).then(|| cell.parse().ok()).flatten()
}

fn json(row: [String; 20]) -> serde_json::Value {
    let value = |column: usize, cell: String| {
        if SCORES.contains(&column) { number(column, &cell).into() } else { serde_json::Value::from(cell) }
    };
    HEADER.into_iter().zip(row).enumerate().map(|(column, (name, cell))| (name, value(column, cell))).collect()
}

/// Ids stay strings, so that they keep their leading zeros, and no string is ever a formula.
fn workbook(rows: impl Iterator<Item = [String; 20]>, out: &mut dyn Write) -> Result<()> {
    let mut workbook = rust_xlsxwriter::Workbook::new();
    let sheet = workbook.add_worksheet().set_name("decisions")?.set_freeze_panes(1, 0)?;
    sheet.write_row_with_format(0, 0, HEADER, &rust_xlsxwriter::Format::new().set_bold())?;
    for (row, line) in rows.zip(1..) {
        for (column, cell) in row.into_iter().enumerate() {
            match number(column, &cell) {
                Some(number) => sheet.write_number(line, column as u16, number)?,
                None => sheet.write_string(line, column as u16, cell)?,
            };
        }
    }
    sheet.set_column_range_width(1, 3, 32)?;
    Ok(out.write_all(&workbook.save_to_buffer()?)?)
}

fn delimited<const N: usize>(
    header: [&str; N],
    mut rows: impl Iterator<Item = [String; N]>,
    separator: u8,
    out: &mut dyn Write,
) -> Result<()> {
    let mut table = csv::WriterBuilder::new().delimiter(separator).from_writer(out);
    table.write_record(header)?;
    rows.try_for_each(|row| table.write_record(row.map(|cell| for_spreadsheet(&cell))))?;
    Ok(table.flush()?)
}

/// A row for each new concept's each name, and one for each proposed merge or mapping.
pub fn requests(job: &mut Job, out: &mut dyn Write) -> Result<()> {
    let ledger = job.ledger;
    let proposals = job.select(EVERYTHING, |decision| match (&decision.target, ledger.status(decision)) {
        _ if decision.verdict != Verdict::Accept => Some("decisions that propose nothing"),
        (Target::Synonym { concept, .. }, _) if !concept.is_provisional() => {
            Some("synonyms of existing concepts, which the other formats hold")
        }
        (_, Status::Done) => Some(DONE),
        (_, Status::Orphan) => Some(ORPHANS),
        _ => None,
    });
    let row = |decision: &Decision| {
        let (request, id, label, other, other_label) = match &decision.target {
            Target::Mapping { own, concept, .. } if decision.scope == crate::kb::Scope::Exact => {
                ("merge", &*own.id, &*own.label, &*concept.id, &*concept.label)
            }
            Target::Mapping { own, concept, .. } => ("mapping", &*own.id, &*own.label, &*concept.id, &*concept.label),
            Target::Synonym { concept, .. } => ("new concept", "", &*concept.label, "", ""),
            _ => ("new concept", "", decision.spelling(), "", ""),
        };
        let details = &decision.details;
        [
            request,
            id,
            label,
            other,
            other_label,
            decision.spelling(),
            decision.scope.as_str(),
            &details.kind,
            &details.sources.join("|"),
            &details.comment,
            &decision.curator,
            &decision.time,
        ]
        .map(str::to_owned)
    };
    let mut rows: Vec<_> = proposals.into_iter().map(row).collect();
    rows.sort();
    let header = [
        "request",
        "concept",
        "label",
        "other_concept",
        "other_label",
        "term",
        "scope",
        "type",
        "source",
        "comment",
        "curator",
        "time",
    ];
    delimited(header, rows.into_iter(), b'\t', out)
}
