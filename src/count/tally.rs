//! Counts terms and their spellings by window and by patient, in bounded memory.

use std::ops::Range;

use anyhow::Result;
use bytemuck::{Pod, Zeroable};

use super::pairs::Windows;
use crate::io::Sorter;

/// No term: it only marks the day of a note.
pub const NO_TERM: u32 = u32::MAX;
/// Periods from here up are windows as they stand. Those below are days.
pub const UNDATED: u64 = 1 << 63;

/// A term in a patient's text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub struct Occurrence {
    pub patient: u64,
    pub period: u64,
    pub term: u32,
    pub spelling: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Seen {
    pub windows: u32,
    pub patients: u32,
    last_window: u32,
    last_patient: u32,
}

impl Seen {
    pub fn new(windows: u32, patients: u32) -> Self {
        Self { windows, patients, ..Self::default() }
    }

    /// Windows and patients are numbered from 1, and come in order. Returns whether the window is a new one.
    fn add(all: &mut Vec<Self>, at: u32, window: u32, patient: u32) -> bool {
        all.resize(all.len().max(at as usize + 1), Self::default());
        let seen = &mut all[at as usize];
        let is_new = std::mem::replace(&mut seen.last_window, window) != window;
        seen.windows += u32::from(is_new);
        seen.patients += u32::from(std::mem::replace(&mut seen.last_patient, patient) != patient);
        is_new
    }
}

#[derive(Default)]
pub struct Tally {
    pub terms: Vec<Seen>,
    pub spellings: Vec<Seen>,
    pub windows: Windows,
    /// Among those with a term.
    pub window_count: u32,
    pub patient_count: u32,
}

impl Tally {
    /// `days` is the length of a dated window. Where `by_window`, each window stands for a patient.
    pub fn new(occurrences: Sorter<Occurrence>, days: u32, by_window: bool, capacity: usize) -> Result<Self> {
        let mut tally = Self { windows: Windows::new(capacity), ..Self::default() };
        let (mut first, mut open) = (None::<(u64, u64)>, None);
        occurrences.drain(|Occurrence { patient, period, term, spelling }| {
            let (_, first_day) = *first.insert(first.filter(|first| first.0 == patient).unwrap_or((patient, period)));
            let window = (patient, if period < UNDATED { (period - first_day) / u64::from(days) } else { period });
            if term == NO_TERM {
                return Ok(());
            }
            let last = open.replace(window);
            if last != Some(window) {
                tally.window_count += 1;
                tally.patient_count += u32::from(by_window || last.is_none_or(|(last, _)| last != patient));
                tally.windows.open(tally.patient_count)?;
            }
            Seen::add(&mut tally.spellings, spelling, tally.window_count, tally.patient_count);
            if Seen::add(&mut tally.terms, term, tally.window_count, tally.patient_count) {
                tally.windows.add(term);
            }
            Ok(())
        })?;
        Ok(tally)
    }

    pub fn term(&self, term: u32) -> Seen {
        self.terms.get(term as usize).copied().unwrap_or_default()
    }
}

/// The period of a day, which keeps the days' order.
pub fn period_of(day: i32) -> u64 {
    (i64::from(day) - i64::from(i32::MIN)) as u64
}

/// Where a term stands in a document.
pub struct Mention {
    /// The window's place in the document.
    pub window: u32,
    pub term: u32,
    /// A hash of the term as it is written.
    pub written: u64,
    pub bytes: Range<usize>,
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use super::*;

    #[test]
    fn counts_match_a_naive_counter_in_memory_and_on_disk() {
        const TERMS: u32 = 300;
        let random = &mut fastrand::Rng::with_seed(3);
        for round in 0..40 {
            let (days, floor, by_window) = (random.u32(1..5), random.u32(1..4), round % 4 == 0);
            let occurrence = |_| {
                let period = if random.u8(..4) == 0 { UNDATED + random.u64(..3) } else { period_of(random.i32(-4..8)) };
                let term = if random.u8(..20) == 0 { NO_TERM } else { random.u32(..TERMS).pow(3) / TERMS.pow(2) };
                Occurrence { patient: random.u64(..12), period, term, spelling: 0 }
            };
            let occurrences: Vec<_> = (0..1500).map(occurrence).collect();

            let mut windows = BTreeMap::<(u64, u64), BTreeSet<u32>>::new();
            for one in occurrences.iter().filter(|one| one.term != NO_TERM) {
                let first = occurrences
                    .iter()
                    .filter(|other| other.patient == one.patient)
                    .map(|other| other.period)
                    .min()
                    .unwrap();
                let window = if one.period < UNDATED { (one.period - first) / u64::from(days) } else { one.period };
                windows.entry((one.patient, window)).or_default().insert(one.term);
            }
            let mut naive = BTreeMap::<(u32, u32), (u32, BTreeSet<(u64, u64)>)>::new();
            for (&(patient, window), terms) in &windows {
                for pair in terms.iter().flat_map(|&a| terms.range(..=a).map(move |&b| (a, b))) {
                    let (count, patients) = naive.entry(pair).or_default();
                    *count += 1;
                    patients.insert((patient, if by_window { window } else { 0 }));
                }
            }
            let shared = naive.iter().filter(|&(&(a, b), (_, patients))| a != b && patients.len() >= floor as usize);
            let expected: Vec<_> = shared.map(|(&(a, b), &(count, _))| (a, b, count as f32)).collect();

            for capacity in [37, 400, 1 << 20] {
                let mut sorter = Sorter::new(capacity);
                occurrences.iter().for_each(|&one| sorter.push(one).unwrap());
                let tally = Tally::new(sorter, days, by_window, capacity).unwrap();
                for term in 0..TERMS {
                    let expected =
                        naive.get(&(term, term)).map_or((0, 0), |(count, patients)| (*count, patients.len() as u32));
                    assert_eq!((tally.term(term).windows, tally.term(term).patients), expected);
                }
                assert_eq!(
                    tally
                        .windows
                        .edges(&Vec::from_iter(0..TERMS), floor, |[a, b], count, _| (a, b, count as f32))
                        .unwrap(),
                    expected
                );
            }
        }
    }
}
