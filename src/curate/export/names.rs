//! Formats that say little more than that a concept has a name: KGCL, SKOS, OMOP, FHIR and Solr.

use std::io::Write;

use anyhow::Result;
use serde_json::json;

use super::{Addition, Job, Part};
use crate::curate::checks::{MISSPELLING, is_type};
use crate::kb::omop;

const OMOP_NAME_CHARS: usize = 1000;

fn by_concept<'a, 'b>(additions: &'a [Addition<'b>]) -> impl Iterator<Item = &'a [Addition<'b>]> {
    additions.chunk_by(|a, b| a.concept.id == b.concept.id)
}

pub fn kgcl(job: &mut Job, out: &mut dyn Write) -> Result<()> {
    let objection = |addition: &Addition| {
        let is_unwritable = addition.decision.spelling().contains(['\'', '\\']);
        is_unwritable
            .then_some("with an apostrophe or a backslash, for which KGCL has no escape; use --to robot or --to obo")
    };
    for Addition { decision, concept } in job.additions(&[Part::Scope], objection) {
        let curie = job.kb.about().curie(&concept.id);
        let is_curie = curie.to_string() == concept.id && curie.local.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let id = if is_curie { concept.id.clone() } else { format!("<{}>", curie.iri()) };
        writeln!(out, "create {} synonym '{}' for {id}", decision.scope.as_str(), decision.spelling())?;
    }
    Ok(())
}

pub fn skos(job: &mut Job, out: &mut dyn Write) -> Result<()> {
    let additions = job.additions(&[], |_| None);
    job.check_prefixes(&additions);
    writeln!(out, "@prefix skos: <http://www.w3.org/2004/02/skos/core#> .\n")?;
    for Addition { decision, concept } in additions {
        let label = if is_type(job.kb, &decision.details.kind, MISSPELLING) { "hiddenLabel" } else { "altLabel" };
        let text = oxrdf::LiteralRef::new_language_tagged_literal_unchecked(decision.spelling(), "en");
        writeln!(out, "<{}> skos:{label} {text} .", job.kb.about().curie(&concept.id).iri())?;
    }
    Ok(())
}

pub fn omop(job: &mut Job, out: &mut dyn Write) -> Result<()> {
    let number = |addition: &Addition| addition.concept.id.trim_start_matches("OMOP:").parse::<i32>().ok();
    let additions = job.additions(&[], |addition| match number(addition) {
        None => Some("whose concept's id is not an OMOP integer"),
        Some(_) => (addition.decision.spelling().chars().count() > OMOP_NAME_CHARS)
            .then_some("longer than OMOP's 1,000 characters"),
    });
    let mut table = csv::Writer::from_writer(out);
    table.write_record(["concept_id", "concept_synonym_name", "language_concept_id"])?;
    for addition in &additions {
        table.write_record([
            &number(addition).unwrap_or(0).to_string(),
            addition.decision.spelling(),
            omop::ENGLISH,
        ])?;
    }
    Ok(table.flush()?)
}

pub fn fhir(job: &mut Job, system: Option<&str>, out: &mut dyn Write) -> Result<()> {
    const UNKNOWN: &str = "urn:surfcon:kb";
    let system = system.or(Some(job.kb.about().url.as_str()).filter(|url| !url.is_empty())).unwrap_or_else(|| {
        job.report.advice.push(format!(
            "the KB does not give its code system's URL, so {UNKNOWN} stands for it; name it with --system"
        ));
        UNKNOWN
    });
    let designation = |addition: &Addition| {
        let synonym = json!({ "system": "http://snomed.info/sct", "code": "900000000000013009", "display": "Synonym" });
        json!({ "language": "en", "use": synonym, "value": addition.decision.spelling() })
    };
    let additions = job.additions(&[], |_| None);
    let concepts = by_concept(&additions).map(
        |names| json!({ "code": names[0].concept.id, "designation": Vec::from_iter(names.iter().map(designation)) }),
    );
    let url = format!("urn:uuid:{}", uuid::Uuid::new_v4());
    let mut supplement = json!({ "resourceType": "CodeSystem", "url": url, "status": "draft", "content": "supplement", "supplements": system });
    // FHIR forbids empty arrays.
    if !additions.is_empty() {
        supplement["concept"] = concepts.collect();
    }
    Ok(writeln!(out, "{supplement:#}")?)
}

/// A line for each concept, of its label and its new names.
pub fn solr(job: &mut Job, out: &mut dyn Write) -> Result<()> {
    let escaped = |name: &str| name.replace('\\', "\\\\").replace(',', "\\,").replace("=>", "\\=>").replace('#', "\\#");
    for names in by_concept(&job.additions(&[], |_| None)) {
        let all = [names[0].concept.label.as_str()]
            .into_iter()
            .chain(names.iter().map(|addition| addition.decision.spelling()));
        writeln!(out, "{}", all.map(escaped).collect::<Vec<_>>().join(", "))?;
    }
    Ok(())
}
