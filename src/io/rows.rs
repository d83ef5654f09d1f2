use std::ops::Range;

use bytemuck::Pod;
use rayon::prelude::*;

use super::Array;
use crate::stored_fields;

/// Lists of different lengths, stored end to end.
#[derive(Clone)]
pub struct Rows<T> {
    ends: Array<u32>,
    values: Array<T>,
}
stored_fields!(Rows<T> { ends, values });

impl<T: Pod> Rows<T> {
    /// Sorts `(row, value)` entries into `rows` lists, keeping their order within each.
    pub fn grouped(rows: usize, entries: impl Iterator<Item = (u32, T)> + Clone) -> Self {
        let mut ends = vec![0u32; rows];
        entries.clone().for_each(|(row, _)| ends[row as usize] += 1);
        let mut total = 0;
        ends.iter_mut().for_each(|end| total += std::mem::replace(end, total));
        let mut values = vec![T::zeroed(); total as usize];
        entries.for_each(|(row, value)| {
            values[ends[row as usize] as usize] = value;
            ends[row as usize] += 1;
        });
        Self { ends: ends.into(), values: values.into() }
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// Where a row lies in `values`, and so in any array that runs beside it.
    pub fn span(&self, row: u32) -> Range<usize> {
        let (ends, row) = (&*self.ends, row as usize);
        if row == 0 { 0..ends[0] as usize } else { ends[row - 1] as usize..ends[row] as usize }
    }

    pub fn get(&self, row: u32) -> &[T] {
        &self.values[self.span(row)]
    }

    pub fn into_values(self) -> Array<T> {
        self.values
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[T]> + Clone {
        (0..self.len() as u32).map(|row| self.get(row))
    }
}

impl<T: Pod, R: AsRef<[T]>> FromIterator<R> for Rows<T> {
    fn from_iter<I: IntoIterator<Item = R>>(rows: I) -> Self {
        let (mut ends, mut values) = (Vec::new(), Vec::new());
        for row in rows {
            values.extend_from_slice(row.as_ref());
            ends.push(values.len() as u32);
        }
        Self { ends: ends.into(), values: values.into() }
    }
}

/// A list of strings.
#[derive(Clone)]
pub struct Strings {
    bytes: Rows<u8>,
}
stored_fields!(Strings { bytes });

impl Strings {
    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    pub fn get(&self, at: u32) -> &str {
        std::str::from_utf8(self.bytes.get(at)).unwrap_or_default()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        (0..self.len() as u32).map(|at| self.get(at))
    }
}

impl<S: AsRef<str>> FromIterator<S> for Strings {
    fn from_iter<I: IntoIterator<Item = S>>(strings: I) -> Self {
        Self { bytes: strings.into_iter().map(|text| text.as_ref().as_bytes().to_vec()).collect() }
    }
}

/// Finds a list's items by a key that is worked out from each, so that no key is stored.
#[derive(Clone)]
pub struct Keyed {
    order: Array<u32>,
}
stored_fields!(Keyed { order });

impl Keyed {
    pub fn new<K: Ord + Send>(items: usize, key_of: impl Fn(u32) -> K + Sync) -> Self {
        let mut order: Vec<u32> = (0..items as u32).collect();
        order.par_sort_by_cached_key(|&item| key_of(item));
        Self { order: order.into() }
    }

    /// The items with this key, in the list's order. `key_of` is the one given to `new`.
    pub fn find<K: Ord>(&self, key: &K, key_of: impl Fn(u32) -> K) -> &[u32] {
        let from = &self.order[self.order.partition_point(|&item| key_of(item) < *key)..];
        &from[..from.iter().take_while(|&&item| key_of(item) == *key).count()]
    }
}
