//! The back end for a program that runs on the virtual driver and the software GPU.

mod devices;
mod watcher;
mod wave;

use std::path::Path;
use std::process::ExitStatus;
use std::sync::Arc;
use std::sync::mpsc::Sender;

use parking_lot::Mutex;
use wavebreak_driver::{Event, Inventory, Job, Program, Purpose};
use wavebreak_gpu::{Gpu, Observer, Paused, SpaceId, Step};
use wavebreak_isa::Target;
use wavebreak_symbols::location::{AddressSpace, Register};

use self::watcher::{Watcher, describe};
use self::wave::{WaveThread, id_of, key_of};
use super::devices::{Agent, Dispatch, Queue};
use super::{
    Backend, Breakpoints, BuiltSource, Halted, LoadedCode, ProcessKey, Report, Stepped, Thread,
    ThreadKey,
};
use crate::error::{Error, Result};

pub struct SoftwareGpu {
    program: Program,
    purpose: Purpose,
    gpu: Arc<Gpu>,
    inventory: Arc<Inventory>,
    watcher: Arc<Watcher>,
    job: Mutex<Option<Job>>,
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
        Ok(Self { program, purpose, gpu, inventory, watcher, job: Mutex::new(None) })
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

    fn start(&self, reports: Sender<Report>) -> Result<u32> {
        drop(self.gpu.pause());
        self.watcher.start(reports.clone());
        let (gpu, inventory) = (self.gpu.clone(), self.inventory.clone());
        let job =
            Job::launch(&self.program, gpu, self.purpose, inventory, self.forward_events(reports));
        Ok(self.job.lock().insert(job.map_err(|error| Error::Backend(error.into()))?).pid() as u32)
    }

    fn kill(&self) {
        self.job.lock().take();
        drop(self.gpu.pause());
    }

    fn halt(&self) -> Box<dyn Halted + '_> {
        Box::new(HaltedGpu { paused: self.gpu.pause(), watcher: &self.watcher })
    }

    fn stop_host(&self) {
        self.job.lock().iter().for_each(Job::stop_host);
    }

    fn continue_host(&self) {
        self.job.lock().iter().for_each(Job::continue_host);
    }

    fn loaded_code(&self, process: ProcessKey) -> Vec<LoadedCode> {
        let objects = self.inventory.process(SpaceId(process.0)).map(|found| found.code_objects());
        (objects.iter().flat_map(|objects| objects.iter()))
            .filter_map(|object| {
                let (name, load_bias) = (object.uri.clone(), object.load_bias);
                Some(LoadedCode { name, bytes: object.bytes()?, load_bias })
            })
            .collect()
    }

    fn built_source(&self, path: &Path, md5: Option<[u8; 16]>) -> Option<BuiltSource> {
        let text = self.inventory.source(path, md5)?;
        Some(BuiltSource { original: self.inventory.original(&text), text })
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
}

impl Halted for HaltedGpu<'_> {
    fn threads(&self) -> Vec<ThreadKey> {
        let mut keys: Vec<_> = self.paused.waves().map(|wave| key_of(wave.id())).collect();
        keys.sort();
        keys
    }

    fn thread(&self, key: ThreadKey) -> Option<Box<dyn Thread + '_>> {
        Some(Box::new(WaveThread(self.paused.wave(id_of(key))?)))
    }

    fn step(&mut self, key: ThreadKey) -> Stepped {
        match self.paused.step(id_of(key)) {
            Step::Stepped => Stepped::Moved,
            Step::AtBarrier => Stepped::AtBarrier,
            Step::Sleeping => Stepped::Sleeping,
            Step::Ended => Stepped::Ended,
            Step::Faulted(fault) => Stepped::Faulted(describe(&fault)),
        }
    }

    fn pass_breakpoint(&mut self, key: ThreadKey) {
        self.paused.pass_breakpoint(id_of(key));
    }

    fn set_breakpoints(&mut self, breakpoints: Arc<dyn Breakpoints>) {
        self.watcher.set_breakpoints(breakpoints);
        self.paused.breakpoints_changed();
    }

    fn resume(self: Box<Self>) {
        self.paused.resume();
    }

    fn write(
        &mut self,
        key: ThreadKey,
        space: AddressSpace,
        address: u64,
        lane: usize,
        bytes: &[u8],
    ) -> bool {
        wave::write(&mut self.paused, id_of(key), (space, address), lane, bytes).is_some()
    }

    fn set_register(
        &mut self,
        key: ThreadKey,
        register: Register,
        lane: usize,
        value: u64,
    ) -> bool {
        wave::set_register(&mut self.paused, id_of(key), register, lane, value).is_some()
    }
}
