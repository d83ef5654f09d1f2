use anyhow::{Result, bail, ensure};
use serde::Serialize;

use crate::kb::{Kb, Scope};
use crate::text::{checked_term, printable, tidy};

const PROVISIONAL: &str = "provisional:";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Accept,
    Reject,
    Unsure,
}

impl Verdict {
    pub fn as_str(self) -> &'static str {
        ["accept", "reject", "unsure"][self as usize]
    }
}

impl std::str::FromStr for Verdict {
    type Err = anyhow::Error;

    fn from_str(word: &str) -> Result<Self> {
        match word.to_lowercase().as_str() {
            "accept" | "accepted" | "yes" | "y" => Ok(Self::Accept),
            "reject" | "rejected" | "no" | "n" => Ok(Self::Reject),
            "unsure" => Ok(Self::Unsure),
            _ => bail!("`{word:.40}` is no verdict; use accept, reject or unsure"),
        }
    }
}

/// A concept by its id, with the label that it had.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConceptRef {
    pub id: String,
    pub label: String,
}

impl ConceptRef {
    pub fn of(kb: &Kb, concept: u32) -> Self {
        Self { id: kb.id(concept).to_owned(), label: kb.label(concept).to_owned() }
    }

    /// A concept that the KB does not have yet.
    pub fn provisional(label: &str) -> Self {
        Self { id: format!("{PROVISIONAL}{}", uuid::Uuid::new_v4()), label: label.to_owned() }
    }

    pub fn is_provisional(&self) -> bool {
        self.id.starts_with(PROVISIONAL)
    }
}

impl std::fmt::Display for ConceptRef {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{} {}", self.label, if self.is_provisional() { "(provisional)" } else { &self.id })
    }
}

/// What a verdict is about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    /// The term as a synonym of the concept.
    Synonym { term: String, concept: ConceptRef },
    /// The term already names `own`, so the question is whether the two concepts map to each other or should merge.
    Mapping { term: String, own: ConceptRef, concept: ConceptRef },
    /// Two terms that the KB lacks. Accepting puts both in a provisional concept.
    Pair { term: String, other: String },
    /// The term by itself. Accepting asks for a new concept, and rejecting says that it is no term.
    Alone { term: String },
}

impl Target {
    pub fn term(&self) -> &str {
        let (Self::Synonym { term, .. } | Self::Mapping { term, .. } | Self::Pair { term, .. } | Self::Alone { term }) =
            self;
        term
    }

    pub fn concept(&self) -> Option<&ConceptRef> {
        match self {
            Self::Synonym { concept, .. } | Self::Mapping { concept, .. } => Some(concept),
            Self::Pair { .. } | Self::Alone { .. } => None,
        }
    }

    /// The concept that a mapping's term already names.
    pub fn own(&self) -> Option<&ConceptRef> {
        match self {
            Self::Mapping { own, .. } => Some(own),
            _ => None,
        }
    }

    /// The concept's label, or a pair's other term.
    pub fn object_label(&self) -> &str {
        match self {
            Self::Synonym { concept, .. } | Self::Mapping { concept, .. } => &concept.label,
            Self::Pair { other, .. } => other,
            Self::Alone { .. } => "",
        }
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Synonym { concept, .. } if concept.is_provisional() => "provisional",
            Self::Synonym { .. } => "synonym",
            Self::Mapping { .. } => "mapping",
            Self::Pair { .. } => "pair",
            Self::Alone { .. } => "term",
        }
    }
}

impl std::fmt::Display for Target {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Synonym { term, concept } => write!(out, "{term} → {concept}"),
            Self::Mapping { own, concept, .. } => write!(out, "mapping {own} ↔ {concept}"),
            Self::Pair { term, other } => write!(out, "{term} + {other} → a new concept"),
            Self::Alone { term } => write!(out, "{term} → a new concept"),
        }
    }
}

/// What a curator adds to a verdict. Each part may be empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Details {
    /// The term as the KB should write it.
    pub spelling: String,
    /// The id of a synonym type.
    pub kind: String,
    pub sources: Vec<String>,
    pub comment: String,
}

