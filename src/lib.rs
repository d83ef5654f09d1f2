pub mod eval;
pub mod graph;
pub mod io;
pub mod kb;
pub mod math;
pub mod model;
pub mod rank;
pub mod text;
