//! Work that outgrows memory, in files that only their owner can read and that have no name from the start.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};
use bytemuck::Pod;
use rayon::prelude::*;

const MERGE_BUFFER_BYTES: u64 = 1 << 17;

/// A temporary file of blocks, made when the first one is written.
#[derive(Default)]
pub struct Spill(Mutex<Option<File>>);

impl Spill {
    fn with_file<T>(&self, work: impl FnOnce(&mut File) -> std::io::Result<T>) -> Result<T> {
        let mut file = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let done = match &mut *file {
            Some(file) => work(file),
            None => tempfile::tempfile().and_then(|new| work(file.insert(new))),
        };
        done.with_context(|| format!("cannot use a temporary file in {}", std::env::temp_dir().display()))
    }

    /// Returns where the block lies.
    pub fn write<T: Pod>(&self, block: &[T]) -> Result<Range<u64>> {
        self.with_file(|file| {
            let start = file.seek(SeekFrom::End(0))?;
            file.write_all(bytemuck::cast_slice(block))?;
            Ok(start..start + size_of_val(block) as u64)
        })
    }

    pub fn read<T: Pod>(&self, place: Range<u64>) -> Result<Vec<T>> {
        let mut block = vec![T::zeroed(); (place.end - place.start) as usize / size_of::<T>()];
        self.with_file(|file| {
            file.seek(SeekFrom::Start(place.start))?;
            file.read_exact(bytemuck::cast_slice_mut(&mut block))
        })?;
        Ok(block)
    }
}

/// Sorts any number of records while holding at most `capacity` of them.
pub struct Sorter<T> {
    held: Vec<T>,
    capacity: usize,
    spill: Spill,
    runs: Vec<Range<u64>>,
}

impl<T: Pod + Ord + Send> Sorter<T> {
    pub fn new(capacity: usize) -> Self {
        Self { held: Vec::new(), capacity, spill: Spill::default(), runs: Vec::new() }
    }

    pub fn push(&mut self, record: T) -> Result<()> {
        self.held.push(record);
        if self.held.len() >= self.capacity { self.spill_run() } else { Ok(()) }
    }

    fn spill_run(&mut self) -> Result<()> {
        self.held.par_sort_unstable();
        self.runs.push(self.spill.write(&self.held)?);
        self.held.clear();
        Ok(())
    }

    /// Visits the records in ascending order.
    pub fn drain(mut self, mut visit: impl FnMut(T) -> Result<()>) -> Result<()> {
        if self.runs.is_empty() {
            self.held.par_sort_unstable();
            return self.held.into_iter().try_for_each(visit);
        }
        self.spill_run()?;
        let Self { spill, runs, held, .. } = self;
        drop(held);
        let step = MERGE_BUFFER_BYTES.next_multiple_of(size_of::<T>() as u64);
        let mut readers: Vec<_> = runs.into_iter().map(|run| (run, Vec::<T>::new().into_iter())).collect();
        let count = readers.len();
        let mut next = |run: usize| -> Result<Option<Reverse<(T, usize)>>> {
            let (left, buffer) = &mut readers[run];
            if buffer.len() == 0 && !left.is_empty() {
                let end = left.end.min(left.start + step);
                *buffer = spill.read(std::mem::replace(&mut left.start, end)..end)?.into_iter();
            }
            Ok(buffer.next().map(|record| Reverse((record, run))))
        };
        let mut heads = (0..count).filter_map(|run| next(run).transpose()).collect::<Result<BinaryHeap<_>>>()?;
        while let Some(Reverse((record, run))) = heads.pop() {
            visit(record)?;
            heads.extend(next(run)?);
        }
        Ok(())
    }
}
