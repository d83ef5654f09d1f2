//! The Simple Standard for Sharing Ontological Mappings, as TSV. A synonym is a literal subject.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::Result;

use super::{Job, ORPHANS, Part, UNSURE};
use crate::curate::{Decision, Status, Target, Verdict, orcid};
use crate::kb::Scope;

const HEADER: [&str; 15] = [
    "subject_id",
    "subject_label",
    "predicate_id",
    "predicate_modifier",
    "object_id",
    "object_label",
    "mapping_justification",
    "author_id",
    "author_label",
    "subject_type",
    "object_type",
    "mapping_tool",
    "mapping_date",
    "similarity_score",
    "comment",
];
const LITERAL: &str = "rdfs literal";

pub fn write(job: &mut Job, out: &mut dyn Write) -> Result<()> {
    let (ledger, about, mut prefixes) = (job.ledger, job.kb.about(), BTreeMap::new());
    let decisions = job.select(&[Part::Scope, Part::Comment], |decision| match decision.target {
        _ if decision.verdict == Verdict::Unsure => Some(UNSURE),
        Target::Alone { .. } => Some("verdicts on a term by itself, which the tables hold"),
        _ => (ledger.status(decision) == Status::Orphan).then_some(ORPHANS),
    });
    let mut curie = |id: Option<&str>| {
        let curie = id.map(|id| about.curie(id));
        prefixes.extend(curie.iter().map(|curie| (curie.prefix.clone(), curie.expansion.clone())));
        curie.map_or_else(String::new, |curie| curie.to_string())
    };
    let row = |decision: &&Decision| {
        let (target, author) = (&decision.target, orcid(&decision.curator).map(|id| format!("orcid:{id}")));
        // With the synonym as subject, a narrow synonym has the broader object.
        let predicate = match decision.scope {
            Scope::Exact => "skos:exactMatch",
            Scope::Broad => "skos:narrowMatch",
            Scope::Narrow => "skos:broadMatch",
            Scope::Related => "skos:relatedMatch",
        };
        [
            curie(target.own().map(|own| own.id.as_str())).as_str(),
            target.own().map_or(decision.spelling(), |own| &own.label),
            predicate,
            if decision.verdict == Verdict::Reject { "Not" } else { "" },
            &curie(target.concept().map(|concept| concept.id.as_str())),
            target.object_label(),
            "semapv:ManualMappingCuration",
            &curie(author.as_deref()),
            &if author.is_some() { String::new() } else { decision.curator.replace('\\', "\\\\").replace('|', "\\|") },
            if matches!(target, Target::Mapping { .. }) { "" } else { LITERAL },
            if matches!(target, Target::Pair { .. }) { LITERAL } else { "" },
            "surfcon",
            decision.time.split('T').next().unwrap_or_default(),
            &decision.scores.map_or_else(String::new, |[score, ..]| format!("{score:.3}")),
            &decision.details.comment,
        ]
        .map(str::to_owned)
    };
    let mut rows: Vec<_> = decisions.iter().map(row).collect();
    rows.sort();
    let unreadable =
        rows.iter().filter(|row| ["NA", "N/A", "null", "NULL", "None", "nan", "NaN"].contains(&row[1].as_str()));
    job.report.advice.extend(unreadable.map(|row| {
        format!("the row of `{}` is valid, but sssom-py takes that label for a missing one and drops it", row[1])
    }));
    writeln!(out, "#curie_map:{}", if prefixes.is_empty() { " {}" } else { "" })?;
    for (prefix, expansion) in &prefixes {
        writeln!(out, "#  \"{prefix}\": \"{expansion}\"")?;
    }
    writeln!(out, "#mapping_set_id: urn:uuid:{}", uuid::Uuid::new_v4())?;
    writeln!(out, "#license: https://w3id.org/sssom/license/unspecified")?;
    let mut table = csv::WriterBuilder::new().delimiter(b'\t').from_writer(out);
    table.write_record(HEADER)?;
    rows.iter().try_for_each(|row| table.write_record(row))?;
    Ok(table.flush()?)
}
