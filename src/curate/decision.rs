use anyhow::{Result, bail};
use serde::Serialize;

use crate::kb::{Kb, Scope};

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
            "accept" | "accepted" => Ok(Self::Accept),
            "reject" | "rejected" => Ok(Self::Reject),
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
}

impl Target {
    pub fn term(&self) -> &str {
        let (Self::Synonym { term, .. } | Self::Mapping { term, .. } | Self::Pair { term, .. }) = self;
        term
    }

    pub fn concept(&self) -> Option<&ConceptRef> {
        match self {
            Self::Synonym { concept, .. } | Self::Mapping { concept, .. } => Some(concept),
            Self::Pair { .. } => None,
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
        }
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Synonym { concept, .. } if concept.is_provisional() => "provisional",
            Self::Synonym { .. } => "synonym",
            Self::Mapping { .. } => "mapping",
            Self::Pair { .. } => "pair",
        }
    }
}

impl std::fmt::Display for Target {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Synonym { term, concept } => write!(out, "{term} → {concept}"),
            Self::Mapping { own, concept, .. } => write!(out, "mapping {own} ↔ {concept}"),
            Self::Pair { term, other } => write!(out, "{term} + {other} → a new concept"),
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
    pub curator: String,
    pub verdict: Verdict,
    pub scope: Scope,
    pub target: Target,
    /// The pair's score when it was decided, where it was on screen.
    pub score: Option<f32>,
}

impl std::fmt::Display for Decision {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.verdict {
            Verdict::Accept => write!(out, "accepted as {}: {}", self.scope.as_str(), self.target),
            Verdict::Reject => write!(out, "rejected: {}", self.target),
            Verdict::Unsure => write!(out, "unsure: {}", self.target),
        }
    }
}
