use std::io::{BufWriter, Write, stdin, stdout};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, ValueEnum};

use super::Bars;
use super::count::hand_over;
use crate::count::parts::Plan;
use crate::count::share::Destination;

#[derive(Clone, Copy, ValueEnum)]
enum Stage {
    Read,
    Discover,
    Choose,
    Tally,
    Write,
}

#[derive(Args)]
pub struct CountPart {
    stage: Stage,
    /// The file that `count --plan` wrote
    plan: PathBuf,
}

impl CountPart {
    pub fn run(self) -> Result<ExitCode> {
        let (plan, progress) = (Plan::open(&self.plan)?, Bars::default());
        let mut out = BufWriter::with_capacity(1 << 18, stdout().lock());
        match self.stage {
            Stage::Read => plan.read(stdin(), &mut out, &progress)?,
            Stage::Discover => plan.discover(stdin(), &mut out, &progress)?,
            Stage::Choose => plan.choose(stdin())?.write(&self.plan)?,
            Stage::Tally => plan.tally(stdin(), &mut out, &progress)?,
            Stage::Write => {
                let output = &plan.settings.0.output;
                return hand_over(&plan.harvest(stdin())?, &Destination::new(output)?, output);
            }
        }
        out.flush()?;
        Ok(ExitCode::SUCCESS)
    }
}
