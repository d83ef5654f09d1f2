//! Turns what the user asks of a build, and what the last build recorded, into its recipe and its inputs.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::manifest::{Input, Recipe, Start};
use super::{Manifest, files};
use crate::corpus::{Corpus, Reading};
use crate::count::{Crf, Evidence, Job, Rules, Summary};
use crate::extract::Extractor;
use crate::graph::{self, Graph};
use crate::io::{Progress, checksum, is_stdin};
use crate::kb::{self, Kb, Selection, Terminology};
use crate::train::Budget;

/// What to build. On an existing project, whatever is left out stays as it was.
#[derive(Clone, Debug, Default)]
pub struct BuildOptions {
    /// With a new corpus, no rule carries over from the last one.
    pub corpus: Vec<PathBuf>,
    pub rules: Rules,
    /// A model of `extract train`.
    pub model: Option<PathBuf>,
    pub graph: Option<PathBuf>,
    pub terms: Option<PathBuf>,
    /// The first is the KB being extended.
    pub kbs: Vec<PathBuf>,
    pub selection: Selection,
    pub start: Option<Start>,
    /// A pretrained encoder's hub name or folder, or `none`.
    pub encoder: Option<String>,
    /// K, the predicted contexts of each term. 20 by default.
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
        ensure!(self.paths().filter(|path| is_stdin(path)).count() <= 1, "only one input can come from standard input");
        let again = |input: &Input, files: Files| match input.checksum.is_some() && input.path.exists() {
            true => given(&input.path, files),
            false => {
                progress.note(&format!("{} cannot be read again; using the project's copy", input.path.display()));
                Ok(input.clone())
            }
        };
        let several = |typed: &[PathBuf], recorded: Option<&Vec<Input>>, files: Files| match recorded
            .filter(|_| typed.is_empty())
        {
            Some(recorded) => recorded.iter().map(|input| again(input, files)).collect::<Result<Vec<_>>>(),
            None => typed.iter().map(|path| given(path, files)).collect(),
        };
        let same_source = earlier.filter(|_| self.graph.is_none() && self.corpus.is_empty());
        let one = |typed: &Option<PathBuf>, input: fn(&Recipe) -> &Option<Input>, files: Files| {
            let recorded = || same_source.and_then(|recipe| input(recipe).as_ref()).map(|input| again(input, files));
            typed.as_deref().map(|path| given(path, files)).or_else(recorded).transpose()
        };
        let alone: Files = |path| Ok(vec![path.to_owned()]);
        let has_kb = !self.kbs.is_empty() || earlier.is_some_and(|earlier| !earlier.kbs.is_empty());
        let kbs = self
            .graph
            .clone()
            .filter(|graph| !has_kb && kb::comes_with(graph))
            .map_or_else(|| self.kbs.clone(), |graph| vec![graph]);
        let encoder = self.encoder.clone().or_else(|| earlier?.encoder.clone()).filter(|name| name != "none");
        let recipe = Recipe {
            corpus: several(&self.corpus, same_source.map(|earlier| &earlier.corpus), |path| {
                Ok(Corpus::new(&[path.to_owned()], &Reading::default())?.files)
            })?,
            rules: self.rules.clone().or(same_source.map(|earlier| earlier.rules.clone()).unwrap_or_default()),
            model: one(&self.model, |recipe| &recipe.model, alone)?,
            graph: one(&self.graph, |recipe| &recipe.graph, |path| Ok(graph::Files::locate(path, None)?.all()))?,
            terms: one(&self.terms, |recipe| &recipe.terms, alone)?,
            kbs: several(&kbs, earlier.map(|earlier| &earlier.kbs), kb::files_of)?,
            selection: earlier
                .filter(|_| self.selection == Selection::default())
                .map_or(&self.selection, |earlier| &earlier.selection)
                .clone(),
            start: match self.start.clone().or_else(|| Some(earlier?.start.clone())).unwrap_or_default() {
                Start::Project(folder) => Start::Project(std::path::absolute(folder)?),
                start => start,
            },
            encoder: encoder
                .map(|name| Path::new(&name).canonicalize().map_or(name, |folder| folder.display().to_string())),
            contexts: self.contexts.or(earlier.map(|recipe| recipe.contexts)).unwrap_or(20),
            seed: self.seed.or(earlier.map(|recipe| recipe.seed)).unwrap_or(0),
            budget: self.budget.or(earlier.map(|recipe| recipe.budget)).unwrap_or_default(),
            decisions: 0,
        };
        ensure!(recipe.inputs().next().is_some(), "there is nothing to build from; give --kb, and --corpus or --graph");
        ensure!(recipe.graph.is_none() || recipe.corpus.is_empty(), "give a corpus or a graph, not both");
        ensure!(
            !recipe.corpus.is_empty() || recipe.rules == Rules::default() && recipe.model.is_none(),
            "the options for reading and counting text need --corpus"
        );
        ensure!(recipe.graph.is_some() || recipe.terms.is_none(), "--terms needs --graph");
        ensure!((1..=500).contains(&recipe.contexts), "the number of contexts must be from 1 to 500");
        Ok(recipe)
    }

    /// Whether a stream, which has no checksum to compare, is read this time.
    pub(super) fn reads_stream(&self) -> bool {
        self.paths().any(|path| is_stream(path))
    }

    fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.corpus.iter().chain(&self.graph).chain(&self.terms).chain(&self.kbs)
    }
}

fn is_stream(path: &Path) -> bool {
    is_stdin(path) || path.exists() && !path.is_file() && !path.is_dir()
}

