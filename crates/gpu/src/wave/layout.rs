//! Where everything lies in a wave's register file.
//!
//! Scalars below 128 are numbered as [`wavebreak_isa::sreg`] numbers them.

use wavebreak_isa::{Family, Target, WaveSize, sreg};
use wavebreak_lanes::{Uniform, Vector};
use wavebreak_object::KernelDescriptor;

pub const SCC: u8 = 128;
pub const MODE: u8 = 129;
pub const STATUS: u8 = 130;
pub const TRAPSTS: u8 = 131;
/// A pair, for the families that keep FLAT_SCRATCH outside the SGPRs.
const FLAT_SCRATCH: u8 = 132;
/// A pair that holds a second EXEC, while an instruction runs in other lanes than the active ones.
pub const OTHER_EXEC: u8 = 134;
/// Pairs that live only within one instruction.
pub const SCALAR_TEMPORARIES: std::ops::Range<u8> = 136..200;
/// Not zero while the wave waits for waves of other groups.
pub const SYNC_TICKET: u8 = 200;

/// The offset and width of a wave's number in its group, in gfx12's `ttmp8`.
pub const WAVE_IN_GROUP: (u32, u32) = (25, 5);

pub const ZEROS: Vector = Vector(0);
pub const LANE_IDS: Vector = Vector(1);
/// Pairs that live only within one instruction.
pub const VECTOR_TEMPORARIES: std::ops::Range<u16> = 2..26;
pub const V0: Vector = Vector(VECTOR_TEMPORARIES.end);

/// A register that is not among the SGPRs, or not on every family.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HardwareRegister {
    Scc,
    Mode,
    Status,
    Trapsts,
    FlatScratchLow,
    FlatScratchHigh,
}

impl HardwareRegister {
    pub(super) fn scalar(self, layout: &Layout) -> u8 {
        match self {
            Self::Scc => SCC,
            Self::Mode => MODE,
            Self::Status => STATUS,
            Self::Trapsts => TRAPSTS,
            Self::FlatScratchLow => layout.flat_scratch(),
            Self::FlatScratchHigh => layout.flat_scratch() + 1,
        }
    }
}

/// Fields of MODE.
pub mod mode {
    /// Two bits for `f32`, then two for `f64` and `f16`. The first keeps denormal inputs, the
    /// second denormal results.
    pub const DENORMALS_SHIFT: u32 = 4;
    pub const DX10_CLAMP: u32 = 1 << 8;
    pub const IEEE: u32 = 1 << 9;
    /// A half or an eight-bit float that overflows becomes the greatest there is.
    pub const SATURATES_NARROW_FLOATS: u32 = 1 << 23;
    pub const INDEXED_REGISTERS: u32 = 1 << 27;
}

/// The size of a kernel's waves and of their register files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub target: Target,
    pub wave_size: WaveSize,
    /// Accumulation registers included.
    pub vectors: u16,
    pub first_accumulator: Option<u16>,
}

impl Layout {
    pub fn new(target: Target, descriptor: &KernelDescriptor) -> Self {
        Self {
            target,
            wave_size: descriptor.wave_size(target),
            vectors: descriptor.vector_registers(target) as u16,
            first_accumulator: descriptor.first_accumulator(target).map(|first| first as u16),
        }
    }

    /// Vector registers, then accumulation registers.
    pub fn register_counts(&self) -> [u16; 2] {
        let vectors = self.first_accumulator.map_or(self.vectors, |first| first.min(self.vectors));
        [vectors, self.vectors - vectors]
    }

    /// Registers `first..first + count`, if the kernel has them.
    pub fn vector(&self, first: usize, count: usize) -> Option<Vector> {
        (first.saturating_add(count) <= self.vectors.into()).then(|| V0.plus(first as u16))
    }

    pub fn accumulator(&self, first: usize, count: usize) -> Option<Vector> {
        self.vector(first.saturating_add(self.first_accumulator?.into()), count)
    }

    /// The lane mask that starts at a scalar.
    pub fn mask(&self, first: u8) -> Uniform {
        match self.wave_size {
            WaveSize::W32 => Uniform::one(first),
            WaveSize::W64 => Uniform::pair(first),
        }
    }

    pub fn flat_scratch(&self) -> u8 {
        if self.target.family() == Family::Gfx9 { sreg::FLAT_SCRATCH } else { FLAT_SCRATCH }
    }

    /// Differs between any two layouts of one target, in 16 bits.
    pub fn key(&self) -> u16 {
        let wave32 = u16::from(self.wave_size == WaveSize::W32);
        (self.vectors / 4) | (self.first_accumulator.unwrap_or(0) / 4) << 8 | wave32 << 15
    }
}
