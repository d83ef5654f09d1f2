//! Strings: the keys that terms are matched by, the pieces that models read, and safe display.

mod difference;
mod display;
mod features;
mod fold;

pub use difference::{Difference, likeness, misspell, slips, split_common};
pub use display::{clip, printable, shade, thousands, tidy};
pub use features::{Hash, Vocabulary, count_features, ngrams, words};
pub use fold::{MAX_TERM_CHARS, checked_term, fold, is_short_capitals, plain};
