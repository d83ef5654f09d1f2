use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs_io::DecodeReaderBytesBuilder;

const SAMPLE_BYTES: usize = 1 << 20;
const MAX_LINE_BYTES: usize = 1 << 20;

/// Whether `path` is `-`, which stands for standard input.
pub fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

/// A user's text file, plain or compressed, as UTF-8 in which every line ends with `\n`.
pub struct Source {
    /// What messages call the file.
    pub name: String,
    /// The first lines, for telling formats apart. `reader` still yields them.
    pub head: String,
    pub reader: Box<dyn Read>,
}

impl Source {
    pub fn open(path: &Path) -> Result<Self> {
        let name = if is_stdin(path) { "standard input".to_owned() } else { path.display().to_string() };
        let open = || -> io::Result<_> {
            let raw: Box<dyn Read> = if is_stdin(path) { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
            let text = decode(decompress(raw)?)?.chain(&b"\n"[..]);
            peek(Box::new(LineEnds { text, after_return: false, line: 1, line_bytes: 0 }), SAMPLE_BYTES / 16)
        };
        let (head, reader) = open().with_context(|| format!("cannot read {name}"))?;
        Ok(Self { name, head: String::from_utf8_lossy(&head).into_owned(), reader })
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

/// Refuses binary files.
pub(super) fn readable(text: &str) -> Result<()> {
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
    Ok(match magic[..] {
        [0x1f, 0x8b, ..] => Box::new(flate2::read::MultiGzDecoder::new(raw)),
        [0x28, 0xb5, 0x2f, 0xfd] => Box::new(zstd::Decoder::new(raw)?),
        _ => raw,
    })
}

fn decode(bytes: Box<dyn Read>) -> io::Result<impl Read> {
    let (sample, bytes) = peek(bytes, SAMPLE_BYTES)?;
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&sample, sample.len() < SAMPLE_BYTES);
    // UTF-8 passes through, so that a stray byte later in the file is an error and not a replaced letter.
    let encoding = Some(detector.guess(None, Utf8Detection::Allow)).filter(|&encoding| encoding != encoding_rs::UTF_8);
    Ok(DecodeReaderBytesBuilder::new()
        .encoding(encoding)
        .utf8_passthru(true)
        .bom_override(true)
        .strip_bom(true)
        .build(bytes))
}

/// Makes line numbers mean the same for every kind of line end, and bounds a line's length.
struct LineEnds<R> {
    text: R,
    after_return: bool,
    line: usize,
    line_bytes: usize,
}

impl<R: Read> Read for LineEnds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let read = self.text.read(buffer)?;
            let mut kept = 0;
            for at in 0..read {
                let byte = buffer[at];
                if std::mem::replace(&mut self.after_return, byte == b'\r') && byte == b'\n' {
                    continue;
                }
                let ends = byte == b'\r' || byte == b'\n';
                buffer[kept] = if ends { b'\n' } else { byte };
                kept += 1;
                (self.line, self.line_bytes) = if ends { (self.line + 1, 0) } else { (self.line, self.line_bytes + 1) };
                if self.line_bytes > MAX_LINE_BYTES {
                    return Err(io::Error::other(format!("line {} is longer than the limit of 1 MiB", self.line)));
                }
            }
            if kept > 0 || read == 0 {
                return Ok(kept);
            }
        }
    }
}
