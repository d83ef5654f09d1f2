//! Finds a corpus's files, tells their formats apart, and keeps going past those that cannot be read.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::{DateOrder, Document, Sink, bioc, conllu, pubmed, pubtator, records};
use crate::io::{MAX_TEXT_BYTES, Progress, Source, is_stdin};
use crate::text::thousands;

/// Further faults are counted, but not shown.
const FAULTS_SHOWN: usize = 20;

/// How to read tables and JSON records.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub text_column: Option<String>,
    pub patient_column: Option<String>,
    pub date_column: Option<String>,
    pub date_order: Option<DateOrder>,
}

pub struct Corpus {
    pub files: Vec<PathBuf>,
    pub reading: Reading,
    pub reads_dates: bool,
    /// Folders that could not be listed.
    unlisted: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Text,
    Table,
    JsonLines,
    Json,
    PubMed,
    BioC,
    PubTator,
    Conllu,
}

impl Corpus {
    /// Folders are searched to any depth, without their hidden files. A file that is named twice is read once.
    pub fn new(paths: &[PathBuf], reading: &Reading) -> Result<Self> {
        let (mut files, mut unlisted, mut seen) = (Vec::new(), Vec::new(), FxHashSet::default());
        for path in paths {
            ensure!(is_stdin(path) || path.exists(), "{} does not exist", path.display());
            if !path.is_dir() {
                files.push(path.clone());
                continue;
            }
            let is_shown = |entry: &walkdir::DirEntry| {
                entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
            };
            for entry in
                walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_shown)
            {
                match entry {
                    Ok(entry) => files.extend(entry.file_type().is_file().then(|| entry.into_path())),
                    Err(error) => unlisted.push(error.to_string()),
                }
            }
        }
        files.retain(|file| seen.insert(file.canonicalize().unwrap_or_else(|_| file.clone())));
        ensure!(!files.is_empty(), "the corpus has no files");
        Ok(Self { files, reading: reading.clone(), reads_dates: false, unlisted })
    }

    /// Dates are otherwise passed over, so that their faults stop only the work that needs them.
    pub fn with_dates(self, reads_dates: bool) -> Self {
        Self { reads_dates, ..self }
    }

    /// Whether it is all PubMed XML, which is public by nature.
    pub fn is_pubmed(&self) -> bool {
        let opened = self.files.iter().map(|file| file.is_file().then(|| Source::open_as_written(file)));
        let mut formats = self.files.iter().zip(opened).filter_map(|(file, source)| match source {
            Some(source) => {
                source.and_then(|source| self.format(file, &source)).ok().map(|format| format == Format::PubMed)
            }
            None => Some(false),
        });
        formats.next() == Some(true) && formats.all(|is_pubmed| is_pubmed)
    }

    /// Calls `visit` with each document, and returns how many files and records could not be read, each of which is
    /// reported. It fails if `visit` does, or if nothing could be read.
    pub fn read(&self, progress: &dyn Progress, visit: &mut dyn FnMut(Document) -> Result<()>) -> Result<usize> {
        let mut out = Reader {
            visit,
            progress,
            stopped: None,
            first_fault: None,
            faults: 0,
            strays: 0,
            read: 0,
            file: 0,
            place: 0,
        };
        self.unlisted.iter().for_each(|folder| out.fault(anyhow!("{folder}")));
        for (path, file) in self.files.iter().zip(0..) {
            (out.file, out.place) = (file, 0);
            let outcome = self.read_file(path, &mut out);
            out.stopped.take().map_or(Ok(()), Err)?;
            outcome.unwrap_or_else(|error| out.fault(error));
            if let strays @ 1.. = std::mem::take(&mut out.strays) {
                progress.note(&format!("{}: skipped {strays} mentions whose offsets miss their text", path.display()));
            }
        }
        if out.read == 0 {
            return Err(out
                .first_fault
                .unwrap_or_else(|| anyhow!("{}:1: there is no text to read", self.files[0].display())));
        }
        if out.faults > FAULTS_SHOWN {
            progress.note(&format!("{} more files or records could not be read", thousands(out.faults - FAULTS_SHOWN)));
        }
        Ok(out.faults)
    }

    /// All of a small corpus at once, and how many files and records could not be read.
    pub fn load(paths: &[PathBuf], progress: &dyn Progress) -> Result<(Vec<Document>, usize)> {
        let mut documents = Vec::new();
        let unread = Self::new(paths, &Reading::default())?.read(progress, &mut |document| {
            documents.push(document);
            Ok(())
        })?;
        Ok((documents, unread))
    }

    fn read_file(&self, path: &Path, out: &mut Reader) -> Result<()> {
        let source = Source::open_as_written(path)?;
        let (reading, dated) = (&self.reading, self.reads_dates);
        match self.format(path, &source)? {
            Format::Text => {
                out.document(Document { id: source.name.clone(), text: source.into_text()?, ..Document::default() })
            }
            Format::Table => records::read_table(source.by_lines(MAX_TEXT_BYTES)?, reading, dated, out),
            Format::JsonLines => records::read_json_lines(source.by_lines(MAX_TEXT_BYTES)?, reading, dated, out),
            Format::Json => records::read_json(source, reading, dated, out),
            Format::PubMed => pubmed::read(source, out),
            Format::BioC => bioc::read_xml(source, out),
            Format::PubTator => pubtator::read(source.by_lines(MAX_TEXT_BYTES)?, out),
            Format::Conllu => conllu::read(source.by_short_lines()?, out),
        }
    }

    fn format(&self, path: &Path, source: &Source) -> Result<Format> {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let extension =
            name.trim_end_matches(".gz").trim_end_matches(".zst").rsplit_once('.').map_or("", |(_, last)| last);
        let head = source.head.trim_start();
        let first = head.split(['\n', '\r']).next().unwrap_or_default().trim_end();
        let is_json = head
            .trim_start_matches(['[', ' ', '\n', '\r', '\t'])
            .strip_prefix('{')
            .is_some_and(|rest| rest.trim_start().starts_with('"'));
        let is_xml = head.starts_with('<')
            && (head.starts_with("<?xml") || extension.ends_with("xml") || head.contains("<PubmedArticleSet"));
        Ok(match extension {
            _ if source.is_workbook => Format::Table,
            "jsonl" | "ndjson" if !head.starts_with('[') => Format::JsonLines,
            _ if is_json && first.starts_with('{') && first.len() > 2 => Format::JsonLines,
            _ if is_json || extension == "json" => Format::Json,
            _ if is_xml && head.contains("<Pubmed") => Format::PubMed,
            _ if is_xml && head.contains("<collection") => Format::BioC,
            _ if is_xml => bail!("{}:1: this XML is neither PubMed's nor BioC", source.name),
            _ if pubtator::recognises(first) => Format::PubTator,
            _ if extension == "conllu" || conllu::recognises(head) => Format::Conllu,
            "csv" | "tsv" | "tab" => Format::Table,
            "pdf" | "doc" | "rtf" => bail!("{}:1: save this {extension} file as plain text first", source.name),
            _ if records::is_table(source, &self.reading) => Format::Table,
            _ => Format::Text,
        })
    }
}

