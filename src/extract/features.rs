//! The CRF's features: those of Zhang, Song and Fang (KDIR 2010), and spelling, clusters, KBs and abbreviations.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::clusters::{Clusters, Usage};
use super::crf::Features;
use super::gazetteer::{COLUMN_BITS, COLUMNS, Counts, Gazetteer, Piece};
use super::{Form, Node, Parsed, Span};
use crate::io::Json;
use crate::stored_fields;
use crate::text::{Kind, is_function_word, mix, word_key};

/// A path is cut this far above its token.
const PATH_DEPTH: usize = 6;

/// The groups of features that a model uses.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Groups {
    /// The words themselves. Without it only function words and marks are named, and nothing is learned by heart.
    pub identity: bool,
    pub spelling: bool,
    pub syntax: bool,
    /// A short form takes after the long form that its document gives it.
    pub document: bool,
}

impl Groups {
    pub const ALL: Self = Self { identity: true, spelling: true, syntax: true, document: true };
}

/// All that features are read from, beside the text.
#[derive(Clone)]
pub struct Lens {
    pub groups: Json<Groups>,
    pub clusters: Option<Clusters>,
    pub gazetteer: Option<Gazetteer>,
    /// The syntactic paths in the middle and the top band of the term ratio. All others are in the lowest.
    pub bands: Json<Vec<(u64, u8)>>,
}
stored_fields!(Lens { groups, clusters, gazetteer, bands });

/// The functions from a token up to its sentence's root.
pub fn syntactic_path(nodes: &[Node], at: usize) -> u64 {
    let upward = std::iter::successors(Some(at), |&at| Some(nodes[at].head).filter(|&head| head != at));
    upward.take(PATH_DEPTH).fold(0, |path, at| mix(path, nodes[at].function))
}

/// Cuts the range of the paths' shares of all term tokens into three equal bands.
pub fn term_ratio_bands(paths_of_terms: impl Iterator<Item = u64>) -> Vec<(u64, u8)> {
    let mut counts = FxHashMap::<u64, u32>::default();
    paths_of_terms.for_each(|path| *counts.entry(path).or_default() += 1);
    let (least, most) = (counts.values().copied().min().unwrap_or(0), counts.values().copied().max().unwrap_or(0));
    let banded = counts.into_iter().map(|(path, count)| (path, (3 * (count - least) / (most - least + 1)) as u8));
    let mut upper: Vec<_> = banded.filter(|&(_, band)| band > 0).collect();
    upper.sort_unstable();
    upper
}

/// What is known of a token by itself.
#[derive(Clone, Copy)]
struct Sight {
    form: Form,
    /// Its key, or where identity is withheld that of a function word or mark alone.
    name: u64,
    node: Node,
    usage: Usage,
    /// For each piece, bands of how many concepts have it.
    pieces: [u32; Piece::ALL.len()],
    /// Likewise for it and the next word together.
    pair: u32,
    /// Its place in a KB's name, from 1, and the name's value.
    role: u64,
    value: u32,
    /// Whether it is part of a compound noun.
    compound: bool,
}

const NOTHING: Sight = Sight {
    form: Form::NONE,
    name: 0,
    node: Node { tag: 0, function: 0, head: 0 },
    usage: Usage { classes: [0; 3], frequency: 0, capitals: 0 },
    pieces: [0; Piece::ALL.len()],
    pair: 0,
    role: 0,
    value: 0,
    compound: false,
};

/// Adds a feature for each list of values. Lists are told apart by their group and their place in it.
macro_rules! emit {
    ($out:expr, $group:literal, $([$($value:expr),*]),* $(,)?) => {{
        let mut template = const { word_key($group) };
        $(
            template = template.wrapping_add(1);
            let hash = template;
            $(let hash = mix(hash, $value as u64);)*
            $out.push(mix(hash, 0) as u32);
        )*
    }};
}

/// Reads the features of one document.
pub struct Reader<'a> {
    lens: &'a Lens,
    parsed: &'a Parsed<'a>,
    /// For each token of a short form: its long form's last word, and the value of the KB's name that ends there.
    long_forms: FxHashMap<u64, Sight>,
}

impl<'a> Reader<'a> {
    pub fn new(lens: &'a Lens, parsed: &'a Parsed) -> Self {
        let mut reader = Self { lens, parsed, long_forms: FxHashMap::default() };
        for definition in parsed.definitions.iter().filter(|_| lens.groups.0.document) {
            let last = reader.sights(&definition.long, 0).pop().unwrap_or(NOTHING);
            let words = parsed.prose.tokens[definition.short.clone()].iter().filter(|token| token.kind == Kind::Word);
            reader.long_forms.extend(words.map(|word| (word.key, last)));
        }
        reader
    }

