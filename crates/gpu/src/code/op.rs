//! The operations that instructions are lowered to.
//!
//! An operation that can fault is the first of its instruction to change anything but temporaries.

use wavebreak_isa::sreg;
use wavebreak_lanes::{
    Call, Direction, Element, Operands, Operation, Registers, ScalarDst, Simd, Source, Transfer,
    Uniform, Vector,
};

use super::{Habits, Inspection};
use crate::execute::{AtomicFunction, ScalarCode, ScalarFunction, WaveSync};
use crate::memory::Hint;
use crate::wave::layout::Layout;
use crate::{Fault, Intent};

#[derive(Debug)]
#[repr(u8)]
pub enum Op {
    Lanes(Call, Box<LaneOp>),
    Scalar(ScalarOp, ScalarCode),
    ScalarLoad(ScalarLoad),
    Memory(MemoryOp),
    Atomic(AtomicOp),
    Shuffle(Shuffle),
    Custom(Custom),
    Require(Requirement),
    /// With no lane given, reads the first active one.
    ReadLane {
        dst: ScalarDst,
        src: Source,
        lane: Option<Uniform>,
    },
    WriteLane {
        dst: Vector,
        value: Uniform,
        lane: Uniform,
    },
    /// Each active lane sends its value to another. The highest sender wins; the rest get zero.
    Scatter {
        dst: Vector,
        src: Vector,
        to_lane: Vector,
    },
    /// Moves between vector registers whose numbers are only known at run time.
    MoveIndexed {
        dst: Vector,
        dst_index: Uniform,
        src: Vector,
        src_index: Uniform,
    },
    MoveScalarsIndexed {
        dst: u8,
        dst_index: Uniform,
        src: u8,
        src_index: Uniform,
        count: u8,
    },
    Branch {
        tested: Uniform,
        when_zero: bool,
        target: u64,
    },
    Jump {
        target: Uniform,
    },
    /// Ends a block that did not end in a jump.
    FallThrough,
    Barrier,
    WaveSync(WaveSync),
    Sleep,
    Fence,
    Interrupt,
    Clock {
        dst: ScalarDst,
        nanoseconds_per_tick: u64,
    },
    End,
    /// With a trial, only if that finds any lanes.
    Breakpoint(Option<Box<super::Trial>>),
    /// In watched code, these come before each access and after its instruction.
    Record(Recording),
    Accessed,
    /// With how many come before it in its instruction.
    Inspect(Box<Inspection>, u8),
    /// Follows the instruction at this PC, which has changed EXEC.
    Diverged(u64),
    Fault(Box<Fault>),
}

impl Op {
    /// Whether it changes which lanes run the program. Compilers also set EXEC to a constant, or
    /// invert it, for a moment while they spill a whole register.
    pub fn changes_active_lanes(&self) -> bool {
        let exec = ScalarDst::pair(sreg::EXEC);
        match self {
            Self::Lanes(_, op) => op.flags.overlaps(exec),
            Self::ReadLane { dst, .. } => dst.overlaps(exec),
            Self::Scalar(op, _) => {
                let is_inversion =
                    op.function == ScalarFunction::Nor && op.sources[1] == Uniform::ZERO;
                op.dst.overlaps(exec) && op.sources[0].as_constant().is_none() && !is_inversion
            }
            _ => false,
        }
    }

    /// What to note of the operation when memory is watched.
    pub fn recording(&self) -> Option<Recording> {
        Some(match self {
            Self::ScalarLoad(op) => {
                Recording::Scalar { address: op.address, bytes: 4 * u32::from(op.dwords) }
            }
            Self::Memory(op) => {
                let intent = match op.direction {
                    Direction::Load if op.coherent => Intent::CoherentLoad,
                    Direction::Load => Intent::Load,
                    Direction::Store => Intent::Store,
                };
                let bytes = op.element.bytes();
                Recording::Vector { address: op.address, intent, bytes, data: op.data }
            }
            Self::Atomic(op) => Recording::Vector {
                address: op.address,
                intent: op.function.intent(op.dst.is_some()),
                bytes: 4 << u8::from(op.wide),
                data: op.data[0],
            },
            _ => return None,
        })
    }

    /// The mask of the lanes that take part in a vector access.
    pub fn accessing_lanes(&self) -> Option<Uniform> {
        match self {
            Self::Memory(op) => Some(op.address.lanes),
            Self::Atomic(op) => Some(op.address.lanes),
            _ => None,
        }
    }

    /// Whether the next instruction is never reached within the same block.
    pub fn ends_block(&self) -> bool {
        matches!(
            self,
            Self::Jump { .. }
                | Self::FallThrough
                | Self::Accessed
                | Self::Barrier
                | Self::Sleep
                | Self::End
                | Self::Fault(_)
        )
    }
}

/// Code that an instruction has to itself. It touches only registers, and never EXEC.
pub struct Custom(pub Box<dyn Fn(&mut Registers) + Send>);

