//! Types and decides in the UI, with its real workers, and draws every frame.

use std::time::{Duration, Instant};

use anyhow::Result;
use crossterm::event::{Event, KeyCode};
use ratatui::backend::CrosstermBackend;
use ratatui::layout::Rect;
use ratatui::{Terminal, TerminalOptions, Viewport};
use surfcon::model::DeviceChoice;
use surfcon::project::Project;
use surfcon::tui::{Opening, Session};

/// Terms that are typed, letter by letter. Each prefix is a query, most of them outside the graph.
const TYPED: usize = 100;

pub fn time(folder: Option<&str>) -> Result<()> {
    let (started, scratch) = (Instant::now(), tempfile::tempdir()?);
    let project =
        folder.map_or_else(Project::demo, |folder| Project::open(folder.as_ref()))?.with_decisions_in(scratch.path());
    let terms: Vec<String> =
        fastrand::Rng::with_seed(0).choose_multiple(project.terms.texts().iter().map(str::to_owned), 10 * TYPED);

    let options = TerminalOptions { viewport: Viewport::Fixed(Rect::new(0, 0, 132, 40)) };
    let mut terminal = Terminal::with_options(CrosstermBackend::new(std::io::sink()), options)?;
    let mut session = Session::start(project.clone(), DeviceChoice::Cpu, "bench", Opening::Explore);
    // The times until the results are drawn, and until the Why pane and the likely concept are too.
    let mut press = |key: KeyCode| -> Result<[Duration; 2]> {
        let pressed = Instant::now();
        session.send(Event::Key(key.into()));
        let mut results = None;
        loop {
            session.wait()?;
            terminal.draw(|frame| session.draw(frame))?;
            results = results.or(session.has_results().then(|| pressed.elapsed()));
            if let (true, Some(results)) = (session.is_idle(), results) {
                return Ok([results, pressed.elapsed()]);
            }
        }
    };
    let waited = started.elapsed();
    println!("start to first results: {:.0?}", waited + press(KeyCode::Char('a'))?[0]);
    let (mut typing, mut deciding) = (Vec::new(), Vec::new());
    for term in &terms[..TYPED.min(terms.len())] {
        press(KeyCode::Esc)?;
        press(KeyCode::Esc)?;
        for letter in term.chars() {
            typing.push(press(KeyCode::Char(letter))?);
        }
        press(KeyCode::Enter)?;
        deciding.push(press(KeyCode::Char('r'))?[1]);
        press(KeyCode::Esc)?;
    }
    report("keystroke to results", typing.iter().map(|times| times[0]).collect());
    report("keystroke to whole screen", typing.iter().map(|times| times[1]).collect());
    report("decision saved and drawn", deciding);

    let started = Instant::now();
    let mut session = Session::start(project.clone(), DeviceChoice::Cpu, "bench", Opening::Explore);
    let mut press = |key: KeyCode| -> Result<Duration> {
        let pressed = Instant::now();
        session.send(Event::Key(key.into()));
        while {
            session.wait()?;
            terminal.draw(|frame| session.draw(frame))?;
            !session.is_idle()
        } {}
        Ok(pressed.elapsed())
    };
    press(KeyCode::F(2))?;
    println!("start to the queue, with its Why pane: {:.0?}", started.elapsed());
    let verdicts = "aara".chars().cycle().take(10 * TYPED).map(|key| press(KeyCode::Char(key)));
    report("queue decision saved, learned from and drawn", verdicts.collect::<Result<_>>()?);
    Ok(())
}

fn report(what: &str, mut times: Vec<Duration>) {
    times.sort();
    println!(
        "{what}: median {:.1?}, p99 {:.1?} over {}",
        times[times.len() / 2],
        times[times.len() * 99 / 100],
        times.len()
    );
}
