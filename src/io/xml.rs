//! Streams the records of a large XML file, each as a small tree.

use std::io::BufReader;

use anyhow::{Context, Result, bail, ensure};
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::limits::Recording;
use super::{MAX_TEXT_BYTES, Source};

const MAX_DEPTH: usize = 256;

#[derive(Default)]
pub struct Element {
    pub name: String,
    attributes: Vec<(String, String)>,
    content: Vec<Node>,
}

enum Node {
    Text(String),
    Element(Element),
}

impl Element {
    fn new(tag: &BytesStart) -> Result<Self> {
        let attributes = tag.attributes().map(|attribute| {
            let attribute = attribute?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0)?.into_owned();
            Ok((attribute.key.local_name().as_ref().to_owned(), value))
        });
        let attributes = attributes.collect::<Result<_>>()?;
        Ok(Self { name: tag.local_name().as_ref().to_owned(), attributes, content: Vec::new() })
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    fn elements(&self) -> impl Iterator<Item = &Self> {
        self.content.iter().filter_map(|node| if let Node::Element(element) = node { Some(element) } else { None })
    }

    pub fn children<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Self> {
        self.elements().filter(move |element| element.name == name)
    }

    /// The outermost elements below this one that have any of the names, in the file's order.
    pub fn find_all(&self, names: &[&str]) -> Vec<&Self> {
        let is_wanted = |element: &Self| names.contains(&element.name.as_str());
        self.elements()
            .flat_map(|element| if is_wanted(element) { vec![element] } else { element.find_all(names) })
            .collect()
    }

    /// All the text within, without the markup.
    pub fn text(&self) -> String {
        let text = |node: &Node| match node {
            Node::Text(text) => text.clone(),
            Node::Element(element) => element.text(),
        };
        self.content.iter().map(text).collect()
    }

    pub fn child_text(&self, name: &str) -> String {
        self.children(name).map(Self::text).collect()
    }
}

/// Calls `visit` with each element that has one of the names. No entity is ever fetched or expanded.
pub fn for_each_element(source: Source, names: &[&str], mut visit: impl FnMut(Element) -> Result<()>) -> Result<()> {
    let mut reader = Reader::from_reader(BufReader::new(Recording::new(source.reader, 2 * MAX_TEXT_BYTES)));
    reader.config_mut().expand_empty_elements = true;
    let (mut buffer, mut open, mut depth, mut line) = (Vec::new(), Vec::<Element>::new(), 0, 1);
    let mut step = |buffer: &mut Vec<u8>| -> Result<bool> {
        if open.is_empty() {
            let end = reader.buffer_position();
            reader.get_mut().get_mut().record(end);
        }
        let text = match reader.read_event_into(buffer)? {
            Event::Start(tag) => {
                depth += 1;
                ensure!(depth <= MAX_DEPTH, "elements nest deeper than the limit of {MAX_DEPTH}");
                if !open.is_empty() || names.contains(&tag.local_name().as_ref()) {
                    open.push(Element::new(&tag)?);
                }
                return Ok(true);
            }
            Event::End(_) => {
                depth -= 1;
                match (open.pop(), open.last_mut()) {
                    (Some(element), Some(parent)) => parent.content.push(Node::Element(element)),
                    (Some(record), None) => visit(record)?,
                    (None, _) => {}
                }
                return Ok(true);
            }
            Event::Text(text) => text.xml10_content().into_owned(),
            Event::CData(text) => text.xml10_content().into_owned(),
            Event::GeneralRef(name) => quick_xml::escape::unescape(&format!("&{};", &*name))?.into_owned(),
            Event::Eof if depth > 0 => bail!("the file ends before its elements do"),
            Event::Eof => return Ok(false),
            _ => return Ok(true),
        };
        open.last_mut().into_iter().for_each(|parent| parent.content.push(Node::Text(text.clone())));
        Ok(true)
    };
    while step(&mut buffer).with_context(|| format!("{}:{line}", source.name))? {
        line += memchr::memchr_iter(b'\n', &buffer).count();
        buffer.clear();
    }
    Ok(())
}
