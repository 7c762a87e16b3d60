//! Controls the waves of an AMD GPU through the kernel's debug interface, and nothing else.
//!
//! The driver cannot look at a wave. It can only suspend a queue, which makes the GPU write that
//! queue's waves to a save area in the process's memory. Everything else is reading and editing
//! that area: a wave is stopped by setting its halt bit there, and goes on when its queue does.
//!
//! A [`Process`] is made from a [`Driver`] and a [`Memory`], live or recorded in a core file. It
//! starts no thread and traces nothing. Its client waits on [`Process::notifier`], plants
//! [`breakpoint_instruction`] where it likes, and looks at stopped waves through [`Wave`].

mod agent;
mod code_files;
mod code_objects;
mod driver;
mod error;
mod ids;
mod memory;
mod process;
mod queue;
mod wave;

pub use agent::Agent;
pub use code_files::CodeFiles;
pub use code_objects::CodeObject;
pub use driver::{Carrier, Driver, Kfd};
pub use error::{Error, Result};
pub use ids::{
    AgentId, CodeObjectId, DispatchId, DisplacedStepId, GroupId, Numbering, QueueId, WatchpointId,
    WaveId,
};
pub use memory::{Memory, ProcessMemory};
pub use process::{
    Event, Process, Restriction, Resume, RuntimeState, Sharing, WatchKind, Watchpoint,
};
pub use queue::{Dispatch, Group, Packets, Queue, QueueKind};
pub use wave::{
    BREAKPOINT_PC_ADJUST, Register, Space, StopReasons, Wave, WaveState, breakpoint_instruction,
};
pub use wavebreak_kfd::Exceptions;
