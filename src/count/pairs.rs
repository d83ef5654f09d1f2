//! From windows to edges. Windows are taken a chunk at a time, each chunk's pairs go to disk in blocks of rows, and
//! each block is then summed over the chunks. Memory follows the chunk and the result, not the corpus.

use std::ops::Range;

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use crate::io::{Rows, Spill};

/// Marks a word of a chunk that opens a window. Its other bits are the patient's number.
const OPENS: u32 = 1 << 31;
const BLOCK_ROWS: usize = 64;

/// Each window's distinct terms, in the order of the patients.
#[derive(Default)]
pub struct Windows {
    chunk: Vec<u32>,
    capacity: usize,
    spill: Spill,
    spilled: Vec<Range<u64>>,
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Shared {
    windows: u32,
    patients: u32,
    /// A patient whose windows two chunks share is the last of one and the first of the next.
    first: u32,
    last: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Pair {
    terms: [u32; 2],
    shared: Shared,
}

impl Shared {
    fn add(&mut self, later: Self) {
        self.first = if self.windows == 0 { later.first } else { self.first };
        self.patients += later.patients - u32::from(self.last == later.first);
        (self.windows, self.last) = (self.windows + later.windows, later.last);
    }
}

impl Windows {
    pub fn new(capacity: usize) -> Self {
        Self { chunk: Vec::new(), capacity, spill: Spill::default(), spilled: Vec::new() }
    }

    /// Patients are numbered from 1.
    pub fn open(&mut self, patient: u32) -> Result<()> {
        if self.chunk.len() >= self.capacity {
            self.spilled.push(self.spill.write(&self.chunk)?);
            self.chunk.clear();
        }
        self.chunk.push(OPENS | patient);
        Ok(())
    }

    pub fn add(&mut self, term: u32) {
        self.chunk.push(term);
    }

    /// The pairs of `kept` terms that `floor` patients share, by their places in `kept`, the later place first.
    /// `edge` is given each pair with its windows and its patients.
    pub fn edges<T: Copy + Send>(&self, kept: &[u32], floor: u32, edge: fn([u32; 2], u32, u32) -> T) -> Result<Vec<T>> {
        let mut places = vec![None; kept.iter().max().map_or(0, |&most| most as usize + 1)];
        kept.iter().zip(0..).for_each(|(&term, place)| places[term as usize] = Some(place));
        let (blocks, spill) = (|| (0..kept.len().div_ceil(BLOCK_ROWS)).into_par_iter(), Spill::default());
        let sums = || vec![Shared::default(); kept.len()];
        let mut earlier = Vec::new();
        for place in &self.spilled {
            let chunk = Chunk::new(&self.spill.read(place.clone())?, &places, kept.len());
            earlier.push(
                blocks()
                    .map_init(sums, |sums, block| spill.write(&chunk.pairs(block, sums)))
                    .collect::<Result<Vec<_>>>()?,
            );
        }
        let last = Chunk::new(&self.chunk, &places, kept.len());
        let sum_block = |sums: &mut Vec<Shared>, block: usize| {
            let mut pairs = Vec::new();
            for chunk in &earlier {
                pairs = merge(pairs, spill.read(chunk[block].clone())?);
            }
            let shared = merge(pairs, last.pairs(block, sums)).into_iter().filter(|pair| pair.shared.patients >= floor);
            Ok(Vec::from_iter(shared.map(|Pair { terms, shared }| edge(terms, shared.windows, shared.patients))))
        };
        Ok(blocks().map_init(sums, sum_block).collect::<Result<Vec<_>>>()?.concat())
    }
}

fn merge(earlier: Vec<Pair>, later: Vec<Pair>) -> Vec<Pair> {
    if earlier.is_empty() {
        return later;
    }
    let (mut merged, mut later) = (Vec::with_capacity(earlier.len() + later.len()), later.into_iter().peekable());
    for mut pair in earlier {
        merged.extend(std::iter::from_fn(|| later.next_if(|next| next.terms < pair.terms)));
        later.next_if(|next| next.terms == pair.terms).into_iter().for_each(|next| pair.shared.add(next.shared));
        merged.push(pair);
    }
    merged.extend(later);
    merged
}

struct Chunk {
    patients: Vec<u32>,
    /// Each window's terms, ascending.
    terms: Rows<u32>,
    /// Each term's windows.
    windows: Rows<u32>,
}

impl Chunk {
    fn new(words: &[u32], places: &[Option<u32>], kept: usize) -> Self {
        let windows: Vec<&[u32]> = words.chunk_by(|_, next| next & OPENS == 0).collect();
        let sorted = |window: &&[u32]| {
            let mut terms: Vec<u32> = window[1..].iter().filter_map(|&term| *places.get(term as usize)?).collect();
            terms.sort_unstable();
            terms
        };
        let terms: Rows<u32> = windows.par_iter().map(sorted).collect::<Vec<_>>().into_iter().collect();
        let entries = terms.iter().zip(0..).flat_map(|(terms, window)| terms.iter().map(move |&term| (term, window)));
        Self {
            patients: windows.iter().map(|window| window[0] & !OPENS).collect(),
            windows: Rows::grouped(kept, entries),
            terms,
        }
    }

    /// In order. `sums` is all zeros before and after.
    fn pairs(&self, block: usize, sums: &mut [Shared]) -> Vec<Pair> {
        let (mut pairs, mut touched) = (Vec::new(), vec![0u64; sums.len().div_ceil(64)]);
        for a in (block * BLOCK_ROWS..sums.len().min((block + 1) * BLOCK_ROWS)).map(|a| a as u32) {
            for &window in self.windows.get(a) {
                let patient = self.patients[window as usize];
                for &b in self.terms.get(window).iter().take_while(|&&b| b < a) {
                    sums[b as usize].add(Shared { windows: 1, patients: 1, first: patient, last: patient });
                    touched[b as usize / 64] |= 1 << (b % 64);
                }
            }
            for (bits, first) in touched[..a.div_ceil(64) as usize].iter_mut().zip((0..).step_by(64)) {
                while *bits != 0 {
                    let b = first + bits.trailing_zeros();
                    pairs.push(Pair { terms: [a, b], shared: std::mem::take(&mut sums[b as usize]) });
                    *bits &= *bits - 1;
                }
            }
        }
        pairs
    }
}
