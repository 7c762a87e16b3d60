//! Queues, and how their errors reach the runtime.

use bytemuck::{Pod, Zeroable};

/// Where the runtime keeps a queue's read pointer, in the structure that is the queue's handle.
pub const READ_POINTER_OFFSET: u64 = 128;
/// The same for a signal's value.
pub const SIGNAL_VALUE_OFFSET: u64 = 8;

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
    pub const PM4: u32 = 0;
    pub const SDMA: u32 = 1;
    pub const AQL: u32 = 2;
    pub const SDMA_XGMI: u32 = 3;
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
    /// Offsets count from the header. The control stack begins at its offset.
    pub control_stack_offset: u32,
    pub control_stack_size: u32,
    /// The waves' state ends at its offset.
    pub wave_state_offset: u32,
    pub wave_state_size: u32,
    /// Executable memory that the runtime sets aside for a debugger.
    pub debug_offset: u32,
    pub debug_size: u32,
    /// Where the runtime wants its [`Exceptions`](crate::Exceptions).
    pub error_payload_address: u64,
    pub error_event_id: u32,
    reserved: u32,
}

/// A kernel dispatch packet, from the HSA specification.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct DispatchPacket {
    /// The packet's type, barrier bit and fences.
    pub header: u16,
    /// The number of dimensions is in the low two bits.
    pub setup: u16,
    pub group_size: [u16; 3],
    reserved: u16,
    /// In work-items.
    pub grid: [u32; 3],
    pub private_segment_size: u32,
    pub group_segment_size: u32,
    pub kernel_object: u64,
    pub kernarg_address: u64,
    second_reserved: u64,
    pub completion_signal: u64,
}
