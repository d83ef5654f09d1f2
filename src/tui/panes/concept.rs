use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{Padding, Paragraph, Wrap};

use super::{fraction, pane};
use crate::curate::queue::Offer;
use crate::kb::{Kb, Scope};
use crate::text::clip;

/// The first offer's concept, and the term's other offers. Each part gets its share of the rows.
pub fn draw(frame: &mut Frame, area: Rect, kb: &Kb, offers: &[Offer]) {
    let Some((offer, concept)) = offers.first().and_then(|offer| Some((offer, kb.find(&offer.concept.id)?))) else {
        return frame.render_widget(pane("Concept", false), area);
    };
    let block = pane(&offer.concept.to_string(), false).padding(Padding::horizontal(1));
    let inner = block.inner(area);
    let synonym = |name: u32| match kb.scope(name) {
        Scope::Exact => kb.name(name).to_owned(),
        scope => format!("{} ({})", kb.name(name), scope.as_str()),
    };
    let list = |items: Vec<String>| items.join(" · ");
    let mut parts = vec![
        ("under: ", list(kb.parents(concept).iter().map(|&parent| kb.label(parent).to_owned()).collect())),
        (
            "or: ",
            list(
                offers[1..]
                    .iter()
                    .map(|other| format!("{} {}", other.concept.label, fraction(other.scores[0], 2)))
                    .collect(),
            ),
        ),
        (
            "synonyms: ",
            Some(list(kb.names_of(concept).skip(1).take(200).map(synonym).collect()))
                .filter(|names| !names.is_empty())
                .unwrap_or("none".to_owned()),
        ),
        ("", kb.definition(concept).to_owned()),
    ];
    parts.retain(|(_, text)| !text.is_empty());
    let (mut rows_left, width, count) = (usize::from(inner.height), usize::from(inner.width).max(12), parts.len());
    let fit = |(at, (label, text)): (usize, (&'static str, String))| {
        // Wrapping wastes some of each row but the last.
        let (length, per_row) = (label.len() + text.chars().count(), width - 6);
        let rows = if label == "or: " { 1 } else { (rows_left / (count - at)).max(1) }
            .min(length.saturating_sub(6).div_ceil(per_row).max(1));
        rows_left = rows_left.saturating_sub(rows);
        Line::from(vec![
            label.dim(),
            clip(&text, (rows * per_row + 6).saturating_sub(label.len())).trim_end().to_owned().into(),
        ])
    };
    let mut lines: Vec<Line> = parts.into_iter().enumerate().map(fit).collect();
    lines.sort_by_key(|line| {
        ["", "under: ", "synonyms: ", "or: "].iter().position(|&label| line.spans[0].content == label)
    });
    frame.render_widget(Paragraph::new(lines).wrap(Wrap { trim: true }).block(block), area);
}
