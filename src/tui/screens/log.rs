//! The decisions in force, newest first.

use super::moved;
use crate::curate::{Choice, Decision, Status};
use crate::text::fold;
use crate::tui::app::App;
use crate::tui::keys::Action;
use crate::tui::overlay::Overlay;

#[derive(Default)]
pub struct Log {
    all: Vec<(Decision, Status)>,
    /// The places of those that have every word of the filter.
    shown: Vec<usize>,
    pub words: String,
    pub selected: usize,
    pub first_row: usize,
}

impl Log {
    /// An amended decision is the newest, and the cursor goes with it.
    pub fn fill(&mut self, all: Vec<(Decision, Status)>, is_amended: bool) {
        let selected = if is_amended { 0 } else { self.selected };
        self.all = all;
        self.filter(&self.words.clone());
        self.selected = moved(selected, 0, self.shown.len());
    }

    pub fn filter(&mut self, words: &str) {
        let wanted = fold(words);
        let passes = |(decision, status): &(Decision, Status)| {
            let details = &decision.details;
            let text = [
                &decision.to_string(),
                status.as_str(),
                &details.spelling,
                &details.kind,
                &details.comment,
                &details.sources.join(" "),
                &decision.curator,
                &decision.time,
            ];
            let text = fold(&text.join(" "));
            wanted.split(' ').all(|word| text.contains(word))
        };
        self.shown = (0..self.all.len()).filter(|&at| wanted.is_empty() || passes(&self.all[at])).collect();
        (self.words, self.selected) = (words.to_owned(), 0);
    }

    pub fn rows(&self) -> impl ExactSizeIterator<Item = &(Decision, Status)> {
        self.shown.iter().map(|&at| &self.all[at])
    }

    pub fn row(&self) -> Option<&(Decision, Status)> {
        self.shown.get(self.selected).map(|&at| &self.all[at])
    }
}

impl App {
    pub fn act_in_log(&mut self, action: Action) {
        match (action, self.log.row().map(|(decision, _)| decision.choice.clone())) {
            (Action::Move(step), _) => self.log.selected = moved(self.log.selected, step, self.log.shown.len()),
            (Action::Filter, _) => self.overlay = Some(Overlay::log_filter(&self.log.words)),
            (Action::Escape, _) => self.log.filter(""),
            (Action::Decide(verdict, scope), Some(choice)) => self.decide(vec![Choice { verdict, scope, ..choice }]),
            (Action::Edit, Some(choice)) => self.overlay = Some(Overlay::decision(choice, &self.kb)),
            (Action::Follow, Some(choice)) => self.explore_term(choice.target.term().to_owned()),
            _ => {}
        }
    }
}
