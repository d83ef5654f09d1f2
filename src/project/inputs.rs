//! Turns what the user asks of a build, and what the last build recorded, into its recipe and its inputs.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::manifest::{Input, Recipe, Start};
use super::{Manifest, files};
use crate::graph::{self, Graph};
use crate::io::{Progress, checksum, is_stdin};
use crate::kb::{self, Concept, Kb};
use crate::train::Budget;

/// What to build. On an existing project, whatever is left out stays as it was.
#[derive(Clone, Debug, Default)]
pub struct BuildOptions {
    pub graph: Option<PathBuf>,
    pub terms: Option<PathBuf>,
    /// The first is the KB being extended.
    pub kbs: Vec<PathBuf>,
    pub start: Option<Start>,
    /// A pretrained encoder's hub name or folder, or `none`.
    pub encoder: Option<String>,
    /// K, the predicted contexts of each term. 50 by default.
    pub contexts: Option<usize>,
    pub seed: Option<u64>,
    pub budget: Option<Budget>,
}

/// The project as the last build left it.
#[derive(Clone, Copy)]
pub struct Earlier<'a> {
    pub folder: &'a Path,
    pub manifest: &'a Manifest,
}

impl BuildOptions {
    pub(super) fn recipe(&self, earlier: Option<&Recipe>, progress: &dyn Progress) -> Result<Recipe> {
        let paths = self.graph.iter().chain(&self.terms).chain(&self.kbs);
        ensure!(paths.filter(|path| is_stdin(path)).count() <= 1, "only one input can come from standard input");
        let again = |input: &Input| match input.checksum.is_some() && input.path.exists() {
            true => given(&input.path),
            false => {
                progress.note(&format!("{} cannot be read again; using the project's copy", input.path.display()));
                Ok(input.clone())
            }
        };
        let recorded = |input: fn(&Recipe) -> &Option<Input>| {
            earlier.filter(|_| self.graph.is_none()).and_then(|recipe| input(recipe).as_ref()).map(again)
        };
        let encoder = self.encoder.clone().or_else(|| earlier?.encoder.clone()).filter(|name| name != "none");
        let recipe = Recipe {
            graph: self.graph.as_deref().map(given).or_else(|| recorded(|recipe| &recipe.graph)).transpose()?,
            terms: self.terms.as_deref().map(given).or_else(|| recorded(|recipe| &recipe.terms)).transpose()?,
            kbs: match earlier.filter(|_| self.kbs.is_empty()) {
                Some(earlier) => earlier.kbs.iter().map(again).collect::<Result<_>>()?,
                None => self.kbs.iter().map(|path| given(path)).collect::<Result<_>>()?,
            },
            start: match self.start.clone().or_else(|| Some(earlier?.start.clone())).unwrap_or_default() {
                Start::Project(folder) => Start::Project(std::path::absolute(folder)?),
                start => start,
            },
            encoder: encoder
                .map(|name| Path::new(&name).canonicalize().map_or(name, |folder| folder.display().to_string())),
            contexts: self.contexts.or(earlier.map(|recipe| recipe.contexts)).unwrap_or(50),
            seed: self.seed.or(earlier.map(|recipe| recipe.seed)).unwrap_or(0),
            budget: self.budget.or(earlier.map(|recipe| recipe.budget)).unwrap_or_default(),
            decisions: 0,
        };
        ensure!(
            recipe.graph.is_some() || !recipe.kbs.is_empty(),
            "there is nothing to build from; give --graph, --kb or both"
        );
        ensure!(recipe.graph.is_some() || recipe.terms.is_none(), "--terms needs --graph");
        ensure!((1..=500).contains(&recipe.contexts), "the number of contexts must be from 1 to 500");
        Ok(recipe)
    }

    /// Whether a stream, which has no checksum to compare, is read this time.
    pub(super) fn reads_stream(&self) -> bool {
        self.graph.iter().chain(&self.terms).chain(&self.kbs).any(|path| !path.is_file())
    }
}

fn given(path: &Path) -> Result<Input> {
    let is_stream = is_stdin(path) || path.exists() && !path.is_file() && !path.is_dir();
    Ok(if is_stream {
        Input { path: path.to_owned(), checksum: None }
    } else {
        Input { checksum: Some(checksum(path)?), path: std::path::absolute(path)? }
    })
}

impl Earlier<'_> {
    /// A stored part, if it is whole. A damaged one is made again.
    pub fn part<T: crate::io::Stored>(&self, part: &str) -> Option<T> {
        files::read(self.folder, self.manifest, part).ok()
    }
}

/// The graph, and whether it is the earlier build's.
pub fn graph(
    options: &BuildOptions,
    recipe: &Recipe,
    earlier: Option<Earlier>,
    progress: &dyn Progress,
) -> Result<(Graph, bool)> {
    let Some(edges) = &recipe.graph else { return Ok((Graph::empty(), false)) };
    let streamed = options.graph.iter().chain(&options.terms).any(|path| !path.is_file());
    let same = earlier.filter(|earlier| {
        !streamed && (&earlier.manifest.recipe.graph, &earlier.manifest.recipe.terms) == (&recipe.graph, &recipe.terms)
    });
    if let Some(graph) = same.and_then(|earlier| earlier.part(files::GRAPH)) {
        return Ok((graph, true));
    }
    progress.start("reading the graph", 0);
    let terms = recipe.terms.as_ref().map(|terms| source(terms, options.terms.as_deref())).transpose()?;
    Ok((graph::read(source(edges, options.graph.as_deref())?, terms, progress)?, false))
}

pub fn kbs(
    options: &BuildOptions,
    recipe: &Recipe,
    earlier: Option<Earlier>,
    progress: &dyn Progress,
) -> Result<Vec<Vec<Concept>>> {
    progress.start("reading the KB", 0);
    let read = |(place, input): (usize, &Input)| {
        let typed = options.kbs.get(place).map(PathBuf::as_path);
        let same = earlier
            .filter(|earlier| typed.is_none_or(Path::is_file) && earlier.manifest.recipe.kbs.get(place) == Some(input));
        match same.and_then(|earlier| earlier.part::<Kb>(&files::kb(place))) {
            Some(kb) => Ok(kb.to_concepts()),
            None => kb::read(source(input, typed)?, progress),
        }
    };
    recipe.kbs.iter().enumerate().map(read).collect()
}

/// The path as the user typed it, for messages to repeat, or else as it was recorded.
fn source<'a>(input: &'a Input, typed: Option<&'a Path>) -> Result<&'a Path> {
    typed
        .or(input.checksum.as_ref().map(|_| input.path.as_path()))
        .context("an input came from a stream and the project's copy cannot be used; give it again")
}
