//! Steps backwards, along the trail of one wave.

use super::stops::Stretch;
use crate::backend::{Breakpoints, Halted, ThreadKey, Trail};
use crate::data::StopReason;
use crate::error::{Error, Result};
use crate::facade::Debugger;
use crate::facade::execution::Halt;
use crate::stepping::{Backward, Landing};

/// How many instructions are looked at first. Most steps need no more.
const FIRST_TRAIL: u64 = 1 << 10;
const GROWTH: u64 = 8;
const LONGEST_TRAIL: u64 = 1 << 20;

impl Debugger {
    pub(super) fn retrace(
        &mut self,
        halted: &mut dyn Halted,
        key: ThreadKey,
        mut plan: Backward,
    ) -> Result<Halt> {
        let process = halted.thread(key).ok_or(Error::NoThread)?.process();
        let from = halted.timeline()?.now()?;
        let (mut before, mut most) = (from, FIRST_TRAIL);
        let (landing, reason) = loop {
            let unfinished = Landing { tick: before, hidden: 0, changed_function: true };
            if self.interrupter.take() {
                halted.timeline()?.go_to(before)?;
                return Ok(self.interruption(halted));
            }
            let (best, reason) = match halted.timeline()?.trail(key, before, most)? {
                Trail::Footprints(footprints) => {
                    (before, most) = (footprints[0].tick, LONGEST_TRAIL.min(most * GROWTH));
                    match footprints.into_iter().rev().find_map(|it| plan.see(&self.images, it)) {
                        Some(landing) => break (landing, None),
                        None => continue,
                    }
                }
                Trail::StartOfWave => (plan.best_so_far(), StopReason::StartOfWave),
                // The line may have begun earlier.
                Trail::StartOfHistory => (None, StopReason::StartOfHistory),
                Trail::Unrecorded => return Err(Error::UnrecordedDispatch),
            };
            break best.map_or((unfinished, Some(reason)), |landing| (landing, None));
        };

        let may_stop_earlier = !self.sites.watched().is_empty()
            || self.sites.catches_non_finite()
            || plan.addresses().any(|pc| self.sites.is_at(process, pc));
        let stretch = Stretch { after: Some(landing.tick), from, only: Some(key) };
        if may_stop_earlier && let Some(halt) = self.last_stop(halted, stretch)? {
            return Ok(self.keeping_lane(halt));
        }
        halted.timeline()?.go_to(landing.tick)?;
        self.follow_time(halted);
        if may_stop_earlier && landing.tick < from && reason.is_none() {
            self.refresh_watches(halted, false);
            if let Some(halt) = self.breakpoint_halt(halted, key, |_| true) {
                return Ok(self.keeping_lane(halt));
            }
        }
        let changed_frame = landing.changed_function;
        let reason = reason.unwrap_or(StopReason::Stepped { changed_frame });
        Ok(Halt { reason, thread: Some(key), lanes: 0, hidden: landing.hidden })
    }

    /// A step keeps its lane where it can.
    fn keeping_lane(&self, halt: Halt) -> Halt {
        let own =
            self.run.as_ref().zip(halt.thread).map(|(run, key)| 1 << run.threads.lane_of(key));
        Halt { lanes: own.filter(|own| halt.lanes & own != 0).unwrap_or(halt.lanes), ..halt }
    }
}
