//! KBs in JSON: OBO Graphs, and FHIR's CodeSystem.

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::Value;

use super::entries::Entries;
use super::ids::{id_of, type_id_of};
use super::{About, Scope, Selection, SynonymType, Terminology};
use crate::io::{Progress, Source};
use crate::text::tidy;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct File {
    graphs: Vec<Graph>,
    resource_type: String,
    url: String,
    concept: Vec<Code>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Graph {
    id: String,
    nodes: Vec<Node>,
    edges: Vec<Edge>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Node {
    id: String,
    lbl: Option<String>,
    r#type: Option<String>,
    meta: Option<Meta>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Meta {
    definition: Option<Statement>,
    synonyms: Vec<Statement>,
    basic_property_values: Vec<Statement>,
    deprecated: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Statement {
    pred: String,
    val: Value,
    synonym_type: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Edge {
    sub: String,
    pred: String,
    obj: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Code {
    code: String,
    display: Option<String>,
    definition: String,
    designation: Vec<Designation>,
    property: Vec<Value>,
    concept: Vec<Code>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Designation {
    language: Option<String>,
    r#use: Value,
    value: String,
}

pub fn read(source: Source, selection: &Selection, progress: &dyn Progress) -> Result<Terminology> {
    let name = source.name.clone();
    let (file, mut entries, mut about) = (source.into_json::<File>()?, Entries::default(), About::default());
    if file.resource_type == "CodeSystem" {
        about.url = file.url;
        file.concept.iter().try_for_each(|code| {
            add_code(code, None, selection, &mut entries).with_context(|| format!("{name}: {}", code.code))
        })?;
    } else if file.graphs.is_empty() {
        bail!("{name}:1: this JSON is neither OBO Graphs nor a FHIR CodeSystem");
    }
    for graph in file.graphs {
        add_graph(graph, &mut entries, &mut about).context(name.clone())?;
    }
    Ok(entries.finish(about, &name, progress))
}

fn add_graph(graph: Graph, entries: &mut Entries, about: &mut About) -> Result<()> {
    let is_class = |node: &&Node| node.r#type.as_ref().is_none_or(|kind| kind == "CLASS");
    let mut types: Vec<&String> =
        graph.edges.iter().filter(|edge| edge.obj.ends_with("SynonymTypeProperty")).map(|edge| &edge.sub).collect();
    for node in graph.nodes.iter().filter(is_class) {
        let entry = entries.entry(&id_of(&node.id));
        entry.name(node.lbl.as_deref().unwrap_or_default()).context(node.id.clone())?;
        let Some(meta) = &node.meta else { continue };
        entry.obsolete |= meta.deprecated;
        entry.definition = meta.definition.iter().filter_map(|definition| definition.val.as_str()).map(tidy).collect();
        for statement in meta.synonyms.iter().chain(&meta.basic_property_values) {
            entry.state(&statement.pred, statement.val.as_str().unwrap_or_default()).context(node.id.clone())?;
            types.extend(statement.synonym_type.as_ref().filter(|kind| !types.contains(kind)));
        }
    }
    for edge in graph.edges.iter().filter(|edge| edge.pred == "is_a" || edge.pred.ends_with("subClassOf")) {
        entries.entry(&id_of(&edge.sub)).parents.push(id_of(&edge.obj));
    }
    for iri in types {
        let label = graph.nodes.iter().find(|node| node.id == *iri).and_then(|node| node.lbl.clone());
        about.synonym_types.push(SynonymType { id: type_id_of(iri), label: label.unwrap_or_else(|| type_id_of(iri)) });
    }
    if about.url.is_empty() {
        about.url = graph.id.replace(".json", ".owl");
    }
    Ok(())
}

/// serde_json bounds the nesting.
fn add_code(code: &Code, parent: Option<&str>, selection: &Selection, entries: &mut Entries) -> Result<()> {
    anyhow::ensure!(!code.code.is_empty(), "a concept has no code");
    let entry = entries.entry(&code.code);
    entry.name(code.display.as_ref().unwrap_or(&code.code))?;
    entry.definition = tidy(&code.definition);
    entry.parents.extend(parent.map(str::to_owned));
    // SNOMED CT's 900000000000550004 is a definition.
    let is_name =
        |name: &&Designation| !["definition", "900000000000550004"].iter().any(|&kind| name.r#use["code"] == kind);
    for name in code.designation.iter().filter(is_name).filter(|name| selection.speaks(name.language.as_deref())) {
        entry.add(&name.value, Scope::Exact)?;
    }
    for property in &code.property {
        let value = ["valueCode", "valueString"].iter().find_map(|key| property[key].as_str());
        match (property["code"].as_str().unwrap_or_default(), value) {
            ("parent" | "subsumedBy", Some(parent)) => entry.parents.push(parent.to_owned()),
            ("replacedBy" | "replaced-by", Some(successor)) => entry.replaced_by.push(successor.to_owned()),
            ("status", Some("retired" | "inactive")) => entry.obsolete = true,
            ("inactive", _) => entry.obsolete |= property["valueBoolean"] == true,
            _ => {}
        }
    }
    code.concept.iter().try_for_each(|child| add_code(child, Some(&code.code), selection, entries))
}
