//! Starting, continuing and stopping the program.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;

use wavebreak_symbols::lanes::lanes_of;

use super::Debugger;
use super::cores::Received;
use super::history::{Journey, Travels};
use super::step::Step;
use super::threads::Threads;
use crate::backend::{Fault, Halted, ProcessKey, Report, ThreadKey};
use crate::data::{Event, Motion, Signal, Stop, StopReason};
use crate::error::Result;
use crate::frame::Frame;

/// One run of the program.
pub(super) struct Run {
    pub pid: u32,
    pub threads: Threads,
    pub activity: Activity,
    /// Reports that have been received but not yet acted on.
    pub backlog: VecDeque<Report>,
    pub is_attached: bool,
    pub travels: Travels,
    pub received: Option<Received>,
}

impl Run {
    pub fn new(pid: u32, activity: Activity) -> Self {
        let (threads, backlog, travels, received) = Default::default();
        Self { pid, threads, activity, is_attached: false, backlog, travels, received }
    }
}

pub(super) enum Activity {
    Stopped,
    Running,
    Stepping(Box<Step>),
    Travelling(Journey),
}

/// Why and where the program is about to stop.
pub(super) struct Halt {
    pub reason: StopReason,
    pub thread: Option<ThreadKey>,
    /// The lanes to choose from, unless the selected one is among them.
    pub lanes: u64,
    /// How many inlined calls to keep out of sight.
    pub hidden: usize,
}

impl Debugger {
    /// Starts the program from its beginning, ending any earlier run.
    pub fn start(&mut self) -> Result<()> {
        self.kill();
        self.breakpoints.iter_mut().for_each(|found| found.forget_hits());
        self.images.retire_gpu_code();
        self.images.add_program(self.backend.program());
        let super::Interrupter { is_requested, reports, .. } = self.interrupter.clone();
        let pid = self.backend.start(&self.invocation, reports, is_requested)?;
        self.run = Some(Run::new(pid, Activity::Running));
        Ok(())
    }

    /// Ends the program and all its descendants, if it is running.
    pub fn kill(&mut self) {
        if self.run.take().is_some() {
            self.backend.kill();
            self.reports.try_iter().for_each(drop);
            self.images.unload_all();
            self.end_breakpoints_of_run();
            self.install_breakpoints(&mut *self.backend.clone().halt());
        }
    }

    /// The program's process id, while it exists.
    pub fn pid(&self) -> Option<u32> {
        self.run.as_ref().map(|run| run.pid)
    }

    pub fn proceed(&mut self, motion: Motion) -> Result<()> {
        self.live_run()?;
        self.begin_motion(motion)
    }

    /// Waits for the next event. Gives none once the program has stopped or ended.
    pub fn next_event(&mut self) -> Option<Event> {
        let backend = self.backend.clone();
        while self.events.is_empty() {
            let activity = std::mem::replace(&mut self.run.as_mut()?.activity, Activity::Stopped);
            match activity {
                Activity::Stopped => return None,
                activity if self.interrupter.is_woken.swap(false, Ordering::SeqCst) => {
                    self.run.as_mut()?.activity = activity;
                    return Some(Event::Woken);
                }
                Activity::Running => self.run_freely(backend.halt(), None),
                Activity::Stepping(step) => self.advance_step(backend.halt(), step),
                Activity::Travelling(journey) => self.travel(&mut *backend.halt(), journey),
            }
        }
        self.events.pop_front()
    }

    /// Acts on one report, or else lets everything run until there is one.
    pub(super) fn run_freely(
        &mut self,
        mut halted: Box<dyn Halted + '_>,
        mut step: Option<Box<Step>>,
    ) {
        let Some(run) = &mut self.run else { return };
        let halt = match run.backlog.pop_front().or_else(|| self.reports.try_recv().ok()) {
            Some(Report::Ended { status, ran_kernels }) => {
                self.events.push_back(Event::Exited { pid: run.pid, status, ran_kernels });
                self.note_exit(status);
                drop(halted);
                return self.kill();
            }
            Some(Report::Breakpoint { thread, pc }) => {
                let is_still_there = halted.thread(thread).is_some_and(|found| found.pc() == pc);
                match &mut step {
                    _ if !is_still_there => None,
                    Some(step) if step.thread == thread => {
                        self.after_instruction(&mut *halted, step)
                    }
                    _ => self.breakpoint_halt(&mut *halted, thread, |_| true),
                }
            }
            Some(Report::Fault { thread, fault }) => Some(self.fault_halt(&*halted, thread, fault)),
            // A `SIGINT` that reached both us and the program makes only one stop.
            Some(Report::Signal { thread, signal, .. })
                if self.backend.host().signal_of(thread) != Some(signal) =>
            {
                None
            }
            Some(Report::Signal { is_interruption: true, .. }) => {
                let halt = self.interruption(&*halted);
                self.interrupter.take();
                Some(halt)
            }
            Some(Report::Signal { thread, signal, .. }) => {
                let reason = StopReason::Signal { signal, cause: None };
                Some(Halt { reason, thread: Some(thread), lanes: 1, hidden: 0 })
            }
            Some(Report::CodeLoaded(process)) => {
                let alive = self.backend.host().processes();
                self.images.retain_host(|process| alive.contains(&process));
                step = step.and_then(|step| self.carry_step_over(&*halted, step, process));
                self.load_code(&mut *halted, process);
                None
            }
            Some(Report::Launched) if halted.is_in_past() => {
                self.follow_time(&mut *halted);
                // The host may have written what is watched.
                self.refresh_watches(&mut *halted, false);
                None
            }
            Some(Report::Stranded(error)) => Some(self.stranded(&*halted, error)),
            Some(Report::Launched) => {
                self.install_breakpoints(&mut *halted);
                None
            }
            Some(Report::Watched) => self.watch_halt(&mut *halted),
            Some(Report::Notice(text)) => {
                self.events.push_back(Event::Notice(text));
                None
            }
            Some(Report::Wake) => None,
            None if self.is_in_past() && !halted.is_in_past() => self.pass_present(&mut *halted),
            None if self.interrupter.take() => Some(self.interruption(&*halted)),
            None => {
                step.iter_mut().for_each(|step| self.set_waypoints(&mut *halted, step));
                match step.as_ref().filter(|step| step.holds_others() && step.thread.is_host()) {
                    Some(step) => halted.resume_only(step.thread),
                    None => halted.resume(),
                }
                let report = self.reports.recv();
                self.run
                    .iter_mut()
                    .zip(report)
                    .for_each(|(run, report)| run.backlog.push_back(report));
                return self.set_activity(step);
            }
        };
        match halt {
            Some(halt) => self.stop(&mut *halted, halt, step.as_deref()),
            None => self.set_activity(step),
        }
    }

