use std::iter::Zip;
use std::path::PathBuf;
use std::slice::Iter;
use std::sync::mpsc::sync_channel;
use std::vec::IntoIter;

use anyhow::{Result, ensure};
use clap::Args;

use crate::io::Source;
use crate::text::{checked_term, tidy};

#[derive(Args)]
pub struct Queries {
    /// The queries
    #[arg(value_name = "TERM", required_unless_present = "from", conflicts_with = "from")]
    terms: Vec<String>,
    /// Read the queries from a file, one a line; - is standard input
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// Results for each query
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(1..=2000))]
    pub top: usize,
    /// Compare each query with every term or concept, where a large project would search only the likely ones
    #[arg(long)]
    pub exact: bool,
}

impl Queries {
    /// Prints each batch's results while the next is searched. Batches bound the memory.
    pub fn answer<T: Send>(
        &self,
        typed: &[String],
        search: impl Fn(&[String]) -> Result<Vec<T>> + Send,
        mut print: impl FnMut(Zip<Iter<String>, IntoIter<T>>) -> Result<()>,
    ) -> Result<()> {
        let (batches, (send, found)) = (typed.chunks((100_000 / self.top).clamp(256, 8192)), sync_channel(1));
        std::thread::scope(|scope| {
            scope.spawn(move || batches.into_iter().try_for_each(|batch| send.send((batch, search(batch))).ok()));
            found.into_iter().try_for_each(|(batch, found)| print(batch.iter().zip(found?)))
        })
    }

    /// As they were typed.
    pub fn read(&self) -> Result<Vec<String>> {
        let Some(path) = &self.from else {
            return self.terms.iter().map(|term| checked_term(term).map(|_| term.clone())).collect();
        };
        let source = Source::open(path)?;
        let (name, mut queries) = (source.name.clone(), Vec::new());
        source.for_each_line(|_, line| {
            if !tidy(line).is_empty() {
                checked_term(line)?;
                queries.push(line.to_owned());
            }
            Ok(())
        })?;
        ensure!(!queries.is_empty(), "{name}:1: the file is empty");
        Ok(queries)
    }
}
