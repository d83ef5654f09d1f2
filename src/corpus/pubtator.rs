//! PubTator: `id|t|title`, `id|a|abstract`, then a tab-separated line for each mention.

use anyhow::{Context, Result};

use super::{Document, Gold, Sink, locate};
use crate::io::Source;

/// A line's id, whether it is a title, and its text.
fn passage(line: &str) -> Option<(&str, bool, &str)> {
    let (id, rest) = line.split_once('|').filter(|(id, _)| !id.is_empty() && !id.contains(char::is_whitespace))?;
    let (kind, text) = rest.split_once('|').filter(|(kind, _)| ["t", "a"].contains(kind))?;
    Some((id, kind == "t", text))
}

pub fn recognises(first_line: &str) -> bool {
    passage(first_line).is_some()
}

pub fn read(source: Source, out: &mut dyn Sink) -> Result<()> {
    let mut open: Option<Document> = None;
    source.for_each_line(|_, line| {
        match (passage(line), &mut open) {
            (Some((id, false, text)), Some(document)) if document.id == id => document.text.extend(["\n", text]),
            (Some((id, _, text)), _) => {
                let ended = open.replace(Document { id: id.to_owned(), text: text.to_owned(), ..Document::default() });
                ended.map_or(Ok(()), |document| out.document(document))?;
            }
            (None, _) if line.trim().is_empty() => {}
            (None, document) => {
                let cells: Vec<&str> = line.split('\t').collect();
                let document = document.as_mut().filter(|document| document.id == cells[0] && cells.len() >= 4);
                let document = document.context("expected a title, an abstract, or a mention of the document above")?;
                // Relations have a word where mentions have their offset.
                if let Ok(offset) = cells[1].parse() {
                    match locate(&document.text, offset, cells[3]) {
                        Some(bytes) => document.gold.push(Gold::new(bytes, cells.get(4).unwrap_or(&"Term"))),
                        None => out.stray_mention(),
                    }
                }
            }
        }
        Ok(())
    })?;
    open.map_or(Ok(()), |document| out.document(document))
}