    /// A step goes on in a forked child that takes its parent's place, and ends at an `exec`.
    fn carry_step_over(
        &self,
        halted: &dyn Halted,
        mut step: Box<Step>,
        loaded: ProcessKey,
    ) -> Option<Box<Step>> {
        if step.thread.is_host() && loaded.is_host() {
            match halted.thread(step.thread).map(|thread| thread.process()) {
                None => step.thread = halted.threads().into_iter().rfind(|key| key.is_host())?,
                Some(own) if self.images.loaded(own).is_empty() => return None,
                Some(_) => {}
            }
        }
        Some(step)
    }

    pub(super) fn set_activity(&mut self, step: Option<Box<Step>>) {
        if let Some(run) = &mut self.run {
            run.activity = step.map_or(Activity::Running, Activity::Stepping);
        }
    }

    /// Prefers a wave to a host thread, and the selected thread to another of its kind.
    pub(super) fn interruption(&self, halted: &dyn Halted) -> Halt {
        self.backend.host().forget_interrupts();
        let selected = self.run.as_ref().and_then(|run| run.threads.selected);
        let thread =
            halted.threads().into_iter().min_by_key(|key| (key.is_host(), Some(*key) != selected));
        let lanes =
            thread.and_then(|key| halted.thread(key)).map_or(0, |found| found.active_lanes());
        let reason = StopReason::Signal { signal: Signal::INTERRUPT, cause: None };
        Halt { reason, thread, lanes, hidden: 0 }
    }

    /// Selects a lane that made the bad access, if that is what the fault is.
    pub(super) fn fault_halt(&self, halted: &dyn Halted, key: ThreadKey, fault: Fault) -> Halt {
        let lanes = halted.thread(key).map_or(0, |thread| {
            let frame = Frame::of(&*thread, &self.images);
            (frame.architecture().zip(fault.address))
                .and_then(|(architecture, address)| architecture.lanes_touching(&frame, address))
                .unwrap_or(thread.active_lanes())
        });
        let reason = StopReason::Signal { signal: fault.signal, cause: Some(fault.cause) };
        Halt { reason, thread: Some(key), lanes, hidden: 0 }
    }

    /// Stops the host too, selects the thread and lane, and tells the front end.
    pub(super) fn stop(&mut self, halted: &mut dyn Halted, halt: Halt, step: Option<&Step>) {
        self.settle(halted, step);
        let level = self.level_to_show(halted, &halt).unwrap_or(0);
        let Some(Run { threads, received, .. }) = &mut self.run else { return };
        if let (Some(thread), StopReason::Signal { signal, cause }) = (halt.thread, &halt.reason) {
            *received = Some(Received { thread, signal: *signal, cause: cause.clone() });
        }
        let before = threads.selected.map(|key| (key, threads.lane_of(key)));
        let after = halt.thread.map(|key| {
            // A step keeps its lane where it can; any other stop takes the first that it concerns.
            let lane = threads.lane_of(key);
            let keeps_lane =
                step.is_some_and(|step| step.thread == key) && halt.lanes >> lane & 1 != 0;
            (key, lanes_of(halt.lanes).next().filter(|_| !keeps_lane).unwrap_or(lane))
        });
        threads.stop_in(after, halt.hidden);
        threads.level = level;
        if let Some(key) = halt.thread {
            halted.note_stop(key);
            halted.pass_breakpoint(key);
        }
        let focus = self.announce_focus(halted).ok();
        let switched = before != after && !focus.as_ref().is_some_and(|focus| focus.is_only_thread);
        let stop = Stop { reason: halt.reason, focus, switched };
        self.events.push_back(Event::Stopped(stop.into()));
    }

    /// Brings everything to rest, ready for the user to look at.
    pub(super) fn settle(&mut self, halted: &mut dyn Halted, step: Option<&Step>) {
        self.backend.stop_host();
        self.return_to_present(halted);
        if step.is_some_and(Step::has_set_waypoints) {
            halted.set_breakpoints(self.sites.clone());
        }
        self.drop_stale_breakpoints(halted);
        if let Some(run) = &mut self.run {
            run.threads.update(halted.threads());
            run.received = None;
        }
    }
}
