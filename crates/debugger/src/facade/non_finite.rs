//! Catchpoints for instructions that make a NaN or an infinity from finite operands.

use super::Debugger;
use super::execution::Halt;
use crate::backend::{Halted, NonFinite, Thread};
use crate::breakpoint::Verdict;
use crate::data::{BreakpointKind, Cause, Hit, StopReason};
use crate::expression::Binder;
use crate::stack::{Stack, StackFrame};
use crate::stepping::is_users;

/// A square root is often worked out as x / sqrt(x), and then put right for zero.
fn is_in_square_root(frame: &StackFrame) -> bool {
    let name = frame.source.function.as_deref().unwrap_or_default();
    name.contains("sqrt") && !name.contains("rsqrt")
}

impl Debugger {
    /// The frame to select at a stop. For such a catchpoint it is the user's, not a maths function's.
    pub(super) fn level_to_show(&self, halted: &dyn Halted, halt: &Halt) -> Option<usize> {
        let StopReason::Breakpoint(hits) = &halt.reason else { return None };
        hits.iter().all(|hit| matches!(hit.cause, Cause::NonFinite { .. })).then_some(())?;
        let thread = halted.thread(halt.thread?)?;
        Stack::new(&*thread, &self.images, halt.hidden).position(|frame| is_users(&frame.source))
    }

    /// Counts a hit of each such catchpoint that is meant for the thread's next instruction.
    pub(super) fn non_finite_hits(&self, thread: &dyn Thread) -> Vec<Hit> {
        let is_armed = |index: &usize| {
            let breakpoint = &self.breakpoints[*index];
            breakpoint.kind == BreakpointKind::NonFinite
                && breakpoint.is_enabled
                && breakpoint.thread.is_none_or(|(key, _)| key == thread.key())
                && breakpoint.launch.is_none_or(|wanted| self.launch_of(thread) == Some(wanted))
        };
        let armed: Vec<_> = (0..self.breakpoints.len()).filter(is_armed).collect();
        if armed.is_empty() {
            return Vec::new();
        }
        let NonFinite { nan, mut infinite } = thread.non_finite();
        if nan | infinite == 0 {
            return Vec::new();
        }
        let frames: Vec<_> = Stack::new(thread, &self.images, 0).collect();
        let mut library = frames.iter().take_while(|frame| !is_users(&frame.source));
        if library.any(is_in_square_root) {
            infinite = 0;
        }
        // A condition means the user's variables, not those of a maths function.
        let own = frames.iter().find(|it| is_users(&it.source)).or(frames.first());
        let hit = |index: usize| {
            let breakpoint = &self.breakpoints[index];
            let binder =
                Binder { place: own.and_then(StackFrame::place), environment: &self.session() };
            let condition = breakpoint.condition.as_ref().map(|text| binder.condition(text));
            let lanes = Some(nan | infinite).filter(|lanes| *lanes != 0)?;
            let verdict = Verdict::of(condition.as_ref(), own.map(|it| &*it.machine), lanes)?;
            let is_nan = nan >> verdict.lanes.trailing_zeros() & 1 != 0;
            let cause = Cause::NonFinite { is_nan };
            breakpoint.tally.count(None).then(|| self.hit(index, verdict, cause))
        };
        armed.into_iter().filter_map(hit).collect()
    }
}
