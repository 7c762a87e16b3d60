//! Queues, and how their errors reach the runtime.

use bytemuck::{Pod, Zeroable};

/// The size of a process's mapping of doorbells, each of 8 bytes.
pub const DOORBELLS_SIZE: u64 = 8192;

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Create {
    pub ring_address: u64,
    pub write_pointer_address: u64,
    pub read_pointer_address: u64,
    /// The doorbells' `mmap` offset plus this queue's place among them.
    pub doorbell_offset: u64,
    pub ring_size: u32,
    pub gpu_id: u32,
    pub kind: u32,
    pub percentage: u32,
    pub priority: u32,
    pub id: u32,
    pub eop_buffer_address: u64,
    pub eop_buffer_size: u64,
    pub save_area_address: u64,
    pub save_area_size: u32,
    pub control_stack_size: u32,
}

impl Create {
    pub const SDMA: u32 = 1;
    pub const AQL: u32 = 2;
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Destroy {
    pub id: u32,
    pad: u32,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Update {
    pub ring_address: u64,
    pub id: u32,
    pub ring_size: u32,
    /// Zero in the low byte suspends the queue.
    pub percentage: u32,
    pub priority: u32,
}

/// The start of a compute queue's context save area.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct SaveAreaHeader {
    pub wave_state: [u32; 4],
    pub debug_offset: u32,
    pub debug_size: u32,
    /// Where the runtime wants a mask of [`Exception`]s.
    pub error_payload_address: u64,
    pub error_event_id: u32,
    reserved: u32,
}

/// Why a queue stopped, by the kernel's exception codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exception {
    WaveTrap = 2,
    IllegalInstruction = 4,
    InvalidDimensions = 16,
    InvalidGroupSegmentSize = 17,
    InvalidCode = 18,
    UnsupportedPacket = 20,
    InvalidWorkGroupSize = 21,
    InvalidRegisters = 22,
    UnsupportedVendorPacket = 23,
}

impl Exception {
    pub fn mask(self) -> u64 {
        1 << (self as u32 - 1)
    }
}
