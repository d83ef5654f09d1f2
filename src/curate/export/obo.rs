//! The user's own OBO file, byte for byte, with lines put in.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::{Addition, Job, Part};
use crate::io::{Silent, read_bytes};
use crate::kb::{self, Kb, Selection, obo};

/// The tags that stand before the synonyms of a term, and before the synonym types of a header.
const BEFORE_SYNONYMS: [&str; 8] = ["id", "is_anonymous", "name", "namespace", "alt_id", "def", "comment", "subset"];
const BEFORE_TYPES: [&str; 8] = [
    "format-version",
    "data-version",
    "date",
    "saved-by",
    "auto-generated-by",
    "import",
    "subsetdef",
    "synonymtypedef",
];

pub fn write(job: &mut Job, base: Option<&Path>, out: &mut dyn Write) -> Result<()> {
    let path = base.context("name the OBO file to add to with --base")?;
    let text = String::from_utf8(read_bytes(path)?)
        .ok()
        .with_context(|| format!("{} is not UTF-8, so lines cannot be added to it", path.display()))?;
    ensure!(obo::recognises(&text), "{} is not an OBO file; name one with --base", path.display());
    // The file may be newer than the project.
    let base = Kb::new(&kb::read(path, &Selection::default(), &Silent)?);
    let additions =
        job.additions(&[Part::Scope, Part::Type, Part::Sources], |addition| match base.follow(&addition.concept.id) {
            None => Some("whose concept is obsolete in the base file, or not in it"),
            Some(concept) => base
                .spelled(addition.decision.spelling())
                .iter()
                .any(|&name| base.concept_of(name) == concept)
                .then_some("that the base file already has"),
        });
    let mut by_concept = BTreeMap::<&str, BTreeSet<(String, String)>>::new();
    for (addition, concept) in
        additions.iter().filter_map(|addition| Some((addition, base.follow(&addition.concept.id)?)))
    {
        by_concept
            .entry(base.id(concept))
            .or_default()
            .insert((addition.decision.spelling().to_lowercase(), synonym_line(addition)));
    }

    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let tag = |line: &str| line.split(':').next().unwrap_or_default().trim_start_matches('\u{feff}').trim().to_owned();
    let value = |line: &str| line.split_once(':').map_or("", |(_, value)| value).trim().to_owned();
    let ending = if lines[0].ends_with("\r\n") { "\r\n" } else { "\n" };
    for (place, section) in lines.chunk_by(|_, next| !next.trim_start().starts_with('[')).enumerate() {
        let after_last =
            |is_before: &dyn Fn(&str) -> bool| section.iter().rposition(|line| is_before(line)).map_or(0, |at| at + 1);
        let mut new: Vec<(usize, String)> = Vec::new();
        if place == 0 {
            // Types that the file itself uses without declaring are declared too, or strict readers refuse it.
            let declared: Vec<String> =
                section.iter().filter(|line| tag(line) == "synonymtypedef").map(|line| value(line)).collect();
            let used = additions
                .iter()
                .map(|addition| &addition.decision.details.kind)
                .chain(base.about().synonym_types.iter().map(|kind| &kind.id));
            let lacking: BTreeSet<_> = used
                .filter(|&id| !id.is_empty() && declared.iter().all(|line| line.split(' ').next() != Some(id)))
                .collect();
            let at = if section[0].trim_start().starts_with('[') {
                0
            } else {
                after_last(&|line| BEFORE_TYPES.contains(&tag(line).as_str()))
            };
            new.extend(
                lacking.into_iter().map(|id| (at, format!("synonymtypedef: {id} \"{}\"", id.replace('_', " ")))),
            );
        }
        let id = section
            .iter()
            .find(|line| tag(line) == "id")
            .filter(|_| section[0].contains("[Term]"))
            .map(|line| obo::unquoted(&value(line)));
        for (key, line) in id.and_then(|id| by_concept.remove(id.as_str())).unwrap_or_default() {
            // Tools keep synonyms in alphabetical order, so that is where a new one makes no later diff.
            let is_before = |line: &str| {
                BEFORE_SYNONYMS.contains(&tag(line).as_str())
                    || tag(line) == "synonym" && obo::quoted(&value(line)).to_lowercase() <= key
            };
            new.push((after_last(&is_before), line));
        }
        for at in 0..=section.len() {
            for (_, line) in new.iter().filter(|&&(place, _)| place == at) {
                let lacks_ending = at > 0 && !section[at - 1].ends_with('\n');
                write!(
                    out,
                    "{}{line}{}",
                    if lacks_ending { ending } else { "" },
                    if lacks_ending { "" } else { ending }
                )?;
            }
            out.write_all(section.get(at).unwrap_or(&"").as_bytes())?;
        }
    }
    Ok(())
}

fn synonym_line(addition: &Addition) -> String {
    let escaped = |text: &str, marks: &str| {
        text.chars().flat_map(|c| [marks.contains(c).then_some('\\'), Some(c)]).flatten().collect::<String>()
    };
    let decision = addition.decision;
    let sources: Vec<String> = addition.sources().iter().map(|source| escaped(source, "\\\" ,[]{}!")).collect();
    let kind = if decision.details.kind.is_empty() { String::new() } else { format!(" {}", decision.details.kind) };
    format!(
        "synonym: \"{}\" {}{kind} [{}]",
        escaped(decision.spelling(), "\\\""),
        decision.scope.as_str().to_uppercase(),
        sources.join(", ")
    )
}
