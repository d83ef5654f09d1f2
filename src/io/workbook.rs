//! An xlsx workbook's sheets as tab-separated text, so that one table reader serves both.

use std::io::{Cursor, Read};

use anyhow::{Context, Result, ensure};
use calamine::{DataRef, Reader, Xlsx};

const MAX_BYTES: usize = 1 << 30;

/// The name and text of each sheet that has cells. A row keeps its number as its line, unless cells above hold line breaks.
pub fn sheets(file: impl Read) -> Result<Vec<(String, Vec<u8>)>> {
    let mut bytes = Vec::new();
    file.take(MAX_BYTES as u64).read_to_end(&mut bytes)?;
    let workbook = Xlsx::new(Cursor::new(bytes)).ok().context("it is a zip archive, but no xlsx workbook")?;
    let (mut workbook, mut sheets, mut size) = (workbook, Vec::new(), 0);
    for name in workbook.sheet_names() {
        // A chart has no cells.
        let Ok(mut cells) = workbook.worksheet_cells_reader(&name) else { continue };
        let (mut text, mut at) = (Vec::new(), (0, 0));
        while let Some(cell) = cells.next_cell()? {
            let (value, (row, column)) = (written(cell.get_value()), cell.get_position());
            if value.is_empty() {
                continue;
            }
            if row > at.0 {
                text.resize(text.len() + (row - at.0) as usize, b'\n');
                at = (row, 0);
            }
            text.resize(text.len() + column.saturating_sub(at.1) as usize, b'\t');
            at.1 = column;
            text.extend(format!("\"{}\"", value.replace('"', "\"\"")).as_bytes());
            ensure!(size + text.len() <= MAX_BYTES, "the workbook holds more than the limit of 1 GiB of text");
        }
        size += text.len();
        sheets.extend((!text.is_empty()).then_some((name, text)));
    }
    Ok(sheets)
}

fn written(cell: &DataRef) -> String {
    match cell {
        DataRef::DateTime(date) if date.is_datetime() => {
            let (year, month, day, ..) = date.to_ymd_hms_milli();
            format!("{year:04}-{month:02}-{day:02}")
        }
        _ => calamine::Data::from(cell.clone()).to_string(),
    }
}
