use std::collections::BTreeMap;

use xxhash_rust::xxh3::xxh3_64;

use crate::corpus::Document;
use crate::text::mix;

/// A document, and whose it is: a patient, or for public text the document itself.
pub struct Owned {
    pub document: Document,
    pub owner: u64,
}

/// A seeded sample of bounded size. It depends on the texts alone, not on their order, and holds no text twice.
pub struct Sample {
    lots: BTreeMap<u64, Owned>,
    bytes: usize,
    capacity: usize,
    seed: u64,
}

impl Sample {
    pub fn new(capacity: usize, seed: u64) -> Self {
        Self { lots: BTreeMap::new(), bytes: 0, capacity, seed }
    }

    /// `patient` is `None` for public text.
    pub fn offer(&mut self, document: Document, patient: Option<u64>) {
        let lot = mix(mix(xxh3_64(document.text.as_bytes()), self.seed), patient.unwrap_or(0));
        if let std::collections::btree_map::Entry::Vacant(slot) = self.lots.entry(lot) {
            self.bytes += document.text.len();
            slot.insert(Owned { document, owner: patient.unwrap_or(lot) });
        }
        while self.bytes > self.capacity && self.lots.len() > 1 {
            self.bytes -= self.lots.pop_last().map_or(0, |(_, dropped)| dropped.document.text.len());
        }
    }

    /// In the order of their owners.
    pub fn into_texts(self) -> Vec<Owned> {
        let mut texts: Vec<Owned> = self.lots.into_values().collect();
        texts.sort_by_key(|text| text.owner);
        texts
    }
}
