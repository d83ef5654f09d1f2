use std::sync::OnceLock;

use anyhow::{Result, anyhow};
use burn::tensor::wgpu::wgpu;

/// Where the user wants the networks to run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum DeviceChoice {
    /// A real GPU where there is one, and otherwise the CPU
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

impl Device {
    pub fn cpu() -> Self {
        Self { burn: burn::tensor::Device::flex(), adapter: None }
    }

    pub fn select(choice: DeviceChoice) -> Result<Self> {
        match choice {
            DeviceChoice::Cpu => Ok(Self::cpu()),
            DeviceChoice::Gpu => {
                Ok(adapter().map_err(|cause| anyhow!("no GPU can be used ({cause}); try --device cpu"))?.0)
            }
            DeviceChoice::Auto => {
                Ok(adapter().ok().filter(|&(_, real)| real).map_or_else(Self::cpu, |(device, _)| device))
            }
        }
    }

    /// For answering queries, where `auto` means the CPU: it has answered before a GPU has compiled its first shader.
    pub fn for_queries(choice: DeviceChoice) -> Result<Self> {
        Self::select(if choice == DeviceChoice::Auto { DeviceChoice::Cpu } else { choice })
    }

    pub fn is_cpu(&self) -> bool {
        self.adapter.is_none()
    }

    pub fn name(&self) -> &str {
        self.adapter.as_deref().unwrap_or("CPU")
    }
}

/// The default adapter, and whether it is hardware. Burn lets a process set it up only once.
fn adapter() -> Result<(Device, bool), String> {
    static ADAPTER: OnceLock<Result<(Device, bool), String>> = OnceLock::new();
    let open = || {
        let (burn, setup) =
            burn::tensor::Device::wgpu_options().init_with_setup().map_err(|error| error.to_string())?;
        let info = setup.adapter.get_info();
        Ok((Device { burn, adapter: Some(info.name) }, info.device_type != wgpu::DeviceType::Cpu))
    };
    ADAPTER.get_or_init(open).clone()
}
