use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{Padding, Paragraph};

use super::pane;
use crate::text::printable;
use crate::tui::app::App;

pub fn draw(frame: &mut Frame, area: Rect, app: &App) {
    let mut lines = vec![Line::from("Type a term, in any spelling, to see its likely synonyms and why.")];
    if !app.examples.is_empty() {
        lines.extend([Line::from("Or choose one of these with ↑↓ and ⏎:"), Line::default()]);
    }
    lines.extend(app.examples.iter().enumerate().map(|(at, example)| match at == app.selected {
        true => Line::from(vec!["▶ ".into(), printable(example).reversed()]),
        false => Line::from(format!("  {}", printable(example))),
    }));
    frame.render_widget(Paragraph::new(lines).block(pane("Explore", false).padding(Padding::new(2, 1, 1, 0))), area);
}
