use anyhow::{Context, Result};
use burn::module::Module;
use burn::optim::{AdamWConfig, GradientsAccumulator, GradientsParams, ModuleOptimizer};
use burn::tensor::Tensor;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::Device;
use super::nn::{Net, download};
use crate::math::Matrix;

/// A batch's loss and, where it drew on a host table, the tensor whose gradient that table needs.
pub struct Loss {
    pub value: Tensor<1>,
    pub leaf: Option<Tensor<2>>,
}

impl From<Tensor<1>> for Loss {
    fn from(value: Tensor<1>) -> Self {
        Self { value, leaf: None }
    }
}

/// AdamW over a fixed number of steps, each on two batches.
///
/// Burn's CPU backend runs most operations on one thread, so the two batches run side by side.
/// Their number does not follow the machine's, so that a seed gives one result everywhere.
pub struct Trainer<M> {
    module: M,
    device: Device,
    optimiser: ModuleOptimizer,
    rate: f32,
    step: usize,
    steps: usize,
    pools: [ThreadPool; 2],
}

impl<M: Module + Sync> Trainer<M> {
    pub fn new(net: &Net<M>, rate: f32, decay: f32, steps: usize) -> Result<Self> {
        let pool = || ThreadPoolBuilder::new().num_threads((rayon::current_num_threads() / 2).clamp(1, 8)).build();
        let optimiser = AdamWConfig::new().with_weight_decay(decay).with_epsilon(1e-8).init();
        let module = net.module.clone().train();
        Ok(Self { module, device: net.device.clone(), optimiser, rate, step: 0, steps, pools: [pool()?, pool()?] })
    }

    /// The share of the full learning rate now: a short warm-up, then level, then down to zero over the second half.
    pub fn pace(&self) -> f32 {
        let done = (self.step as f32 + 0.5) / self.steps as f32;
        (50.0 * done).min(2.0 * (1.0 - done)).clamp(0.0, 1.0)
    }

    /// Returns what `loss` set aside for each batch, with the gradient of its leaf.
    pub fn step<B: Send, A: Send>(
        &mut self,
        batches: [B; 2],
        loss: impl Fn(&M, B) -> (Loss, A) + Sync,
    ) -> Result<Vec<(A, Option<Matrix>)>> {
        let run = |batch| -> Result<_> {
            // A copy per batch keeps the two gradient graphs apart.
            let module = self.module.valid().train();
            let (Loss { value, leaf }, aside) = loss(&module, batch);
            let mut gradients = value.backward();
            let leaf =
                leaf.map(|leaf| download(leaf.grad_remove(&mut gradients).context("the loss ignores its input")?));
            Ok((GradientsParams::from_grads(gradients, &module), aside, leaf.transpose()?))
        };
        let [first, second] = batches;
        let outcomes = if self.device.is_cpu() {
            let mut beside = None;
            let here = self.pools[0].in_place_scope(|scope| {
                scope.spawn(|_| beside = Some(run(first)));
                self.pools[1].install(|| run(second))
            });
            [beside.context("a training thread stopped")?, here]
        } else {
            [run(first), run(second)]
        };
        let (mut sum, mut leaves) = (GradientsAccumulator::new(), Vec::new());
        for outcome in outcomes {
            let (gradients, aside, leaf) = outcome?;
            sum.accumulate(&self.module, gradients);
            leaves.push((aside, leaf));
        }
        self.module = self.optimiser.step(f64::from(self.rate * self.pace()), self.module.clone(), sum.grads());
        self.step += 1;
        Ok(leaves)
    }

    pub fn net(&self) -> Net<M> {
        Net::new(self.module.clone(), &self.device)
    }
}
