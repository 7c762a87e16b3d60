//! The back end for a core file, and the making of one from any back end.
//!
//! `host` gives a core's threads and libraries, `gpu` its waves, and `code` their code objects.

mod code;
mod dump;
mod gpu;
mod host;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::Sender;

pub use wavebreak_corefile::Search as CoreSearch;
use wavebreak_corefile::{Core, Files, ReadError};
use wavebreak_isa::Target;
use wavebreak_symbols::location::{AddressSpace, Register};

pub use self::dump::{Dump, Highlight};
use self::gpu::Gpu;
use self::host::Host;
use super::devices::{Agent, Dispatch, Queue};
use super::{
    Backend, Breakpoints, BuiltSource, Halted, HostControl, Invocation, Launch, LoadedCode,
    ProcessKey, Report, Stepped, Thread, ThreadKey,
};
use crate::data::{HostRules, Signal};
use crate::error::{Error, Result};

pub struct CoreFile {
    files: Arc<Files>,
    host: Host,
    gpu: Option<Gpu>,
    /// Empty if it was not found.
    program: PathBuf,
    warnings: Vec<String>,
}

/// The thread to look at first, and what had happened to it.
pub(crate) struct Culprit {
    pub thread: ThreadKey,
    pub lane: Option<usize>,
    pub signal: Option<Signal>,
    pub cause: Option<String>,
}

fn open_one(path: &Path) -> Result<Core> {
    Core::open(path).map_err(|cause| Error::UnreadableCore { path: path.into(), cause })
}

/// ROCr writes `gpucore.PID`, and Linux the rest as `core.PID` or `core`.
fn other_half(core: &Core, path: &Path) -> Option<Core> {
    if core.notes.gpu.is_none() {
        return Core::open(&path.with_file_name(format!("gpucore.{}", core.notes.host.pid))).ok();
    }
    let pid: u32 =
        path.extension()?.to_str()?.parse().ok().filter(|_| core.notes.host.threads.is_empty())?;
    let open = |name: &str| Core::open(&path.with_file_name(name)).ok();
    [&format!("core.{pid}"), "core"]
        .into_iter()
        .filter_map(open)
        .find(|host| host.notes.host.pid == pid)
}

impl CoreFile {
    /// A core of the host alone, or of the GPU alone, is joined with `second`, or else with its other
    /// half if that lies beside it.
    pub fn open(path: &Path, second: Option<&Path>, search: &CoreSearch) -> Result<Self> {
        let mut core = open_one(path)?;
        let other = second.map(open_one).transpose()?;
        if let Some(other) =
            other.or_else(|| other_half(&core, path).filter(|it| it.pairs_with(&core)))
        {
            let failed = |cause: ReadError| Error::UnreadableCore { path: path.into(), cause };
            core = core.join(other).map_err(failed)?;
        }
        let files = Arc::new(Files::find(core, search));
        let mut warnings = files.warnings.iter().map(ToString::to_string).collect();
        let (host, gpu) = (Host::new(&files), Gpu::new(&files, search, &mut warnings));
        let program = match files.core().program_mapping() {
            Some(mapping) => files.located(&mapping.path).map(Into::into),
            None => search.program.clone(),
        };
        Ok(Self { host, gpu, program: program.unwrap_or_default(), files, warnings })
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        self.files.core().paths().map(Into::into).collect()
    }

    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The start of the program's command line. Empty if the core is of the GPU alone.
    pub fn command(&self) -> &str {
        &self.files.core().notes.host.command
    }

    pub(crate) fn pid(&self) -> u32 {
        self.files.core().notes.host.pid
    }

    pub(crate) fn all_processes(&self) -> Vec<ProcessKey> {
        [host::PROCESS, gpu::PROCESS].into()
    }

    pub(crate) fn culprit(&self) -> Option<Culprit> {
        let notes = &self.files.core().notes;
        let noted =
            notes.extras.as_ref().and_then(|extras| extras.stop.as_ref()).and_then(|stop| {
                let wave = stop.wave.and_then(|wave| self.gpu.as_ref()?.key_of(wave));
                Some(Culprit {
                    thread: wave.or_else(|| self.host.key_of(stop.thread?))?,
                    lane: Some(stop.lane.into()),
                    signal: stop.signal.map(Signal::numbered),
                    cause: stop.cause.clone(),
                })
            });
        let of_host = || {
            let first = notes.host.threads.first()?;
            let signal = (first.signal != 0).then(|| Signal::numbered(first.signal));
            Some(Culprit { thread: self.host.key_of(first.tid)?, lane: None, signal, cause: None })
        };
        let any_wave = || {
            let thread = self.gpu.as_ref()?.keys().next()?;
            Some(Culprit { thread, lane: None, signal: None, cause: None })
        };
        noted
            .or_else(|| self.gpu.as_ref()?.culprit(self.files.core()))
            .or_else(of_host)
            .or_else(any_wave)
    }
}

