//! The back end for a program that runs on the virtual driver and the software GPU.

mod accesses;
mod devices;
mod onlooker;
mod watcher;
mod wave;

use std::path::Path;
use std::process::ExitStatus;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::Sender;

use parking_lot::Mutex;
use wavebreak_driver::{Event, Inventory, Job, Program, Purpose};
use wavebreak_gpu::{DEBUG_TRAP, Fault, Gpu, Observer, Paused, SpaceId, Step, WaveState};
use wavebreak_isa::Target;
use wavebreak_symbols::location::{AddressSpace, Register};

pub use self::onlooker::SoftwareWave;
use self::watcher::{Watcher, describe};
use self::wave::{WaveThread, id_of, key_of};
use super::devices::{Agent, Dispatch, Queue};
use super::host::{Session, Tracer};
use super::{
    Backend, Breakpoints, BuiltSource, Dump, Halted, HostControl, Invocation, Launch, LoadedCode,
    ProcessKey, Report, Stepped, Thread, ThreadKey,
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
            job: Mutex::new(None),
            tracer: Tracer::default(),
        })
    }

    fn forward_events(&self, reports: Sender<Report>) -> impl Fn(Event) + Send + Sync + use<> {
        let (watcher, status) = (self.watcher.clone(), Mutex::new(ExitStatus::default()));
        let build_notice = Mutex::new(Some(match self.purpose {
            Purpose::Debug { keep_optimized: true } => {
                "Building run-time kernels with debug information."
            }
            _ => {
                "Building run-time kernels with debug information and without optimization (see --keep-optimized)."
            }
        }));
        move |event| {
            let report = match event {
                Event::Exited(exited) => return *status.lock() = exited,
                Event::Ended => Some(Report::Ended {
                    status: *status.lock(),
                    ran_kernels: watcher.saw_kernel(),
                }),
                Event::SourceCaptured(_) => {
                    build_notice.lock().take().map(|text| Report::Notice(text.into()))
                }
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

    fn start(
        &self,
        invocation: &Invocation,
        reports: Sender<Report>,
        is_interrupted: Arc<AtomicBool>,
    ) -> Result<u32> {
        drop(self.gpu.pause());
        self.watcher.start(reports.clone());
        let (gpu, inventory) = (self.gpu.clone(), self.inventory.clone());
        let (program, execs_to_come) = invocation.apply(&self.program);
        let on_event = self.forward_events(reports.clone());
        let attach = |pid, hand_back_waits| {
            self.tracer.attach(
                pid,
                Session { reports, hand_back_waits, execs_to_come },
                is_interrupted,
            )
        };
        let job = Job::launch_traced(&program, gpu, self.purpose, inventory, on_event, attach);
        Ok(self.job.lock().insert(job.map_err(|error| Error::Backend(error.into()))?).pid() as u32)
    }

    fn kill(&self) {
        self.tracer.end_session();
        self.job.lock().take();
        drop(self.gpu.pause());
    }

    fn halt(&self) -> Box<dyn Halted + '_> {
        Box::new(HaltedGpu {
            tracer: &self.tracer,
            inventory: &self.inventory,
            host_reports: self.tracer.reports_sent(),
            paused: self.gpu.pause(),
            watcher: &self.watcher,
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
        self.inventory.process(SpaceId(process.0)).map_or(Vec::new(), |found| found.gpu_code())
    }

    fn built_source(&self, path: &Path, md5: Option<[u8; 16]>) -> Option<BuiltSource> {
        onlooker::built_source(&self.inventory, path, md5)
    }

    fn launches(&self) -> Vec<Launch> {
        self.watcher.launches()
    }

    fn agents(&self) -> Vec<Agent> {
        vec![devices::agent(self.target())]
    }

    fn queues(&self) -> Vec<Queue> {
        devices::queues(&self.inventory)
    }

    fn dispatches(&self) -> Vec<Dispatch> {
        devices::dispatches(&self.gpu.pause(), &self.inventory)
    }
}

struct HaltedGpu<'a> {
    paused: Paused<'a>,
    watcher: &'a Watcher,
    tracer: &'a Tracer,
    inventory: &'a Inventory,
    /// How many the tracer had sent when the GPU was halted.
    host_reports: u64,
}

impl<'a> HaltedGpu<'a> {
    fn move_wave(
        &mut self,
        key: ThreadKey,
        how: impl FnOnce(&mut Paused<'a>, wavebreak_gpu::WaveId) -> Step,
    ) -> Stepped {
        let wave = self.paused.wave(id_of(key));
        if wave.is_some_and(|wave| matches!(wave.state(), WaveState::Faulted(_))) {
            return Stepped::Blocked;
        }
        match how(&mut self.paused, id_of(key)) {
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
    /// The host can read device memory through its own mapping, but not write it.
    fn write_from_host(&self, key: ThreadKey, address: u64, bytes: &[u8]) -> bool {
        let pid =
            self.tracer.thread(key).and_then(|thread| thread.host()).map(|host| host.pid as i32);
        let mut own =
            self.inventory.processes().into_iter().filter(|process| Some(process.pid()) == pid);
        self.tracer.write(key, address, bytes)
            || own.any(|process| process.space().write(address, bytes).is_ok())
    }
}

impl Halted for HaltedGpu<'_> {
    fn threads(&self) -> Vec<ThreadKey> {
        let mut keys: Vec<_> = self.paused.waves().map(|wave| key_of(wave.id())).collect();
        keys.extend(self.tracer.threads());
        keys.sort();
        keys
    }

    fn thread(&self, key: ThreadKey) -> Option<Box<dyn Thread + '_>> {
        if key.is_host() {
            return self.tracer.thread(key);
        }
        Some(Box::new(WaveThread(self.paused.wave(id_of(key))?)))
    }

    fn step(&mut self, key: ThreadKey) -> Stepped {
        if key.is_host() {
            return self.tracer.step(key);
        }
        self.move_wave(key, Paused::step)
    }

    fn run(&mut self, key: ThreadKey, instructions: &mut i64) -> Stepped {
        self.move_wave(key, |paused, id| paused.run(id, instructions))
    }

    fn pass_breakpoint(&mut self, key: ThreadKey) {
        if key.is_host() {
            return self.tracer.pass_breakpoint(key);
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
        self.watcher.set_breakpoints(breakpoints);
        self.paused.breakpoints_changed();
    }

    fn resume(self: Box<Self>) {
        self.tracer.resume(None, self.host_reports);
        self.paused.resume();
    }

    fn resume_only(self: Box<Self>, key: ThreadKey) {
        self.tracer.resume(Some(key), self.host_reports);
    }

    fn dump(&mut self, key: ThreadKey) -> Result<Dump> {
        let thread = self.thread(key).ok_or(Error::NoThread)?;
        let wave_owner = || Some(self.inventory.process(SpaceId(thread.process().0))?.pid());
        let pid = thread.host().map(|host| host.pid as i32).or_else(wave_owner);
        let dump = self.tracer.dump(pid.ok_or(Error::NoThread)?);
        dump.map_err(|error| Error::Backend(error.into()))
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
