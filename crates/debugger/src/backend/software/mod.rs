//! The back end for a program that runs on the virtual driver and the software GPU.

mod accesses;
mod devices;
mod dump;
mod halted;
mod onlooker;
mod past;
mod watcher;
mod wave;

use std::path::Path;
use std::process::ExitStatus;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::Sender;

use parking_lot::Mutex;
use wavebreak_driver::{Event, Inventory, Job, Program, Purpose, Selection, Tether};
use wavebreak_gpu::{Gpu, Observer, SpaceId};
use wavebreak_isa::Target;

use self::halted::HaltedGpu;
pub use self::onlooker::SoftwareWave;
use self::past::{Chronicle, Notes, Sources};
use self::watcher::Watcher;
use super::devices::{Agent, Dispatch, Queue};
use super::host::{Session, Tracer};
use super::{
    Backend, BuiltSource, Caught, Halted, HostControl, Invocation, Launch, LoadedCode, ProcessKey,
    Report,
};
use crate::error::{Error, Result};
use crate::explain::HostProcess;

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
