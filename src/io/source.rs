use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::limits::{self, LineEnds};
use super::workbook;

const SAMPLE_BYTES: usize = 1 << 20;
const MAX_LINE_BYTES: usize = 1 << 20;
/// The limit of one document, and of a line that holds one.
pub const MAX_TEXT_BYTES: usize = 64 << 20;

/// Whether `path` is `-`, which stands for standard input.
pub fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

/// A user's text file, plain or compressed, or a workbook's first sheet, as UTF-8.
pub struct Source {
    /// What messages call the file.
    pub name: String,
    /// The first lines, for telling formats apart. `reader` still yields them.
    pub head: String,
    pub reader: Box<dyn Read>,
    /// A workbook's further sheets.
    pub(super) sheets: Vec<Source>,
    pub is_workbook: bool,
}

impl Source {
    /// Opens a file in which every line then ends with `\n`.
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_as_written(path)?.by_short_lines()
    }

    /// Opens a file with its line ends as they are, and lines of any length.
    pub fn open_as_written(path: &Path) -> Result<Self> {
        let name = if is_stdin(path) { "standard input".to_owned() } else { path.display().to_string() };
        let open = || -> Result<Self> {
            let raw: Box<dyn Read> = if is_stdin(path) { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
            let (magic, bytes) = peek(decompress(raw)?, 4)?;
            if magic != b"PK\x03\x04" {
                return Ok(Self::new(name.clone(), Box::new(decode(bytes)?))?);
            }
            let sheets = workbook::sheets(bytes)?;
            let title = |sheet: &str| if sheets.len() > 1 { format!("{name}[{sheet}]") } else { name.clone() };
            let titles: Vec<String> = sheets.iter().map(|(sheet, _)| title(sheet)).collect();
            let sheets =
                titles.into_iter().zip(sheets).map(|(title, (_, text))| Self::new(title, Box::new(Cursor::new(text))));
            let mut sheets = sheets.collect::<io::Result<Vec<_>>>()?.into_iter();
            let first = sheets.next().context("the workbook is empty")?;
            Ok(Self { sheets: sheets.collect(), is_workbook: true, ..first })
        };
        open().with_context(|| format!("cannot read {name}"))
    }

    fn new(name: String, text: Box<dyn Read>) -> io::Result<Self> {
        let (head, reader) = peek(text, SAMPLE_BYTES / 16)?;
        let head = String::from_utf8_lossy(&head).into_owned();
        Ok(Self { name, head, reader, sheets: Vec::new(), is_workbook: false })
    }

    /// Ends every line with `\n`, and refuses one of more than `limit` bytes.
    pub fn by_lines(self, limit: usize) -> Result<Self> {
        let sheets = self.sheets.into_iter().map(|sheet| sheet.by_lines(limit)).collect::<Result<_>>()?;
        let text = LineEnds::new(self.reader.chain(&b"\n"[..]), limit);
        let lines =
            Self::new(self.name.clone(), Box::new(text)).with_context(|| format!("cannot read {}", self.name))?;
        Ok(Self { sheets, is_workbook: self.is_workbook, ..lines })
    }

    /// As `by_lines`, with the usual limit.
    pub fn by_short_lines(self) -> Result<Self> {
        self.by_lines(MAX_LINE_BYTES)
    }

    /// The whole of a file that is one JSON value.
    pub fn into_json<T: serde::de::DeserializeOwned>(self) -> Result<T> {
        let read = serde_json::from_reader(BufReader::new(limits::whole(self.reader)));
        read.map_err(|error| anyhow!("{}:{}: {error}", self.name, error.line().max(1)))
    }

    /// The whole of a file that is one text.
    pub fn into_text(self) -> Result<String> {
        let mut text = String::new();
        let read = self.reader.take(MAX_TEXT_BYTES as u64 + 1).read_to_string(&mut text).map_err(anyhow::Error::from);
        let checked = read.and_then(|bytes| {
            ensure!(bytes <= MAX_TEXT_BYTES, "the text is longer than the limit of {} MiB", MAX_TEXT_BYTES >> 20);
            readable(&text)
        });
        checked.with_context(|| format!("cannot read {}", self.name))?;
        Ok(text)
    }

    /// Calls `visit` with each line and its number, and puts file and line before any error.
    pub fn for_each_line(self, mut visit: impl FnMut(usize, &str) -> Result<()>) -> Result<()> {
        for (line, number) in BufReader::new(self.reader).lines().zip(1..) {
            let line = line.with_context(|| format!("{}:{number}: cannot read the line", self.name))?;
            readable(&line).and_then(|()| visit(number, &line)).with_context(|| format!("{}:{number}", self.name))?;
        }
        Ok(())
    }
}

/// A file's bytes as they are, once decompressed.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| limits::whole(decompress(Box::new(file))?).read_to_end(&mut bytes));
    read.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(bytes)
}

/// Refuses binary files.
pub fn readable(text: &str) -> Result<()> {
    match text.contains('\0') {
        true => Err(anyhow!("the line holds bytes that are not text; save the file as UTF-8 text")),
        false => Ok(()),
    }
}

fn peek(mut reader: Box<dyn Read>, bytes: usize) -> io::Result<(Vec<u8>, Box<dyn Read>)> {
    let mut head = Vec::new();
    reader.by_ref().take(bytes as u64).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(reader))))
}

fn decompress(raw: Box<dyn Read>) -> io::Result<Box<dyn Read>> {
    let (magic, raw) = peek(raw, 4)?;
    match magic[..] {
        [0x1f, 0x8b, ..] => limits::expanded(raw, |raw| Ok(flate2::read::MultiGzDecoder::new(raw))),
        [0x28, 0xb5, 0x2f, 0xfd] => limits::expanded(raw, zstd::Decoder::new),
        _ => Ok(raw),
    }
}

fn decode(bytes: Box<dyn Read>) -> io::Result<impl Read> {
    let (sample, bytes) = peek(bytes, SAMPLE_BYTES)?;
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    // The detector passes over ASCII at once, but is slow from the first other byte on.
    let fed = sample.len().min(encoding_rs::Encoding::ascii_valid_up_to(&sample) + SAMPLE_BYTES / 32);
    detector.feed(&sample[..fed], fed == sample.len() && fed < SAMPLE_BYTES);
    // UTF-8 passes through, so that a stray byte later in the file is an error and not a replaced letter.
    let encoding = Some(detector.guess(None, Utf8Detection::Allow)).filter(|&encoding| encoding != encoding_rs::UTF_8);
    Ok(DecodeReaderBytesBuilder::new()
        .encoding(encoding)
        .utf8_passthru(true)
        .bom_override(true)
        .strip_bom(true)
        .build(bytes))
}
