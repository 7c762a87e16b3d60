//! The ABI of the Linux amdkfd driver, and the little of amdgpu's that compute runtimes use.
//!
//! Layouts follow `linux/kfd_ioctl.h`, `linux/kfd_sysfs.h`, `drm/drm.h` and `drm/amdgpu_drm.h`.

pub mod core_state;
pub mod debug;
pub mod drm;
pub mod event;
mod exception;
pub mod memory;
pub mod process;
pub mod queue;
mod request;
pub mod save_area;
pub mod sharing;
pub mod topology;

pub use exception::Exceptions;
pub use request::{Command, Request};

/// The device through which a process reaches every GPU.
pub const DEVICE_PATH: &str = "/dev/kfd";
