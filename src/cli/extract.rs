use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};

use super::corpus::{Columns, Privacy};
use super::sheet::{Cell, Sheet};
use super::{Bars, Common, say, unread_status};
use crate::corpus::{Corpus, Document, map_documents};
use crate::count::Rules;
use crate::extract::{Dictionary, Extractor, Finder, SAMPLE_BYTES, Sample, Training};
use crate::io::is_same_file;
use crate::kb::{Kb, Selection};
use crate::text::{thousands, tidy};

/// Rows are printed after each so many, which bounds memory.
const BATCH: usize = 4096;

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub struct Extract {
    #[command(subcommand)]
    action: Option<Action>,
    /// Files or folders of text, JSON Lines, CSV, TSV, xlsx, PubMed XML, BioC, PubTator or CoNLL-U
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// A model of `extract train` [default: the project's, or else the embedded one]
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// A KB whose names are mentions [default: the project's]
    #[arg(long, value_name = "FILE")]
    kb: Vec<PathBuf>,
    #[command(flatten)]
    columns: Columns,
}

#[derive(Subcommand)]
enum Action {
    /// Train a model from gold mentions, or from a KB's matches in a corpus
    Train(Train),
    /// Measure a model against gold mentions
    Eval {
        /// PubTator or BioC files
        #[arg(long, value_name = "PATH", required = true, num_args = 1..)]
        gold: Vec<PathBuf>,
        /// A model of `extract train` [default: the embedded one]
        #[arg(long, value_name = "FILE")]
        model: Option<PathBuf>,
    },
}

#[derive(Args)]
struct Train {
    /// PubTator or BioC files with mentions
    #[arg(long, value_name = "PATH", num_args = 1.., required_unless_present_all = ["corpus", "kb"])]
    gold: Vec<PathBuf>,
    /// Unmarked text, for word clusters and, without --gold, for the KBs' matches
    #[arg(long, value_name = "PATH", num_args = 1..)]
    corpus: Vec<PathBuf>,
    /// A KB. With --gold its names are features; without, they are the labels
    #[arg(long, value_name = "FILE")]
    kb: Vec<PathBuf>,
    /// The model's file
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The seed of all random choices
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    privacy: Privacy,
}

impl Extract {
    pub fn run(self, common: &Common) -> Result<ExitCode> {
        match self.action {
            Some(Action::Train(train)) => return train.run(),
            Some(Action::Eval { gold, model }) => return evaluate(&gold, model, common),
            None => {}
        }
        let (corpus, progress) = (Corpus::new(&self.paths, &self.columns.into())?, Bars::quiet());
        let needs_project = self.model.is_none() && self.kb.is_empty() || common.folder().is_some();
        let project = needs_project.then(|| common.open()).transpose()?;
        let kbs = project
            .as_ref()
            .filter(|_| self.kb.is_empty())
            .map_or_else(|| Kb::read_all(&self.kb, &Selection::default(), &progress), |project| project.kbs())?;
        let extractor = match (&self.model, &project) {
            (Some(path), _) => Extractor::read(path)?,
            (None, Some(project)) => project.extractor()?,
            (None, None) => Extractor::embedded()?,
        };
        let dictionary = Dictionary::new(&kbs);
        let (finder, is_judge) =
            (Finder::new(&dictionary, Some(&extractor))?, self.model.is_some() && extractor.is_gold());
        let rows = |document: &Document| {
            let (prose, finds) = if is_judge { finder.marked(document) } else { finder.mentions(document) };
            // The characters before the last mention, and their bytes.
            let mut counted = (0, 0);
            let row = |find: crate::extract::Find| {
                let (bytes, text) = (prose.bytes(&find.span), prose.quote(&find.span));
                counted = (counted.0 + prose.text[counted.1..bytes.start].chars().count(), bytes.start);
                [
                    document.id.as_str().into(),
                    counted.0.into(),
                    (counted.0 + text.chars().count()).into(),
                    Cell::Text(tidy(text)),
                    find.term.map_or("", |term| dictionary.concept_id(term)).into(),
                    find.confidence.into(),
                    find.origin.as_str().into(),
                    find.kind.map_or("", |kind| extractor.kind(kind)).into(),
                ]
            };
            finds.into_iter().map(row).collect::<Vec<_>>()
        };
        let mut sheet =
            Sheet::new(common.format, ["doc", "start", "end", "term", "concept", "confidence", "origin", "type"]);
        let mut batch = Vec::new();
        let unread = map_documents(
            |visit| corpus.read(&progress, visit),
            rows,
            |_, rows| {
                batch.extend(rows);
                if batch.len() < BATCH { Ok(()) } else { sheet.print(batch.drain(..)) }
            },
        )?;
        sheet.print(batch)?;
        Ok(unread_status(unread))
    }
}

