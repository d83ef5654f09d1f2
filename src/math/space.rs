//! Finds the vectors with the highest dot products: by a scan where they are few, and by cells where they are many.

use std::sync::{Arc, OnceLock};

use anyhow::Result;
use rayon::prelude::*;

use super::cells::Cells;
use super::products::{Probes, Shelf};
use super::{Matrix, Quantised, Ranked};
use crate::io::{ArrayReader, ArrayWriter, Rows, Stored};

/// The items of a shelf, in a scan.
const SHELF: usize = 1024;
/// Up to so many vectors, a scan is as quick as any shortcut.
pub const SCANNED: usize = 32_768;
const CELLS_PER_TASK: usize = 16;

/// How hard a search looks. All but a glance compare every vector of a graph of up to 32,768 terms.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Effort {
    /// The nearest few cells.
    Glance,
    /// A cost that does not grow with the project, for builds, which search once for each term.
    Bulk,
    /// An eighth of a large KB, for linking.
    Light,
    /// A quarter of a large project.
    #[default]
    Usual,
    Exact,
}

impl Effort {
    pub fn for_linking(self) -> Self {
        if self == Self::Usual { Self::Light } else { self }
    }

    /// How many of so many vectors are compared.
    fn reach(self, items: usize) -> usize {
        match self {
            Self::Glance => (8 * items.isqrt()).max(1024),
            Self::Bulk if items > SCANNED => SCANNED / 2,
            Self::Bulk => items,
            Self::Light => (items / 8).max(SCANNED),
            Self::Usual => (items / 4).max(SCANNED),
            Self::Exact => items,
        }
    }
}

/// Shelves are packed when a search first visits them, so a large project opens at once.
type Shelves = Box<[OnceLock<Shelf>]>;

fn shelves(count: usize) -> Shelves {
    (0..count).map(|_| OnceLock::new()).collect()
}

struct Atlas {
    cells: Cells,
    centres: Space,
    shelves: Shelves,
}

impl From<Cells> for Atlas {
    fn from(cells: Cells) -> Self {
        Self { centres: Space::flat(cells.centres.clone()), shelves: shelves(cells.members.len()), cells }
    }
}

#[derive(Clone)]
pub struct Space {
    pub vectors: Quantised,
    in_order: Arc<Shelves>,
    /// A small space gets its cells only if it is glanced at.
    atlas: Arc<OnceLock<Atlas>>,
}

impl Space {
    pub fn new(vectors: Quantised) -> Self {
        let space = Self::flat(vectors);
        if space.is_large() {
            space.atlas();
        }
        space
    }

    pub(super) fn flat(vectors: Quantised) -> Self {
        Self { in_order: Arc::new(shelves(vectors.rows().div_ceil(SHELF))), atlas: Arc::default(), vectors }
    }

    fn is_large(&self) -> bool {
        self.vectors.rows() > SCANNED
    }

    fn atlas(&self) -> &Atlas {
        // Made outside the lock: a thread that waits for rayon may take up another search of this space.
        self.atlas.get().unwrap_or_else(|| {
            let made = Cells::new(&self.vectors).into();
            self.atlas.get_or_init(|| made)
        })
    }

    /// Does once what parallel searches at this effort would each begin with.
    pub fn prepare(&self, effort: Effort) {
        if effort.reach(self.vectors.rows()) < self.vectors.rows() {
            self.atlas();
        }
    }

    /// Every item, with like ones together where that lets a block of them share its cells.
    pub fn tour(&self) -> Vec<u32> {
        match self.is_large() {
            true => self.atlas().cells.members.iter().flatten().copied().collect(),
            false => (0..self.vectors.rows() as u32).collect(),
        }
    }

    pub fn dot(&self, item: u32, vector: &[f32]) -> f32 {
        self.vectors.dot(item, vector)
    }

