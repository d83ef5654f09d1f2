//! Ranking: retrieval by several signals, their fusion, the explanation of a score, and linking to concepts.
//!
//! The [`Ranker`] never sees the KB, so no score can depend on whether a candidate is in it.

mod acronym;
mod context;
mod explain;
mod index;
mod kin;
mod lexicon;
mod link;
mod method;
mod models;
mod observed;
mod overlap;
mod pairs;
mod query;
mod ranker;
mod retrieve;
mod sight;
mod signal;
mod surface;
mod tfidf;

pub use acronym::fit as abbreviation_fit;
pub use explain::{Context, Explanation};
pub use index::{Associations, Index};
pub use kin::DRAFT_POOL;
pub use lexicon::Lexicon;
pub use link::{Link, LinkIndex, Linker};
pub use method::Method;
pub use models::{Models, SeenNames};
pub use observed::Observed;
pub use pairs::Stage;
pub use query::{Profile, Query};
pub use ranker::{POOL, Ranker};
pub use signal::{Share, Side};
