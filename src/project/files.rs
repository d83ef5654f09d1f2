//! The files of one build, each holding one [`Stored`] part.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::Manifest;
use crate::io::{ArrayReader, Stored, to_bytes, write_atomically};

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
    let bytes = to_bytes(part, value)?;
    manifest.files.insert(part.to_owned(), checksum(&bytes));
    write_atomically(&path(project, manifest, part), |out| Ok(out.write_all(&bytes)?))
}

/// The XXH3 of the XXH3s of each MiB, so that all cores can check a large part.
fn checksum(bytes: &[u8]) -> String {
    let pieces: Vec<u8> = bytes.par_chunks(1 << 20).flat_map_iter(|piece| xxh3_64(piece).to_le_bytes()).collect();
    format!("{:016x}", xxh3_64(&pieces))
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
        ensure!(self.checksum == Some(checksum(self.file.bytes())), "{REPAIR}: {} has changed", self.path.display());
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
