//! Going back in time: what is recorded, journeys, and what must wait for the present.

mod origin;
mod steps;
mod stops;

use std::collections::VecDeque;
use std::sync::atomic::Ordering;

use super::Debugger;
use super::execution::{Activity, Halt, Run};
use crate::backend::{Halted, OtherAccess, Report, ThreadKey, Touch};
use crate::data::{Cause, Destination, Event, HistoryStatus, Reversal, StopReason};
use crate::error::{Error, Result};
use crate::stack::Stack;
use crate::stepping::Backward;

/// Less than this cannot hold the work-groups of one moment.
const LEAST_BUDGET: usize = 16 << 20;

/// What one run remembers of its travels.
#[derive(Default)]
pub(super) struct Travels {
    /// While the debugger is in the past.
    departure: Option<Departure>,
    origin: Option<Mark>,
    race: Option<Race>,
}

/// The present, as the debugger left it.
struct Departure {
    stopped: Option<ThreadKey>,
    /// Those that it had yet to act on.
    reports: VecDeque<Report>,
    touches: Vec<Touch>,
}

/// A moment, and whom to select in it.
#[derive(Clone, Copy)]
struct Mark {
    tick: u64,
    lane: Option<(ThreadKey, usize)>,
}

#[derive(Clone, Copy)]
struct Race {
    other: OtherAccess,
    /// Before the later access, and a thread that could then see the memory.
    tick: u64,
    seen_from: ThreadKey,
}

pub(super) enum Journey {
    Continue,
    Step(ThreadKey, Box<Backward>),
    To(Destination),
}

impl Debugger {
    pub fn history_status(&self) -> Result<HistoryStatus> {
        Ok(self.backend.halt().timeline()?.status())
    }

