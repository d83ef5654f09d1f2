//! The threads that search, explain, link, read examples and save, so that the UI thread never computes.

use std::collections::VecDeque;
use std::mem::discriminant;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

use anyhow::{Result, ensure};
use rustc_hash::FxHashSet;

use super::Message;
use super::messages::{Entry, Found, Look, Reply, Request, Save, Sight, Standings};
use crate::curate::queue::{Counts, Filter, Offer, Proposal, Queue, resemblance};
use crate::curate::{Choice, ConceptRef, Details, Ledger, Standing, Tally, Target, Verdict, export, suggest_type};
use crate::kb::Scope;
use crate::model::{Device, DeviceChoice};
use crate::project::{Engine, Project};

const RESULTS: usize = 40;
const COMPLETIONS: usize = 8;
const CONCEPTS: usize = 12;
const PAGE: usize = 80;
const NEIGHBOURS: usize = 60;
const REBUILT: &str = "the project was rebuilt: restart to use it. Your decisions are kept";

struct Worker {
    project: Project,
    engine: Arc<Engine>,
    ledger: Ledger,
    queue: Option<Queue>,
    /// The last search: its number, its query, and the terms found.
    shown: (u64, String, Vec<String>),
    linker: Sender<(u64, String)>,
    reader: Sender<String>,
}