impl Details {
    /// From text as it was typed. Sources are parted by bars, commas or semicolons.
    pub fn new(spelling: &str, kind: &str, sources: &str, comment: &str) -> Result<Self> {
        const MAX_CHARS: usize = 10_000;
        ensure!(
            sources.len() + comment.len() + kind.len() <= MAX_CHARS,
            "the sources and the comment are longer than the limit of {MAX_CHARS} bytes"
        );
        let source = |text: &str| {
            let text = orcid(text).map_or_else(|| tidy(text), |id| format!("https://orcid.org/{id}"));
            let text = if text.bytes().all(|byte| byte.is_ascii_digit()) {
                format!("PMID:{text}")
            } else {
                text.replace("PMID: ", "PMID:")
            };
            let is_id = text
                .split_once(':')
                .is_some_and(|(prefix, local)| !prefix.is_empty() && !prefix.contains(' ') && !local.is_empty());
            ensure!(is_id, "the source `{text:.40}` is no id such as PMID:123, a URL or an ORCID");
            Ok(text)
        };
        Ok(Self {
            spelling: if tidy(spelling).is_empty() { String::new() } else { checked_term(spelling)? },
            kind: tidy(kind),
            sources: sources
                .split(['|', ',', ';'])
                .filter(|text| !text.trim().is_empty())
                .map(source)
                .collect::<Result<_>>()?,
            comment: comment.trim().lines().map(printable).collect::<Vec<_>>().join("\n"),
        })
    }
}

/// The digits of an ORCID, however it is written.
pub fn orcid(text: &str) -> Option<&str> {
    let text = text.trim();
    let (prefix, id) = text.split_at_checked(text.len().checked_sub(19)?)?;
    let fits = |(at, byte): (usize, u8)| {
        if at % 5 == 4 { byte == b'-' } else { byte.is_ascii_digit() || at == 18 && byte == b'X' }
    };
    (id.bytes().enumerate().all(fits) && (prefix.is_empty() || prefix.to_lowercase().contains("orcid"))).then_some(id)
}

/// A verdict, before it is recorded.
#[derive(Clone, Debug, PartialEq)]
pub struct Choice {
    pub verdict: Verdict,
    pub scope: Scope,
    pub target: Target,
    pub details: Details,
    /// The score, the surface score and the context score, where they were on screen.
    pub scores: Option<[f32; 3]>,
}

impl Choice {
    pub fn new(verdict: Verdict, scope: Scope, target: Target) -> Self {
        Self { verdict, scope, target, details: Details::default(), scores: None }
    }

    /// A type and sources vouch for an acceptance, and go with no other verdict.
    pub fn with(self, details: Details) -> Self {
        let doubted = || Details { kind: String::new(), sources: Vec::new(), ..details.clone() };
        Self { details: if self.verdict == Verdict::Accept { details.clone() } else { doubted() }, ..self }
    }

    /// The term as it is exported.
    pub fn spelling(&self) -> &str {
        if self.details.spelling.is_empty() { self.target.term() } else { &self.details.spelling }
    }

    /// The verdict as tables write it.
    pub fn word(&self) -> &'static str {
        match (&self.target, self.verdict) {
            (Target::Alone { .. }, Verdict::Accept) => "new concept",
            (Target::Alone { .. }, Verdict::Reject) => "not a term",
            (_, verdict) => verdict.as_str(),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    pub id: String,
    /// Shared by the decisions of one action, which are undone together.
    pub batch: String,
    /// RFC 3339, in UTC.
    pub time: String,
    /// A name or an ORCID.
    pub curator: String,
    /// Who can undo it: its curator, or whoever imported it.
    pub recorder: String,
    pub choice: Choice,
}

impl std::ops::Deref for Decision {
    type Target = Choice;

    fn deref(&self) -> &Choice {
        &self.choice
    }
}

impl std::fmt::Display for Choice {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match (&self.target, self.verdict) {
            (Target::Alone { term }, _) => write!(out, "{}: {term}", self.word()),
            (target, Verdict::Accept) => write!(out, "accepted as {}: {target}", self.scope.as_str()),
            (target, Verdict::Reject) => write!(out, "rejected: {target}"),
            (target, Verdict::Unsure) => write!(out, "unsure: {target}"),
        }
    }
}

impl std::fmt::Display for Decision {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.choice.fmt(out)
    }
}
