//! A ROBOT template: a synonym a row, and a group of columns for each scope, since `>` annotates the column on its left.

use std::collections::BTreeSet;
use std::io::Write;

use anyhow::Result;

use super::{Job, Part};
use crate::kb::{OBO, Scope};

pub fn write(job: &mut Job, out: &mut dyn Write) -> Result<()> {
    let (additions, about) = (job.additions(&[Part::Scope, Part::Type, Part::Sources], |_| None), job.kb.about());
    job.check_prefixes(&additions);
    let is_used =
        |scope: &Scope| *scope == Scope::Exact || additions.iter().any(|addition| addition.decision.scope == *scope);
    let scopes: Vec<Scope> = Scope::ALL.into_iter().filter(is_used).collect();
    let is_new = |kind: &&str| !kind.is_empty() && about.synonym_types.iter().all(|known| known.id != *kind);
    let new_types: BTreeSet<&str> =
        additions.iter().map(|addition| addition.decision.details.kind.as_str()).filter(is_new).collect();

    // The label's column has no template string, so it is there for the reader and asserts nothing.
    let mut rows = vec![vec!["ID".to_owned(), "Concept".to_owned()], vec!["ID".to_owned(), String::new()]];
    for scope in scopes.iter().map(|scope| scope.as_str()) {
        let property = format!("A oboInOwl:has{}{}Synonym", scope[..1].to_uppercase(), &scope[1..]);
        rows[0].extend(["synonym", "source", "type"].map(|column| format!("{scope} {column}")));
        rows[1].extend([&property, ">A oboInOwl:hasDbXref SPLIT=|", ">AI oboInOwl:hasSynonymType"].map(str::to_owned));
    }
    let groups_end = rows[0].len();
    if !new_types.is_empty() {
        rows[0].extend(["new type's kind", "new type's label", "new type's parent"].map(str::to_owned));
        rows[1].extend(["TYPE", "A rdfs:label", "SP %"].map(str::to_owned));
    }
    let blank = vec![String::new(); rows[0].len()];
    for kind in new_types {
        let mut row = blank.clone();
        row[0] = about.type_iri(kind);
        row[groups_end..]
            .clone_from_slice(&["annotation property", kind, "oboInOwl:SynonymTypeProperty"].map(str::to_owned));
        rows.push(row);
    }
    for addition in &additions {
        let (mut row, decision, curie) = (blank.clone(), addition.decision, about.curie(&addition.concept.id));
        // ROBOT knows the prefixes of OBO ontologies, and no others.
        row[0] = if curie.expansion == format!("{OBO}{}_", curie.prefix) { curie.to_string() } else { curie.iri() };
        row[1] = crate::text::for_spreadsheet(&addition.concept.label);
        let kind = Some(&decision.details.kind)
            .filter(|kind| !kind.is_empty())
            .map_or_else(String::new, |kind| about.type_iri(kind));
        let group = 2 + 3 * scopes.iter().position(|&scope| scope == decision.scope).unwrap_or(0);
        row[group..group + 3].clone_from_slice(&[decision.spelling().to_owned(), addition.sources().join("|"), kind]);
        rows.push(row);
    }
    // ROBOT reads with opencsv, for which a backslash escapes, within quotes too.
    let cell = |cell: &String| {
        if cell.contains(['"', '\\']) {
            format!("\"{}\"", cell.replace('\\', "\\\\").replace('"', "\"\""))
        } else {
            cell.clone()
        }
    };
    rows.iter().try_for_each(|row| writeln!(out, "{}", row.iter().map(cell).collect::<Vec<_>>().join("\t")))?;
    let name = about.url.strip_prefix(OBO).and_then(|file| file.strip_suffix(".owl")).unwrap_or("ontology");
    job.report.advice.push(format!(
        "to merge it, as a .tsv file: robot template --merge-before --input {name}-edit.owl --template FILE --output {name}-edit.ofn && mv {name}-edit.ofn {name}-edit.owl"
    ));
    Ok(())
}
