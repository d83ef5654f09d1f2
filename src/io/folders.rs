//! The files of a data set that comes as a folder.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::Source;

fn find(folder: &Path, depth: usize, stem: &str) -> Option<PathBuf> {
    let has_stem = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        path.is_file() && !name.contains(".tar") && name.split('.').next() == Some(stem)
    };
    walkdir::WalkDir::new(folder)
        .max_depth(depth)
        .sort_by_file_name()
        .into_iter()
        .flatten()
        .map(|entry| entry.into_path())
        .find(has_stem)
}

/// The file in a folder, or two levels under it, whose name up to its first point is `stem` in any case.
pub fn find_below(folder: &Path, stem: &str) -> Option<PathBuf> {
    find(folder, 1, stem).or_else(|| find(folder, 3, stem))
}

/// Likewise, in a file's own folder.
pub fn find_beside(file: &Path, stem: &str) -> Option<PathBuf> {
    find(std::path::absolute(file).ok()?.parent()?, 1, stem)
}

/// The first two cells of each line of a file that is parted by tabs and knows no quoting.
pub fn read_pairs(path: &Path) -> Result<Vec<(String, String)>> {
    let mut pairs = Vec::new();
    Source::open(path)?.for_each_line(|_, line| {
        if !line.trim().is_empty() {
            let (first, rest) = line.split_once('\t').context("expected two cells with a tab between them")?;
            pairs.push((first.trim().to_owned(), rest.split('\t').next().unwrap_or_default().trim().to_owned()));
        }
        Ok(())
    })?;
    Ok(pairs)
}
