pub mod graph;
pub mod io;
pub mod kb;
pub mod math;
pub mod text;
