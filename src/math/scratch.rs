use std::cell::Cell;

/// Lends `job` a number for each of `size` items, all zero, which it must leave zero. Clearing only what was
/// touched keeps a job on a few items from costing as much as all of them.
pub fn with_zeros<T>(size: usize, job: impl FnOnce(&mut [f32]) -> T) -> T {
    thread_local!(static ZEROS: Cell<Vec<f32>> = const { Cell::new(Vec::new()) });
    let mut zeros = ZEROS.take();
    if zeros.len() < size {
        zeros = vec![0.0; size];
    }
    let outcome = job(&mut zeros[..size]);
    ZEROS.set(zeros);
    outcome
}
