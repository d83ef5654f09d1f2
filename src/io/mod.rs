//! Files: opening and decoding users' text, reading tables, atomic writes and mapped arrays.

mod arrays;
mod atomic;
mod progress;
mod rows;
mod source;
mod table;

pub use arrays::{Array, ArrayReader, ArrayWriter, Stored};
pub use atomic::{checksum, write_atomically};
pub use progress::{Progress, Silent};
pub use rows::{Keyed, Rows, Strings};
pub use source::{Source, is_stdin};
pub use table::{Column, Layout, Table, parse_count};
