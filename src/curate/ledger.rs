//! The decisions in force, read together with the KB: what a term names now, and what a verdict on a pair would mean.

use anyhow::{Context, Result, bail};
use rustc_hash::FxHashMap;
use uuid::Uuid;

use super::{Choice, ConceptRef, Decision, Request, Store, Target, Verdict};
use crate::graph::Terms;
use crate::kb::{Kb, Scope};

/// Where a pair of terms stands.
#[derive(Clone, Debug, PartialEq)]
pub enum Standing {
    /// Both name this concept, and there is nothing to decide.
    Same(ConceptRef),
    /// A further verdict would replace this one.
    Decided(Box<Decision>),
    /// What a verdict could be about. With several, the curator picks one.
    Open(Vec<Target>),
}

impl Standing {
    /// What a verdict now could be about.
    pub fn targets(&self) -> &[Target] {
        match self {
            Self::Same(_) => &[],
            Self::Decided(decision) => std::slice::from_ref(&decision.target),
            Self::Open(targets) => targets,
        }
    }
}

/// How many decisions of each verdict are in force.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
pub struct Tally {
    pub accepted: usize,
    pub rejected: usize,
    pub unsure: usize,
}

/// Two targets with one key are one question.
type Key = (u8, String, String);

pub struct Ledger {
    pub kb: Kb,
    pub terms: Terms,
    pub store: Store,
    version: i64,
    pub(super) curator: String,
    pub(super) log: Vec<Decision>,
    /// Places in the log, of the latest decision on each question.
    latest: FxHashMap<Key, usize>,
    /// Places in the log, of the acceptances of each term as a synonym.
    acceptances: FxHashMap<String, Vec<usize>>,
    /// Likewise, of those into each provisional concept.
    provisional: FxHashMap<String, Vec<usize>>,
}

impl Ledger {
    pub fn new(store: Store, kb: Kb, terms: Terms, curator: &str) -> Result<Self> {
        let (latest, acceptances, provisional) = Default::default();
        let mut ledger = Self {
            kb,
            terms,
            store,
            version: 0,
            curator: curator.to_owned(),
            log: Vec::new(),
            latest,
            acceptances,
            provisional,
        };
        ledger.reload()?;
        Ok(ledger)
    }

    /// Takes in what other terminals have decided meanwhile.
    pub fn refresh(&mut self) -> Result<()> {
        if self.store.version()? == self.version { Ok(()) } else { self.reload() }
    }

    fn reload(&mut self) -> Result<()> {
        self.version = self.store.version()?;
        self.index(self.store.read()?);
        Ok(())
    }

    fn index(&mut self, log: Vec<Decision>) {
        (self.log, self.latest, self.acceptances, self.provisional) = Default::default();
        log.into_iter().for_each(|decision| self.enter(decision));
    }

    /// A concept as the KB has it now, which after a release may be the one that replaced it.
    pub(super) fn carried(&self, concept: &ConceptRef) -> ConceptRef {
        self.kb.follow(&concept.id).map_or_else(|| concept.clone(), |concept| ConceptRef::of(&self.kb, concept))
    }

    pub(super) fn enter(&mut self, mut decision: Decision) {
        match &mut decision.choice.target {
            Target::Synonym { concept, .. } => *concept = self.carried(concept),
            Target::Mapping { own, concept, .. } => (*own, *concept) = (self.carried(own), self.carried(concept)),
            Target::Pair { .. } | Target::Alone { .. } => {}
        }
        let at = self.log.len();
        if let (Verdict::Accept | Verdict::Unsure, Target::Synonym { term, .. }) = (decision.verdict, &decision.target)
        {
            self.latest.remove(&self.key(&Target::Alone { term: term.clone() }));
        }
        if let (Verdict::Accept, Target::Synonym { term, concept }) = (decision.verdict, &decision.target) {
            self.acceptances.entry(self.terms.key(term)).or_default().push(at);
            if concept.is_provisional() {
                // This replaces any verdict on the term and a fellow member as a bare pair.
                for member in self.provisional.get(&concept.id).into_iter().flatten() {
                    let pair = Target::Pair { term: term.clone(), other: self.log[*member].target.term().to_owned() };
                    self.latest.remove(&self.key(&pair));
                }
                self.provisional.entry(concept.id.clone()).or_default().push(at);
            }
        }
        self.latest.insert(self.key(&decision.target), at);
        self.log.push(decision);
    }

