//! An export from start to end: where it may go, what it holds, and its record.

use std::io::Write;
use std::path::Path;

use anyhow::{Result, ensure};

use super::Project;
use crate::curate::export::{self, Format, Options, Report};
use crate::curate::queue::Filter;
use crate::curate::{Ledger, now};
use crate::io::{is_same_file, write_atomically};

impl Project {
    /// Writes to `output`, or else to standard output. OBO's base is the project's own KB, unless another is named.
    pub fn export(&self, ledger: &mut Ledger, options: &Options, output: Option<&Path>) -> Result<Report> {
        ledger.refresh()?;
        let own_kb = self
            .manifest
            .recipe
            .kbs
            .first()
            .map(|kb| kb.path.clone())
            .filter(|path| self.folder.is_some() && path.is_file());
        ensure!(options.base.is_none() || options.format == Format::Obo, "a base file is only for --to obo");
        let options = Options { base: options.base.clone().or(own_kb), ..options.clone() };
        let mut undecided = Vec::new();
        if options.undecided {
            let mut queue = self.queue()?;
            queue.update(ledger);
            undecided = queue.page(&Filter::default(), usize::MAX, &|_| false)?.proposals;
        }
        let mut report = Report::default();
        let mut write =
            |out: &mut dyn Write| export::write(&options, ledger, &undecided, out).map(|written| report = written);
        match output {
            Some(path) => {
                let is_base = options.base.as_ref().is_some_and(|base| is_same_file(base, path));
                ensure!(
                    !self.owns(path) && !is_base,
                    "{} is an input or a file of the project; write to another file",
                    path.display()
                );
                write_atomically(path, write)?;
            }
            None => write(&mut std::io::BufWriter::new(std::io::stdout().lock()))?,
        }
        if !report.written.is_empty() {
            ledger.store.record_export(&options.format.name(), &report.written, &now())?;
        }
        Ok(report)
    }
}
