//! What OWL's and SKOS's properties mean, for the readers of RDF and of OBO Graphs.

use anyhow::Result;

use super::Scope;
use super::entries::Entry;
use super::ids::id_of;
use crate::text::tidy;

/// The last part of an IRI or a CURIE.
pub fn local_name(iri: &str) -> &str {
    iri.rsplit(['#', '/', ':']).next().unwrap_or(iri)
}

impl Entry {
    /// Takes in a statement about this entry. `value` is a literal's text or an IRI.
    pub fn state(&mut self, property: &str, value: &str) -> Result<()> {
        match if property.ends_with("IAO:0100001") { "IAO_0100001" } else { local_name(property) } {
            "prefLabel" => self.prefer_label(value)?,
            "label" => self.name(value)?,
            "altLabel" | "hiddenLabel" | "hasExactSynonym" | "IAO_0000118" => self.add(value, Scope::Exact)?,
            "hasBroadSynonym" => self.add(value, Scope::Broad)?,
            "hasNarrowSynonym" => self.add(value, Scope::Narrow)?,
            "hasRelatedSynonym" | "hasSynonym" => self.add(value, Scope::Related)?,
            "definition" | "IAO_0000115" => self.definition = tidy(value),
            "is_a" | "subClassOf" | "broader" => self.parents.push(id_of(value)),
            "deprecated" => self.obsolete = ["true", "1"].contains(&value),
            "IAO_0100001" | "isReplacedBy" => self.replaced_by.push(id_of(value)),
            "hasAlternativeId" => self.former_ids.push(id_of(value)),
            _ => {}
        }
        Ok(())
    }
}
