//! The lines above and below the panes.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::Line;

use crate::curate::{Standing, Tally, Target};
use crate::text::{clip, printable, thousands};
use crate::tui::app::{App, Notice};
use crate::tui::keys;

pub fn header(frame: &mut Frame, area: Rect, app: &App) {
    let about = format!(
        " · {} · {} terms · {}",
        printable(&app.title),
        thousands(app.terms),
        app.device.as_deref().unwrap_or("loading…")
    );
    frame.render_widget(Line::from(vec![" surfcon".bold(), about.into()]), area);
    let Tally { accepted, rejected, unsure } = app.tally;
    frame.render_widget(
        Line::from(vec![
            format!(" {accepted} ✓").green(),
            format!("  {rejected} ✗").red(),
            format!("  {unsure} ? ").into(),
        ])
        .right_aligned(),
        area,
    );
}

/// What the last key did, and what a verdict on the selected row would mean.
pub fn status(frame: &mut Frame, area: Rect, app: &App) {
    let meaning = app.row().map(|(_, standing)| match standing {
        Standing::Same(concept) => format!("= both name {concept}"),
        Standing::Decided(decision) => decision.to_string(),
        Standing::Open(targets) => match &targets[..] {
            [target @ Target::Mapping { .. }] => format!("≠ accept proposes a {target}"),
            [target] => format!("accept: {target}"),
            several => format!("accept: pick one of {} concepts", several.len()),
        },
    });
    frame.render_widget(Line::from(clip(&format!(" {}", meaning.unwrap_or_default()), area.width.into())), area);
}

/// A notice takes the place of the hints until the next key.
pub fn hints(frame: &mut Frame, area: Rect, app: &App) {
    let fitted = |text: &str| clip(&format!(" {text}"), area.width.into()).bold();
    let line = match &app.notice {
        Some(Notice::Done(text)) => fitted(text).green().into(),
        Some(Notice::Problem(text)) => fitted(text).red().into(),
        None => {
            let hinted = keys::bindings(app.focus()).filter(|binding| !binding.hint.is_empty());
            hinted
                .flat_map(|binding| [format!(" {}", binding.shown).bold(), format!(" {} ", binding.hint).dim()])
                .collect::<Line>()
        }
    };
    frame.render_widget(line, area);
}
