//! Writes a graph as a folder that can be handed over, and the terms that wait for approval beside it.

use core::fmt::NumBuffer;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::write::GzEncoder;
use rayon::prelude::*;
use serde::Serialize;

use super::{Harvest, Summary};
use crate::graph::{EDGES_FILE, Edge, TERMS_FILE, Term};
use crate::io::write_atomically;
use crate::text::for_spreadsheet;

const MANIFEST_FILE: &str = "manifest.json";
const FORMAT: &str = "surfcon graph 1";

#[derive(Serialize)]
struct Manifest<'a> {
    format: &'a str,
    #[serde(flatten)]
    summary: &'a Summary,
}

/// A folder that may be written: a new one, an empty one, or an earlier count's with nothing else in it.
pub struct Destination {
    folder: PathBuf,
    /// Outside the folder, so that it is not handed over with it.
    pub waiting: PathBuf,
}

impl Destination {
    pub fn new(folder: &Path) -> Result<Self> {
        let folder = folder.canonicalize().or_else(|_| std::path::absolute(folder))?;
        let is_ours = |entry: std::io::Result<fs::DirEntry>| {
            let has_manifest = fs::read_to_string(folder.join(MANIFEST_FILE)).is_ok_and(|json| json.contains(FORMAT));
            has_manifest
                && entry.is_ok_and(|entry| {
                    [MANIFEST_FILE, TERMS_FILE, EDGES_FILE].iter().any(|&name| entry.file_name() == name)
                })
        };
        let is_free = !folder.exists() || folder.read_dir().is_ok_and(|mut entries| entries.all(is_ours));
        ensure!(is_free, "{} holds files that `count` did not write; name a new folder with -o", folder.display());
        let name = folder.file_name().context("name a folder with -o")?.to_string_lossy();
        Ok(Self { waiting: folder.with_file_name(format!("{name}.waiting.tsv")), folder })
    }

    /// The folder appears whole or not at all.
    pub fn write(&self, harvest: &Harvest) -> Result<()> {
        let parent = self.folder.parent().unwrap_or(&self.folder);
        let write = || -> Result<()> {
            fs::create_dir_all(parent)?;
            let scratch = tempfile::Builder::new().prefix(".surfcon").tempdir_in(parent)?;
            let (draft, old) = (scratch.path().join("new"), scratch.path().join("old"));
            fs::create_dir(&draft)?;
            write_atomically(&draft.join(TERMS_FILE), |out| write_terms(&harvest.terms, out))?;
            write_atomically(&draft.join(EDGES_FILE), |out| write_edges(&harvest.edges, out))?;
            let manifest = Manifest { format: FORMAT, summary: &harvest.summary };
            write_atomically(&draft.join(MANIFEST_FILE), |out| Ok(serde_json::to_writer_pretty(out, &manifest)?))?;
            if self.folder.exists() {
                fs::rename(&self.folder, &old)?;
            }
            Ok(fs::rename(draft, &self.folder)?)
        };
        write().with_context(|| format!("cannot write {}", self.folder.display()))?;
        if harvest.waiting.is_empty() {
            return Ok(());
        }
        // Such a file is readable by its owner alone.
        let write = || -> Result<()> {
            let mut list = tempfile::NamedTempFile::new_in(parent)?;
            write_terms(&harvest.waiting, &mut list)?;
            Ok(list.persist(&self.waiting).map(drop)?)
        };
        write().with_context(|| format!("cannot write {}", self.waiting.display()))
    }
}

fn write_terms(terms: &[Term], out: &mut dyn Write) -> Result<()> {
    let mut table = csv::WriterBuilder::new().delimiter(b'\t').from_writer(out);
    table.write_record(["id", "term", "count", "origin", "confidence"])?;
    for (id, Term { text, count, origin, confidence }) in terms.iter().enumerate() {
        table.write_record([
            &id.to_string(),
            &for_spreadsheet(text),
            &count.to_string(),
            origin.as_str(),
            &format!("{confidence:.4}"),
        ])?;
    }
    Ok(table.flush()?)
}

/// Blocks are compressed apart, on all cores. A gzip file may be any number of them, end to end.
fn write_edges(edges: &[Edge], out: &mut dyn Write) -> Result<()> {
    let compress = |text: &[u8]| {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(text).and_then(|()| encoder.finish())
    };
    let block = |edges: &[Edge]| {
        let (mut text, mut digits) = (Vec::new(), NumBuffer::new());
        for &(a, b, count) in edges {
            for (number, end) in [(b.into(), b'\t'), (a.into(), b'\t'), (count as u64, b'\n')] {
                text.extend(u64::format_into(number, &mut digits).as_bytes());
                text.push(end);
            }
        }
        compress(&text)
    };
    out.write_all(&compress(b"a\tb\tcount\n")?)?;
    for blocks in edges.chunks(1 << 22) {
        out.write_all(&blocks.par_chunks(1 << 17).map(block).collect::<Result<Vec<_>, _>>()?.concat())?;
    }
    Ok(())
}
