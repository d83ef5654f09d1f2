//! OWL and SKOS, in Turtle, N-Triples or RDF/XML.

use anyhow::{Context, Result, anyhow, ensure};
use oxrdf::{NamedOrBlankNode, Term};
use oxrdfio::{RdfFormat, RdfParseError, RdfParser};
use rustc_hash::{FxHashMap, FxHashSet};

use super::entries::Entries;
use super::ids::{id_of, type_id_of};
use super::owl::local_name;
use super::{About, Selection, SynonymType, Terminology};
use crate::io::{Progress, Source};

pub fn format(head: &str) -> Option<RdfFormat> {
    let first = head.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'))?;
    let is_turtle = ["@prefix ", "@base ", "prefix ", "base <", "<http", "<urn:", "_:"]
        .iter()
        .any(|start| first.to_lowercase().starts_with(start));
    if is_turtle { Some(RdfFormat::Turtle) } else { first.starts_with('<').then_some(RdfFormat::RdfXml) }
}

pub fn read(source: Source, format: RdfFormat, selection: &Selection, progress: &dyn Progress) -> Result<Terminology> {
    let file = source.name.clone();
    ensure!(
        format != RdfFormat::RdfXml || source.head.contains("RDF"),
        "{file}:1: this XML is not RDF/XML; `robot convert` makes that of OWL/XML"
    );
    let (mut entries, mut about) = (Entries::default(), About::default());
    let (mut is_concept, mut types, mut foreign) = (FxHashMap::<String, bool>::default(), Vec::new(), Vec::new());
    for quad in RdfParser::from_format(format).with_base_iri("http://localhost/")?.lenient().for_reader(source.reader) {
        let quad = quad.map_err(|error| {
            let place = if let RdfParseError::Syntax(error) = &error { error.location() } else { None };
            anyhow!("{file}{}: {error}", place.map_or_else(String::new, |place| format!(":{}", place.start.line + 1)))
        })?;
        let NamedOrBlankNode::NamedNode(subject) = &quad.subject else { continue };
        let (id, property) = (id_of(subject.as_str()), quad.predicate.as_str());
        let (value, language) = match &quad.object {
            Term::NamedNode(node) => (node.as_str(), None),
            Term::Literal(literal) => (literal.value(), literal.language()),
            _ => continue,
        };
        match (local_name(property), local_name(value)) {
            ("type", "Class" | "Concept") => _ = is_concept.insert(id, true),
            ("type", "Ontology" | "ConceptScheme") => {
                about.url = if about.url.is_empty() { subject.as_str().to_owned() } else { about.url };
                is_concept.insert(id, false);
            }
            ("type", "Collection" | "OrderedCollection") => _ = is_concept.insert(id, false),
            ("subPropertyOf", "SynonymTypeProperty") => types.push((type_id_of(subject.as_str()), id)),
            ("narrower", _) => entries.entry(&id_of(value)).parents.push(id),
            ("prefLabel" | "label", _) if !selection.speaks(language) => foreign.push((id, value.to_owned())),
            _ if !selection.speaks(language) => {}
            // A label that is a resource is SKOS-XL's, and is no text.
            ("prefLabel" | "altLabel" | "hiddenLabel" | "definition", _) if !quad.object.is_literal() => {}
            (name, _) => {
                entries.entry(&id).state(property, value).with_context(|| format!("{file}: {id}"))?;
                if name == "prefLabel" {
                    is_concept.entry(id).or_insert(true);
                }
            }
        }
    }
    // A concept with no label in the wanted language keeps another.
    for (id, label) in foreign {
        let entry = entries.entry(&id);
        if entry.label.is_none() {
            entry.name(&label).with_context(|| format!("{file}: {id}"))?;
        }
    }
    let mut seen = FxHashSet::default();
    for (type_id, id) in types.into_iter().filter(|(type_id, _)| seen.insert(type_id.clone())) {
        about.synonym_types.push(SynonymType {
            label: entries.entry(&id).label.clone().unwrap_or_else(|| type_id.clone()),
            id: type_id,
        });
    }
    Ok(entries.retain(|id| is_concept.get(id) == Some(&true)).finish(about, &file, progress))
}
