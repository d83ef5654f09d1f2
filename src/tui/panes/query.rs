use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{Padding, Paragraph};
use unicode_width::UnicodeWidthStr;

use super::{fraction, pane};
use crate::text::{clip, printable, thousands};
use crate::tui::app::App;
use crate::tui::keys::Focus;

/// Below this, the likeliest concept is more likely wrong than right.
const LIKELY: f32 = 0.5;

pub fn draw(frame: &mut Frame, area: Rect, app: &App) {
    let (focused, completions) = (app.focus() == Focus::Search, app.completions());
    let mut block = pane("Query", focused).padding(Padding::horizontal(1));
    let inner = block.inner(area);
    if focused && !completions.is_empty() {
        let offer = clip(&format!("tab: {}", completions.join(" · ")), usize::from(inner.width) - 2);
        block = block.title_bottom(format!(" {} ", offer.trim_end()).dim());
    }
    let scroll = app.input.visual_scroll(usize::from(inner.width) - 1);
    frame.render_widget(
        Paragraph::new(printable(app.input.value()).bold()).scroll((0, scroll as u16)).block(block),
        area,
    );
    let (about, room) = (about(app), usize::from(inner.width).saturating_sub(app.input.value().width() + 3));
    frame.render_widget(Line::from(clip(&about, about.width().min(room))).right_aligned(), inner);
    if focused {
        frame.set_cursor_position((inner.x + app.input.visual_cursor().saturating_sub(scroll) as u16, inner.y));
    }
}

/// The query's place in the graph and in the KB.
fn about(app: &App) -> String {
    let Some(found) = &app.found else { return String::new() };
    let in_graph =
        found.count.map_or_else(|| "not in graph".to_owned(), |count| format!("seen {}×", thousands(count as usize)));
    let in_kb = match (&found.standings.concepts[..], app.links.as_deref().and_then(<[_]>::first)) {
        ([concept], _) => concept.to_string(),
        ([], Some(link)) if link.scores.score >= LIKELY => {
            format!("likely ({}) {}", fraction(link.scores.score, 2), link.concept)
        }
        ([], _) => "not in KB".to_owned(),
        (several, _) => format!("names {} concepts", several.len()),
    };
    format!("{in_graph} · {in_kb}")
}
