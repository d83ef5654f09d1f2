//! CoNLL-U. The text is put together from the words, with a blank line between sentences.

use anyhow::{Context, Result, ensure};

use super::{Document, Sink, Word};
use crate::io::Source;

/// A file without `newdoc` lines is cut into documents of about this size.
const DOCUMENT_BYTES: usize = 1 << 20;

pub fn recognises(head: &str) -> bool {
    let first = head.lines().find(|line| !line.starts_with('#') && !line.trim().is_empty());
    first.is_some_and(|line| line.starts_with('1') && line.split('\t').count() == 10 && line.contains("\t_"))
}

pub fn read(source: Source, out: &mut dyn Sink) -> Result<()> {
    let name = source.name.clone();
    // Where the open sentence starts among the document's words.
    let (mut document, mut first) = (Document { id: name.clone(), ..Document::default() }, 0);
    source.for_each_line(|_, line| {
        let new_id =
            line.strip_prefix("# newdoc").map(|rest| rest.split_once('=').map_or(name.as_str(), |(_, id)| id.trim()));
        if line.trim().is_empty() || new_id.is_some() {
            end_sentence(&mut document, &mut first)?;
            if new_id.is_some() || document.text.len() > DOCUMENT_BYTES {
                let next = Document { id: new_id.unwrap_or(&document.id).to_owned(), ..Document::default() };
                first = 0;
                out.document(std::mem::replace(&mut document, next))?;
            }
        } else if !line.starts_with('#') {
            add_word(&mut document, first, line)?;
        }
        Ok(())
    })?;
    end_sentence(&mut document, &mut first).context(name)?;
    out.document(document)
}

fn add_word(document: &mut Document, first: usize, line: &str) -> Result<()> {
    let cells: [&str; 10] =
        line.split('\t').collect::<Vec<_>>().try_into().ok().context("a word's line has ten tab-separated cells")?;
    let [id, form, _, universal, tag, _, head, function, _, notes] = cells;
    // Ranges and empty nodes are not words of the tree.
    if id.contains(['-', '.']) {
        return Ok(());
    }
    let own = document.tree.len();
    let head = match head {
        "0" | "_" => own,
        _ => {
            first
                + head
                    .parse::<u32>()
                    .ok()
                    .and_then(|head| head.checked_sub(1))
                    .with_context(|| format!("the head `{head:.40}` is no word's number"))? as usize
        }
    };
    let bytes = document.text.len()..document.text.len() + form.len();
    document.text.extend([form, if notes.contains("SpaceAfter=No") { "" } else { " " }]);
    let tag = if tag == "_" { universal } else { tag }.to_owned();
    document.tree.push(Word { bytes, tag, function: function.to_owned(), head, starts_sentence: own == first });
    Ok(())
}

fn end_sentence(document: &mut Document, first: &mut usize) -> Result<()> {
    let words = &document.tree[*first..];
    ensure!(
        words.iter().all(|word| word.head < document.tree.len()),
        "the sentence that ends here has a head past its last word"
    );
    if let Some(last) = words.last() {
        document.text.truncate(last.bytes.end);
        document.text.push_str("\n\n");
    }
    *first = document.tree.len();
    Ok(())
}
