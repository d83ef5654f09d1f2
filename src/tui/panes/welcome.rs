use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{Padding, Paragraph};

use super::pane;
use crate::text::printable;
use crate::tui::screens::Explore;

pub fn draw(frame: &mut Frame, area: Rect, explore: &Explore) {
    let mut lines = vec![Line::from("Type a term, in any spelling, to see its likely synonyms and why.")];
    if !explore.examples.is_empty() {
        lines.extend([Line::from("Or choose one of these with ↑↓ and ⏎:"), Line::default()]);
    }
    lines.extend(explore.examples.iter().enumerate().map(|(at, example)| match at == explore.selected {
        true => Line::from(vec!["▶ ".into(), printable(example).reversed()]),
        false => Line::from(format!("  {}", printable(example))),
    }));
    lines.extend([Line::default(), Line::from("F2 opens the Queue: the terms that the KB lacks, likeliest first.")]);
    frame.render_widget(Paragraph::new(lines).block(pane("Explore", false).padding(Padding::new(2, 1, 1, 0))), area);
}
