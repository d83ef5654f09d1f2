//! Documents as the rows of a table or as JSON objects, with a text and perhaps an id, a patient and a date.

use std::io::{BufRead, BufReader};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use super::dates::Dates;
use super::{Document, Reading, Sink, bioc};
use crate::io::{Column, Layout, Source, Table, header_key};

const TEXT: &[&str] = &[
    "text",
    "note text",
    "notetext",
    "note",
    "report text",
    "report",
    "body",
    "content",
    "contents",
    "abstract",
    "narrative",
    "document",
];
const ID: &[&str] = &["note id", "doc id", "document id", "report id", "id", "row id"];
const PMID: &[&str] = &["pmid", "pubmed id"];
const PATIENT: &[&str] = &[
    "patient id",
    "patientid",
    "patient",
    "subject id",
    "person id",
    "pat id",
    "mrn",
    "patient number",
    "patient num",
    "pt id",
];
const DATE: &[&str] = &[
    "date",
    "note date",
    "notedate",
    "chartdate",
    "chart date",
    "note datetime",
    "charttime",
    "visit date",
    "service date",
    "date of service",
    "encounter date",
    "datetime",
    "timestamp",
    "day",
];

/// The headers of the text, the id, the patient, the date and the PMID, and whether each must be there.
struct Headers([(Vec<String>, bool); 5]);

impl Headers {
    fn new(reading: &Reading) -> Self {
        let given = [&reading.text_column, &None, &reading.patient_column, &reading.date_column, &None];
        let usual = [TEXT, ID, PATIENT, DATE, PMID];
        Self(std::array::from_fn(|field| match given[field] {
            Some(header) => (vec![header_key(header)], true),
            None => (usual[field].iter().map(|&header| header.to_owned()).collect(), field == 0),
        }))
    }

    fn with_layout<T>(&self, work: impl FnOnce(&Layout<5>) -> T) -> T {
        let headers = self.0.each_ref().map(|(headers, _)| headers.iter().map(String::as_str).collect::<Vec<_>>());
        let columns = std::array::from_fn(|field| Column { headers: &headers[field], required: self.0[field].1 });
        work(&Layout { columns, is_data: |_| false })
    }
}

/// Whether a cell says that its value is unknown.
pub fn is_blank(cell: &str) -> bool {
    ["", "na", "n/a", "nan", "nat", "null", "none", "unknown", "-", "?", "\\n"]
        .iter()
        .any(|blank| blank.eq_ignore_ascii_case(cell.trim()))
}

/// Ids that a spreadsheet may have respelled are one patient: too few patients is the safe mistake.
fn patient_key(id: &str) -> u64 {
    let id = id.trim().to_lowercase();
    if is_blank(&id) { 0 } else { xxh3_64(id.strip_suffix(".0").unwrap_or(&id).trim_start_matches('0').as_bytes()) }
}

struct Records<'a> {
    name: String,
    dates: Option<Dates>,
    out: &'a mut dyn Sink,
}

impl<'a> Records<'a> {
    fn new(source: &Source, reading: &Reading, dated: bool, out: &'a mut dyn Sink) -> Self {
        Self { name: source.name.clone(), dates: dated.then(|| Dates::new(reading.date_order)), out }
    }

    fn add(&mut self, line: u64, text: String, [id, patient, date, pmid]: [Option<&str>; 4]) -> Result<()> {
        let place = || format!("{}:{line}", self.name);
        let pmid = pmid
            .filter(|pmid| !is_blank(pmid))
            .map(|pmid| format!("PMID:{}", pmid.trim_start_matches("PMID:").trim_end_matches(".0")));
        let id = pmid.unwrap_or_else(|| id.filter(|id| !id.is_empty()).map_or_else(place, str::to_owned));
        let document = Document { id, text, patient: patient.map(patient_key), ..Document::default() };
        let Some(dates) = &mut self.dates else { return self.out.document(document) };
        match dates.read(date.unwrap_or_default(), place) {
            Ok(readings) => dates.pass(document, readings, self.out)?,
            Err(error) => self.out.fault(error.context(place())),
        }
        Ok(())
    }

