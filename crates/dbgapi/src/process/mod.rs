//! An attached process: attaching, its settings, and freezing it for a core file.

pub mod events;
pub mod lists;
pub mod memory;
pub mod queries;
pub mod registers;
pub mod watchpoints;
pub mod waves;

use std::collections::BTreeMap;
use std::os::fd::AsRawFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use wavebreak_hardware::{
    self as hardware, Driver, Kfd, Memory, Numbering, ProcessMemory, Sharing,
};
use wavebreak_kfd::core_state::CoreState;

use self::events::Events;
use self::lists::Kind;
use crate::Result;
use crate::abi::{
    AluExceptionsPrecision, ClientProcessId, CoreStateData, Endianness, Exceptions, LogLevel,
    MemoryPrecision, OutBytes, ProcessId, ProcessInfo, Progress, Raw, Status, WatchpointShareKind,
    WaveCreation,
};
use crate::client::{self, Answer, log};
use crate::library::Library;

pub struct Attached {
    pub id: ProcessId,
    pub client: ClientProcessId,
    pub gpu: hardware::Process,
    /// None for a core file, or if it had already exited.
    pid: Option<u32>,
    is_frozen: bool,
    events: Events,
    /// Each list as the client last saw it.
    listed: BTreeMap<Kind, Vec<u64>>,
    /// What the client has passed on to the runtime.
    queue_errors: BTreeMap<hardware::QueueId, Exceptions>,
}

/// For what the hardware crate does not number: processes, events and host breakpoints.
fn new_handle() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    LAST.fetch_add(1, Ordering::Relaxed) + 1
}

type Source = (Option<u32>, Box<dyn Driver>, Arc<dyn Memory>);

/// A process that has exited is like an empty core file.
fn open(client: ClientProcessId) -> Result<Source> {
    let recorded = |state| Ok::<Source, _>((None, Box::<CoreState>::new(state), Arc::new(client)));
    match client.pid() {
        Ok(pid) => match ProcessMemory::open(pid) {
            Ok(memory) => Ok((Some(pid), Box::new(Kfd::open(pid)?), Arc::new(memory))),
            Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => {
                Err(Status::ErrorRestriction)
            }
            Err(_) => recorded(CoreState::default()),
        },
        Err(Status::ErrorProcessExited) => recorded(CoreState::default()),
        Err(Status::ErrorNotAvailable) => match client.core_note() {
            Err(Status::ErrorNotAvailable) => recorded(CoreState::default()),
            note => recorded(CoreState::parse(&note?).ok_or(Status::ErrorRestriction)?),
        },
        Err(_) => Err(Status::Error),
    }
}

impl Attached {
    pub fn new(client: ClientProcessId, numbering: Arc<Numbering>) -> Result<Self> {
        let (pid, driver, memory) = open(client)?;
        let mut process = Self {
            id: ProcessId(new_handle()),
            client,
            gpu: hardware::Process::attach(driver, memory, numbering)?,
            pid,
            is_frozen: false,
            events: Events::default(),
            listed: BTreeMap::new(),
            queue_errors: BTreeMap::new(),
        };
        log(LogLevel::Info, format_args!("attached {:?}, whose process id is {pid:?}", process.id));
        process.follow_runtime();
        Ok(process)
    }

    pub fn detach(mut self) -> Result {
        log(LogLevel::Info, format_args!("detaching {:?}", self.id));
        self.remove_breakpoint();
        Ok(self.gpu.detach()?)
    }

    fn require_thawed(&self) -> Result {
        Status::ErrorProcessFrozen.unless(!self.is_frozen)
    }

    fn core_state(&mut self) -> Result<CoreStateData> {
        Status::ErrorNotAvailable.unless(self.pid.is_some())?;
        Status::ErrorProcessNotFrozen.unless(self.is_frozen)?;
        let note = self.gpu.snapshot()?.to_bytes();
        let data = client::copy(&note)?.cast_const().cast();
        Ok(CoreStateData { endianness: Endianness::Little.into(), size: note.len(), data })
    }
}

pub fn info(
    library: &mut Library,
    id: ProcessId,
    query: Raw<ProcessInfo>,
    size: usize,
    value: OutBytes,
) -> Result {
    use ProcessInfo::*;
    let (process, answer) = (library.process(id)?, Answer(value, size));
    let gpu = &process.gpu;
    match query.get()? {
        Notifier => answer.value(gpu.notifier().as_raw_fd()),
        WatchpointCount => answer.value(gpu.watchpoint_capacity()),
        WatchpointShare => answer.value(match gpu.watchpoint_sharing() {
            Sharing::Unsupported => WatchpointShareKind::Unsupported,
            Sharing::Shared => WatchpointShareKind::Shared,
            Sharing::Exclusive => WatchpointShareKind::Unshared,
        }),
        PreciseMemorySupported => answer.value(u32::from(gpu.supports_precise_memory())),
        PreciseAluExceptionsSupported => {
            answer.value(u32::from(gpu.supports_precise_alu_exceptions()))
        }
        OsId => answer.known(process.pid),
        CoreState => answer.made_by(|| process.core_state()),
    }
}

pub fn set_progress(library: &mut Library, id: ProcessId, progress: Raw<Progress>) -> Result {
    let (is_needed, processes) = (progress.get()? == Progress::Normal, library.chosen(id)?);
    processes.iter().try_for_each(Attached::require_thawed)?;
    Ok(processes.iter_mut().try_for_each(|process| process.gpu.set_forward_progress(is_needed))?)
}

pub fn set_wave_creation(
    library: &mut Library,
    id: ProcessId,
    creation: Raw<WaveCreation>,
) -> Result {
    let process = library.process(id)?;
    process.require_thawed()?;
    Ok(process.gpu.set_wave_creation(creation.get()? == WaveCreation::Normal)?)
}

pub fn set_memory_precision(
    library: &mut Library,
    id: ProcessId,
    precision: Raw<MemoryPrecision>,
) -> Result {
    Ok(library.process(id)?.gpu.set_precise_memory(precision.get()? == MemoryPrecision::Precise)?)
}

pub fn set_alu_precision(
    library: &mut Library,
    id: ProcessId,
    precision: Raw<AluExceptionsPrecision>,
) -> Result {
    let gpu = &mut library.process(id)?.gpu;
    Ok(gpu.set_precise_alu_exceptions(precision.get()? == AluExceptionsPrecision::Precise)?)
}

pub fn freeze(library: &mut Library, id: ProcessId) -> Result {
    let Attached { gpu, is_frozen, .. } = library.process(id)?;
    Status::ErrorIncompatibleProcessState
        .unless(!gpu.needs_forward_progress() && !gpu.creates_waves())?;
    Status::ErrorProcessAlreadyFrozen.unless(!*is_frozen)?;
    // The client may read the memory before it asks for the note.
    gpu.snapshot()?;
    *is_frozen = true;
    Ok(())
}

pub fn unfreeze(library: &mut Library, id: ProcessId) -> Result {
    Status::ErrorProcessNotFrozen.unless(std::mem::take(&mut library.process(id)?.is_frozen))
}
