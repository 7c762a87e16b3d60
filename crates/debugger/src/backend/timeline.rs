//! What a back end that records its GPU offers. Time is counted in ticks.

use std::ops::Range;

pub use wavebreak_history::{Footprint, Trail};
use wavebreak_symbols::lanes::LaneMask;

use super::{Memory, ProcessKey, Report, Thread, ThreadKey};
use crate::data::HistoryStatus;
use crate::error::Result;

/// While it is in the past, [`super::Halted`] shows and moves the waves of the past, and the host
/// stays where it is. After an error it is in the present.
pub trait Timeline {
    fn status(&mut self) -> HistoryStatus;
    /// Turning it off forgets the history. It holds for later runs too.
    fn set_recording(&mut self, is_on: bool) -> Result<()>;
    fn set_budget(&mut self, bytes: usize);

    /// From the oldest that is known to the present.
    fn ticks(&mut self) -> Result<Range<u64>>;
    fn now(&mut self) -> Result<u64>;
    /// To the nearest that there is. No breakpoint or watchpoint hears of the way there.
    fn go_to(&mut self, tick: u64) -> Result<()>;
    /// Whether a wave runs any instruction in these ticks.
    fn moves(&mut self, wave: ThreadKey, ticks: Range<u64>) -> Result<bool>;
    /// The processes for which [`super::Backend::loaded_code`] has changed with the time.
    fn take_changed_code(&mut self) -> Vec<ProcessKey>;

    /// Goes a short way back from a tick, and gives where to. None at the start of the history.
    fn rewind(&mut self, before: u64) -> Result<Option<u64>>;
    /// After that, goes forward to the next report, and gives none at `until`. It counts no hit.
    fn scan(&mut self, until: u64, lookout: &Lookout) -> Result<Option<Report>>;

    /// Up to `most` of the last instructions of a wave before a tick. Like the next, it leaves the
    /// time wherever that takes it.
    fn trail(&mut self, wave: ThreadKey, before: u64, most: u64) -> Result<Trail>;
    /// The last access before a tick, to bytes that a thread can reach now.
    fn last_access(&mut self, search: &Search, before: u64) -> Result<LastAccess>;
}

pub type HitTest<'a> = &'a (dyn Fn(&dyn Thread) -> bool + Sync);

/// What a scan reports.
pub struct Lookout<'a> {
    /// Only what this wave does.
    pub only: Option<ThreadKey>,
    /// Whether a wave at a breakpoint counts. None if no wave does.
    pub is_hit: Option<HitTest<'a>>,
}

pub struct Search<'a> {
    pub from: ThreadKey,
    pub memory: Memory,
    pub range: Range<u64>,
    pub sought: Sought,
    pub is_cancelled: &'a dyn Fn() -> bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Sought {
    AnyWrite,
    Access { wave: ThreadKey, lane: usize, pc: u64 },
    AnyCopy,
}

#[derive(Clone, Copy, Debug)]
pub struct LastAccess {
    /// Whether the host can write the bytes too, which is not recorded.
    pub is_shared: bool,
    pub finding: Finding,
}

#[derive(Clone, Copy, Debug)]
pub enum Finding {
    /// It took the tick that starts here.
    Deed(u64, Deed),
    Nothing,
    BeforeHistory,
}

#[derive(Clone, Copy, Debug)]
pub enum Deed {
    Wave {
        wave: ThreadKey,
        lanes: LaneMask,
    },
    /// With the address that the first of the bytes came from, unless it is a fill.
    Copy {
        source: Option<u64>,
    },
    /// These two may have left the bytes alone.
    Edit,
    Unrecorded,
}

/// The earlier access of a race, and the first byte that both touched.
#[derive(Clone, Copy, Debug)]
pub struct OtherAccess {
    pub sought: Sought,
    pub memory: Memory,
    pub address: u64,
}