    /// The features of some tokens of a sentence, as if the gazetteer lacked its `hidden` columns.
    pub fn read(&self, sentence: &Span, tokens: &Span, hidden: u32, out: &mut Features) {
        let (groups, mut sights) = (self.lens.groups.0, self.sights(sentence, hidden));
        let nodes = &self.parsed.nodes[sentence.clone()];
        for (at, node) in nodes.iter().enumerate() {
            if [word_key("compound"), word_key("amod"), word_key("nmod")].contains(&node.function) {
                (sights[at].compound, sights[node.head].compound) = (true, true);
            }
        }
        for at in tokens.start - sentence.start..tokens.end - sentence.start {
            let near = |offset: isize| sights.get(at.wrapping_add_signed(offset)).unwrap_or(&NOTHING);
            let (before, own, after) = (near(-1), near(0), near(1));
            emit!(
                out,
                "words",
                [],
                [near(-3).name],
                [near(-2).name],
                [before.name],
                [own.name],
                [after.name],
                [near(2).name],
                [near(3).name]
            );
            emit!(
                out,
                "bigrams",
                [near(-2).name, before.name],
                [before.name, own.name],
                [own.name, after.name],
                [after.name, near(2).name],
                [before.name, after.name]
            );
            if groups.spelling {
                self.spelling(before, own, after, out);
            }
            if groups.syntax {
                let (path, head, node) = (syntactic_path(nodes, at), &sights[own.node.head], own.node);
                let band = self.lens.bands.0.iter().find(|&&(known, _)| known == path).map_or(0, |&(_, band)| band);
                emit!(out, "tags", [node.tag], [before.node.tag, node.tag], [node.tag, after.node.tag]);
                emit!(
                    out,
                    "tree",
                    [node.function],
                    [head.name, node.function],
                    [head.node.tag, node.function, node.head == at + 1],
                    [own.compound, node.tag],
                    [path],
                    [band]
                );
                if self.lens.clusters.is_some() {
                    emit!(out, "parent", [head.usage.classes[1], node.function]);
                }
            }
            if self.lens.clusters.is_some() {
                let ([wide, middle, narrow], classes) = (own.usage.classes, |sight: &Sight| sight.usage.classes);
                emit!(
                    out,
                    "classes",
                    [wide],
                    [middle],
                    [narrow],
                    [own.usage.frequency, own.usage.capitals, own.form.shape]
                );
                emit!(
                    out,
                    "classes near",
                    [classes(before)[1]],
                    [classes(after)[1]],
                    [classes(before)[0], wide],
                    [wide, classes(after)[0]],
                    [classes(near(-2))[0]],
                    [classes(near(2))[0]]
                );
            }
            if self.lens.gazetteer.is_some() {
                self.kb(before, own, after, out);
            }
            if let Some(long) = self.long_forms.get(&own.form.key).filter(|_| own.form.shape != u64::from(b'a')) {
                emit!(
                    out,
                    "long form",
                    [],
                    [long.name],
                    [long.form.suffix(4)],
                    [long.usage.classes[1]],
                    [long.role, long.value & COLUMN_BITS],
                    [long.pieces[Piece::Last as usize]]
                );
                emit!(out, "defined", [long.role > 0, own.role, own.value & COLUMN_BITS], [before.name, after.name]);
            }
            out.end_token();
        }
    }

    fn spelling(&self, before: &Sight, own: &Sight, after: &Sight, out: &mut Features) {
        let form = &own.form;
        emit!(
            out,
            "shape",
            [form.shape, form.length.min(12)],
            [before.form.shape, form.shape],
            [form.shape, after.form.shape],
            [form.suffix(2)],
            [form.suffix(3)]
        );
        if self.lens.groups.0.identity {
            emit!(
                out,
                "affixes",
                [form.key, form.shape],
                [form.suffix(4)],
                [form.suffix(5)],
                [form.prefix(3)],
                [form.prefix(4)],
                [form.prefix(5)]
            );
            emit!(out, "affixes near", [before.form.suffix(3)], [after.form.suffix(3)]);
        }
    }

