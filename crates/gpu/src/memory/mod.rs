//! GPU memory. Kernels reach only what the program mapped for the GPU, and never our own memory:
//! every access is translated by a page table and checked against the region that it finds.

mod buffer;
mod copy;
mod page_table;
mod space;
mod translation_cache;

use std::fmt;

pub use buffer::{Buffer, BufferId};
pub use copy::{DmaCopy, Extent};
pub(crate) use page_table::PageTable;
pub use space::{AddressSpace, MapError, SpaceId};
pub(crate) use translation_cache::{Hint, Translation, TranslationCache, Translations};

/// Generic pointers into LDS lie in the 4 GiB from here.
pub const LDS_APERTURE: u64 = 1 << 48;
/// Generic pointers into a lane's private memory lie in the 4 GiB from here.
pub const PRIVATE_APERTURE: u64 = 2 << 48;

/// What the GPU may do with a mapping besides read it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rights {
    pub write: bool,
    pub execute: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    Execute,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultCause {
    Unmapped,
    Forbidden,
    /// An atomic that is not aligned to its size.
    Misaligned,
    /// A store to private memory beyond what the wave was given.
    StackOverflow,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub struct MemoryFault {
    pub address: u64,
    pub access: Access,
    pub cause: FaultCause,
}

impl fmt::Display for MemoryFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let access = match self.access {
            Access::Read => "read from",
            Access::Write => "write to",
            Access::Execute => "jump to",
        };
        let cause = match (self.cause, self.access) {
            (FaultCause::Unmapped, _) => "not mapped for the GPU",
            (FaultCause::Forbidden, Access::Execute) => "not executable",
            (FaultCause::Forbidden, _) => "read-only",
            (FaultCause::StackOverflow, _) => "beyond the end of the stack",
            (FaultCause::Misaligned, _) => "not aligned for an atomic",
        };
        write!(f, "{access} {:#x}, which is {cause}", self.address)
    }
}
