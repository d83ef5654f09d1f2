use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Args;

use super::corpus::Counting;
use super::selection::Names;
use super::sheet::line;
use super::{Bars, say, unread_status};
use crate::count::parts::Plan;
use crate::count::share::Destination;
use crate::count::{Crf, Harvest, Job, Summary};
use crate::graph::read_list;
use crate::io::is_same_file;
use crate::kb::Kb;
use crate::text::thousands;

#[derive(Args)]
pub struct Count {
    /// Files or folders of text, JSON Lines, CSV, TSV, xlsx, PubMed XML, BioC, PubTator or CoNLL-U
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// A KB whose names are terms, and from whose matches the CRF learns
    #[arg(long, value_name = "FILE")]
    kb: Vec<PathBuf>,
    /// The folder to write: terms.tsv, edges.tsv.gz and manifest.json
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Terms that a steward has approved. From patients' notes, no other term that the KBs lack is shared
    #[arg(long, value_name = "FILE")]
    allow: Option<PathBuf>,
    /// Learn from the given files alone, without the embedded CRF
    #[arg(long, conflicts_with = "model")]
    from_scratch: bool,
    /// The seed of all random choices
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Count nothing, but write the plan that `count-part` follows, and print its settings
    #[arg(long, value_name = "FILE", hide = true)]
    plan: Option<PathBuf>,
    #[command(flatten)]
    counting: Counting,
    #[command(flatten)]
    names: Names,
}

impl Count {
    pub fn run(self) -> Result<ExitCode> {
        let (destination, progress) = (Destination::new(&self.output)?, Bars::default());
        let waiting = destination.waiting.display();
        let mut inputs = self.allow.iter().chain(&self.kb).chain(&self.paths);
        ensure!(
            !inputs.any(|input| is_same_file(input, &destination.waiting)),
            "{waiting} is written afresh by each count; keep the approved terms under another name"
        );
        let approved: Vec<String> =
            self.allow.as_deref().map(read_list).transpose()?.into_iter().flatten().map(|term| term.text).collect();
        let crf = Crf::choose(self.counting.model.as_deref(), self.from_scratch)?;
        let kbs = Kb::read_all(&self.kb, &self.names.into(), &progress)?;
        let job = Job {
            paths: &self.paths,
            rules: &self.counting.into(),
            kbs: &kbs,
            crf,
            approved: Some(&approved),
            seed: self.seed,
        };
        if let Some(path) = &self.plan {
            ensure!(!path.exists(), "{} already exists", path.display());
            let plan = Plan::new(job, &self.output)?;
            plan.write(path)?;
            return line(&serde_json::to_string(&plan.settings.0)?).map(|()| ExitCode::SUCCESS);
        }
        let harvest = job.run(&progress)?;
        drop(progress);
        hand_over(&harvest, &destination, &self.output)
    }
}

/// Writes the graph, and says what is in it and what was left out.
pub fn hand_over(harvest: &Harvest, destination: &Destination, output: &Path) -> Result<ExitCode> {
    destination.write(harvest)?;
    report(&harvest.summary);
    if !harvest.waiting.is_empty() {
        say(&format!(
            "{} terms that no KB has were left out, since a name or a place can pass the floor. They are listed in {}, which is \
             not for sharing: copy it, keep the rows that are safe, and count again with --allow",
            thousands(harvest.waiting.len()),
            destination.waiting.display()
        ));
    }
    say(&format!("wrote {0}; train on it with `surfcon build -p PROJECT --graph {0} --kb FILE`", output.display()));
    Ok(unread_status(harvest.summary.census.unread))
}

pub fn report(summary: &Summary) {
    let [documents, terms, new, edges] =
        [summary.census.documents, summary.terms, summary.new_terms, summary.edges].map(thousands);
    let noun = if summary.census.documents == 1 { "document" } else { "documents" };
    say(&format!("{documents} {noun} gave {terms} terms, {new} of them new, and {edges} edges"));
    summary.warning().into_iter().for_each(|warning| say(&warning));
}
