use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};

use super::sheet::Sheet;
use super::{Common, say};
use crate::curate::{Against, Details, Request, Verdict, read_requests};
use crate::kb::Scope;
use crate::project::Project;

#[derive(Args)]
pub struct Decide {
    #[command(subcommand)]
    action: Option<Action>,
    /// Take many decisions as one action, from a table with the columns verdict, term, and concept or with
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// Use a synonym type that the KB does not declare. Exports then declare it
    #[arg(long, global = true)]
    new_type: bool,
    /// Accept a synonym despite a warning, such as that another concept has it too
    #[arg(long, global = true)]
    anyway: bool,
}

#[derive(Subcommand)]
enum Action {
    /// The term is a synonym
    Accept(Question),
    /// The term is not a synonym
    Reject(Question),
    /// Leave it for later
    Unsure(Question),
    /// The term deserves a concept of its own
    NewConcept(Term),
    /// The string names nothing
    NotATerm(Term),
    /// Take back your last action
    Undo,
}

#[derive(Args)]
struct Term {
    term: String,
    /// The term as the KB should write it
    #[arg(long, value_name = "TEXT")]
    spelling: Option<String>,
    /// A PMID, a URL or an ORCID that vouches for it
    #[arg(long, value_name = "ID")]
    source: Vec<String>,
    #[arg(long, value_name = "TEXT")]
    comment: Option<String>,
}

#[derive(Args)]
struct Question {
    #[command(flatten)]
    term: Term,
    /// The concept that the term may name
    #[arg(long, value_name = "ID", required_unless_present = "with", conflicts_with = "with")]
    concept: Option<String>,
    /// Another term that it may be a synonym of
    #[arg(long, value_name = "TERM")]
    with: Option<String>,
    /// The concept that is meant, where a term names several
    #[arg(long, value_name = "ID")]
    pick: Vec<String>,
    /// exact, broad, narrow or related
    #[arg(long, default_value = "exact")]
    scope: Scope,
    /// One of the KB's synonym types, such as abbreviation or layperson
    #[arg(long = "type", value_name = "TYPE")]
    kind: Option<String>,
}

impl Term {
    fn request(self, verdict: Verdict, against: Against, kind: &str) -> Result<Request> {
        let details = Details::new(
            &self.spelling.unwrap_or_default(),
            kind,
            &self.source.join("|"),
            &self.comment.unwrap_or_default(),
        )?;
        Ok(Request { details, ..Request::new(verdict, &self.term, against) })
    }
}

impl Question {
    fn request(self, verdict: Verdict) -> Result<Request> {
        let against = self.concept.map(Against::Concept).or(self.with.map(Against::Term)).unwrap_or_default();
        Ok(Request {
            scope: self.scope,
            pick: self.pick,
            ..self.term.request(verdict, against, &self.kind.unwrap_or_default())?
        })
    }
}

impl Decide {
    pub fn run(self, common: &Common) -> Result<()> {
        anyhow::ensure!(self.action.is_none() || self.from.is_none(), "give either --from FILE or a single decision");
        let mut ledger = Project::open(common.own_folder()?)?.ledger(&common.curator())?;
        let requests = match self.action {
            Some(Action::Undo) => None,
            Some(Action::Accept(question)) => Some(vec![question.request(Verdict::Accept)?]),
            Some(Action::Reject(question)) => Some(vec![question.request(Verdict::Reject)?]),
            Some(Action::Unsure(question)) => Some(vec![question.request(Verdict::Unsure)?]),
            Some(Action::NewConcept(term)) => Some(vec![term.request(Verdict::Accept, Against::Nothing, "")?]),
            Some(Action::NotATerm(term)) => Some(vec![term.request(Verdict::Reject, Against::Nothing, "")?]),
            None => Some(read_requests(&self.from.context("give a verdict such as accept, or undo, or --from FILE")?)?),
        };
        let (action, decisions) = match requests {
            Some(mut requests) => {
                requests
                    .iter_mut()
                    .for_each(|request| (request.may_add_type, request.heeds_cautions) = (self.new_type, !self.anyway));
                ("recorded", ledger.apply(&requests)?)
            }
            None => ("undone", ledger.undo()?),
        };
        if decisions.is_empty() {
            say("there was nothing to decide that the KB does not already have");
        }
        for (term, own) in decisions
            .iter()
            .filter(|_| action == "recorded")
            .filter_map(|decision| Some((decision.target.term(), decision.target.own()?)))
        {
            say(&format!(
                "`{term}` already names {own}, so this is about mapping or merging the two concepts, and makes no duplicate synonym"
            ));
        }
        Sheet::new(common.format, ["action", "verdict", "kind", "term", "concept", "label", "scope"]).print(
            decisions.iter().map(|decision| {
                let (target, concept) = (&decision.target, decision.target.concept().map_or("", |concept| &concept.id));
                [
                    action,
                    decision.word(),
                    target.kind(),
                    target.term(),
                    concept,
                    target.object_label(),
                    decision.scope.as_str(),
                ]
                .map(Into::into)
            }),
        )
    }
}
