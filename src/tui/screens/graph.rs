//! A walk through the graph.

use super::moved;
use crate::project::{Neighbour, Neighbourhood};
use crate::tui::app::App;
use crate::tui::keys::Action;
use crate::tui::messages::{Look, Request};

#[derive(Default)]
pub struct Graph {
    pub around: Option<Neighbourhood>,
    /// The neighbours as they stand on screen: one term's in two columns, and a pair's in three.
    pub columns: Vec<Vec<Neighbour>>,
    pub column: usize,
    pub row: usize,
    /// The rows that the last frame had room for.
    pub room: usize,
    history: Vec<(String, Option<String>)>,
}

impl Graph {
    pub fn fill(&mut self, around: Neighbourhood) {
        let every_other = |first: usize| around.groups[0].iter().skip(first).step_by(2).cloned().collect();
        self.columns =
            if around.other.is_some() { around.groups.to_vec() } else { vec![every_other(0), every_other(1)] };
        let first = [usize::from(around.other.is_some()), 0, 2]
            .into_iter()
            .find(|&column| self.columns.get(column).is_some_and(|rows| !rows.is_empty()));
        (self.column, self.row, self.around) = (first.unwrap_or(0), 0, Some(around));
    }

    pub fn selected(&self) -> Option<&Neighbour> {
        self.columns.get(self.column)?.get(self.row)
    }

    fn move_by(&mut self, across: isize, down: isize) {
        self.column = moved(self.column, across, self.columns.len());
        self.row = moved(self.row, down, self.columns.get(self.column).map_or(0, Vec::len).min(self.room));
    }
}

impl App {
    /// With no pair to open on, it shows what it last did, or else the first example.
    pub fn open_graph(&mut self, pair: Option<(String, Option<String>)>) {
        let example =
            || self.explore.examples.first().filter(|_| self.graph.around.is_none()).map(|term| (term.clone(), None));
        pair.or_else(example).into_iter().for_each(|pair| self.walk_to(pair));
    }

    fn walk_to(&mut self, (term, other): (String, Option<String>)) {
        self.graph.history.extend(self.graph.around.as_ref().map(|around| (around.term.clone(), around.other.clone())));
        self.ask_and_hold(Request::Look(Look::Graph { term, other }));
    }

    pub fn act_in_graph(&mut self, action: Action) {
        let centre = self.graph.around.as_ref().map(|around| around.term.clone());
        match (action, self.graph.selected().map(|neighbour| neighbour.term.clone())) {
            (Action::Move(step), _) => self.graph.move_by(0, step),
            (Action::Across(step), _) => self.graph.move_by(step, 0),
            (Action::Confirm, Some(term)) => self.walk_to((term, None)),
            (Action::Pair, Some(term)) => {
                centre.into_iter().for_each(|centre| self.walk_to((centre, Some(term.clone()))))
            }
            (Action::Follow, Some(term)) => self.explore_term(term),
            (Action::Back, _) => match self.graph.history.pop() {
                Some((term, other)) => self.ask_and_hold(Request::Look(Look::Graph { term, other })),
                None => self.complain("this is where the walk began"),
            },
            _ => {}
        }
    }
}
