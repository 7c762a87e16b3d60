//! ELF core files of a process and its GPU work.
//!
//! A core is [`notes`] and memory. Linux's notes describe the host's threads and AMD's the GPU's
//! queues, whose waves lie in memory. [`live`] chooses the memory of a running process that is worth
//! keeping, a [`Destination`] writes it, and a [`Core`] reads it. [`Files`] are the program and
//! libraries that a core names but does not hold.

mod error;
mod files;
pub mod live;
pub mod notes;
mod read;
mod write;

pub use error::{ReadError, Warning, WriteError};
pub use files::{Files, Search, checksums};
pub use read::{Content, Core};
pub use write::{Destination, Segment};

pub const PAGE_SIZE: u64 = 4096;
