//! The UI's state, and how input and the workers' replies change it.

use std::collections::VecDeque;

use crossterm::event::{Event, KeyEventKind, MouseEventKind};
use ratatui::layout::{Position, Rect};
use tui_input::backend::crossterm::EventHandler;
use tui_input::{Input, InputRequest};

use super::keys::{self, Action, Focus};
use super::worker::{Found, Reply, Request, Standings};
use crate::curate::{Decision, Standing, Tally, Target, Verdict};
use crate::kb::Scope;
use crate::project::{Linked, Project, Suggestion};
use crate::rank::Explanation;
use crate::text::{checked_term, printable, tidy};

const MAX_QUERY_CHARS: usize = 300;

pub enum Effect {
    Ask(Request),
    Quit(u8),
    Suspend,
    ToggleMouse,
}

/// A verdict that waits for the curator to pick a concept.
pub struct Picker {
    pub verdict: Verdict,
    scope: Scope,
    pub targets: Vec<Target>,
    pub selected: usize,
}

/// The outcome of the last action.
pub enum Notice {
    Done(String),
    Problem(String),
}

/// What the last frame showed.
#[derive(Default)]
pub struct View {
    /// The search whose results were drawn. Only those can be decided on.
    pub number: u64,
    pub first_row: usize,
    pub why_area: Rect,
    pub why_scroll: usize,
}

#[derive(Default)]
pub struct App {
    pub title: String,
    pub terms: usize,
    pub examples: Vec<String>,
    /// `None` while the models load.
    pub device: Option<String>,
    pub tally: Tally,
    pub input: Input,
    pub found: Option<Found>,
    pub links: Option<Vec<Linked>>,
    pub why: Option<Explanation>,
    pub selected: usize,
    pub picker: Option<Picker>,
    pub notice: Option<Notice>,
    pub zoomed: bool,
    pub view: View,
    reviewing: bool,
    helping: bool,
    /// The number of the newest search.
    number: u64,
    linked: u64,
    /// Earlier queries, each with its selected row.
    history: Vec<(String, usize)>,
    /// The completions that Tab has yet to offer.
    tabbing: VecDeque<String>,
    /// While a decision is being saved, input waits here.
    held: Option<VecDeque<Event>>,
    leaving: Option<u8>,
    effects: Vec<Effect>,
}

impl App {
    pub fn new(project: &Project) -> Self {
        let name = project.folder().map(|folder| {
            std::path::absolute(folder).unwrap_or_default().file_name().unwrap_or_default().display().to_string()
        });
        let title = name.unwrap_or_else(|| "demo".to_owned());
        Self { title, terms: project.terms.len(), examples: project.manifest.examples.clone(), ..Self::default() }
    }

    pub fn focus(&self) -> Focus {
        match self {
            Self { helping: true, .. } => Focus::Help,
            Self { picker: Some(_), .. } => Focus::Pick,
            Self { reviewing: true, .. } => Focus::Review,
            _ => Focus::Search,
        }
    }

    fn query(&self) -> Option<String> {
        checked_term(self.input.value()).ok()
    }

    pub fn is_current(&self) -> bool {
        self.found.as_ref().map_or(self.query().is_none(), |found| found.standings.number == self.number)
    }

    pub fn is_idle(&self) -> bool {
        let explained = self.row().is_none() || self.why.as_ref().is_some_and(|why| self.explains_selection(why));
        self.device.is_some()
            && self.is_current()
            && explained
            && self.held.is_none()
            && (self.found.is_none() || self.linked == self.number)
    }

    /// The selected result.
    pub fn row(&self) -> Option<(&Suggestion, &Standing)> {
        let found = self.found.as_ref()?;
        found.suggestions.get(self.selected).zip(found.standings.rows.get(self.selected))
    }

