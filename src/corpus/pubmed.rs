//! PubMed XML: each record's title and abstract, under its PMID.

use anyhow::Result;

use super::{Document, Sink};
use crate::io::{Element, Source, for_each_element};
use crate::text::tidy;

pub fn read(source: Source, out: &mut dyn Sink) -> Result<()> {
    for_each_element(source, &["PubmedArticle", "PubmedBookArticle"], |record| {
        // Later PMIDs are those of comments and references.
        let id =
            record.find_all(&["PMID"]).first().map(|pmid| format!("PMID:{}", pmid.text().trim())).unwrap_or_default();
        let parts = record.find_all(&["ArticleTitle", "Abstract"]);
        let paragraphs = parts.iter().flat_map(|&part| {
            if part.name == "Abstract" { part.children("AbstractText").collect() } else { vec![part] }
        });
        let text = paragraphs.map(|paragraph| tidy(&Element::text(paragraph))).collect::<Vec<_>>().join("\n\n");
        out.document(Document { id, text, ..Document::default() })
    })
}
