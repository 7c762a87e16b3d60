//! What the debugger needs from whatever runs the program: threads, registers, memory and run
//! control. Nothing here knows of source code.

mod core;
pub mod devices;
pub mod hardware;
mod host;
mod program;
mod software;
mod timeline;
mod watch;

use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::Sender;

pub use wavebreak_gpu::{Departure, NonFinite};
use wavebreak_isa::Target;
use wavebreak_symbols::lanes::{LaneMask, PerLane, lanes_of};
use wavebreak_symbols::location::{AddressSpace, Register};

pub use self::core::{CoreFile, CoreSearch, Dump, Highlight};
pub use self::hardware::HardwareGpu;
pub use self::host::Escort;
use self::program::building_notice;
pub use self::program::{Call, CallFailure, Contents, HostControl, HostIdentity, Invocation};
pub use self::software::{SoftwareGpu, SoftwareWave};
pub use self::timeline::{
    Deed, Finding, Footprint, HitTest, LastAccess, Lookout, OtherAccess, Search, Sought, Timeline,
    Trail,
};
pub use self::watch::{Access, Memory, Touch, Watched};
use crate::data::Signal;
use crate::error::Result;

/// Names a thread for as long as the program runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ThreadKey(pub u128);

/// Names the memory that a set of threads shares, and so the code loaded in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ProcessKey(pub u32);

impl ThreadKey {
    /// Host threads come before all waves.
    pub fn host(serial: u32) -> Self {
        Self(serial.into())
    }

    /// Waves are in the order of their dispatches, which count from 1, and then of their grids.
    pub fn wave(dispatch: u64, group: u64, index_in_group: u32) -> Self {
        Self(u128::from(dispatch) << 72 | u128::from(group) << 8 | u128::from(index_in_group))
    }

    pub fn is_host(self) -> bool {
        self.0 <= u32::MAX.into()
    }
}

impl ProcessKey {
    const HOST: u32 = 1 << 31;

    /// A process has one key for its host side, and another for its GPU side.
    pub const fn host(serial: u32) -> Self {
        Self(Self::HOST | serial)
    }

    /// For a back end that numbers both sides alike.
    fn gpu_side(self) -> Self {
        Self(self.0 & !Self::HOST)
    }

    pub fn is_host(self) -> bool {
        self.0 & Self::HOST != 0
    }
}

pub trait Backend: Send + Sync {
    /// The program's own file.
    fn program(&self) -> &Path;
    fn target(&self) -> Target;

    /// Whether it sees every launch and every read, and steps a wave at no great cost.
    fn is_software(&self) -> bool {
        false
    }

    fn precise_memory(&self) -> PreciseMemory {
        PreciseMemory { is_wanted: true, is_enabled: true }
    }

    /// Only a real GPU gains anything without it.
    fn set_precise_memory(&self, _is_wanted: bool) {}

    /// Starts the program afresh and gives its process id. The GPU stays halted until resumed.
    /// A function that is being called in it is abandoned once `is_interrupted` is set.
    fn start(
        &self,
        invocation: &Invocation,
        reports: Sender<Report>,
        is_interrupted: Arc<AtomicBool>,
    ) -> Result<u32>;
    /// Ends the program and its descendants. No report is sent after this returns.
    fn kill(&self);

    /// As [`Backend::kill`], but removes the breakpoints and leaves the program to run on.
    fn detach(&self) -> Result<()> {
        Err(crate::Error::Undetachable)
    }

    /// Halts the GPU, which stays halted until [`Halted::resume`]. Any report about a thread that
    /// stopped has been sent by the time that this returns.
    fn halt(&self) -> Box<dyn Halted + '_>;
    /// Returns once every host thread has stopped.
    fn stop_host(&self);
    /// A thread that has reported something stays where it is until [`Halted::resume`].
    fn continue_host(&self);
    fn host(&self) -> &dyn HostControl;

