//! What the driver has learnt about the program, for those who watch the GPU.

mod activity;
mod allocations;
mod code_objects;
mod enqueues;
mod host_map;
mod probe_log;
mod process;
mod regions;
mod selection;
mod sources;
mod variables;
mod waits;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Weak};

pub use self::process::RUNTIME_KERNEL_PREFIX;
pub use activity::Stack;
pub use allocations::Allocation;
pub use code_objects::LoadedObject;
pub use host_map::HostMap;
use parking_lot::Mutex;
pub use probe_log::ProbeLog;
pub use process::{Process, QueueRecord, Sighting};
pub use regions::{MemoryChanges, Origin, Owner, Region};
pub use selection::{NamePattern, Selection, Selector};
pub use sources::Sources;
pub use sources::has_extension;
pub use waits::HostWait;
use wavebreak_gpu::SpaceId;

use crate::Follower;
use crate::remote::Remote;

/// Made before the GPU, so that the GPU's observer can hold it. Any thread may ask it anything.
#[derive(Default)]
pub struct Inventory {
    processes: Mutex<Vec<Arc<Process>>>,
    sources: Mutex<Sources>,
    program_dispatches: AtomicU64,
    is_guarding: AtomicBool,
    before_teardown: Option<Box<dyn Fn() + Send + Sync>>,
    follower: Mutex<Weak<Follower>>,
}

impl Inventory {
    /// `hook` is called on the driver's thread when a process has ended. The process's waves,
    /// queues and GPU memory last until it returns.
    pub fn with_teardown_hook(hook: impl Fn() + Send + Sync + 'static) -> Self {
        Self { before_teardown: Some(Box::new(hook)), ..Self::default() }
    }

    /// Each allocation from now on gets a gap behind it, and is kept from reuse once freed. Only
    /// processes that are yet to come stop doing so.
    pub fn guard_allocations(&self, is_wanted: bool) {
        let processes = self.processes.lock();
        self.is_guarding.store(is_wanted, Ordering::Relaxed);
        processes.iter().filter(|_| is_wanted).for_each(|process| process.start_guarding());
    }

    /// How many kernels have been launched, other than the runtimes' own.
    pub fn program_dispatches(&self) -> u64 {
        self.program_dispatches.load(Ordering::Relaxed)
    }

    /// The process with this address space, unless it has ended.
    pub fn process(&self, space: SpaceId) -> Option<Arc<Process>> {
        self.processes.lock().iter().find(|process| process.space().id() == space).cloned()
    }

    pub fn processes(&self) -> Vec<Arc<Process>> {
        self.processes.lock().clone()
    }

    /// The text of a file that a runtime compiled and then deleted, by its MD5 or else its path.
    pub fn source(&self, path: &Path, md5: Option<[u8; 16]>) -> Option<Arc<[u8]>> {
        self.sources.lock().get(path, md5)
    }

    /// A file that the program has lately read, and that holds just this text.
    pub fn original(&self, text: &[u8]) -> Option<PathBuf> {
        self.sources.lock().original(text)
    }

    /// The driver's own tracer, if it has one. No other can then attach to the processes.
    pub fn follower(&self) -> Option<Arc<Follower>> {
        self.follower.lock().upgrade()
    }

    pub(crate) fn set_follower(&self, follower: &Arc<Follower>) {
        *self.follower.lock() = Arc::downgrade(follower);
    }

    pub(crate) fn add(&self, process: Arc<Process>) {
        let mut processes = self.processes.lock();
        if self.is_guarding.load(Ordering::Relaxed) {
            process.start_guarding();
        }
        processes.push(process);
    }

    pub(crate) fn count_program_dispatch(&self) {
        self.program_dispatches.fetch_add(1, Ordering::Relaxed);
    }

    pub(crate) fn announce_teardown(&self) {
        self.before_teardown.iter().for_each(|hook| hook());
    }

    pub(crate) fn remove(&self, process: &Arc<Process>) {
        self.processes.lock().retain(|other| !Arc::ptr_eq(other, process));
    }

    /// Looks at a file that `reader` is about to read. Returns true for a new source of a kernel.
    pub(crate) fn capture_source(&self, path: &Path, reader: Remote) -> bool {
        self.sources.lock().capture(path, reader)
    }
}
