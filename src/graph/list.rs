//! A user's list of terms: one a line, or a table with a term column and perhaps counts.

use std::path::Path;

use anyhow::Result;

use super::Term;
use super::read::COUNT;
use crate::io::{Column, Layout, Source, Table, parse_count};
use crate::text::{checked_term, from_spreadsheet, tidy};

const LIST: Layout<2> = Layout {
    columns: [
        Column {
            headers: &["term", "terms", "source name", "source term", "name", "string", "label", "text", "description"],
            required: true,
        },
        Column { headers: COUNT, required: false },
    ],
    is_data: |cells| cells.len() == 2 && parse_count(cells[1]).is_ok(),
};

/// A term without a count has zero.
pub fn read_list(path: &Path) -> Result<Vec<Term>> {
    let (source, mut terms) = (Source::open(path)?, Vec::new());
    let mut add = |text: &str, count: &str| {
        if !tidy(text).is_empty() {
            terms.push(Term::given(
                checked_term(from_spreadsheet(text))?,
                if count.is_empty() { 0.0 } else { parse_count(count)? },
            ));
        }
        Ok(())
    };
    let lines = source.head.lines().filter(|line| !line.trim().is_empty());
    let is_counted = |line: &str| {
        line.rsplit_once(['\t', ',', ';']).is_some_and(|(_, count)| {
            count.starts_with(|c: char| c.is_ascii_digit()) && parse_count(count.trim()).is_ok()
        })
    };
    if Table::is_headed(&source, &LIST) || lines.clone().next().is_some() && lines.take(20).all(is_counted) {
        Table::open(source, &LIST)?.for_each(|[text, count]| add(text, count))?;
    } else {
        let quoted = source.is_workbook;
        source.for_each_line(|_, line| add(if quoted { line.trim().trim_matches('"') } else { line }, ""))?;
    }
    Ok(terms)
}