    fn loaded_code(&self, process: ProcessKey) -> Vec<LoadedCode>;
    /// The source of a kernel that was built at run time, whose file no longer exists.
    fn built_source(&self, path: &Path, md5: Option<[u8; 16]>) -> Option<BuiltSource>;

    /// The program's dispatches that are running, without those of the runtimes' own kernels.
    fn launches(&self) -> Vec<Launch>;
    fn agents(&self) -> Vec<devices::Agent>;
    fn queues(&self) -> Vec<devices::Queue>;
    /// Oldest first. Not to be asked for while a [`Halted`] exists.
    fn dispatches(&self) -> Vec<devices::Dispatch>;

    /// Whether it heeds [`Breakpoints::catches_findings`].
    fn has_checkers(&self) -> bool {
        false
    }

    /// The oldest finding that the debugger has yet to act on.
    fn take_caught(&self) -> Option<Caught> {
        None
    }
}

pub trait Halted {
    /// Oldest first.
    fn threads(&self) -> Vec<ThreadKey>;
    /// Asking for a host thread that is running stops the host.
    fn thread(&self, key: ThreadKey) -> Option<Box<dyn Thread + '_>>;
    /// Runs one instruction of one thread, whatever breakpoint it is at. It will also pass the one that
    /// it comes to, which the caller must therefore check for.
    fn step(&mut self, key: ThreadKey) -> Stepped;
    /// Runs one wave alone and counts `instructions` down, until it touches watched memory or comes to
    /// a breakpoint that it has not been let past. [`Breakpoints::should_stop`] is not asked.
    fn run(&mut self, key: ThreadKey, instructions: &mut i64) -> Stepped;
    /// Lets a thread pass the breakpoint that it is at, or the program's own debug trap.
    fn pass_breakpoint(&mut self, key: ThreadKey);
    fn set_breakpoints(&mut self, breakpoints: Arc<dyn Breakpoints>);
    /// Lets the GPU and the host run.
    fn resume(self: Box<Self>);
    /// Lets one host thread run, and nothing else.
    fn resume_only(self: Box<Self>, key: ThreadKey);
    /// Keeps a wave's fault from the program. The wave will try the instruction again.
    fn drop_fault(&mut self, key: ThreadKey);

    fn timeline(&mut self) -> Result<&mut dyn Timeline> {
        Err(crate::Error::NeedsSoftwareGpu("History"))
    }

    fn is_in_past(&self) -> bool {
        false
    }

    /// The user is about to be shown a thread that has stopped.
    fn note_stop(&mut self, _key: ThreadKey) {}

    /// All that a core needs of the process that a thread is in. Nothing may run until it is written.
    fn dump(&mut self, key: ThreadKey) -> Result<Dump>;

    /// Changes memory as one lane of a thread sees it. False if any of it cannot be written.
    fn write(
        &mut self,
        key: ThreadKey,
        space: AddressSpace,
        address: u64,
        lane: usize,
        bytes: &[u8],
    ) -> bool;
    /// Changes what [`Thread::register`] gives for one lane. False if that cannot be changed.
    fn set_register(&mut self, key: ThreadKey, register: Register, lane: usize, value: u64)
    -> bool;
}

/// A thread that is not running: a wave, or a host thread with its one lane.
pub trait Thread {
    fn key(&self) -> ThreadKey;
    fn process(&self) -> ProcessKey;
    fn pc(&self) -> u64;
    fn active_lanes(&self) -> LaneMask;
    /// The instruction that made a lane inactive, if that is known.
    fn left_off(&self, _lane: usize) -> Option<Departure> {
        None
    }
    /// What its next instruction will make, if the back end can try that out.
    fn non_finite(&self) -> NonFinite {
        NonFinite::default()
    }
    fn register(&self, register: Register) -> Option<PerLane>;
    fn wave(&self) -> Option<Wave>;

    fn host(&self) -> Option<HostIdentity> {
        None
    }

