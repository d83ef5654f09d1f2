//! What opens above a screen: the help, a choice of concept, and the forms.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use crossterm::event::Event;
use tui_input::Input;

use super::app::App;
use super::form::{self, Field};
use super::keys::{Action, Focus};
use super::messages::{Request, Save};
use super::screens::{MAX_QUERY_CHARS, moved};
use crate::curate::export::{self, Format};
use crate::curate::queue::{Filter, Offer};
use crate::curate::{Choice, Details, Target, Verdict};
use crate::graph::Origin;
use crate::kb::{Kb, Scope};
use crate::text::checked_term;

const VERDICTS: [Verdict; 3] = [Verdict::Accept, Verdict::Reject, Verdict::Unsure];
pub const LOOKS: [(&str, Option<f32>); 3] = [("any", None), ("different", Some(0.5)), ("very different", Some(0.25))];

pub enum Overlay {
    Help,
    Pick(Picker),
    Choose(Chooser),
    Form(Form),
    /// What an export came to.
    Report(Vec<String>),
}

/// A choice that waits for the curator to pick what it is about.
pub struct Picker {
    pub choice: Choice,
    /// Whether the form follows.
    pub edits: bool,
    pub targets: Vec<Target>,
    pub selected: usize,
}

/// A search for the concept that a term should join.
#[derive(Default)]
pub struct Chooser {
    pub term: String,
    pub input: Input,
    pub offers: Vec<Offer>,
    pub selected: usize,
    asked: u64,
    received: u64,
}

pub struct Form {
    pub title: String,
    pub fields: Vec<Field>,
    pub selected: usize,
    pub caution: Option<String>,
    purpose: Purpose,
}

enum Purpose {
    Decide(Box<Choice>),
    FilterQueue,
    FilterLog,
    Export,
}

impl Chooser {
    pub fn is_current(&self) -> bool {
        self.asked == self.received
    }
}

impl Overlay {
    fn form(title: String, purpose: Purpose, fields: Vec<Field>) -> Self {
        Self::Form(Form { title, fields, selected: 0, caution: None, purpose })
    }

    /// The types on offer are the KB's, and the one that the choice already has.
    pub fn decision(choice: Choice, kb: &Kb) -> Self {
        let details = &choice.details;
        let mut kinds: Vec<&str> =
            [""].into_iter().chain(kb.about().synonym_types.iter().map(|kind| kind.id.as_str())).collect();
        kinds.extend((!kinds.contains(&details.kind.as_str())).then_some(details.kind.as_str()));
        let verdicts = VERDICTS.map(|verdict| Choice { verdict, ..choice.clone() }.word());
        let fields = vec![
            Field::text("spelling", choice.spelling()),
            Field::one_of("scope", Scope::ALL.map(Scope::as_str), choice.scope as usize),
            Field::one_of("type", &kinds, kinds.iter().position(|kind| *kind == details.kind).unwrap_or(0)),
            Field::text("source", &details.sources.join(", ")),
            Field::text("comment", &details.comment),
            Field::one_of("verdict", verdicts, choice.verdict as usize),
        ];
        Self::form(choice.target.to_string(), Purpose::Decide(Box::new(choice)), fields)
    }

    pub fn queue_filter(filter: &Filter) -> Self {
        let origins = ["any"].into_iter().chain(Origin::ALL.map(Origin::as_str));
        let fields = vec![
            Field::text("branch", &filter.branch),
            Field::text(
                "least score",
                &if filter.least_score > 0.0 { filter.least_score.to_string() } else { String::new() },
            ),
            Field::one_of("origin", origins, filter.origins.first().map_or(0, |&origin| origin as usize + 1)),
            Field::one_of("looks", LOOKS.map(|(word, _)| word), looks(filter)),
        ];
        Self::form("Show only".to_owned(), Purpose::FilterQueue, fields)
    }

    pub fn log_filter(words: &str) -> Self {
        Self::form("Show only rows with".to_owned(), Purpose::FilterLog, vec![Field::text("words", words)])
    }

    pub fn export() -> Self {
        let fields = vec![
            Field::one_of("format", Format::value_variants().iter().map(|format| format.name()), 0),
            Field::text("file", "decisions.tsv"),
            Field::one_of("rows", ["all", "not yet exported", "all, and undecided terms"], 0),
            Field::text("OBO base", ""),
        ];
        Self::form("Export".to_owned(), Purpose::Export, fields)
    }

    pub fn focus(&self) -> Focus {
        match self {
            Self::Help | Self::Report(_) => Focus::Help,
            Self::Pick(_) => Focus::Pick,
            Self::Choose(_) => Focus::Choose,
            Self::Form(_) => Focus::Form,
        }
    }
}

/// The place in [`LOOKS`] that is nearest to the filter's.
pub fn looks(filter: &Filter) -> usize {
    filter.most_resemblance.map_or(0, |most| if most > 0.35 { 1 } else { 2 })
}

impl App {
    pub fn choose_concept(&mut self, term: String) {
        self.overlay = Some(Overlay::Choose(Chooser { term, ..Chooser::default() }));
        self.search_concepts();
    }

    /// Before anything is typed, the term's own candidates are shown.
    fn search_concepts(&mut self) {
        if let Some(Overlay::Choose(chooser)) = &mut self.overlay {
            chooser.asked += 1;
            let (query, term) =
                (checked_term(chooser.input.value()).unwrap_or_else(|_| chooser.term.clone()), chooser.term.clone());
            let request = Request::Concepts { number: chooser.asked, query, term };
            self.ask(request);
        }
    }

