//! The state that all screens share, and how input and the workers' replies reach them.

use std::collections::VecDeque;

use crossterm::event::{Event, KeyEventKind, MouseEventKind};
use ratatui::layout::{Position, Rect};

use super::Opening;
use super::keys::{self, Action, Focus};
use super::messages::{Look, Reply, Request, Save, Sight};
use super::overlay::Overlay;
use super::screens::{Explore, Graph, Log, Queue, Screen};
use crate::curate::{Choice, Decision, Tally};
use crate::kb::Kb;
use crate::project::Project;
use crate::rank::Explanation;

pub enum Effect {
    Ask(Request),
    Quit(u8),
    Suspend,
    ToggleMouse,
}

/// The outcome of the last action.
pub enum Notice {
    Done(String),
    Problem(String),
}

/// The Why pane, which the Explore and Queue screens share.
#[derive(Default)]
pub struct Why {
    pub shown: Option<Explanation>,
    pub zoomed: bool,
    pub area: Rect,
    pub scroll: usize,
    /// The numbers of the last explanation asked for, and of the last one received.
    asked: u64,
    received: u64,
}

pub struct App {
    pub title: String,
    pub terms: usize,
    pub kb: Kb,
    /// Whether the project knows where its terms stand in public text.
    pub has_examples: bool,
    /// `None` while the models load.
    pub device: Option<String>,
    pub tally: Tally,
    pub screen: Screen,
    pub explore: Explore,
    pub queue: Queue,
    pub graph: Graph,
    pub log: Log,
    pub why: Why,
    pub overlay: Option<Overlay>,
    pub notice: Option<Notice>,
    /// While something is being saved or fetched, input waits here.
    held: Option<VecDeque<Event>>,
    leaving: Option<u8>,
    effects: Vec<Effect>,
}

impl App {
    pub fn new(project: &Project, opening: &Opening) -> Self {
        let name = project.folder().map(|folder| {
            std::path::absolute(folder).unwrap_or_default().file_name().unwrap_or_default().display().to_string()
        });
        let (device, tally, screen, queue, graph, log, why, overlay, notice, held, leaving, effects) =
            Default::default();
        let (title, explore) =
            (name.unwrap_or_else(|| "demo".to_owned()), Explore::new(project.manifest.examples.clone()));
        let (terms, kb, has_examples) = (project.terms.len(), project.kb.clone(), project.has_evidence());
        let mut app = Self {
            title,
            terms,
            kb,
            has_examples,
            device,
            tally,
            screen,
            explore,
            queue,
            graph,
            log,
            why,
            overlay,
            notice,
            held,
            leaving,
            effects,
        };
        if let Opening::Queue(_, filter) = opening {
            app.queue.filter = filter.clone();
            app.show(Screen::Queue);
        }
        app
    }

    pub fn focus(&self) -> Focus {
        self.overlay.as_ref().map_or_else(|| self.screen_focus(), Overlay::focus)
    }

    pub fn screen_focus(&self) -> Focus {
        match self.screen {
            Screen::Explore if self.explore.reviewing => Focus::Review,
            Screen::Explore => Focus::Search,
            Screen::Queue => Focus::Queue,
            Screen::Graph => Focus::Graph,
            Screen::Log => Focus::Log,
        }
    }

    pub fn is_idle(&self) -> bool {
        let is_choosing = matches!(&self.overlay, Some(Overlay::Choose(chooser)) if !chooser.is_current());
        self.device.is_some()
            && self.held.is_none()
            && self.why.asked == self.why.received
            && self.explore.is_idle()
            && !is_choosing
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }

    pub fn ask(&mut self, request: Request) {
        self.effects.push(Effect::Ask(request));
    }

    /// Asks for something that the next keys depend on.
    pub fn ask_and_hold(&mut self, request: Request) {
        self.held.get_or_insert_default();
        self.ask(request);
    }

    pub fn complain(&mut self, problem: &str) {
        self.notice = Some(Notice::Problem(problem.to_owned()));
    }

    /// Fills the Why pane with a pair, or with a term and whichever name of a concept best speaks for it.
    pub fn explain(&mut self, pair: Option<(String, String, Option<u32>)>) {
        self.why.asked += 1;
        match pair {
            Some((query, candidate, concept)) => {
                self.ask(Request::Explain { number: self.why.asked, query, candidate, concept })
            }
            None => (self.why.shown, self.why.received, self.why.zoomed) = (None, self.why.asked, false),
        }
    }

    /// A decision that is being saved is finished first.
    pub fn quit(&mut self, status: u8) {
        match self.held {
            Some(_) => self.leaving = Some(status),
            None => self.effects.push(Effect::Quit(status)),
        }
    }

    pub fn handle(&mut self, event: Event) {
        if let Some(held) = &mut self.held {
            return held.push_back(event);
        }
        match &event {
            Event::Key(key) if key.kind != KeyEventKind::Release => {
                self.notice = None;
                match (keys::action(self.focus(), *key), self.focus()) {
                    (Some(action), _) => self.act(action),
                    (None, Focus::Search) => self.type_in_query(&event),
                    (None, _) => self.type_in_overlay(&event),
                }
            }
            // Pasted letters are text wherever they land, and never decisions.
            Event::Paste(_) if matches!(self.focus(), Focus::Form | Focus::Choose) => self.type_in_overlay(&event),
            Event::Paste(_) => {
                (self.overlay, self.screen) = (None, Screen::Explore);
                self.type_in_query(&event);
            }
            Event::Mouse(mouse) if matches!(mouse.kind, MouseEventKind::ScrollUp | MouseEventKind::ScrollDown) => {
                let step = if mouse.kind == MouseEventKind::ScrollUp { -1 } else { 1 };
                let over_why = self.overlay.is_none() && self.why.area.contains(Position::new(mouse.column, mouse.row));
                self.act(if over_why { Action::ScrollWhy(3 * step) } else { Action::Move(step) });
            }
            _ => {}
        }
    }