    /// Where it keeps the thread-local variables of the file that is loaded with this bias.
    fn thread_local_block(&self, _load_bias: u64) -> Option<u64> {
        None
    }

    /// Gives the thread as the function left it. The real one is put back as it was.
    fn call(&self, _call: Call) -> std::result::Result<Box<dyn Thread + '_>, CallFailure> {
        Err(CallFailure::Impossible)
    }

    /// Where a space appears in the default one.
    fn aperture(&self, space: AddressSpace) -> Option<u64>;
    fn read(&self, space: AddressSpace, address: u64, lane: usize, out: &mut [u8]) -> bool;

    /// Reads up to eight bytes in each of `lanes`. Bits above those may be set. Also gives the
    /// lanes for which that failed.
    fn gather(
        &self,
        space: AddressSpace,
        at: &PerLane,
        size: usize,
        lanes: LaneMask,
    ) -> (PerLane, LaneMask) {
        gather_by_lane(self, space, at, size, lanes)
    }
}

fn gather_by_lane(
    thread: &(impl Thread + ?Sized),
    space: AddressSpace,
    at: &PerLane,
    size: usize,
    lanes: LaneMask,
) -> (PerLane, LaneMask) {
    let (mut values, mut failed) = (Box::new([0; 64]), 0);
    for lane in lanes_of(lanes) {
        let mut bytes = [0; 8];
        failed |=
            LaneMask::from(!thread.read(space, at.get(lane), lane, &mut bytes[..size])) << lane;
        values[lane] = u64::from_le_bytes(bytes);
    }
    (PerLane::Varying(values), failed)
}

/// Decides at the back end's own speed, on any thread, which hits are worth a stop.
pub trait Breakpoints: Send + Sync {
    fn addresses(&self, process: ProcessKey) -> Vec<u64>;
    fn is_at(&self, process: ProcessKey, pc: u64) -> bool;
    /// Whether a hit is one to ask [`Breakpoints::should_stop`] about. It counts nothing.
    fn concerns(&self, thread: &dyn Thread) -> bool;
    /// To be asked once for each hit.
    fn should_stop(&self, thread: &dyn Thread) -> bool;
    /// Whether to send [`Report::Launched`] for a launch of this number.
    fn awaits_launch(&self, number: u64) -> bool;
    fn watched(&self) -> &[Watched];
    /// To be followed by [`Report::Watched`].
    fn touched(&self, touch: Touch);
    /// Whether to run the checkers. Each new finding is followed by [`Report::Watched`].
    fn catches_findings(&self) -> bool;
    /// Whether there is a breakpoint wherever [`Thread::non_finite`] finds any lanes.
    fn catches_non_finite(&self) -> bool;

    /// Whether a thread is at such a breakpoint.
    fn is_caught(&self, thread: &dyn Thread) -> bool {
        self.catches_non_finite() && thread.non_finite() != NonFinite::default()
    }
}

/// A finding that has just been made.
pub struct Caught {
    /// None for a copy by the DMA engine.
    pub thread: Option<ThreadKey>,
    pub lanes: LaneMask,
    pub finding: wavebreak_report::Finding,
    /// For a race.
    pub other: Option<OtherAccess>,
}

#[derive(Clone, Copy, Debug)]
pub struct Launch {
    pub dispatch: u64,
    /// Counts the launches of its kernel from 1, if the back end sees them all.
    pub number: Option<u64>,
    pub process: ProcessKey,
    pub entry: u64,
}

