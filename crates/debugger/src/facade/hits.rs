//! What happens when a thread is at a breakpoint: counting, printing, and whether to stop.

use wavebreak_symbols::lanes::lanes_of;

use super::Debugger;
use super::execution::Halt;
use crate::backend::{Halted, Launch, Thread, ThreadKey};
use crate::breakpoint::{INTERNAL, Verdict};
use crate::data::{BreakpointKind, Cause, Disposition, Event, Hit, SchedulerLocking, StopReason};
use crate::frame::Frame;
use crate::stack::Stack;
use crate::stepping::innermost_shared;

impl Debugger {
    /// Acts on the breakpoints that a thread is at and the watchpoints that it has set off. It stops
    /// for a breakpoint only if `is_wanted`, which is told the last thread that did.
    pub(super) fn breakpoint_halt(
        &mut self,
        halted: &mut dyn Halted,
        key: ThreadKey,
        is_wanted: impl Fn(Option<ThreadKey>) -> bool,
    ) -> Option<Halt> {
        let mut hits = self.watch_hits(halted, Some(key));
        let (sites, thread) = (self.sites.clone(), halted.thread(key)?);
        let mut hidden = None;
        for arrival in sites.arrivals(&*thread).into_iter().filter(|arrival| arrival.count()) {
            let Ok(index) = self.index_of(arrival.number()) else { continue };
            let frame = Frame::of(&*thread, &self.images);
            let frames = frame.code?.image.module.describe(frame.address());
            let inlined = innermost_shared(&frames, arrival.scope()).unwrap_or(0);
            drop(frame);
            let (breakpoint, verdict) = (&self.breakpoints[index], arrival.verdict);
            if let (BreakpointKind::Print(format), None) = (&breakpoint.kind, &verdict.error) {
                match self.print_for_lanes(&*thread, inlined, verdict.lanes, format) {
                    Ok(text) => self.events.push_back(Event::Printed(text)),
                    Err(failure) => self.events.push_back(Event::Notice(failure.to_string())),
                }
            } else if is_wanted(breakpoint.last_thread) {
                self.breakpoints[index].last_thread = Some(key);
                hidden.get_or_insert(inlined);
                hits.push(self.hit(
                    index,
                    verdict,
                    Cause::Reached { launch: self.launch_of(&*thread) },
                ));
            }
        }
        hits.extend(self.non_finite_hits(&*thread));
        drop(thread);
        halted.pass_breakpoint(key);
        self.halt_for(halted, hits, Some(key), hidden.unwrap_or(0))
    }

    /// Which launch of its kernel a wave belongs to, if that is known.
    pub(super) fn launch_of(&self, thread: &dyn Thread) -> Option<u64> {
        self.launch_with(thread)?.number
    }

    /// None in a kernel of the runtime's.
    pub(super) fn launch_with(&self, thread: &dyn Thread) -> Option<Launch> {
        let dispatch = thread.wave()?.dispatch;
        self.backend.launches().into_iter().find(|launch| launch.dispatch == dispatch)
    }

    fn print_for_lanes(
        &self,
        thread: &dyn Thread,
        hidden: usize,
        lanes: u64,
        format: &str,
    ) -> crate::error::Result<Vec<u8>> {
        let frame = Stack::new(thread, &self.images, hidden).next();
        let texts = lanes_of(lanes).map(|lane| self.format_in(frame.as_ref(), lane, format));
        Ok(texts.collect::<Result<Vec<_>, _>>()?.concat())
    }

    pub(super) fn hit(&self, index: usize, verdict: Verdict, cause: Cause) -> Hit {
        Hit {
            breakpoint: self.breakpoints[index].info(&self.images, &self.sources),
            lanes: verdict.lanes,
            cause,
            condition_error: verdict.error.map(|error| error.to_string()),
        }
    }

    /// Disables or deletes the breakpoints that were to stop only once.
    pub(super) fn halt_for(
        &mut self,
        halted: &mut dyn Halted,
        mut hits: Vec<Hit>,
        thread: Option<ThreadKey>,
        hidden: usize,
    ) -> Option<Halt> {
        let (lanes, mut has_changed) = (hits.first()?.lanes, false);
        // At a watchpoint the mates stay put, so that memory holds the value that is reported. So they
        // do where a launch or a work-item begins.
        let is_plain = |hit: &Hit| {
            hit.breakpoint.kind == BreakpointKind::Stop && hit.breakpoint.number != INTERNAL
        };
        if let Some(key) = thread
            && hits.iter().all(is_plain)
            && self.locking == SchedulerLocking::Off
            && !self.is_in_past()
        {
            self.let_mates_catch_up(halted, key);
        }
        for Hit { breakpoint, cause, .. } in &hits {
            let Ok(index) = self.index_of(breakpoint.number) else { continue };
            match (breakpoint.disposition, cause) {
                (Disposition::Delete, _) | (_, Cause::LeftScope) => {
                    self.breakpoints.remove(index);
                }
                (Disposition::Disable, _) => self.breakpoints[index].is_enabled = false,
                (Disposition::Keep, _) => continue,
            }
            has_changed = true;
        }
        if has_changed {
            self.install_breakpoints(halted);
        }
        hits.retain(|hit| hit.breakpoint.number != INTERNAL);
        let reason = match hits.is_empty() {
            true => StopReason::Stepped { changed_frame: true },
            false => StopReason::Breakpoint(hits),
        };
        Some(Halt { reason, thread, lanes, hidden })
    }

    /// Deletes the breakpoints that have lost their purpose, given which threads are left.
    pub(super) fn drop_stale_breakpoints(&mut self, halted: &mut dyn Halted) {
        let before = self.breakpoints.len();
        self.breakpoints.retain(|breakpoint| {
            let number = breakpoint.number;
            let event = match (breakpoint.thread, breakpoint.watch()) {
                _ if number == INTERNAL => return false,
                (Some((key, thread)), _) if halted.thread(key).is_none() => Event::Notice(format!(
                    "Thread-specific breakpoint {number} deleted - \
                     thread {thread} no longer in the thread list."
                )),
                (_, Some(watch)) if watch.has_outlived(halted) => Event::WatchpointEnded(number),
                _ => return true,
            };
            self.events.push_back(event);
            false
        });
        if self.breakpoints.len() != before {
            self.install_breakpoints(halted);
        }
    }
}
