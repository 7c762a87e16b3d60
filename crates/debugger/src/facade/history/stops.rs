//! Finds the last place where going forwards would have stopped.
//!
//! History is scanned forwards, a short stretch at a time from the newest, for places that may be
//! stops. The debugger then goes to each in turn from the last, and decides as it does in the present.

use rustc_hash::FxHashMap;

use crate::backend::{Breakpoints, Halted, Lookout, Report, Thread, ThreadKey, Touch};
use crate::breakpoint::Region;
use crate::data::{BreakpointKind, Cause, StopReason, WatchKind};
use crate::error::Result;
use crate::facade::Debugger;
use crate::facade::execution::Halt;

/// Where to look.
#[derive(Clone, Copy)]
pub(super) struct Stretch {
    /// None for all of the history. A breakpoint at this tick is left to the caller.
    pub after: Option<u64>,
    pub from: u64,
    pub only: Option<ThreadKey>,
}

struct Candidate {
    /// Before the instruction, or the copy.
    tick: u64,
    by: Option<ThreadKey>,
    /// Empty at a breakpoint.
    touches: Vec<Touch>,
}

/// What each watched range held after it was last touched.
type Contents = FxHashMap<(u32, u64), Vec<u8>>;

impl Debugger {
    pub(super) fn continue_back(&mut self, halted: &mut dyn Halted) -> Result<Halt> {
        let stretch = Stretch { after: None, from: halted.timeline()?.now()?, only: None };
        if let Some(halt) = self.last_stop(halted, stretch)? {
            return Ok(halt);
        }
        halted.timeline()?.go_to(0)?;
        Ok(self.halt_here(halted, StopReason::StartOfHistory))
    }

    /// If there is none, the time is left anywhere.
    pub(super) fn last_stop(
        &mut self,
        halted: &mut dyn Halted,
        mut stretch: Stretch,
    ) -> Result<Option<Halt>> {
        let (stopped, departed) = (self.run()?.threads.stopped(), stretch.from);
        let mut before = stretch.from;
        while stretch.after < Some(before) {
            if self.interrupter.take() {
                halted.timeline()?.go_to(before)?;
                return Ok(Some(self.interruption(halted)));
            }
            let Some(start) = halted.timeline()?.rewind(before)? else { break };
            let candidates = self.scan(halted, before, stretch)?;
            let watched = self.sites.watched().to_vec();
            before = start;
            for candidate in candidates.into_iter().rev() {
                let Candidate { tick, by, .. } = candidate;
                // The thread that has stopped is not to stop again for the same arrival.
                if let Some(key) = by.filter(|_| by == stopped && candidate.touches.is_empty())
                    && !halted.timeline()?.moves(key, tick..departed)?
                {
                    continue;
                }
                if let Some(halt) = self.try_candidate(halted, candidate)? {
                    return Ok(Some(halt));
                }
                if self.sites.watched() != watched || self.interrupter.is_pending() {
                    (before, stretch.from) = (tick, tick);
                    break;
                }
            }
        }
        Ok(None)
    }

    /// From where the timeline is. Oldest first.
    fn scan(
        &mut self,
        halted: &mut dyn Halted,
        until: u64,
        stretch: Stretch,
    ) -> Result<Vec<Candidate>> {
        let timeline = halted.timeline()?;
        let start = timeline.now()?;
        if let Some(after) = stretch.after.filter(|after| start < *after) {
            timeline.go_to(after)?;
        }
        self.follow_time(halted);
        let is_printing = |kind: &BreakpointKind| matches!(kind, BreakpointKind::Print(_));
        let printing = self.breakpoints.iter().filter(|it| is_printing(&it.kind));
        let printing: Vec<_> = printing.map(|breakpoint| breakpoint.number).collect();
        let (mut candidates, mut contents) = (Vec::new(), Contents::default());
        loop {
            let sites = self.sites.clone();
            let is_hit = |thread: &dyn Thread| {
                sites.awaits(thread)
                    || sites.arrivals(thread).iter().any(|it| !printing.contains(&it.number()))
                    || sites.is_caught(thread)
            };
            let is_hit = sites.concerns_waves().then_some(&is_hit as _);
            let timeline = halted.timeline()?;
            let report = timeline.scan(until, &Lookout { only: stretch.only, is_hit })?;
            let now = timeline.now()?;
            match report {
                None => return Ok(candidates),
                Some(Report::Breakpoint { thread, .. }) => {
                    if stretch.after < Some(now) && now < stretch.from {
                        candidates.push(Candidate { tick: now, by: Some(thread), touches: vec![] });
                    }
                }
                Some(Report::Watched) => {
                    let mut touches = std::mem::take(&mut *sites.touches.lock());
                    touches.retain(|touch| self.may_stop_for(halted, touch, &mut contents));
                    let by = touches.first().map(|touch| touch.by.map(|(key, _)| key));
                    candidates.extend(by.map(|by| Candidate { tick: now - 1, by, touches }));
                }
                Some(_) => self.follow_time(halted),
            }
        }
    }

    /// Going to a candidate costs a replay, so this rules out what it can on the way past.
    fn may_stop_for(&self, halted: &dyn Halted, touch: &Touch, contents: &mut Contents) -> bool {
        let watched = &touch.watched;
        let Ok(index) = self.index_of(watched.number) else { return false };
        let breakpoint = &self.breakpoints[index];
        let Some(watch) = breakpoint.watch() else { return false };
        let by = touch.by.map(|(key, _)| key);
        let region = Region { memory: watched.memory, range: watched.range.clone() };
        let key = (watched.number, watched.range.start);
        let bytes = by.and_then(|key| region.read(&*halted.thread(key)?));
        let old = contents.remove(&key);
        let is_same = bytes.is_some() && bytes == old;
        contents.extend(bytes.map(|bytes| (key, bytes)));
        // A write to a pointer on the way to the value moves the watch, whatever the condition says.
        let holds = |text: &String| {
            watch.watched(0).len() > 1
                || self.inspect(halted, |it| watch.test(it, text, by, touch.lanes)).is_some()
        };
        !(is_same && watch.kind == WatchKind::Change)
            && breakpoint.condition.as_ref().is_none_or(holds)
    }

    fn try_candidate(
        &mut self,
        halted: &mut dyn Halted,
        candidate: Candidate,
    ) -> Result<Option<Halt>> {
        let Candidate { tick, by, touches } = candidate;
        halted.timeline()?.go_to(tick)?;
        self.follow_time(halted);
        if let (Some(key), true) = (by, touches.is_empty()) {
            return Ok(self.breakpoint_halt(halted, key, |_| true));
        }
        self.refresh_watches(halted, false);
        halted.timeline()?.go_to(tick + 1)?;
        self.sites.touches.lock().extend(touches);
        let mut hits = self.watch_hits(halted, by);
        halted.timeline()?.go_to(tick)?;
        self.refresh_watches(halted, false);
        // As in gdb, the old value is the one that we have come from.
        for hit in &mut hits {
            if let Cause::Watched { old: Some(old), new, .. } = &mut hit.cause {
                std::mem::swap(old, new);
            }
        }
        let thread = by.or_else(|| halted.threads().into_iter().find(|key| key.is_host()));
        Ok(self.halt_for(halted, hits, thread, 0))
    }
}
