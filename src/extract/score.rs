//! How far an extractor agrees with gold mentions.

use anyhow::Result;
use rayon::prelude::*;

use super::{Extractor, Parsed, Syntax};
use crate::corpus::Document;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Agreement {
    pub right: usize,
    pub found: usize,
    pub gold: usize,
}

impl Agreement {
    pub fn precision(&self) -> f32 {
        self.right as f32 / self.found.max(1) as f32
    }

    pub fn recall(&self) -> f32 {
        self.right as f32 / self.gold.max(1) as f32
    }

    pub fn f1(&self) -> f32 {
        2.0 * self.right as f32 / (self.found + self.gold).max(1) as f32
    }
}

impl std::ops::Add for Agreement {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { right: self.right + other.right, found: self.found + other.found, gold: self.gold + other.gold }
    }
}

impl Extractor {
    /// By whole mentions, which must have the gold's offsets and type; and by tokens, which need only lie in some mention.
    /// Types that the gold never marks are passed over.
    pub fn measure(&self, documents: &[&Document]) -> Result<[Agreement; 2]> {
        let syntax = Syntax::embedded()?;
        let is_typed = self.types.len() > 1;
        let is_marked = |kind: &str| documents.iter().flat_map(|document| &document.gold).any(|gold| gold.kind == kind);
        let judged: Vec<bool> = self.types.iter().map(|kind| !is_typed || is_marked(kind)).collect();
        let measure = |document: &&Document| {
            let parsed = Parsed::new(document, syntax);
            let (prose, mut found) = (&parsed.prose, self.mentions(&parsed));
            found.retain(|marked| judged[marked.kind]);
            let is_right = |marked: &&super::Marked| {
                document.gold.iter().any(|gold| {
                    gold.bytes == prose.bytes(&marked.span) && (!is_typed || gold.kind == self.kind(marked.kind))
                })
            };
            let mut inside = vec![[false; 2]; prose.tokens.len()];
            found.iter().flat_map(|marked| marked.span.clone()).for_each(|at| inside[at][0] = true);
            document.gold.iter().flat_map(|gold| prose.span(&gold.bytes)).for_each(|at| inside[at][1] = true);
            let tokens = inside.into_iter().map(|[found, gold]| Agreement {
                right: (found && gold).into(),
                found: found.into(),
                gold: gold.into(),
            });
            let mentions = Agreement {
                right: found.iter().filter(is_right).count(),
                found: found.len(),
                gold: document.gold.len(),
            };
            [mentions, tokens.fold(Agreement::default(), |sum, token| sum + token)]
        };
        Ok(documents.par_iter().map(measure).reduce(Default::default, |a, b| [a[0] + b[0], a[1] + b[1]]))
    }
}
