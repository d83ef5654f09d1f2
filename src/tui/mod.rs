//! The terminal UI. Input becomes an action, actions change the [`App`], and panes draw it.
//! All computing and saving happens on worker threads.

mod app;
mod form;
mod keys;
mod messages;
mod overlay;
mod panes;
mod screens;
mod terminal;
mod worker;

use std::process::ExitCode;
use std::sync::mpsc::{Receiver, Sender, channel};

use anyhow::Result;
use crossterm::event::Event;
use ratatui::Frame;

use self::app::{App, Effect};
use self::messages::{Reply, Request};
use self::terminal::Screen;
use crate::curate::queue::{Filter, Queue};
use crate::model::DeviceChoice;
use crate::project::Project;

enum Message {
    Input(Event),
    Reply(Reply),
    /// The process must end with this status.
    Stop(u8),
    Failed(anyhow::Error),
}

/// The screen that comes first.
pub enum Opening {
    Explore,
    /// The project's own queue, or one of a user's terms.
    Queue(Box<Queue>, Filter),
}

/// The UI with its workers, apart from any terminal.
pub struct Session {
    app: App,
    requests: Sender<Request>,
    inbox: Receiver<Message>,
    outbox: Sender<Message>,
}

impl Session {
    pub fn start(project: Project, device: DeviceChoice, curator: &str, opening: Opening) -> Self {
        let (outbox, inbox) = channel();
        let app = App::new(&project, &opening);
        let queue = if let Opening::Queue(queue, _) = opening { Some(*queue) } else { None };
        Self { requests: worker::spawn(project, device, curator.to_owned(), queue, outbox.clone()), app, inbox, outbox }
    }

    /// Queues an event as if the terminal had sent it.
    pub fn send(&self, event: Event) {
        _ = self.outbox.send(Message::Input(event));
    }

    pub fn draw(&mut self, frame: &mut Frame) {
        panes::draw(frame, &mut self.app);
    }

    /// Whether the results on screen are those of the query on screen.
    pub fn has_results(&self) -> bool {
        self.app.explore.is_current()
    }

    /// Whether no answer is awaited.
    pub fn is_idle(&self) -> bool {
        self.app.is_idle()
    }

    /// Waits for something to happen, and takes in all that has.
    pub fn wait(&mut self) -> Result<()> {
        self.step().map(drop)
    }

    /// As `wait`, and returns what the terminal must do.
    fn step(&mut self) -> Result<Vec<Effect>> {
        let mut next = Some(self.inbox.recv()?);
        let mut effects = Vec::new();
        while let Some(message) = next {
            match message {
                Message::Input(event) => self.app.handle(event),
                Message::Reply(reply) => self.app.receive(reply),
                Message::Stop(status) => self.app.quit(status),
                Message::Failed(error) => return Err(error),
            }
            for effect in self.app.take_effects() {
                match effect {
                    // A worker that has gone has also said why.
                    Effect::Ask(request) => _ = self.requests.send(request),
                    effect => effects.push(effect),
                }
            }
            next = self.inbox.try_recv().ok();
        }
        Ok(effects)
    }
}

/// Runs the UI until the curator leaves it.
pub fn run(mut session: Session) -> Result<ExitCode> {
    let mut screen = Screen::enter(&session.outbox)?;
    loop {
        screen.terminal.draw(|frame| session.draw(frame))?;
        for effect in session.step()? {
            match effect {
                Effect::Quit(status) => return Ok(ExitCode::from(status)),
                Effect::Suspend => screen.suspend()?,
                Effect::ToggleMouse => screen.toggle_mouse()?,
                Effect::Ask(_) => {}
            }
        }
    }
}
