//! The project that comes inside the program. `examples/make_demo.rs` makes it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Manifest, Project, files};
use crate::curate::queue::Shortlist;
use crate::io::{ArrayReader, Silent, Stored, compress, to_bytes, write_atomically};
use crate::kb::Kb;
use crate::model::Device;
use crate::rank::{LinkIndex, Linker};

macro_rules! embedded {
    ($($part:literal),*) => {
        [$(($part, include_bytes!(concat!("../../data/demo/", $part, ".safetensors.zst")).as_slice())),*]
    };
}

/// The indexes are left out, and worked out on opening.
static PARTS: [(&str, &[u8]); 6] = embedded!("terms", "observed", "models", "associations", "kb-0", "shortlist");

pub fn manifest() -> Result<Manifest> {
    Manifest::parse(include_bytes!("../../data/demo/project.json"))
}

pub fn part<T: Stored>(part: &str) -> Result<T> {
    let (_, bytes) = PARTS.iter().find(|(name, _)| *name == part).with_context(|| format!("the demo has no {part}"))?;
    T::load(part, &ArrayReader::from_zstd(bytes)?)
}

/// `SURFCON_DATA`, or else the user's data folder, keeps the demo's decisions.
pub fn decisions() -> Option<PathBuf> {
    let folder =
        std::env::var_os("SURFCON_DATA").map(PathBuf::from).or_else(|| Some(dirs::data_dir()?.join("surfcon")));
    Some(folder?.join("demo").join(files::DECISIONS))
}

/// Writes a built project to `out` in the form that is embedded, with `kb` as its KB and `examples` as its queries to try.
pub fn pack(project: &Path, kb: &Kb, examples: Vec<String>, out: &Path) -> Result<()> {
    let mut manifest = Manifest::read(project)?;
    for (part, _) in PARTS {
        let bytes = if part == files::kb(0) {
            to_bytes(part, kb)?
        } else if part == files::SHORTLIST {
            let ranker = Project::open(project)?.engine(&Device::cpu())?.ranker;
            let linker = Linker { kb: kb.clone(), index: LinkIndex::new(kb, &ranker.models.encoder)? };
            to_bytes(part, &Shortlist::new(&ranker.terms.to_vec(), kb, &linker, &ranker, &Silent)?)?
        } else {
            std::fs::read(files::path(project, &manifest, part))?
        };
        write_atomically(&out.join(format!("{part}.safetensors.zst")), |out| {
            Ok(out.write_all(&compress(&bytes, 19)?)?)
        })?;
    }
    let recipe = &mut manifest.recipe;
    for input in recipe.corpus.iter_mut().chain(&mut recipe.kbs) {
        input.path = input.path.file_name().unwrap_or_default().into();
    }
    (manifest.examples, manifest.files) = (examples, Default::default());
    manifest.write(out)
}
