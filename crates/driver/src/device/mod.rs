//! The virtual driver proper: what Linux's amdkfd keeps and does for one process.

mod backing;
mod debug;
mod drm;
mod events;
mod ioctl;
mod memory;
mod model;
mod probe;
mod queues;
mod sharing;

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::sync::Arc;
use std::time::Instant;

use backing::Backing;
pub use backing::{FIXED_SIZE, FileId, FixedPart, check_file_size, unshrinkable_file};
pub use debug::Debugger;
use debug::RuntimeWait;
use events::Events;
use memory::Memory;
pub use model::{Model, gpu_node, render_node};
use nix::errno::Errno;
use nix::unistd::Pid;
use parking_lot::Mutex;
use queues::Queues;
use sharing::Exports;
use wavebreak_gpu::Gpu;

use crate::intercept::Call;
use crate::{Event, Inventory, Problem, Process};

/// What the processes of a job share.
pub struct Machine {
    pub gpu: Arc<Gpu>,
    pub model: Model,
    pub inventory: Arc<Inventory>,
    pub on_event: Box<dyn Fn(Event) + Send + Sync>,
    pub backing: Backing,
    exports: Mutex<Exports>,
}

impl Machine {
    pub fn new(
        gpu: Arc<Gpu>,
        large_bar: bool,
        inventory: Arc<Inventory>,
        on_event: Box<dyn Fn(Event) + Send + Sync>,
    ) -> io::Result<Self> {
        let (model, backing) =
            (Model::new(gpu.target(), gpu.devices(), large_bar), Backing::new()?);
        Ok(Self { gpu, model, inventory, on_event, backing, exports: Mutex::default() })
    }

    pub fn announce(&self, event: Event) {
        (self.on_event)(event);
    }

    pub fn report(&self, problem: Problem) {
        self.announce(Event::Problem(problem));
    }
}

/// The GPUs as one process has them open. Dropping it stops that process's queues.
pub struct Device {
    machine: Arc<Machine>,
    process: Arc<Process>,
    queues: Queues,
    events: Arc<Events>,
    fixed_part: Arc<FixedPart>,
    memory: Memory,
    objects: drm::Objects,
    runtime_wait: RuntimeWait,
    /// Those that must wait for a debugger, each with when it is handed back.
    held_calls: Vec<(Call, Instant)>,
    /// As the runtime does for a moment before it writes a core.
    has_debugged_itself: bool,
    /// Problems already reported, so that a retrying program cannot flood its user.
    reported: HashSet<(u8, &'static str)>,
}

impl Device {
    pub fn new(pid: Pid, machine: Arc<Machine>) -> io::Result<Self> {
        let fixed_part = Arc::new(FixedPart::new()?);
        let process = Arc::new(Process::new(pid, fixed_part.clone())?);
        let events = Arc::new(Events::new(process.space().clone()));
        let queues =
            Queues::new(machine.clone(), process.clone(), events.clone(), fixed_part.clone());
        let memory = Memory::new(machine.clone(), fixed_part.clone(), process.space().clone());
        machine.inventory.add(process.clone());
        let (objects, runtime_wait, held_calls, reported) = Default::default();
        Ok(Self {
            machine,
            process,
            queues,
            events,
            fixed_part,
            memory,
            objects,
            runtime_wait,
            held_calls,
            has_debugged_itself: false,
            reported,
        })
    }

    pub fn process(&self) -> &Process {
        &self.process
    }

    /// Ends the held calls whose time has come, and returns when the next one's will.
    pub fn end_due_calls(&mut self) -> Option<Instant> {
        let due = self.held_calls.extract_if(.., |(_, due)| *due <= Instant::now());
        due.for_each(|(call, _)| call.finish(Err(Errno::EINTR)));
        self.held_calls.iter().map(|(_, due)| *due).chain(self.events.end_due_waits()).min()
    }

    pub fn events(&self) -> &Events {
        &self.events
    }

    /// What the process gets for `/dev/kfd`.
    pub fn file(&self) -> &File {
        self.fixed_part.file()
    }

    /// The text of `/proc/self/maps` with GPU memory under the render node's name, which is how the
    /// runtime finds what to put into a core. None for a process that has shown no such interest.
    pub fn renamed_memory_map(&self) -> Option<Vec<u8>> {
        let path =
            self.has_debugged_itself.then(|| format!("/proc/{}/maps", self.process.pid()))?;
        let rename = |line: &[u8]| match line.strip_suffix(backing::NAME_IN_MAPS) {
            Some(start) => [start, b"/dev/dri/", model::render_node(0).as_bytes(), b"\n"].concat(),
            None => line.into(),
        };
        Some(
            std::fs::read(path)
                .ok()?
                .split_inclusive(|byte| *byte == b'\n')
                .flat_map(rename)
                .collect(),
        )
    }

    pub fn file_id(&self) -> FileId {
        self.fixed_part.id()
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        self.machine.inventory.announce_teardown();
        self.queues.destroy_all();
        self.machine.inventory.remove(&self.process);
        self.machine.exports.lock().sweep();
    }
}
