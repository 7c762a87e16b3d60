//! All that is particular to AMD GPUs: registers, address spaces, the compilers' dialects, and what
//! must be recovered from machine code because the DWARF lacks it.

mod code;
mod dialect;
mod extensions;
mod lds;
mod returns;
mod unwind;

use wavebreak_isa::WaveSize;

pub use self::code::{Code, Kernel};
pub(crate) use self::dialect::dialect;
pub(crate) use self::extensions::read_extension;
pub use self::returns::return_location;
pub use self::unwind::{CallerRules, FrameState};
use crate::location::Register;

/// Address spaces by their DWARF numbers. The default one is generic: a global address, or one in
/// the aperture of LDS or of private memory.
pub mod space {
    use crate::location::AddressSpace;

    pub const LOCAL: AddressSpace = AddressSpace(3);
    pub const PRIVATE_LANE: AddressSpace = AddressSpace(5);
    /// The private memory of all a wave's lanes, interleaved.
    pub const PRIVATE_WAVE: AddressSpace = AddressSpace(6);

    /// Generic and global addresses are both in the default space.
    pub(crate) fn from_dwarf(number: u64) -> AddressSpace {
        match number {
            0 | 1 => AddressSpace::DEFAULT,
            _ => AddressSpace(number.min(u8::MAX.into()) as u8),
        }
    }

    pub fn pointer_size(space: AddressSpace) -> u64 {
        if space == AddressSpace::DEFAULT { 8 } else { 4 }
    }

    const NAMES: [(&str, AddressSpace); 5] = [
        ("global", AddressSpace::DEFAULT),
        ("generic", AddressSpace::DEFAULT),
        ("local", LOCAL),
        ("private_lane", PRIVATE_LANE),
        ("private_wave", PRIVATE_WAVE),
    ];

    /// What ROCgdb writes before the `#` of an address.
    pub fn name(space: AddressSpace) -> Option<&'static str> {
        let found = NAMES.iter().find(|(_, known)| *known == space);
        found.filter(|_| space != AddressSpace::DEFAULT).map(|(name, _)| *name)
    }

    pub fn named(name: &str) -> Option<AddressSpace> {
        NAMES.iter().find(|(known, _)| *known == name).map(|(_, space)| *space)
    }
}

/// A dword of a wave's registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum WaveRegister {
    /// Numbered as in [`wavebreak_isa::sreg`].
    Scalar(u8),
    Vector(u8),
    Accumulator(u8),
}

/// The calling convention's stack pointer.
pub const STACK_POINTER: WaveRegister = WaveRegister::Scalar(32);

pub const FRAME_POINTER: WaveRegister = WaveRegister::Scalar(33);

/// DWARF has no numbers for the scalar registers past s105, so they continue that range.
const HIGH_SCALARS: u16 = 1024;
const LOW_SCALARS: u16 = 32;
const WAVE32_VECTORS: u16 = 1536;
const WAVE32_ACCUMULATORS: u16 = 2048;
const WAVE64_VECTORS: u16 = 2560;
const WAVE64_ACCUMULATORS: u16 = 3072;

/// The bytes that each lane has of a register that holds a value for every lane.
pub(crate) fn lane_size(register: Register) -> Option<u64> {
    WaveRegister::from_dwarf(register)
        .filter(|found| !matches!(found, WaveRegister::Scalar(_)))
        .and(Some(4))
}

impl WaveRegister {
    pub fn from_dwarf(Register(number): Register) -> Option<Self> {
        let within = |first: u16| u8::try_from(number.checked_sub(first)?).ok();
        let vector = || within(WAVE32_VECTORS).or(within(WAVE64_VECTORS));
        let accumulator = || within(WAVE32_ACCUMULATORS).or(within(WAVE64_ACCUMULATORS));
        let low = within(LOW_SCALARS).filter(|n| *n < 64);
        let scalar = low.or(within(HIGH_SCALARS).filter(|n| (64..128).contains(n)));
        (scalar.map(Self::Scalar))
            .or_else(|| vector().map(Self::Vector))
            .or_else(|| accumulator().map(Self::Accumulator))
    }

    /// The numbers of wide waves serve for all, as [`Self::from_dwarf`] reads both.
    pub fn to_dwarf(self) -> Register {
        self.to_dwarf_in(WaveSize::W64)
    }

    pub fn to_dwarf_in(self, size: WaveSize) -> Register {
        Register(match self {
            Self::Vector(n) if size == WaveSize::W32 => WAVE32_VECTORS + u16::from(n),
            Self::Accumulator(n) if size == WaveSize::W32 => WAVE32_ACCUMULATORS + u16::from(n),
            Self::Scalar(n @ ..64) => LOW_SCALARS + u16::from(n),
            Self::Scalar(n) => HIGH_SCALARS + u16::from(n),
            Self::Vector(n) => WAVE64_VECTORS + u16::from(n),
            Self::Accumulator(n) => WAVE64_ACCUMULATORS + u16::from(n),
        })
    }
}