    fn kb(&self, before: &Sight, own: &Sight, after: &Sight, out: &mut Features) {
        let (anywhere, last, first) = (Piece::Anywhere as usize, Piece::Last as usize, Piece::First as usize);
        if self.lens.groups.0.identity {
            let columns = own.value & COLUMN_BITS;
            emit!(
                out,
                "names",
                [own.role, columns],
                [own.role, columns, own.form.shape],
                [own.role, own.value],
                [own.role, columns, own.usage.classes[0]]
            );
            emit!(
                out,
                "names near",
                [before.role, before.value & COLUMN_BITS],
                [after.role, after.value & COLUMN_BITS]
            );
            let lists = own.pieces.into_iter().chain([own.pair, before.pair, after.pieces[last]]).enumerate();
            for (list, bands) in lists.filter(|&(_, bands)| bands > 0) {
                for column in (0..COLUMNS).filter(|column| bands >> (4 * column) & 15 > 0) {
                    emit!(out, "pieces", [list << 8 | column << 4 | (bands >> (4 * column) & 15) as usize]);
                }
            }
            return;
        }
        let (pieces, frequency) = (own.pieces, own.usage.frequency);
        emit!(
            out,
            "names",
            [own.role],
            [before.role, own.role],
            [own.role, after.role],
            [own.role, own.usage.classes[1]],
            [own.role, own.pair],
            [own.role, before.pair]
        );
        emit!(
            out,
            "pieces",
            [pieces[anywhere], frequency],
            [pieces[last], frequency],
            [pieces[first], frequency],
            [pieces[last], pieces[anywhere], own.role > 0],
            [pieces[first], pieces[anywhere]]
        );
        for piece in [Piece::Stem, Piece::ShortEnding, Piece::LongEnding, Piece::SoleEnding] {
            emit!(out, "affix pieces", [piece, pieces[piece as usize], pieces[anywhere].min(2)]);
        }
        emit!(
            out,
            "pieces near",
            [own.pair, frequency],
            [before.pair, frequency],
            [before.pieces[first], before.usage.frequency],
            [after.pieces[last], after.usage.frequency]
        );
        emit!(
            out,
            "pieces paired",
            [pieces[first], after.pieces[last]],
            [before.pieces[anywhere], pieces[last]],
            [pieces[last], own.node.tag]
        );
    }

    fn sights(&self, sentence: &Span, hidden: u32) -> Vec<Sight> {
        let (Parsed { prose, forms, nodes, .. }, lens) = (self.parsed, self.lens);
        let identity = lens.groups.0.identity;
        let band = |count: u32| (count + 1).saturating_pow(2).ilog2().saturating_sub(1).min(15);
        // Gold mentions keep the KBs apart, in four bits each.
        let bands = |counts: Counts| match identity {
            true => counts.iter().rev().fold(0, |packed, &count| packed << 4 | band(count.into()).div_ceil(2)),
            false => band(
                (0..COLUMNS).filter(|column| hidden >> column & 1 == 0).map(|column| u32::from(counts[column])).sum(),
            ),
        };
        let sight = |at: usize| {
            let (token, form) = (&prose.tokens[at], forms[at]);
            let is_closed = !token.is_alphanumeric() || is_function_word(token.key);
            let key = if token.kind == Kind::Number { word_key("0") } else { token.key };
            let usage = lens.clusters.as_ref().map_or_else(Usage::default, |clusters| clusters.usage(key));
            let name = if identity || is_closed { token.key } else { 1 + token.kind as u64 };
            let mut sight = Sight { form, name, node: nodes[at], usage, ..NOTHING };
            if let Some(gazetteer) = lens.gazetteer.as_ref().filter(|_| token.is_alphanumeric()) {
                let next = (at + 1..sentence.end).find(|&next| prose.tokens[next].kind != Kind::Hyphen);
                sight.pair = next.map_or(0, |next| bands(gazetteer.pair(&form, &forms[next])));
                sight.pieces = Piece::ALL.map(|piece| if is_closed { 0 } else { bands(gazetteer.piece(piece, &form)) });
            }
            sight
        };
        let mut sights: Vec<Sight> = sentence.clone().map(sight).collect();
        for found in lens.gazetteer.iter().flat_map(|gazetteer| gazetteer.matches(prose, sentence, hidden)) {
            for (at, role) in found.span.clone().zip(super::labels::path(found.span.len(), 0)) {
                (sights[at - sentence.start].role, sights[at - sentence.start].value) = (role as u64, found.value);
            }
        }
        sights
    }
}
