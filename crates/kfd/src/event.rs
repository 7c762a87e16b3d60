//! Events, by which a GPU wakes a sleeping thread.

use bytemuck::{Pod, Zeroable};

/// How many signal events a process can have. Each has 8 bytes of the event page.
pub const SIGNAL_LIMIT: u32 = 4096;
/// What a slot of the event page holds until the GPU writes to it.
pub const UNSIGNALED_SLOT: u64 = u64::MAX;

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Create {
    /// Going in, the handle of the memory to use as the event page.
    pub page_offset: u64,
    pub trigger_data: u32,
    pub kind: u32,
    pub auto_reset: u32,
    pub node_id: u32,
    pub id: u32,
    pub slot: u32,
}

impl Create {
    pub const SIGNAL: u32 = 0;
    pub const DEBUG: u32 = 5;
    pub const MEMORY: u32 = 8;
}

/// For destroying, setting and resetting.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Id {
    pub id: u32,
    pad: u32,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Wait {
    /// An array of [`WaitEntry`].
    pub entries_address: u64,
    pub entries: u32,
    pub wait_for_all: u32,
    /// In milliseconds.
    pub timeout: u32,
    pub result: u32,
}

impl Wait {
    pub const FOREVER: u32 = u32::MAX;
    pub const COMPLETE: u32 = 0;
    pub const TIMED_OUT: u32 = 1;
    pub const FAILED: u32 = 2;
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct WaitEntry {
    /// A signal event's age in the first word, or a [`MemoryException`].
    pub data: [u64; 4],
    pub extension: u64,
    pub id: u32,
    pad: u32,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct MemoryException {
    pub not_present: u32,
    pub read_only: u32,
    pub no_execute: u32,
    pub imprecise: u32,
    pub address: u64,
    pub gpu_id: u32,
    pub error_type: u32,
}
