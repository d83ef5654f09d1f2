//! A curator's work: what is brought to them, what a decision means, where it is kept, and how it leaves.

mod checks;
mod database;
mod decision;
pub mod export;
mod import;
mod ledger;
pub mod queue;
mod sheet;
mod store;

pub use checks::{Status, resolve_type, suggest_type};
pub use decision::{Choice, ConceptRef, Decision, Details, Target, Verdict, orcid};
pub use import::{Disagreement, Merged};
pub use ledger::{Ledger, Standing, Tally, now};
pub use sheet::{Against, Request, read_requests};
pub use store::Store;
