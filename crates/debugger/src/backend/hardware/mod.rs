//! The back end for a program that runs on the kernel's own GPU driver.
//!
//! `wave` and `devices` only look, and serve a core file too. `debuggee` controls the waves of one
//! process, `session` keeps one for each process, and `schedule` chooses the stop to report. `alone`
//! moves a single wave, `watches` watches memory, and `sources` catches kernels built at run time.

mod accesses;
mod alone;
mod debuggee;
pub mod devices;
mod dump;
mod fault;
mod halted;
mod schedule;
mod session;
mod sources;
mod waker;
mod watches;
mod wave;

use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use parking_lot::{Mutex, RwLock};
use wavebreak_driver::{NativeJob, Program, Purpose};
use wavebreak_isa::Target;

pub(crate) use self::dump::write_core;
pub use self::fault::fault_of;
pub(crate) use self::fault::{failure_of, reason_names};
use self::halted::HaltedGpus;
use self::session::Session;
use self::sources::Sources;
pub use self::wave::{WaveThread, key_of};
use super::devices::{Agent, Dispatch, Queue};
use super::host::{self, Tracer};
use super::{
    Backend, BuiltSource, Halted, HostControl, Invocation, Launch, LoadedCode, PreciseMemory,
    ProcessKey, Report,
};
use crate::error::{Error, Result};

pub struct HardwareGpu {
    program: Program,
    purpose: Purpose,
    target: Target,
    /// Threads hold it for reading, and nothing else for longer than a call.
    session: RwLock<Session>,
    sources: Sources,
    origin: Mutex<Option<Origin>>,
    /// Outlives the job, whose processes cannot end without it.
    tracer: Arc<Tracer>,
}

/// How we came by the program that is running.
enum Origin {
    Launched(NativeJob),
    Attached(Pid),
}

impl HardwareGpu {
    /// Only the code of GPUs that are like `target` is known by its source.
    pub fn new(program: Program, target: Target, purpose: Purpose) -> Self {
        let tracer = Arc::new(Tracer::default());
        let session = RwLock::new(Session::new(tracer.clone(), target));
        let (sources, origin) = Default::default();
        Self { program, purpose, target, session, sources, origin, tracer }
    }

    /// Stops a process that is running.
    pub(crate) fn attach(
        &self,
        pid: u32,
        reports: Sender<Report>,
        is_interrupted: Arc<AtomicBool>,
    ) -> Result<()> {
        self.session.write().begin(reports.clone(), is_interrupted.clone());
        let session =
            host::Session { root: Some(pid as i32), ..host::Session::on_hardware(reports) };
        (self.tracer.attach_running(pid as i32, session, is_interrupted)).map_err(|cause| {
            match cause.kind() {
                ErrorKind::PermissionDenied => Error::Untraceable(pid),
                _ => Error::Unattachable { pid, cause },
            }
        })?;
        *self.origin.lock() = Some(Origin::Attached(Pid::from_raw(pid as i32)));
        Ok(())
    }

    fn collect<T>(&self, list: impl Fn(&debuggee::Debuggee) -> Vec<T>) -> Vec<T> {
        self.session.read_recursive().debuggees.values().flat_map(list).collect()
    }
}

impl Backend for HardwareGpu {
    fn program(&self) -> &Path {
        &self.program.path
    }

    fn target(&self) -> Target {
        self.target
    }

    fn precise_memory(&self) -> PreciseMemory {
        let is_wanted = self.session.read_recursive().context.wants_precise_memory;
        let support = self.collect(|it| vec![it.process.supports_precise_memory()]);
        PreciseMemory {
            is_wanted,
            is_enabled: is_wanted && support.into_iter().min() == Some(true),
        }
    }

    fn set_precise_memory(&self, is_wanted: bool) {
        let mut session = self.session.write();
        session.context.wants_precise_memory = is_wanted;
        session.for_each(debuggee::Debuggee::choose_precision);
    }

    fn start(
        &self,
        invocation: &Invocation,
        reports: Sender<Report>,
        is_interrupted: Arc<AtomicBool>,
    ) -> Result<u32> {
        let saw_runtime = self.session.write().begin(reports.clone(), is_interrupted.clone());
        self.sources.begin(reports.clone(), self.purpose);
        let (program, execs_to_come) = invocation.apply(&self.program);
        let session =
            host::Session { execs_to_come, ..host::Session::on_hardware(reports.clone()) };
        let attach = |pid| self.tracer.attach(pid, session, None, is_interrupted);
        // Launches are not seen, but without a runtime there can have been none.
        let on_end = move |status| {
            let ran_kernels = saw_runtime.load(Ordering::Relaxed);
            // The debugger may have stopped listening.
            let _ = reports.send(Report::Ended { status, ran_kernels });
        };
        let job = NativeJob::launch(&program, self.purpose, attach, on_end);
        let job = job.map_err(|error| Error::Backend(error.into()))?;
        let pid = job.pid() as u32;
        *self.origin.lock() = Some(Origin::Launched(job));
        Ok(pid)
    }

    fn kill(&self) {
        let origin = self.origin.lock().take();
        if let Some(Origin::Attached(pid)) = origin {
            // Until we have reaped it, its id is not given to another.
            if self.tracer.traces(pid.as_raw()) {
                let _ = kill(pid, Signal::SIGKILL);
            }
            self.session.write().end();
            return self.tracer.detach();
        }
        self.tracer.end_session();
        drop(origin);
        self.session.write().end();
    }

    fn detach(&self) -> Result<()> {
        self.tracer.stop();
        self.session.write().end();
        self.tracer.detach();
        if let Some(Origin::Launched(job)) = self.origin.lock().take() {
            job.release();
        }
        Ok(())
    }

    fn halt(&self) -> Box<dyn Halted + '_> {
        // Whatever a thread has been held for by now, the session is about to deal with.
        let host_reports = self.tracer.reports_sent();
        self.session.write().halt();
        Box::new(HaltedGpus {
            session: &self.session,
            tracer: &self.tracer,
            sources: &self.sources,
            host_reports,
        })
    }

    fn stop_host(&self) {
        self.tracer.stop();
    }

    fn continue_host(&self) {
        self.tracer.resume(None, 0);
    }

    fn host(&self) -> &dyn HostControl {
        &*self.tracer
    }

    fn loaded_code(&self, process: ProcessKey) -> Vec<LoadedCode> {
        if process.is_host() {
            let code = self.tracer.loaded_code(process);
            self.sources.watch_compiler(&self.tracer, process, &code);
            return code;
        }
        self.collect(|debuggee| {
            let own = debuggee.code.iter().filter(|_| debuggee.key == process);
            own.filter_map(|(object, bytes)| devices::loaded_code(object, bytes, self.target))
                .collect()
        })
    }

    fn built_source(&self, path: &Path, md5: Option<[u8; 16]>) -> Option<BuiltSource> {
        self.sources.find(path, md5)
    }

    fn launches(&self) -> Vec<Launch> {
        self.collect(debuggee::Debuggee::launches)
    }

    fn agents(&self) -> Vec<Agent> {
        let mut agents = self.collect(|debuggee| devices::agents(&debuggee.process));
        agents.sort_by_key(|agent| agent.number);
        agents.dedup_by_key(|agent| agent.number);
        agents
    }

    fn queues(&self) -> Vec<Queue> {
        self.collect(|debuggee| devices::queues(&debuggee.process))
    }

    fn dispatches(&self) -> Vec<Dispatch> {
        self.collect(|debuggee| devices::dispatches(&debuggee.process, debuggee.key))
    }
}