    pub fn is_in_past(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.travels.departure.is_some())
    }

    /// Whether it has set out for another moment, and has yet to arrive.
    pub fn is_travelling(&self) -> bool {
        self.run.as_ref().is_some_and(|run| matches!(run.activity, Activity::Travelling(_)))
    }

    /// Turning it off forgets the history. It holds for later runs too.
    pub fn set_recording(&mut self, is_on: bool) -> Result<()> {
        self.require_present()?;
        self.run.iter_mut().filter(|_| !is_on).for_each(|run| run.travels = Travels::default());
        self.backend.halt().timeline()?.set_recording(is_on)
    }

    pub fn set_history_budget(&mut self, bytes: usize) -> Result<()> {
        let mut halted = self.backend.halt();
        let timeline = halted.timeline()?;
        if bytes < LEAST_BUDGET {
            return Err(Error::BudgetTooSmall { least_mebibytes: LEAST_BUDGET >> 20 });
        }
        timeline.set_budget(bytes);
        Ok(())
    }

    /// Like [`Self::proceed`], it only sets out.
    pub fn go_back(&mut self, reversal: Reversal) -> Result<()> {
        self.require_history()?;
        let journey = match reversal {
            Reversal::Continue => Journey::Continue,
            _ => self.with_thread(|thread, lane| {
                let (key, threads) = (thread.key(), &self.run()?.threads);
                if key.is_host() {
                    return Err(Error::HostInPast);
                }
                let stack = Stack::new(thread, &self.images, threads.hidden_in(key));
                Ok(Journey::Step(key, Backward::new(reversal, lane, threads.level, stack)?.into()))
            })?,
        };
        self.set_out(journey)
    }

    /// No breakpoint or watchpoint hears of the way there. Like [`Self::proceed`], it only sets out.
    pub fn go_to(&mut self, destination: Destination) -> Result<()> {
        let (ticks, travels) = (self.require_history()?, &self.run()?.travels);
        let tick = match destination {
            Destination::Origin => travels.origin.ok_or(Error::NoOrigin)?.tick,
            Destination::OtherAccess => travels.race.ok_or(Error::NoRace)?.tick,
            Destination::Tick(tick) => tick,
            Destination::Start | Destination::Present => ticks.end,
        };
        if !(ticks.start..=ticks.end).contains(&tick) {
            return Err(Error::OutsideHistory { tick, first: ticks.start, last: ticks.end });
        }
        self.set_out(Journey::To(destination))
    }

    fn require_history(&self) -> Result<std::ops::Range<u64>> {
        let mut halted = self.backend.halt();
        let timeline = halted.timeline()?;
        self.run()?;
        timeline.ticks()
    }

    pub(super) fn require_present(&self) -> Result<()> {
        if self.is_in_past() { Err(Error::InThePast) } else { Ok(()) }
    }

    fn set_out(&mut self, journey: Journey) -> Result<()> {
        self.before_resuming();
        self.run_mut()?.activity = Activity::Travelling(journey);
        Ok(())
    }

    pub(super) fn travel(&mut self, halted: &mut dyn Halted, journey: Journey) {
        self.leave_present();
        let result = match journey {
            Journey::Continue => self.continue_back(halted),
            Journey::Step(key, plan) => self.retrace(halted, key, *plan),
            Journey::To(destination) => self.arrive_at(halted, destination),
        };
        let halt = result.unwrap_or_else(|error| self.stranded(halted, error));
        self.stop(halted, halt, None);
    }

    /// After a replay has failed, or has been given up.
    pub(super) fn stranded(&mut self, halted: &dyn Halted, error: Error) -> Halt {
        self.events.push_back(Event::Notice(error.to_string()));
        self.halt_here(halted, StopReason::Stepped { changed_frame: true })
    }

    /// Prefers the thread that stopped in the present if this is it, then the selected one, then a wave.
    fn halt_here(&self, halted: &dyn Halted, reason: StopReason) -> Halt {
        let run = self.run.as_ref();
        let departure = run.and_then(|run| run.travels.departure.as_ref());
        let stopped = departure.filter(|_| !halted.is_in_past()).and_then(|it| it.stopped);
        let selected = run.and_then(|run| run.threads.selected);
        let rank = |key: &ThreadKey| (Some(*key) != stopped, key.is_host(), Some(*key) != selected);
        Halt { reason, thread: halted.threads().into_iter().min_by_key(rank), lanes: 0, hidden: 0 }
    }

    fn arrive_at(&mut self, halted: &mut dyn Halted, destination: Destination) -> Result<Halt> {
        let unselected = |tick| Mark { tick, lane: None };
        let Mark { tick, lane } = match destination {
            Destination::Origin => self.run()?.travels.origin.ok_or(Error::NoOrigin)?,
            Destination::OtherAccess => self.find_other_access(halted)?,
            Destination::Start => unselected(0),
            Destination::Present => unselected(u64::MAX),
            Destination::Tick(tick) => unselected(tick),
        };
        halted.timeline()?.go_to(tick)?;
        let halt = self.halt_here(halted, StopReason::Stepped { changed_frame: true });
        Ok(match lane {
            Some((key, lane)) => Halt { thread: Some(key), lanes: 1 << lane, ..halt },
            None => halt,
        })
    }

    /// Puts aside what the present has yet to report.
    fn leave_present(&mut self) {
        if let Some(Run { travels, backlog, threads, .. }) = &mut self.run
            && travels.departure.is_none()
        {
            let reports = backlog.drain(..).chain(self.reports.try_iter()).collect();
            let touches = std::mem::take(&mut *self.sites.touches.lock());
            travels.departure = Some(Departure { stopped: threads.stopped(), reports, touches });
            self.sites.is_in_past.store(true, Ordering::Relaxed);
        }
    }

    /// Gives the breakpoints and the code what they were at this time.
    pub(super) fn follow_time(&mut self, halted: &mut dyn Halted) {
        if !self.is_in_past() {
            return;
        }
        let changed = halted.timeline().map(|timeline| timeline.take_changed_code());
        changed.into_iter().flatten().for_each(|process| self.load_code(halted, process));
        if self.breakpoints.iter().any(|breakpoint| breakpoint.launch.is_some()) {
            self.install_breakpoints(halted);
        }
    }

    /// If the present has just been reached, takes it up again and gives the thread that had stopped.
    pub(super) fn return_to_present(&mut self, halted: &mut dyn Halted) -> Option<ThreadKey> {
        self.follow_time(halted);
        let run = self.run.as_mut()?;
        let departure = run.travels.departure.take_if(|_| !halted.is_in_past())?;
        run.backlog.extend(departure.reports);
        self.sites.is_in_past.store(false, Ordering::Relaxed);
        self.sites.touches.lock().extend(departure.touches);
        departure.stopped
    }

    /// A host thread has not moved meanwhile, so its breakpoint is met again on the way forwards.
    pub(super) fn pass_present(&mut self, halted: &mut dyn Halted) -> Option<Halt> {
        let key = self.return_to_present(halted).filter(|key| key.is_host())?;
        self.breakpoint_halt(halted, key, |_| true)
    }

    /// A wave that has been stepped to where it is now may as well be in the present, even if others
    /// ran on after it.
    pub(super) fn end_step_in_present(&mut self, halted: &mut dyn Halted, halt: Halt) -> Halt {
        let departure = self.run.as_ref().and_then(|run| run.travels.departure.as_ref());
        let key = departure.and_then(|it| it.stopped).filter(|key| halt.thread == Some(*key));
        // Memory must hold the value that a watchpoint reports.
        let is_watched = matches!(&halt.reason, StopReason::Breakpoint(hits)
            if hits.iter().any(|hit| matches!(hit.cause, Cause::Watched { .. })));
        let mut catch_up = |key| {
            let pc = |halted: &dyn Halted| halted.thread(key).map(|thread| thread.pc());
            let (before, now) = (pc(halted), halted.timeline()?.now()?);
            if halted.is_in_past() && !halted.timeline()?.moves(key, now..u64::MAX)? {
                halted.timeline()?.go_to(u64::MAX)?;
                if pc(halted) != before {
                    halted.timeline()?.go_to(now)?;
                }
            }
            Ok(())
        };
        match key.filter(|_| !is_watched).map(&mut catch_up) {
            Some(Err(error)) => self.stranded(halted, error),
            _ => halt,
        }
    }
}
