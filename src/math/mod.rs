//! Dense vectors in host memory: what is looked up, summed, searched and selected between tensor operations.

mod cells;
mod products;
mod scratch;
mod select;
mod space;
mod vectors;

pub use scratch::with_zeros;
pub use select::{Best, Ranked, placed, softmax, top_k};
pub use space::{Effort, SCANNED, Space};
pub use vectors::{Matrix, Quantised, Vectors, add_scaled, dot, normalise};
