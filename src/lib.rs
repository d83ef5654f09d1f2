//! Find, explain and curate clinical synonyms from a term co-occurrence graph.
//!
//! [`project`] is the entrance: [`project::build`] trains a project, and [`project::Project`] opens one.
//!
//! ```
//! use surfcon::{model::Device, project::Project};
//!
//! let engine = Project::demo()?.engine(&Device::cpu())?;
//! let found = engine.suggest(&["vitamin c"], 5)?.remove(0);
//! assert!(found.iter().any(|synonym| synonym.term == "ascorbic acid"));
//! # anyhow::Ok(())
//! ```

pub mod cli;
pub mod corpus;
pub mod count;
pub mod curate;
pub mod eval;
pub mod extract;
pub mod graph;
pub mod io;
pub mod kb;
pub mod math;
pub mod model;
pub mod project;
pub mod rank;
pub mod text;
pub mod train;
pub mod tui;
