//! UMLS's MRCONSO.RRF: eighteen columns between bars, without a header or quoting.

use anyhow::{Context, Result};

use super::entries::Entries;
use super::{About, Scope, Selection, Terminology};
use crate::io::{Progress, Source};
use crate::text::thousands;

pub const FILE: &str = "MRCONSO.RRF";

pub fn recognises(head: &str) -> bool {
    let first = head.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    first.starts_with('C') && (18..=19).contains(&first.split('|').count())
}

pub fn read(source: Source, selection: &Selection, progress: &dyn Progress) -> Result<Terminology> {
    let (file, mut entries, mut skipped) = (source.name.clone(), Entries::default(), 0);
    source.for_each_line(|_, line| {
        if line.trim().is_empty() {
            return Ok(());
        }
        let mut cells = line.split('|');
        let cells: [Option<&str>; 18] = std::array::from_fn(|_| cells.next());
        cells[17].context("the row has fewer than MRCONSO's 18 columns")?;
        let [id, language, term_status, _, string_type, _, is_preferred, .., vocabulary, _, _, text, _, suppressed, _] =
            cells.map(Option::unwrap_or_default);
        if !selection.speaks(Some(language))
            || !selection.has_source(vocabulary)
            || suppressed != "N" && !selection.suppressed
        {
            skipped += 1;
            return Ok(());
        }
        let entry = entries.entry(id);
        match (term_status, string_type, is_preferred) {
            ("P", "PF", "Y") => entry.prefer_label(text),
            _ if entry.label.is_none() => entry.name(text),
            _ => entry.add(text, Scope::Exact),
        }
    })?;
    if skipped > 0 {
        progress.note(&format!(
            "{file}: skipped {} names that are suppressed, or of another language or source",
            thousands(skipped)
        ));
    }
    Ok(entries.finish(About::default(), &file, progress))
}
