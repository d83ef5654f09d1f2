//! Many dot products at once, in whole numbers. They are exact sums, so every CPU finds the same.

use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix, QuantParams};
use rten_tensor::NdTensorView;

use super::vectors::{quantise, vectorised};
use super::{Best, Matrix, Quantised, Ranked, Vectors};

// Choosing the kernel asks the CPU what it can do, which is slow.
thread_local!(static GEMM: GemmExecutor<u8, i8, i32> = GemmExecutor::default());

/// Probes have seven bits around this zero. With eight, CPUs without VNNI would overflow.
const ZERO: u8 = 64;
const LANES: usize = 16;

/// Some items' vectors, laid out for this CPU's matrix kernel.
pub struct Shelf {
    items: Vec<u32>,
    scales: Vec<f32>,
    packed: PackedBMatrix<i8>,
}

impl Shelf {
    pub fn new(vectors: &Quantised, items: Vec<u32>) -> Self {
        let (rows, scales): (Vec<&[i8]>, Vec<f32>) = items.iter().map(|&item| vectors.row(item)).unzip();
        let levels = rows.concat();
        let matrix = NdTensorView::from_data([items.len(), vectors.width()], &levels[..]);
        Self { packed: GEMM.with(|gemm| gemm.prepack_b(matrix.transposed())), items, scales }
    }
}

/// A block of queries, with the best items that each has met so far.
pub struct Probes {
    width: usize,
    levels: Vec<u8>,
    scales: Vec<f32>,
    best: Vec<Best>,
    chosen: Vec<u8>,
    products: Vec<i32>,
}

impl Probes {
    pub fn new(queries: &Matrix, k: usize) -> Self {
        let (width, mut levels) = (queries.width(), vec![0; queries.values().len()]);
        let rows = queries.iter().zip(levels.chunks_mut(width));
        Self {
            scales: rows.map(|(query, levels)| quantise(query, ZERO as i8 - 1, levels)).collect(),
            levels: levels.into_iter().map(|level| ZERO.wrapping_add_signed(level)).collect(),
            best: (0..queries.rows()).map(|_| Best::new(k)).collect(),
            width,
            chosen: Vec::new(),
            products: Vec::new(),
        }
    }

    /// Compares the queries at these places with all of a shelf.
    pub fn visit(&mut self, places: &[u32], shelf: &Shelf) {
        // More at once would push the products out of the cache.
        const ROWS: usize = 96;
        let (width, items) = (self.width, shelf.items.len());
        for places in places.chunks(ROWS).filter(|_| items > 0) {
            self.chosen.clear();
            places
                .iter()
                .for_each(|&place| self.chosen.extend_from_slice(&self.levels[place as usize * width..][..width]));
            self.products.resize(self.products.len().max(places.len() * items), 0);
            let products = &mut self.products[..places.len() * items];
            let queries = GemmInputA::Unpacked(NdTensorView::from_data([places.len(), width], &self.chosen[..]));
            let a_quant = Some(QuantParams { zero_point: &[ZERO; ROWS][..places.len()] });
            let options = GemmOptions { a_quant, ..GemmOptions::default() };
            GEMM.with(|gemm| gemm.gemm(products, queries, GemmInputB::Packed(&shelf.packed), options))
                .expect("queries and items have one width");
            for (&place, products) in places.iter().zip(products.chunks(items)) {
                offer(&mut self.best[place as usize], products, shelf);
            }
        }
    }

    /// Takes in what the same queries have met elsewhere.
    pub fn merge(mut self, other: Self) -> Self {
        for (own, other) in self.best.iter_mut().zip(other.best) {
            other.finish().into_iter().for_each(|(item, score)| own.offer(item, score));
        }
        self
    }

    pub fn finish(self) -> Vec<Ranked> {
        let scaled =
            |(best, scale): (Best, f32)| best.finish().into_iter().map(|(item, score)| (item, score * scale)).collect();
        self.best.into_iter().zip(self.scales).map(scaled).collect()
    }
}

fn offer(best: &mut Best, products: &[i32], Shelf { items, scales, .. }: &Shelf) {
    vectorised(
        #[inline(always)]
        || {
            let lanes = products.as_chunks::<LANES>().0.iter().zip(scales.as_chunks::<LANES>().0);
            for ((products, scales), items) in lanes.zip(items.as_chunks::<LANES>().0) {
                let (floor, mut above) = (best.floor(), 0u16);
                for lane in 0..LANES {
                    above |= u16::from(products[lane] as f32 * scales[lane] >= floor) << lane;
                }
                while above != 0 {
                    let lane = above.trailing_zeros() as usize;
                    best.offer(items[lane], products[lane] as f32 * scales[lane]);
                    above &= above - 1;
                }
            }
            (items.len() / LANES * LANES..items.len())
                .for_each(|at| best.offer(items[at], products[at] as f32 * scales[at]));
        },
    );
}
