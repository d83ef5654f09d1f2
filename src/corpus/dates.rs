//! Dates as people write them. Whether `03/04/2024` is in March is settled for a whole file, and never guessed.

use anyhow::{Context, Result, bail, ensure};
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::{Document, Sink};

/// So much text may wait for a date that shows the order.
const MOST_WAITING_BYTES: usize = 256 << 20;
const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

/// The day that a cell means if the day comes first, and if the month does.
type Readings = [Option<i32>; 2];

/// Gives one file's documents their days, holding them back while the order is open.
pub struct Dates {
    order: Option<DateOrder>,
    waiting: Vec<(Document, Readings)>,
    waiting_bytes: usize,
    /// The place and text of the first date that was open to both readings.
    doubt: String,
}

impl Dates {
    pub fn new(order: Option<DateOrder>) -> Self {
        Self { order, waiting: Vec::new(), waiting_bytes: 0, doubt: String::new() }
    }

    /// Checks a cell, which may settle the order.
    pub fn read(&mut self, cell: &str, place: impl Fn() -> String) -> Result<Readings> {
        if super::records::is_blank(cell) {
            return Ok([None; 2]);
        }
        let readings = readings(cell);
        let shown = match readings {
            [None, None] => bail!("`{cell:.40}` is no date that surfcon reads; write it as 2024-03-31"),
            [Some(_), None] => Some(DateOrder::DayFirst),
            [None, Some(_)] => Some(DateOrder::MonthFirst),
            _ => None,
        };
        ensure!(
            shown.is_none() || self.order.is_none() || shown == self.order,
            "`{cell:.40}` has day and month the other way round than the other dates"
        );
        self.order = self.order.or(shown);
        if self.doubt.is_empty() && readings[0] != readings[1] {
            self.doubt = format!("{}: the date `{cell:.40}`", place());
        }
        Ok(readings)
    }

    pub fn pass(&mut self, document: Document, readings: Readings, out: &mut dyn Sink) -> Result<()> {
        self.waiting_bytes += document.text.len();
        self.waiting.push((document, readings));
        if self.order.is_none() && !self.doubt.is_empty() {
            return if self.waiting_bytes > MOST_WAITING_BYTES { self.finish() } else { Ok(()) };
        }
        self.waiting_bytes = 0;
        let order = self.order.map_or(0, |order| order as usize);
        self.waiting
            .drain(..)
            .try_for_each(|(document, readings)| out.document(Document { day: readings[order], ..document }))
    }

    pub fn finish(&self) -> Result<()> {
        ensure!(
            self.waiting.is_empty(),
            "{} could be day-first or month-first; say which with --dates day-first or --dates month-first",
            self.doubt
        );
        Ok(())
    }
}

fn readings(cell: &str) -> Readings {
    let cell = cell.to_lowercase();
    // A bare number counts days, as spreadsheets and de-identified extracts do.
    if let Some(days) =
        cell.strip_suffix(".0").unwrap_or(&cell).parse::<i32>().ok().filter(|days| days.unsigned_abs() < 100_000)
    {
        return [Some(days); 2];
    }
    let month = cell
        .split(|c: char| !c.is_alphabetic())
        .find_map(|word| MONTHS.iter().position(|month| word.starts_with(month)));
    let numbers: Vec<&str> = cell.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty()).collect();
    let month = month.map(|month| (month + 1).to_string());
    let both = |year, month, day| [day_number(year, month, day).ok(); 2];
    match (month.as_deref(), &numbers[..]) {
        (Some(month), &[year, day, ..]) if year.len() == 4 => both(year, month, day),
        (Some(month), &[day, year, ..]) => both(year, month, day),
        (None, &[packed, ..]) if [8, 12, 14].contains(&packed.len()) => {
            both(&packed[..4], &packed[4..6], &packed[6..8])
        }
        (None, &[year, month, day, ..]) if year.len() == 4 => both(year, month, day),
        (None, &[first, second, year, ..]) => {
            [day_number(year, second, first).ok(), day_number(year, first, second).ok()]
        }
        _ => [None; 2],
    }
}

fn day_number(year: &str, month: &str, day: &str) -> Result<i32> {
    let number: i16 = year.parse()?;
    // Two digits are read as POSIX reads them.
    let century =
        [(4, 0), (2, if number < 69 { 2000 } else { 1900 })].into_iter().find(|&(digits, _)| digits == year.len());
    let date = Date::new(number + century.context("no year")?.1, month.parse()?, day.parse()?)?;
    Ok((date - Date::constant(1970, 1, 1)).get_days())
}

#[cfg(test)]
mod tests {
    use super::readings;

    #[test]
    fn one_day_in_many_spellings() {
        let cells = [
            "2024-03-04",
            "2024/3/4 23:10",
            "2024-03-04T08:00:00Z",
            "20240304",
            "4 March 2024",
            "04-MAR-24",
            "Mon, Mar 4th, 2024",
        ];
        for cell in cells {
            assert_eq!(readings(cell), [Some(19_786); 2], "{cell}");
        }
        assert_eq!(readings("04.03.2024"), [Some(19_786), Some(19_816)]);
        assert_eq!(readings("3/14/24"), [None, Some(19_796)]);
        assert_eq!(readings("2024-02-30"), [None; 2]);
    }
}
