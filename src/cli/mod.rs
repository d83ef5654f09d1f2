//! The command line: a file for each command, and no logic of their own.

mod bars;
mod build;
mod corpus;
mod count;
mod count_part;
mod decide;
mod eval;
mod explain;
mod export;
mod extract;
mod import;
mod info;
mod link;
mod log;
mod manual;
mod queries;
mod queue;
mod selection;
mod sheet;
mod suggest;

use std::io::{ErrorKind, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::{Args, FromArgMatches, Parser, Subcommand};

pub use self::bars::Bars;
use self::sheet::Format;
use crate::model::{Device, DeviceChoice};
use crate::project::{Engine, Project};
use crate::text::{printable, tidy};
use crate::tui::{self, Opening, Session};

/// Find, explain and curate clinical synonyms. With no command, opens the terminal UI.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    common: Common,
}

#[derive(Subcommand)]
enum Command {
    /// Train a project from a KB and text, or a KB and a co-occurrence graph
    Build(build::Build),
    /// Rank the graph's terms as synonyms of each query
    Suggest(suggest::Suggest),
    /// Rank the KB's concepts for each query
    Link(queries::Queries),
    /// Show all that lies behind one pair's score
    Explain(explain::Explain),
    /// List the terms that the KB lacks with their best concepts, most valuable first, or review them
    Queue(queue::Queue),
    /// Accept, reject or doubt a synonym, or undo the last decision
    Decide(decide::Decide),
    /// List the decisions, and those that a new release of the KB has taken in or orphaned
    Log(log::Log),
    /// Merge a colleague's exported decisions, or a reviewed spreadsheet
    Import(import::Import),
    /// Write the decisions for other tools
    Export(export::Export),
    /// List the terms in a text, or train and measure the CRF that finds them
    Extract(extract::Extract),
    /// Count a text's terms into a graph that can be shared
    Count(count::Count),
    /// One stage of a count on Spark
    #[command(hide = true)]
    CountPart(count_part::CountPart),
    /// Measure the ranking against known synonyms
    Eval(eval::Eval),
    /// Show a project's sizes, settings and inputs
    Info,
    /// Print a script that completes commands and options in your shell
    Completions { shell: clap_complete::Shell },
    /// Write a man page for each command into a folder
    Man { folder: PathBuf },
}

#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
struct Common {
    /// The project's folder [default: the current folder if it is a project, or else the demo]
    #[arg(short, long, global = true, env = "SURFCON_PROJECT", value_name = "FOLDER")]
    project: Option<PathBuf>,
    /// Where the models run
    #[arg(long, global = true, value_enum, default_value_t)]
    device: DeviceChoice,
    /// How results are printed
    #[arg(long, global = true, value_enum, default_value_t)]
    format: Format,
    /// The name or ORCID that decisions are recorded under [default: your login name]
    #[arg(long, global = true, env = "SURFCON_CURATOR", value_name = "NAME")]
    curator: Option<String>,
}

impl Common {
    fn folder(&self) -> Option<&Path> {
        self.project.as_deref().or(Some(Path::new(".")).filter(|here| Project::exists(here)))
    }

    /// For commands that write, which never fall back to the demo.
    fn own_folder(&self) -> Result<&Path> {
        self.folder().context("there is no project here; name its folder with -p")
    }

    fn open(&self) -> Result<Project> {
        if self.folder().is_none() {
            say("no project was given, so this is the demo");
        }
        self.open_quietly()
    }

    fn open_quietly(&self) -> Result<Project> {
        self.folder().map_or_else(Project::demo, Project::open)
    }

    /// Runs a job with the project's models, and says so if a GPU failed on the way.
    fn with_engine<T>(&self, project: &Project, exact: bool, job: impl FnOnce(&Engine) -> Result<T>) -> Result<T> {
        let engine = project.engine(&Device::for_queries(self.device)?)?;
        let engine = if exact { engine.exact() } else { engine };
        let outcome = job(&engine);
        engine.failure().into_iter().for_each(say);
        outcome
    }

    fn open_ui(&self, project: Project, opening: Opening) -> Result<ExitCode> {
        let is_terminal = std::io::stdin().is_terminal() && std::io::stdout().is_terminal();
        ensure!(is_terminal, "the UI needs a terminal; in a script, use `surfcon suggest TERM` or `surfcon queue`");
        tui::run(Session::start(project, self.device, &self.curator(), opening))
    }

    fn curator(&self) -> String {
        let login = || ["USER", "USERNAME"].into_iter().find_map(|variable| std::env::var(variable).ok());
        self.curator
            .clone()
            .or_else(login)
            .map(|name| tidy(&name))
            .filter(|name| !name.is_empty())
            .unwrap_or_else(|| "curator".to_owned())
    }
}

/// Tells the user something on standard error.
fn say(message: &str) {
    _ = writeln!(std::io::stderr(), "surfcon: {}", printable(message));
}

/// The status of work that was done, but perhaps without some of its input.
fn unread_status(unread: usize) -> ExitCode {
    if unread > 0 {
        say(&format!("{unread} files or records could not be read; the rest were used"));
    }
    ExitCode::from(u8::from(unread > 0))
}

/// Exits with 0 on success, 1 where part of a corpus could not be read, and 2 on any error.
pub fn main() -> ExitCode {
    let cli = Cli::from_arg_matches(&manual::command().get_matches()).unwrap_or_else(|error| error.exit());
    let error = match run(cli) {
        Ok(status) => return status,
        Err(error) => error,
    };
    let is_closed_pipe = |cause: &(dyn std::error::Error + 'static)| {
        let of_table = cause
            .downcast_ref::<csv::Error>()
            .and_then(|error| if let csv::ErrorKind::Io(error) = error.kind() { Some(error) } else { None });
        of_table.or(cause.downcast_ref()).is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
    };
    if error.chain().any(is_closed_pipe) {
        return ExitCode::SUCCESS;
    }
    say(&format!("error: {error:#}"));
    ExitCode::from(2)
}

fn run(Cli { command, common }: Cli) -> Result<ExitCode> {
    match command {
        Some(Command::Build(build)) => return build.run(&common),
        Some(Command::Extract(extract)) => return extract.run(&common),
        Some(Command::Count(count)) => return count.run(),
        Some(Command::CountPart(part)) => return part.run(),
        Some(Command::Suggest(suggest)) => suggest.run(&common),
        Some(Command::Link(queries)) => link::run(&queries, &common),
        Some(Command::Explain(explain)) => explain.run(&common),
        Some(Command::Decide(decide)) => decide.run(&common),
        Some(Command::Export(export)) => export.run(&common),
        Some(Command::Eval(eval)) => eval.run(&common),
        Some(Command::Queue(queue)) => return queue.run(&common),
        Some(Command::Log(log)) => log.run(&common),
        Some(Command::Import(import)) => import.run(&common),
        Some(Command::Info) => info::run(&common),
        Some(Command::Completions { shell }) => manual::print_completions(shell),
        Some(Command::Man { folder }) => manual::write_man_pages(&folder),
        None => return common.open_ui(common.open_quietly()?, Opening::Explore),
    }?;
    Ok(ExitCode::SUCCESS)
}