    fn act(&mut self, action: Action) {
        match action {
            Action::Suspend => self.effects.push(Effect::Suspend),
            Action::Interrupt => self.quit(130),
            _ if self.overlay.is_some() => self.act_in_overlay(action),
            Action::Undo => self.save(Save::Undo),
            Action::Show(screen) => self.show(screen),
            Action::Cycle(step) => self.show(Screen::ALL[(self.screen as isize + step).rem_euclid(4) as usize]),
            Action::Export => self.overlay = Some(Overlay::export()),
            Action::ScrollWhy(step) => self.why.scroll = self.why.scroll.saturating_add_signed(step),
            Action::ZoomWhy => self.why.zoomed = !self.why.zoomed,
            Action::Escape if self.why.zoomed => self.why.zoomed = false,
            Action::ShowHelp => self.overlay = Some(Overlay::Help),
            Action::ToggleMouse => self.effects.push(Effect::ToggleMouse),
            Action::Quit => self.quit(0),
            _ => match self.screen {
                Screen::Explore => self.act_in_explore(action),
                Screen::Queue => self.act_in_queue(action),
                Screen::Graph => self.act_in_graph(action),
                Screen::Log => self.act_in_log(action),
            },
        }
    }

    /// The Graph screen opens on the pair that was selected.
    pub fn show(&mut self, screen: Screen) {
        let pair = match std::mem::replace(&mut self.screen, screen) {
            Screen::Explore => self.explore.pair(),
            Screen::Queue => self.queue_pair(),
            Screen::Graph | Screen::Log => None,
        };
        self.why.zoomed = false;
        match screen {
            Screen::Explore => self.search_again(),
            Screen::Graph => self.open_graph(pair),
            Screen::Queue | Screen::Log => self.refresh(),
        }
    }

    /// What the screen needs once a save is done. `advances` if the cursor then moves on.
    fn look(&mut self, advances: bool) -> Look {
        match self.screen {
            Screen::Explore | Screen::Graph => Look::Standings,
            Screen::Queue => self.queue.look(advances),
            Screen::Log => Look::Log,
        }
    }

    pub fn refresh(&mut self) {
        let look = self.look(false);
        self.ask_and_hold(Request::Look(look));
    }

    pub fn decide(&mut self, choices: Vec<Choice>) {
        self.save(Save::Decide { choices, heeds_cautions: false });
    }

    pub fn save(&mut self, save: Save) {
        let look = self.look(matches!(save, Save::Decide { .. }));
        self.ask_and_hold(Request::Save(save, look));
    }

    pub fn receive(&mut self, reply: Reply) {
        let told = |decisions: &[Decision]| match decisions {
            [] => String::new(),
            [.., last] if self.screen == Screen::Queue && decisions.len() > 1 => {
                format!("{} decisions, the last {last}", decisions.len())
            }
            [.., last] => last.to_string(),
        };
        match reply {
            Reply::Ready { device, tally } => (self.device, self.tally) = (Some(device), tally),
            Reply::Found(found) => self.found(found),
            Reply::Linked(number, links) => self.explore.linked(number, links),
            Reply::Explained(number, why) if number == self.why.asked => {
                (self.why.shown, self.why.received, self.why.scroll) = (Some(*why), number, 0)
            }
            Reply::Explained(..) => {}
            Reply::Examples(term, examples) => self.queue.examples = Some((term, examples)),
            Reply::Concepts(number, offers) => self.offer_concepts(number, offers),
            Reply::Seen(sight) => {
                self.see(sight, &[], false);
                self.release(None);
            }
            Reply::Decided(decisions, sight) => {
                let notice = told(&decisions);
                self.overlay = None;
                self.see(sight, &[], true);
                self.release(Some(Notice::Done(notice)));
            }
            Reply::Undone(decisions, sight) => {
                let notice = format!("undone: {}", told(&decisions));
                self.see(sight, &decisions, false);
                self.release(Some(Notice::Done(notice)));
            }
            Reply::Exported(lines) => {
                self.overlay = Some(Overlay::Report(lines));
                self.release(None);
            }
            Reply::Cautioned(cautions) => {
                self.caution(&cautions);
                self.release(Some(Notice::Problem(format!("not saved yet: {cautions}"))));
            }
            Reply::Warned(warning) => self.notice = Some(Notice::Problem(warning)),
            Reply::Refused(cause) => self.release(Some(Notice::Problem(cause))),
        }
    }

    fn see(&mut self, (sight, tally): (Sight, Tally), undone: &[Decision], advances: bool) {
        self.tally = tally;
        match sight {
            Sight::Standings(standings) => self.restate(standings, undone, advances),
            Sight::Queue(page) => self.turn_page(page, undone, advances),
            Sight::Log(rows) => self.log.fill(rows, advances),
            Sight::Graph(neighbourhood) => self.graph.fill(neighbourhood),
        }
    }

    fn release(&mut self, notice: Option<Notice>) {
        // Keys typed ahead assumed that all went well.
        let typed_ahead = self.held.take().filter(|_| !matches!(notice, Some(Notice::Problem(_))));
        self.notice = notice.or(self.notice.take());
        match self.leaving {
            Some(status) => self.quit(status),
            None => typed_ahead.into_iter().flatten().for_each(|event| self.handle(event)),
        }
    }
}
