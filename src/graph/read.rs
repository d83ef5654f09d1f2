use std::path::Path;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Files, Graph, Origin, Sparse, Term, Terms};
use crate::io::{Column, Layout, Progress, Source, Table, parse_count, read_pairs};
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
    "concept count",
];

const EDGES: Layout<4> = Layout {
    columns: [
        Column {
            headers: &[
                "a",
                "source",
                "from",
                "term1",
                "term 1",
                "term a",
                "id1",
                "id 1",
                "node1",
                "src",
                "concept id 1",
            ],
            required: true,
        },
        Column {
            headers: &["b", "target", "to", "term2", "term 2", "term b", "id2", "id 2", "node2", "dst", "concept id 2"],
            required: true,
        },
        Column { headers: COUNT, required: true },
        Column { headers: &["dataset id"], required: false },
    ],
    is_data: |cells| cells.len() == 3 && cells[2].parse::<f64>().is_ok(),
};

const TERMS: Layout<5> = Layout {
    columns: [
        Column { headers: &["id", "term id", "index", "node", "concept id"], required: false },
        Column { headers: &["term", "name", "string", "label", "text", "concept name"], required: true },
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

/// The terms as the files spell them, before spellings of one term are merged.
#[derive(Default)]
struct Spellings {
    by_handle: FxHashMap<String, u32>,
    /// The same for handles that are small numbers. It spares each end of an edge two misses of the cache.
    by_number: Vec<Option<u32>>,
    terms: Vec<Term>,
    /// Whether edges name terms by id.
    by_id: bool,
    /// Texts by id, of which only those that an edge names become terms.
    vocabulary: FxHashMap<String, String>,
}

/// Reads an edge list, whose ends are ids of the files' terms or else the terms themselves.
pub fn read(files: &Files, progress: &dyn Progress) -> Result<Graph> {
    let mut spellings = files.terms.as_deref().map(read_terms).transpose()?.unwrap_or_default();
    if let Some(names) = &files.names {
        (spellings.vocabulary, spellings.by_id) = (read_pairs(names)?.into_iter().collect(), true);
    }
    let source = Source::open(&files.edges)?;
    let (name, is_cohd, mut dataset) = (source.name.clone(), source.head.contains("concept_id_1"), None);
    let (mut list, mut loops) = (Vec::<Edge>::new(), 0);
    Table::open(source, &EDGES)?.for_each(|[a, b, count, set]| {
        ensure!(
            dataset.get_or_insert_with(|| set.to_owned()) == set,
            "the file has several data sets, which overlap; keep the rows of one"
        );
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
        ensure!(is_cohd, "{name}:1: the edges name terms by number; give the file that lists the terms with --terms");
        progress.note(&format!(
            "{name}: the terms are bare concept ids; name them with --terms concepts.txt or --terms CONCEPT.csv"
        ));
    }
    for (id, count) in files.counts.as_deref().map(read_counts).transpose()?.unwrap_or_default() {
        spellings.by_handle.get(&id).into_iter().for_each(|&term| spellings.terms[term as usize].count = count);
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

fn read_counts(path: &Path) -> Result<Vec<(String, f32)>> {
    const COUNTS: Layout<2> = Layout {
        columns: [Column { headers: &["concept id", "id"], required: true }, Column { headers: COUNT, required: true }],
        is_data: |cells| cells.len() <= 3 && cells.get(1).is_some_and(|count| count.parse::<f64>().is_ok()),
    };
    let mut counts = Vec::new();
    Table::open(Source::open(path)?, &COUNTS)?
        .for_each(|[id, count]| parse_count(count).map(|count| counts.push((id.to_owned(), count))))?;
    Ok(counts)
}

fn read_terms(path: &Path) -> Result<Spellings> {
    let source = Source::open(path)?;
    let is_omop = source.head.lines().next().is_some_and(|header| header.to_lowercase().contains("vocabulary_id"));
    let table = Table::open(source, &TERMS)?;
    if is_omop {
        let mut spellings = Spellings { by_id: true, ..Spellings::default() };
        table.unquoted_if_tabbed().for_each(|[id, name, ..]| {
            spellings.vocabulary.insert(id.to_owned(), name.to_owned());
            Ok(())
        })?;
        return Ok(spellings);
    }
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
        if let Some(number) = small_number(handle) {
            self.by_number.resize(self.by_number.len().max(number + 1), None);
            self.by_number[number] = Some(at);
        }
        self.terms.push(term);
        at
    }

    fn resolve(&mut self, handle: &str) -> Result<u32> {
        let numbered = small_number(handle).and_then(|number| *self.by_number.get(number)?);
        match numbered.or_else(|| self.by_handle.get(handle).copied()) {
            Some(term) => Ok(term),
            None if self.by_id => {
                let text = self
                    .vocabulary
                    .remove(handle)
                    .with_context(|| format!("the id `{handle:.40}` is not in the terms file"))?;
                Ok(self.add(handle, Term::given(checked_term(&text)?, 0.0)))
            }
            None => Ok(self.add(handle, Term::given(checked_term(handle).context("an end of the edge")?, 0.0))),
        }
    }
}

/// `007` and `+7` are other ids than `7`.
fn small_number(handle: &str) -> Option<usize> {
    handle.parse().ok().filter(|&number| number < 1 << 22 && !handle.starts_with(['0', '+']))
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
