use fastrand::Rng;

use super::signal::priors;
use super::{context, kin, link, surface};
use crate::io::Array;
use crate::model::{Device, Edits, Encoder, Fusion, Matcher, Predictor, Pretrained};
use crate::stored_fields;
use crate::text::Hash;

/// Everything that a build trains.
#[derive(Clone)]
pub struct Models {
    pub encoder: Encoder,
    pub edits: Edits,
    pub pretrained: Option<Pretrained>,
    pub predictor: Predictor,
    pub matcher: Matcher,
    /// Without the signals that rest on its own scores.
    pub draft_fusion: Fusion,
    pub fusion: Fusion,
    pub link_fusion: Fusion,
    pub seen: SeenNames,
}
stored_fields!(Models { encoder, edits, pretrained, predictor, matcher, draft_fusion, fusion, link_fusion, seen });

impl Models {
    pub fn on(&self, device: &Device) -> Self {
        Self {
            encoder: self.encoder.on(device),
            edits: self.edits.on(device),
            pretrained: self.pretrained.as_ref().map(|pretrained| pretrained.on(device)),
            predictor: self.predictor.on(device),
            matcher: self.matcher.on(device),
            draft_fusion: self.draft_fusion.on(device),
            fusion: self.fusion.on(device),
            link_fusion: self.link_fusion.on(device),
            seen: self.seen.clone(),
        }
    }

    /// The fusions for drafts, for graph terms and for concepts, before any training.
    pub fn untrained_fusions(device: &Device, random: &mut Rng) -> [Fusion; 3] {
        [
            (surface::RIVALS, &[][..], context::SIGNALS),
            (surface::RIVALS, kin::SIGNALS, context::SIGNALS),
            (link::CONCEPT, &[], link::GRAPH),
        ]
        .map(|(own, kin, context)| {
            Fusion::untrained(&[surface::SIGNALS, own, kin].map(priors).concat(), &priors(context), device, random)
        })
    }
}

/// A Bloom filter of the names that an encoder was trained on. A project that starts from the encoder
/// must not take those names for held-out ones.
#[derive(Clone)]
pub struct SeenNames {
    bits: Array<u8>,
}
stored_fields!(SeenNames { bits });

impl SeenNames {
    /// Half a million names leave three false hits in a hundred.
    const BITS: usize = 1 << 22;

    pub fn new<'a>(earlier: Option<&Self>, plain: impl Iterator<Item = &'a str>) -> Self {
        let mut bits = earlier.map_or_else(|| vec![0; Self::BITS / 8], |earlier| earlier.bits.to_vec());
        plain.flat_map(Self::places).for_each(|place| bits[place / 8] |= 1 << (place % 8));
        Self { bits: bits.into() }
    }

    pub fn contains(&self, plain: &str) -> bool {
        Self::places(plain).iter().all(|place| self.bits[place / 8] & 1 << (place % 8) != 0)
    }

    fn places(plain: &str) -> [usize; 3] {
        ['1', '2', '3'].map(|kind| Hash::new(kind).text(plain).key() as usize % Self::BITS)
    }
}
