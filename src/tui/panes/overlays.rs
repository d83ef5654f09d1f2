use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Clear, List, ListState, Padding, Paragraph};

use super::pane;
use crate::text::printable;
use crate::tui::app::Picker;
use crate::tui::keys::{self, Focus};

const MARKS: [(&str, &str); 8] = [
    ("=", "names the query's concept"),
    ("≠", "names another concept"),
    ("✓ ✗ ?", "accepted, rejected, unsure"),
    ("score", "chance of being a synonym"),
    ("+.05", "a signal's share of the sum"),
    ("p", "predicted chance of a context"),
    ("attn", "its weight in this match"),
    ("map", "query (rows) × candidate"),
];

/// Clears a box in the middle of the screen, and returns its inside.
fn popup(frame: &mut Frame, title: &str, height: usize) -> Rect {
    let area = frame.area().centered(Constraint::Length(76), Constraint::Length(height.min(100) as u16 + 2));
    let block = pane(title, true).padding(Padding::horizontal(1));
    let inner = block.inner(area);
    frame.render_widget(Clear, area);
    frame.render_widget(block, area);
    inner
}

pub fn help(frame: &mut Frame) {
    let entry = |(key, meaning): (&str, &'static str)| Line::from(vec![format!("{key:8}").bold(), meaning.into()]);
    let section = |title: &'static str, focus| {
        let listed = keys::bindings(focus)
            .filter(|binding| !binding.help.is_empty())
            .map(|binding| entry((binding.shown, binding.help)));
        [Line::from(title).underlined()].into_iter().chain(listed).collect::<Vec<_>>()
    };
    let left = section("Reviewing", Focus::Review);
    let right = [
        section("Typing", Focus::Search),
        vec![Line::default(), Line::from("On screen").underlined()],
        MARKS.map(entry).to_vec(),
    ]
    .concat();
    let areas = Layout::horizontal([Constraint::Length(34), Constraint::Fill(1)]).split(popup(
        frame,
        "Help",
        left.len().max(right.len()),
    ));
    frame.render_widget(Paragraph::new(left), areas[0]);
    frame.render_widget(Paragraph::new(right), areas[1]);
}

pub fn picker(frame: &mut Frame, picker: &Picker) {
    let area = popup(frame, &format!("{}: which concept?", picker.verdict.as_str()), picker.targets.len());
    let list = List::new(picker.targets.iter().map(|target| printable(&target.to_string())))
        .highlight_symbol("▶ ")
        .highlight_style(Style::new().reversed());
    frame.render_stateful_widget(list, area, &mut ListState::default().with_selected(Some(picker.selected)));
}
