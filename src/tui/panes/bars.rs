//! The lines above and below the panes.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use super::origin;
use crate::curate::{Details, Standing, Tally, Target};
use crate::text::{clip, printable, thousands};
use crate::tui::app::{App, Notice};
use crate::tui::keys;
use crate::tui::screens::Screen;

pub fn header(frame: &mut Frame, area: Rect, app: &App) {
    let Tally { accepted, rejected, unsure } = app.tally;
    let tab = |screen: Screen| {
        if screen == app.screen { format!("[{screen:?}]").bold() } else { format!(" {screen:?} ").dim() }
    };
    let tabs = Screen::ALL.into_iter().filter(|&screen| area.width >= 70 || screen == app.screen).map(tab);
    let right = Line::from_iter(tabs.chain([
        format!(" {accepted} ✓").green(),
        format!(" {rejected} ✗").red(),
        format!(" {unsure} ? ").into(),
    ]));
    let (mut about, room) = (String::new(), usize::from(area.width).saturating_sub(right.width() + 9));
    for part in [
        printable(&app.title),
        app.device.clone().unwrap_or("loading…".to_owned()),
        format!("{} terms", thousands(app.terms)),
    ] {
        about.extend((about.width() + part.width() + 3 <= room).then(|| format!(" · {part}")));
    }
    frame.render_widget(Line::from(vec![" surfcon".bold(), about.into()]), area);
    frame.render_widget(right.right_aligned(), area);
}

fn meaning(standing: &Standing, details: &Details) -> String {
    match (standing, standing.targets()) {
        (Standing::Same(concept), _) => format!("= both name {concept}"),
        (Standing::Decided(decision), _) => decision.to_string(),
        (_, [target @ Target::Mapping { .. }]) => format!("≠ accept proposes a {target}"),
        (_, [Target::Alone { .. }]) => "c chooses a concept, N asks for a new one, and x drops the term".to_owned(),
        (_, [target]) => {
            let extras = [&details.kind].into_iter().chain(&details.sources).filter(|extra| !extra.is_empty());
            format!("accept: {target}{}", extras.map(|extra| format!(" · {extra}")).collect::<String>())
        }
        (_, several) => format!("accept: pick one of {} concepts", several.len()),
    }
}

/// What a verdict on the selected row would mean.
pub fn status(frame: &mut Frame, area: Rect, app: &App) {
    let (explore, queue) = (&app.explore, &app.queue);
    let text = match app.screen {
        Screen::Explore => explore.row().zip(explore.found.as_ref()).map(|((_, standing), found)| {
            meaning(standing, &explore.details(&app.kb)) + &origin(found.origins[explore.selected + 1])
        }),
        Screen::Queue if !queue.marked.is_empty() => {
            Some(format!("a verdict goes to the {} selected rows, and esc lets them go", queue.marked.len()))
        }
        Screen::Queue => queue.entry().map(|entry| match &entry.cautions[..] {
            [] => meaning(&entry.standing, &queue.details(entry, queue.cites)),
            cautions => format!("! {}", cautions.join("; ")),
        }),
        Screen::Graph => app.graph.selected().map(|neighbour| match neighbour.together {
            0 => neighbour.term.clone(),
            times => format!("{}: seen together {}×", neighbour.term, thousands(times as usize)),
        }),
        Screen::Log => app.log.row().map(|(decision, _)| decision.to_string()),
    };
    frame.render_widget(Line::from(clip(&format!(" {}", text.unwrap_or_default()), area.width.into())), area);
}

/// A notice takes the place of the hints until the next key.
pub fn hints(frame: &mut Frame, area: Rect, app: &App) {
    let fitted = |text: &str| clip(&format!(" {text}"), area.width.into()).bold();
    let line = match &app.notice {
        Some(Notice::Done(text)) => fitted(text).green().into(),
        Some(Notice::Problem(text)) => fitted(text).red().into(),
        None => {
            let mut hinted: Vec<_> = keys::bindings(app.focus()).filter(|binding| !binding.hint.is_empty()).collect();
            // The last two, which lead to the help and out, always stay.
            while hinted.len() > 2
                && hinted.iter().map(|binding| binding.shown.width() + binding.hint.width() + 3).sum::<usize>()
                    > usize::from(area.width) + 1
            {
                hinted.remove(hinted.len() - 3);
            }
            hinted
                .iter()
                .flat_map(|binding| [format!(" {}", binding.shown).bold(), format!(" {} ", binding.hint).dim()])
                .collect::<Line>()
        }
    };
    frame.render_widget(line, area);
}
