//! One wave's part of the save area.
//!
//! ```text
//! vectors │ accumulators or shared vectors │ scalars │ controls │ LDS, in a group's first wave
//! ```

use std::ops::Range;

use wavebreak_isa::{Family, Target, WaveSize};

use super::Controls;
use super::formats::stack_format;

/// A register of a saved wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Register {
    Scalar(u16),
    Vector(u16),
    Accumulator(u16),
    /// `ttmp0` to `ttmp15`.
    Trap(u16),
    Pc,
    /// This and `Vcc` have a bit for each lane.
    Exec,
    Vcc,
    M0,
    Status,
    Mode,
    FlatScratch,
    XnackMask,
    /// `TRAPSTS`, which gfx12 replaces with the four below.
    TrapStatus,
    StatePriv,
    ExceptionFlagsPriv,
    ExceptionFlagsUser,
    TrapControl,
}

/// What a wave was given when it was launched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub target: Target,
    pub wave_size: WaveSize,
    /// How many places for scalars are saved. Some hold VCC and the like.
    pub scalar_places: u16,
    pub vectors: u16,
    pub accumulators: u16,
    /// Of 32 lanes, which both halves of a wave64 share.
    pub shared_vectors: u16,
    /// Of the whole work-group.
    pub lds_bytes: u32,
}

impl Shape {
    /// One with every scalar, and room for at least this much of the rest.
    pub fn holding(
        target: Target,
        wave_size: WaveSize,
        [vectors, accumulators]: [u16; 2],
        lds_bytes: u32,
    ) -> Self {
        let block = Self::vector_block(target, wave_size);
        let (vectors, accumulators) = if target.has_unified_registers() {
            let vectors = vectors.max(1).next_multiple_of(4);
            (vectors, (vectors + accumulators).next_multiple_of(block) - vectors)
        } else {
            let vectors = vectors.max(accumulators).max(1).next_multiple_of(block);
            (vectors, if target.has_agprs() { vectors } else { 0 })
        };
        Self {
            target,
            wave_size,
            scalar_places: if target.family() == Family::Gfx9 { 112 } else { 128 },
            vectors,
            accumulators,
            shared_vectors: 0,
            lds_bytes: lds_bytes.next_multiple_of(stack_format(target).lds_block_bytes),
        }
    }

    pub(super) fn vector_block(target: Target, wave_size: WaveSize) -> u16 {
        if target.has_unified_registers() || wave_size == WaveSize::W32 { 8 } else { 4 }
    }

    /// How many ordinary scalars the wave has.
    pub fn scalars(&self) -> u16 {
        let aliases = if self.target.family() == Family::Gfx9 { 6 } else { 2 };
        self.aliases_end().saturating_sub(aliases)
    }

    /// VCC is the last pair before this place. On gfx9 `FLAT_SCRATCH` is the last but two.
    fn aliases_end(&self) -> u16 {
        self.scalar_places.min(108)
    }

    fn vector_bytes(&self) -> u64 {
        4 * self.wave_size.lanes() as u64
    }

    fn scalars_offset(&self) -> u64 {
        u64::from(self.vectors + self.accumulators) * self.vector_bytes()
            + u64::from(self.shared_vectors) * 4 * 32
    }

    fn controls_offset(&self) -> u64 {
        self.scalars_offset() + 4 * u64::from(self.scalar_places)
    }

    fn lds_offset(&self) -> u64 {
        self.controls_offset() + Controls::BYTES as u64
    }

    /// How much of the save area a work-group of so many waves takes.
    pub fn group_bytes(&self, waves: u32) -> u64 {
        (self.lds_offset() + stack_format(self.target).gap) * u64::from(waves)
            + u64::from(self.lds_bytes)
    }
}

/// Which part of its queue's scratch memory a wave has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScratchSlot {
    pub shader_engine: u32,
    pub slot: u32,
}

impl ScratchSlot {
    /// How many slots of one shader engine every family's control stack can name.
    pub const COUNT: u32 = 512;

    /// Its bytes, counted from the start of an XCC's scratch memory. `tmpring_size` is the queue's
    /// `compute_tmpring_size`. None if the waves cannot be shared out among the XCC's engines.
    pub fn offsets(self, target: Target, tmpring_size: u32, engines: u32) -> Option<Range<u64>> {
        let (waves, bytes) = Self::waves_and_bytes(target, tmpring_size);
        let waves_per_engine = match target.family() {
            Family::Gfx9 | Family::Gfx10 => {
                waves.checked_div(engines).filter(|_| waves.is_multiple_of(engines))?
            }
            Family::Gfx11 | Family::Gfx12 => waves,
        };
        let start = u64::from(waves_per_engine * self.shader_engine + self.slot) * u64::from(bytes);
        Some(start..start + u64::from(bytes))
    }

    /// For how many waves `compute_tmpring_size` has room, and how much each gets.
    pub fn waves_and_bytes(target: Target, tmpring_size: u32) -> (u32, u32) {
        let unit = if target.family() >= Family::Gfx11 { 256 } else { 1024 };
        (tmpring_size & 0xfff, (tmpring_size >> 12) * unit)
    }
}

/// Where a saved wave lies. The waves of a work-group follow one another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record {
    pub shape: Shape,
    pub is_first_in_group: bool,
    pub is_last_in_group: bool,
    pub scratch: Option<ScratchSlot>,
    /// Its lowest address.
    pub start: u64,
}

impl Record {
    pub fn bytes(&self) -> u64 {
        self.shape.lds_offset()
            + if self.is_first_in_group { self.shape.lds_bytes.into() } else { 0 }
    }

    /// Only the first wave of a group has it.
    pub fn lds(&self) -> Option<Range<u64>> {
        let start = self.start + self.shape.lds_offset();
        self.is_first_in_group.then(|| start..self.start + self.bytes())
    }

    /// The bytes of its [`Controls`].
    pub fn controls(&self) -> Range<u64> {
        self.start + self.shape.controls_offset()..self.start + self.shape.lds_offset()
    }

    /// None if the wave lacks the register. Shared vectors are numbered after the others.
    pub fn place(&self, register: Register) -> Option<Range<u64>> {
        let shape = &self.shape;
        let vector = |number: u16| (u64::from(number) * shape.vector_bytes(), shape.vector_bytes());
        let scalar = |place: u16, bytes| (shape.scalars_offset() + 4 * u64::from(place), bytes);
        let (offset, bytes) = match register {
            Register::Vector(number) if number < shape.vectors => vector(number),
            Register::Vector(number) if number - shape.vectors < shape.shared_vectors => {
                (vector(shape.vectors).0 + u64::from(number - shape.vectors) * 4 * 32, 4 * 32)
            }
            Register::Accumulator(number) if number < shape.accumulators => {
                vector(shape.vectors + number)
            }
            Register::Scalar(number) if number < shape.scalars() => scalar(number, 4),
            Register::Vcc => {
                scalar(shape.aliases_end().checked_sub(2)?, shape.wave_size.lanes() as u64 / 8)
            }
            Register::FlatScratch if shape.target.family() == Family::Gfx9 => {
                scalar(shape.aliases_end().checked_sub(6)?, 8)
            }
            _ => {
                let words = Controls::words_of(shape.target, shape.wave_size, register)?;
                (shape.controls_offset() + 4 * words.start as u64, 4 * words.len() as u64)
            }
        };
        Some(self.start + offset..self.start + offset + bytes)
    }
}
