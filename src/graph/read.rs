use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Graph, Sparse, Terms};
use crate::io::{Column, Layout, Progress, Source, Table, parse_count};
use crate::text::{checked_term, fold, is_short_capitals, thousands};

/// Each edge is stored twice, under 32-bit offsets.
const MAX_EDGES: usize = 1_000_000_000;

const COUNT: &[&str] = &[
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

const TERMS: Layout<3> = Layout {
    columns: [
        Column { headers: &["id", "term id", "index", "node"], required: false },
        Column { headers: &["term", "name", "string", "label", "text"], required: true },
        Column { headers: COUNT, required: false },
    ],
    is_data: |cells| {
        (2..=3).contains(&cells.len()) && cells[0].contains(|c: char| c.is_ascii_digit()) && !cells[0].contains(' ')
    },
};

type Edge = (u32, u32, f32);

/// The terms as the files spell them, before spellings of one term are merged.
#[derive(Default)]
struct Spellings {
    by_handle: FxHashMap<String, u32>,
    terms: Vec<(String, f32)>,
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
    if !spellings.by_id && spellings.terms.iter().all(|(term, _)| term.parse::<u64>().is_ok()) {
        bail!("{name}:1: the edges name terms by number; give the file that lists the terms with --terms");
    }
    ensure!(!list.is_empty(), "{name}:1: no row joins two different terms with a count above zero");
    if loops > 0 {
        progress.note(&format!("{name}: skipped {} edges from a term to itself", thousands(loops)));
    }
    // A pair listed in both directions is one edge, so mirrors are settled before spellings add up.
    combine(&mut list, |a, b| (a, b), |x, y| x + y);
    combine(&mut list, ascending, f32::max);
    let (terms, merged) = spellings.merge(&list);
    if terms.len() < merged.len() {
        progress.note(&format!(
            "{name}: merged {} spellings into terms that differ only in case, accents or spacing",
            thousands(merged.len() - terms.len())
        ));
    }
    combine(&mut list, |a, b| ascending(merged[a as usize], merged[b as usize]), |x, y| x + y);
    let edges = list.iter().filter(|(a, b, _)| a != b);
    let both_ways = edges.clone().map(|&(a, b, count)| (b, a, count)).chain(edges.copied());
    Ok(Graph { edges: Sparse::from_entries(terms.len(), both_ways), terms })
}

fn read_terms(path: &Path) -> Result<Spellings> {
    let table = Table::open(Source::open(path)?, &TERMS)?;
    let (mut spellings, counted) = (Spellings { by_id: table.has(0), ..Spellings::default() }, table.has(2));
    table.for_each(|[id, term, count]| {
        let handle = if spellings.by_id { id } else { term };
        let row = (checked_term(term)?, if counted { parse_count(count)? } else { 0.0 });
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
    fn add(&mut self, handle: &str, term: (String, f32)) -> u32 {
        let at = self.terms.len() as u32;
        self.by_handle.insert(handle.to_owned(), at);
        self.terms.push(term);
        at
    }

    fn resolve(&mut self, handle: &str) -> Result<u32> {
        match self.by_handle.get(handle) {
            Some(&term) => Ok(term),
            None if self.by_id => bail!("the id `{handle:.40}` is not in the terms file"),
            None => Ok(self.add(handle, (checked_term(handle).context("an end of the edge")?, 0.0))),
        }
    }

    /// The distinct terms, and the one that each spelling became.
    fn merge(mut self, edges: &[Edge]) -> (Terms, Vec<u32>) {
        let uncounted: Vec<bool> = self.terms.iter().map(|&(_, count)| count == 0.0).collect();
        // A term without a count was seen at least as often as its heaviest edge.
        for (end, count) in edges.iter().flat_map(|&(a, b, count)| [(a as usize, count), (b as usize, count)]) {
            if uncounted[end] {
                self.terms[end].1 = self.terms[end].1.max(count);
            }
        }
        let mut groups = FxHashMap::<(String, bool), Vec<usize>>::default();
        for (at, (text, _)) in self.terms.iter().enumerate() {
            groups.entry((fold(text), is_short_capitals(text))).or_default().push(at);
        }
        let commonest_first = |a: &(String, f32), b: &(String, f32)| b.1.total_cmp(&a.1).then_with(|| a.0.cmp(&b.0));
        let mut terms: Vec<_> = groups
            .into_values()
            .map(|mut group| {
                group.sort_by(|&a, &b| commonest_first(&self.terms[a], &self.terms[b]));
                // Given counts add up. Estimates do not, or they would depend on how the edges were spelled.
                let given: f32 = group.iter().filter(|&&at| !uncounted[at]).map(|&at| self.terms[at].1).sum();
                let (spelling, most) = self.terms[group[0]].clone();
                ((spelling, given.max(most)), group)
            })
            .collect();
        terms.sort_by(|a, b| commonest_first(&a.0, &b.0));
        let mut merged = vec![0; self.terms.len()];
        for ((_, group), term) in terms.iter().zip(0..) {
            group.iter().for_each(|&at| merged[at] = term);
        }
        (Terms::new(&terms.into_iter().map(|(term, _)| term).collect::<Vec<_>>()), merged)
    }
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
