use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use super::bars::Bars;
use super::corpus::Counting;
use super::selection::Names;
use super::{Common, eval, say, unread_status};
use crate::curate::Status;
use crate::model::Device;
use crate::project::{self, BuildOptions, Project, Start};

/// On an existing project, whatever is left out stays as it was.
#[derive(Args)]
pub struct Build {
    /// Files or folders of text, JSON Lines, CSV, TSV, xlsx, PubMed XML, BioC, PubTator or CoNLL-U
    #[arg(long, value_name = "PATH", num_args = 1.., conflicts_with_all = ["graph", "terms"])]
    corpus: Vec<PathBuf>,
    /// A folder that `count` wrote, one in the Finlayson or COHD layout, or an edge list with the columns a, b and count
    #[arg(long, value_name = "PATH")]
    graph: Option<PathBuf>,
    /// The terms that the edges' ids stand for, with the columns id, term and count
    #[arg(long, value_name = "FILE")]
    terms: Option<PathBuf>,
    /// OBO, OBO Graphs, OWL or SKOS as RDF, MRCONSO.RRF, OMOP, FHIR, or a table with the columns concept and term. The first is the KB to extend; further ones only help to train
    #[arg(long, value_name = "FILE")]
    kb: Vec<PathBuf>,
    /// Learn from the given files alone, without the embedded models
    #[arg(long)]
    from_scratch: bool,
    /// Start from another project's models, or from the embedded ones (the default) with `embedded`
    #[arg(long, value_name = "FOLDER", conflicts_with = "from_scratch")]
    start_from: Option<PathBuf>,
    /// A pretrained BERT-family encoder as one more signal: a Hugging Face name, a folder, or `none`
    #[arg(long, value_name = "NAME|DIR")]
    encoder: Option<String>,
    /// Predicted contexts for each term [default: 20]
    #[arg(long, value_name = "K")]
    contexts: Option<usize>,
    /// The seed of all random choices [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    #[command(flatten)]
    counting: Counting,
    #[command(flatten)]
    names: Names,
}

impl Build {
    pub fn run(self, common: &Common) -> Result<ExitCode> {
        let Self { corpus, counting, names, graph, terms, kb: kbs, from_scratch, start_from, encoder, contexts, seed } =
            self;
        let from = start_from
            .map(|folder| if folder.as_os_str() == "embedded" { Start::Embedded } else { Start::Project(folder) });
        let options = BuildOptions {
            corpus,
            selection: names.into(),
            model: counting.model.clone(),
            rules: counting.into(),
            graph,
            terms,
            kbs,
            start: from_scratch.then_some(Start::Scratch).or(from),
            encoder,
            contexts,
            seed,
            budget: None,
        };
        let folder = common.own_folder()?;
        let built = project::build(folder, &options, &Device::for_training(common.device)?, &Bars::default())?;
        let Some(manifest) = built else {
            say(&format!("{} is up to date", folder.display()));
            return Ok(ExitCode::SUCCESS);
        };
        manifest.counted.iter().for_each(super::count::report);
        match &manifest.report {
            Some(report) => {
                say("on concepts that were held out of training:");
                eval::print(report, common.format)?;
            }
            None => say("the KB has too few new concepts in the graph to hold any out, so the ranking is unmeasured"),
        }
        let ledger = Project::open(folder)?.decisions()?;
        let current = ledger.current();
        let with = |status| Vec::from_iter(current.iter().filter(|decision| ledger.status(decision) == status));
        if let done @ 1.. = with(Status::Done).len() {
            say(&format!("the KB now has {done} of the accepted terms, which are marked done"));
        }
        with(Status::Orphan)
            .iter()
            .for_each(|orphan| say(&format!("orphaned, since its concept has left the KB: {orphan}")));
        say(&format!(
            "built on the {}; open it with `surfcon -p {1}`, or `surfcon queue -p {1} --review`",
            manifest.trained_on,
            folder.display()
        ));
        Ok(unread_status(manifest.counted.map_or(0, |counted| counted.census.unread)))
    }
}