impl std::fmt::Debug for Custom {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("..")
    }
}

/// Gives a fault if the registers ask for what we lack.
pub struct Requirement(pub Box<Unmet>);
type Unmet = dyn Fn(&Registers) -> Option<Fault> + Send;

impl std::fmt::Debug for Requirement {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("..")
    }
}

/// What a [`Call`] was made from.
#[derive(Clone, Debug)]
pub struct LaneOp {
    pub operation: Operation,
    pub sources: Vec<Source>,
    pub dst: Vector,
    pub flags: ScalarDst,
    pub invert_flags: bool,
    /// The first scalar of the mask of active lanes.
    pub exec: u8,
}

impl LaneOp {
    pub fn bind(&self, simd: Simd, layout: &Layout) -> Call {
        let Self { operation, ref sources, dst, flags, invert_flags, exec } = *self;
        Call::new(
            simd,
            layout.wave_size.lanes(),
            operation,
            Operands { sources, dst, flags, invert_flags, exec },
        )
    }
}

#[derive(Clone, Copy, Debug)]
pub struct ScalarOp {
    pub function: ScalarFunction,
    /// 32 or 64.
    pub bits: u8,
    pub sources: [Uniform; 2],
    pub dst: ScalarDst,
    /// Gets the function's flag.
    pub scc: ScalarDst,
    /// Gets the old value of the second source, which is how EXEC is saved.
    pub saved: ScalarDst,
}

impl From<ScalarOp> for Op {
    fn from(op: ScalarOp) -> Self {
        Self::Scalar(op, op.code())
    }
}

#[derive(Debug)]
pub struct ScalarLoad {
    pub first: u8,
    pub dwords: u8,
    pub address: ScalarAddress,
    /// For a buffer, its size in bytes. Dwords beyond it read as zero.
    pub limit: Option<Uniform>,
    pub hint: Hint,
}

#[derive(Clone, Copy, Debug)]
pub struct ScalarAddress {
    pub base: Uniform,
    pub scalar_offset: Uniform,
    pub offset: i32,
}

impl ScalarAddress {
    /// The address, and how far it is from the base.
    #[inline(always)]
    pub fn resolve(&self, registers: &Registers) -> (u64, u64) {
        let offset = registers.read(&self.scalar_offset).wrapping_add_signed(self.offset.into());
        (registers.read(&self.base).wrapping_add(offset) & !3, offset)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Recording {
    Scalar { address: ScalarAddress, bytes: u32 },
    Vector { address: Address, intent: Intent, bytes: u32, data: Vector },
}

/// How each lane's address is made.
#[derive(Clone, Copy, Debug)]
pub struct Address {
    /// The lane's own part. [`Space::Flat`], and [`Space::Global`] without a base, take a pair.
    pub vector: Vector,
    pub offset: i32,
    pub space: Space,
    /// Those that take part: EXEC, unless the instruction has a mask of its own.
    pub lanes: Uniform,
}

#[derive(Clone, Copy, Debug)]
pub enum Space {
    Global {
        base: Option<Uniform>,
    },
    /// Global, LDS or private memory, by the aperture that the address is in.
    Flat,
    Lds,
    Private {
        scalar_offset: Uniform,
    },
    Buffer {
        descriptor: u8,
        index: Option<Vector>,
        scalar_offset: Uniform,
    },
}

impl Address {
    pub fn is_wide(&self) -> bool {
        matches!(self.space, Space::Flat | Space::Global { base: None })
    }
}

#[derive(Debug)]
pub struct MemoryOp {
    pub address: Address,
    pub direction: Direction,
    pub element: Element,
    pub data: Vector,
    /// It bypasses caches, as atomic and volatile loads do.
    pub coherent: bool,
    pub transfer: Transfer,
    pub habits: Box<Habits>,
    pub hint: Hint,
}

#[derive(Debug)]
pub struct AtomicOp {
    pub address: Address,
    pub function: AtomicFunction,
    pub wide: bool,
    /// The value, then what a compare-and-swap expects or a mask-or sets.
    pub data: [Vector; 2],
    /// Gets the old value.
    pub dst: Option<Vector>,
}

/// Each active lane takes another lane's value.
#[derive(Debug)]
pub struct Shuffle {
    pub dst: Vector,
    pub src: Source,
    pub from_lane: LaneMap,
    /// Other lanes are left alone.
    pub writable: u64,
    pub reads_inactive: bool,
    /// A lane with nothing to read gets zero. Otherwise it is left alone.
    pub zero_if_missing: bool,
    /// Gets the mask of the lanes written.
    pub written: ScalarDst,
}

/// A lane number for each lane. One beyond the wave means none.
#[derive(Debug)]
pub enum LaneMap {
    Fixed(Box<[u32; 64]>),
    Vector(Vector),
}
