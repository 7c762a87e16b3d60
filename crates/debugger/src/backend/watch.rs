//! Memory that the debugger wants to hear about.

use std::ops::Range;

use wavebreak_symbols::lanes::LaneMask;

use super::ThreadKey;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Watched {
    /// The watchpoint's.
    pub number: u32,
    pub memory: Memory,
    pub range: Range<u64>,
    /// Writes always count.
    pub reads: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    /// The host's or the device's, which share their addresses.
    Global,
    /// The LDS of one work-group.
    Local { dispatch: u64, group: [u32; 3] },
    /// The stack of one lane.
    Private { thread: ThreadKey, lane: usize },
}

/// An access that has just been made to watched memory.
#[derive(Debug)]
pub struct Touch {
    pub watched: Watched,
    /// The thread and its instruction. None for the GPU's copy engine.
    pub by: Option<(ThreadKey, u64)>,
    pub lanes: LaneMask,
    pub access: Access,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    /// Both at once, as by an atomic.
    Update,
    /// The processor does not say.
    Unknown,
}
