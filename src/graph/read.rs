use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Graph, Origin, Sparse, Term, Terms};
use crate::io::{Column, Layout, Progress, Source, Table, parse_count};
use crate::text::{checked_term, fold, from_spreadsheet, is_short_capitals, thousands};

/// Each edge is stored twice, under 32-bit offsets.
const MAX_EDGES: usize = 1_000_000_000;

pub(super) const COUNT: &[&str] = &[
    "count",
    "weight",
    "frequency",
    "freq",
    "n",
    "cooccurrences",
    "co occurrences",
    "cooccurrence",
    "co occurrence",
    "value",
    "source frequency",
];

const EDGES: Layout<3> = Layout {
    columns: [
        Column {
            headers: &["a", "source", "from", "term1", "term 1", "term a", "id1", "id 1", "node1", "src"],
            required: true,
        },
        Column {
            headers: &["b", "target", "to", "term2", "term 2", "term b", "id2", "id 2", "node2", "dst"],
            required: true,
        },
        Column { headers: COUNT, required: true },
    ],
    is_data: |cells| cells.len() == 3 && cells[2].parse::<f64>().is_ok(),
};

const TERMS: Layout<5> = Layout {
    columns: [
        Column { headers: &["id", "term id", "index", "node"], required: false },
        Column { headers: &["term", "name", "string", "label", "text"], required: true },
        Column { headers: COUNT, required: false },
        Column { headers: &["origin"], required: false },
        Column { headers: &["confidence"], required: false },
    ],
    is_data: |cells| {
        (2..=3).contains(&cells.len()) && cells[0].contains(|c: char| c.is_ascii_digit()) && !cells[0].contains(' ')
    },
};

/// Two terms by their places, and a count.
pub type Edge = (u32, u32, f32);

pub const TERMS_FILE: &str = "terms.tsv";
pub const EDGES_FILE: &str = "edges.tsv.gz";

/// The edge list of a graph's folder, and its terms where it has them.
pub fn files_in(folder: &Path) -> Result<(PathBuf, Option<PathBuf>)> {
    let find = |stem: &str| {
        let names = ["tsv", "csv"]
            .into_iter()
            .flat_map(|kind| ["", ".gz", ".zst"].map(|packing| format!("{stem}.{kind}{packing}")));
        names.map(|name| folder.join(name)).find(|path| path.exists())
    };
    Ok((find("edges").with_context(|| format!("{} has no {EDGES_FILE}", folder.display()))?, find("terms")))
}

/// The terms as the files spell them, before spellings of one term are merged.
#[derive(Default)]
struct Spellings {
    by_handle: FxHashMap<String, u32>,
    terms: Vec<Term>,
    /// Whether edges name terms by id.
    by_id: bool,
}

/// Reads an edge list, whose ends are ids from `terms` or else the terms themselves.
pub fn read(edges: &Path, terms: Option<&Path>, progress: &dyn Progress) -> Result<Graph> {
    let mut spellings = terms.map(read_terms).transpose()?.unwrap_or_default();
    let source = Source::open(edges)?;
    let name = source.name.clone();
    let (mut list, mut loops) = (Vec::<Edge>::new(), 0);
    Table::open(source, &EDGES)?.for_each(|[a, b, count]| {
        let edge = (spellings.resolve(a)?, spellings.resolve(b)?, parse_count(count)?);
        ensure!(list.len() < MAX_EDGES, "the graph has more than the limit of {} edges", thousands(MAX_EDGES));
        if edge.0 == edge.1 {
            loops += 1;
        } else if edge.2 > 0.0 {
            list.push(edge);
        }
        Ok(())
    })?;
    if !spellings.by_id && spellings.terms.iter().all(|term| term.text.parse::<u64>().is_ok()) {
        bail!("{name}:1: the edges name terms by number; give the file that lists the terms with --terms");
    }
    ensure!(!list.is_empty(), "{name}:1: no row joins two different terms with a count above zero");
    if loops > 0 {
        progress.note(&format!("{name}: skipped {} edges from a term to itself", thousands(loops)));
    }
    let listed = spellings.terms.len();
    let graph = assemble(spellings.terms, list);
    if graph.terms.len() < listed {
        progress.note(&format!(
            "{name}: merged {} spellings into terms that differ only in case, accents or spacing",
            thousands(listed - graph.terms.len())
        ));
    }
    Ok(graph)
}

