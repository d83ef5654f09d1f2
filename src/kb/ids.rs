//! Concept ids as IRIs and as CURIEs.

use super::About;

/// Where the IRIs of OBO ontologies and their terms begin.
pub const OBO: &str = "http://purl.obolibrary.org/obo/";

const KNOWN: [(&str, &str); 8] = [
    ("MESH", "http://id.nlm.nih.gov/mesh/"),
    ("UMLS", "http://linkedlifedata.com/resource/umls/id/"),
    ("SNOMEDCT", "http://snomed.info/id/"),
    ("SCTID", "http://snomed.info/id/"),
    ("OMIM", "https://omim.org/entry/"),
    ("ORCID", "https://orcid.org/"),
    ("EFO", "http://www.ebi.ac.uk/efo/EFO_"),
    ("PROVISIONAL", "urn:uuid:"),
];
const IN_OBO: [&str; 13] =
    ["HP", "MONDO", "DOID", "GO", "CHEBI", "UBERON", "CL", "MP", "NCIT", "PATO", "SYMP", "MAXO", "OMO"];

/// An OBO term's IRI as its usual id. Any other IRI is its own id, whatever prefixes its file declares.
pub fn id_of(iri: &str) -> String {
    let local = iri.strip_prefix(OBO).or(iri.strip_prefix("obo:")).filter(|local| !local.contains(['/', '#']));
    local
        .and_then(|local| local.rsplit_once('_'))
        .map_or_else(|| iri.to_owned(), |(prefix, number)| format!("{prefix}:{number}"))
}

/// A synonym type's IRI as its id in OBO: `…/obo/hp#layperson` is `layperson`.
pub fn type_id_of(iri: &str) -> String {
    iri.rsplit_once('#')
        .filter(|_| iri.starts_with(OBO) || iri.starts_with("obo:"))
        .map_or_else(|| id_of(iri), |(_, name)| name.to_owned())
}

/// An id in three parts. Its IRI is the expansion and then the local part.
pub struct Curie {
    pub prefix: String,
    pub expansion: String,
    pub local: String,
}

impl Curie {
    pub fn iri(&self) -> String {
        format!("{}{}", self.expansion, self.local)
    }

    /// Whether surfcon had to make the expansion up.
    pub fn is_invented(&self) -> bool {
        self.expansion.starts_with("urn:surfcon:")
    }
}

impl std::fmt::Display for Curie {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}:{}", self.prefix, self.local)
    }
}

fn escaped(text: &str, kept: &[u8]) -> String {
    let escape = |byte: u8| {
        if byte.is_ascii_alphanumeric() || kept.contains(&byte) {
            char::from(byte).to_string()
        } else {
            format!("%{byte:02X}")
        }
    };
    text.bytes().map(escape).collect()
}

impl About {
    pub fn curie(&self, id: &str) -> Curie {
        if id.contains("://") {
            let iri = escaped(id, b"_.-~:/?#@!$&()*+,;=%");
            let (expansion, local) = iri.split_at(iri.rfind(['/', '#']).map_or(0, |at| at + 1));
            let known = KNOWN.iter().find(|(_, known)| *known == expansion).map(|&(prefix, _)| prefix.to_owned());
            let prefix =
                known.unwrap_or_else(|| format!("ns{:04x}", xxhash_rust::xxh3::xxh3_64(expansion.as_bytes()) as u16));
            return Curie { prefix, expansion: expansion.to_owned(), local: local.to_owned() };
        }
        let is_prefix = |prefix: &str| {
            prefix.starts_with(|c: char| c.is_ascii_alphabetic())
                && prefix.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
        };
        let parts = id.split_once(':').filter(|(prefix, _)| is_prefix(prefix));
        let is_cui = id.len() == 8
            && id.strip_prefix('C').is_some_and(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()));
        let (prefix, local) = parts.unwrap_or((if is_cui { "UMLS" } else { "kb" }, id));
        let upper = prefix.to_uppercase();
        let expansion = match (self.prefixes.get(prefix), KNOWN.iter().find(|(known, _)| *known == upper)) {
            (Some(declared), _) => escaped(declared, b"_.-~:/?#@!$&()*+,;=%"),
            (_, Some((_, known))) => (*known).to_owned(),
            _ if IN_OBO.contains(&upper.as_str()) => format!("{OBO}{upper}_"),
            _ if parts.is_some() && self.url.starts_with(OBO) => format!("{OBO}{prefix}_"),
            _ => format!("urn:surfcon:{prefix}:"),
        };
        Curie { prefix: prefix.to_owned(), expansion, local: escaped(local, b"_.-") }
    }

    /// A type without a prefix lives in its ontology's own namespace, as OBO's mapping to OWL has it.
    pub fn type_iri(&self, id: &str) -> String {
        match id.contains(':') || self.url.is_empty() {
            true => self.curie(id).iri(),
            false => format!("{}#{}", self.url.trim_end_matches(".owl"), escaped(id, b"_.-")),
        }
    }
}
