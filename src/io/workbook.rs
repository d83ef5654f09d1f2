//! An xlsx workbook's sheets as tab-separated text, so that one table reader serves both.

use std::io::{self, Cursor, Read};

use anyhow::{Context, Result, anyhow, ensure};
use calamine::{DataRef, Reader, Xlsx};

use super::limits;

const MAX_BYTES: usize = 1 << 30;

/// The name and text of each sheet that has cells. A row keeps its number as its line, unless cells above hold line breaks.
pub fn sheets(file: impl Read) -> Result<Vec<(String, Vec<u8>)>> {
    let mut bytes = Vec::new();
    limits::whole(file).read_to_end(&mut bytes)?;
    // The workbook's library holds all its strings at once, so their true size is measured first.
    let (mut archive, mut expanded) =
        (zip::ZipArchive::new(Cursor::new(&bytes)).context("it is a damaged zip archive")?, 0);
    for part in 0..archive.len() {
        let mut part = archive.by_index(part)?;
        while let read @ 1.. = io::copy(&mut part.by_ref().take(1 << 20), &mut io::sink())? {
            expanded += read;
            limits::too_expanded(bytes.len() as u64, expanded).map_or(Ok(()), |cause| Err(anyhow!(cause)))?;
        }
    }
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
            ensure!(row < 1 << 20 && column < 1 << 14, "a cell lies outside any sheet");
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
