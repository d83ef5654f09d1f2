//! Picking the highest scores.

/// Items with their scores, best first.
pub type Ranked = Vec<(u32, f32)>;

/// The `k` highest scores offered so far. Ties go to the lower item, so the order of offers does not matter.
pub struct Best {
    k: usize,
    /// Whole numbers sort faster than pairs: see [`key`].
    kept: Vec<u64>,
    floor: f32,
}

impl Best {
    pub fn new(k: usize) -> Self {
        let floor = if k == 0 { f32::NAN } else { f32::NEG_INFINITY };
        Self { k, kept: Vec::with_capacity(2 * k.min(256) + 8), floor }
    }

    /// Nothing below this can still get in.
    #[inline(always)]
    pub fn floor(&self) -> f32 {
        self.floor
    }

    #[inline(always)]
    pub fn offer(&mut self, item: u32, score: f32) {
        if score >= self.floor {
            self.kept.push(key(item, score));
            if self.kept.len() >= self.k.saturating_mul(2).saturating_add(8) {
                self.trim();
            }
        }
    }

    fn trim(&mut self) {
        if self.kept.len() > self.k {
            self.floor = entry(*self.kept.select_nth_unstable(self.k - 1).1).1;
            self.kept.truncate(self.k);
        }
    }

    pub fn finish(mut self) -> Ranked {
        self.trim();
        self.kept.sort_unstable();
        self.kept.into_iter().map(entry).collect()
    }
}

/// Turns the bits of a float into a number that falls as the float rises, and back.
fn flip(bits: u32) -> u32 {
    if bits >> 31 == 0 { bits ^ 0x7fff_ffff } else { bits }
}

fn key(item: u32, score: f32) -> u64 {
    u64::from(flip(score.to_bits())) << 32 | u64::from(item)
}

fn entry(key: u64) -> (u32, f32) {
    (key as u32, f32::from_bits(flip((key >> 32) as u32)))
}

pub fn top_k(scores: impl IntoIterator<Item = (u32, f32)>, k: usize) -> Ranked {
    let mut best = Best::new(k);
    scores.into_iter().for_each(|(item, score)| best.offer(item, score));
    best.finish()
}

/// Scores with their places.
pub fn placed(scores: &[f32]) -> impl Iterator<Item = (u32, f32)> + use<'_> {
    scores.iter().enumerate().map(|(place, &score)| (place as u32, score))
}

pub fn softmax(logits: &[f32]) -> Vec<f32> {
    let most = logits.iter().copied().fold(f32::MIN, f32::max);
    let odds: Vec<f32> = logits.iter().map(|logit| (logit - most).exp()).collect();
    let total: f32 = odds.iter().sum();
    odds.into_iter().map(|odd| odd / total).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn top_k_equals_a_full_sort() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let scores: Vec<f32> = (0..random.usize(..120)).map(|_| f32::from(random.i8(-9..9))).collect();
            let (k, mut sorted) = (random.usize(..20), placed(&scores).collect::<Vec<_>>());
            sorted.sort_by(|a, b| b.1.total_cmp(&a.1));
            sorted.truncate(k);
            assert_eq!(top_k(placed(&scores), k), sorted);
        }
    }
}
