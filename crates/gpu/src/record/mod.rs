//! Recording what the GPU does, and doing it again.
//!
//! Time is counted in ticks: one for each wave instruction, and one for each other event. The
//! `recorder` cuts it into [`Interval`]s of a few milliseconds. Each has a snapshot of the resident
//! work-groups, a log of which wave ran for how many instructions, and whatever came from outside.
//! So a [`Replay`] needs no scheduler, and a debugger's own steps are turns like any other.
//!
//! The `journal` follows memory by the page, behind the translation cache, so code stays compiled:
//! - Only the GPU writes device memory. A page is saved before its first change in an interval, and
//!   the past is the present with those pages put back.
//! - The host may write shared memory at any moment. Waves therefore load from a mirror of it, as
//!   from a cache, and each page is logged as it enters. Stores go through. Atomics and volatile
//!   loads go to the real memory, have their results logged, and empty the mirror.

mod guard;
mod interval;
mod journal;
mod ledger;
mod page;
mod past_memory;
mod recorder;
mod replay;

use std::sync::Arc;

use wavebreak_lanes::Simd;

pub(crate) use self::guard::Guard;
pub use self::interval::Interval;
pub(crate) use self::page::{OPEN, PAGE};
pub(crate) use self::past_memory::PastMemory;
pub(crate) use self::recorder::{Live, Recorder, Tape};
pub use self::replay::{Alteration, Attention, Occurrence, Pause, Replay, ReplayError};
use crate::Dispatch;

/// Keeps what has been recorded. It is called on the GPU's thread, and must not call back.
pub trait Archive: Send + Sync {
    /// Asked once for each dispatch. The others leave only their effect on device memory.
    fn wants(&self, dispatch: &Dispatch) -> bool;
    /// The most bytes that the recording may take, those that the archive holds included.
    fn budget(&self) -> usize;
    /// It begins where the last one ended, unless all have been dropped.
    fn keep(&self, interval: Interval);
    /// False if there is none.
    fn drop_oldest(&self) -> bool;
    /// The first tick of the oldest.
    fn start(&self) -> Option<u64>;
}

/// The GPU's memory where the last interval ends. It holds until the GPU goes on.
#[derive(Clone)]
pub struct Present {
    mappings: Arc<[journal::Mapping]>,
    simd: Simd,
    pub tick: u64,
    /// What has been logged since, which takes no tick and so makes no interval.
    tail: Arc<[interval::Entry]>,
}

/// How far a recording has come.
#[derive(Clone, Debug)]
pub struct Progress {
    /// Those of the interval that is being recorded. They end in the present.
    pub ticks: std::ops::Range<u64>,
    /// The id of the first dispatch in that interval.
    pub oldest_dispatch: Option<u64>,
    /// What it takes, with all that the archive holds.
    pub bytes: usize,
}

/// Where a wave's inputs come from, and who hears of its turns.
#[derive(Clone, Default)]
pub(crate) enum Outside {
    #[default]
    Live,
    Recorded(Tape),
    Replayed(Arc<PastMemory>),
}

impl Outside {
    #[inline(always)]
    pub fn tape(&self) -> Option<&Tape> {
        if let Self::Recorded(tape) = self { Some(tape) } else { None }
    }

    /// A value that a replay could not work out again, such as the time.
    pub fn input(&self, live: impl FnOnce() -> u64) -> u64 {
        let mut bytes = if let Self::Replayed(_) = self { [0; 8] } else { live().to_le_bytes() };
        match self {
            Self::Live => {}
            Self::Recorded(tape) => tape.note_input(&bytes),
            Self::Replayed(past) => past.take_input(&mut bytes),
        }
        u64::from_le_bytes(bytes)
    }
}
