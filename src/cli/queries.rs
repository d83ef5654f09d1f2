use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;

use crate::io::Source;
use crate::text::{checked_term, tidy};

/// Results are printed after each so many queries, which bounds memory.
pub const BATCH: usize = 2048;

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
}

impl Queries {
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
