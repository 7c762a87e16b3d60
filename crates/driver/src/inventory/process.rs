//! One process that uses the GPU.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use bytemuck::Pod;
use nix::errno::Errno;
use nix::unistd::Pid;
use parking_lot::{Mutex, MutexGuard};
use wavebreak_gpu::{AddressSpace, Launch, SaveArea};
use wavebreak_kfd::debug::RuntimeInfo;

use super::activity::Activity;
use super::code_objects::CodeObjects;
use super::regions::Callers;
use super::{Allocation, HostWait, LoadedObject, Stack};
use crate::device::FixedPart;
use crate::remote::Remote;

/// How HIP and OpenCL name the kernels with which they copy and fill.
pub const RUNTIME_KERNEL_PREFIX: &str = "__amd_rocclr_";

/// A queue as the program asked for it.
#[derive(Clone, Copy, Debug)]
pub struct QueueRecord {
    pub id: wavebreak_gpu::QueueId,
    /// The index of the GPU that it is on.
    pub gpu: u8,
    pub number_in_process: u32,
    pub is_dma: bool,
    pub ring_address: u64,
    pub ring_size: u32,
    pub read_pointer_address: u64,
    pub write_pointer_address: u64,
    pub save_area: SaveArea,
}

/// A look of the host's at a signal, or with the address zero, perhaps at any.
pub struct Sighting {
    pub signal: u64,
    /// Each queue had at least the packets before this position by then.
    pub submitted: Vec<(wavebreak_gpu::QueueId, u64)>,
}

pub struct Process {
    pid: Pid,
    space: Arc<AddressSpace>,
    /// `/proc/PID/mem`, which stays tied to the program that was running when it was opened.
    image: File,
    fixed_part: Arc<FixedPart>,
    activity: Mutex<Activity>,
    runtime: Mutex<RuntimeInfo>,
    has_debugger: AtomicBool,
    code_loads: AtomicU64,
    code_objects: Mutex<CodeObjects>,
    /// The text of `/proc/PID/maps` as it was last read, and the count of code loads then.
    memory_map: Mutex<(Arc<str>, u64)>,
    sightings: Mutex<(HashSet<u64>, Vec<Sighting>)>,
    pub(super) callers: Mutex<Callers>,
    /// The code whose variables the checkers have been told of.
    pub(super) checked_code: Mutex<Arc<[Arc<LoadedObject>]>>,
    pub(crate) queues: Mutex<Vec<QueueRecord>>,
}

impl Process {
    pub(crate) fn new(pid: Pid, fixed_part: Arc<FixedPart>) -> io::Result<Self> {
        Ok(Self {
            pid,
            space: AddressSpace::new(pid.as_raw()),
            image: File::open(format!("/proc/{pid}/mem"))?,
            fixed_part,
            activity: Mutex::default(),
            runtime: Mutex::default(),
            has_debugger: AtomicBool::default(),
            code_loads: AtomicU64::default(),
            code_objects: Mutex::default(),
            memory_map: Mutex::default(),
            sightings: Mutex::default(),
            callers: Mutex::default(),
            checked_code: Mutex::default(),
            queues: Mutex::default(),
        })
    }

    pub fn pid(&self) -> i32 {
        self.pid.as_raw()
    }

    pub fn space(&self) -> &Arc<AddressSpace> {
        &self.space
    }

    /// False from the moment that the process exits, or replaces its program. Its waves may run a
    /// little longer, and fault on memory that has gone with it.
    pub fn is_alive(&self) -> bool {
        // Address zero gives an error while the memory exists, and end of file afterwards.
        !matches!(self.image.read_at(&mut [0], 0), Ok(0))
    }

    /// Reads the host's memory, whatever its protection.
    pub fn read_host<T: Pod>(&self, address: u64) -> Option<T> {
        let mut value = T::zeroed();
        self.image.read_exact_at(bytemuck::bytes_of_mut(&mut value), address).ok()?;
        Some(value)
    }

    /// Costs one small read, and gives the same `Arc`, when nothing has changed. An object that
    /// stays loaded keeps its `Arc`. One that is unloaded may be listed until the next load.
    pub fn code_objects(&self) -> Arc<[Arc<LoadedObject>]> {
        let RuntimeInfo { r_debug, state: RuntimeInfo::ENABLED, .. } = self.runtime() else {
            return Arc::default();
        };
        let loads = self.code_loads.load(Ordering::Acquire);
        self.code_objects.lock().get(Remote(self.pid), r_debug, loads)
    }

    /// For the probe, which tells of each change before the program can free a new object's file.
    pub(crate) fn read_code_objects(&self) {
        self.code_objects.lock().note_change();
        self.code_objects();
    }

    /// The object that a GPU address would lie in: the last one loaded at or below it.
    pub fn code_object_below(&self, address: u64) -> Option<Arc<LoadedObject>> {
        let objects = self.code_objects();
        let below = objects.iter().filter(|object| object.load_bias <= address);
        below.max_by_key(|object| object.load_bias).cloned()
    }

