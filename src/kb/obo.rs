//! OBO 1.2 and 1.4. Only ids, names, synonyms and obsolescence are read, so that a fault in
//! any other tag costs nothing.

use anyhow::{Context, Result, ensure};
use rustc_hash::FxHashMap;

use super::{Concept, Scope};
use crate::io::{Progress, Source};
use crate::text::{checked_term, thousands, tidy};

pub fn recognises(head: &str) -> bool {
    head.lines().map(str::trim).any(|line| line == "[Term]" || line.starts_with("format-version:"))
}

#[derive(Default)]
struct Stanza {
    line: usize,
    id: String,
    label: Option<String>,
    synonyms: Vec<(String, Scope)>,
    obsolete: bool,
}

pub fn read(source: Source, progress: &dyn Progress) -> Result<Vec<Concept>> {
    let file = source.name.clone();
    let (mut stanzas, mut in_term) = (Vec::<Stanza>::new(), false);
    source.for_each_line(|number, line| {
        let line = line.trim();
        if line.starts_with('[') {
            in_term = line.starts_with("[Term]");
            stanzas.extend(in_term.then(|| Stanza { line: number, ..Stanza::default() }));
        } else if let (true, Some(stanza), Some((tag, value))) = (in_term, stanzas.last_mut(), line.split_once(':')) {
            stanza.set(tag.trim(), value.trim())?;
        }
        Ok(())
    })?;
    // Stanzas that share an id describe one concept.
    let (mut merged, mut places) = (Vec::<Stanza>::new(), FxHashMap::default());
    for stanza in stanzas {
        ensure!(!stanza.id.is_empty(), "{file}:{}: the term has no id", stanza.line);
        let place = *places.entry(stanza.id.clone()).or_insert(merged.len());
        match merged.get_mut(place) {
            Some(first) => {
                first.label = first.label.take().or(stanza.label);
                first.synonyms.extend(stanza.synonyms);
                first.obsolete |= stanza.obsolete;
            }
            None => merged.push(stanza),
        }
    }
    let total = merged.len();
    let live = merged.into_iter().filter(|stanza| !stanza.obsolete).filter_map(|stanza| {
        Some(Concept {
            id: stanza.id,
            names: [(stanza.label?, Scope::Exact)].into_iter().chain(stanza.synonyms).collect(),
        })
    });
    let concepts: Vec<_> = live.collect();
    if concepts.len() < total {
        progress.note(&format!("{file}: skipped {} obsolete or unnamed terms", thousands(total - concepts.len())));
    }
    Ok(concepts)
}

impl Stanza {
    fn set(&mut self, tag: &str, value: &str) -> Result<()> {
        match tag {
            "id" => self.id = unquoted(value),
            "name" => {
                self.label =
                    Some(unquoted(value)).filter(|name| !name.is_empty()).map(|name| checked_term(&name)).transpose()?
            }
            "is_obsolete" => self.obsolete = unquoted(value).eq_ignore_ascii_case("true"),
            "synonym" | "exact_synonym" | "broad_synonym" | "narrow_synonym" | "related_synonym" => {
                let quoted = value.strip_prefix('"').context("a synonym starts with a double quote")?;
                let (text, rest) = unescape(quoted, |rest| rest.starts_with('"'));
                let rest = rest.strip_prefix('"').context("the synonym's quote is not closed")?;
                let stated =
                    tag.strip_suffix("_synonym").or(rest.split([' ', '\t', '[']).find(|word| !word.is_empty()));
                // The format makes a synonym without a scope a related one.
                let scope = stated.and_then(|word| word.parse().ok()).unwrap_or(Scope::Related);
                if !tidy(&text).is_empty() {
                    self.synonyms.push((checked_term(&text)?, scope));
                }
            }
            _ => {}
        }
        Ok(())
    }
}

/// A value without its trailing `{key="value"}` qualifiers and `! comment`. Chemical names hold bare braces.
fn unquoted(value: &str) -> String {
    let qualifiers = |rest: &str| {
        rest.starts_with(" {") && rest.split_once('=').is_some_and(|(key, _)| !key[2..].contains(['{', '}']))
    };
    tidy(&unescape(value, |rest| rest.starts_with(" !") || qualifiers(rest)).0)
}

/// The text up to the first unescaped place where `ends` holds, and what is left from there.
fn unescape(mut rest: &str, ends: impl Fn(&str) -> bool) -> (String, &str) {
    let mut text = String::new();
    while !ends(rest) {
        let mut chars = rest.chars();
        match chars.next() {
            Some('\\') => text.extend(chars.next().map(|c| if matches!(c, 'n' | 't' | 'W') { ' ' } else { c })),
            Some(c) => text.push(c),
            None => break,
        }
        rest = chars.as_str();
    }
    (text, rest)
}
