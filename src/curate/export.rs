//! The decisions in force, as files for other tools.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::Result;

use super::{Decision, Target, Verdict};
use crate::kb::Scope;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Every decision, for a spreadsheet
    Tsv,
    /// A Simple Standard for Sharing Ontological Mappings table, with rejections
    Sssom,
}

/// Writes the decisions, and returns those that the format cannot express.
pub fn write<'a>(format: Format, decisions: &[&'a Decision], out: &mut dyn Write) -> Result<Vec<&'a Decision>> {
    match format {
        Format::Tsv => tsv(decisions, out).map(|()| Vec::new()),
        Format::Sssom => {
            let (unsure, settled): (Vec<_>, Vec<_>) =
                decisions.iter().partition(|decision| decision.verdict == Verdict::Unsure);
            sssom(&settled, out).map(|()| unsure)
        }
    }
}

fn table(out: &mut dyn Write) -> csv::Writer<&mut dyn Write> {
    csv::WriterBuilder::new().delimiter(b'\t').from_writer(out)
}

fn score(decision: &Decision) -> String {
    decision.score.map_or_else(String::new, |score| format!("{score:.3}"))
}

fn tsv(decisions: &[&Decision], out: &mut dyn Write) -> Result<()> {
    // A spreadsheet would run such a cell as a formula.
    let as_text =
        |cell: &str| if cell.starts_with(['=', '+', '-', '@']) { format!("'{cell}") } else { cell.to_owned() };
    let mut table = table(out);
    table.write_record([
        "verdict",
        "term",
        "concept",
        "label",
        "with",
        "scope",
        "kind",
        "term_concept",
        "score",
        "curator",
        "time",
        "id",
    ])?;
    for decision @ Decision { verdict, scope, target, curator, time, id, .. } in decisions {
        let (concept, label, with) =
            target.concept().map_or(("", "", target.object_label()), |concept| (&concept.id, &concept.label, ""));
        let own = target.own().map_or("", |own| &own.id);
        let row = [
            verdict.as_str(),
            target.term(),
            concept,
            label,
            with,
            scope.as_str(),
            target.kind(),
            own,
            &score(decision),
            curator,
            time,
            id,
        ];
        table.write_record(row.map(as_text))?;
    }
    Ok(table.flush()?)
}

/// The prefixes that a mapping set uses, with their expansions.
#[derive(Default)]
struct Prefixes(BTreeMap<String, String>);

impl Prefixes {
    /// Ids without a usable prefix get `kb`.
    fn curie(&mut self, id: &str) -> String {
        let is_prefix = |prefix: &str| {
            prefix.starts_with(|c: char| c.is_ascii_alphabetic())
                && prefix.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
        };
        let (prefix, local) = id
            .split_once(':')
            .filter(|(prefix, local)| is_prefix(prefix) && !local.starts_with("//"))
            .unwrap_or(("kb", id));
        let expansion = match prefix.to_uppercase().as_str() {
            "MESH" => "http://id.nlm.nih.gov/mesh/".to_owned(),
            "UMLS" => "http://linkedlifedata.com/resource/umls/id/".to_owned(),
            "SNOMEDCT" | "SCTID" => "http://snomed.info/id/".to_owned(),
            "OMIM" => "https://omim.org/entry/".to_owned(),
            "ORCID" => "https://orcid.org/".to_owned(),
            "EFO" => "http://www.ebi.ac.uk/efo/EFO_".to_owned(),
            "PROVISIONAL" => "urn:uuid:".to_owned(),
            obo @ ("HP" | "MONDO" | "DOID" | "GO" | "CHEBI" | "UBERON" | "CL" | "MP" | "NCIT" | "PATO" | "SYMP"
            | "MAXO") => format!("http://purl.obolibrary.org/obo/{obo}_"),
            _ => format!("urn:surfcon:{prefix}:"),
        };
        self.0.insert(prefix.to_owned(), expansion);
        let escape = |byte: u8| {
            if byte.is_ascii_alphanumeric() || b"_.-".contains(&byte) {
                char::from(byte).to_string()
            } else {
                format!("%{byte:02X}")
            }
        };
        format!("{prefix}:{}", local.bytes().map(escape).collect::<String>())
    }
}

fn sssom(decisions: &[&Decision], out: &mut dyn Write) -> Result<()> {
    const LITERAL: &str = "rdfs literal";
    let mut prefixes = Prefixes::default();
    let mut rows: Vec<_> = decisions
        .iter()
        .map(|decision| {
            let target = &decision.target;
            // With the synonym as subject, a narrow synonym has the broader object.
            let predicate = match decision.scope {
                Scope::Exact => "skos:exactMatch",
                Scope::Broad => "skos:narrowMatch",
                Scope::Narrow => "skos:broadMatch",
                Scope::Related => "skos:relatedMatch",
            };
            [
                target.own().map_or_else(String::new, |own| prefixes.curie(&own.id)).as_str(),
                target.own().map_or(target.term(), |own| &own.label),
                predicate,
                if decision.verdict == Verdict::Reject { "Not" } else { "" },
                &target.concept().map_or_else(String::new, |concept| prefixes.curie(&concept.id)),
                target.object_label(),
                "semapv:ManualMappingCuration",
                &decision.curator.replace('\\', "\\\\").replace('|', "\\|"),
                if matches!(target, Target::Mapping { .. }) { "" } else { LITERAL },
                if matches!(target, Target::Pair { .. }) { LITERAL } else { "" },
                "surfcon",
                decision.time.split('T').next().unwrap_or_default(),
                &score(decision),
            ]
            .map(str::to_owned)
        })
        .collect();
    rows.sort();
    writeln!(out, "#curie_map:{}", if prefixes.0.is_empty() { " {}" } else { "" })?;
    for (prefix, expansion) in &prefixes.0 {
        writeln!(out, "#  \"{prefix}\": \"{expansion}\"")?;
    }
    writeln!(out, "#mapping_set_id: urn:uuid:{}", uuid::Uuid::new_v4())?;
    writeln!(out, "#license: https://w3id.org/sssom/license/unspecified")?;
    let mut table = table(out);
    table.write_record([
        "subject_id",
        "subject_label",
        "predicate_id",
        "predicate_modifier",
        "object_id",
        "object_label",
        "mapping_justification",
        "author_label",
        "subject_type",
        "object_type",
        "mapping_tool",
        "mapping_date",
        "similarity_score",
    ])?;
    rows.iter().try_for_each(|row| table.write_record(row))?;
    Ok(table.flush()?)
}
