//! The threads that search, explain, link and save, so that the UI thread never computes.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

use anyhow::Result;

use super::Message;
use crate::curate::{ConceptRef, Decision, Ledger, Standing, Tally, Target, Verdict};
use crate::kb::Scope;
use crate::model::{Device, DeviceChoice};
use crate::project::{Engine, Linked, Project, Suggestion};
use crate::rank::Explanation;

const RESULTS: usize = 40;
const COMPLETIONS: usize = 8;

/// Searches are numbered, so that a late answer to an old one can be dropped.
pub enum Request {
    Search { number: u64, query: String },
    Explain { query: String, candidate: String },
    Decide { verdict: Verdict, scope: Scope, target: Target, score: f32 },
    Undo,
}

/// How a query and its results stand with the KB and the decisions.
pub struct Standings {
    pub number: u64,
    pub concepts: Vec<ConceptRef>,
    pub rows: Vec<Standing>,
    pub tally: Tally,
}

pub struct Found {
    pub query: String,
    /// How often the query was seen, if it is a graph term.
    pub count: Option<u64>,
    pub suggestions: Vec<Suggestion>,
    pub completions: Vec<String>,
    pub standings: Standings,
}

pub enum Reply {
    Ready {
        device: String,
        tally: Tally,
    },
    Found(Found),
    Explained(Box<Explanation>),
    /// The likeliest concepts of a search's query.
    Linked(u64, Vec<Linked>),
    Decided(Vec<Decision>, Standings),
    Undone(Vec<Decision>, Standings),
    /// Nothing was saved, for this reason.
    Refused(String),
}

struct Worker {
    project: Project,
    engine: Arc<Engine>,
    ledger: Ledger,
    /// The last search: its number, its query, and the terms found.
    shown: (u64, String, Vec<String>),
}

pub fn spawn(project: Project, device: DeviceChoice, curator: String, outbox: Sender<Message>) -> Sender<Request> {
    let (requests, inbox) = channel();
    in_background(outbox, move |outbox| {
        let (ledger, device) = (project.ledger(&curator)?, Device::for_queries(device)?);
        let engine = Arc::new(project.engine(&device)?);
        reply(outbox, Reply::Ready { device: device.name().to_owned(), tally: ledger.tally() });
        let linker = spawn_linker(engine.clone(), outbox.clone());
        Worker { project, engine, ledger, shown: Default::default() }.serve(&inbox, &linker, outbox)
    });
    requests
}

/// Linking reads the whole KB, so it has a thread of its own and never holds up a keystroke.
fn spawn_linker(engine: Arc<Engine>, outbox: Sender<Message>) -> Sender<(u64, String)> {
    let (queries, inbox) = channel::<(u64, String)>();
    in_background(outbox, move |outbox| {
        while let Ok(oldest) = inbox.recv() {
            let (number, query) = inbox.try_iter().last().unwrap_or(oldest);
            reply(outbox, Reply::Linked(number, engine.link(&[query], RESULTS)?.remove(0)));
        }
        Ok(())
    });
    queries
}

fn in_background(outbox: Sender<Message>, work: impl FnOnce(&Sender<Message>) -> Result<()> + Send + 'static) {
    std::thread::spawn(move || work(&outbox).map_err(|error| outbox.send(Message::Failed(error)).ok()));
}

fn reply(outbox: &Sender<Message>, reply: Reply) {
    _ = outbox.send(Message::Reply(reply));
}

impl Worker {
    fn serve(
        mut self,
        inbox: &Receiver<Request>,
        linker: &Sender<(u64, String)>,
        outbox: &Sender<Message>,
    ) -> Result<()> {
        while let Ok(first) = inbox.recv() {
            let mut waiting: std::collections::VecDeque<_> = [first].into_iter().chain(inbox.try_iter()).collect();
            while let Some(request) = waiting.pop_front() {
                let will_search = waiting.iter().any(|later| matches!(later, Request::Search { .. }));
                let answer = match request {
                    Request::Search { .. } | Request::Explain { .. } if will_search => continue,
                    Request::Explain { .. } if waiting.iter().any(|later| matches!(later, Request::Explain { .. })) => {
                        continue;
                    }
                    Request::Search { number, query } => {
                        let found = self.search(number, query)?;
                        _ = linker.send((number, found.query.clone()));
                        Reply::Found(found)
                    }
                    Request::Explain { query, candidate } => {
                        Reply::Explained(Box::new(self.engine.explain(&query, &candidate)?))
                    }
                    Request::Decide { verdict, scope, target, score } => {
                        let saved = self.ledger.decide(verdict, scope, &target, Some(score));
                        self.confirm(saved, Reply::Decided)
                    }
                    Request::Undo => {
                        let saved = self.ledger.undo();
                        self.confirm(saved, Reply::Undone)
                    }
                };
                reply(outbox, answer);
            }
        }
        Ok(())
    }

    fn search(&mut self, number: u64, query: String) -> Result<Found> {
        self.ledger.refresh()?;
        let suggestions = self.engine.suggest(&[&query], RESULTS)?.remove(0);
        self.shown = (number, query.clone(), suggestions.iter().map(|found| found.term.clone()).collect());
        let terms = &self.project.terms;
        let count = terms.find(&query).map(|term| terms.count(term) as u64);
        Ok(Found {
            completions: self.project.complete(&query, COMPLETIONS),
            standings: self.standings(),
            query,
            count,
            suggestions,
        })
    }

    fn standings(&self) -> Standings {
        let (number, query, terms) = &self.shown;
        let rows = terms.iter().map(|term| self.ledger.standing(query, term)).collect();
        Standings { number: *number, concepts: self.ledger.concepts_of(query), rows, tally: self.ledger.tally() }
    }

    fn confirm(&self, saved: Result<Vec<Decision>>, done: fn(Vec<Decision>, Standings) -> Reply) -> Reply {
        saved.map_or_else(|error| Reply::Refused(format!("{error:#}")), |decisions| done(decisions, self.standings()))
    }
}