    pub fn offer_concepts(&mut self, number: u64, (offers, warning): (Vec<Offer>, Option<String>)) {
        if let Some(Overlay::Choose(chooser)) = &mut self.overlay
            && chooser.asked == number
        {
            (chooser.offers, chooser.selected, chooser.received) = (offers, 0, number);
            warning.into_iter().for_each(|warning| self.complain(&warning));
        }
    }

    pub fn caution(&mut self, cautions: &str) {
        if let Some(Overlay::Form(form)) = &mut self.overlay {
            form.caution = Some(cautions.to_owned());
        }
    }

    pub fn type_in_overlay(&mut self, event: &Event) {
        match &mut self.overlay {
            Some(Overlay::Choose(chooser)) => {
                let changed = form::edit(&mut chooser.input, event, MAX_QUERY_CHARS);
                if changed {
                    self.search_concepts();
                }
            }
            Some(Overlay::Form(form)) => {
                let changed = form.fields[form.selected].edit(event);
                form.caution.take_if(|_| changed);
                if changed && form.selected == 0 && matches!(form.purpose, Purpose::Export) {
                    let stem = form.fields[1].shown().split('.').next().unwrap_or_default();
                    form.fields[1] = Field::text(
                        "file",
                        &format!("{stem}.{}", Format::value_variants()[form.fields[0].chosen()].extension()),
                    );
                }
            }
            _ => {}
        }
    }

    pub fn act_in_overlay(&mut self, action: Action) {
        match (action, self.overlay.take()) {
            (Action::Escape, _) => {}
            (Action::Confirm, Some(Overlay::Pick(Picker { choice, edits, mut targets, selected }))) => {
                self.settle(Choice { target: targets.swap_remove(selected), ..choice }, edits);
            }
            (Action::Confirm, Some(Overlay::Choose(chooser))) if chooser.is_current() => {
                chooser.offers.into_iter().nth(chooser.selected).into_iter().for_each(|offer| self.retarget(offer));
            }
            (Action::Confirm, Some(Overlay::Form(form))) => match self.submit(&form) {
                Ok(stays_open) => self.overlay = stays_open.then_some(Overlay::Form(form)),
                Err(error) => {
                    self.complain(&format!("{error:#}"));
                    self.overlay = Some(Overlay::Form(form));
                }
            },
            (action, mut overlay) => {
                match (action, &mut overlay) {
                    (Action::Move(step), Some(Overlay::Pick(picker))) => {
                        picker.selected = moved(picker.selected, step, picker.targets.len())
                    }
                    (Action::Move(step), Some(Overlay::Choose(chooser))) => {
                        chooser.selected = moved(chooser.selected, step, chooser.offers.len())
                    }
                    (Action::Move(step), Some(Overlay::Form(form))) => {
                        form.selected = (form.selected as isize + step).rem_euclid(form.fields.len() as isize) as usize
                    }
                    _ => {}
                }
                self.overlay = overlay;
            }
        }
    }

    /// Has the curator pick among several targets, and then goes on as [`Self::settle`].
    pub fn propose(&mut self, choice: Choice, targets: &[Target], edits: bool) {
        match targets {
            [] => self.complain("both already name the same concept; there is nothing to decide"),
            [target] => self.settle(Choice { target: target.clone(), ..choice }, edits),
            _ => self.overlay = Some(Overlay::Pick(Picker { choice, edits, targets: targets.to_vec(), selected: 0 })),
        }
    }

    /// Records a choice, or opens the form on it.
    fn settle(&mut self, choice: Choice, edits: bool) {
        if edits { self.overlay = Some(Overlay::decision(choice, &self.kb)) } else { self.decide(vec![choice]) }
    }

    /// Returns whether the form stays until a worker has answered, so that nothing typed is lost to a refusal.
    fn submit(&mut self, Form { fields, purpose, caution, .. }: &Form) -> Result<bool> {
        let text = |at: usize| fields[at].shown();
        match purpose {
            Purpose::Decide(choice) => {
                let spelling = Some(text(0)).filter(|&spelling| spelling != choice.target.term()).unwrap_or_default();
                let (verdict, scope, details) = (
                    VERDICTS[fields[5].chosen()],
                    Scope::ALL[fields[1].chosen()],
                    Details::new(spelling, text(2), text(3), text(4))?,
                );
                let choices = vec![Choice { verdict, scope, details, ..*choice.clone() }];
                self.save(Save::Decide { choices, heeds_cautions: caution.is_none() });
            }
            Purpose::Export => {
                ensure!(!text(1).is_empty(), "name the file to write");
                let (format, rows) = (Format::value_variants()[fields[0].chosen()], fields[2].chosen());
                let base = Some(text(3)).filter(|base| !base.is_empty()).map(PathBuf::from);
                self.ask_and_hold(Request::Export(
                    export::Options { format, base, system: None, only_new: rows == 1, undecided: rows == 2 },
                    text(1).into(),
                ));
            }
            Purpose::FilterQueue => {
                let least_score = if text(1).is_empty() { Some(0.0) } else { text(1).replace(',', ".").parse().ok() };
                let filter = Filter {
                    branch: text(0).to_owned(),
                    least_score: least_score
                        .filter(|score| (0.0..=1.0).contains(score))
                        .context("the least score must be from 0 to 1")?,
                    origins: fields[2].chosen().checked_sub(1).map(|at| Origin::ALL[at]).into_iter().collect(),
                    most_resemblance: LOOKS[fields[3].chosen()].1,
                };
                filter.branch_of(&self.kb)?;
                self.filter_queue(filter);
            }
            Purpose::FilterLog => self.log.filter(text(0)),
        }
        Ok(matches!(purpose, Purpose::Decide(_) | Purpose::Export))
    }
}
