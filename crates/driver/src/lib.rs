//! The virtual kernel driver and the launcher.
//!
//! A [`Job`] is a program whose calls to Linux's AMD GPU driver are answered here, on a software
//! GPU. `launch` starts it, `intercept` catches its system calls, `device` serves them, and the
//! [`Inventory`] keeps what those who watch the GPU need to know about it.

mod bell;
mod descriptors;
mod device;
mod error;
mod intercept;
mod inventory;
mod job;
mod launch;
mod native;
mod probe_socket;
pub mod ptrace;
mod remote;

pub use bell::Bell;
pub use device::gpu_node;
pub use error::{FileSizeLimit, LaunchError, Problem};
pub use intercept::{Follower, Interception, Obstacle, Relay};
pub use inventory::Sources as BuiltSources;
pub use inventory::{
    Allocation, HostMap, HostWait, Inventory, LoadedObject, MemoryChanges, NamePattern, Origin,
    Owner, ProbeLog, Process, QueueRecord, RUNTIME_KERNEL_PREFIX, Region, Selection, Selector,
    Sighting, Stack,
};
pub use job::{Event, Job, Purpose, Tether};
pub use launch::{Program, TargetChoice, served_library};
pub use native::NativeJob;
pub use probe_socket::{ProbeCaller, ProbeSocket};
