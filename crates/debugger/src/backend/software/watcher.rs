//! Watches the software GPU from its worker threads, and halts it when the debugger must act.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;

use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;
use wavebreak_driver::{Inventory, LoadedObject, Selection};
use wavebreak_gpu::{
    Dispatch, DmaCopy, Inspector, Observer, SpaceId, Verdict, WaveAccess, WaveView,
};

use super::accesses;
use super::onlooker::cause_of;
use super::wave::{WaveThread, key_of};
use crate::backend::{Breakpoints, Fault, Launch, ProcessKey, Report, Touch, Watched};
use crate::checks::{Checks, Inquiry};
use crate::data::Signal;

pub(super) struct Watcher {
    inventory: Arc<Inventory>,
    breakpoints: RwLock<Option<Arc<dyn Breakpoints>>>,
    run: Mutex<Run>,
    pub inquiry: Inquiry,
    is_checking: AtomicBool,
}

#[derive(Default)]
struct Run {
    reports: Option<Sender<Report>>,
    /// The code that the debugger was last told of.
    code: FxHashMap<SpaceId, Arc<[Arc<LoadedObject>]>>,
    /// How often each of the program's kernels has been launched, by name.
    launch_counts: FxHashMap<String, u64>,
    running: Vec<Launch>,
}

impl Run {
    fn report(&self, report: Report) -> Verdict {
        let is_heard = self.reports.as_ref().is_some_and(|reports| reports.send(report).is_ok());
        if is_heard { Verdict::Stop } else { Verdict::Continue }
    }
}

impl Watcher {
    pub fn new(inventory: Arc<Inventory>) -> Self {
        let inquiry = Inquiry::new(inventory.clone(), Checks::ALL, Selection::default());
        let (breakpoints, run, is_checking) = Default::default();
        Self { inventory, breakpoints, run, inquiry, is_checking }
    }

    pub fn start(&self, reports: Sender<Report>) {
        self.inquiry.restart(Some(reports.clone()));
        *self.run.lock() = Run { reports: Some(reports), ..Run::default() };
    }

    pub fn set_breakpoints(&self, breakpoints: Arc<dyn Breakpoints>) {
        let checks = breakpoints.catches_findings();
        *self.breakpoints.write() = Some(breakpoints);
        if self.is_checking.swap(checks, Ordering::Relaxed) != checks {
            self.inventory.guard_allocations(checks);
            self.inquiry.restart(self.run.lock().reports.clone());
        }
    }

    pub fn is_checking(&self) -> bool {
        self.is_checking.load(Ordering::Relaxed)
    }

    /// Whether any kernel has run, other than the runtimes' own.
    pub fn saw_kernel(&self) -> bool {
        !self.run.lock().launch_counts.is_empty()
    }

    pub fn launches(&self) -> Vec<Launch> {
        self.run.lock().running.clone()
    }

    pub fn breakpoints(&self) -> Option<Arc<dyn Breakpoints>> {
        self.breakpoints.read().clone()
    }

    pub fn report(&self, report: Report) {
        self.run.lock().report(report);
    }

    fn report_touches(&self, find: impl Fn(&Watched) -> Option<Touch>) -> Verdict {
        match self.breakpoints.read().as_deref().is_some_and(|all| accesses::tell(all, find)) {
            true => self.run.lock().report(Report::Watched),
            false => Verdict::Continue,
        }
    }
}

impl Observer for Watcher {
    fn dispatch_started(&self, Dispatch { id, launch, entry, .. }: &Dispatch) -> Verdict {
        let space = launch.space.id();
        let Some(process) = self.inventory.process(space) else { return Verdict::Continue };
        let (code, mut run) = (process.code_objects(), self.run.lock());
        let number = process.program_kernel(launch.kernel_object).map(|name| {
            *run.launch_counts.entry(name).and_modify(|count| *count += 1).or_insert(1)
        });
        let process = ProcessKey(space.0);
        run.running.extend(number.map(|number| Launch {
            dispatch: *id,
            number: Some(number),
            process,
            entry: *entry,
        }));
        let is_new =
            run.code.insert(space, code.clone()).is_none_or(|old| !Arc::ptr_eq(&old, &code));
        drop(run);
        let is_awaited =
            |number| self.breakpoints.read().as_ref().is_some_and(|all| all.awaits_launch(number));
        if is_new {
            self.run.lock().report(Report::CodeLoaded(process))
        } else if number.is_some_and(is_awaited) {
            self.run.lock().report(Report::Launched)
        } else {
            Verdict::Continue
        }
    }

    fn dispatch_ended(&self, dispatch: &Dispatch) {
        self.run.lock().running.retain(|launch| launch.dispatch != dispatch.id);
        self.inquiry.close_dispatch(dispatch.id);
    }

    fn inspector(&self) -> Option<&Mutex<dyn Inspector>> {
        self.is_checking().then(|| self.inquiry.inspector())
    }

    fn takes_debug_traps(&self) -> bool {
        true
    }

    fn follows_divergence(&self) -> bool {
        true
    }

    fn may_watch_memory(&self) -> bool {
        self.breakpoints.read().as_ref().is_some_and(|all| !all.watched().is_empty())
    }

    fn watches_memory(&self, wave: WaveView) -> bool {
        let is_in_reach = |watched: &Watched| accesses::span_for(wave, watched).is_some();
        self.breakpoints.read().as_ref().is_some_and(|all| all.watched().iter().any(is_in_reach))
    }

    fn accessed(&self, wave: WaveView, pc: u64, made: &[WaveAccess]) -> Verdict {
        self.report_touches(|watched| accesses::by_instruction(wave, pc, made, watched))
    }

    fn copied(&self, copy: &DmaCopy) -> Verdict {
        self.report_touches(|watched| accesses::by_copy(copy, watched))
    }

    fn has_breakpoint(&self, space: SpaceId, pc: u64) -> bool {
        self.breakpoints.read().as_ref().is_some_and(|all| all.is_at(ProcessKey(space.0), pc))
    }

    fn catches_non_finite(&self) -> bool {
        self.breakpoints.read().as_ref().is_some_and(|all| all.catches_non_finite())
    }

    fn breakpoint(&self, wave: WaveView) -> Verdict {
        if !self.breakpoints.read().as_ref().is_some_and(|all| all.should_stop(&WaveThread(wave))) {
            return Verdict::Continue;
        }
        self.run.lock().report(Report::Breakpoint { thread: key_of(wave.id()), pc: wave.pc() })
    }

    fn fault(&self, wave: WaveView, fault: &wavebreak_gpu::Fault) -> Verdict {
        // Waves of a process that has ended fault on its memory, and nobody cares.
        match self.inventory.process(wave.dispatch().launch.space.id()) {
            Some(process) if process.is_alive() => self
                .run
                .lock()
                .report(Report::Fault { thread: key_of(wave.id()), fault: describe(fault) }),
            _ => Verdict::Continue,
        }
    }
}

pub(super) fn describe(fault: &wavebreak_gpu::Fault) -> Fault {
    let described = Fault::from(cause_of(fault));
    let is_refused = matches!(fault, wavebreak_gpu::Fault::BadDispatch(_));
    if is_refused { Fault { signal: Signal::ABORT, ..described } } else { described }
}
