//! Owns the terminal's modes, and undoes them on every way out: a return, an error, a panic or a signal.

use std::io::{Stdout, stdout};
use std::sync::mpsc::Sender;

use anyhow::{Result, anyhow};
use crossterm::event::{self, DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture};
use crossterm::terminal::{EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode};
use crossterm::{cursor, execute};
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;

use super::Message;

pub struct Screen {
    /// Never dropped: its own clean-up panics when the terminal has gone away, and `restore` does the same work.
    pub terminal: std::mem::ManuallyDrop<Terminal<CrosstermBackend<Stdout>>>,
    mouse: bool,
}

impl Screen {
    /// From here on, input, signals and other threads' panics arrive as messages.
    pub fn enter(messages: &Sender<Message>) -> Result<Self> {
        let screen = Self {
            terminal: std::mem::ManuallyDrop::new(Terminal::new(CrosstermBackend::new(stdout()))?),
            mouse: true,
        };
        let (ui, report, outbox) = (std::thread::current().id(), std::panic::take_hook(), messages.clone());
        std::panic::set_hook(Box::new(move |panic| {
            if std::thread::current().id() == ui {
                restore();
                report(panic);
            } else {
                _ = outbox.send(Message::Failed(anyhow!("a worker {panic}")));
            }
        }));
        #[cfg(unix)]
        {
            use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
            let (mut signals, outbox) =
                (signal_hook::iterator::Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM])?, messages.clone());
            std::thread::spawn(move || {
                signals.forever().try_for_each(|signal| outbox.send(Message::Stop(128 + signal as u8)).ok())
            });
        }
        screen.take_over()?;
        let outbox = messages.clone();
        std::thread::spawn(move || {
            let mut events = std::iter::repeat_with(event::read);
            events.try_for_each(|event| {
                outbox.send(event.map_or_else(|error| Message::Failed(error.into()), Message::Input)).ok()
            })
        });
        Ok(screen)
    }

    fn take_over(&self) -> Result<()> {
        enable_raw_mode()?;
        execute!(stdout(), EnterAlternateScreen, EnableBracketedPaste)?;
        self.apply_mouse()
    }

    fn apply_mouse(&self) -> Result<()> {
        Ok(if self.mouse { execute!(stdout(), EnableMouseCapture) } else { execute!(stdout(), DisableMouseCapture) }?)
    }

    /// With the mouse released, the terminal's own text selection works.
    pub fn toggle_mouse(&mut self) -> Result<()> {
        self.mouse = !self.mouse;
        self.apply_mouse()
    }

    /// Stops the process as Ctrl-Z does, and returns when it is continued.
    pub fn suspend(&mut self) -> Result<()> {
        restore();
        #[cfg(unix)]
        signal_hook::low_level::raise(signal_hook::consts::SIGTSTP)?;
        self.take_over()?;
        let area = self.terminal.size()?.into();
        Ok(self.terminal.resize(area)?)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            restore();
        }
    }
}

fn restore() {
    _ = execute!(stdout(), DisableMouseCapture, DisableBracketedPaste, LeaveAlternateScreen, cursor::Show);
    _ = disable_raw_mode();
}
