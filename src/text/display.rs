use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// Text that cannot steer a terminal: control characters become spaces, and invisible marks go.
pub fn printable(text: &str) -> String {
    let invisible =
        |c: &char| matches!(c, '\u{ad}' | '\u{200b}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}');
    text.chars().filter(|c| !invisible(c)).map(|c| if c.is_control() { ' ' } else { c }).collect()
}

/// Printable text with single spaces between words and none around them.
pub fn tidy(text: &str) -> String {
    let is_tidy = text.bytes().all(|byte| (b' '..=b'~').contains(&byte))
        && text.trim_ascii().len() == text.len()
        && !text.contains("  ");
    if is_tidy {
        return text.to_owned();
    }
    printable(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A cell that no spreadsheet will run as a formula.
pub fn for_spreadsheet(cell: &str) -> String {
    if is_formula(cell) { format!("'{cell}") } else { cell.to_owned() }
}

/// Undoes [`for_spreadsheet`].
pub fn from_spreadsheet(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| is_formula(rest)).unwrap_or(cell)
}

fn is_formula(cell: &str) -> bool {
    cell.trim_start_matches('\'').starts_with(['=', '+', '-', '@', '\t', '\r'])
}

/// Exactly `width` terminal cells of `text`: padded, or cut with an ellipsis.
pub fn clip(text: &str, width: usize) -> String {
    let mut shown = printable(text);
    if shown.width() > width {
        let mut used = 0;
        let fits = |grapheme: &&str| {
            used += grapheme.width();
            used < width
        };
        shown = shown.graphemes(true).take_while(fits).chain((width > 0).then_some("…")).collect();
    }
    let padding = width.saturating_sub(shown.width());
    shown + &" ".repeat(padding)
}

/// A cell of a heat map, for a value up to `tanh 1`, the match of a context with itself.
pub fn shade(value: f32) -> char {
    ['·', '░', '▒', '▓', '█'][((value / 0.16) as usize).min(4)]
}

/// `1234567` as `1,234,567`.
pub fn thousands(number: usize) -> String {
    indicatif::HumanCount(number as u64).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clips_by_cells() {
        assert_eq!(clip("心筋梗塞", 6), "心筋… ");
        assert_eq!(clip("mi", 4), "mi  ");
        assert_eq!(clip("mi", 0), "");
    }

    #[test]
    fn escapes_are_disarmed() {
        assert_eq!(printable("a\x1b[2J\u{9b}\u{202e}b"), "a [2J b");
    }
}
