use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;

use super::{Common, say};
use crate::curate::export::{self, Format};
use crate::io::{is_stdin, write_atomically};

#[derive(Args)]
pub struct Export {
    /// The format
    #[arg(long, value_enum, value_name = "FORMAT")]
    to: Format,
    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Export {
    pub fn run(self, common: &Common) -> Result<()> {
        let project = common.open()?;
        let ledger = project.decisions()?;
        let (decisions, mut left_out) = (ledger.current(), Vec::new());
        let mut write = |out: &mut dyn std::io::Write| {
            export::write(self.to, &decisions, out).map(|unexpressed| left_out = unexpressed)
        };
        match self.output.filter(|path| !is_stdin(path)) {
            Some(path) => {
                ensure!(
                    !project.owns(&path),
                    "{} is an input or a file of the project; write to another file",
                    path.display()
                );
                write_atomically(&path, write)?;
            }
            None => write(&mut std::io::stdout().lock())?,
        }
        left_out.iter().for_each(|decision| say(&format!("this format cannot express, and so leaves out, {decision}")));
        Ok(())
    }
}
