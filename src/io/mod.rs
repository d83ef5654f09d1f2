//! Files: opening and decoding users' text, reading tables, atomic writes and mapped arrays.

mod arrays;
mod atomic;
mod folders;
mod limits;
mod progress;
mod rows;
mod source;
mod spill;
mod table;
mod workbook;
mod xml;

pub use arrays::{Array, ArrayReader, ArrayWriter, Json, Stored, compress, to_bytes};
pub use atomic::{checksum, draft_beside, is_same_file, write_atomically};
pub use folders::{find_below, find_beside, read_pairs};
pub use progress::{Progress, Silent};
pub use rows::{Keyed, Rows, Strings, in_parallel};
pub use source::{MAX_TEXT_BYTES, Source, is_stdin, read_bytes, readable};
pub use spill::{Sorter, Spill};
pub use table::{Column, Layout, Table, header_key, parse_count};
pub use xml::{Element, for_each_element};