impl Train {
    fn run(self) -> Result<ExitCode> {
        let Self { gold, corpus, kb, output, seed, privacy } = self;
        let (rules, progress) = (Rules::from(privacy), Bars::default());
        let everything = Corpus::new(&[&gold[..], &corpus].concat(), &rules.reading)?;
        ensure!(
            !everything.files.iter().chain(&kb).any(|input| is_same_file(input, &output)),
            "{} is an input; write to another file",
            output.display()
        );
        let (policy, kbs) = (rules.policy(&everything)?, Kb::read_all(&kb, &Selection::default(), &progress)?);
        let gold_files = if gold.is_empty() { 0 } else { Corpus::new(&gold, &rules.reading)?.files.len() };
        let (mut marked, mut texts) = (Sample::new(usize::MAX, seed), Sample::new(SAMPLE_BYTES, seed));
        let census = policy.read(&everything, &progress, &mut |document| {
            let owner = policy.owner(&document);
            if (document.file as usize) < gold_files {
                marked.offer(document.clone(), owner);
            }
            texts.offer(document, owner);
            Ok(())
        })?;
        let extractor = if gold.is_empty() {
            let training = Training::for_matches(policy.model_floor(), seed);
            training
                .on_matches(&texts.into_texts(), &kbs, 1, &progress)?
                .context("no name of the KBs stands in the text, so there is nothing to learn from")?
        } else {
            let training = Training::for_gold(policy.model_floor(), seed);
            let clusters = training.clusters(&texts.into_texts(), &progress);
            training.on_gold(&marked.into_texts(), &kbs, Some(clusters), &progress)?
        };
        let (floor, features) = (policy.model_floor(), extractor.feature_count());
        ensure!(
            features > 0,
            "no feature is common enough for the floor of {floor}; add more text or, if your privacy rules allow it, lower --floor"
        );
        extractor.write(&output, zstd::DEFAULT_COMPRESSION_LEVEL)?;
        drop(progress);
        say(&format!(
            "wrote a model of {} features; use it with `surfcon extract --model {} PATH`",
            thousands(features),
            output.display()
        ));
        Ok(unread_status(census.unread))
    }
}

fn evaluate(gold: &[PathBuf], model: Option<PathBuf>, common: &Common) -> Result<ExitCode> {
    let extractor = model.map_or_else(Extractor::embedded, |path| Extractor::read(&path))?;
    let (documents, unread) = Corpus::load(gold, &Bars::quiet())?;
    ensure!(documents.iter().any(|document| !document.gold.is_empty()), "the gold files mark no mention");
    let measured = ["mentions", "tokens"].into_iter().zip(extractor.measure(&documents.iter().collect::<Vec<_>>())?);
    let rows = measured.map(|(unit, agreement)| {
        [
            unit.into(),
            agreement.gold.into(),
            agreement.precision().into(),
            agreement.recall().into(),
            agreement.f1().into(),
        ]
    });
    Sheet::new(common.format, ["unit", "gold", "precision", "recall", "f1"]).print(rows)?;
    Ok(unread_status(unread))
}
