use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Padding, Paragraph, Wrap};

use super::{fraction, pane, scrolled, verdict_mark};
use crate::curate::{Decision, Status, Target, Verdict};
use crate::text::{clip, printable};
use crate::tui::screens::Log;

/// The cells of a row that are neither its term nor its concept.
const FIXED: usize = 32;

pub fn draw(frame: &mut Frame, area: Rect, log: &mut Log) {
    let [rows, card] =
        Layout::vertical([Constraint::Fill(1), Constraint::Length(if area.height < 14 { 0 } else { 6 })]).areas(area);
    let (title, total) =
        (if log.words.is_empty() { "Log".to_owned() } else { format!("Log · {}", log.words) }, log.rows().len());
    let block = pane(&title, true)
        .title_bottom(Line::from(format!(" {}/{total} ", (log.selected + 1).min(total))).right_aligned());
    let inner = block.inner(rows);
    let width = usize::from(inner.width).saturating_sub(FIXED).max(16) / 2;
    let header =
        Line::from(format!("    {} {} as      status curator", clip("term", width), clip("concept", width))).dim();
    let shown = scrolled(&mut log.first_row, log.selected, inner.height, total);
    let row = |(at, (decision, status)): (usize, &(Decision, Status))| {
        let term = Span::from(clip(decision.spelling(), width));
        let object = if let Target::Alone { .. } = decision.target {
            format!("({})", decision.word())
        } else {
            decision.target.object_label().to_owned()
        };
        let is_scoped = decision.verdict == Verdict::Accept && decision.target.concept().is_some();
        Line::from(vec![
            if at == log.selected { "▶ " } else { "  " }.into(),
            verdict_mark(decision.verdict),
            if at == log.selected { term.reversed() } else { term },
            format!(" {} {:7} ", clip(&object, width), if is_scoped { decision.scope.as_str() } else { "" }).into(),
            match status {
                Status::Open => "       ".into(),
                Status::Done => "done   ".green(),
                Status::Orphan => "orphan ".yellow(),
            },
            printable(&decision.curator).dim(),
        ])
    };
    let lines: Vec<_> =
        [header].into_iter().chain(log.rows().enumerate().skip(shown.start).take(shown.len()).map(row)).collect();
    frame.render_widget(Paragraph::new(lines).block(block), rows);

    let lines = log.row().map_or_else(Vec::new, |(decision, _)| {
        let (details, scores) =
            (&decision.details, decision.scores.map(|scores| scores.map(|score| fraction(score, 2))));
        let scores = scores.map_or_else(String::new, |[score, surface, context]| {
            format!("{score} (surface {surface}, context {context})")
        });
        let facts = |facts: &[(&'static str, &str)]| {
            let given = facts.iter().filter(|(_, value)| !value.is_empty());
            Line::from_iter(given.flat_map(|&(label, value)| [label.dim(), format!(" {}  ", printable(value)).into()]))
        };
        vec![
            facts(&[("by", &decision.curator), ("at", &decision.time), ("score", &scores)]),
            facts(&[("type", &details.kind), ("source", &details.sources.join(", ")), ("comment", &details.comment)]),
        ]
    });
    frame.render_widget(
        Paragraph::new(lines).wrap(Wrap { trim: true }).block(pane("Decision", false).padding(Padding::horizontal(1))),
        card,
    );
}
