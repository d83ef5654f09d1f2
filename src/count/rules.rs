//! How a corpus is counted, and what privacy asks of the counts.

use std::fmt;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::corpus::{Corpus, Document, Reading};
use crate::io::Progress;
use crate::text::{mix, thousands};

const PATIENT_FLOOR: u32 = 10;
const PUBLIC_TERM_FLOOR: u32 = 4;
const PUBLIC_EDGE_FLOOR: u32 = 2;
/// If none of so many notes has a patient's id, the rest are not waited for.
const NOTES_CHECKED: usize = 20_000;

/// The stretch of text within which terms count as seen together.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Window {
    Sentence,
    /// Whole sentences of about 200 words.
    Passage,
    Document,
    /// So many days of one patient, from their first note (Finlayson et al. 2014). An undated note stands alone.
    Days(u32),
}

impl std::str::FromStr for Window {
    type Err = anyhow::Error;

    fn from_str(word: &str) -> Result<Self> {
        let word = word.to_lowercase();
        let days = || word.strip_suffix('d')?.parse().ok().filter(|&days| days > 0).map(Self::Days);
        let named =
            [Self::Sentence, Self::Passage, Self::Document].into_iter().find(|window| window.to_string() == word);
        named.or_else(days).context("a window is sentence, passage, document, or a number of days such as 7d")
    }
}

impl fmt::Display for Window {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Sentence => out.write_str("sentence"),
            Self::Passage => out.write_str("passage"),
            Self::Document => out.write_str("document"),
            Self::Days(days) => write!(out, "{days}d"),
        }
    }
}

impl From<Window> for String {
    fn from(window: Window) -> Self {
        window.to_string()
    }
}

impl TryFrom<String> for Window {
    type Error = anyhow::Error;

    fn try_from(word: String) -> Result<Self> {
        word.parse()
    }
}

/// What a user says of a corpus. Where they say nothing, it is patients' notes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rules {
    pub public: bool,
    pub one_note_per_patient: bool,
    pub window: Option<Window>,
    pub floor: Option<u32>,
    /// Count the KBs' names, and look for no others.
    pub kb_only: bool,
    pub reading: Reading,
}

impl Rules {
    /// These rules, with those of `earlier` wherever they say nothing.
    pub fn or(self, earlier: Self) -> Self {
        let (own, theirs) = (self.reading, earlier.reading);
        Self {
            public: self.public || earlier.public,
            one_note_per_patient: self.one_note_per_patient || earlier.one_note_per_patient,
            window: self.window.or(earlier.window),
            floor: self.floor.or(earlier.floor),
            kb_only: self.kb_only || earlier.kb_only,
            reading: Reading {
                text_column: own.text_column.or(theirs.text_column),
                patient_column: own.patient_column.or(theirs.patient_column),
                date_column: own.date_column.or(theirs.date_column),
                date_order: own.date_order.or(theirs.date_order),
            },
        }
    }

    pub fn policy(&self, corpus: &Corpus) -> Result<Policy> {
        ensure!(self.floor != Some(0), "the floor must be at least 1");
        let public = self.public || corpus.is_pubmed();
        let term_floor = self.floor.unwrap_or(if public { PUBLIC_TERM_FLOOR } else { PATIENT_FLOOR });
        Ok(Policy {
            public,
            window: self.window.unwrap_or(if public { Window::Passage } else { Window::Days(1) }),
            term_floor,
            edge_floor: if public { term_floor.min(PUBLIC_EDGE_FLOOR) } else { term_floor },
            one_note_per_patient: self.one_note_per_patient,
            needs_dates: self.needs_dates(),
        })
    }

    pub(super) fn needs_dates(&self) -> bool {
        matches!(self.window, Some(Window::Days(_))) && !self.one_note_per_patient
    }
}

/// The rules in force. Floors are in distinct patients or, for public text, in windows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Policy {
    pub public: bool,
    pub window: Window,
    pub term_floor: u32,
    pub edge_floor: u32,
    pub one_note_per_patient: bool,
    #[serde(skip)]
    pub(super) needs_dates: bool,
}

/// What reading a corpus came to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Census {
    pub documents: usize,
    /// Files and records that could not be read.
    pub unread: usize,
}

impl Policy {
    /// Whose note it is. All notes without an id are one patient's.
    pub fn patient(&self, document: &Document) -> u64 {
        let own = || mix(document.file.into(), document.place.into());
        document.patient.unwrap_or_else(|| if self.one_note_per_patient || self.public { own() } else { 0 })
    }

    /// Whose text it is, for the floor of a saved model. Public text has none.
    pub fn owner(&self, document: &Document) -> Option<u64> {
        (!self.public).then(|| self.patient(document))
    }

    /// The patients that must share a word for a saved model to hold it.
    pub fn model_floor(&self) -> u32 {
        if self.public { 1 } else { self.term_floor }
    }

    pub fn reads_dates(&self) -> bool {
        matches!(self.window, Window::Days(_))
    }

    pub fn unit(&self) -> &'static str {
        if self.public { "windows" } else { "patients" }
    }

    /// Reads a corpus, and refuses one that these rules cannot be applied to.
    pub fn read(
        &self,
        corpus: &Corpus,
        progress: &dyn Progress,
        visit: &mut dyn FnMut(Document) -> Result<()>,
    ) -> Result<Census> {
        let (mut documents, mut with_column, mut identified, mut dated) = (0, 0, 0, 0);
        let needs_ids = !self.public && !self.one_note_per_patient;
        let refuse = || {
            bail!(
                "the text has no patient ids, and without them the privacy floor cannot be kept. Give notes as a table or JSON Lines \
                 with a patient_id column (or name it with --patient-column); or say --one-note-per-patient if each note is of \
                 another patient; or say --public if the text is published and not about patients"
            )
        };
        let unread = corpus.read(progress, &mut |document| {
            documents += 1;
            with_column += usize::from(document.patient.is_some());
            identified += usize::from(document.patient.is_some_and(|patient| patient != 0));
            dated += usize::from(document.day.is_some());
            if needs_ids && with_column == 0 && documents >= NOTES_CHECKED { refuse() } else { visit(document) }
        })?;
        if needs_ids && with_column == 0 {
            refuse()?;
        }
        ensure!(
            dated > 0 || !self.needs_dates,
            "a window of days needs dates; give a date column, or name it with --date-column"
        );
        if needs_ids && identified < documents {
            progress.note(&format!(
                "{} notes have no patient id, and count as one patient",
                thousands(documents - identified)
            ));
        }
        if needs_ids && corpus.reads_dates && dated < documents {
            progress
                .note(&format!("{} notes have no date, and each is a window of its own", thousands(documents - dated)));
        }
        if self.public && identified > 0 {
            progress.note("the text has patient ids, but --public turns the floor on patients off");
        }
        Ok(Census { documents, unread })
    }
}
