//! What frames, stepping and expressions need to know about an instruction set and its calling
//! convention. Each image has its own; code addresses here are those in its file.

mod amdgpu;

use wavebreak_symbols::LineRow;
use wavebreak_symbols::lanes::LaneMask;
use wavebreak_symbols::location::{AddressSpace, Location, Register, Unavailable, VariableId};
use wavebreak_symbols::types::Type;

pub(crate) use self::amdgpu::{Amdgpu, spell_address};
use crate::backend::Thread;
use crate::expression::Bound;
use crate::frame::Frame;

pub(crate) trait Architecture: Send + Sync {
    fn unwind(&self, frame: &Frame) -> Unwound;
    /// The address that a frame base register stands for. A function may have none.
    fn frame_base(&self, frame: &Frame, register: Option<Register>) -> Option<(AddressSpace, u64)>;
    /// Grows with each call that uses the stack.
    fn stack_depth(&self, frame: &Frame) -> Option<u64>;
    /// Where a function has just left its result.
    fn return_location(&self, ty: &Type) -> Location;
    fn pointer_size(&self, space: AddressSpace) -> u64;
    /// Whether each lane has its own memory in this space.
    fn is_private(&self, space: AddressSpace) -> bool;
    /// The bytes of a register that one lane has.
    fn register_size(&self, register: Register) -> u64;
    /// Finds a variable whose address the compiler left out.
    fn place(
        &self,
        frame: &Frame,
        variable: VariableId,
    ) -> Result<(AddressSpace, u64), Unavailable>;

    /// What the instruction at an address does, and the address after it.
    fn transfer(&self, address: u64) -> Option<(Transfer, u64)>;
    /// The instruction at the start of `bytes`, which lie at `address` in memory.
    fn disassemble(&self, bytes: &[u8], address: u64) -> Option<Disassembled>;
    /// Whether a row is worth a stop.
    fn is_statement(&self, row: &LineRow) -> bool;
    /// Where to stop for a statement that starts at `address`.
    fn stopping_point(&self, address: u64) -> u64;
    /// The lanes for which a thread at `address` is running the program's own code.
    fn running_lanes(&self, thread: &dyn Thread, address: u64) -> LaneMask;

    /// The lanes that made the call which a frame is for, if that can be told.
    fn calling_lanes(&self, frame: &Frame) -> Option<LaneMask>;
    /// The active lanes for which the frame's next instruction touches the memory at `target`.
    fn lanes_touching(&self, frame: &Frame, target: u64) -> Option<LaneMask>;

    /// The addresses where threads start.
    fn entry_points(&self) -> Vec<u64>;
    /// A name that the language provides.
    fn builtin(&self, name: &str) -> Option<Builtin>;
    /// The start of the memory that a launch adds for arrays of no fixed size.
    fn dynamic_shared_memory(&self, element: &Type) -> Option<Bound>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Transfer {
    WithinFunction,
    Call,
    /// A return or a tail call.
    Leave,
}

pub(crate) struct Disassembled {
    pub text: String,
    pub size: usize,
    /// An address that it names, such as a branch's target.
    pub refers_to: Option<u64>,
}

pub(crate) enum Unwound {
    Caller { pc: u64, registers: Box<dyn SavedRegisters> },
    Outermost,
    Lost,
}

/// Finds a caller's registers, given the frame of its callee.
pub(crate) trait SavedRegisters {
    fn is_uniform(&self, register: Register) -> bool;
    fn get(&self, callee: &Frame, register: Register, lane: usize) -> Option<u64>;
}

pub(crate) enum Builtin {
    Value(Bound),
    /// A function with a result for each of three dimensions, and one for any other.
    PerDimension {
        results: [Bound; 3],
        beyond: u64,
    },
    /// A function without arguments.
    Function(Bound),
}