pub fn spawn(
    project: Project,
    device: DeviceChoice,
    curator: String,
    queue: Option<Queue>,
    outbox: Sender<Message>,
) -> Sender<Request> {
    let (requests, inbox) = channel();
    in_background(outbox, move |outbox| {
        let (ledger, device) = (project.ledger(&curator)?, Device::for_queries(device)?);
        let engine = Arc::new(project.engine(&device)?);
        reply(outbox, Reply::Ready { device: device.name().to_owned(), tally: ledger.tally() });
        let (linker, reader) =
            (spawn_linker(engine.clone(), outbox.clone()), spawn_reader(project.clone(), outbox.clone()));
        Worker { project, engine, ledger, queue, shown: Default::default(), linker, reader }.serve(&inbox, outbox)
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

/// Examples may lie deep in a large file. A reading is given up as soon as another term is asked for.
fn spawn_reader(project: Project, outbox: Sender<Message>) -> Sender<String> {
    let (terms, inbox) = channel::<String>();
    in_background(outbox, move |outbox| {
        let Some(evidence) = project.evidence()? else { return Ok(()) };
        let newer = std::cell::RefCell::new(None);
        while let Some(text) = newer.take().or_else(|| inbox.recv().ok()) {
            let is_wanted = || {
                newer.replace_with(|waiting| inbox.try_iter().last().or(waiting.take()));
                newer.borrow().is_none()
            };
            let examples = project
                .terms
                .find(&text)
                .map_or(Ok(Vec::new()), |term| evidence.examples(&project.terms, term, &is_wanted));
            if is_wanted() {
                reply(outbox, Reply::Examples(text, examples.map_err(|error| format!("{error:#}"))));
            }
        }
        Ok(())
    });
    terms
}

fn in_background(outbox: Sender<Message>, work: impl FnOnce(&Sender<Message>) -> Result<()> + Send + 'static) {
    std::thread::spawn(move || work(&outbox).map_err(|error| outbox.send(Message::Failed(error)).ok()));
}

fn reply(outbox: &Sender<Message>, reply: Reply) {
    _ = outbox.send(Message::Reply(reply));
}

impl Worker {
    fn serve(mut self, inbox: &Receiver<Request>, outbox: &Sender<Message>) -> Result<()> {
        let (mut waiting, mut warned) = (VecDeque::new(), Vec::new());
        while let Some(request) = waiting.pop_front().or_else(|| inbox.recv().ok()) {
            waiting.extend(inbox.try_iter());
            let is_outdated = waiting.iter().any(|later| discriminant(later) == discriminant(&request));
            let refused = |error: anyhow::Error| Reply::Refused(format!("{error:#}"));
            let answer = match request {
                Request::Search { .. } | Request::Explain { .. } | Request::Concepts { .. } if is_outdated => continue,
                // A search is answered first, and then asks for an explanation of its own.
                Request::Explain { .. } if waiting.iter().any(|later| matches!(later, Request::Search { .. })) => {
                    continue;
                }
                Request::Search { number, query } => Reply::Found(self.search(number, query)?),
                Request::Explain { number, query, candidate, concept } => {
                    let candidate =
                        concept.and_then(|concept| self.engine.witness(&query, concept)).unwrap_or(&candidate);
                    Reply::Explained(number, Box::new(self.engine.explain(&query, candidate)?))
                }
                Request::Concepts { number, query, term } => Reply::Concepts(number, self.concepts(&query, &term)?),
                Request::Examples(term) => {
                    _ = self.reader.send(term);
                    continue;
                }
                Request::Look(look) => self.look(look).map_or_else(refused, Reply::Seen),
                Request::Save(save, look) => self.save(save, look)?,
                Request::Export(options, path) => self.export(&options, &path).map_or_else(refused, Reply::Exported),
            };
            // After a verdict, a warning would hide its confirmation.
            let may_warn = matches!(answer, Reply::Found(_) | Reply::Seen(_));
            reply(outbox, answer);
            let warnings = may_warn.then(|| [self.engine.failure(), self.project.is_rebuilt().then_some(REBUILT)]);
            if let Some(warning) =
                warnings.into_iter().flatten().flatten().map(str::to_owned).find(|warning| !warned.contains(warning))
            {
                warned.push(warning.clone());
                reply(outbox, Reply::Warned(warning));
            }
        }
        Ok(())
    }

    fn search(&mut self, number: u64, query: String) -> Result<Found> {
        self.ledger.refresh()?;
        let suggestions = self.engine.suggest(&[&query], RESULTS)?.remove(0);
        self.shown = (number, query.clone(), suggestions.iter().map(|found| found.term.clone()).collect());
        _ = self.linker.send((number, query.clone()));
        let terms = &self.project.terms;
        let origin = |text: &String| {
            terms.find(text).map_or_else(Default::default, |term| (terms.origin(term), terms.confidence(term)))
        };
        Ok(Found {
            completions: self.project.complete(&query, COMPLETIONS),
            standings: self.standings(),
            tally: self.ledger.tally(),
            count: terms.find(&query).map(|term| terms.count(term) as u64),
            origins: [&query].into_iter().chain(&self.shown.2).map(origin).collect(),
            query,
            suggestions,
        })
    }

    fn standings(&self) -> Standings {
        let (number, query, terms) = &self.shown;
        let rows = terms.iter().map(|term| self.ledger.standing(query, term)).collect();
        Standings { number: *number, concepts: self.ledger.concepts_of(query), rows }
    }

    /// The scores are those of `term`, where the concept is among its own candidates.
    fn concepts(&self, query: &str, term: &str) -> Result<(Vec<Offer>, Option<String>)> {
        let (kb, mut found) = (&self.project.kb, self.engine.link(&[query, term], 2 * CONCEPTS)?);
        let (of_term, by_name) = (found.remove(1), found.remove(0));
        let by_name = by_name.iter().filter_map(|link| kb.find(&link.concept.id));
        let concepts = kb.follow(query).map_or_else(|| by_name.take(CONCEPTS).collect(), |concept| vec![concept]);
        let offer = |place: u32| {
            let concept = ConceptRef::of(kb, place);
            let link = of_term.iter().find(|link| link.concept == concept);
            let scores = link.map_or([0.0; 3], |link| link.scores.triple());
            Offer {
                name: link.map_or(&concept.label, |link| &link.name).clone(),
                scores,
                resemblance: resemblance(term, kb, place),
                concept,
            }
        };
        let obsolete = self.ledger.standing_with_concept(term, query).err().filter(|_| kb.retired(query).is_some());
        Ok((concepts.into_iter().map(offer).collect(), obsolete.map(|error| error.to_string())))
    }

    fn save(&mut self, save: Save, look: Look) -> Result<Reply> {
        let (saved, done): (_, fn(_, _) -> Reply) = match save {
            Save::Decide { choices, heeds_cautions } => {
                let cautions: Vec<String> =
                    choices.iter().filter(|_| heeds_cautions).flat_map(|choice| self.ledger.cautions(choice)).collect();
                if !cautions.is_empty() {
                    return Ok(Reply::Cautioned(cautions.join("; ")));
                }
                (self.ledger.decide(&choices), Reply::Decided)
            }
            Save::Undo => (self.ledger.undo(), Reply::Undone),
        };
        Ok(match saved {
            Ok(decisions) => done(decisions, self.look(look)?),
            Err(error) => Reply::Refused(format!("not saved: {error:#}")),
        })
    }

    fn look(&mut self, look: Look) -> Result<(Sight, Tally)> {
        self.ledger.refresh()?;
        let sight = match look {
            Look::Standings => Sight::Standings(self.standings()),
            Look::Queue { kept, filter } => Sight::Queue(self.page(kept, &filter)?),
            Look::Log => Sight::Log(
                self.ledger
                    .current()
                    .into_iter()
                    .rev()
                    .map(|decision| (decision.clone(), self.ledger.status(decision)))
                    .collect(),
            ),
            Look::Graph { term, other } => {
                Sight::Graph(self.engine.neighbourhood(&term, other.as_deref(), NEIGHBOURS)?)
            }
        };
        Ok((sight, self.ledger.tally()))
    }

    fn page(&mut self, kept: Vec<Proposal>, filter: &Filter) -> Result<(Vec<Entry>, Counts)> {
        let queue = match &mut self.queue {
            Some(queue) => queue,
            none => none.insert(self.project.queue()?),
        };
        queue.update(&self.ledger);
        let mut entries = kept.into_iter().map(|proposal| entry(&self.ledger, proposal)).collect::<Result<Vec<_>>>()?;
        let open = entries.iter().filter(|entry| matches!(entry.standing, Standing::Open(_)));
        let shown: FxHashSet<&str> = open.map(|entry| entry.proposal.term.as_str()).collect();
        let page = queue.page(filter, PAGE, &|term| shown.contains(term))?;
        for proposal in page.proposals {
            entries.push(entry(&self.ledger, proposal)?);
        }
        Ok((entries, page.counts))
    }

    fn export(&mut self, options: &export::Options, path: &Path) -> Result<Vec<String>> {
        ensure!(!path.exists(), "{} exists; name another file", path.display());
        let report = self.project.export(&mut self.ledger, options, Some(path))?;
        let done = format!("wrote {} decisions to {}", report.written.len(), std::path::absolute(path)?.display());
        Ok([done].into_iter().chain(report.lines()).collect())
    }
}

fn entry(ledger: &Ledger, proposal: Proposal) -> Result<Entry> {
    let (alone, offer) = (Target::Alone { term: proposal.term.clone() }, proposal.offers.first());
    let standing = match (ledger.decision_on(&alone), offer) {
        (Some(decision), _) => Standing::Decided(Box::new(decision.clone())),
        (None, Some(offer)) => ledger.standing_with_concept(&proposal.term, &offer.concept.id)?,
        (None, None) => Standing::Open(vec![alone]),
    };
    let (mut kind, mut cautions) = Default::default();
    if let (Standing::Open(targets), Some(offer)) = (&standing, offer) {
        kind = suggest_type(&ledger.kb, &proposal.term, proposal.origin, &offer.concept.id);
        let details = Details { kind: String::clone(&kind), ..Details::default() };
        cautions =
            ledger.cautions(&Choice { details, ..Choice::new(Verdict::Accept, Scope::Exact, targets[0].clone()) });
    }
    Ok(Entry { proposal, standing, kind, cautions })
}
