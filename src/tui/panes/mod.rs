//! Drawing, a file for each pane. Only the terminal's own sixteen colours are used, so that light and dark
//! themes both work, and nothing is shown by colour alone.

mod bars;
mod concept;
mod graph;
mod log;
mod overlays;
mod query;
mod queue;
mod results;
mod welcome;
mod why;

use std::ops::Range;

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Paragraph};
use tui_input::Input;

use super::app::App;
use super::screens::Screen;
use crate::curate::{Standing, Target, Verdict};
use crate::graph::Origin;
use crate::text::printable;

const SURFACE: Color = Color::Blue;
const CONTEXT: Color = Color::Magenta;
/// From this width the Why pane stands beside the results, and below it under them.
const WIDE: u16 = 124;

pub fn draw(frame: &mut Frame, app: &mut App) {
    let area = frame.area();
    app.why.area = Default::default();
    if area.width < 40 || area.height < 10 {
        return frame.render_widget(Line::from("surfcon needs 40×10"), area);
    }
    let [header, body, status, hints] =
        Layout::vertical([Constraint::Length(1), Constraint::Fill(1), Constraint::Length(1), Constraint::Length(1)])
            .areas(area);
    bars::header(frame, header, app);
    match app.screen {
        Screen::Explore => explore(frame, body, app),
        Screen::Queue => queue::draw(frame, body, app),
        Screen::Graph => graph::draw(frame, body, &mut app.graph),
        Screen::Log => log::draw(frame, body, &mut app.log),
    }
    bars::status(frame, status, app);
    bars::hints(frame, hints, app);
    overlays::draw(frame, app);
}

fn explore(frame: &mut Frame, area: Rect, app: &mut App) {
    let [query, body] = Layout::vertical([Constraint::Length(3), Constraint::Fill(1)]).areas(area);
    query::draw(frame, query, app);
    let Some(found) = &app.explore.found else { return welcome::draw(frame, body, &app.explore) };
    app.explore.drawn = found.standings.number;
    if app.why.zoomed {
        why::draw(frame, body, &mut app.why);
    } else if body.height < 14 || app.terms == 0 {
        results::draw(frame, body, app);
    } else {
        let beside = Layout::horizontal([Constraint::Length((area.width * 2 / 5).max(56)), Constraint::Fill(1)]);
        let above = Layout::vertical([Constraint::Length((body.height * 2 / 5).max(8)), Constraint::Fill(1)]);
        let [results, why] = if area.width >= WIDE { beside } else { above }.areas(body);
        results::draw(frame, results, app);
        why::draw(frame, why, &mut app.why);
    }
}

/// The rows to show under a header, scrolled no further than keeps the cursor and the row after it in view.
fn scrolled(first: &mut usize, selected: usize, height: u16, rows: usize) -> Range<usize> {
    let height = usize::from(height).saturating_sub(1).max(1);
    *first = (*first).max((selected + 2).min(rows).saturating_sub(height)).min(selected);
    *first..rows.min(*first + height)
}

fn mark(standing: &Standing) -> Span<'static> {
    match standing {
        Standing::Same(_) => "= ".into(),
        Standing::Decided(decision)
            if matches!(decision.target, Target::Alone { .. }) && decision.verdict == Verdict::Accept =>
        {
            "+ ".green().bold()
        }
        Standing::Decided(decision) => verdict_mark(decision.verdict),
        Standing::Open(targets) if matches!(targets.first(), Some(Target::Mapping { .. })) => "≠ ".into(),
        Standing::Open(_) => "  ".into(),
    }
}

fn verdict_mark(verdict: Verdict) -> Span<'static> {
    match verdict {
        Verdict::Accept => "✓ ".green().bold(),
        Verdict::Reject => "✗ ".red().bold(),
        Verdict::Unsure => "? ".bold(),
    }
}

/// How a term was discovered, as the end of a list of facts.
fn origin((origin, confidence): (Origin, f32)) -> String {
    if origin.is_discovered() { format!(" · {} {}", origin.as_str(), fraction(confidence, 2)) } else { String::new() }
}

/// Draws a line that is being typed, with the cursor if it has the focus.
fn input(frame: &mut Frame, area: Rect, input: &Input, focused: bool) {
    let scroll = if focused { input.visual_scroll(usize::from(area.width).saturating_sub(1)) } else { 0 };
    frame.render_widget(Paragraph::new(printable(input.value()).bold()).scroll((0, scroll as u16)), area);
    if focused {
        frame.set_cursor_position((area.x + input.visual_cursor().saturating_sub(scroll) as u16, area.y));
    }
}

fn pane(title: &str, focused: bool) -> Block<'static> {
    let (border, style) =
        if focused { (BorderType::Thick, Style::new().cyan()) } else { (BorderType::Rounded, Style::new().dim()) };
    Block::bordered().border_type(border).border_style(style).title(format!(" {} ", printable(title)).bold().not_dim())
}

/// `width` cells, filled to `share` in eighths of a cell.
fn bar(share: f32, width: usize) -> String {
    let eighths = (share.clamp(0.0, 1.0) * width as f32 * 8.0).round() as usize;
    (0..width)
        .map(|cell| [' ', '▏', '▎', '▍', '▌', '▋', '▊', '▉', '█'][eighths.saturating_sub(cell * 8).min(8)])
        .collect()
}

/// A number below one without its zero, as `.97`. What would round to one stays just under it.
fn fraction(value: f32, decimals: usize) -> String {
    let shown = value.clamp(0.0, 1.0 - 0.1f32.powi(decimals as i32));
    format!("{shown:.decimals$}")[1..].to_owned()
}
