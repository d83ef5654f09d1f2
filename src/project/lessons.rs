//! What a build hands to training: the KBs' concepts, and what the curators have said.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::curate::{Ledger, Status, Target, Verdict};
use crate::graph::Terms;
use crate::io::Progress;
use crate::kb::{Concept, Kb, Scope};
use crate::text::thousands;

/// All of a KB of up to `most_names`. Of a larger one, the concepts that touch the graph and a sample of the others.
pub fn concepts(kb: &Kb, terms: &Terms, most_names: usize, seed: u64, progress: &dyn Progress) -> Vec<Concept> {
    let mut kept: Vec<u32> = (0..kb.len() as u32).collect();
    if kb.names().len() > most_names {
        let touching: FxHashSet<u32> =
            terms.texts().iter().flat_map(|term| kb.spelled(term)).map(|&name| kb.concept_of(name)).collect();
        fastrand::Rng::with_seed(seed).shuffle(&mut kept);
        let mut sampled = 0;
        kept.retain(|concept| {
            sampled += if touching.contains(concept) { 0 } else { kb.names_of(*concept).len() };
            touching.contains(concept) || sampled <= most_names
        });
        kept.sort_unstable();
        let [near, others, all] = [touching.len(), kept.len() - touching.len(), kb.len()].map(thousands);
        progress.note(&format!(
            "training on the {near} concepts that touch the graph and {others} others; all {all} can be linked to"
        ));
    }
    kept.into_iter().map(|concept| kb.to_concept(concept)).collect()
}

/// Adds accepted exact synonyms to the concepts, and returns the pairs of names that are not exact synonyms.
pub fn add_decisions(ledger: &Ledger, concepts: &mut Vec<Concept>) -> Vec<[String; 2]> {
    let mut places: FxHashMap<String, usize> = concepts.iter().map(|concept| concept.id.clone()).zip(0..).collect();
    let (kb, mut rejected) = (&ledger.kb, Vec::new());
    for decision in ledger.current().into_iter().filter(|decision| ledger.status(decision) == Status::Open) {
        let (target, known) = (&decision.target, decision.target.concept().and_then(|concept| kb.find(&concept.id)));
        match (decision.verdict, target) {
            (Verdict::Accept, Target::Synonym { term, concept }) if decision.scope == Scope::Exact => {
                let place = *places.entry(concept.id.clone()).or_insert(concepts.len());
                if place == concepts.len() {
                    concepts.push(known.map_or_else(
                        || Concept { id: concept.id.clone(), ..Concept::default() },
                        |known| kb.to_concept(known),
                    ));
                }
                concepts[place].names.push((term.clone(), Scope::Exact));
            }
            (Verdict::Unsure, _) | (_, Target::Alone { .. }) => {}
            (Verdict::Accept, _) if decision.scope == Scope::Exact => {}
            _ => {
                let names = known.map_or_else(
                    || vec![target.object_label()],
                    |concept| kb.exact_names_of(concept).map(|name| kb.name(name)).collect(),
                );
                rejected.extend(names.into_iter().map(|name| [target.term().to_owned(), name.to_owned()]));
            }
        }
    }
    rejected
}