#[derive(Debug)]
pub enum Report {
    /// The GPU has halted before running code that it had not run before.
    CodeLoaded(ProcessKey),
    /// The GPU has halted before the first wave of a launch.
    Launched,
    /// What [`Breakpoints::touched`] was told of has halted.
    Watched,
    /// The GPU has halted because [`Breakpoints::should_stop`] said so.
    Breakpoint {
        thread: ThreadKey,
        pc: u64,
    },
    /// The GPU has halted, with the thread before the instruction. Resuming delivers the fault.
    Fault {
        thread: ThreadKey,
        fault: Fault,
    },
    /// A host thread is about to receive a signal that is to stop the program.
    Signal {
        thread: ThreadKey,
        signal: Signal,
        /// Whether it is a `SIGINT` from elsewhere, meant for the debugger rather than this thread.
        is_interruption: bool,
    },
    /// The past could not be repeated, so the GPU is in the present.
    Stranded(crate::Error),
    Notice(String),
    Ended {
        status: ExitStatus,
        ran_kernels: bool,
    },
    /// Only ends a wait for the next report.
    Wake,
}

#[derive(Debug)]
pub struct Fault {
    pub signal: Signal,
    pub cause: String,
    /// The memory that could not be reached.
    pub address: Option<u64>,
}

#[derive(Debug)]
pub enum Stepped {
    Moved,
    AtBreakpoint,
    /// It cannot go on until the rest of its work-group reaches the barrier.
    AtBarrier,
    /// It has moved, and is waiting for something that is outside it.
    Sleeping,
    /// It needs the rest to run: a wave with a fault to deliver, or a host thread, which reports a
    /// breakpoint once it has moved.
    Blocked,
    Ended,
    Faulted(Fault),
}

#[derive(Clone)]
pub struct LoadedCode {
    /// A path, or the URI of a code object.
    pub name: String,
    pub contents: Contents,
    pub load_bias: u64,
}

pub struct BuiltSource {
    pub text: Arc<[u8]>,
    /// The file that the program read the text from.
    pub original: Option<PathBuf>,
}

/// Whether a wave stops at the very access that faults or is watched.
#[derive(Clone, Copy, Debug)]
pub struct PreciseMemory {
    pub is_wanted: bool,
    pub is_enabled: bool,
}

/// Where a wave stands in its dispatch.
#[derive(Clone, Copy, Debug, Default)]
pub struct Wave {
    pub agent: u64,
    pub queue: u64,
    pub dispatch: u64,
    pub packet_address: u64,
    pub kernel_entry: u64,
    pub kernel_arguments: u64,
    /// In work-items.
    pub grid: [u32; 3],
    /// As the launch gave it; the last work-group of a grid may be smaller.
    pub full_group_size: [u32; 3],
    pub group: [u32; 3],
    pub index_in_group: u32,
    pub size: u32,
}

impl Wave {
    /// False for one that began on a real GPU before a debugger came, if that GPU keeps no record.
    /// Then only its queue and size are known, and which waves share its work-group.
    pub fn is_placed(&self) -> bool {
        self.grid != [0; 3]
    }

    pub fn group_size(&self) -> [u32; 3] {
        std::array::from_fn(|axis| {
            let full = self.full_group_size[axis];
            self.grid[axis]
                .saturating_sub(self.group[axis].saturating_mul(full))
                .clamp(1, full.max(1))
        })
    }

    /// How many of its lanes have a work-item.
    pub fn used_lanes(&self) -> usize {
        let items = self.group_size().into_iter().fold(1, u32::saturating_mul);
        let items = if self.is_placed() { items } else { self.size };
        items.saturating_sub(self.index_in_group * self.size).min(self.size) as usize
    }

    /// The coordinates in the work-group of each lane in turn.
    pub fn work_items(&self) -> impl Iterator<Item = [u32; 3]> + use<> {
        let ([width, height, _], first) = (self.group_size(), self.index_in_group * self.size);
        let start = [first % width, first / width % height, first / width / height];
        let next = move |&[x, y, z]: &[u32; 3]| match (x + 1 < width, y + 1 < height) {
            (true, _) => Some([x + 1, y, z]),
            (false, true) => Some([0, y + 1, z]),
            (false, false) => Some([0, 0, z + 1]),
        };
        std::iter::successors(Some(start), next).take(self.size as usize)
    }

    pub fn shares_group_with(&self, other: &Self) -> bool {
        (self.dispatch, self.group) == (other.dispatch, other.group)
    }
}
