//! Sentences, in prose and in notes: lists, headings and wrapped lines.

use std::ops::Range;

use super::tokens::{Kind, Token, is_function_word, word_key};

/// Tables and run-on notes are cut here, at the next mark, or at twice this.
const LONG: usize = 150;
/// A shorter line ended because its writer ended it, and not at the margin.
const WRAPPED_BYTES: usize = 40;

/// A point after these ends no sentence.
const ABBREVIATIONS: [&str; 18] = [
    "dr", "mr", "mrs", "prof", "st", "vs", "fig", "figs", "al", "approx", "ca", "cf", "ref", "spp", "sp", "subsp",
    "vit", "incl",
];

/// The tokens of each sentence.
pub fn sentences(text: &str, tokens: &[Token]) -> Vec<Range<usize>> {
    let (mut found, mut start) = (Vec::new(), 0);
    for at in 1..tokens.len() {
        let (last, next) = (&tokens[at - 1], &tokens[at]);
        let gap = &text.as_bytes()[last.end as usize..next.start as usize];
        let (length, ends_in_mark) = (at - start, !text.as_bytes()[last.end as usize - 1].is_ascii_alphanumeric());
        let ends = length >= 2 * LONG
            || gap != b" " && gap.iter().any(|byte| b"\n\r\t".contains(byte)) && breaks_line(text, last, next)
            || ends_in_mark
                && (length >= LONG && last.kind == Kind::Mark && !gap.is_empty()
                    || stops(text, &tokens[start..at], next));
        if ends {
            found.push(std::mem::replace(&mut start, at)..at);
        }
    }
    found.extend((start < tokens.len()).then_some(start..tokens.len()));
    found
}

fn is_capitalised(token: &Token, text: &str) -> bool {
    token.text(text).starts_with(char::is_uppercase)
}

fn stops(text: &str, sentence: &[Token], next: &Token) -> bool {
    let last = &sentence[sentence.len() - 1];
    let (mark, before) = (last.text(text), sentence.len().checked_sub(2).map(|at| &sentence[at]));
    if last.end == next.start {
        return matches!(mark, "。" | "！" | "？");
    }
    match (mark, before) {
        ("!" | "?" | "。" | "•", _) => true,
        (".", Some(word)) if word.kind == Kind::Word && word.end == last.start => match word.end - word.start {
            // `E. coli`, but `vitamin D. The`.
            1 => is_capitalised(next, text),
            _ if word.key == word_key("no") => next.kind != Kind::Number,
            _ => !ABBREVIATIONS.iter().any(|short| short.eq_ignore_ascii_case(word.text(text))),
        },
        // The number of a list's item belongs to the item.
        (".", Some(number)) => number.kind != Kind::Number || sentence.len() > 2,
        (")" | "]" | "\"" | "”", Some(point)) => point.key == word_key(".") && is_capitalised(next, text),
        _ => {
            let introduces = ["e.g.", "i.e.", "u.s."].iter().any(|short| short.eq_ignore_ascii_case(mark));
            last.kind == Kind::Word && mark.ends_with('.') && !introduces && is_capitalised(next, text)
        }
    }
}

fn breaks_line(text: &str, last: &Token, next: &Token) -> bool {
    let gap = &text[last.end as usize..next.start as usize];
    let breaks = gap.matches('\n').count().max(gap.matches('\r').count());
    if breaks != 1 {
        // A blank line, or else a tab between the cells of a table.
        return true;
    }
    let before = &text[text.ceil_char_boundary((last.end as usize).saturating_sub(200))..last.end as usize];
    let line = before.rsplit(['\n', '\r']).next().unwrap_or_default();
    let rest = &text[next.start as usize..text.floor_char_boundary(next.start as usize + 12)];
    let after_number = rest.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_item = rest.starts_with(['-', '*', '•', '#', '–', '·'])
        || next.kind == Kind::Number && (after_number.starts_with(". ") || after_number.starts_with(") "));
    let in_capitals = |text: &str| text.contains(char::is_uppercase) && !text.contains(char::is_lowercase);
    let runs_on = is_function_word(last.key) && last.end - last.start > 1 || last.key == word_key(",");
    let wraps = line.len() >= WRAPPED_BYTES && (!is_capitalised(next, text) || in_capitals(line) && in_capitals(rest));
    is_item || last.key == word_key(":") || !(runs_on || wraps)
}

#[cfg(test)]
mod tests {
    use super::super::tokenise;
    use super::*;

    fn split(text: &str) -> Vec<&str> {
        let tokens = tokenise(text);
        sentences(text, &tokens)
            .into_iter()
            .map(|span| tokens[span.start].through(&tokens[span.end - 1], text))
            .collect()
    }

    #[test]
    fn points_that_end_nothing() {
        assert_eq!(
            split("Dr. Lee gave 2.5 mg b.i.d. for E. coli. denies pain. Low vitamin D. Take p.r.n. Return (soon.) Ok"),
            [
                "Dr. Lee gave 2.5 mg b.i.d. for E. coli.",
                "denies pain.",
                "Low vitamin D.",
                "Take p.r.n.",
                "Return (soon.)",
                "Ok"
            ]
        );
    }

    #[test]
    fn lists_headings_and_wrapped_lines() {
        for end in ["\n", "\r\n"] {
            let wrapped = format!("She has a long history of congestive heart{end}failure and of{end}Crohn's disease");
            let lines = [
                "PROBLEMS:",
                "1. weak heart",
                "2. failure to thrive",
                "fever",
                "cough",
                &wrapped,
                "- rash",
                "ASSESSMENT",
            ];
            assert_eq!(split(&lines.join(end)), lines);
        }
    }
}
