//! BioC, as XML and as JSON. Passages keep their offsets, so those of mentions agree with the file's.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::{Document, Gold, Sink, locate};
use crate::io::{Element, MAX_TEXT_BYTES, Source, for_each_element};

#[derive(Deserialize)]
struct Record {
    #[serde(default)]
    id: Value,
    passages: Vec<Passage>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Passage {
    offset: usize,
    text: Option<String>,
    sentences: Vec<Passage>,
    annotations: Vec<Annotation>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Annotation {
    infons: Infons,
    text: String,
    locations: Vec<Location>,
}

#[derive(Default, Deserialize)]
struct Infons {
    r#type: Option<String>,
}

#[derive(Deserialize)]
struct Location {
    offset: usize,
}

pub fn is_json(value: &Value) -> bool {
    value["documents"].is_array() || value["passages"].is_array()
}

/// A collection's documents, or a single one.
pub fn from_json(mut value: Value, out: &mut dyn Sink) -> Result<Vec<Document>> {
    let records = value.get_mut("documents").map(Value::take).unwrap_or_else(|| Value::Array(vec![value]));
    serde_json::from_value::<Vec<Record>>(records)?.into_iter().map(|record| record.into_document(out)).collect()
}

pub fn read_xml(source: Source, out: &mut dyn Sink) -> Result<()> {
    for_each_element(source, &["document"], |element| {
        let passages = element.children("passage").map(passage).collect::<Result<_>>()?;
        let document = Record { id: element.child_text("id").into(), passages }.into_document(out)?;
        out.document(document)
    })
}

fn passage(element: &Element) -> Result<Passage> {
    let number =
        |text: &str| text.trim().parse::<usize>().with_context(|| format!("the offset `{text:.40}` is no number"));
    let annotation = |element: &Element| {
        let offsets = element.children("location").map(|place| number(place.attribute("offset").unwrap_or_default()));
        let kind = element.children("infon").find(|infon| infon.attribute("key") == Some("type"));
        Ok(Annotation {
            infons: Infons { r#type: kind.map(Element::text) },
            text: element.child_text("text"),
            locations: offsets.map(|offset| Ok(Location { offset: offset? })).collect::<Result<_>>()?,
        })
    };
    Ok(Passage {
        offset: number(&element.child_text("offset"))?,
        text: Some(element.child_text("text")),
        sentences: element.children("sentence").map(passage).collect::<Result<_>>()?,
        annotations: element.children("annotation").map(annotation).collect::<Result<_>>()?,
    })
}

impl Record {
    fn into_document(self, out: &mut dyn Sink) -> Result<Document> {
        let id = self.id.as_str().map_or_else(|| self.id.to_string(), str::to_owned);
        let (mut document, mut characters) = (Document { id, ..Document::default() }, 0);
        for passage in self.passages.iter().flat_map(|passage| [passage].into_iter().chain(&passage.sentences)) {
            let Some(text) = passage.text.as_deref().filter(|text| !text.is_empty()) else { continue };
            ensure!(passage.offset <= MAX_TEXT_BYTES, "the offset {} is past the limit of a text", passage.offset);
            let abuts = !document.text.is_empty() && !document.text.ends_with(char::is_whitespace);
            let gap = passage.offset.saturating_sub(characters).max(usize::from(abuts));
            document.text.extend(std::iter::repeat_n('\n', gap));
            for annotation in &passage.annotations {
                let offset = annotation.locations.first().and_then(|place| place.offset.checked_sub(passage.offset));
                let (start, kind) = (document.text.len(), annotation.infons.r#type.as_deref().unwrap_or("Term"));
                match offset.and_then(|offset| locate(text, offset, &annotation.text)) {
                    Some(bytes) => document.gold.push(Gold::new(start + bytes.start..start + bytes.end, kind)),
                    None => out.stray_mention(),
                }
            }
            document.text.push_str(text);
            characters += gap + text.chars().count();
        }
        Ok(document)
    }
}
