//! Drawing, a file for each pane. Only the terminal's own sixteen colours are used, so that light and dark
//! themes both work, and nothing is shown by colour alone.

mod bars;
mod overlays;
mod query;
mod results;
mod welcome;
mod why;

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType};

use super::app::App;
use super::keys::Focus;
use crate::text::printable;

const SURFACE: Color = Color::Blue;
const CONTEXT: Color = Color::Magenta;
/// From this width the Why pane stands beside the results, and below it under them.
const WIDE: u16 = 124;

pub fn draw(frame: &mut Frame, app: &mut App) {
    let area = frame.area();
    app.view.why_area = Default::default();
    if area.width < 40 || area.height < 10 {
        return frame.render_widget(Line::from("surfcon needs 40×10"), area);
    }
    let rows = [
        Constraint::Length(1),
        Constraint::Length(3),
        Constraint::Fill(1),
        Constraint::Length(1),
        Constraint::Length(1),
    ];
    let [header, query, body, status, hints] = Layout::vertical(rows).areas(area);
    bars::header(frame, header, app);
    query::draw(frame, query, app);
    match &app.found {
        None => welcome::draw(frame, body, app),
        Some(found) => {
            app.view.number = found.standings.number;
            if app.zoomed {
                why::draw(frame, body, app);
            } else if body.height < 14 || app.terms == 0 {
                results::draw(frame, body, app);
            } else {
                let beside =
                    Layout::horizontal([Constraint::Length((area.width * 2 / 5).max(56)), Constraint::Fill(1)]);
                let above = Layout::vertical([Constraint::Length((body.height * 2 / 5).max(8)), Constraint::Fill(1)]);
                let [results, why] = if area.width >= WIDE { beside } else { above }.areas(body);
                results::draw(frame, results, app);
                why::draw(frame, why, app);
            }
        }
    }
    bars::status(frame, status, app);
    bars::hints(frame, hints, app);
    match (app.focus(), &app.picker) {
        (Focus::Help, _) => overlays::help(frame),
        (_, Some(picker)) => overlays::picker(frame, picker),
        _ => {}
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
