//! What the UI asks of its workers, and what they answer.

use std::path::PathBuf;

use crate::count::Example;
use crate::curate::queue::{Counts, Filter, Offer, Proposal};
use crate::curate::{Choice, ConceptRef, Decision, Standing, Status, Tally, export};
use crate::graph::Origin;
use crate::project::{Linked, Neighbourhood, Suggestion};
use crate::rank::Explanation;

/// Those with a number are answered only if no newer one of their kind waits.
pub enum Request {
    Search {
        number: u64,
        query: String,
    },
    Explain {
        number: u64,
        query: String,
        candidate: String,
        concept: Option<u32>,
    },
    /// Concepts by a name or an id, for the term to join.
    Concepts {
        number: u64,
        query: String,
        term: String,
    },
    Examples(String),
    Look(Look),
    Save(Save, Look),
    Export(export::Options, PathBuf),
}

pub enum Save {
    Decide { choices: Vec<Choice>, heeds_cautions: bool },
    Undo,
}

/// What a screen shows.
pub enum Look {
    /// Of the last search.
    Standings,
    /// `kept` stay as they are, and the best of the rest follow them.
    Queue {
        kept: Vec<Proposal>,
        filter: Filter,
    },
    Log,
    Graph {
        term: String,
        other: Option<String>,
    },
}

pub enum Sight {
    Standings(Standings),
    Queue((Vec<Entry>, Counts)),
    Log(Vec<(Decision, Status)>),
    Graph(Neighbourhood),
}

pub enum Reply {
    Ready {
        device: String,
        tally: Tally,
    },
    Found(Found),
    Explained(u64, Box<Explanation>),
    /// The likeliest concepts of a search's query.
    Linked(u64, Vec<Linked>),
    /// With a word on an id that is obsolete.
    Concepts(u64, (Vec<Offer>, Option<String>)),
    /// A term's sentences, or why there are none.
    Examples(String, Result<Vec<Example>, String>),
    Seen((Sight, Tally)),
    Decided(Vec<Decision>, (Sight, Tally)),
    Undone(Vec<Decision>, (Sight, Tally)),
    Exported(Vec<String>),
    /// Nothing was saved, and a second try will be.
    Cautioned(String),
    /// Nothing was done, for this reason.
    Refused(String),
    /// Something that no request asked about.
    Warned(String),
}

/// How a query and its results stand with the KB and the decisions.
pub struct Standings {
    pub number: u64,
    pub concepts: Vec<ConceptRef>,
    pub rows: Vec<Standing>,
}

pub struct Found {
    pub query: String,
    /// How often the query was seen, if it is a graph term.
    pub count: Option<u64>,
    /// How the query, and then each suggestion, came into the graph, and with what confidence.
    pub origins: Vec<(Origin, f32)>,
    pub suggestions: Vec<Suggestion>,
    pub completions: Vec<String>,
    pub standings: Standings,
    pub tally: Tally,
}

/// A row of the queue: a term with its first offer.
pub struct Entry {
    pub proposal: Proposal,
    pub standing: Standing,
    /// The one that an accept would give it.
    pub kind: String,
    /// Of accepting it as exact.
    pub cautions: Vec<String>,
}