/// Lists the files that an input is read from.
type Files = fn(&Path) -> Result<Vec<PathBuf>>;

fn given(path: &Path, files: Files) -> Result<Input> {
    if is_stream(path) {
        return Ok(Input { path: path.to_owned(), checksum: None });
    }
    // A file among several that cannot be read is reported when it is its turn.
    let each = |file: &PathBuf| {
        format!("{}{}", file.file_name().unwrap_or_default().display(), checksum(file).unwrap_or_default())
    };
    let checksum = match &files(path)?[..] {
        [only] if only == path => checksum(path)?,
        files => format!("{:016x}", xxh3_64(files.par_iter().map(each).collect::<String>().as_bytes())),
    };
    Ok(Input { checksum: Some(checksum), path: std::path::absolute(path)? })
}

impl Earlier<'_> {
    /// A stored part, if it is whole. A damaged one is made again.
    pub fn part<T: crate::io::Stored>(&self, part: &str) -> Option<T> {
        files::read(self.folder, self.manifest, part).ok()
    }

    fn counted(&self) -> Option<Counted> {
        let (extractor, evidence) = (self.part(files::EXTRACTOR), self.part(files::EVIDENCE));
        let had = |part: &str| self.manifest.files.contains_key(part);
        let is_whole = had(files::EXTRACTOR) == extractor.is_some() && had(files::EVIDENCE) == evidence.is_some();
        let graph = self.part(files::GRAPH).filter(|_| is_whole)?;
        Some(Counted { graph, summary: self.manifest.counted.clone(), extractor, evidence, is_kept: true })
    }
}

/// A graph, with what counting it from text left behind.
pub struct Counted {
    pub graph: Graph,
    pub summary: Option<Summary>,
    pub extractor: Option<Extractor>,
    pub evidence: Option<Evidence>,
    /// Whether it is the earlier build's.
    pub is_kept: bool,
}

impl From<Graph> for Counted {
    fn from(graph: Graph) -> Self {
        Self { graph, summary: None, extractor: None, evidence: None, is_kept: false }
    }
}

pub fn graph(
    options: &BuildOptions,
    recipe: &Recipe,
    kbs: &[Kb],
    earlier: Option<Earlier>,
    progress: &dyn Progress,
) -> Result<Counted> {
    let streamed = options.graph.iter().chain(&options.terms).chain(&options.corpus).any(|path| is_stream(path));
    // A new release of the KB is taken in even when the text is no longer at hand. New rules cannot be.
    let is_lost =
        options.corpus.is_empty() && recipe.corpus.iter().any(|input| input.checksum.is_none() || !input.path.exists());
    let is_same = |earlier: &Recipe| earlier.has_graph_of(recipe) || is_lost && earlier.rules == recipe.rules;
    if let Some(counted) =
        earlier.filter(|earlier| !streamed && is_same(&earlier.manifest.recipe)).and_then(|earlier| earlier.counted())
    {
        return Ok(counted);
    }
    if let Some(edges) = &recipe.graph {
        progress.start("reading the graph", 0);
        let terms = recipe.terms.as_ref().map(|terms| source(terms, options.terms.as_deref())).transpose()?;
        return Ok(
            graph::read(&graph::Files::locate(source(edges, options.graph.as_deref())?, terms)?, progress)?.into()
        );
    }
    if recipe.corpus.is_empty() {
        return Ok(Graph::empty().into());
    }
    let paths = recipe
        .corpus
        .iter()
        .enumerate()
        .map(|(at, input)| Ok(source(input, options.corpus.get(at).map(PathBuf::as_path))?.to_owned()));
    let crf = Crf::choose(recipe.model.as_ref().map(|model| model.path.as_path()), recipe.start == Start::Scratch)?;
    let job = Job {
        paths: &paths.collect::<Result<Vec<_>>>()?,
        rules: &recipe.rules,
        kbs,
        crf,
        approved: None,
        seed: recipe.seed,
    };
    let mut harvest = job.run(progress)?;
    let (summary, extractor) = (Some(harvest.summary.clone()), harvest.extractor.take());
    let (graph, evidence) = harvest.into_graph()?;
    Ok(Counted { graph, summary, extractor, evidence, is_kept: false })
}

/// There is always a first KB, though it may be empty.
pub fn kbs(
    options: &BuildOptions,
    recipe: &Recipe,
    earlier: Option<Earlier>,
    progress: &dyn Progress,
) -> Result<Vec<Kb>> {
    progress.start("reading the KB", 0);
    let read = |(place, input): (usize, &Input)| {
        let typed = options.kbs.get(place).map(PathBuf::as_path);
        let same = earlier.filter(|earlier| {
            !typed.is_some_and(is_stream)
                && (earlier.manifest.recipe.kbs.get(place), &earlier.manifest.recipe.selection)
                    == (Some(input), &recipe.selection)
        });
        match same.and_then(|earlier| earlier.part::<Kb>(&files::kb(place))) {
            Some(kb) => Ok(kb),
            None => Ok(Kb::new(&kb::read(source(input, typed)?, &recipe.selection, progress)?)),
        }
    };
    let none = recipe.kbs.is_empty().then(|| Ok(Kb::new(&Terminology::default())));
    recipe.kbs.iter().enumerate().map(read).chain(none).collect()
}

/// The path as the user typed it, for messages to repeat, or else as it was recorded.
fn source<'a>(input: &'a Input, typed: Option<&'a Path>) -> Result<&'a Path> {
    typed
        .or(input.checksum.as_ref().map(|_| input.path.as_path()))
        .context("an input came from a stream and the project's copy cannot be used; give it again")
}
