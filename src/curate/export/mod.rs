//! The decisions in force, as files for other tools. What a format cannot express is reported, never just dropped.

mod names;
mod obo;
mod robot;
mod sssom;
mod table;

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::ValueEnum;

use super::queue::Proposal;
use super::{ConceptRef, Decision, Ledger, Status, Target, Verdict, orcid};
use crate::kb::{Kb, Scope};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// Every decision, for a spreadsheet or for `import`
    #[default]
    Tsv,
    /// The same, with commas
    Csv,
    /// The same, as a workbook
    Xlsx,
    /// The same, as a JSON object a line
    Jsonl,
    /// Your OBO file with the new synonyms' lines added
    Obo,
    /// A ROBOT template, to merge into an OWL file
    Robot,
    /// KGCL commands
    Kgcl,
    /// SSSOM mappings, with rejections
    Sssom,
    /// SKOS labels, in Turtle
    Skos,
    /// Rows for OMOP's CONCEPT_SYNONYM
    Omop,
    /// A FHIR CodeSystem supplement
    Fhir,
    /// A Solr synonyms file
    Solr,
    /// Proposals of new concepts and of merges, as a table
    Requests,
}

impl Format {
    pub fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }

    pub fn extension(self) -> &'static str {
        [
            "tsv",
            "csv",
            "xlsx",
            "jsonl",
            "obo",
            "robot.tsv",
            "kgcl",
            "sssom.tsv",
            "ttl",
            "omop.csv",
            "fhir.json",
            "solr.txt",
            "requests.tsv",
        ][self as usize]
    }

    fn is_table(self) -> bool {
        matches!(self, Self::Tsv | Self::Csv | Self::Xlsx | Self::Jsonl)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub format: Format,
    /// The OBO file to add to.
    pub base: Option<PathBuf>,
    /// The URL of the code system that a FHIR supplement adds to, where the KB does not give it.
    pub system: Option<String>,
    /// Leave out what an earlier export in this format held.
    pub only_new: bool,
    /// Add the queue's open terms, without a verdict.
    pub undecided: bool,
}

/// What an export held, and what it could not.
#[derive(Debug, Default)]
pub struct Report {
    /// The decisions' ids.
    pub written: Vec<String>,
    /// Terms, by why they were left out.
    pub left_out: BTreeMap<&'static str, Vec<String>>,
    /// Terms that were written, by the part of them that was not.
    pub trimmed: BTreeMap<&'static str, Vec<String>>,
    pub advice: Vec<String>,
}

impl Report {
    /// A line for each thing that the curator should know.
    pub fn lines(&self) -> Vec<String> {
        let left_out =
            self.left_out.iter().map(|(why, terms)| format!("left out {} {why}: {}", terms.len(), terms.join("; ")));
        let trimmed = self
            .trimmed
            .iter()
            .map(|(part, terms)| format!("this format has no place for the {part} of: {}", terms.join("; ")));
        left_out.chain(trimmed).chain(self.advice.iter().cloned()).collect()
    }
}

/// The parts of a decision that not every format has a place for.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Scope,
    Type,
    Sources,
    Comment,
}

/// One export in the making.
struct Job<'a> {
    ledger: &'a Ledger,
    kb: &'a Kb,
    decisions: Vec<&'a Decision>,
    report: Report,
}

/// An accepted synonym that the KB has yet to take in.
struct Addition<'a> {
    decision: &'a Decision,
    concept: &'a ConceptRef,
}

impl Addition<'_> {
    /// Its sources and, as OBO ontologies have it, its curator's ORCID.
    fn sources(&self) -> Vec<String> {
        let mut sources = self.decision.details.sources.clone();
        let curator = orcid(&self.decision.curator).map(|id| format!("https://orcid.org/{id}"));
        sources.extend(curator.filter(|curator| !sources.contains(curator)));
        sources
    }
}

