//! What a report needs from a back end.

use std::sync::Arc;

use wavebreak_driver::{Allocation, Stack};
use wavebreak_isa::{Instruction, MAX_INSTRUCTION_BYTES, MemoryFault, Target, WaveSize, decode};
use wavebreak_symbols::lanes::LaneMask;
use wavebreak_symbols::location::AddressSpace;

use crate::backend::{LoadedCode, Thread};

/// The host's side of a process that uses a GPU.
pub trait HostProcess {
    fn pid(&self) -> i32;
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

    /// The lanes that have a work-item, whether or not they are active.
    fn used_lanes(&self) -> LaneMask {
        let count = self.thread().wave().map_or(LaneMask::BITS, |wave| wave.used_lanes() as u32);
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
    /// One that the kernel has enabled, or a fault of the GPU itself, as AMD names it.
    Exception(String),
    /// The fault is the software GPU's, for this reason.
    Unimplemented(String),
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
