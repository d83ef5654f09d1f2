use anyhow::{Context, Result, anyhow, bail, ensure};
use csv::StringRecord;

use super::limits::Recording;
use super::source::readable;
use super::{MAX_TEXT_BYTES, Source};

const SEPARATORS: [u8; 5] = *b"\t;,| ";
/// How far down a title and its notes may push the header.
const HEADER_ROWS: usize = 30;

/// A column that a reader wants, under any of its usual headers.
#[derive(Clone, Copy)]
pub struct Column<'a> {
    /// In lower case with spaces, best first.
    pub headers: &'a [&'a str],
    pub required: bool,
}

/// The columns of one kind of table.
pub struct Layout<'a, const N: usize> {
    pub columns: [Column<'a>; N],
    /// Whether a first row is data, in the order of `columns`, so that the file has no header.
    pub is_data: fn(&[&str]) -> bool,
}

/// A delimited file whose separator and header row are those under which a layout's columns appear.
pub struct Table<const N: usize> {
    source: Source,
    shape: Shape<N>,
    quoting: bool,
    needs_rows: bool,
}

struct Shape<const N: usize> {
    separator: u8,
    /// Rows above the data.
    skip: usize,
    width: usize,
    places: [Option<usize>; N],
    prose: Option<usize>,
}

impl<const N: usize> Table<N> {
    /// Of a workbook, opens the one sheet that has the layout's columns.
    pub fn open(mut source: Source, layout: &Layout<N>) -> Result<Self> {
        let further = std::mem::take(&mut source.sheets).into_iter().map(|sheet| Self::open_sheet(sheet, layout));
        let mut further = further.flatten();
        let table = Self::open_sheet(source, layout).or_else(|error| further.next().ok_or(error))?;
        if let Some(rival) = further.next() {
            bail!(
                "{} and {} both hold such a table; save each as a file of its own",
                table.source.name,
                rival.source.name
            );
        }
        Ok(table)
    }

    /// Whether the file has a header with the layout's columns.
    pub fn is_headed(source: &Source, layout: &Layout<N>) -> bool {
        let headed =
            |source: &Source| splits(source).iter().any(|(mark, rows)| layout.find_header(*mark, rows).is_some());
        headed(source) || source.sheets.iter().any(headed)
    }

    fn open_sheet(source: Source, layout: &Layout<N>) -> Result<Self> {
        let name = &source.name;
        let first = source.head.lines().zip(1..).find(|(line, _)| !line.trim().is_empty());
        let (line, number) = first.with_context(|| format!("{name}:1: the file is empty"))?;
        readable(line).with_context(|| format!("{name}:{number}"))?;
        let splits = splits(&source);
        let headed = splits.iter().find_map(|(separator, rows)| layout.find_header(*separator, rows));
        let shape = headed.or_else(|| splits.iter().find_map(|(separator, rows)| layout.find_data(*separator, rows)));
        let shape = shape.with_context(|| {
            let wanted = layout.columns.iter().filter(|column| column.required);
            let wanted: Vec<_> = wanted.map(|column| format!("`{}`", column.headers[0])).collect();
            format!(
                "{name}:{number}: expected a header with the columns {}, but found `{:.80}`",
                wanted.join(", "),
                line.trim()
            )
        })?;
        Ok(Self { source, shape, quoting: true, needs_rows: true })
    }

    /// Lets a column hold running text: its cells keep their outer spaces, and may have many lines.
    pub fn with_prose(mut self, column: usize) -> Self {
        self.shape.prose = Some(column);
        self
    }

    /// For tables such as OMOP's, in which a quote between tabs is only a letter, unless the header is in quotes too.
    pub fn unquoted_if_tabbed(self) -> Self {
        Self {
            quoting: self.shape.separator != b'\t' || self.source.is_workbook || self.source.head.starts_with('"'),
            ..self
        }
    }

    pub fn may_be_empty(self) -> Self {
        Self { needs_rows: false, ..self }
    }

    pub fn has(&self, column: usize) -> bool {
        self.shape.places[column].is_some()
    }

    /// Calls `visit` with each row's trimmed cells, in the layout's order; an absent column is empty.
    /// File and line go before any error. A table without rows is an error.
    pub fn for_each(self, mut visit: impl FnMut([&str; N]) -> Result<()>) -> Result<()> {
        self.for_each_numbered(|_, cells| visit(cells))
    }

