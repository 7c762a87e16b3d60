//! The back end for a program that runs on the virtual driver and the software GPU.

mod accesses;
mod devices;
mod dump;
mod onlooker;
mod past;
mod watcher;
mod wave;

use std::path::Path;
use std::process::ExitStatus;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::Sender;

use parking_lot::{Mutex, MutexGuard};
use wavebreak_driver::{Event, Inventory, Job, Program, Purpose, Selection, Tether};
use wavebreak_gpu::{
    DEBUG_TRAP, Fault, Gpu, Observer, Paused, SpaceId, Step, WaveId, WaveState, WaveView,
};
use wavebreak_isa::Target;
use wavebreak_symbols::location::{AddressSpace, Register};

pub use self::onlooker::SoftwareWave;
use self::past::{Chronicle, HostInPast, Notes, Sources};
use self::watcher::{Watcher, describe};
use self::wave::{WaveThread, id_of, key_of};
use super::devices::{Agent, Dispatch, Queue};
use super::host::{Session, Tracer};
use super::{
    Backend, Breakpoints, BuiltSource, Caught, Dump, Halted, HostControl, Invocation, Launch,
    LoadedCode, ProcessKey, Report, Stepped, Thread, ThreadKey, Timeline,
};
use crate::error::{Error, Result};
use crate::explain::HostProcess;

/// Of `s_trap`, in bytes.
const TRAP_SIZE: u64 = 4;

pub struct SoftwareGpu {
    program: Program,
    purpose: Purpose,
    gpu: Arc<Gpu>,
    inventory: Arc<Inventory>,
    watcher: Arc<Watcher>,
    /// Locked after the GPU is halted.
    chronicle: Mutex<Chronicle>,
    notes: Arc<Mutex<Notes>>,
    job: Mutex<Option<Job>>,
    /// Outlives the job, whose processes cannot end without it.
    tracer: Tracer,
}

impl SoftwareGpu {
    /// `start_gpu` must give the GPU the observer that it is passed.
    pub fn new<E>(
        program: Program,
        keep_optimized: bool,
        start_gpu: impl FnOnce(Arc<dyn Observer>) -> std::result::Result<Arc<Gpu>, E>,
    ) -> std::result::Result<Self, E> {
        let inventory = Arc::new(Inventory::default());
        let watcher = Arc::new(Watcher::new(inventory.clone()));
        let (gpu, purpose) = (start_gpu(watcher.clone())?, Purpose::Debug { keep_optimized });
        Ok(Self {
            program,
            purpose,
            gpu,
            inventory,
            watcher,
            chronicle: Mutex::default(),
            notes: Arc::default(),
            job: Mutex::new(None),
            tracer: Tracer::default(),
        })
    }

    /// Narrows what its history holds.
    pub fn recording_only(mut self, selection: Selection) -> Self {
        self.chronicle.get_mut().selection = selection;
        self
    }

    pub fn gpu_and_inventory(&self) -> (&Arc<Gpu>, &Arc<Inventory>) {
        (&self.gpu, &self.inventory)
    }

    fn sources(&self) -> Sources<'_> {
        Sources { watcher: &self.watcher, inventory: &self.inventory, notes: &self.notes }
    }

    /// Also halts the GPU.
    fn restart_history(&self, is_running: bool) {
        let mut paused = self.gpu.pause();
        self.chronicle.lock().restart(&mut paused, self.sources(), is_running);
    }

    fn forward_events(&self, reports: Sender<Report>) -> impl Fn(Event) + Send + Sync + use<> {
        let (watcher, status) = (self.watcher.clone(), Mutex::new(ExitStatus::default()));
        let build_notice = Mutex::new(Some(super::building_notice(self.purpose)));
        move |event| {
            let report = match event {
                Event::Exited(exited) => return *status.lock() = exited,
                Event::Ended => Some(Report::Ended {
                    status: *status.lock(),
                    ran_kernels: watcher.saw_kernel(),
                }),
                Event::SourceCaptured(_) => build_notice.lock().take(),
                Event::Problem(problem) => Some(Report::Notice(format!("warning: {problem}"))),
            };
            // The debugger may have stopped listening.
            let _ = report.map(|report| reports.send(report));
        }
    }
}

impl Backend for SoftwareGpu {
    fn program(&self) -> &Path {
        &self.program.path
    }

    fn target(&self) -> Target {
        self.gpu.target()
    }

    fn is_software(&self) -> bool {
        true
    }

