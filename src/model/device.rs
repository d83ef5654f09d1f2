//! Which device runs a job, and what happens when it fails.

use std::panic::{self, AssertUnwindSafe};
use std::sync::OnceLock;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use burn::tensor::wgpu::wgpu;

use super::nn::{tanh, tensor, values};

/// Where the user wants the networks to run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum DeviceChoice {
    /// The faster one for the job
    #[default]
    Auto,
    /// The CPU
    Cpu,
    /// Any wgpu adapter, a software one too
    Gpu,
}

#[derive(Clone, Debug)]
pub struct Device {
    pub(super) burn: burn::tensor::Device,
    adapter: Option<String>,
}

/// An error of the device, and not of the job or its input.
#[derive(Debug)]
pub struct Fault(pub(super) String);

impl std::fmt::Display for Fault {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for Fault {}

impl Device {
    pub fn cpu() -> Self {
        Self { burn: burn::tensor::Device::flex(), adapter: None }
    }

    /// For training, where `auto` means a real GPU that beats the CPU at a few steps like the encoder's.
    pub fn for_training(choice: DeviceChoice) -> Result<Self> {
        if choice != DeviceChoice::Auto {
            return Self::for_queries(choice);
        }
        let cpu = Self::cpu();
        let wins =
            |gpu: &Self| matches!((gpu.attempt(|| gpu.trial()), cpu.trial()), (Ok(Ok(own)), Ok(other)) if own < other);
        Ok(has_hardware().then(adapter).and_then(Result::ok).filter(wins).unwrap_or(cpu))
    }

    /// For answering queries, where `auto` means the CPU: it has answered before a GPU has compiled its first shader.
    pub fn for_queries(choice: DeviceChoice) -> Result<Self> {
        match choice {
            DeviceChoice::Gpu => {
                Ok(adapter().map_err(|cause| anyhow!("no GPU can be used ({cause}); try --device cpu"))?)
            }
            _ => Ok(Self::cpu()),
        }
    }

    /// The best of a few times, since the first includes compiling kernels.
    fn trial(&self) -> Result<Duration> {
        let weights = tensor(vec![0.01; 512 * 512], [512, 512], self);
        (0..4).try_fold(Duration::MAX, |best, _| {
            let (started, input) = (Instant::now(), tensor(vec![0.01; 1024 * 512], [1024, 512], self));
            values((0..3).fold(input, |x, _| tanh(x.matmul(weights.clone()))))?;
            Ok(best.min(started.elapsed()))
        })
    }

    /// Runs a job that uses this device. The outer error says why a GPU failed, and the CPU may then do the job.
    pub fn attempt<T>(&self, job: impl FnOnce() -> Result<T>) -> Result<Result<T>, String> {
        if self.is_cpu() {
            return Ok(job());
        }
        let cause = match panic::catch_unwind(AssertUnwindSafe(job)) {
            Ok(Err(error)) if error.is::<Fault>() => error.root_cause().to_string(),
            Ok(outcome) => return Ok(outcome),
            Err(panic) => panic.downcast_ref::<String>().cloned().unwrap_or_else(|| "it stopped".to_owned()),
        };
        let cause = crate::text::tidy(&cause);
        Err(format!("the GPU, {}, failed or ran out of memory ({cause:.160}); going on with the CPU", self.name()))
    }

    /// The rows of a block: few enough for a CPU's cache, and many enough to be worth a GPU's round trip.
    /// At 4,096 numbers a row, a GPU's block is the 128 MiB that every adapter allows a tensor.
    pub fn rows_at_once(&self) -> usize {
        if self.is_cpu() { 512 } else { 8192 }
    }

    /// What a size is padded to. A GPU compiles kernels and keeps memory for each shape that it meets.
    pub(super) fn rounded(&self, size: usize) -> usize {
        if self.is_cpu() { size } else { size.next_power_of_two().min(size.next_multiple_of(512)).max(16) }
    }

    pub fn is_cpu(&self) -> bool {
        self.adapter.is_none()
    }

    pub fn name(&self) -> &str {
        self.adapter.as_deref().unwrap_or("CPU")
    }
}

/// Asked of wgpu itself, since an adapter that burn has set up keeps a thread busy even when it is not used.
fn has_hardware() -> bool {
    let instance = wgpu::Instance::default();
    let listing = std::pin::pin!(instance.enumerate_adapters(wgpu::Backends::PRIMARY));
    // Outside a browser, the list is ready at once.
    matches!(listing.poll(&mut Context::from_waker(Waker::noop())), Poll::Ready(adapters) if adapters.iter().any(|adapter| adapter.get_info().device_type != wgpu::DeviceType::Cpu))
}

/// The default adapter. Burn lets a process set it up only once.
fn adapter() -> Result<Device, String> {
    static ADAPTER: OnceLock<Result<Device, String>> = OnceLock::new();
    let open = || {
        let (burn, setup) =
            burn::tensor::Device::wgpu_options().init_with_setup().map_err(|error| error.to_string())?;
        // The GPU's libraries report most faults by panicking, which `attempt` turns into one message.
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !panic
                .location()
                .is_some_and(|place| ["wgpu", "cubecl", "cubek"].iter().any(|name| place.file().contains(name)))
            {
                report(panic);
            }
        }));
        Ok(Device { burn, adapter: Some(setup.adapter.get_info().name) })
    };
    ADAPTER.get_or_init(open).clone()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gpu_that_runs_out_of_memory_says_so_and_other_errors_pass() {
        let Ok(gpu) = Device::for_queries(DeviceChoice::Gpu) else {
            return assert!(std::env::var_os("SURFCON_REQUIRE_ADAPTER").is_none(), "no adapter");
        };
        assert!(gpu.attempt(|| gpu.trial()).unwrap().is_ok());
        assert_eq!(gpu.attempt(|| Err::<(), _>(anyhow!("bad input"))).unwrap().unwrap_err().to_string(), "bad input");
        let side = |shape| tensor(vec![1.0; 1 << 19], shape, &gpu);
        let terabyte = gpu.attempt(|| values((side([1 << 19, 1]) * side([1, 1 << 19])).sum()));
        assert!(terabyte.unwrap_err().contains("going on with the CPU"));
    }
}
