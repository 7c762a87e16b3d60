//! What the driver has learnt about the program, for those who watch the GPU.

mod activity;
mod code_objects;
mod enqueues;
mod process;
mod selection;
mod sources;
mod waits;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub use self::process::RUNTIME_KERNEL_PREFIX;
pub use activity::{Allocation, Stack};
pub use code_objects::LoadedObject;
use parking_lot::Mutex;
pub use process::{Process, QueueRecord};
pub use selection::{NamePattern, Selection, Selector};
use sources::Sources;
pub use sources::has_extension;
pub use waits::HostWait;
use wavebreak_gpu::SpaceId;

use crate::remote::Remote;

/// Made before the GPU, so that the GPU's observer can hold it. Any thread may ask it anything.
#[derive(Default)]
pub struct Inventory {
    processes: Mutex<Vec<Arc<Process>>>,
    sources: Mutex<Sources>,
    program_dispatches: AtomicU64,
    before_teardown: Option<Box<dyn Fn() + Send + Sync>>,
}

impl Inventory {
    /// `hook` is called on the driver's thread when a process has ended. The process's waves,
    /// queues and GPU memory last until it returns.
    pub fn with_teardown_hook(hook: impl Fn() + Send + Sync + 'static) -> Self {
        Self { before_teardown: Some(Box::new(hook)), ..Self::default() }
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

    pub(crate) fn add(&self, process: Arc<Process>) {
        self.processes.lock().push(process);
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
