//! Rows on standard output, for people or for programs.

use std::borrow::Cow;
use std::io::{BufWriter, IsTerminal, Write, stdout};

use anyhow::Result;
use unicode_width::UnicodeWidthStr;

use crate::text::{clip, printable};

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// Aligned columns
    #[default]
    Table,
    /// Tab-separated, with a header and CSV quoting
    Tsv,
    /// A JSON object a line
    Jsonl,
}

pub enum Cell {
    Text(String),
    Count(u64),
    /// Printed with three decimals.
    Score(f32),
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<usize> for Cell {
    fn from(count: usize) -> Self {
        Self::Count(count as u64)
    }
}

impl From<f32> for Cell {
    fn from(score: f32) -> Self {
        Self::Score(score)
    }
}

impl Cell {
    fn shown(&self, on_screen: bool) -> Cow<'_, str> {
        if on_screen { printable(&self.text()).into() } else { self.text() }
    }

    fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Text(text) => text.into(),
            Self::Count(count) => count.to_string().into(),
            Self::Score(score) => format!("{score:.3}").into(),
        }
    }
}

pub struct Sheet<const N: usize> {
    format: Format,
    header: [&'static str; N],
    started: bool,
}

impl<const N: usize> Sheet<N> {
    pub fn new(format: Format, header: [&'static str; N]) -> Self {
        Self { format, header, started: false }
    }

    /// Prints more rows, and before the first ones the header.
    pub fn print(&mut self, rows: impl IntoIterator<Item = [Cell; N]>) -> Result<()> {
        let header = (!std::mem::replace(&mut self.started, true)).then(|| self.header.map(Cell::from));
        let (on_screen, mut out) = (stdout().is_terminal(), BufWriter::with_capacity(1 << 16, stdout().lock()));
        match self.format {
            Format::Table => align(&header.into_iter().chain(rows).collect::<Vec<_>>(), &mut out)?,
            Format::Tsv => {
                let mut table = csv::WriterBuilder::new().delimiter(b'\t').from_writer(&mut out);
                header.into_iter().chain(rows).try_for_each(|row| {
                    table.write_record(
                        row.each_ref().map(|cell| cell.shown(on_screen)).iter().map(|text| text.as_bytes()),
                    )
                })?;
                table.flush()?;
            }
            Format::Jsonl => {
                for row in rows {
                    let value = |cell: &Cell| {
                        if let Cell::Text(_) = cell {
                            serde_json::Value::from(cell.shown(on_screen)).to_string()
                        } else {
                            cell.text().into_owned()
                        }
                    };
                    let fields: Vec<_> = self
                        .header
                        .iter()
                        .zip(&row)
                        .map(|(name, cell)| format!("\"{name}\":{}", value(cell)))
                        .collect();
                    writeln!(out, "{{{}}}", fields.join(","))?;
                }
            }
        }
        Ok(out.flush()?)
    }
}

fn align<const N: usize>(rows: &[[Cell; N]], out: &mut impl Write) -> Result<()> {
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| printable(&row[column].text()).width()).max().unwrap_or(0));
    for row in rows {
        let cells = row.iter().zip(widths).zip(&rows[rows.len() - 1]).map(|((cell, width), last)| match last {
            Cell::Text(_) => clip(&cell.text(), width),
            _ => format!("{:>width$}", cell.text()),
        });
        writeln!(out, "{}", cells.collect::<Vec<_>>().join("  ").trim_end())?;
    }
    Ok(())
}

/// Prints a line that may hold users' text.
pub fn line(text: &str) -> Result<()> {
    Ok(writeln!(stdout(), "{}", printable(text))?)
}