    fn start(
        &self,
        invocation: &Invocation,
        reports: Sender<Report>,
        is_interrupted: Arc<AtomicBool>,
    ) -> Result<u32> {
        self.restart_history(true);
        self.watcher.start(reports.clone());
        let (gpu, inventory) = (self.gpu.clone(), self.inventory.clone());
        let (mut program, execs_to_come) = invocation.apply(&self.program);
        if self.watcher.is_checking() {
            program.prepare_for_checking();
        }
        let on_event = self.forward_events(reports.clone());
        let attach = |pid, Tether { hand_back_waits, relay }| {
            self.tracer.attach(
                pid,
                Session {
                    reports,
                    hand_back_waits,
                    execs_to_come,
                    root: None,
                    holds_new_spaces: false,
                },
                relay,
                is_interrupted,
            )
        };
        let job = Job::launch_traced(&program, gpu, self.purpose, inventory, on_event, attach);
        Ok(self.job.lock().insert(job.map_err(|error| Error::Backend(error.into()))?).pid() as u32)
    }

    fn kill(&self) {
        self.tracer.end_session();
        self.job.lock().take();
        self.restart_history(false);
    }

    fn halt(&self) -> Box<dyn Halted + '_> {
        Box::new(HaltedGpu {
            tracer: &self.tracer,
            inventory: &self.inventory,
            host_reports: self.tracer.reports_sent(),
            paused: self.gpu.pause(),
            chronicle: self.chronicle.lock(),
            sources: self.sources(),
        })
    }

    fn stop_host(&self) {
        self.tracer.stop();
    }

    fn continue_host(&self) {
        self.tracer.resume(None, 0);
    }

    fn host(&self) -> &dyn HostControl {
        &self.tracer
    }

    fn loaded_code(&self, process: ProcessKey) -> Vec<LoadedCode> {
        if process.is_host() {
            return self.tracer.loaded_code(process);
        }
        if let Some(objects) = self.notes.lock().code.get(&SpaceId(process.0)) {
            return onlooker::loaded_code(objects);
        }
        self.inventory.process(SpaceId(process.0)).map_or(Vec::new(), |found| found.gpu_code())
    }

    fn built_source(&self, path: &Path, md5: Option<[u8; 16]>) -> Option<BuiltSource> {
        onlooker::built_source(&self.inventory, path, md5)
    }

    fn launches(&self) -> Vec<Launch> {
        let past = self.notes.lock().launches.clone();
        past.unwrap_or_else(|| self.watcher.launches())
    }

    fn has_checkers(&self) -> bool {
        true
    }

    fn take_caught(&self) -> Option<Caught> {
        self.watcher.inquiry.take_caught()
    }

    fn agents(&self) -> Vec<Agent> {
        devices::agents(self.target(), self.gpu.devices())
    }

    fn queues(&self) -> Vec<Queue> {
        devices::queues(&self.inventory)
    }

    fn dispatches(&self) -> Vec<Dispatch> {
        let paused = self.gpu.pause();
        match self.chronicle.lock().replay() {
            Some(replay) => devices::past_dispatches(replay, &self.inventory),
            None => devices::dispatches(&paused, &self.inventory),
        }
    }
}

struct HaltedGpu<'a> {
    paused: Paused<'a>,
    chronicle: MutexGuard<'a, Chronicle>,
    sources: Sources<'a>,
    tracer: &'a Tracer,
    inventory: &'a Inventory,
    /// How many the tracer had sent when the GPU was halted.
    host_reports: u64,
}

impl<'a> HaltedGpu<'a> {
    fn move_wave(
        &mut self,
        key: ThreadKey,
        instructions: &mut i64,
        live: impl FnOnce(&mut Paused<'a>, WaveId, &mut i64) -> Step,
    ) -> Stepped {
        let has_faulted = |wave: WaveView| matches!(wave.state(), WaveState::Faulted(_));
        let step = match self.run_in_past(id_of(key), instructions) {
            Ok(Some(step)) => step,
            Ok(None) if self.paused.wave(id_of(key)).is_some_and(has_faulted) => {
                return Stepped::Blocked;
            }
            Ok(None) => live(&mut self.paused, id_of(key), instructions),
            Err(error) => {
                self.sources.watcher.report(Report::Stranded(error));
                return Stepped::Blocked;
            }
        };
        match step {
            Step::Stepped => Stepped::Moved,
            Step::AtBreakpoint => Stepped::AtBreakpoint,
            Step::AtBarrier => Stepped::AtBarrier,
            Step::Sleeping => Stepped::Sleeping,
            Step::Ended => Stepped::Ended,
            Step::Faulted(fault) => Stepped::Faulted(describe(&fault)),
        }
    }
}

impl HaltedGpu<'_> {
    /// At the time that the debugger is at.
    fn wave(&self, id: WaveId) -> Option<WaveView<'_>> {
        self.chronicle.replay().map_or_else(|| self.paused.wave(id), |replay| replay.wave(id))
    }

    /// The GPU's addresses in a host thread's process, as they are now.
    fn space_of_host(&self, key: ThreadKey) -> Option<Arc<wavebreak_gpu::AddressSpace>> {
        let pid = self.tracer.thread(key)?.host()?.pid as i32;
        let mut processes = self.inventory.processes().into_iter();
        Some(processes.rfind(|process| process.pid() == pid)?.space().clone())
    }

    /// The host can read device memory through its own mapping, but not write it.
    fn write_from_host(&self, key: ThreadKey, address: u64, bytes: &[u8]) -> bool {
        self.tracer.write(key, address, bytes)
            || self.space_of_host(key).is_some_and(|space| space.write(address, bytes).is_ok())
    }
}