    /// As `for_each`, with the line on which each row ends.
    pub fn for_each_numbered(self, mut visit: impl FnMut(u64, [&str; N]) -> Result<()>) -> Result<()> {
        let Self { source: Source { name, reader: text, .. }, shape, quoting, needs_rows } = self;
        let mut rows = reader(shape.separator)
            .quoting(quoting)
            .buffer_capacity(1 << 16)
            .from_reader(Recording::new(text, 2 * MAX_TEXT_BYTES));
        let (mut row, mut skip, mut visited) = (StringRecord::new(), shape.skip, !needs_rows);
        let unreadable = |error: csv::Error| match error.kind() {
            csv::ErrorKind::Utf8 { pos: Some(place), .. } => {
                anyhow!("{name}:{}: the line is not in the UTF-8 that the file starts in", place.line())
            }
            _ => anyhow!(error).context(format!("cannot read {name}")),
        };
        while rows.read_record(&mut row).map_err(unreadable)? {
            let (end, next_line) = (rows.position().byte(), rows.position().line());
            let written = rows.get_mut().record(end);
            if skip > 0 {
                skip -= 1;
            } else if filled(&row) > 0 {
                visited = true;
                // The reader stands past the row's line ends. A quote left open has taken in the last of them.
                let line = || {
                    next_line - row.as_slice().matches('\n').count() as u64 - u64::from(!row.as_slice().ends_with('\n'))
                };
                shape
                    .cells(&row, written)
                    .and_then(|cells| visit(next_line - 1, cells))
                    .with_context(|| format!("{name}:{}", line()))?;
            }
        }
        ensure!(visited, "{name}:{}: the file has a header but no rows", shape.skip);
        Ok(())
    }
}

impl<const N: usize> Shape<N> {
    fn cells<'a>(&self, row: &'a StringRecord, written: &[u8]) -> Result<[&'a str; N]> {
        readable(row.as_slice())?;
        let cells = self.places.map(|place| place.and_then(|place| row.get(place)).unwrap_or(""));
        let runaway = |(column, cell): (usize, &&str)| {
            Some(column) != self.prose
                && cell.contains('\n')
                && (cell.ends_with('\n') || self.separator != b' ' && cell.contains(self.separator as char))
        };
        ensure!(!cells.iter().enumerate().any(runaway), "a quote opens here and is not closed on this line");
        // The parser forgives a quote that is left open, and takes in the rows below as far as the next quote.
        let is_closed = |cell: &str| {
            memchr::memmem::find(written, format!("\"{}\"", cell.replace('"', "\"\"")).as_bytes()).is_some()
        };
        ensure!(
            !row.as_slice().contains('\n') || row.iter().all(|cell| !cell.contains('\n') || is_closed(cell)),
            "a quote opens here and is not closed; write a quote within a quoted cell twice"
        );
        let found = filled(row);
        ensure!(
            found <= self.width,
            "the row has {found} cells, not {}; put a cell that holds the separator in quotes",
            self.width
        );
        Ok(std::array::from_fn(|column| if Some(column) == self.prose { cells[column] } else { cells[column].trim() }))
    }
}

impl<const N: usize> Layout<'_, N> {
    fn find_header(&self, separator: u8, rows: &[StringRecord]) -> Option<Shape<N>> {
        rows.iter().enumerate().find_map(|(at, row)| {
            let headers: Vec<_> = row.iter().map(header_key).collect();
            let places = self.columns.map(|column| {
                column.headers.iter().find_map(|wanted| headers.iter().position(|header| header == wanted))
            });
            let complete = self.columns.iter().zip(places).all(|(column, place)| place.is_some() || !column.required);
            // A header of one word fits every separator, and prose can hold any word.
            let is_only = SEPARATORS
                .iter()
                .all(|&mark| mark == separator || mark == b' ' || !row.as_slice().contains(mark as char));
            let least = if separator == b' ' { row.len().max(2) } else { 2 - usize::from(is_only && at == 0) };
            let convincing = places.iter().flatten().count() >= least;
            (complete && convincing).then_some(Shape { separator, skip: at + 1, width: row.len(), places, prose: None })
        })
    }

    fn find_data(&self, separator: u8, rows: &[StringRecord]) -> Option<Shape<N>> {
        let skip = rows.iter().position(|row| filled(row) > 0 && !row[0].starts_with('#'))?;
        let cells: Vec<_> = rows[skip].iter().take(filled(&rows[skip])).map(str::trim).collect();
        let places = std::array::from_fn(|place| (place < cells.len()).then_some(place));
        (self.is_data)(&cells).then_some(Shape { separator, skip, width: cells.len(), places, prose: None })
    }
}

