//! Parts of speech, chosen greedily from left to right.

use super::perceptron::templates;
use crate::extract::Form;

/// The features of a word, given the tags before it.
pub fn features(words: &[Form], tags: &[u8], at: usize) -> [u64; 27] {
    let word = |offset: isize| words.get(at.wrapping_add_signed(offset)).unwrap_or(&Form::NONE);
    let tag = |back: usize| at.checked_sub(back).map_or(u8::MAX, |at| tags[at]);
    let (before, own, after) = (word(-1), word(0), word(1));
    templates![
        [],
        [own.key],
        [own.key, own.shape],
        [own.shape, at == 0],
        [own.suffix(1), own.shape],
        [own.suffix(2)],
        [own.suffix(3)],
        [own.suffix(4)],
        [own.suffix(5)],
        [own.prefix(2)],
        [own.prefix(4)],
        [tag(1)],
        [tag(1), tag(2)],
        [tag(1), own.key],
        [tag(1), own.suffix(2)],
        [before.key],
        [before.key, own.key],
        [before.shape, own.shape, after.shape],
        [word(-2).key],
        [word(-2).key, tag(1), own.suffix(2)],
        [after.key],
        [after.key, own.key],
        [after.key, own.suffix(2)],
        [after.suffix(3)],
        [after.suffix(2), own.suffix(2), tag(1)],
        [word(2).key],
        [word(2).suffix(2), after.suffix(2)],
    ]
}