/// The graph of these terms and edges, with the spellings of one term merged.
pub fn assemble(terms: Vec<Term>, mut list: Vec<Edge>) -> Graph {
    // A pair listed in both directions is one edge, so mirrors are settled before spellings add up.
    combine(&mut list, |a, b| (a, b), |x, y| x + y);
    combine(&mut list, ascending, f32::max);
    let (terms, merged) = merge(terms, &list);
    combine(&mut list, |a, b| ascending(merged[a as usize], merged[b as usize]), |x, y| x + y);
    let edges = list.iter().filter(|(a, b, _)| a != b);
    let both_ways = edges.clone().map(|&(a, b, count)| (b, a, count)).chain(edges.copied());
    Graph { edges: Sparse::from_entries(terms.len(), both_ways), terms }
}

fn read_terms(path: &Path) -> Result<Spellings> {
    let table = Table::open(Source::open(path)?, &TERMS)?;
    let (mut spellings, counted) = (Spellings { by_id: table.has(0), ..Spellings::default() }, table.has(2));
    table.for_each(|[id, term, count, origin, confidence]| {
        let handle = if spellings.by_id { id } else { term };
        let mut row =
            Term::given(checked_term(from_spreadsheet(term))?, if counted { parse_count(count)? } else { 0.0 });
        row.origin = Origin::named(origin);
        if !confidence.is_empty() {
            let share = confidence.replace(',', ".").parse().ok().filter(|share| (0.0..=1.0).contains(share));
            row.confidence = share.with_context(|| format!("the confidence `{confidence:.40}` is not from 0 to 1"))?;
        }
        ensure!(!handle.is_empty(), "the id is missing");
        match spellings.by_handle.get(handle) {
            Some(&earlier) => ensure!(
                spellings.terms[earlier as usize] == row,
                "`{handle}` is listed twice, with different terms or counts"
            ),
            None => _ = spellings.add(handle, row),
        }
        Ok(())
    })?;
    Ok(spellings)
}

impl Spellings {
    fn add(&mut self, handle: &str, term: Term) -> u32 {
        let at = self.terms.len() as u32;
        self.by_handle.insert(handle.to_owned(), at);
        self.terms.push(term);
        at
    }

    fn resolve(&mut self, handle: &str) -> Result<u32> {
        match self.by_handle.get(handle) {
            Some(&term) => Ok(term),
            None if self.by_id => bail!("the id `{handle:.40}` is not in the terms file"),
            None => Ok(self.add(handle, Term::given(checked_term(handle).context("an end of the edge")?, 0.0))),
        }
    }
}

/// The distinct terms, and the one that each spelling became.
fn merge(mut spellings: Vec<Term>, edges: &[Edge]) -> (Terms, Vec<u32>) {
    let uncounted: Vec<bool> = spellings.iter().map(|term| term.count == 0.0).collect();
    // A term without a count was seen at least as often as its heaviest edge.
    for (end, count) in edges.iter().flat_map(|&(a, b, count)| [(a as usize, count), (b as usize, count)]) {
        if uncounted[end] {
            spellings[end].count = spellings[end].count.max(count);
        }
    }
    let mut groups = FxHashMap::<(String, bool), Vec<usize>>::default();
    for (at, term) in spellings.iter().enumerate() {
        groups.entry((fold(&term.text), is_short_capitals(&term.text))).or_default().push(at);
    }
    let mut terms: Vec<_> = groups
        .into_values()
        .map(|mut group| {
            group.sort_by(|&a, &b| spellings[a].commonest_first(&spellings[b]));
            // Given counts add up. Estimates do not, or they would depend on how the edges were spelled.
            let given: f32 = group.iter().filter(|&&at| !uncounted[at]).map(|&at| spellings[at].count).sum();
            let commonest = spellings[group[0]].clone();
            (Term { count: given.max(commonest.count), ..commonest }, group)
        })
        .collect();
    terms.sort_by(|a, b| a.0.commonest_first(&b.0));
    let mut merged = vec![0; spellings.len()];
    for ((_, group), term) in terms.iter().zip(0..) {
        group.iter().for_each(|&at| merged[at] = term);
    }
    (Terms::new(&terms.into_iter().map(|(term, _)| term).collect::<Vec<_>>()), merged)
}

fn ascending(a: u32, b: u32) -> (u32, u32) {
    (a.min(b), a.max(b))
}

/// Renames each edge's ends, sorts, and joins the edges that then coincide.
fn combine(edges: &mut Vec<Edge>, ends: impl Fn(u32, u32) -> (u32, u32), join: fn(f32, f32) -> f32) {
    edges.iter_mut().for_each(|edge| (edge.0, edge.1) = ends(edge.0, edge.1));
    edges.par_sort_unstable_by_key(|&(a, b, count)| (a, b, count.to_bits()));
    edges.dedup_by(|next, kept| {
        let same = (next.0, next.1) == (kept.0, kept.1);
        if same {
            kept.2 = join(kept.2, next.2);
        }
        same
    });
}
