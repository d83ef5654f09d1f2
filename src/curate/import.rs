//! Merges a colleague's export, or a reviewed spreadsheet, into the decisions.

use anyhow::{Context, Result};
use rustc_hash::FxHashSet;
use uuid::Uuid;

use super::{Against, Choice, ConceptRef, Decision, Ledger, Request, Target, Verdict, now};
use crate::kb::Scope;
use crate::text::checked_term;

pub struct Disagreement {
    /// The file and line of theirs.
    pub origin: String,
    pub ours: Decision,
    pub theirs: Choice,
    pub their_curator: String,
}

#[derive(Default)]
pub struct Merged {
    pub added: Vec<Decision>,
    /// Rows that say what is already decided, or that the KB already has.
    pub agreed: usize,
    /// Rows that are unchanged copies of decisions that have since been undone or replaced here.
    pub outdated: usize,
    pub disagreements: Vec<Disagreement>,
}

impl Ledger {
    /// Records the rows as one action. Where one disagrees with a decision here, ours stands unless `theirs_win`.
    pub fn import(&mut self, requests: &[Request], theirs_win: bool) -> Result<Merged> {
        let mut merged = Merged::default();
        merged.added = self.batch(|ledger, batch| {
            let mut in_log: FxHashSet<String> = ledger.log.iter().map(|decision| decision.id.clone()).collect();
            requests.iter().try_for_each(|request| ledger.merge(request, batch, theirs_win, &mut in_log, &mut merged))
        })?;
        Ok(merged)
    }

    fn merge(
        &mut self,
        request: &Request,
        batch: &str,
        theirs_win: bool,
        in_log: &mut FxHashSet<String>,
        merged: &mut Merged,
    ) -> Result<()> {
        let past = &request.past;
        let theirs = if past.id.is_empty() {
            request.choice(self)?
        } else {
            Some(self.exported_choice(request).with_context(|| request.origin.clone())?)
        };
        let Some(mut theirs) = theirs else {
            merged.agreed += 1;
            return Ok(());
        };
        // A row that gives our accepted synonym to another concept disagrees with us, and proposes no merge.
        if let (true, Target::Mapping { term, concept, .. }) = (past.id.is_empty(), &theirs.target)
            && self.kb.spelled(term).is_empty()
        {
            theirs.target = Target::Synonym { term: term.clone(), concept: concept.clone() };
        }
        let is_same = |ours: &Choice| (ours.verdict, ours.scope) == (theirs.verdict, theirs.scope);
        let recorded = self.store.recorded(&past.id)?;
        let is_copy = recorded.as_ref().is_some_and(|ours| {
            let concept = |choice: &Choice| choice.target.concept().map(|concept| self.carried(concept));
            is_same(ours) && ours.details == theirs.details && concept(ours) == concept(&theirs)
        });
        let ours = self.decision_on(&theirs.target).cloned();
        // A reviewer may have filled in the details of our own row.
        if ours.as_ref().is_some_and(|ours| is_same(ours) && (ours.id != past.id || is_copy)) {
            merged.agreed += 1;
            return Ok(());
        }
        // An import that was undone may be made again.
        if is_copy && (in_log.contains(&past.id) || recorded.as_ref().is_some_and(|ours| ours.recorder == ours.curator))
        {
            merged.outdated += 1;
            return Ok(());
        }
        let curator = if past.curator.is_empty() { self.curator.clone() } else { past.curator.clone() };
        let rivals: Vec<Decision> =
            ours.into_iter().filter(|ours| !is_same(ours)).chain(self.rivals(&theirs)).collect();
        // Doubt gives way to a verdict, whoever had it.
        let conflicts = rivals.iter().filter(|ours| ours.verdict != Verdict::Unsure);
        let before = merged.disagreements.len();
        merged.disagreements.extend(conflicts.map(|ours| Disagreement {
            origin: request.origin.clone(),
            ours: ours.clone(),
            theirs: theirs.clone(),
            their_curator: curator.clone(),
        }));
        if merged.disagreements.len() > before && !theirs_win {
            return Ok(());
        }
        for rival in rivals
            .iter()
            .filter(|rival| rival.verdict == Verdict::Accept && rival.target.concept() != theirs.target.concept())
        {
            self.draft(batch, &Choice::new(Verdict::Reject, Scope::Exact, rival.target.clone()));
        }
        if past.id.is_empty() {
            let start = self.log.len();
            self.draft(batch, &theirs);
            self.log[start..].iter_mut().for_each(|decision| decision.curator.clone_from(&curator));
            return Ok(());
        }
        let is_new = recorded.is_none() && in_log.insert(past.id.clone());
        let id = if is_new { past.id.clone() } else { Uuid::new_v4().to_string() };
        let time = past
            .time
            .parse::<jiff::Timestamp>()
            .ok()
            .filter(|_| is_new || is_copy)
            .map_or_else(now, |time| format!("{time:.0}"));
        self.enter(Decision {
            id,
            batch: batch.to_owned(),
            time,
            curator,
            recorder: self.curator.clone(),
            choice: theirs,
        });
        Ok(())
    }

    /// An exported row says in full what was decided, even of a concept that this KB lacks.
    fn exported_choice(&self, request: &Request) -> Result<Choice> {
        let (term, past) = (checked_term(&request.term)?, &request.past);
        let concept = |id: &str, label: &str| {
            self.carried(&ConceptRef { id: id.to_owned(), label: if label.is_empty() { id } else { label }.to_owned() })
        };
        let target = match (&request.against, &past.own) {
            (Against::Concept(id), [own, _]) if own.is_empty() => {
                Target::Synonym { term, concept: concept(id, &past.label) }
            }
            (Against::Concept(id), [own, label]) => {
                Target::Mapping { term, own: concept(own, label), concept: concept(id, &past.label) }
            }
            (Against::Term(other), _) => Target::Pair { term, other: checked_term(other)? },
            (Against::Nothing, _) => Target::Alone { term },
        };
        Request { may_add_type: true, ..request.clone() }.about(target, self)
    }

    /// Decisions on other questions that cannot stand beside this choice.
    fn rivals(&self, theirs: &Choice) -> Vec<Decision> {
        let term = theirs.target.term();
        let accepted = self.acceptances_of(term);
        let rivals: Vec<&Decision> = match (&theirs.target, theirs.verdict) {
            (Target::Alone { .. }, Verdict::Accept | Verdict::Reject) => accepted.collect(),
            (Target::Synonym { concept, .. }, Verdict::Accept) => {
                let is_elsewhere = |ours: &&Decision| {
                    ours.target.concept().is_some_and(|ours| ours != concept && !ours.is_provisional())
                        && [ours.scope, theirs.scope] == [Scope::Exact; 2]
                };
                accepted
                    .filter(is_elsewhere)
                    .chain(self.decision_on(&Target::Alone { term: term.to_owned() }))
                    .collect()
            }
            _ => Vec::new(),
        };
        rivals.into_iter().cloned().collect()
    }
}
