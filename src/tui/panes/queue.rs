use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Padding, Paragraph, Wrap};

use super::{WIDE, bar, concept, fraction, mark, pane, scrolled, why};
use crate::count::Example;
use crate::curate::queue::{Counts, Filter};
use crate::text::{clip, printable, thousands};
use crate::tui::app::App;
use crate::tui::messages::Entry;
use crate::tui::overlay::{LOOKS, looks};
use crate::tui::screens::Queue;

/// The cells of a row that are neither its term nor its concept.
const FIXED: usize = 30;

pub fn draw(frame: &mut Frame, area: Rect, app: &mut App) {
    app.queue.is_drawn = !app.queue.entries.is_empty();
    if app.why.zoomed {
        return why::draw(frame, area, &mut app.why);
    }
    if area.height < 16 || app.queue.entries.is_empty() {
        return list(frame, area, &mut app.queue, app.device.is_some());
    }
    let [top, bottom] =
        Layout::vertical([Constraint::Fill(1), Constraint::Length((area.height * 9 / 20).min(22))]).areas(area);
    let sentences = if app.has_examples { 1 } else { 0 };
    let beside = Layout::horizontal([Constraint::Fill(1), Constraint::Length(sentences * area.width * 7 / 20)]);
    let below = Layout::vertical([Constraint::Fill(1), Constraint::Length(sentences * (top.height * 2 / 5).min(8))]);
    let [rows, text] = if area.width >= WIDE { beside } else { below }.areas(top);
    let [card, reasons] =
        Layout::horizontal([Constraint::Percentage(if area.width >= WIDE { 40 } else { 46 }), Constraint::Fill(1)])
            .areas(bottom);
    list(frame, rows, &mut app.queue, true);
    examples(frame, text, &app.queue);
    concept::draw(frame, card, &app.kb, app.queue.entry().map_or(&[], |entry| &entry.proposal.offers));
    why::draw(frame, reasons, &mut app.why);
}

fn title(filter: &Filter) -> String {
    let parts = [
        Some("Queue".to_owned()),
        (!filter.branch.is_empty()).then(|| format!("under {}", filter.branch)),
        (filter.least_score > 0.0).then(|| format!("from {}", fraction(filter.least_score, 2))),
        filter.most_resemblance.map(|_| format!("looks {}", LOOKS[looks(filter)].0)),
    ];
    parts
        .into_iter()
        .flatten()
        .chain(filter.origins.iter().map(|origin| origin.as_str().to_owned()))
        .collect::<Vec<_>>()
        .join(" · ")
}

fn list(frame: &mut Frame, area: Rect, queue: &mut Queue, is_loaded: bool) {
    let Counts { reviewed, all, left, likely } = queue.counts;
    let marked = if queue.marked.is_empty() { String::new() } else { format!(" {} selected ·", queue.marked.len()) };
    let share = bar(reviewed as f32 / (reviewed + likely).max(1) as f32, 8).replace(' ', "·");
    let [reviewed, all, left, likely] = [reviewed, all, left, likely].map(thousands);
    let progress = format!("{marked} {reviewed} of {all} reviewed {share} {likely} likely of {left} left ");
    let block = pane(&title(&queue.filter), true).title_bottom(Line::from(progress).right_aligned());
    if queue.entries.is_empty() {
        let why = if is_loaded { " No term is left to review here. f changes the filter." } else { " loading…" };
        return frame.render_widget(Paragraph::new(why).block(block), area);
    }
    let inner = block.inner(area);
    let free = usize::from(inner.width).saturating_sub(FIXED).max(16);
    let (term, concept) = (free * 9 / 20, free - free * 9 / 20);
    let header =
        Line::from(format!("    {} {} score  count origin", clip("term", term), clip("concept", concept - 1))).dim();
    let row = |at: usize, Entry { proposal, standing, cautions, .. }: &Entry| {
        let (offer, text) = (proposal.offers.first(), Span::from(clip(&proposal.term, term)));
        let origin = if proposal.origin.is_discovered() {
            format!("{} {}", clip(proposal.origin.as_str(), 7), fraction(proposal.confidence, 2))
        } else {
            proposal.origin.as_str().to_owned()
        };
        Line::from(vec![
            if at == queue.selected { "▶" } else { " " }.into(),
            if queue.marked.contains(&at) { "●" } else { " " }.cyan(),
            if cautions.is_empty() { mark(standing) } else { "! ".yellow().bold() },
            if at == queue.selected { text.reversed() } else { text },
            format!(" {}", clip(offer.map_or("(none)", |offer| &offer.concept.label), concept)).into(),
            format!("  {}", fraction(offer.map_or(0.0, |offer| offer.scores[0]), 2)).bold(),
            format!(" {:>6} {origin}", thousands(proposal.count as usize)).dim(),
        ])
    };
    let mut first_row = queue.first_row;
    let shown = scrolled(&mut first_row, queue.selected, inner.height, queue.entries.len());
    let lines: Vec<_> = [header].into_iter().chain(shown.map(|at| row(at, &queue.entries[at]))).collect();
    frame.render_widget(Paragraph::new(lines).block(block), area);
    queue.first_row = first_row;
}

fn examples(frame: &mut Frame, area: Rect, queue: &Queue) {
    let block =
        pane(if queue.cites { "In the text, cited" } else { "In the text" }, false).padding(Padding::horizontal(1));
    let inner = block.inner(area);
    let (width, rows_each) = (usize::from(inner.width), (usize::from(inner.height) / 3).max(1));
    let line = |example: &Example| {
        let ([before, term, after], source) = (
            example.parts.each_ref().map(|part| printable(part)),
            example.source().map_or_else(String::new, |source| source + " "),
        );
        // Wrapping wastes some of each row.
        let room = (width * rows_each - if rows_each > 1 { width.min(8) * rows_each } else { 0 })
            .saturating_sub(source.len() + term.chars().count());
        let (length, lead) = (before.chars().count(), (room / 2).max(room.saturating_sub(after.chars().count())));
        let before: String = if length > lead {
            ['…'].into_iter().chain(before.chars().skip(length - lead + 1)).collect()
        } else {
            before
        };
        let after = clip(&after, room.saturating_sub(before.chars().count())).trim_end().to_owned();
        Line::from(vec![source.dim(), before.into(), term.bold().underlined(), after.into()])
    };
    let lines = match queue.entry().and_then(|entry| queue.examples_of(entry)) {
        Some(Ok(examples)) => examples.iter().map(line).collect(),
        Some(Err(cause)) => vec![Line::from(printable(cause)).dim()],
        None => Vec::new(),
    };
    frame.render_widget(Paragraph::new(lines).wrap(Wrap { trim: true }).block(block), area);
}
