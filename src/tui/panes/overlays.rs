use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Clear, List, ListState, Padding, Paragraph, Wrap};

use super::{fraction, input, pane};
use crate::text::{clip, printable};
use crate::tui::app::App;
use crate::tui::form::Value;
use crate::tui::keys::{self, Focus};
use crate::tui::overlay::{Form, Overlay};

const MARKS: [(&str, &str); 9] = [
    ("=", "names the query's concept"),
    ("≠", "names another concept"),
    ("✓ ✗ ?", "accepted, rejected, unsure"),
    ("+ !", "new concept; a warning"),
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

pub fn draw(frame: &mut Frame, app: &App) {
    match &app.overlay {
        None => {}
        Some(Overlay::Help) => help(frame, app.screen_focus()),
        Some(Overlay::Pick(picker)) => {
            let area =
                popup(frame, &format!("{}: which concept?", picker.choice.verdict.as_str()), picker.targets.len());
            list(frame, area, picker.targets.iter().map(ToString::to_string), picker.selected);
        }
        Some(Overlay::Choose(chooser)) => {
            let area = popup(frame, &format!("A concept for {}: type a name or an id", chooser.term), 14);
            let [typed, _, offers] =
                Layout::vertical([Constraint::Length(1), Constraint::Length(1), Constraint::Fill(1)]).areas(area);
            input(frame, typed, &chooser.input, true);
            list(
                frame,
                offers,
                chooser.offers.iter().map(|offer| format!("{}  {}", fraction(offer.scores[0], 2), offer.concept)),
                chooser.selected,
            );
        }
        Some(Overlay::Form(filled)) => form(frame, filled),
        Some(Overlay::Report(lines)) => {
            let lines: Vec<String> = lines.iter().map(|line| clip(line, 200).trim_end().to_owned()).collect();
            let area = popup(frame, "Exported", lines.iter().map(|line| line.chars().count() / 62 + 1).sum());
            frame.render_widget(Paragraph::new(lines.join("\n")).wrap(Wrap { trim: true }), area);
        }
    }
}

fn help(frame: &mut Frame, focus: Focus) {
    let entry = |(key, meaning): (&str, &'static str)| Line::from(vec![format!("{key:8}").bold(), meaning.into()]);
    let listed = keys::bindings(focus)
        .filter(|binding| !binding.help.is_empty())
        .map(|binding| entry((binding.shown, binding.help)));
    let marks = [Line::default(), Line::from("On screen").underlined()].into_iter().chain(MARKS.map(entry));
    let mut left: Vec<Line> = listed.chain(marks).collect();
    let right = left.split_off(left.len().div_ceil(2).max(left.len().min(8)).min(left.len()));
    let areas =
        Layout::horizontal([Constraint::Length(35), Constraint::Fill(1)]).split(popup(frame, "Help", left.len()));
    frame.render_widget(Paragraph::new(left), areas[0]);
    frame.render_widget(Paragraph::new(right), areas[1]);
}

fn list(frame: &mut Frame, area: Rect, rows: impl Iterator<Item = String>, selected: usize) {
    let list =
        List::new(rows.map(|row| printable(&row))).highlight_symbol("▶ ").highlight_style(Style::new().reversed());
    frame.render_stateful_widget(list, area, &mut ListState::default().with_selected(Some(selected)));
}

fn form(frame: &mut Frame, form: &Form) {
    let area = popup(frame, &form.title, form.fields.len() + if form.caution.is_some() { 3 } else { 0 });
    let [fields, warning] =
        Layout::vertical([Constraint::Length(form.fields.len() as u16), Constraint::Fill(1)]).areas(area);
    for ((at, field), row) in form.fields.iter().enumerate().zip(fields.rows()) {
        let [label, value] = Layout::horizontal([Constraint::Length(14), Constraint::Fill(1)]).areas(row);
        let is_selected = at == form.selected;
        frame.render_widget(
            if is_selected { format!("▶ {}", field.label).bold() } else { format!("  {}", field.label).dim() },
            label,
        );
        match &field.value {
            Value::Text(typed) => input(frame, value, typed, is_selected),
            Value::OneOf(..) => frame.render_widget(
                format!("‹ {} ›", if field.shown().is_empty() { "none".to_owned() } else { printable(field.shown()) }),
                value,
            ),
        }
    }
    let caution =
        form.caution.as_ref().map(|caution| format!("\n! {}. ⏎ again accepts it anyway.", printable(caution)));
    frame.render_widget(Paragraph::new(caution.unwrap_or_default()).yellow().wrap(Wrap { trim: true }), warning);
}