    fn add_json(&mut self, line: u64, value: Result<Value>, headers: &Headers) -> Result<()> {
        let documents = match value {
            Ok(value) if bioc::is_json(&value) => bioc::from_json(value, self.out),
            value => match value.and_then(|value| fields(value, headers)) {
                Ok([text, rest @ ..]) => {
                    return self.add(line, text.unwrap_or_default(), rest.each_ref().map(Option::as_deref));
                }
                Err(error) => Err(error),
            },
        };
        match documents {
            Ok(documents) => documents.into_iter().try_for_each(|document| self.out.document(document))?,
            Err(error) => self.out.fault(error.context(format!("{}:{line}", self.name))),
        }
        Ok(())
    }

    fn finish(self) -> Result<()> {
        self.dates.as_ref().map_or(Ok(()), Dates::finish)
    }
}

fn fields(value: Value, headers: &Headers) -> Result<[Option<String>; 5]> {
    let Value::Object(object) = value else { return Err(anyhow!("expected a JSON object")) };
    let mut members: Vec<(String, Value)> = object.into_iter().map(|(key, value)| (header_key(&key), value)).collect();
    let mut fields = [const { None }; 5];
    for (field, (wanted, required)) in fields.iter_mut().zip(&headers.0) {
        let place = wanted.iter().find_map(|wanted| members.iter().position(|(key, _)| key == wanted));
        ensure!(place.is_some() || !required, "the object has no `{}`", wanted[0]);
        *field = place.map(|place| match members.swap_remove(place).1 {
            Value::String(text) => text,
            Value::Null => String::new(),
            other => other.to_string(),
        });
    }
    Ok(fields)
}

/// Whether a file of no telling name has a header, and is not prose that happens to start with `Note`.
pub fn is_table(source: &Source, reading: &Reading) -> bool {
    let first = source.head.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    let cells: Vec<String> =
        first.split(['\t', ',', ';', '|']).map(|cell| header_key(cell.trim_matches('"'))).collect();
    let named = Headers::new(reading).0.map(|(headers, _)| headers.iter().any(|header| cells.contains(header)));
    named[0] && named[1..].contains(&true)
}

pub fn read_table(source: Source, reading: &Reading, dated: bool, out: &mut dyn Sink) -> Result<()> {
    let mut records = Records::new(&source, reading, dated, out);
    let table = Headers::new(reading).with_layout(|layout| Table::open(source, layout))?.with_prose(0);
    let present: [bool; 5] = std::array::from_fn(|column| table.has(column));
    table.for_each_numbered(|line, cells| {
        records.add(
            line,
            cells[0].to_owned(),
            std::array::from_fn(|field| present[field + 1].then_some(cells[field + 1])),
        )
    })?;
    records.finish()
}

pub fn read_json_lines(source: Source, reading: &Reading, dated: bool, out: &mut dyn Sink) -> Result<()> {
    let (mut records, headers) = (Records::new(&source, reading, dated, out), Headers::new(reading));
    for (line, number) in BufReader::with_capacity(1 << 18, source.reader).split(b'\n').zip(1..) {
        let line = line.with_context(|| format!("{}:{number}: cannot read the line", source.name))?;
        if !line.trim_ascii().is_empty() {
            records.add_json(number, serde_json::from_slice(&line).context("the line is not JSON"), &headers)?;
        }
    }
    records.finish()
}

/// One object, or an array of them, which is held whole. Records are numbered in place of lines.
pub fn read_json(source: Source, reading: &Reading, dated: bool, out: &mut dyn Sink) -> Result<()> {
    let (mut records, headers) = (Records::new(&source, reading, dated, out), Headers::new(reading));
    let values = match source.into_json()? {
        Value::Array(values) => values,
        value => vec![value],
    };
    values.into_iter().zip(1..).try_for_each(|(value, number)| records.add_json(number, Ok(value), &headers))?;
    records.finish()
}
