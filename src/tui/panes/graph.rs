//! A term as a hub with spokes to its neighbours; a pair as two hubs, with the neighbours that they share between them.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;
use ratatui::widgets::canvas::{self, Canvas};

use super::{CONTEXT, SURFACE, bar, pane};
use crate::project::Neighbour;
use crate::text::{clip, printable};
use crate::tui::screens::Graph;

/// With more spokes, they run together.
const MOST_ROWS: usize = 16;

pub fn draw(frame: &mut Frame, area: Rect, graph: &mut Graph) {
    let Some(around) = &graph.around else {
        return frame.render_widget(
            Paragraph::new(" Type a term on the Explore screen, and come back.").block(pane("Graph", true)),
            area,
        );
    };
    let note = if around.is_predicted {
        " not in the graph: predicted contexts stand in "
    } else {
        " bars: how far above chance, and how often "
    };
    let block = pane("Graph", true).title_bottom(Line::from(note).right_aligned());
    let [names, body] = Layout::vertical([Constraint::Length(2), Constraint::Fill(1)]).areas(block.inner(area));
    frame.render_widget(block, area);
    let hubs: Vec<&String> = [&around.term].into_iter().chain(&around.other).collect();
    let widths = (0..2 * hubs.len() + 1).map(|at| {
        if at % 2 == 0 { Constraint::Fill(1) } else { Constraint::Length(body.width / (4 * hubs.len() as u16)) }
    });
    let areas = Layout::horizontal(widths).split(body);
    let (height, room) = (usize::from(body.height), usize::from(body.height).min(MOST_ROWS));
    // Each column is centred on the hubs.
    let rows = |column: usize| {
        let shown = graph.columns[column].len().min(room);
        (height - shown) / 2..(height + shown) / 2
    };
    for ((hub, name), half) in
        hubs.iter().enumerate().zip(&*Layout::horizontal(hubs.iter().map(|_| Constraint::Fill(1))).split(names))
    {
        frame.render_widget(Line::from(format!("● {}", printable(name))).bold().centered(), *half);
        let spokes = |context: &mut canvas::Context| {
            for (column, x) in [(hub, 0.0), (hub + 1, 1.0)] {
                let color = if hubs.len() == 2 && column == 1 { CONTEXT } else { SURFACE };
                let ends = rows(column);
                ends.for_each(|row| {
                    context.draw(&canvas::Line::new(0.5, 0.5, x, 1.0 - (row as f64 + 0.5) / height as f64, color))
                });
            }
            context.print(0.5, 0.5, "●".bold());
        };
        frame.render_widget(
            Canvas::default().x_bounds([0.0, 1.0]).y_bounds([0.0, 1.0]).paint(spokes),
            areas[2 * hub + 1],
        );
    }
    for (column, neighbours) in graph.columns.iter().enumerate() {
        let area = areas[2 * column];
        let line = |(row, neighbour): (usize, &Neighbour)| {
            let term =
                Span::from(clip(&neighbour.term, usize::from(area.width).saturating_sub(5)).trim_end().to_owned());
            let is_selected = (column, row) == (graph.column, graph.row);
            let (mark, term) = if is_selected { ("▶", term.reversed()) } else { (" ", term) };
            let strength = bar(neighbour.strength, 3).fg(CONTEXT);
            if column == 0 {
                Line::from(vec![mark.into(), term, " ".into(), strength]).right_aligned()
            } else {
                Line::from(vec![" ".into(), strength, mark.into(), term])
            }
        };
        let lines = std::iter::repeat_n(Line::default(), rows(column).start)
            .chain(neighbours.iter().enumerate().take(room).map(line));
        frame.render_widget(Paragraph::new(lines.collect::<Vec<_>>()), area);
        let heading = ["its own", "shared", "its own"].get(column).filter(|_| hubs.len() == 2).unwrap_or(&"");
        frame.render_widget(Line::from(*heading).dim().centered(), Rect { y: names.y + 1, height: 1, ..area });
    }
    graph.room = room;
}
