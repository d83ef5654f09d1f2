//! Strings: the keys that terms are matched by, the pieces that models read, and safe display.

mod difference;
mod display;
mod features;
mod fold;
mod sentences;
mod tokens;

pub use difference::{Difference, Variant, changes, for_each_slip, levenshtein, likeness, misspell, split_common};
pub use display::{clip, for_spreadsheet, from_spreadsheet, printable, shade, thousands, tidy};
pub use features::{Hash, Vocabulary, count_features, ngrams, word_feature, words};
pub use fold::{checked_term, fold, is_short_capitals, plain};
pub use sentences::sentences;
pub use tokens::{Kind, Token, is_balanced, is_function_word, mix, tokenise, word_key};