struct Reader<'a> {
    visit: &'a mut dyn FnMut(Document) -> Result<()>,
    progress: &'a dyn Progress,
    /// The visitor's own error, which is no fault of a file.
    stopped: Option<anyhow::Error>,
    /// Held back until there is more to tell, since it is the error if nothing can be read.
    first_fault: Option<anyhow::Error>,
    faults: usize,
    strays: usize,
    read: usize,
    file: u32,
    place: u32,
}

impl Reader<'_> {
    fn report(&self, error: Option<anyhow::Error>) {
        error.into_iter().for_each(|error| self.progress.note(&format!("not read: {error:#}")));
    }
}

impl Sink for Reader<'_> {
    fn document(&mut self, document: Document) -> Result<()> {
        let place = self.place;
        self.place = place.wrapping_add(1);
        if document.text.trim().is_empty() {
            return Ok(());
        }
        ensure!(
            document.text.len() <= MAX_TEXT_BYTES,
            "the text is longer than the limit of {} MiB",
            MAX_TEXT_BYTES >> 20
        );
        let held = self.first_fault.take();
        self.report(held);
        self.read += 1;
        self.stopped = (self.visit)(Document { file: self.file, place, ..document }).err();
        ensure!(self.stopped.is_none(), "stopped");
        Ok(())
    }

    fn fault(&mut self, error: anyhow::Error) {
        self.faults += 1;
        if self.faults == 1 && self.read == 0 {
            self.first_fault = Some(error);
        } else if self.faults <= FAULTS_SHOWN {
            self.report(Some(error));
        }
    }

    fn stray_mention(&mut self) {
        self.strays += 1;
    }
}
