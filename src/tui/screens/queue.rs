//! The best candidates, one key each. The cursor's row and those above it stay put; those below are ranked afresh.

use std::collections::BTreeSet;

use super::{Screen, moved};
use crate::count::Example;
use crate::curate::queue::{Counts, Filter, Offer};
use crate::curate::{Choice, Decision, Details, Standing, Target, Verdict};
use crate::kb::Scope;
use crate::tui::app::App;
use crate::tui::keys::Action;
use crate::tui::messages::{Entry, Look, Request};
use crate::tui::overlay::{LOOKS, Overlay, looks};

/// Decided rows stay in view, up to so many above the cursor.
const DECIDED_KEPT: usize = 100;
/// With fewer rows than this below the cursor, more are fetched.
const AHEAD: usize = 40;

#[derive(Default)]
pub struct Queue {
    pub entries: Vec<Entry>,
    pub counts: Counts,
    pub filter: Filter,
    pub selected: usize,
    pub first_row: usize,
    pub marked: BTreeSet<usize>,
    /// The last term whose sentences were read.
    pub examples: Option<(String, Result<Vec<Example>, String>)>,
    /// Whether an accept gives the sentences' documents as its sources.
    pub cites: bool,
    /// Whether these rows have been on screen. Until then none can be decided on.
    pub is_drawn: bool,
}

fn is_open(entry: &Entry) -> bool {
    matches!(entry.standing, Standing::Open(_))
}

impl Queue {
    pub fn entry(&self) -> Option<&Entry> {
        self.entries.get(self.selected)
    }

    pub fn examples_of(&self, entry: &Entry) -> Option<&Result<Vec<Example>, String>> {
        self.examples.as_ref().filter(|(term, _)| *term == entry.proposal.term).map(|(_, examples)| examples)
    }

    /// What an accept of a row would carry.
    pub fn details(&self, entry: &Entry, cites: bool) -> Details {
        if let Standing::Decided(decision) = &entry.standing {
            return decision.details.clone();
        }
        let examples = self.examples_of(entry).filter(|_| cites).into_iter().flatten().flatten();
        Details {
            kind: entry.kind.clone(),
            sources: examples.filter_map(Example::source).collect(),
            ..Details::default()
        }
    }

    /// The rows that a key acts on.
    fn chosen(&self) -> Vec<usize> {
        if self.marked.is_empty() {
            Vec::from_iter(self.entry().map(|_| self.selected))
        } else {
            self.marked.iter().copied().collect()
        }
    }

    /// The row after those that a key acts on, or the cursor's if it is open and not among them.
    fn next_open(&self) -> Option<usize> {
        let chosen = self.chosen();
        (self.selected..self.entries.len()).find(|at| !chosen.contains(at) && is_open(&self.entries[*at]))
    }

    pub fn look(&mut self, advances: bool) -> Look {
        let spare = self
            .entries
            .iter()
            .take_while(|entry| !is_open(entry))
            .count()
            .min(self.selected.saturating_sub(DECIDED_KEPT));
        if self.marked.is_empty() {
            self.entries.drain(..spare);
            (self.selected, self.first_row) = (self.selected - spare, self.first_row.saturating_sub(spare));
        }
        let last = self
            .chosen()
            .into_iter()
            .chain([self.selected])
            .chain(self.next_open().filter(|_| advances))
            .max()
            .unwrap_or(0);
        self.keeping(last + 1)
    }

    fn keeping(&self, rows: usize) -> Look {
        Look::Queue {
            kept: self.entries.iter().take(rows).map(|entry| entry.proposal.clone()).collect(),
            filter: self.filter.clone(),
        }
    }
}

impl App {
    pub fn act_in_queue(&mut self, action: Action) {
        let queue = &mut self.queue;
        match action {
            Action::Move(step) => self.move_in_queue(step),
            Action::Mark(step) => {
                if queue.entry().is_some() && (step != 0 || !queue.marked.remove(&queue.selected)) {
                    queue.marked.insert(queue.selected);
                }
                self.move_in_queue(if step == 0 { 1 } else { step });
            }
            Action::Escape => queue.marked.clear(),
            Action::Cite => queue.cites = !queue.cites,
            Action::Filter => self.overlay = Some(Overlay::queue_filter(&queue.filter)),
            Action::Different => {
                let filter = Filter {
                    most_resemblance: LOOKS[(looks(&queue.filter) + 1) % LOOKS.len()].1,
                    ..queue.filter.clone()
                };
                self.filter_queue(filter);
            }
            _ if !queue.is_drawn || queue.entry().is_none() => self.complain("nothing was done: no row was on screen"),
            Action::Decide(verdict, scope) => self.decide_entries(verdict, scope, false),
            Action::Alone(verdict) => self.decide_entries(verdict, Scope::Exact, true),
            Action::Edit => {
                queue.marked.clear();
                let entry = &queue.entries[queue.selected];
                let (choice, targets) = (
                    choice(entry, Verdict::Accept, Scope::Exact, queue.details(entry, true)),
                    entry.standing.targets().to_vec(),
                );
                self.propose(
                    if let Standing::Decided(earlier) = &self.queue.entries[self.queue.selected].standing {
                        earlier.choice.clone()
                    } else {
                        choice
                    },
                    &targets,
                    true,
                );
            }
            Action::Find => {
                let term = queue.entries[queue.selected].proposal.term.clone();
                self.choose_concept(term);
            }
            Action::Follow => {
                let term = queue.entries[queue.selected].proposal.term.clone();
                self.explore_term(term);
            }
            _ => {}
        }
    }

