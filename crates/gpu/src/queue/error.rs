//! Why a queue stops.

use crate::dispatch::MAX_GROUP_ITEMS;
use crate::{Fault, MemoryFault};

#[derive(Clone, Debug, thiserror::Error)]
pub enum QueueError {
    /// A wave failed. The observer has seen it.
    #[error("{0}")]
    Wave(Fault),
    /// A packet led to memory that the GPU may not reach.
    #[error("{0}")]
    Memory(#[from] MemoryFault),
    #[error("the dispatch cannot start: {0}")]
    Dispatch(String),
    #[error("a dispatch packet has {0} dimensions, not 1, 2 or 3")]
    Dimensions(u16),
    #[error("a dispatch packet asks for work-groups of {0} work-items, not 1 to {MAX_GROUP_ITEMS}")]
    GroupSize(u64),
    #[error("a dispatch packet asks for {0} bytes of LDS; there are {1}")]
    GroupSegmentSize(u32, u32),
    #[error("a dispatch packet's kernel object, {0:#x}, is not a kernel descriptor")]
    KernelObject(u64),
    #[error("AQL packet type {0} is not one that a GPU runs")]
    PacketType(u8),
    #[error("an AQL vendor packet has the unknown format {0}")]
    VendorFormat(u8),
    #[error("a barrier packet has the unknown condition {0}")]
    Condition(u32),
    #[error("the PM4 command with header {0:#010x} is not supported")]
    Pm4Command(u32),
    #[error("the SDMA packet with header {0:#010x} is malformed or not supported")]
    SdmaPacket(u32),
}
