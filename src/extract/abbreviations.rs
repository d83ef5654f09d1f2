//! Short forms that a text defines in brackets, by the algorithm of Schwartz and Hearst (2003).

use super::{Prose, Span};
use crate::text::{Kind, is_balanced, is_function_word, word_key};

const MOST_SHORT_TOKENS: usize = 4;
const MOST_SHORT_BYTES: usize = 10;
const MOST_LONG_TOKENS: usize = 14;

#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    pub short: Span,
    pub long: Span,
}

pub fn definitions(prose: &Prose) -> Vec<Definition> {
    const OPEN: [u64; 2] = [word_key("("), word_key("[")];
    const CLOSE: [u64; 4] = [word_key(")"), word_key("]"), word_key(";"), word_key(",")];
    let mut found = Vec::new();
    for sentence in &prose.sentences {
        for open in (sentence.start + 1..sentence.end).filter(|&at| OPEN.contains(&prose.tokens[at].key)) {
            let Some(close) =
                (open + 2..sentence.end).take(MOST_LONG_TOKENS).find(|&at| CLOSE.contains(&prose.tokens[at].key))
            else {
                continue;
            };
            let (inside, before) = (open + 1..close, sentence.start.max(open.saturating_sub(MOST_LONG_TOKENS))..open);
            // `CHF (congestive heart failure)` must be explained by all that the brackets hold.
            let reversed =
                || define(prose, open - 1..open, inside.clone()).filter(|definition| definition.long == inside);
            found.extend(define(prose, inside.clone(), before).or_else(reversed));
        }
    }
    found
}

/// The shortest end of `within` that holds the short form's letters in order, with the first at a word's start.
fn define(prose: &Prose, short: Span, within: Span) -> Option<Definition> {
    let (text, tokens) = (prose.quote(&short), &prose.tokens);
    let is_short = short.len() <= MOST_SHORT_TOKENS
        && (2..=MOST_SHORT_BYTES).contains(&text.len())
        && text.split_whitespace().count() <= 2
        && text.contains(char::is_uppercase)
        && tokens[short.clone()].iter().all(|token| token.kind != Kind::Mark || token.key == word_key("/"));
    let letters: Vec<char> = text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect();
    if !is_short || letters.len() < 2 || !tokens[within.end - 1].is_alphanumeric() {
        return None;
    }
    let mut wanted = letters.len();
    let start = within.clone().rev().find(|&at| {
        let word = tokens[at].text(prose.text).char_indices().rev();
        for (place, letter) in word.flat_map(|(place, c)| c.to_lowercase().map(move |c| (place, c))) {
            let may_start = place == 0 && !is_function_word(tokens[at].key);
            wanted -= usize::from(wanted > 0 && letter == letters[wanted - 1] && (wanted > 1 || may_start));
        }
        wanted == 0
    })?;
    let long = start..within.end;
    let words = tokens[long.clone()].iter().filter(|token| token.is_alphanumeric()).count();
    let repeats = tokens[long.clone()].iter().any(|token| short.len() == 1 && token.key == tokens[short.start].key);
    let written = prose.quote(&long);
    let fits = words <= (letters.len() + 5).min(2 * letters.len()) && written.len() > text.len() + 1;
    (fits && !repeats && is_balanced(written) && !written.contains([';', ':', '=']))
        .then_some(Definition { short, long })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pairs(text: &str) -> Vec<[&str; 2]> {
        let prose = Prose::new(text);
        definitions(&prose).iter().map(|found| [prose.quote(&found.short), prose.quote(&found.long)]).collect()
    }

    #[test]
    fn definitions_either_way_round() {
        assert_eq!(
            pairs("heart failure (HF) with renal failure (RF)"),
            [["HF", "heart failure"], ["RF", "renal failure"]]
        );
        assert_eq!(pairs("Has CHF (congestive heart failure)."), [["CHF", "congestive heart failure"]]);
        assert_eq!(pairs("Raised interleukin-6 [IL-6; n = 3]."), [["IL-6", "interleukin-6"]]);
    }

    #[test]
    fn other_brackets_define_nothing() {
        for text in [
            "(CHF) worse since Monday.",
            "Seen in sleep apnea (Smith et al., 2004).",
            "a () b (",
            "pain (P < .05)",
            "h) f (HF)",
        ] {
            assert_eq!(pairs(text), Vec::<[&str; 2]>::new(), "{text}");
        }
    }
}
