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

impl<T: Pod + Send + Sync> Rows<T> {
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
    #[inline(always)]
    pub fn span(&self, row: u32) -> Range<usize> {
        let (ends, row) = (&*self.ends, row as usize);
        if row == 0 { 0..ends[0] as usize } else { ends[row - 1] as usize..ends[row] as usize }
    }

    #[inline(always)]
    pub fn get(&self, row: u32) -> &[T] {
        &self.values[self.span(row)]
    }

    pub fn into_values(self) -> Array<T> {
        self.values
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[T]> + Clone {
        let (ends, values) = (&*self.ends, &*self.values);
        (0..ends.len())
            .map(|row| &values[row.checked_sub(1).map_or(0, |before| ends[before] as usize)..ends[row] as usize])
    }
}

impl<T: Pod + Send + Sync, R: AsRef<[T]>> FromIterator<R> for Rows<T> {
    fn from_iter<I: IntoIterator<Item = R>>(rows: I) -> Self {
        let (mut ends, mut values) = (Vec::new(), Vec::new());
        for row in rows {
            values.extend_from_slice(row.as_ref());
            ends.push(values.len() as u32);
        }
        Self { ends: ends.into(), values: values.into() }
    }
}

/// `row` of each of so many rows, in order. They are made in parallel, a few thousand at a time, to bound memory.
pub fn in_parallel<T: Send>(rows: usize, row: impl Fn(u32) -> T + Sync) -> impl Iterator<Item = T> {
    const BLOCK: usize = 4096;
    let block = move |first: usize| {
        (first as u32..rows.min(first + BLOCK) as u32).into_par_iter().map(&row).collect::<Vec<T>>()
    };
    (0..rows).step_by(BLOCK).flat_map(block)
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

    /// Quicker than [`Strings::iter`], which checks the encoding.
    pub fn bytes(&self) -> impl ExactSizeIterator<Item = &[u8]> + Clone {
        self.bytes.iter()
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

/// Finds a list's items by a key that is worked out from each. Only its hash is stored.
#[derive(Clone)]
pub struct Keyed {
    /// Ascending.
    hashes: Array<u32>,
    order: Array<u32>,
}
stored_fields!(Keyed { hashes, order });

impl Keyed {
    pub fn new(items: usize, key_of: impl Fn(u32) -> String + Sync) -> Self {
        let mut entries: Vec<(u32, u32)> =
            (0..items as u32).into_par_iter().map(|item| (hash(&key_of(item)), item)).collect();
        entries.par_sort_unstable();
        // Other keys with the same hash must not stand between a key's items.
        let runs = entries.par_chunk_by_mut(|a, b| a.0 == b.0).filter(|run| run.len() > 2);
        runs.for_each(|run| run.sort_by_cached_key(|&(_, item)| key_of(item)));
        let (hashes, order): (Vec<u32>, Vec<u32>) = entries.into_iter().unzip();
        Self { hashes: hashes.into(), order: order.into() }
    }

    /// The items with this key, in the list's order. `key_of` is the one given to `new`.
    pub fn find(&self, key: &str, key_of: impl Fn(u32) -> String) -> &[u32] {
        let (wanted, hashes) = (hash(key), &*self.hashes);
        let start = hashes.partition_point(|&hash| hash < wanted);
        let run = &self.order[start..][..hashes[start..].iter().take_while(|&&hash| hash == wanted).count()];
        let Some(first) = run.iter().position(|&item| key_of(item) == key) else { return &[] };
        let others = run[first + 1..].iter().rposition(|&item| key_of(item) == key).map_or(0, |last| last + 1);
        &run[first..=first + others]
    }
}

fn hash(key: &str) -> u32 {
    xxhash_rust::xxh3::xxh3_64(key.as_bytes()) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_with_one_hash_stay_apart() {
        let mut seen = std::collections::HashMap::new();
        let (a, b) = (0..)
            .map(|n: u32| n.to_string())
            .find_map(|key| Some((seen.insert(hash(&key), key.clone())?, key)))
            .unwrap();
        let keys = [&a, &b, &a, &b, &a];
        let key_of = |item: u32| keys[item as usize].clone();
        let keyed = Keyed::new(keys.len(), key_of);
        assert_eq!((keyed.find(&a, key_of), keyed.find(&b, key_of)), (&[0, 2, 4][..], &[1, 3][..]));
        assert!(Keyed::new(1, key_of).find(&b, key_of).is_empty());
    }
}
