//! The options of every command that reads text.

use clap::Args;

use crate::corpus::{DateOrder, Reading};
use crate::count::{Rules, Window};

#[derive(Args)]
#[command(next_help_heading = "Reading text")]
pub struct Columns {
    /// The column or JSON key that holds the text [default: text, note_text, note and the like]
    #[arg(long, value_name = "NAME")]
    text_column: Option<String>,
    /// The one that holds the patient's id [default: patient_id, subject_id, person_id, mrn and the like]
    #[arg(long, value_name = "NAME")]
    patient_column: Option<String>,
    /// The one that holds the date [default: date, note_date, chartdate and the like]
    #[arg(long, value_name = "NAME")]
    date_column: Option<String>,
    /// The order of dates such as 03/04/2024, where no date in the file shows it
    #[arg(long, value_enum, value_name = "ORDER")]
    dates: Option<DateOrder>,
}

impl From<Columns> for Reading {
    fn from(Columns { text_column, patient_column, date_column, dates }: Columns) -> Self {
        Self { text_column, patient_column, date_column, date_order: dates }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Privacy")]
pub struct Privacy {
    /// The text is published, and not patients' notes. PubMed XML always is
    #[arg(long)]
    public: bool,
    /// Notes without a patient's id are each of another patient
    #[arg(long, conflicts_with = "public")]
    one_note_per_patient: bool,
    /// Keep only what so many patients share [default: 10], or of public text the terms of so many windows [default: 4]
    #[arg(long, value_name = "N")]
    floor: Option<u32>,
    #[command(flatten)]
    columns: Columns,
}

impl From<Privacy> for Rules {
    fn from(Privacy { public, one_note_per_patient, floor, columns }: Privacy) -> Self {
        Self { public, one_note_per_patient, floor, reading: columns.into(), ..Self::default() }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Counting")]
pub struct Counting {
    /// sentence, passage, document, or days of one patient such as 7d [default: 1d for notes, passage for public text]
    #[arg(long, value_name = "WINDOW")]
    window: Option<Window>,
    /// Count the KBs' names alone, and look for no new terms
    #[arg(long)]
    kb_only: bool,
    /// Find new terms with this model of `extract train`, in place of training one
    #[arg(long, value_name = "FILE", conflicts_with = "kb_only")]
    pub model: Option<std::path::PathBuf>,
    #[command(flatten)]
    privacy: Privacy,
}

impl From<Counting> for Rules {
    fn from(Counting { window, kb_only, privacy, .. }: Counting) -> Self {
        Self { window, kb_only, ..privacy.into() }
    }
}
