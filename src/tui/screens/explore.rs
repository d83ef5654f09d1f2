//! Type a term, and review its synonyms.

use std::collections::VecDeque;

use crossterm::event::Event;
use tui_input::Input;

use super::{MAX_QUERY_CHARS, Screen, moved};
use crate::curate::{Choice, Decision, Details, Standing, Target, Verdict, suggest_type};
use crate::kb::{Kb, Scope};
use crate::project::{Linked, Suggestion};
use crate::text::checked_term;
use crate::tui::app::App;
use crate::tui::form;
use crate::tui::keys::Action;
use crate::tui::messages::{Found, Request, Standings};

#[derive(Default)]
pub struct Explore {
    pub examples: Vec<String>,
    pub input: Input,
    pub found: Option<Found>,
    pub links: Option<Vec<Linked>>,
    pub selected: usize,
    pub first_row: usize,
    pub reviewing: bool,
    /// The search whose results were drawn. Only those can be decided on.
    pub drawn: u64,
    /// The number of the newest search, and of the newest that was linked.
    number: u64,
    linked: u64,
    /// Earlier queries, each with its selected row.
    history: Vec<(String, usize)>,
    /// The completions that Tab has yet to offer.
    tabbing: VecDeque<String>,
}

impl Explore {
    pub fn new(examples: Vec<String>) -> Self {
        Self { examples, ..Self::default() }
    }

    fn query(&self) -> Option<String> {
        checked_term(self.input.value()).ok()
    }

    pub fn is_current(&self) -> bool {
        self.found.as_ref().map_or(self.query().is_none(), |found| found.standings.number == self.number)
    }

    pub fn is_idle(&self) -> bool {
        self.is_current() && (self.found.is_none() || self.linked == self.number)
    }

    /// The selected result.
    pub fn row(&self) -> Option<(&Suggestion, &Standing)> {
        let found = self.found.as_ref()?;
        found.suggestions.get(self.selected).zip(found.standings.rows.get(self.selected))
    }

    /// The selected result, if the curator has seen it under the query as it now is.
    fn shown_row(&self) -> Option<(&Suggestion, &Standing)> {
        self.row().filter(|_| self.is_current() && self.drawn == self.number)
    }

    pub fn pair(&self) -> Option<(String, Option<String>)> {
        Some((self.query()?, self.shown_row().filter(|_| self.reviewing).map(|(row, _)| row.term.clone())))
    }

    /// What the next presses of Tab will offer.
    pub fn completions(&self) -> Vec<&str> {
        let fresh = self.found.iter().filter(|_| self.tabbing.is_empty()).flat_map(|found| &found.completions);
        self.tabbing.iter().chain(fresh).map(String::as_str).collect()
    }

    pub fn linked(&mut self, number: u64, links: Vec<Linked>) {
        if number == self.number {
            (self.linked, self.links) = (number, Some(links));
        }
    }

    /// What an accept of the selected row would carry: an earlier verdict's details, or else the evident type.
    pub fn details(&self, kb: &Kb) -> Details {
        let Some((found, (row, standing))) = self.found.as_ref().zip(self.row()) else { return Details::default() };
        match (standing, standing.targets()) {
            (Standing::Decided(decision), _) => decision.details.clone(),
            (_, [Target::Synonym { term, concept }]) => {
                let (origin, _) = found.origins[if *term == row.term { self.selected + 1 } else { 0 }];
                Details { kind: suggest_type(kb, term, origin, &concept.id), ..Details::default() }
            }
            _ => Details::default(),
        }
    }
}

impl App {
    pub fn type_in_query(&mut self, event: &Event) {
        if self.explore.reviewing {
            self.leave_for(String::new());
        }
        if form::edit(&mut self.explore.input, event, MAX_QUERY_CHARS) {
            self.explore.tabbing.clear();
            self.search(0);
        }
    }

