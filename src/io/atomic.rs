use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

use anyhow::{Context, Result};
use xxhash_rust::xxh3::Xxh3;

/// Replaces `path` with what `fill` writes, or leaves it as it was.
pub fn write_atomically(path: &Path, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    replace_atomically(path, |draft| {
        let mut out = BufWriter::new(File::options().write(true).open(draft)?);
        fill(&mut out)?;
        Ok(out.flush()?)
    })
}

/// Likewise for a library that takes a file's name, and may put a private file in its place.
pub(super) fn replace_atomically(path: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let write = || -> Result<()> {
        let draft = draft_beside(path)?.into_temp_path();
        let permissions = draft.metadata()?.permissions();
        fill(&draft)?;
        let file = File::options().write(true).open(&draft)?;
        // Some network drives refuse any change of permissions.
        if file.metadata()?.permissions() != permissions {
            file.set_permissions(permissions)?;
        }
        file.sync_all()?;
        draft.persist(path)?;
        #[cfg(unix)]
        File::open(folder_of(path))?.sync_all()?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A file that can be renamed to `path`. It is created like any other, so that the user's umask decides who may read it.
pub fn draft_beside(path: &Path) -> io::Result<tempfile::NamedTempFile> {
    tempfile::Builder::new().prefix(".surfcon").make_in(folder_of(path), |path| File::create_new(path))
}

/// Whether two paths lead to one existing file.
pub fn is_same_file(a: &Path, b: &Path) -> bool {
    a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

/// The XXH3 hash of a file, in hexadecimal.
pub fn checksum(path: &Path) -> Result<String> {
    let hash = || -> io::Result<u64> {
        let (mut file, mut hasher, mut buffer) = (File::open(path)?, Xxh3::new(), vec![0; 1 << 18]);
        while let read @ 1.. = file.read(&mut buffer)? {
            hasher.update(&buffer[..read]);
        }
        Ok(hasher.digest())
    };
    Ok(format!("{:016x}", hash().with_context(|| format!("cannot read {}", path.display()))?))
}
