//! What a report needs from a back end.

use std::sync::Arc;

use wavebreak_driver::{Allocation, Stack};
use wavebreak_isa::{
    FaultCause, Instruction, MAX_INSTRUCTION_BYTES, MemoryFault, Target, WaveSize, decode,
};
use wavebreak_kfd::save_area::trap;
use wavebreak_symbols::lanes::LaneMask;
use wavebreak_symbols::location::AddressSpace;

use crate::backend::{Fault, LoadedCode, Thread, Wave};
use crate::data::Signal;

/// Of a virtual address.
pub(crate) const ADDRESS_BITS: u32 = 48;

/// The host's side of a process that uses a GPU.
pub trait HostProcess {
    fn is_alive(&self) -> bool;
    /// The text of `/proc/PID/maps`.
    fn memory_map(&self) -> Arc<str>;
    fn read_word(&self, address: u64) -> Option<[u8; 8]>;
    /// An object that stays loaded should keep its bytes' `Arc`, or it is read again.
    fn gpu_code(&self) -> Vec<LoadedCode>;
    /// The live allocations, and the freed ones that hold `address`, the nearest first.
    fn allocations_around(&self, address: u64) -> Vec<Allocation>;
}

pub trait StoppedWave {
    fn thread(&self) -> &dyn Thread;
    fn target(&self) -> Target;
    /// None once it has ended.
    fn process(&self) -> Option<Arc<dyn HostProcess>>;
    fn setting(&self) -> Setting;
    fn failure(&self) -> Option<Failure>;
    /// As AMD's debug agent names it. None for a wave that was only interrupted.
    fn stop_reason(&self) -> Option<String>;
    fn is_at_barrier(&self) -> bool;

    /// Whether another GPU can reach an address, if that is known.
    fn is_mapped_elsewhere(&self, _address: u64) -> bool {
        false
    }

    /// The lanes that have a work-item, whether or not they are active.
    fn used_lanes(&self) -> LaneMask {
        let count = placed(self.thread()).map_or(LaneMask::BITS, |wave| wave.used_lanes() as u32);
        !LaneMask::MAX.unbounded_shl(count)
    }
}

/// Where a wave runs, and what its launch gave it.
pub struct Setting {
    /// Such as `1 (gfx90a)`.
    pub agent: String,
    /// Of LDS, for its work-group.
    pub shared_bytes: u32,
    /// For each work-item.
    pub stack_bytes: u32,
    pub launched_by: Option<Stack>,
}

#[derive(Clone)]
pub struct Failure {
    pub cause: Cause,
    /// Those whose own access faults, or else the active ones. Empty if it is not known which.
    pub lanes: LaneMask,
    pub culprit: Culprit,
}

/// The instruction that failed. A real GPU may run on a little before it stops.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Culprit {
    AtPc,
    /// The one just before the PC.
    Previous(u64),
    /// Others have run since, so the wave cannot be shown as it was then.
    Earlier(u64),
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Cause {
    /// Its address is that of the lowest of the lanes.
    Memory(MemoryFault),
    /// Only the page is known, if even that.
    MemoryViolation {
        page: Option<u64>,
    },
    /// `s_trap`, with its number.
    Trap(u8),
    IllegalInstruction,
    /// An arithmetic one that the kernel has enabled, as AMD names it.
    Exception(String),
    /// The fault is the software GPU's, for this reason.
    Unimplemented(String),
}

/// With the signal that ROCgdb gives it.
impl From<Cause> for Fault {
    fn from(cause: Cause) -> Self {
        let address = if let Cause::Memory(fault) = cause { Some(fault.address) } else { None };
        let (signal, cause) = match cause {
            Cause::Memory(fault)
                if fault.address >> ADDRESS_BITS != 0 || fault.cause == FaultCause::Misaligned =>
            {
                (Signal::BUS, fault.to_string())
            }
            Cause::Memory(fault) => (Signal::SEGMENTATION, fault.to_string()),
            Cause::MemoryViolation { page } => {
                let page = page.map_or(String::new(), |page| {
                    format!("; the driver names the page at {page:#x}")
                });
                (Signal::SEGMENTATION, format!("a bad access{page}"))
            }
            Cause::Trap(number) => {
                let signal = if number == trap::ABORT { Signal::ABORT } else { Signal::TRAP };
                (signal, format!("trap {number}"))
            }
            Cause::IllegalInstruction => (Signal::ILLEGAL, "illegal instruction".into()),
            Cause::Exception(name) => (Signal::ARITHMETIC, format!("the GPU raised {name}")),
            Cause::Unimplemented(reason) => (Signal::ILLEGAL, reason),
        };
        Self { signal, cause, address }
    }
}

/// A thread's place in its dispatch, if that is known.
pub(super) fn placed(thread: &dyn Thread) -> Option<Wave> {
    thread.wave().filter(Wave::is_placed)
}

/// The instruction at an address in a wave's memory.
pub(crate) fn instruction_at(
    thread: &dyn Thread,
    target: Target,
    address: u64,
) -> Option<Instruction> {
    let dword = |offset: usize| {
        let (mut bytes, at) = ([0; 4], address.wrapping_add(offset as u64));
        thread.read(AddressSpace::DEFAULT, at, 0, &mut bytes).then_some(bytes)
    };
    let bytes: Vec<_> = (0..MAX_INSTRUCTION_BYTES).step_by(4).map_while(dword).flatten().collect();
    let size = if thread.wave()?.size == 32 { WaveSize::W32 } else { WaveSize::W64 };
    decode(target, size, &bytes).ok()
}