impl Backend for CoreFile {
    fn program(&self) -> &Path {
        &self.program
    }

    fn target(&self) -> Target {
        self.gpu.as_ref().map_or(Target::ALL[0], |gpu| gpu.target)
    }

    fn start(&self, _: &Invocation, _: Sender<Report>, _: Arc<AtomicBool>) -> Result<u32> {
        Err(Error::NeedsLiveProgram)
    }

    fn kill(&self) {}

    fn halt(&self) -> Box<dyn Halted + '_> {
        Box::new(self)
    }

    fn stop_host(&self) {}

    fn continue_host(&self) {}

    fn host(&self) -> &dyn HostControl {
        self
    }

    fn loaded_code(&self, process: ProcessKey) -> Vec<LoadedCode> {
        match process.is_host() {
            true => self.host.code(&self.files),
            false => self.gpu.iter().flat_map(Gpu::code).collect(),
        }
    }

    fn built_source(&self, path: &Path, md5: Option<[u8; 16]>) -> Option<BuiltSource> {
        let sources = &self.files.core().notes.extras.as_ref()?.sources;
        let source = sources.iter().find(|source| source.path == path && source.md5 == md5)?;
        let original = source.original.as_ref().map(Into::into);
        Some(BuiltSource { text: source.text.as_slice().into(), original })
    }

    fn launches(&self) -> Vec<Launch> {
        Vec::new()
    }

    fn agents(&self) -> Vec<Agent> {
        self.gpu.iter().flat_map(|gpu| gpu.agents.clone()).collect()
    }

    fn queues(&self) -> Vec<Queue> {
        self.gpu.iter().flat_map(|gpu| gpu.queues.clone()).collect()
    }

    fn dispatches(&self) -> Vec<Dispatch> {
        self.gpu.iter().flat_map(|gpu| gpu.dispatches.clone()).collect()
    }
}

/// Nothing in a core can move or be changed.
impl Halted for &CoreFile {
    fn threads(&self) -> Vec<ThreadKey> {
        self.host.keys().chain(self.gpu.iter().flat_map(Gpu::keys)).collect()
    }

    fn thread(&self, key: ThreadKey) -> Option<Box<dyn Thread + '_>> {
        match key.is_host() {
            true => Some(Box::new(self.host.thread(key, &self.files)?)),
            false => Some(Box::new(self.gpu.as_ref()?.thread(key)?)),
        }
    }

    fn dump(&mut self, _: ThreadKey) -> Result<Dump> {
        let (core, files) = (self.files.core(), self.files.clone());
        let read = move |address, out: &mut [u8]| Ok(files.read(address, out));
        let segments = core.segments().map_err(|error| Error::Backend(error.into()))?;
        let mut dump = Dump::new(core.notes.clone(), segments, Box::new(read));
        if let Some(state) = core.notes.gpu.clone() {
            dump.add_gpu(state, self.agents(), self.queues(), self.dispatches());
            dump.add_code(self.loaded_code(gpu::PROCESS), |path, md5| self.built_source(path, md5));
        }
        Ok(dump)
    }

    fn step(&mut self, _: ThreadKey) -> Stepped {
        Stepped::Blocked
    }

    fn run(&mut self, _: ThreadKey, _: &mut i64) -> Stepped {
        Stepped::Blocked
    }

    fn pass_breakpoint(&mut self, _: ThreadKey) {}

    fn set_breakpoints(&mut self, _: Arc<dyn Breakpoints>) {}

    fn resume(self: Box<Self>) {}

    fn resume_only(self: Box<Self>, _: ThreadKey) {}

    fn drop_fault(&mut self, _: ThreadKey) {}

    fn write(&mut self, _: ThreadKey, _: AddressSpace, _: u64, _: usize, _: &[u8]) -> bool {
        false
    }

    fn set_register(&mut self, _: ThreadKey, _: Register, _: usize, _: u64) -> bool {
        false
    }
}

impl HostControl for CoreFile {
    fn set_rules(&self, _: HostRules) {}

    fn processes(&self) -> Vec<ProcessKey> {
        vec![host::PROCESS]
    }

    fn signal_of(&self, _: ThreadKey) -> Option<Signal> {
        None
    }

    fn set_signal(&self, _: ThreadKey, _: Option<Signal>) {}

    fn forget_interrupts(&self) {}
}