impl Halted for HaltedGpu<'_> {
    fn threads(&self) -> Vec<ThreadKey> {
        let key = |wave: WaveView| key_of(wave.id());
        let mut keys: Vec<_> = match self.chronicle.replay() {
            Some(replay) => replay.waves().map(key).collect(),
            None => self.paused.waves().map(key).collect(),
        };
        keys.extend(self.tracer.threads());
        keys.sort();
        keys
    }

    fn thread(&self, key: ThreadKey) -> Option<Box<dyn Thread + '_>> {
        match self.chronicle.replay() {
            _ if !key.is_host() => Some(Box::new(WaveThread(self.wave(id_of(key))?))),
            Some(replay) => {
                let (thread, space) = (self.tracer.thread(key)?, self.space_of_host(key));
                Some(Box::new(HostInPast::new(thread, replay, space)))
            }
            None => self.tracer.thread(key),
        }
    }

    fn step(&mut self, key: ThreadKey) -> Stepped {
        if key.is_host() {
            return self.tracer.step(key);
        }
        self.move_wave(key, &mut 1, |paused, id, _| paused.step(id))
    }

    fn run(&mut self, key: ThreadKey, instructions: &mut i64) -> Stepped {
        self.move_wave(key, instructions, Paused::run)
    }

    fn pass_breakpoint(&mut self, key: ThreadKey) {
        if key.is_host() {
            return self.tracer.pass_breakpoint(key);
        } else if let Some(replay) = self.chronicle.replay_mut() {
            return replay.pass_breakpoint(id_of(key));
        }
        let trap = WaveState::Faulted(Fault::Trap(DEBUG_TRAP).into());
        let id = id_of(key);
        match self.paused.wave(id).filter(|wave| *wave.state() == trap).map(|wave| wave.pc()) {
            Some(pc) => {
                self.paused.edit(id).iter_mut().for_each(|wave| wave.set_pc(pc + TRAP_SIZE))
            }
            None => self.paused.pass_breakpoint(id),
        }
    }

    fn set_breakpoints(&mut self, breakpoints: Arc<dyn Breakpoints>) {
        self.tracer.set_breakpoints(breakpoints.clone());
        self.sources.watcher.set_breakpoints(breakpoints);
        self.paused.breakpoints_changed();
        self.chronicle.replay_mut().into_iter().for_each(|replay| replay.breakpoints_changed());
    }

    fn resume(mut self: Box<Self>) {
        if self.is_in_past() {
            return self.resume_in_past();
        }
        self.tracer.resume(None, self.host_reports);
        self.paused.resume();
    }

    fn resume_only(self: Box<Self>, key: ThreadKey) {
        self.tracer.resume(Some(key), self.host_reports);
    }

    fn timeline(&mut self) -> Result<&mut dyn Timeline> {
        Ok(self)
    }

    fn is_in_past(&self) -> bool {
        self.chronicle.replay().is_some()
    }

    fn note_stop(&mut self, key: ThreadKey) {
        if !self.is_in_past() {
            self.paused.note_shown(id_of(key));
        }
    }

    fn dump(&mut self, key: ThreadKey) -> Result<Dump> {
        if self.is_in_past() { Err(Error::CoreOfPast) } else { self.dump_process_of(key) }
    }

    fn drop_fault(&mut self, key: ThreadKey) {
        if let Some(mut wave) = self.paused.edit(id_of(key)) {
            wave.drop_fault();
        }
    }

    fn write(
        &mut self,
        key: ThreadKey,
        space: AddressSpace,
        address: u64,
        lane: usize,
        bytes: &[u8],
    ) -> bool {
        if key.is_host() {
            return space == AddressSpace::DEFAULT && self.write_from_host(key, address, bytes);
        }
        wave::write(&mut self.paused, id_of(key), (space, address), lane, bytes).is_some()
    }

    fn set_register(
        &mut self,
        key: ThreadKey,
        register: Register,
        lane: usize,
        value: u64,
    ) -> bool {
        if key.is_host() {
            return self.tracer.set_register(key, register, value);
        }
        wave::set_register(&mut self.paused, id_of(key), register, lane, value).is_some()
    }
}
