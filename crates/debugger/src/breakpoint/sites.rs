//! The addresses at which threads must be looked at, and the memory that is watched. The back end's
//! own threads ask this table, so a condition that is false never stops the GPU.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use wavebreak_symbols::Scope;
use wavebreak_symbols::lanes::LaneMask;

use super::{Breakpoint, Location, Subject, Tally};
use crate::backend::{Breakpoints, Launch, ProcessKey, Thread, ThreadKey, Touch, Watched};
use crate::data::{AwaitedLane, BreakpointKind};
use crate::expression::{Bound, Evaluation, ExpressionError};
use crate::frame::Frame;
use crate::images::{Images, Loaded};

#[derive(Clone, Default)]
pub(crate) struct Sites {
    sites: FxHashMap<(ProcessKey, u64), Site>,
    watched: Vec<Watched>,
    /// The launch numbers that some breakpoints wait for. Until then they have no sites.
    awaited_launches: Vec<u64>,
    /// Whether some have, which should go once their launch is over.
    serves_launch: bool,
    catches_findings: bool,
    catches_non_finite: bool,
    /// Then a launch is caught again, in the wave that it was caught in before.
    pub is_in_past: Arc<AtomicBool>,
    /// Those that the debugger has yet to act on. They pass from each table to the next.
    pub touches: Arc<Mutex<Vec<Touch>>>,
}

#[derive(Clone, Default)]
struct Site {
    armed: Vec<Armed>,
    /// Threads that must not run past here, for the sake of a step or a watchpoint.
    awaited: Vec<ThreadKey>,
}

/// A breakpoint's location in code that is loaded.
#[derive(Clone)]
struct Armed {
    number: u32,
    location: Arc<Location>,
    loaded: Loaded,
    tally: Arc<Tally>,
    thread: Option<ThreadKey>,
    dispatches: Option<Vec<u64>>,
    work_item: Option<AwaitedLane>,
    is_once_per_dispatch: bool,
}

/// What a condition says, if it is not false in every lane.
pub(crate) struct Verdict {
    /// The lanes for which it holds, or else one for which it could not be told.
    pub lanes: LaneMask,
    pub error: Option<ExpressionError>,
}

impl Verdict {
    pub fn of(
        condition: Option<&Result<Bound, ExpressionError>>,
        frame: Option<&Frame>,
        lanes: LaneMask,
    ) -> Option<Self> {
        let (lanes, error) = match condition {
            None => (lanes, None),
            Some(Err(error)) => (lanes, Some(error.clone())),
            Some(Ok(condition)) => {
                let mut evaluation = Evaluation::new(frame, lanes);
                match (evaluation.true_lanes(condition), evaluation.failure) {
                    (0, None) => return None,
                    (0, Some((lane, error))) => (1 << lane, Some(error)),
                    (lanes, _) => (lanes, None),
                }
            }
        };
        Some(Self { lanes, error })
    }
}

/// A breakpoint that a thread is at, and that is meant for it.
pub(crate) struct Arrival<'a> {
    armed: &'a Armed,
    caught_dispatch: Option<(u64, ThreadKey)>,
    pub verdict: Verdict,
}

impl Arrival<'_> {
    pub fn number(&self) -> u32 {
        self.armed.number
    }

    pub fn scope(&self) -> Option<Scope> {
        self.armed.location.spot.scope.clone()
    }

    /// Counts the hit, and says whether it is one to act on.
    pub fn count(&self) -> bool {
        self.armed.tally.count(self.caught_dispatch)
    }

    /// A condition that failed here may yet be decided by the debugger, as `$_thread` is.
    fn is_ignored(&self) -> bool {
        self.verdict.error.is_none() && self.armed.tally.ignore.load(Ordering::Relaxed) > 0
    }
}

impl Sites {
    /// The table that takes over from this one, given the launches that are running.
    pub fn rebuilt(&self, breakpoints: &[Breakpoint], images: &Images, running: &[Launch]) -> Self {
        let (touches, is_in_past) = (self.touches.clone(), self.is_in_past.clone());
        let mut sites = Self { touches, is_in_past, ..Self::default() };
        for breakpoint in breakpoints.iter().filter(|breakpoint| breakpoint.is_enabled) {
            if let Some(watch) = breakpoint.watch() {
                sites.watched.extend(watch.watched(breakpoint.number));
                for (thread, process, pc) in watch.checkpoints() {
                    sites.at(process, pc).awaited.push(thread);
                }
            }
            sites.catches_non_finite |= matches!(breakpoint.subject, Subject::NonFinite);
            sites.catches_findings |= matches!(breakpoint.subject, Subject::Findings(_));
            let dispatches: Option<Vec<_>> = breakpoint.launch.map(|number| {
                let wanted = running.iter().filter(|launch| launch.number == Some(number));
                wanted.map(|launch| launch.dispatch).collect()
            });
            sites.awaited_launches.extend(breakpoint.launch);
            if !dispatches.as_ref().is_some_and(Vec::is_empty) {
                sites.serves_launch |= dispatches.is_some();
                sites.arm(breakpoint, images, dispatches);
            }
        }
        sites
    }