    fn move_in_queue(&mut self, step: isize) {
        let queue = &mut self.queue;
        queue.selected = moved(queue.selected, step, queue.entries.len());
        let has_more = queue.entries.iter().filter(|entry| is_open(entry)).count() < queue.counts.left;
        if has_more && queue.selected + AHEAD > queue.entries.len() {
            let look = queue.keeping(usize::MAX);
            return self.ask_and_hold(Request::Look(look));
        }
        self.show_entry();
    }

    pub fn filter_queue(&mut self, filter: Filter) {
        self.queue = Queue { filter, cites: self.queue.cites, ..Queue::default() };
        self.refresh();
    }

    fn decide_entries(&mut self, verdict: Verdict, scope: Scope, is_alone: bool) {
        let (queue, mut choices) = (&self.queue, Vec::new());
        for entry in queue.chosen().into_iter().map(|at| &queue.entries[at]) {
            let mut choice = choice(entry, verdict, scope, queue.details(entry, queue.cites));
            match (entry.standing.targets(), entry.proposal.offers.first()) {
                _ if is_alone => choice.details.kind.clear(),
                ([Target::Alone { term }], Some(offer)) => {
                    choice.target = Target::Synonym { term: term.clone(), concept: offer.concept.clone() }
                }
                (_, None) if verdict != Verdict::Unsure => {
                    return self
                        .complain("this term has no concept yet: c chooses one, N asks for a new one, and x drops it");
                }
                ([target], _) => choice.target = target.clone(),
                (targets, _) if queue.marked.is_empty() => return self.propose(choice, &Vec::from(targets), false),
                _ => return self.complain(&format!("`{}` needs a verdict of its own", entry.proposal.term)),
            }
            choices.push(choice);
        }
        self.decide(choices);
    }

    /// Puts a concept first among the offers of the chosen rows. It decides nothing.
    pub fn retarget(&mut self, offer: Offer) {
        for at in self.queue.chosen() {
            let (is_searched, offers) = (at == self.queue.selected, &mut self.queue.entries[at].proposal.offers);
            let own = offers.iter().position(|own| own.concept == offer.concept).map(|place| offers.remove(place));
            offers.insert(
                0,
                own.unwrap_or_else(|| Offer {
                    scores: if is_searched { offer.scores } else { [0.0; 3] },
                    ..offer.clone()
                }),
            );
        }
        let look = self.queue.keeping(usize::MAX);
        self.ask_and_hold(Request::Look(look));
    }

    pub fn turn_page(&mut self, (entries, counts): (Vec<Entry>, Counts), undone: &[Decision], advances: bool) {
        let queue = &mut self.queue;
        let was_undone =
            |entry: &Entry| matches!(&entry.standing, Standing::Decided(decision) if undone.contains(decision));
        let back = queue.entries.iter().position(was_undone);
        (queue.entries, queue.counts) = (entries, counts);
        let next =
            advances.then(|| (queue.selected..queue.entries.len()).find(|&at| is_open(&queue.entries[at]))).flatten();
        queue.marked.retain(|_| !advances);
        queue.selected = moved(back.or(next).unwrap_or(queue.selected), 0, queue.entries.len());
        self.show_entry();
    }

    fn show_entry(&mut self) {
        let proposal = self.queue.entry().map(|entry| entry.proposal.clone()).filter(|_| self.screen == Screen::Queue);
        let offer = proposal.as_ref().and_then(|proposal| Some((proposal, proposal.offers.first()?)));
        self.explain(
            offer.map(|(proposal, offer)| (proposal.term.clone(), offer.name.clone(), self.kb.find(&offer.concept.id))),
        );
        proposal.into_iter().for_each(|proposal| self.ask(Request::Examples(proposal.term)));
    }

    /// The term, and the name that the Why pane holds it against.
    pub fn queue_pair(&self) -> Option<(String, Option<String>)> {
        let proposal = &self.queue.entry()?.proposal;
        let explained =
            self.why.shown.as_ref().filter(|why| why.query == proposal.term).map(|why| why.candidate.clone());
        Some((proposal.term.clone(), explained.or(proposal.offers.first().map(|offer| offer.name.clone()))))
    }
}

/// About the term by itself, until a target is filled in.
fn choice(entry: &Entry, verdict: Verdict, scope: Scope, details: Details) -> Choice {
    let scores = entry.proposal.offers.first().map(|offer| offer.scores).filter(|scores| scores[0] > 0.0);
    Choice { scores, ..Choice::new(verdict, scope, Target::Alone { term: entry.proposal.term.clone() }) }.with(details)
}
