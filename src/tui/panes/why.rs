use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Padding, Paragraph};

use super::{CONTEXT, SURFACE, bar, fraction, pane};
use crate::rank::{Context, Explanation, Share, Side};
use crate::text::{clip, shade};
use crate::tui::app::Why;

/// Below this width the pane leaves out the sum, the signals' names and the contexts' figures.
const NARROW: usize = 60;

pub fn draw(frame: &mut Frame, area: Rect, state: &mut Why) {
    state.area = area;
    let Some(why) = &state.shown else { return frame.render_widget(pane("Why", false), area) };
    let block = pane(&format!("Why: {} ↔ {}", why.query, why.candidate), state.zoomed).padding(Padding::horizontal(1));
    let inner = block.inner(area);
    let (width, height) = (usize::from(inner.width), usize::from(inner.height));
    // A small pane leaves the lesser shares for the end, so that the contexts are in view too.
    let (major, minor) = why.shares.split_at(if state.zoomed {
        why.shares.len()
    } else {
        (height / 4).clamp(2, 8).min(why.shares.len())
    });
    let gap = (height > 14).then(Line::default);
    let mut lines = vec![sum(why, width)];
    lines.extend(major.iter().map(|share| signal(share, width)).chain(gap.clone()));
    lines.push(list("shared n-grams", &why.shared_ngrams, width));
    lines.extend(gap.iter().map(|_| list("shared neighbours", &why.shared_neighbours, width)).chain(gap.clone()));
    lines.extend(contexts(why, width));
    lines.push(Line::default());
    lines.extend(minor.iter().map(|share| signal(share, width)));
    lines.extend(gap.is_none().then(|| list("shared neighbours", &why.shared_neighbours, width)));
    state.scroll = state.scroll.min(lines.len().saturating_sub(height));
    let more = if state.scroll + height < lines.len() { " pgdn: more " } else { "" };
    frame.render_widget(
        Paragraph::new(lines.split_off(state.scroll)).block(block.title_bottom(Line::from(more).right_aligned())),
        area,
    );
}

fn sum(why: &Explanation, width: usize) -> Line<'static> {
    let scores = why.scores;
    let [score, sum, rest, surface, gamma, context] =
        [scores.score, scores.sum(), 1.0 - scores.gamma, scores.surface, scores.gamma, scores.context]
            .map(|value| fraction(value, 2));
    if width < NARROW {
        return Line::from(vec![
            format!("pair {score}  ").bold(),
            format!("surface {surface}  ").fg(SURFACE),
            format!("context {context}").fg(CONTEXT),
        ]);
    }
    Line::from(vec![
        format!("score {score}").bold(),
        format!(" from sum {sum} = {rest} × ").into(),
        format!("surface {surface}").fg(SURFACE),
        format!(" + {gamma} × ").into(),
        format!("context {context}").fg(CONTEXT),
    ])
}

fn signal(share: &Share, width: usize) -> Line<'static> {
    let (side, colour) = if share.side == Side::Surface { ("surface ", SURFACE) } else { ("context ", CONTEXT) };
    let amount = format!("{}{} ", if share.share < 0.0 { '-' } else { '+' }, fraction(share.share.abs(), 2));
    let amount = if share.share < 0.0 { amount.red() } else { amount.green() };
    if width < NARROW {
        return Line::from(vec![amount, clip(&share.reading, width.saturating_sub(5)).fg(colour)]);
    }
    Line::from(vec![
        amount,
        side.fg(colour),
        clip(share.signal, 14).dim(),
        clip(&share.reading, width.saturating_sub(27)).into(),
    ])
}

fn list(label: &str, items: &[String], width: usize) -> Line<'static> {
    let items = if items.is_empty() { "none".to_owned() } else { items.join(" · ") };
    Line::from(vec![format!("{label}: ").dim(), clip(&items, width.saturating_sub(label.len() + 2)).into()])
}

/// Both terms' predicted contexts, most attended first. The heat map's row is the query's context on
/// that line, and its columns are the candidate's contexts from the top.
fn contexts(why: &Explanation, width: usize) -> Vec<Line<'static>> {
    const NUMBERS: usize = 14;
    if width < NARROW {
        let terms = |contexts: &[Context]| Vec::from_iter(contexts.iter().map(|context| context.term.clone()));
        return vec![
            list("contexts", &terms(&why.query_contexts), width),
            list("its own", &terms(&why.candidate_contexts), width),
        ];
    }
    let heat = (width / 6).max(width.saturating_sub(90)).min(why.candidate_contexts.len().max(8));
    let term = ((width - heat) / 2).saturating_sub(NUMBERS).max(4);
    let most =
        why.query_contexts.iter().chain(&why.candidate_contexts).fold(0.0, |most, context| context.attention.max(most));
    let side = |context: &Context| -> [Span<'static>; 3] {
        let numbers = format!(
            "{} {} {}",
            clip(&context.term, term),
            fraction(context.probability, 3),
            fraction(context.attention, 3)
        );
        [numbers.into(), bar(context.attention / most, 3).fg(CONTEXT), " ".into()]
    };
    let titles = ["query context", "its context"].map(|title| format!("{}    p attn    ", clip(title, term)));
    let rows = why.query_contexts.iter().zip(&why.candidate_contexts).zip(&why.matches).map(
        |((of_query, of_candidate), matches)| {
            let cells: String = matches.iter().take(heat).map(|&value| shade(value)).collect();
            side(of_query).into_iter().chain(side(of_candidate)).chain([cells.cyan()]).collect()
        },
    );
    [Line::from(titles.concat() + "match map").dim()].into_iter().chain(rows).collect()
}
