use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;

use super::{CONTEXT, SURFACE, bar, fraction, mark, pane, scrolled};
use crate::text::{clip, thousands};
use crate::tui::app::App;
use crate::tui::keys::Focus;

/// The cells of a row that are not its term.
const FIXED: usize = 36;

pub fn draw(frame: &mut Frame, area: Rect, app: &mut App) {
    let Some(found) = &app.explore.found else { return };
    if app.terms == 0 {
        return concepts(frame, area, app);
    }
    let position = format!(" {}/{} ", (app.explore.selected + 1).min(found.suggestions.len()), found.suggestions.len());
    let block = pane("Synonyms", app.focus() == Focus::Review).title_bottom(Line::from(position).right_aligned());
    let inner = block.inner(area);
    let width = usize::from(inner.width).saturating_sub(FIXED).max(12);
    let shown = scrolled(&mut app.explore.first_row, app.explore.selected, inner.height, found.suggestions.len());
    let header = Line::from(format!("    {} score surface  context    count", clip("term", width - 1))).dim();
    let rows = found.suggestions.iter().zip(&found.standings.rows).enumerate().skip(shown.start).take(shown.len()).map(
        |(at, (row, standing))| {
            let (term, selected) = (Span::from(clip(&row.term, width)), at == app.explore.selected);
            Line::from(vec![
                if selected { "▶ " } else { "  " }.into(),
                mark(standing),
                if selected { term.reversed() } else { term },
                format!("  {} ", fraction(row.scores.score, 2)).bold(),
                bar(row.scores.surface, 4).fg(SURFACE),
                format!(" {} ", fraction(row.scores.surface, 2)).into(),
                bar(row.scores.context, 4).fg(CONTEXT),
                format!(" {}", fraction(row.scores.context, 2)).into(),
                format!(" {:>7}", thousands(row.count as usize)).dim(),
            ])
        },
    );
    frame.render_widget(Paragraph::new([header].into_iter().chain(rows).collect::<Vec<_>>()).block(block), area);
}

/// A project without a graph has no terms to suggest, but it can still link.
fn concepts(frame: &mut Frame, area: Rect, app: &App) {
    let row = |link: &crate::project::Linked| {
        Line::from(clip(
            &format!(" {}  {}  ({})", fraction(link.scores.score, 2), link.concept, link.name),
            area.width.into(),
        ))
    };
    let rows: Vec<_> = app.explore.links.iter().flatten().map(row).collect();
    frame.render_widget(Paragraph::new(rows).block(pane("Concepts (there is no graph)", false)), area);
}