/// The first rows, as each separator would part them.
fn splits(source: &Source) -> [(u8, Vec<StringRecord>); 5] {
    SEPARATORS.map(|separator| {
        let rows = reader(separator).from_reader(source.head.as_bytes()).into_records().map_while(Result::ok);
        (separator, rows.take(HEADER_ROWS).collect())
    })
}

/// A header as layouts spell it: `Patient_ID` and `patientId` are both `patient id`.
pub fn header_key(header: &str) -> String {
    let (mut key, mut after_small) = (String::new(), false);
    for c in header.trim_matches([' ', '#']).chars() {
        if std::mem::replace(&mut after_small, c.is_lowercase()) && c.is_uppercase() {
            key.push(' ');
        }
        key.extend(if "_-.".contains(c) { ' ' } else { c }.to_lowercase());
    }
    key
}

fn reader(separator: u8) -> csv::ReaderBuilder {
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(separator).has_headers(false).flexible(true);
    reader
}

/// A row's width without its empty cells at the end.
fn filled(row: &StringRecord) -> usize {
    (0..row.len()).rfind(|&at| !row[at].trim().is_empty()).map_or(0, |last| last + 1)
}

/// A count as spreadsheets write it: `1234`, `1,234`, `1 234`, `12.0` or `1.2E+3`.
pub fn parse_count(cell: &str) -> Result<f32> {
    if let Ok(count) = cell.parse::<u64>() {
        return Ok(count as f32);
    }
    ensure!(!cell.is_empty(), "the count is missing");
    let grouped = |digits: &str, marks: &[char]| {
        let groups: Vec<_> = digits.split(marks).collect();
        groups.len() > 1
            && (1..=3).contains(&groups[0].len())
            && !digits.starts_with('0')
            && groups[1..].iter().all(|group| group.len() == 3)
    };
    let marks = [',', '.', ' ', '\u{a0}', '\u{202f}', '\'', '’'];
    if grouped(cell, &['.'])
        && cell.matches('.').count() == 1
        && cell.bytes().all(|byte| byte == b'.' || byte.is_ascii_digit())
    {
        bail!("the count `{cell}` could be thousands or a decimal; write whole numbers without a point");
    }
    let whole = [".0", ",0", ".00", ",00"].iter().find_map(|zeros| cell.strip_suffix(zeros)).unwrap_or(cell);
    let digits = whole.replace(marks, "");
    let spelled = if grouped(whole, &marks) && digits.bytes().all(|byte| byte.is_ascii_digit()) {
        digits
    } else {
        whole.replace(',', ".")
    };
    match spelled.parse::<f64>() {
        Ok(count) if count < 0.0 => Err(anyhow!("the count `{cell}` is negative")),
        Ok(count) if count.fract() == 0.0 && count <= u64::MAX as f64 => Ok(count as f32),
        _ => Err(anyhow!("the count `{cell:.40}` is not a whole number")),
    }
}

#[cfg(test)]
mod tests {
    use super::parse_count;

    #[test]
    fn counts_as_people_write_them() {
        for cell in
            ["1234", "1,234", "1 234", "1'234", "1234.0", "1234,00", "1,234.00", "1.234,00", "1.234E+3", "+1234"]
        {
            assert_eq!(parse_count(cell).unwrap(), 1234.0, "{cell}");
        }
        for (cell, cause) in [
            ("1.234", "thousands or a decimal"),
            ("-3", "negative"),
            ("2.5", "whole"),
            ("NaN", "whole"),
            ("inf", "whole"),
            ("", "missing"),
        ] {
            assert!(parse_count(cell).unwrap_err().to_string().contains(cause), "{cell}");
        }
    }
}
