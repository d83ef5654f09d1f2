//! Help that is made from the argument definitions: examples, shell completions and man pages.

use std::io::{Write, stdout};
use std::path::Path;

use anyhow::{Context, Result};
use clap::{Command, CommandFactory};
use clap_complete::Shell;

use super::Cli;

const EXAMPLES: [(&str, &str); 25] = [
    ("build -p mine --corpus notes.csv --kb kb.obo", "train on your own notes and KB"),
    ("build -p mine --graph edges.tsv --kb kb.obo", "or on counts that were shared"),
    ("build -p mine", "again, after decisions or a new KB"),
    ("queue -p mine --review", "review the best candidates"),
    ("queue -p mine --different --format tsv", "list those that look unlike their concept"),
    ("suggest -p mine pyrexia", "rank a term's synonyms"),
    ("suggest -p mine --from terms.txt --no-rerank", "a quick first pass over many"),
    ("link -p mine pyrexia", "rank its concepts"),
    ("link -p mine --from terms.txt --top 1", "map a list"),
    ("explain -p mine pyrexia fever", "see why a pair scores as it does"),
    ("decide -p mine accept pyrexia --with fever", "add a synonym"),
    ("decide -p mine reject chills --concept HP:0001945", "rule one out"),
    ("decide -p mine undo", "take that back"),
    ("export -p mine --to sssom -o new.sssom.tsv", "take the decisions out"),
    ("export -p mine --to obo -o new.obo", "your KB's file with the new lines"),
    ("import -p mine review.xlsx", "merge a colleague's"),
    ("log -p mine --status orphan", "decisions whose concept has gone"),
    ("count notes.csv --kb kb.obo -o graph", "make a graph to hand over"),
    ("count abstracts --public --kb kb.obo -o graph", "likewise of published text"),
    ("extract -p mine note.txt", "list a text's terms"),
    ("extract train --corpus notes.csv --kb kb.obo -o my.crf", "train a model that finds them"),
    ("eval -p mine --gold gold.tsv", "measure the ranking"),
    ("info -p mine", "see what a project was made from"),
    ("completions bash", "print completions for your shell"),
    ("man ~/.local/share/man/man1", "install the man pages"),
];

fn of(command: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    EXAMPLES.into_iter().filter(move |(line, _)| line.split(' ').next() == Some(command))
}

fn listed(examples: impl Iterator<Item = (&'static str, &'static str)>) -> String {
    let examples = Vec::from_iter(examples);
    let width = examples.iter().map(|(line, _)| line.len()).max().unwrap_or(0);
    examples
        .iter()
        .fold("Examples:".to_owned(), |text, (line, purpose)| format!("{text}\n  surfcon {line:width$}  # {purpose}"))
}

/// The argument definitions, with their examples.
pub fn command() -> Command {
    let opening = [("", "try the demo"), ("-p mine", "explore a project, and decide")];
    let firsts = ["build", "queue", "suggest", "export"].into_iter().filter_map(|name| of(name).next());
    Cli::command().after_help(listed(opening.into_iter().chain(firsts))).mut_subcommands(|command| {
        let examples = listed(of(command.get_name()));
        command.after_help(examples)
    })
}

pub fn print_completions(shell: Shell) -> Result<()> {
    // The generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command(), "surfcon", &mut script);
    Ok(stdout().write_all(&script)?)
}

pub fn write_man_pages(folder: &Path) -> Result<()> {
    let written = std::fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(command(), folder));
    written.with_context(|| format!("cannot write in {}", folder.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_has_examples_that_parse() {
        for shown in command().get_subcommands().filter(|command| !command.is_hide_set()) {
            assert!(of(shown.get_name()).next().is_some(), "{}", shown.get_name());
        }
        for (line, _) in EXAMPLES {
            command().try_get_matches_from(["surfcon"].into_iter().chain(line.split(' '))).expect(line);
        }
    }
}
