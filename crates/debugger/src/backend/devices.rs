//! GPUs, their queues and what runs on them, as a back end describes them.

use std::ops::Range;

use super::ProcessKey;

#[derive(Clone, Debug)]
pub struct Agent {
    /// Counts from 1.
    pub number: u64,
    /// The driver's name for it.
    pub gpu_id: u32,
    pub architecture: String,
    pub device_name: String,
    /// SIMD units, which ROCgdb calls cores.
    pub cores: u64,
    /// The waves that it can hold at once.
    pub threads: u64,
    /// Bus, device and function, in the 16 bits of PCI.
    pub location: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueueKind {
    Hsa,
    Dma,
}

#[derive(Clone, Debug)]
pub struct Queue {
    pub agent: u64,
    pub number: u64,
    /// The driver's name for it, within its process.
    pub queue_id: u32,
    pub kind: QueueKind,
    /// The packets that the GPU has taken, and that the program has written.
    pub read_and_written: Option<[u64; 2]>,
    pub address: u64,
    /// In bytes.
    pub size: u64,
}

/// A launch of a kernel that has started and not ended.
#[derive(Clone, Debug)]
pub struct Dispatch {
    pub process: ProcessKey,
    pub agent: u64,
    pub queue: u64,
    pub number: u64,
    pub packet_index: u64,
    /// The first 16 bits of its AQL packet, if they can still be read.
    pub header: Option<u16>,
    /// In work-items.
    pub grid: [u32; 3],
    pub group_size: [u32; 3],
    pub wave_size: u32,
    pub shared_bytes: u32,
    pub private_bytes: u32,
    pub descriptor: u64,
    pub entry: u64,
    pub arguments: u64,
    pub completion_signal: Option<u64>,
    /// The work-groups that have yet to start, counting through the grid along x first.
    pub waiting_groups: Vec<Range<u64>>,
    /// The return addresses of the host thread that launched it, innermost first.
    pub launched_by: Vec<u64>,
}