impl<'a> Job<'a> {
    /// Keeps the decisions against which there is no objection, and reports the others and the parts not in `kept`.
    fn select(&mut self, kept: &[Part], objection: impl Fn(&Decision) -> Option<&'static str>) -> Vec<&'a Decision> {
        let mut selected = Vec::new();
        for &decision in &self.decisions {
            let (term, details) = (|| decision.spelling().to_owned(), &decision.details);
            if let Some(why) = objection(decision) {
                self.report.left_out.entry(why).or_default().push(term());
                continue;
            }
            let parts = [
                (Part::Type, "type", details.kind.is_empty()),
                (Part::Sources, "source", details.sources.is_empty()),
                (Part::Comment, "comment", details.comment.is_empty()),
            ];
            for (_, name, _) in parts.into_iter().filter(|(part, _, is_empty)| !is_empty && !kept.contains(part)) {
                self.report.trimmed.entry(name).or_default().push(term());
            }
            self.report.written.push(decision.id.clone());
            selected.push(decision);
        }
        selected
    }

    /// For formats that can only add names to concepts. They come by concept, and then as they were decided.
    fn additions(&mut self, kept: &[Part], objection: impl Fn(&Addition) -> Option<&'static str>) -> Vec<Addition<'a>> {
        let ledger = self.ledger;
        let selected =
            self.select(kept, |decision| match (decision.verdict, &decision.target, ledger.status(decision)) {
                (Verdict::Reject, ..) => Some("rejections, which --to sssom and the tables hold"),
                (Verdict::Unsure, ..) => Some(UNSURE),
                (_, _, Status::Done) => Some(DONE),
                (_, _, Status::Orphan) => Some(ORPHANS),
                (_, Target::Synonym { concept, .. }, _) if !concept.is_provisional() => match decision.scope {
                    Scope::Broad | Scope::Narrow | Scope::Related if !kept.contains(&Part::Scope) => {
                        Some("synonyms that are not exact, since this format has no scopes")
                    }
                    _ => objection(&Addition { decision, concept }),
                },
                _ => Some("proposals of new concepts and merges, which --to requests holds"),
            });
        let mut additions: Vec<_> = selected
            .into_iter()
            .filter_map(|decision| Some(Addition { decision, concept: decision.target.concept()? }))
            .collect();
        additions.sort_by_key(|addition| &addition.concept.id);
        additions
    }

    /// Warns where an id's IRI had to be made up.
    fn check_prefixes(&mut self, additions: &[Addition]) {
        let invented = additions
            .iter()
            .map(|addition| self.kb.about().curie(&addition.concept.id))
            .find(|curie| curie.is_invented());
        self.report.advice.extend(invented.map(|curie| {
            format!("the KB does not say what IRI `{}` stands for; replace {} with it", curie.prefix, curie.expansion)
        }));
    }
}

const UNSURE: &str = "unsure decisions, which only the tables hold";
const DONE: &str = "that the KB already has";
const ORPHANS: &str = "whose concept has left the KB";

/// Writes the decisions in force and, for a table, the `undecided` terms after them.
pub fn write(options: &Options, ledger: &Ledger, undecided: &[Proposal], out: &mut dyn Write) -> Result<Report> {
    ensure!(!options.undecided || options.format.is_table(), "only tsv, csv, xlsx and jsonl can hold undecided terms");
    let earlier = if options.only_new { ledger.store.exported(&options.format.name())? } else { Default::default() };
    let decisions = ledger.current().into_iter().filter(|decision| !earlier.contains(&decision.id)).collect();
    let mut job = Job { ledger, kb: &ledger.kb, decisions, report: Report::default() };
    match options.format {
        format @ (Format::Tsv | Format::Csv | Format::Xlsx | Format::Jsonl) => {
            table::decisions(&mut job, format, undecided, out)
        }
        Format::Requests => table::requests(&mut job, out),
        Format::Obo => obo::write(&mut job, options.base.as_deref(), out),
        Format::Robot => robot::write(&mut job, out),
        Format::Sssom => sssom::write(&mut job, out),
        Format::Kgcl => names::kgcl(&mut job, out),
        Format::Skos => names::skos(&mut job, out),
        Format::Omop => names::omop(&mut job, out),
        Format::Fhir => names::fhir(&mut job, options.system.as_deref(), out),
        Format::Solr => names::solr(&mut job, out),
    }?;
    out.flush()?;
    Ok(job.report)
}