    /// The `k` best items of each query. No query's result depends on the others.
    pub fn nearest(&self, queries: &Matrix, k: usize, effort: Effort) -> Vec<Ranked> {
        let items = self.vectors.rows();
        let reach = effort.reach(items).max(k);
        if queries.rows() == 0 {
            return Vec::new();
        }
        if reach >= items {
            let (all, mut probes) = (Vec::from_iter(0..queries.rows() as u32), Probes::new(queries, k));
            for (shelf, first) in self.in_order.iter().zip((0..).step_by(SHELF)) {
                let members = first as u32..items.min(first + SHELF) as u32;
                probes.visit(&all, shelf.get_or_init(|| Shelf::new(&self.vectors, members.collect())));
            }
            return probes.finish();
        }
        let Atlas { cells: Cells { members, .. }, centres, shelves } = self.atlas();
        let routes = centres.nearest(queries, (2 * reach * members.len()).div_ceil(items), Effort::Exact);
        let mut visits = Vec::new();
        for (route, query) in routes.iter().zip(0..) {
            let mut seen = 0;
            for (stop, &(cell, _)) in route.iter().enumerate() {
                // Each query's nearest cell comes first, which spares it most of the later offers.
                visits.push((cell + if stop == 0 { 0 } else { members.len() as u32 }, query));
                seen += members.get(cell).len();
                if seen >= reach {
                    break;
                }
            }
        }
        let visitors = Rows::grouped(2 * members.len(), visits.iter().copied());
        let stops = visitors.iter().zip((0..members.len()).cycle()).filter(|(visitors, _)| !visitors.is_empty());
        let visit = |stops: &[(&[u32], usize)]| {
            let mut probes = Probes::new(queries, k);
            for &(visitors, cell) in stops {
                let pack = || Shelf::new(&self.vectors, members.get(cell as u32).to_vec());
                probes.visit(visitors, shelves[cell].get_or_init(pack));
            }
            probes
        };
        // Blocks of queries run side by side, but a keystroke's one query would leave the other cores idle.
        let (stops, at_once) = (Vec::from_iter(stops), if queries.rows() == 1 { CELLS_PER_TASK } else { usize::MAX });
        stops.par_chunks(at_once).map(visit).reduce_with(Probes::merge).unwrap_or_else(|| visit(&[])).finish()
    }
}

impl Stored for Space {
    fn save(&self, name: &str, out: &mut ArrayWriter) -> Result<()> {
        self.vectors.save(name, out)?;
        self.atlas.get().map(|atlas| atlas.cells.clone()).save(&format!("{name}.cells"), out)
    }

    fn load(name: &str, file: &ArrayReader) -> Result<Self> {
        let space = Self::flat(Quantised::load(name, file)?);
        if let Some(cells) = Option::<Cells>::load(&format!("{name}.cells"), file)? {
            space.atlas.get_or_init(|| cells.into());
        }
        Ok(space)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::{Vectors, top_k};

    #[test]
    fn scans_and_cells_find_what_plain_dot_products_do() {
        let (mut random, width) = (fastrand::Rng::with_seed(3), 40);
        let mut noise = |count: usize| Vec::from_iter((0..count).map(|_| random.f32() - 0.5));
        let (topics, mut values) = (noise(200 * width), noise(34_000 * width));
        values.iter_mut().zip(topics.iter().cycle()).for_each(|(value, topic)| *value += topic);
        let space = Space::new(Quantised::new(&Matrix::new(width, values).normalised()));
        let queries = space.vectors.gather(&Vec::from_iter(0..101));
        for effort in [Effort::Exact, Effort::Bulk, Effort::Glance] {
            let (found, mut shared) = (space.nearest(&queries, 10, effort), 0);
            for (query, found) in queries.iter().zip(&found) {
                let wanted = top_k((0..34_000).map(|item| (item, space.dot(item, query))), 12);
                shared += found.iter().filter(|(item, _)| wanted.iter().any(|(other, _)| other == item)).count();
                assert!(found.iter().all(|&(item, score)| (score - space.dot(item, query)).abs() < 0.01));
            }
            assert!(shared > 960, "{effort:?}: {shared} of 1,010");
            assert_eq!(space.nearest(&queries.gather(&[7]), 10, effort)[0], found[7]);
        }
    }
}
