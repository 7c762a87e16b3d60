//! GPU memory. Kernels reach only what the program mapped for the GPU, and never our own memory:
//! every access is translated by a page table and checked against the region that it finds.

mod buffer;
mod copy;
mod page_table;
mod space;
mod translation_cache;

pub(crate) use buffer::Gone;
pub use buffer::{Buffer, BufferId, Storage};
pub use copy::{DmaCopy, Extent};
pub(crate) use page_table::{PageTable, Region};
pub use space::{AddressSpace, Home, MapError, SpaceId};
pub(crate) use translation_cache::{Hint, Translation, TranslationCache, Translations};
pub use wavebreak_isa::{Access, FaultCause, MemoryFault};

/// Generic pointers into LDS lie in the 4 GiB from here.
pub const LDS_APERTURE: u64 = 1 << 48;
/// Generic pointers into a lane's private memory lie in the 4 GiB from here.
pub const PRIVATE_APERTURE: u64 = 2 << 48;

/// Which GPUs' waves may read a mapping, and what else they may do with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rights {
    pub write: bool,
    pub execute: bool,
    pub gpus: crate::GpuSet,
}
