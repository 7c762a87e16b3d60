//! What a checker found, in addresses and numbers.

use std::sync::Arc;

use wavebreak_gpu::{AccessKind, Dispatch, QueueId, Segment, SpaceId, WaveId};

use crate::calls::{Calls, Site};
use crate::race::{Conflict, History};

pub struct Defect {
    /// Its lane is the first of `lanes`.
    pub by: Party,
    /// The lanes of that wave that have this defect for the first time.
    pub lanes: u64,
    pub problem: Problem,
}

pub enum Problem {
    /// `size` is that of the LDS or of a lane's private memory. In global memory the access starts
    /// in a gap, or starts in an allocation and runs past its end.
    OutOfBounds {
        access: Access,
        size: Option<u64>,
    },
    /// Its lanes ran on past `end`, where the allocation or variable ends that those before touched.
    /// They may have landed in another.
    Overrun {
        access: Access,
        end: u64,
    },
    UseAfterFree {
        access: Access,
    },
    Uninitialized {
        access: Access,
    },
    /// `other` came first. Its access has the address of the first byte that both touched.
    Race {
        access: Access,
        other: Party,
        other_access: Access,
        disorder: Disorder,
    },
    /// The party's PCs are the barrier's, and its lanes are those that skipped it.
    SkippedBarrier,
}

#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub kind: AccessKind,
    pub segment: Segment,
    pub address: u64,
    /// Of one lane, or 1 for a copy.
    pub bytes: u32,
}

/// Why two accesses are not ordered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disorder {
    /// They are by two waves of a work-group, with no barrier between.
    Waves,
    Groups,
    /// They are on two queues, and neither waited for the other.
    Queues,
    /// A flag or atomic orders them, but the writer had no fence between its store and the flag.
    NoReleaseFence,
    /// A flag or atomic orders them, but the kernel has no fence, so the load may be stale.
    NoFence,
}

/// Who made an access.
pub struct Party {
    pub work: Arc<Work>,
    /// None for a copy by the DMA engine.
    pub wave: Option<WaveId>,
    pub lane: usize,
    /// The instruction, then the return address of each call around it.
    pub pcs: Vec<u64>,
}

/// What a queue ran.
pub struct Work {
    pub space: SpaceId,
    pub queue: QueueId,
    /// None for a copy by the DMA engine.
    pub dispatch: Option<Dispatch>,
    /// Whether it is a copy or fill by the runtime, made by a kernel or not.
    pub is_runtimes: bool,
}

impl Problem {
    pub(crate) fn race(
        access: Access,
        history: &History,
        conflict: &Conflict,
        calls: &Calls,
    ) -> Self {
        let record = &history[conflict.record];
        let site = Site { pc: record.pc, stack: record.stance.stack };
        let wave = (record.group, record.stance.wave.into());
        let other = Party::new(&record.work, wave, conflict.lane, calls.pcs(site));
        let other_access = Access {
            kind: record.class.kind(),
            address: conflict.addresses.start,
            bytes: record.bytes.into(),
            ..access
        };
        Self::Race { access, other, other_access, disorder: conflict.disorder }
    }
}

impl Party {
    pub(crate) fn new(
        work: &Arc<Work>,
        (group, wave): (u64, usize),
        lane: usize,
        pcs: Vec<u64>,
    ) -> Self {
        let id = |dispatch: &Dispatch| WaveId {
            dispatch: dispatch.id,
            group,
            index_in_group: wave as u32,
        };
        let wave = work.dispatch.as_ref().map(id);
        Self {
            work: Arc::clone(work),
            wave,
            lane,
            pcs: if wave.is_some() { pcs } else { Vec::new() },
        }
    }

    /// The work-group's coordinates, and the work-item's in it.
    pub fn coordinates(&self) -> Option<([u32; 3], [u32; 3])> {
        self.work.dispatch.as_ref()?.coordinates(self.wave?, self.lane)
    }
}
