//! A decision held against the KB: what ROBOT's report would say of it, its evident type, and its fate in a new release.

use anyhow::{Result, ensure};

use super::{Choice, ConceptRef, Ledger, Target, Verdict};
use crate::graph::Origin;
use crate::kb::{Kb, Scope, SynonymType};
use crate::rank::abbreviation_fit;
use crate::text::{Variant, fold, plain};

pub(super) const ABBREVIATION: &[&str] = &["abbreviation", "acronym", "omo:0003000", "omo:0003012"];
pub(super) const MISSPELLING: &[&str] = &["misspelling", "omo:0003006"];

/// Where a decision stands with the present KB.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Status {
    /// It is in force, and the KB has yet to take it in
    Open,
    /// The KB now has what was accepted
    Done,
    /// Its concept has left the KB, with no single successor
    Orphan,
}

impl Status {
    pub fn as_str(self) -> &'static str {
        ["open", "done", "orphan"][self as usize]
    }
}

pub(super) fn missing_concept(kb: &Kb, id: &str) -> String {
    match (kb.retired(id), kb.follow(id)) {
        (_, Some(successor)) => {
            format!("the concept `{id}` is obsolete, and was replaced by {}", ConceptRef::of(kb, successor))
        }
        (Some(_), None) => format!("the concept `{id}` is obsolete"),
        (None, None) => format!("the KB has no concept `{id}`"),
    }
}

/// Whether a type's id or label holds any of the words.
pub(super) fn is_type(kb: &Kb, id: &str, words: &[&str]) -> bool {
    let label = kb.about().synonym_types.iter().find(|kind| kind.id == id).map_or("", |kind| &kind.label);
    let names = format!(" {id} {label}").to_lowercase().replace('_', " ");
    words.iter().any(|word| names.contains(&format!(" {word}")))
}

/// The id of the KB's type of this id or label. Any other is refused, unless it `may_be_new`.
pub fn resolve_type(kb: &Kb, typed: &str, may_be_new: bool) -> Result<String> {
    let (types, key) = (&kb.about().synonym_types, |text: &str| text.trim().to_lowercase().replace('_', " "));
    if let Some(known) =
        types.iter().find(|SynonymType { id, label }| key(id) == key(typed) || key(label) == key(typed))
    {
        return Ok(known.id.clone());
    }
    let declared = if types.is_empty() {
        "none".to_owned()
    } else {
        types.iter().map(|kind| kind.id.as_str()).collect::<Vec<_>>().join(", ")
    };
    ensure!(
        typed.is_empty() || may_be_new,
        "the KB does not declare the type `{typed:.40}` (it declares {declared}); add --new-type to use it anyway"
    );
    ensure!(
        typed.chars().all(|c| c.is_ascii_alphanumeric() || "_-: ".contains(c)),
        "a type has only letters, digits, `_`, `-` and `:`"
    );
    Ok(typed.replace(' ', "_"))
}

/// The KB's type that a term evidently has as a name of the concept, or nothing.
pub fn suggest_type(kb: &Kb, term: &str, origin: Origin, concept: &str) -> String {
    let names: Vec<String> = kb
        .find(concept)
        .into_iter()
        .flat_map(|concept| kb.names_of(concept))
        .map(|name| plain(kb.name(name)))
        .collect();
    let own = plain(term);
    let is_variant = |variant| names.iter().any(|name| Variant::of(&own, name) == Some(variant));
    let is_short =
        !term.contains(' ') && term.chars().skip(1).any(char::is_uppercase) || origin == Origin::Abbreviation;
    let words = match () {
        _ if is_variant(Variant::Plural) => &["plural"][..],
        _ if is_variant(Variant::British) => &["uk ", "british"],
        _ if is_short && term.len() <= 8
            || names
                .iter()
                .any(|name| own.len() < name.len() && own.len() <= 5 && abbreviation_fit(&own, name) > 0.8) =>
        {
            ABBREVIATION
        }
        _ if origin == Origin::Misspelling => MISSPELLING,
        _ => &[],
    };
    kb.about()
        .synonym_types
        .iter()
        .find(|kind| is_type(kb, &kind.id, words))
        .map(|kind| kind.id.clone())
        .unwrap_or_default()
}

impl Ledger {
    pub fn status(&self, choice: &Choice) -> Status {
        let is_gone = |concept: &ConceptRef| !concept.is_provisional() && self.kb.find(&concept.id).is_none();
        let named = || self.kb.spelled(choice.spelling()).iter().map(|&name| self.kb.id(self.kb.concept_of(name)));
        let is_done = match &choice.target {
            Target::Synonym { concept, .. } if !concept.is_provisional() => named().any(|id| id == concept.id),
            Target::Mapping { own, concept, .. } => own == concept,
            _ => named().next().is_some(),
        };
        match choice.target.concept().into_iter().chain(choice.target.own()).any(is_gone) {
            true => Status::Orphan,
            false if is_done && choice.verdict == Verdict::Accept => Status::Done,
            false => Status::Open,
        }
    }

    /// What a curator should know before this choice is recorded.
    pub fn cautions(&self, choice: &Choice) -> Vec<String> {
        let (Verdict::Accept, Target::Synonym { concept, .. }) = (choice.verdict, &choice.target) else {
            return Vec::new();
        };
        let (spelling, mut cautions) = (choice.spelling(), Vec::new());
        if choice.scope == Scope::Exact && !is_type(&self.kb, &choice.details.kind, ABBREVIATION) {
            let others = self.real_concepts(spelling).into_iter().filter(|other| other.id != concept.id);
            cautions.extend(others.map(|other| format!("`{spelling}` is already an exact name of {other}")));
        }
        let own = self.kb.spelled(spelling).iter().filter(|&&name| self.kb.id(self.kb.concept_of(name)) == concept.id);
        cautions.extend(
            own.map(|&name| format!("{concept} already has `{spelling}`, as {}", self.kb.scope(name).as_str())),
        );
        if fold(&concept.label).starts_with("obsolete ") {
            cautions.push(format!("{concept} is labelled obsolete"));
        }
        cautions
    }
}
