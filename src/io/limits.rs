//! Readers that refuse input past a limit as soon as they meet it.

use std::cell::Cell;
use std::io::{self, Read};
use std::rc::Rc;

/// Text and tables seldom shrink thirtyfold.
const MAX_EXPANSION: u64 = 200;
/// Up to this size, a file may have been compressed by any factor.
const FREE_BYTES: u64 = 128 << 20;
/// The limit of a file that is held whole.
const MAX_WHOLE_BYTES: u64 = 2 << 30;

/// Tells `check` how many bytes have been read, and stops where that gives a cause.
struct Metered<R, F> {
    reader: R,
    bytes: u64,
    check: F,
}

impl<R: Read, F: Fn(u64) -> Option<String>> Read for Metered<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.reader.read(buffer)?;
        self.bytes += read as u64;
        (self.check)(self.bytes).map_or(Ok(read), |cause| Err(io::Error::other(cause)))
    }
}

fn metered(reader: impl Read, check: impl Fn(u64) -> Option<String>) -> impl Read {
    Metered { reader, bytes: 0, check }
}

/// For a file that will be held whole.
pub fn whole(reader: impl Read) -> impl Read {
    metered(reader, |bytes| {
        (bytes > MAX_WHOLE_BYTES).then(|| format!("the file is larger than the limit of {} GiB", MAX_WHOLE_BYTES >> 30))
    })
}

/// What `decoder` makes of `compressed`, unless it grows as only a damaged or hostile file does.
pub fn expanded<D: Read + 'static>(
    compressed: Box<dyn Read>,
    decoder: impl FnOnce(Box<dyn Read>) -> io::Result<D>,
) -> io::Result<Box<dyn Read>> {
    let taken = Rc::new(Cell::new(0));
    let noted = taken.clone();
    let counted = metered(compressed, move |bytes| {
        noted.set(bytes);
        None
    });
    Ok(Box::new(metered(decoder(Box::new(counted))?, move |bytes| too_expanded(taken.get(), bytes))))
}

pub fn too_expanded(compressed: u64, bytes: u64) -> Option<String> {
    (bytes > FREE_BYTES.max(MAX_EXPANSION * compressed)).then(|| {
        format!("it expands past the limit of {MAX_EXPANSION} times its size; if that is right, decompress it first")
    })
}

/// Keeps what has been read since the last record ended, and bounds a record's size.
pub struct Recording<R> {
    reader: R,
    limit: usize,
    kept: Vec<u8>,
    /// Where `kept` starts in the stream, and where the next record does.
    first: u64,
    next: u64,
}

impl<R> Recording<R> {
    pub fn new(reader: R, limit: usize) -> Self {
        Self { reader, limit, kept: Vec::new(), first: 0, next: 0 }
    }

    /// The bytes of the record that ends at this place in the stream.
    pub fn record(&mut self, end: u64) -> &[u8] {
        let start = std::mem::replace(&mut self.next, end);
        self.kept.get((start - self.first) as usize..(end - self.first) as usize).unwrap_or_default()
    }
}

impl<R: Read> Read for Recording<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.kept.drain(..(self.next - self.first) as usize);
        self.first = self.next;
        if self.kept.len() > self.limit {
            return Err(io::Error::other(format!("a record is longer than the limit of {} MiB", self.limit >> 20)));
        }
        let read = self.reader.read(buffer)?;
        self.kept.extend_from_slice(&buffer[..read]);
        Ok(read)
    }
}

/// Makes line numbers mean the same for every kind of line end, and bounds a line's length.
pub struct LineEnds<R> {
    text: R,
    after_return: bool,
    line: usize,
    line_bytes: usize,
    limit: usize,
}

impl<R> LineEnds<R> {
    pub fn new(text: R, limit: usize) -> Self {
        Self { text, after_return: false, line: 1, line_bytes: 0, limit }
    }
}

impl<R: Read> Read for LineEnds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let read = self.text.read(buffer)?;
            let (mut kept, mut from) = (0, 0);
            while from < read {
                let end = memchr::memchr2(b'\r', b'\n', &buffer[from..read]).map_or(read, |at| from + at);
                buffer.copy_within(from..end, kept);
                (kept, self.line_bytes) = (kept + end - from, self.line_bytes + end - from);
                if self.line_bytes > self.limit {
                    let limit = self.limit >> 20;
                    return Err(io::Error::other(format!(
                        "line {} is longer than the limit of {limit} MiB",
                        self.line
                    )));
                }
                let mark = (end < read).then(|| buffer[end]);
                let completes = std::mem::replace(&mut self.after_return, mark == Some(b'\r')) && end == from;
                if mark.is_some_and(|mark| !(completes && mark == b'\n')) {
                    buffer[kept] = b'\n';
                    (kept, self.line, self.line_bytes) = (kept + 1, self.line + 1, 0);
                }
                from = end + 1;
            }
            if kept > 0 || read == 0 {
                return Ok(kept);
            }
        }
    }
}
