//! The files of one build, each holding one [`Stored`] part.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::Manifest;
use crate::io::{ArrayReader, ArrayWriter, Stored};

const PIECE: usize = 1 << 20;

pub const BUILDS: &str = "builds";
pub const DECISIONS: &str = "decisions.sqlite";

pub const GRAPH: &str = "graph";
pub const TERMS: &str = "terms";
pub const OBSERVED: &str = "observed";
pub const MODELS: &str = "models";
pub const ASSOCIATIONS: &str = "associations";
pub const EXTRACTOR: &str = "extractor";
pub const EVIDENCE: &str = "evidence";
pub const SHORTLIST: &str = "shortlist";
pub const INDEX: &str = "index";
pub const LINK_INDEX: &str = "link-index";

/// The snapshot of the KB at this place among a project's KBs.
pub fn kb(place: usize) -> String {
    format!("kb-{place}")
}

pub fn build_folder(project: &Path, manifest: &Manifest) -> PathBuf {
    project.join(BUILDS).join(&manifest.build)
}

pub fn path(project: &Path, manifest: &Manifest, part: &str) -> PathBuf {
    build_folder(project, manifest).join(format!("{part}.safetensors"))
}

pub fn write(project: &Path, manifest: &mut Manifest, part: &str, value: &impl Stored) -> Result<()> {
    let (path, mut arrays) = (path(project, manifest, part), ArrayWriter::default());
    value.save(part, &mut arrays)?;
    arrays.write(&path)?;
    // Read back and not mapped, which would hold a large part in memory twice.
    let (file, mut piece, mut hashes) = (File::open(&path)?, Vec::with_capacity(PIECE), Vec::new());
    while (&file).take(PIECE as u64).read_to_end(&mut piece)? > 0 {
        hashes.push(xxh3_64(&piece));
        piece.clear();
    }
    manifest.files.insert(part.to_owned(), checksum(hashes));
    Ok(())
}

/// The XXH3 of the XXH3s of each piece, so that all cores can check a large part.
fn checksum(hashes: Vec<u64>) -> String {
    format!("{:016x}", xxh3_64(&Vec::from_iter(hashes.into_iter().flat_map(u64::to_le_bytes))))
}

/// A part that is mapped, but not yet read. It outlives a rebuild that removes its file.
#[derive(Clone)]
pub struct Mapped {
    file: ArrayReader,
    part: String,
    path: PathBuf,
    checksum: Option<String>,
}

impl Mapped {
    pub fn open(project: &Path, manifest: &Manifest, part: &str) -> Result<Self> {
        let path = path(project, manifest, part);
        let file = ArrayReader::open(&path).context(REPAIR)?;
        Ok(Self { file, part: part.to_owned(), path, checksum: manifest.files.get(part).cloned() })
    }

    pub fn verify(&self) -> Result<()> {
        let hashes = self.file.bytes().par_chunks(PIECE).map(xxh3_64).collect();
        ensure!(self.checksum == Some(checksum(hashes)), "{REPAIR}: {} has changed", self.path.display());
        Ok(())
    }

    pub fn load<T: Stored>(&self) -> Result<T> {
        self.verify()?;
        T::load(&self.part, &self.file).with_context(|| format!("{REPAIR}: cannot read {}", self.path.display()))
    }
}

const REPAIR: &str = "the project is damaged; `surfcon build` remakes it and keeps the decisions";

pub fn read<T: Stored>(project: &Path, manifest: &Manifest, part: &str) -> Result<T> {
    Mapped::open(project, manifest, part)?.load()
}
