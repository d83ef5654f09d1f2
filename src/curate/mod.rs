//! A curator's decisions: what one means, where it is kept, and how it leaves.

mod decision;
pub mod export;
mod ledger;
mod sheet;
mod store;

pub use decision::{ConceptRef, Decision, Target, Verdict};
pub use ledger::{Ledger, Standing, Tally, now};
pub use sheet::{Request, read_requests};
pub use store::Store;