    fn explains_selection(&self, why: &Explanation) -> bool {
        self.found
            .as_ref()
            .zip(self.row())
            .is_some_and(|(found, (row, _))| why.query == found.query && why.candidate == tidy(&row.term))
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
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
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => {
                self.notice = None;
                match keys::action(self.focus(), key) {
                    Some(action) => self.act(action),
                    None if self.focus() == Focus::Search
                        && self.input.handle_event(&event).is_some_and(|change| change.value) =>
                    {
                        self.edited()
                    }
                    None => {}
                }
            }
            // Pasted letters are text wherever they land, and never decisions.
            Event::Paste(text) => {
                (self.helping, self.picker) = (false, None);
                if self.reviewing {
                    self.act(Action::NewSearch);
                }
                printable(text.trim_matches(['\r', '\n']))
                    .chars()
                    .take(MAX_QUERY_CHARS)
                    .for_each(|c| _ = self.input.handle(InputRequest::InsertChar(c)));
                self.edited();
            }
            Event::Mouse(mouse) if matches!(mouse.kind, MouseEventKind::ScrollUp | MouseEventKind::ScrollDown) => {
                let step = if mouse.kind == MouseEventKind::ScrollUp { -1 } else { 1 };
                let over_why =
                    self.picker.is_none() && self.view.why_area.contains(Position::new(mouse.column, mouse.row));
                self.act(if over_why { Action::ScrollWhy(3 * step) } else { Action::Move(step) });
            }
            _ => {}
        }
    }

    fn act(&mut self, action: Action) {
        match action {
            Action::Decide(verdict, scope) => self.decide(verdict, scope),
            Action::Undo => self.save(Request::Undo),
            Action::Move(step) => self.move_by(step),
            Action::ScrollWhy(step) => self.view.why_scroll = self.view.why_scroll.saturating_add_signed(step),
            Action::Complete => self.complete(),
            Action::Confirm => self.confirm(),
            Action::Follow => {
                if let Some(term) = self.shown_row().map(|(row, _)| row.term.clone()) {
                    self.leave_for(term);
                }
            }
            Action::Back => match self.history.pop() {
                Some((query, selected)) => self.search_for(query, selected),
                None => self.notice = Some(Notice::Problem("there is no earlier query".to_owned())),
            },
            Action::NewSearch => self.leave_for(String::new()),
            Action::Escape => match self.focus() {
                Focus::Help => self.helping = false,
                Focus::Pick => self.picker = None,
                Focus::Review if self.zoomed => self.zoomed = false,
                Focus::Review => self.reviewing = false,
                Focus::Search => self.search_for(String::new(), 0),
            },
            Action::ZoomWhy => self.zoomed = !self.zoomed,
            Action::ShowHelp => self.helping = true,
            Action::ToggleMouse => self.effects.push(Effect::ToggleMouse),
            Action::Suspend => self.effects.push(Effect::Suspend),
            Action::Quit => self.quit(0),
            Action::Interrupt => self.quit(130),
        }
    }

    fn edited(&mut self) {
        if self.input.value().chars().count() > MAX_QUERY_CHARS {
            self.input = Input::new(self.input.value().chars().take(MAX_QUERY_CHARS).collect());
        }
        self.tabbing.clear();
        self.search(0);
    }

    fn leave_for(&mut self, query: String) {
        self.history.push((self.input.value().to_owned(), self.selected));
        self.search_for(query, 0);
    }

    fn search_for(&mut self, query: String, selected: usize) {
        self.input = Input::new(query);
        self.search(selected);
    }

    fn search(&mut self, selected: usize) {
        (self.number, self.selected) = (self.number + 1, selected);
        match self.query() {
            Some(query) => self.effects.push(Effect::Ask(Request::Search { number: self.number, query })),
            None => (self.found, self.links, self.why, self.reviewing, self.zoomed) = (None, None, None, false, false),
        }
    }

    fn complete(&mut self) {
        if self.tabbing.is_empty() && self.is_current() {
            self.tabbing.extend(self.found.iter().flat_map(|found| found.completions.clone()));
        }
        if let Some(next) = self.tabbing.pop_front() {
            self.tabbing.push_back(self.input.value().to_owned());
            self.search_for(next, 0);
        }
    }

    /// What the next presses of Tab will offer.
    pub fn completions(&self) -> Vec<&str> {
        let fresh = self.found.iter().filter(|_| self.tabbing.is_empty()).flat_map(|found| &found.completions);
        self.tabbing.iter().chain(fresh).map(String::as_str).collect()
    }

    fn confirm(&mut self) {
        if let Some(Picker { verdict, scope, mut targets, selected }) = self.picker.take() {
            return self.record(verdict, scope, targets.swap_remove(selected));
        }
        if let (None, Some(example)) = (self.query(), self.examples.get(self.selected)) {
            self.search_for(example.clone(), 0);
        }
        self.tabbing.clear();
        self.reviewing = self.query().is_some();
    }

    fn move_by(&mut self, step: isize) {
        let moved = |at: usize, rows: usize| at.saturating_add_signed(step).min(rows.saturating_sub(1));
        match (&mut self.picker, &self.found) {
            (Some(picker), _) => picker.selected = moved(picker.selected, picker.targets.len()),
            (None, Some(found)) => self.select(moved(self.selected, found.suggestions.len())),
            (None, None) => self.selected = moved(self.selected, self.examples.len()),
        }
    }

    fn select(&mut self, row: usize) {
        self.selected = row;
        match self.found.as_ref().zip(self.row()) {
            Some((found, (row, _))) => self
                .effects
                .push(Effect::Ask(Request::Explain { query: found.query.clone(), candidate: row.term.clone() })),
            None => self.why = None,
        }
    }

    /// The selected result, if the curator has seen it under the query as it now is.
    fn shown_row(&self) -> Option<(&Suggestion, &Standing)> {
        self.row().filter(|_| self.is_current() && self.view.number == self.number)
    }

    fn decide(&mut self, verdict: Verdict, scope: Scope) {
        match self.shown_row().map(|(_, standing)| standing.targets().to_vec()) {
            None => self.notice = Some(Notice::Problem("nothing was decided: no result was on screen yet".to_owned())),
            Some(targets) if targets.is_empty() => {
                self.notice =
                    Some(Notice::Problem("both already name the same concept; there is nothing to decide".to_owned()))
            }
            Some(mut targets) if targets.len() == 1 => self.record(verdict, scope, targets.remove(0)),
            Some(targets) => self.picker = Some(Picker { verdict, scope, targets, selected: 0 }),
        }
    }

    fn record(&mut self, verdict: Verdict, scope: Scope, target: Target) {
        let score = self.row().map_or(0.0, |(row, _)| row.scores.score);
        self.save(Request::Decide { verdict, scope, target, score });
    }

    fn save(&mut self, request: Request) {
        self.held = Some(VecDeque::new());
        self.effects.push(Effect::Ask(request));
    }

    pub fn receive(&mut self, reply: Reply) {
        let last = |decisions: &[Decision]| decisions.last().map(Decision::to_string).unwrap_or_default();
        match reply {
            Reply::Ready { device, tally } => (self.device, self.tally) = (Some(device), tally),
            Reply::Found(found) if found.standings.number == self.number => {
                let row = self.selected.min(found.suggestions.len().saturating_sub(1));
                (self.tally, self.found) = (found.standings.tally, Some(found));
                self.select(row);
            }
            Reply::Explained(why) if self.explains_selection(&why) => {
                (self.why, self.view.why_scroll) = (Some(*why), 0)
            }
            Reply::Linked(number, links) if number == self.number => (self.linked, self.links) = (number, Some(links)),
            Reply::Found(_) | Reply::Explained(_) | Reply::Linked(..) => {}
            Reply::Decided(decisions, standings) => {
                self.restate(standings);
                let rows = self.found.iter().flat_map(|found| found.standings.rows.iter().enumerate());
                if let Some((next, _)) =
                    rows.skip(self.selected + 1).find(|(_, standing)| matches!(standing, Standing::Open(_)))
                {
                    self.select(next);
                }
                self.saved(Notice::Done(last(&decisions)));
            }
            Reply::Undone(decisions, standings) => {
                let was_undone = |standing: &Standing| matches!(standing, Standing::Decided(decision) if decisions.contains(decision));
                if let Some(row) =
                    self.found.as_ref().and_then(|found| found.standings.rows.iter().position(was_undone))
                {
                    self.select(row);
                }
                self.restate(standings);
                self.saved(Notice::Done(format!("undone: {}", last(&decisions))));
            }
            Reply::Refused(cause) => self.saved(Notice::Problem(format!("not saved: {cause}"))),
        }
    }

    fn restate(&mut self, standings: Standings) {
        self.tally = standings.tally;
        if let Some(found) = self.found.as_mut().filter(|found| found.standings.number == standings.number) {
            found.standings = standings;
        }
    }

    fn saved(&mut self, notice: Notice) {
        // Keys typed ahead assumed that the decision was saved.
        let typed_ahead = self.held.take().filter(|_| matches!(notice, Notice::Done(_)));
        self.notice = Some(notice);
        match self.leaving {
            Some(status) => self.quit(status),
            None => typed_ahead.into_iter().flatten().for_each(|event| self.handle(event)),
        }
    }
}
