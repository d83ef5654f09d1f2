use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::Padding;
use unicode_width::UnicodeWidthStr;

use super::{fraction, input, origin, pane};
use crate::curate::queue::LIKELY;
use crate::text::{clip, thousands};
use crate::tui::app::App;
use crate::tui::keys::Focus;

pub fn draw(frame: &mut Frame, area: Rect, app: &App) {
    let (focused, completions) = (app.focus() == Focus::Search, app.explore.completions());
    let mut block = pane("Query", focused).padding(Padding::horizontal(1));
    let inner = block.inner(area);
    if focused && !completions.is_empty() {
        let offer = clip(&format!("tab: {}", completions.join(" · ")), usize::from(inner.width) - 2);
        block = block.title_bottom(format!(" {} ", offer.trim_end()).dim());
    }
    frame.render_widget(block, area);
    input(frame, inner, &app.explore.input, focused);
    let (about, room) = (about(app), usize::from(inner.width).saturating_sub(app.explore.input.value().width() + 3));
    frame.render_widget(Line::from(clip(&about, about.width().min(room))).right_aligned(), inner);
}

/// The query's place in the graph and in the KB.
fn about(app: &App) -> String {
    let Some(found) = &app.explore.found else { return String::new() };
    let in_graph =
        found.count.map_or_else(|| "not in graph".to_owned(), |count| format!("seen {}×", thousands(count as usize)));
    let in_kb = match (&found.standings.concepts[..], app.explore.links.as_deref().and_then(<[_]>::first)) {
        ([concept], _) => concept.to_string(),
        ([], Some(link)) if link.scores.score >= LIKELY => {
            format!("likely ({}) {}", fraction(link.scores.score, 2), link.concept)
        }
        ([], _) => "not in KB".to_owned(),
        (several, _) => format!("names {} concepts", several.len()),
    };
    format!("{in_graph}{} · {in_kb}", origin(found.origins[0]))
}
