//! Watches the software GPU from its worker threads, and halts it when the debugger must act.

use std::sync::Arc;
use std::sync::mpsc::Sender;

use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;
use wavebreak_driver::{Inventory, LoadedObject};
use wavebreak_gpu::{
    Dispatch, DmaCopy, FaultCause, Observer, SpaceId, Verdict, WaveAccess, WaveView,
};

use super::accesses;
use super::wave::{WaveThread, key_of};
use crate::backend::{Breakpoints, Fault, Launch, ProcessKey, Report, Touch, Watched};
use crate::data::Signal;

/// The trap that `assert` and `__builtin_trap` raise.
const ABORT_TRAP: u8 = 2;

pub(super) struct Watcher {
    inventory: Arc<Inventory>,
    breakpoints: RwLock<Option<Arc<dyn Breakpoints>>>,
    run: Mutex<Run>,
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
        Self { inventory, breakpoints: RwLock::default(), run: Mutex::default() }
    }

    pub fn start(&self, reports: Sender<Report>) {
        *self.run.lock() = Run { reports: Some(reports), ..Run::default() };
    }

    pub fn set_breakpoints(&self, breakpoints: Arc<dyn Breakpoints>) {
        *self.breakpoints.write() = Some(breakpoints);
    }

    /// Whether any kernel has run, other than the runtimes' own.
    pub fn saw_kernel(&self) -> bool {
        !self.run.lock().launch_counts.is_empty()
    }

    pub fn launches(&self) -> Vec<Launch> {
        self.run.lock().running.clone()
    }

    /// `find` says how an access touched each of the watched ranges.
    fn report_touches(&self, find: impl Fn(&Watched) -> Option<Touch>) -> Verdict {
        let breakpoints = self.breakpoints.read();
        let Some(all) = breakpoints.as_ref() else { return Verdict::Continue };
        match all.watched().iter().filter_map(find).map(|touch| all.touched(touch)).count() {
            0 => Verdict::Continue,
            _ => self.run.lock().report(Report::Watched),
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
            number,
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
    }

    fn takes_debug_traps(&self) -> bool {
        true
    }

    fn follows_divergence(&self) -> bool {
        true
    }

    fn watches_memory(&self, wave: WaveView) -> bool {
        let is_in_reach = |watched: &Watched| accesses::span_for(wave, watched).is_some();
        self.breakpoints.read().as_ref().is_some_and(|all| all.watched().iter().any(is_in_reach))
    }

    fn accessed(&self, wave: WaveView, pc: u64, made: &[WaveAccess]) -> Verdict {
        self.report_touches(|watched| {
            let touches = made.iter().filter_map(|one| accesses::by_wave(wave, pc, one, watched));
            touches.reduce(|first, other| Touch { lanes: first.lanes | other.lanes, ..first })
        })
    }

    fn copied(&self, copy: &DmaCopy) -> Verdict {
        self.report_touches(|watched| accesses::by_copy(copy, watched))
    }

    fn has_breakpoint(&self, space: SpaceId, pc: u64) -> bool {
        self.breakpoints.read().as_ref().is_some_and(|all| all.is_at(ProcessKey(space.0), pc))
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

/// Gives a fault the signal that ROCgdb gives it.
pub(super) fn describe(fault: &wavebreak_gpu::Fault) -> Fault {
    use wavebreak_gpu::Fault::{BadDispatch, IllegalInstruction, Memory, Trap, Unimplemented};
    let signal = match fault {
        // Virtual addresses have 48 bits.
        Memory(access) if access.address >> 48 != 0 || access.cause == FaultCause::Misaligned => {
            Signal::BUS
        }
        Memory(_) => Signal::SEGMENTATION,
        Trap(ABORT_TRAP) | BadDispatch(_) => Signal::ABORT,
        Trap(_) => Signal::TRAP,
        IllegalInstruction | Unimplemented(_) => Signal::ILLEGAL,
    };
    let address = if let Memory(access) = fault { Some(access.address) } else { None };
    Fault { signal, cause: fault.to_string(), address }
}