    fn at(&mut self, process: ProcessKey, pc: u64) -> &mut Site {
        self.sites.entry((process, pc)).or_default()
    }

    fn arm(&mut self, breakpoint: &Breakpoint, images: &Images, dispatches: Option<Vec<u64>>) {
        for location in breakpoint.armed_locations().filter(|at| breakpoint.is_enabled_at(at)) {
            for (process, loaded) in images.instances(&location.image) {
                let pc = location.spot.address.wrapping_add(loaded.load_bias);
                self.at(process, pc).armed.push(Armed {
                    number: breakpoint.number,
                    location: location.clone(),
                    loaded: loaded.clone(),
                    tally: breakpoint.tally.clone(),
                    thread: breakpoint.thread.map(|(key, _)| key),
                    dispatches: dispatches.clone(),
                    work_item: breakpoint.work_item,
                    is_once_per_dispatch: breakpoint.kind == BreakpointKind::Dispatch,
                });
            }
        }
    }

    /// These sites, and more at which only `thread` stops.
    pub fn awaiting(&self, thread: &dyn Thread, addresses: &[u64]) -> Self {
        let mut sites = self.clone();
        addresses.iter().for_each(|pc| sites.at(thread.process(), *pc).awaited.push(thread.key()));
        sites
    }

    /// Whether any wave could be stopped, other than by a watchpoint.
    pub fn concerns_waves(&self) -> bool {
        self.catches_non_finite
            || !self.awaited_launches.is_empty()
            || self.sites.keys().any(|(process, _)| !process.is_host())
    }

    fn site_of(&self, thread: &dyn Thread) -> Option<&Site> {
        self.sites.get(&(thread.process(), thread.pc()))
    }

    pub fn awaits(&self, thread: &dyn Thread) -> bool {
        self.site_of(thread).is_some_and(|site| site.awaited.contains(&thread.key()))
    }

    /// Lowest number first. None of them has been counted.
    pub fn arrivals(&self, thread: &dyn Thread) -> Vec<Arrival<'_>> {
        let armed = self.site_of(thread).into_iter().flat_map(|site| &site.armed);
        let is_in_past = self.is_in_past.load(Ordering::Relaxed);
        armed.filter_map(|armed| armed.test(thread, is_in_past)).collect()
    }
}

impl Armed {
    fn test(&self, thread: &dyn Thread, is_in_past: bool) -> Option<Arrival<'_>> {
        let mut lanes = thread.active_lanes();
        if let Some(item) = self.work_item {
            lanes = LaneMask::from(item.is_in(&thread.wave()?)) << item.lane;
        }
        let dispatch = || Some(thread.wave()?.dispatch);
        let caught_dispatch =
            self.is_once_per_dispatch.then(dispatch).flatten().zip(Some(thread.key()));
        let is_meant = lanes != 0
            && self.thread.is_none_or(|key| key == thread.key())
            && (self.dispatches.as_ref())
                .is_none_or(|wanted| dispatch().is_some_and(|own| wanted.contains(&own)))
            && caught_dispatch.is_none_or(|(id, own)| {
                self.tally.caught.lock().get(&id).is_none_or(|first| is_in_past && *first == own)
            });
        let frame = is_meant.then(|| Frame::innermost(thread, Some(&self.loaded)))?;
        let verdict = Verdict::of(self.location.condition.as_ref(), Some(&frame), lanes)?;
        Some(Arrival { armed: self, caught_dispatch, verdict })
    }
}

impl Breakpoints for Sites {
    fn is_at(&self, process: ProcessKey, pc: u64) -> bool {
        self.sites.contains_key(&(process, pc))
    }

    fn addresses(&self, process: ProcessKey) -> Vec<u64> {
        self.sites.keys().filter(|(own, _)| *own == process).map(|(_, pc)| *pc).collect()
    }

    fn concerns(&self, thread: &dyn Thread) -> bool {
        self.awaits(thread) || !self.arrivals(thread).is_empty()
    }

    /// If there is a stop, the debugger counts the hits then.
    fn should_stop(&self, thread: &dyn Thread) -> bool {
        let arrivals = self.arrivals(thread);
        let stops = self.awaits(thread)
            || self.is_caught(thread)
            || !arrivals.iter().all(Arrival::is_ignored);
        if !stops {
            arrivals.iter().for_each(|arrival| _ = arrival.count());
        }
        stops
    }

    fn awaits_launch(&self, number: u64) -> bool {
        self.serves_launch || self.awaited_launches.contains(&number)
    }

    fn watched(&self) -> &[Watched] {
        &self.watched
    }

    fn catches_non_finite(&self) -> bool {
        self.catches_non_finite
    }

    fn catches_findings(&self) -> bool {
        self.catches_findings
    }

    fn touched(&self, touch: Touch) {
        self.touches.lock().push(touch);
    }
}
