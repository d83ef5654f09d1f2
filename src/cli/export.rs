use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clap::Args;

use super::{Common, say};
use crate::curate::export::{Format, Options};
use crate::io::is_stdin;

#[derive(Args)]
pub struct Export {
    /// The format
    #[arg(long, value_enum, value_name = "FORMAT")]
    to: Format,
    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Replace that file if it exists
    #[arg(long, requires = "output")]
    overwrite: bool,
    /// For obo: your current file, which is written with the new lines added [default: the project's KB]
    #[arg(long, value_name = "FILE")]
    base: Option<PathBuf>,
    /// For fhir: the URL of the code system to supplement [default: the KB's own]
    #[arg(long, value_name = "URL")]
    system: Option<String>,
    /// Leave out what an earlier export in this format held
    #[arg(long)]
    new: bool,
    /// For a table: add the queue's open terms, with the verdict left empty
    #[arg(long)]
    undecided: bool,
}

impl Export {
    pub fn run(self, common: &Common) -> Result<()> {
        let Self { to: format, output, overwrite, base, system, new: only_new, undecided } = self;
        let (project, output) = (common.open()?, output.filter(|path| !is_stdin(path)));
        ensure!(
            format != Format::Xlsx || output.is_some() || !std::io::stdout().is_terminal(),
            "a workbook is not text; name its file with -o"
        );
        if let Some(path) = output.as_ref().filter(|path| path.exists() && !project.owns(path) && !overwrite) {
            bail!("{} exists; write to another file, or add --overwrite", path.display());
        }
        let report = project.export(
            &mut project.decisions()?,
            &Options { format, base, system, only_new, undecided },
            output.as_deref(),
        )?;
        say(&format!("exported {} decisions", report.written.len()));
        report.lines().iter().for_each(|line| say(line));
        Ok(())
    }
}
