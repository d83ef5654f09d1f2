//! OBO 1.2 and 1.4. Only the tags that surfcon uses are read, so that a fault in any other costs nothing.

use anyhow::{Context, Result, ensure};

use super::entries::{Entries, Entry};
use super::{About, OBO, Scope, SynonymType, Terminology};
use crate::io::{Progress, Source};
use crate::text::tidy;

pub fn recognises(head: &str) -> bool {
    head.lines().map(str::trim).any(|line| line == "[Term]" || line.starts_with("format-version:"))
}

pub fn read(source: Source, progress: &dyn Progress) -> Result<Terminology> {
    let file = source.name.clone();
    let (mut stanzas, mut about, mut section) = (Vec::<(usize, Entry)>::new(), About::default(), Section::Header);
    let mut spaced = Vec::new();
    source.for_each_line(|number, line| {
        let line = line.trim();
        if line.starts_with('[') {
            section = if line.starts_with("[Term]") { Section::Term } else { Section::Other };
            stanzas.extend((section == Section::Term).then(|| (number, Entry::default())));
        } else if let Some((tag, value)) = line.split_once(':') {
            match (section, stanzas.last_mut()) {
                (Section::Term, Some((_, entry))) => {
                    let Some(rest) = entry.set(tag.trim(), value.trim())? else { return Ok(()) };
                    let (words, sources) = rest.split_once('[').unwrap_or((rest, ""));
                    // A type that is used is the KB's, even if its header forgets to say so.
                    let is_new = |id: &&str| about.synonym_types.iter().all(|known| known.id != *id);
                    if let Some(id) =
                        words.split_whitespace().nth(1).filter(is_new).filter(|id| !id.starts_with(['!', '{']))
                    {
                        about.synonym_types.push(SynonymType { id: id.to_owned(), label: id.to_owned() });
                    }
                    spaced.extend(has_bare_space(sources).then_some(number));
                }
                (Section::Header, _) => declare(&mut about, tag.trim(), value.trim()),
                _ => {}
            }
        }
        Ok(())
    })?;
    if let [first, ..] = spaced[..] {
        progress.note(&format!(
            "{file}:{first}: a synonym's source holds a bare space, which stricter readers refuse ({} in all)",
            spaced.len()
        ));
    }
    let mut entries = Entries::default();
    for (line, entry) in stanzas {
        ensure!(!entry.id.is_empty(), "{file}:{line}: the term has no id");
        entries.merge(entry);
    }
    Ok(entries.finish(about, &file, progress))
}

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Header,
    Term,
    Other,
}

fn declare(about: &mut About, tag: &str, value: &str) {
    let (first, rest) = value.split_once(' ').unwrap_or((value, ""));
    match tag {
        "ontology" if first.contains("://") => about.url = first.to_owned(),
        "ontology" => about.url = format!("{OBO}{}.owl", first.trim_end_matches(".obo").trim_end_matches(".owl")),
        "idspace" => _ = about.prefixes.insert(first.to_owned(), rest.split(' ').next().unwrap_or_default().to_owned()),
        "synonymtypedef" => about.synonym_types.push(SynonymType { id: first.to_owned(), label: quoted(rest.trim()) }),
        _ => {}
    }
}

fn has_bare_space(sources: &str) -> bool {
    let ids = sources.split([']', '"', '{']).next().unwrap_or_default();
    ids.split(',').any(|id| id.trim().replace("\\ ", "").contains(' '))
}

/// The text within a value's opening quotes.
pub fn quoted(value: &str) -> String {
    tidy(&unescape(value.strip_prefix('"').unwrap_or(value), |rest| rest.starts_with('"')).0)
}

impl Entry {
    /// Returns what follows the text of a synonym.
    fn set<'a>(&mut self, tag: &str, value: &'a str) -> Result<Option<&'a str>> {
        match tag {
            "id" => self.id = unquoted(value),
            "def" => self.definition = quoted(value),
            "is_a" => self.parents.push(unquoted(value)),
            "alt_id" => self.former_ids.push(unquoted(value)),
            "replaced_by" => self.replaced_by.push(unquoted(value)),
            "name" => self.name(&unquoted(value))?,
            "is_obsolete" => self.obsolete = unquoted(value).eq_ignore_ascii_case("true"),
            "synonym" | "exact_synonym" | "broad_synonym" | "narrow_synonym" | "related_synonym" => {
                let quoted = value.strip_prefix('"').context("a synonym starts with a double quote")?;
                let (text, rest) = unescape(quoted, |rest| rest.starts_with('"'));
                let rest = rest.strip_prefix('"').context("the synonym's quote is not closed")?;
                let stated =
                    tag.strip_suffix("_synonym").or(rest.split([' ', '\t', '[']).find(|word| !word.is_empty()));
                // The format makes a synonym without a scope a related one.
                let scope = stated.and_then(|word| word.parse().ok()).unwrap_or(Scope::Related);
                self.add(&text, scope)?;
                return Ok(Some(rest));
            }
            _ => {}
        }
        Ok(None)
    }
}

/// A value without its trailing `{key="value"}` qualifiers and `! comment`. Chemical names hold bare braces.
pub fn unquoted(value: &str) -> String {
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
