//! Each screen's state, and what its keys do.

mod explore;
mod graph;
mod log;
mod queue;

pub use explore::Explore;
pub use graph::Graph;
pub use log::Log;
pub use queue::Queue;

pub const MAX_QUERY_CHARS: usize = 300;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Screen {
    #[default]
    Explore,
    Queue,
    Graph,
    Log,
}

impl Screen {
    pub const ALL: [Self; 4] = [Self::Explore, Self::Queue, Self::Graph, Self::Log];
}

/// A cursor's next place among so many rows.
pub fn moved(at: usize, step: isize, rows: usize) -> usize {
    at.saturating_add_signed(step).min(rows.saturating_sub(1))
}