    fn key(&self, target: &Target) -> Key {
        let unordered = |kind, a: String, b: String| if a <= b { (kind, a, b) } else { (kind, b, a) };
        match target {
            Target::Synonym { term, concept } => (0, self.terms.key(term), concept.id.clone()),
            Target::Mapping { own, concept, .. } => unordered(1, own.id.clone(), concept.id.clone()),
            Target::Pair { term, other } => unordered(2, self.terms.key(term), self.terms.key(other)),
            Target::Alone { term } => (3, self.terms.key(term), String::new()),
        }
    }

    /// The decision in force on this very question.
    pub fn decision_on(&self, target: &Target) -> Option<&Decision> {
        self.latest.get(&self.key(target)).map(|&at| &self.log[at])
    }

    fn unreplaced<'a>(&'a self, places: Option<&'a Vec<usize>>) -> impl DoubleEndedIterator<Item = &'a Decision> {
        places
            .into_iter()
            .flatten()
            .filter(|&&at| self.latest[&self.key(&self.log[at].target)] == at)
            .map(|&at| &self.log[at])
    }

    /// The acceptances in force of a term as a synonym, in any scope.
    pub(super) fn acceptances_of(&self, term: &str) -> impl DoubleEndedIterator<Item = &Decision> + use<'_> {
        self.unreplaced(self.acceptances.get(&self.terms.key(term)))
    }

    /// The decisions in force, oldest first. A provisional concept lasts while two terms have no better one.
    pub fn current(&self) -> Vec<&Decision> {
        let mut places: Vec<usize> = self.latest.values().copied().collect();
        places.sort_unstable();
        let lasts = |decision: &&Decision| match (&decision.target, decision.verdict) {
            (Target::Synonym { term, concept }, Verdict::Accept) if concept.is_provisional() => {
                self.concepts_joined(term).contains(concept)
            }
            // A later acceptance has put the two in one concept.
            (Target::Pair { term, other }, _) => {
                !self.concepts_joined(term).iter().any(|concept| self.concepts_joined(other).contains(concept))
            }
            _ => true,
        };
        places.into_iter().map(|at| &self.log[at]).filter(lasts).collect()
    }

    pub fn tally(&self) -> Tally {
        let current = self.current();
        let count = |verdict| current.iter().filter(|decision| decision.verdict == verdict).count();
        Tally { accepted: count(Verdict::Accept), rejected: count(Verdict::Reject), unsure: count(Verdict::Unsure) }
    }

    /// The concepts that the KB itself gives this term as a label or exact synonym.
    fn kb_concepts(&self, term: &str) -> Vec<ConceptRef> {
        let key = self.terms.key(term);
        let names = self
            .kb
            .spelled(term)
            .iter()
            .filter(|&&name| self.kb.scope(name) == Scope::Exact && self.terms.key(self.kb.name(name)) == key);
        let mut concepts: Vec<u32> = names.map(|&name| self.kb.concept_of(name)).collect();
        concepts.dedup();
        concepts.into_iter().map(|concept| ConceptRef::of(&self.kb, concept)).collect()
    }

    /// The concepts that a term names: by the KB, by accepted exact synonyms, or else by a provisional concept.
    pub fn concepts_of(&self, term: &str) -> Vec<ConceptRef> {
        let mut concepts = self.real_concepts(term);
        if concepts.is_empty() {
            let membership = self.membership(term).filter(|decision| decision.scope == Scope::Exact);
            concepts.extend(
                membership
                    .and_then(|decision| decision.target.concept())
                    .filter(|concept| self.members(concept).len() > 1)
                    .cloned(),
            );
        }
        concepts
    }

    /// As `concepts_of`, with a provisional concept that the term has joined in any scope.
    fn concepts_joined(&self, term: &str) -> Vec<ConceptRef> {
        let provisional = self
            .membership(term)
            .and_then(|decision| decision.target.concept())
            .filter(|concept| self.members(concept).len() > 1);
        provisional.map_or_else(|| self.real_concepts(term), |concept| vec![concept.clone()])
    }

    pub(super) fn real_concepts(&self, term: &str) -> Vec<ConceptRef> {
        let mut concepts = self.kb_concepts(term);
        let exact = self.acceptances_of(term).filter(|decision| decision.scope == Scope::Exact);
        for concept in
            exact.filter_map(|decision| decision.target.concept()).filter(|concept| self.kb.find(&concept.id).is_some())
        {
            if concepts.iter().all(|known| known.id != concept.id) {
                concepts.push(concept.clone());
            }
        }
        concepts
    }

    /// The acceptance that last put a term without a real concept into a provisional one.
    fn membership(&self, term: &str) -> Option<&Decision> {
        let mut acceptances = self.acceptances_of(term);
        let last = acceptances.rfind(|decision| decision.target.concept().is_some_and(ConceptRef::is_provisional))?;
        self.real_concepts(term).is_empty().then_some(last)
    }

    fn members(&self, concept: &ConceptRef) -> Vec<&Decision> {
        let stays = |decision: &&Decision| {
            self.membership(decision.target.term()).is_some_and(|latest| latest.id == decision.id)
        };
        self.unreplaced(self.provisional.get(&concept.id)).filter(stays).collect()
    }

    /// What a verdict on `candidate` as a synonym of `query` would mean.
    pub fn standing(&self, query: &str, candidate: &str) -> Standing {
        let shared =
            |a: &[ConceptRef], b: &[ConceptRef]| a.iter().find(|one| b.iter().any(|other| other.id == one.id)).cloned();
        if let Some(concept) = shared(&self.kb_concepts(query), &self.kb_concepts(candidate)) {
            return Standing::Same(concept);
        }
        let (of_query, of_candidate) = (self.concepts_of(query), self.concepts_of(candidate));
        let joins = |term: &str, concepts: &[ConceptRef]| -> Vec<Target> {
            concepts.iter().map(|concept| Target::Synonym { term: term.to_owned(), concept: concept.clone() }).collect()
        };
        let is_real = |concepts: &[ConceptRef]| concepts.first().is_some_and(|concept| !concept.is_provisional());
        let pair = Target::Pair { term: candidate.to_owned(), other: query.to_owned() };
        let targets = match (is_real(&of_query), is_real(&of_candidate)) {
            (true, true) => of_candidate
                .iter()
                .flat_map(|own| {
                    of_query.iter().map(|concept| Target::Mapping {
                        term: candidate.to_owned(),
                        own: own.clone(),
                        concept: concept.clone(),
                    })
                })
                .collect(),
            (false, true) => joins(query, &of_candidate),
            _ if !of_query.is_empty() => joins(candidate, &of_query),
            _ if !of_candidate.is_empty() => joins(query, &of_candidate),
            _ => vec![pair.clone()],
        };
        // A concept that one side has left, by a later verdict, still says where the pair stands.
        let former = |member: &str, other: &str| {
            let concept = self.membership(member).and_then(|decision| decision.target.concept());
            joins(other, concept.cloned().as_slice())
        };
        let questions = [
            joins(candidate, &of_query),
            joins(query, &of_candidate),
            former(query, candidate),
            former(candidate, query),
            targets.clone(),
            vec![pair],
        ]
        .concat();
        let together = shared(&of_query, &of_candidate);
        let decided = questions.iter().filter_map(|target| self.decision_on(target));
        let decided: Vec<_> = decided
            .filter(|decision| {
                together.is_none()
                    || decision.target.concept().map(|concept| &concept.id)
                        == together.as_ref().map(|concept| &concept.id)
            })
            .collect();
        // Refusing one of several concepts leaves the others open.
        let open: Vec<_> = targets.into_iter().filter(|target| self.decision_on(target).is_none()).collect();
        let only_refused = |decision: &&Decision| {
            decision.verdict != Verdict::Accept
                && decision.target.concept().is_some_and(|concept| !concept.is_provisional())
        };
        match (decided.iter().find(|decision| decision.verdict == Verdict::Accept).or(decided.first()), together) {
            (Some(_), None)
                if !open.is_empty()
                    && of_query.len().max(of_candidate.len()) > 1
                    && decided.iter().all(only_refused) =>
            {
                Standing::Open(open)
            }
            (Some(&decision), _) => Standing::Decided(Box::new(decision.clone())),
            (None, Some(concept)) => Standing::Same(concept),
            (None, None) => Standing::Open(open),
        }
    }

    /// What a verdict on `term` as a synonym of the concept with this id would mean.
    pub fn standing_with_concept(&self, term: &str, id: &str) -> Result<Standing> {
        let provisional = || self.provisional.get(id).and_then(|places| self.log[places[0]].target.concept()).cloned();
        let concept = self
            .kb
            .find(id)
            .map(|concept| ConceptRef::of(&self.kb, concept))
            .or_else(provisional)
            .with_context(|| super::checks::missing_concept(&self.kb, id))?;
        if self.kb_concepts(term).contains(&concept) {
            return Ok(Standing::Same(concept));
        }
        let synonym = Target::Synonym { term: term.to_owned(), concept: concept.clone() };
        let own = self.real_concepts(term);
        Ok(match self.decision_on(&synonym) {
            Some(decision) => Standing::Decided(Box::new(decision.clone())),
            None if own.is_empty() => Standing::Open(vec![synonym]),
            None => Standing::Open(
                own.into_iter()
                    .map(|own| Target::Mapping { term: term.to_owned(), own, concept: concept.clone() })
                    .collect(),
            ),
        })
    }

    /// Records the choices as one action. They are on the disk when this returns.
    pub fn decide(&mut self, choices: &[Choice]) -> Result<Vec<Decision>> {
        self.batch(|ledger, batch| {
            choices.iter().for_each(|choice| ledger.draft(batch, choice));
            Ok(())
        })
    }

    /// Records all the requests as one action, or none of them. Those that the KB already satisfies are passed over.
    pub fn apply(&mut self, requests: &[Request]) -> Result<Vec<Decision>> {
        self.batch(|ledger, batch| {
            for request in requests {
                request.choice(ledger)?.into_iter().for_each(|choice| ledger.draft(batch, &choice));
            }
            Ok(())
        })
    }

    pub(super) fn batch(&mut self, fill: impl FnOnce(&mut Self, &str) -> Result<()>) -> Result<Vec<Decision>> {
        self.refresh()?;
        let start = self.log.len();
        match fill(self, &Uuid::new_v4().to_string()).and_then(|()| self.store.append(&self.log[start..])) {
            Ok(()) => Ok(self.log[start..].to_vec()),
            Err(error) => {
                let log = self.log.drain(..start).collect::<Vec<_>>();
                self.index(log);
                Err(error)
            }
        }
    }

    /// Enters the rows that a choice comes to, the one about its own term last.
    pub(super) fn draft(&mut self, batch: &str, choice: &Choice) {
        let joins =
            |term: &str, concept: &ConceptRef| Target::Synonym { term: term.to_owned(), concept: concept.clone() };
        let mut own = choice.clone();
        let others: Vec<Choice> = match (choice.verdict, &choice.target) {
            (Verdict::Accept, Target::Pair { term, other }) => {
                let concept = ConceptRef::provisional(other);
                own.target = joins(term, &concept);
                vec![Choice {
                    scores: choice.scores,
                    ..Choice::new(Verdict::Accept, Scope::Exact, joins(other, &concept))
                }]
            }
            // An exact synonym brings its provisional concept along.
            (Verdict::Accept, Target::Synonym { term, concept }) if choice.scope == Scope::Exact => {
                let left = self.concepts_of(term).into_iter().filter(|own| own.is_provisional() && own != concept);
                let fellows = left
                    .flat_map(|own| self.members(&own))
                    .filter(|member| self.terms.key(member.target.term()) != self.terms.key(term));
                let fellows = fellows
                    .map(|member| Choice { target: joins(member.target.term(), concept), ..member.choice.clone() });
                fellows.filter(|fellow| self.decision_on(&fellow.target).is_none()).collect()
            }
            // What is no term, or a concept of its own, is no longer another's synonym.
            (Verdict::Accept | Verdict::Reject, Target::Alone { term }) => self
                .acceptances_of(term)
                .map(|earlier| Choice::new(Verdict::Reject, Scope::Exact, earlier.target.clone()))
                .collect(),
            _ => Vec::new(),
        };
        let (time, curator) = (now(), self.curator.clone());
        for choice in others.into_iter().chain([own]) {
            let (id, batch) = (Uuid::new_v4().to_string(), batch.to_owned());
            self.enter(Decision {
                id,
                batch,
                time: time.clone(),
                curator: curator.clone(),
                recorder: curator.clone(),
                choice,
            });
        }
    }

    /// Takes back this curator's last action, and returns its decisions.
    pub fn undo(&mut self) -> Result<Vec<Decision>> {
        self.refresh()?;
        let Some(last) = self.log.iter().rfind(|decision| decision.recorder == self.curator) else {
            bail!("{} has no decision to undo", self.curator);
        };
        let batch = last.batch.clone();
        self.store.undo(&batch, &now(), &self.curator)?;
        let (undone, kept) = std::mem::take(&mut self.log).into_iter().partition(|decision| decision.batch == batch);
        self.index(kept);
        Ok(undone)
    }
}

/// RFC 3339, in UTC, to the second.
pub fn now() -> String {
    format!("{:.0}", jiff::Timestamp::now())
}