    pub fn act_in_explore(&mut self, action: Action) {
        let explore = &mut self.explore;
        match action {
            Action::Decide(verdict, scope) => self.decide_row(verdict, scope, false),
            Action::Edit => self.decide_row(Verdict::Accept, Scope::Exact, true),
            Action::Move(step) => match &explore.found {
                Some(found) => {
                    let row = moved(explore.selected, step, found.suggestions.len());
                    self.select_result(row);
                }
                None => explore.selected = moved(explore.selected, step, explore.examples.len()),
            },
            Action::Complete => {
                if explore.tabbing.is_empty() && explore.is_current() {
                    explore.tabbing.extend(explore.found.iter().flat_map(|found| found.completions.clone()));
                }
                if let Some(next) = explore.tabbing.pop_front() {
                    explore.tabbing.push_back(explore.input.value().to_owned());
                    self.search_for(next, 0);
                }
            }
            Action::Confirm => {
                if let (None, Some(example)) = (explore.query(), explore.examples.get(explore.selected).cloned()) {
                    self.search_for(example, 0);
                }
                self.explore.tabbing.clear();
                self.explore.reviewing = self.explore.query().is_some();
            }
            Action::Follow => {
                explore.shown_row().map(|(row, _)| row.term.clone()).into_iter().for_each(|term| self.leave_for(term))
            }
            Action::Back => match explore.history.pop() {
                Some((query, selected)) => self.search_for(query, selected),
                None => self.complain("there is no earlier query"),
            },
            Action::Find => self.leave_for(String::new()),
            Action::Escape if explore.reviewing => explore.reviewing = false,
            Action::Escape => self.search_for(String::new(), 0),
            _ => {}
        }
    }

    /// Comes here from another screen.
    pub fn explore_term(&mut self, term: String) {
        (self.screen, self.explore.reviewing) = (Screen::Explore, true);
        self.leave_for(term);
    }

    fn leave_for(&mut self, query: String) {
        self.explore.history.push((self.explore.input.value().to_owned(), self.explore.selected));
        self.search_for(query, 0);
    }

    fn search_for(&mut self, query: String, selected: usize) {
        self.explore.input = Input::new(query);
        self.search(selected);
    }

    pub fn search_again(&mut self) {
        self.search(self.explore.selected);
    }

    fn search(&mut self, selected: usize) {
        let explore = &mut self.explore;
        (explore.number, explore.selected) = (explore.number + 1, selected);
        match (explore.query(), explore.number) {
            (Some(query), number) => self.ask(Request::Search { number, query }),
            (None, _) => {
                (explore.found, explore.links, explore.reviewing) = (None, None, false);
                self.explain(None);
            }
        }
    }

    pub fn found(&mut self, found: Found) {
        if found.standings.number == self.explore.number {
            let row = moved(self.explore.selected, 0, found.suggestions.len());
            (self.tally, self.explore.found) = (found.tally, Some(found));
            self.select_result(row);
        }
    }

    fn select_result(&mut self, row: usize) {
        self.explore.selected = row;
        if self.screen == Screen::Explore {
            let pair = self.explore.found.as_ref().zip(self.explore.row());
            self.explain(pair.map(|(found, (row, _))| (found.query.clone(), row.term.clone(), None)));
        }
    }

    fn decide_row(&mut self, verdict: Verdict, scope: Scope, edits: bool) {
        let Some((row, standing)) = self.explore.shown_row() else {
            return self.complain("nothing was decided: no result was on screen yet");
        };
        let (targets, scores) = (standing.targets().to_vec(), Some(row.scores.triple()));
        let choice = match standing {
            Standing::Decided(decision) if edits => decision.choice.clone(),
            _ => Choice { scores, ..Choice::new(verdict, scope, Target::Alone { term: row.term.clone() }) }
                .with(self.explore.details(&self.kb)),
        };
        self.propose(choice, &targets, edits);
    }

    /// After a verdict the cursor goes on to the next open row, and after an undo back to the row that was undone.
    pub fn restate(&mut self, standings: Standings, undone: &[Decision], advances: bool) {
        let Some(found) = self.explore.found.as_mut().filter(|found| found.standings.number == standings.number) else {
            return;
        };
        let was_undone =
            |standing: &Standing| matches!(standing, Standing::Decided(decision) if undone.contains(decision));
        let back = std::mem::replace(&mut found.standings, standings).rows.iter().position(was_undone);
        let mut below = found.standings.rows.iter().enumerate().skip(self.explore.selected + 1).filter(|_| advances);
        let next = below.find(|(_, standing)| matches!(standing, Standing::Open(_))).map(|(row, _)| row);
        back.or(next).into_iter().for_each(|row| self.select_result(row));
    }
}
