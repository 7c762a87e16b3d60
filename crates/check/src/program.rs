//! What the checkers need to know of the program, and where their defects go.

use std::ops::Range;

use wavebreak_gpu::{Dispatch, QueueId, SpaceId, Verdict, WaveView};

use crate::Defect;

/// Called on the GPU's thread. It must not call back into the GPU.
pub trait Program: Send {
    /// What has become of a process's memory since the last call, oldest first. None once the
    /// process has ended. Memory starts as [`Use::Other`].
    fn changes(&mut self, space: SpaceId) -> Option<Vec<Change>>;

    /// For an address of [`Use::Other`]: the stretch around it that is all alike, and whether that is
    /// a gap which nothing may touch. The rest is the runtime's own memory, and is not checked.
    fn gap_at(&mut self, space: SpaceId, address: u64) -> (Range<u64>, bool);

    /// The signals that the host has looked at since the last call, oldest first. One is here before
    /// any packet that the host submitted afterwards can be seen.
    fn seen_signals(&mut self, space: SpaceId) -> Vec<Look>;

    /// Asked once for each dispatch.
    fn role(&mut self, dispatch: &Dispatch) -> Role;

    /// Whether the compiler made this instruction out of several source lines, as line 0 says.
    fn is_merged(&mut self, space: SpaceId, pc: u64) -> bool;

    /// Whether a wave goes on, without the lanes concerned, when an access that is out of bounds or
    /// after a free would fault.
    fn runs_on_after_stray_access(&self) -> bool;

    /// `wave` is the one that brought the defect to light, and has yet to run its instruction. A
    /// work-item is told of once for each place and kind of problem.
    fn found(&mut self, defect: &Defect, wave: Option<WaveView>) -> Verdict;
}

pub struct Look {
    /// Zero stands for any.
    pub signal: u64,
    /// In these queues, the packets before these positions came before it.
    pub submitted: Vec<(QueueId, u64)>,
}

/// It replaces whatever was said of these addresses before.
#[derive(Clone, Debug)]
pub struct Change {
    pub addresses: Range<u64>,
    pub now: Use,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    /// One whole allocation or device variable. Memory that the host can store to counts as set.
    Allocated {
        is_set: bool,
    },
    Freed,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Checked,
    /// A kernel with which the runtime copies or fills.
    Runtime,
    /// It runs at full speed, and might write anything.
    Skipped,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Checks {
    pub bounds: bool,
    pub use_after_free: bool,
    pub uninitialized: bool,
    pub races: bool,
    pub barriers: bool,
}

impl Checks {
    pub const ALL: Self = Self {
        bounds: true,
        use_after_free: true,
        uninitialized: true,
        races: true,
        barriers: true,
    };
}
