//! The software GPU.
//!
//! A [`queue`] turns packets into launches. The `engine` spreads a dispatch's work-groups over
//! worker threads. Instructions are decoded on first use and turned by `lower` into the operations
//! of `code`, which `execute` runs on a `wave` and its `memory`; hot blocks
//! of them are compiled by `native`. An [`Observer`] watches it all. [`record`] logs what the engine does, and
//! replays it.

pub mod clock;
mod code;
mod devices;
mod dispatch;
mod engine;
mod execute;
mod fault;
mod image;
mod inspector;
mod lower;
mod memory;
mod native;
mod numbers;
mod observer;
pub mod queue;
pub mod record;
mod traps;
mod wave;

pub use code::NonFinite;
pub use devices::{Devices, GpuSet, MAX_GPUS, WAVES_PER_UNIT};
pub use dispatch::{Dispatch, Interrupts, Launch, Scratch};
pub use engine::{Config, Gpu, Paused, Poll, Queue, QueueId, RunningDispatch, Schedule, Step};
pub use execute::{AccessKind, SYNC_RESOURCES, Span, WaveAccess};
pub use fault::{DEBUG_TRAP, Fault};
pub use inspector::{Event, Inspector, Intent, Segment, Signalling, Standing, Touch};
pub use memory::{
    Access, AddressSpace, Buffer, BufferId, DmaCopy, Extent, FaultCause, Home, LDS_APERTURE,
    MapError, MemoryFault, PRIVATE_APERTURE, Rights, SpaceId, Storage,
};
pub use observer::{Observer, Verdict};
pub use traps::{AddressWatch, SaveArea, SaveError, SavedWaves, TrapSettings};
pub use wave::{Departure, HardwareRegister, WaveEditor, WaveId, WaveState, WaveView};
pub use wavebreak_lanes::Simd;
