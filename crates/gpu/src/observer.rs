//! How debuggers, reports and checkers see what the GPU does.

use parking_lot::Mutex;

use crate::{Dispatch, DmaCopy, Fault, Inspector, SpaceId, WaveAccess, WaveView};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Continue,
    /// Halts the GPU until [`crate::Paused::resume`].
    Stop,
}

impl Verdict {
    /// Stops if either does.
    pub fn or(self, other: Self) -> Self {
        if self == Self::Stop { self } else { other }
    }
}

/// Called on the GPU's worker threads. Only `stopped` may call back into the GPU.
pub trait Observer: Send + Sync {
    /// Comes before the dispatch's first wave exists.
    fn dispatch_started(&self, _dispatch: &Dispatch) -> Verdict {
        Verdict::Continue
    }

    fn dispatch_ended(&self, _dispatch: &Dispatch) {}

    /// Asked as code is decoded. When an answer changes, call
    /// [`crate::Paused::breakpoints_changed`].
    fn has_breakpoint(&self, _space: SpaceId, _pc: u64) -> bool {
        false
    }

    /// Whether there is also a breakpoint wherever [`WaveView::non_finite`] finds any lanes. It is
    /// asked like [`Self::has_breakpoint`].
    fn catches_non_finite(&self) -> bool {
        false
    }

    /// Whether [`crate::DEBUG_TRAP`] is a fault like other traps. The answer must not change.
    fn takes_debug_traps(&self) -> bool {
        false
    }

    /// Whether waves note where their lanes become inactive. The answer must not change.
    fn follows_divergence(&self) -> bool {
        false
    }

    /// Comes before the instruction runs. The wave then passes the breakpoint.
    fn breakpoint(&self, _wave: WaveView) -> Verdict {
        Verdict::Continue
    }

    /// Comes before the instruction has any effect. The queue gets the fault when the GPU goes on.
    fn fault(&self, _wave: WaveView, _fault: &Fault) -> Verdict {
        Verdict::Continue
    }

    /// Asked now and then, and whenever the GPU goes on after a halt.
    fn may_watch_memory(&self) -> bool {
        false
    }

    /// Asked at each turn of a wave, if any may be watched. Only one that is pays for it.
    fn watches_memory(&self, _wave: WaveView) -> bool {
        self.may_watch_memory()
    }

    /// Comes after each memory instruction of a watched wave, which was at `pc`. Under
    /// [`crate::Paused::step`] it comes on the caller's thread, and the verdict is ignored.
    fn accessed(&self, _wave: WaveView, _pc: u64, _accesses: &[WaveAccess]) -> Verdict {
        Verdict::Continue
    }

    /// Comes after the bytes have moved, and before the host hears of it.
    fn copied(&self, _copy: &DmaCopy) -> Verdict {
        Verdict::Continue
    }

    /// Asked at each turn of a wave, and for each packet.
    fn inspector(&self) -> Option<&Mutex<dyn Inspector>> {
        None
    }

    /// The GPU has halted after a [`Verdict::Stop`].
    fn stopped(&self) {}
}

/// Observes nothing.
impl Observer for () {}