    /// The mangled name of a dispatch's kernel, unless it is one of the runtimes' own. ROCr's are
    /// in no code object.
    pub fn program_kernel(&self, kernel_object: u64) -> Option<String> {
        let object = self.code_object_below(kernel_object)?;
        let name = object.kernel_name(kernel_object)?;
        (!name.starts_with(RUNTIME_KERNEL_PREFIX)).then(|| name.into())
    }

    /// The live allocations, and the freed ones that hold `address`, the nearest first. The
    /// runtime's own buffers are among them, and only their stacks tell them apart.
    pub fn allocations_around(&self, address: u64) -> Vec<Allocation> {
        self.activity().allocations.around(address)
    }

    /// The host's first look at each signal since the last call, oldest first, while allocations
    /// are guarded.
    pub fn take_sightings(&self) -> Vec<Sighting> {
        let _activity = self.activity();
        std::mem::take(&mut *self.sightings.lock()).1
    }

    pub fn queues(&self) -> Vec<QueueRecord> {
        self.queues.lock().clone()
    }

    /// The host stack that put a packet into a queue.
    pub fn launch_stack(&self, queue_address: u64, packet_index: u64) -> Option<Stack> {
        self.activity().launch_stack(queue_address, packet_index).cloned()
    }

    /// The threads that are waiting for a signal, or were when the process ended.
    pub fn waits(&self) -> Vec<HostWait> {
        self.activity().waits.current(|address| self.space.load_u64(address).ok())
    }

    /// The text of `/proc/PID/maps`. Once the process has ended, it is that of when it last made a
    /// queue, or launched newly loaded code.
    pub fn memory_map(&self) -> Arc<str> {
        let loads = self.code_loads.load(Ordering::Acquire);
        let text = fs::read(format!("/proc/{}/maps", self.pid)).ok().filter(|_| self.is_alive());
        let mut kept = self.memory_map.lock();
        if let Some(text) = text {
            *kept = (String::from_utf8_lossy(&text).into(), loads);
        }
        kept.0.clone()
    }

    /// Reads what explains a dispatch while the process is there to be read, as Ctrl-C ends it at
    /// once. Returns whether the kernel is the program's own.
    pub(crate) fn launching(&self, launch: &Launch) -> bool {
        let Some(kernel) = self.program_kernel(launch.kernel_object) else {
            // A program that does without ROCr has no kernels but its own, and lists none.
            return self.runtime().state != RuntimeInfo::ENABLED;
        };
        self.activity().launching(&kernel, launch.queue_address, launch.packet_index);
        if self.memory_map.lock().1 != self.code_loads.load(Ordering::Acquire) {
            self.memory_map();
        }
        true
    }

    pub(crate) fn activity(&self) -> MutexGuard<'_, Activity> {
        let mut activity = self.activity.lock();
        let ring = self.fixed_part.probe_ring();
        // A thread that has looked at a signal goes on as soon as its record is taken.
        let submitted = (ring.is_guarding() && !ring.is_empty()).then(|| self.submitted());
        ring.drain().for_each(|record| activity.add(record));
        let (known, sightings) = &mut *self.sightings.lock();
        for signal in activity.seen_signals.drain(..).filter(|&signal| known.insert(signal)) {
            sightings.push(Sighting { signal, submitted: submitted.clone().unwrap_or_default() });
        }
        activity
    }

    fn submitted(&self) -> Vec<(wavebreak_gpu::QueueId, u64)> {
        // An AQL doorbell holds the last packet's index, and an SDMA doorbell a count of bytes.
        let position = |queue: &QueueRecord| {
            let doorbell = self.fixed_part.doorbell(queue.number_in_process as usize)?;
            Some((queue.id, doorbell.saturating_add((!queue.is_dma).into())))
        };
        self.queues.lock().iter().filter_map(position).collect()
    }

    pub(super) fn start_guarding(&self) {
        self.activity().allocations.follow_changes();
        *self.checked_code.lock() = Arc::default();
        self.fixed_part.probe_ring().start_guarding();
    }

    pub(crate) fn has_thread(&self, thread: Pid) -> bool {
        // SAFETY: the call takes no pointer, and signal 0 is not sent.
        let result =
            unsafe { libc::syscall(libc::SYS_tgkill, self.pid.as_raw(), thread.as_raw(), 0) };
        Errno::result(result) != Err(Errno::ESRCH)
    }

    /// Whether another process debugs it through the driver.
    pub fn has_debugger(&self) -> bool {
        self.has_debugger.load(Ordering::Relaxed)
    }

    pub(crate) fn set_has_debugger(&self, has_debugger: bool) {
        self.has_debugger.store(has_debugger, Ordering::Relaxed);
    }

    pub(crate) fn runtime(&self) -> RuntimeInfo {
        *self.runtime.lock()
    }

    pub(crate) fn set_runtime(&self, runtime: RuntimeInfo) {
        *self.runtime.lock() = runtime;
        self.code_loaded();
    }

    pub(crate) fn code_loaded(&self) {
        self.code_loads.fetch_add(1, Ordering::Release);
    }
}
