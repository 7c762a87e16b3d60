//! What frames, stepping and expressions need to know about an instruction set and its calling
//! convention. Each image has its own; code addresses here are those in its file.

mod amdgpu;
mod x86_64;

use wavebreak_symbols::LineRow;
use wavebreak_symbols::lanes::LaneMask;
use wavebreak_symbols::location::{AddressSpace, Location, Register, Unavailable, VariableId};
use wavebreak_symbols::types::Type;

pub(crate) use self::amdgpu::{Amdgpu, addresses, spell_address};
pub(crate) use self::x86_64::{
    PRESERVED_REGISTERS as HOST_PRESERVED_REGISTERS, result_register as host_result_register,
};
pub(crate) use self::x86_64::{STACK_POINTER as HOST_STACK_POINTER, X86_64, unwind_wild_call};
use crate::expression::{Bound, ExpressionError};
use crate::frame::Frame;

pub(crate) trait Architecture: Send + Sync {
    fn unwind(&self, frame: &Frame) -> Unwound;
    /// The address that a frame base register stands for. A function may have none.
    fn frame_base(&self, frame: &Frame, register: Option<Register>) -> Option<(AddressSpace, u64)>;
    /// The value that DWARF calls the canonical frame address.
    fn call_frame_address(&self, _frame: &Frame) -> Option<(AddressSpace, u64)> {
        None
    }
    /// Grows with each call that uses the stack.
    fn stack_depth(&self, frame: &Frame) -> Option<u64>;
    /// Where a function has just left its result.
    fn return_location(&self, frame: &Frame, ty: &Type) -> Location;
    /// Calls the function at a run-time address in the frame's thread, and gives its result.
    fn call(
        &self,
        _frame: &Frame,
        _function: u64,
        _arguments: &[CallArgument],
        _result: &Type,
    ) -> Result<Vec<u8>, ExpressionError> {
        Err(ExpressionError::Call)
    }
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
    /// Which of its `active` lanes a thread at `address` has running the program's own code.
    fn running_lanes(&self, active: LaneMask, address: u64) -> LaneMask;

    /// The lanes that are known to have made the call which a frame is for. None if all did.
    fn calling_lanes(&self, frame: &Frame) -> Option<LaneMask>;
    /// The active lanes for which the frame's next instruction touches the memory at `target`.
    fn lanes_touching(&self, frame: &Frame, target: u64) -> Option<LaneMask>;

    /// An instruction with the line of the lanes that the one at an address makes inactive.
    fn departure(&self, _address: u64) -> Option<u64> {
        None
    }
    /// Whether a thread that starts at `entry` may wait for others at a barrier.
    fn has_barrier(&self, _entry: u64) -> bool {
        false
    }
    /// The addresses that some code computes without using them, as it does to return one.
    fn addresses_taken(&self, _code: std::ops::Range<u64>) -> Vec<u64> {
        Vec::new()
    }
    /// The addresses where threads start.
    fn entry_points(&self) -> Vec<u64>;
    /// The registers that a thread in this code has.
    fn registers(&self) -> &'static [crate::registers::RegisterInfo] {
        crate::registers::of_host()
    }
    /// The values with which the kernel at a place was launched, by name.
    fn launch_arguments(&self, _place: &crate::expression::Place) -> Vec<(String, Bound)> {
        Vec::new()
    }
    fn builtin_names(&self) -> &'static [&'static str] {
        &[]
    }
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

pub(crate) struct CallArgument {
    /// That of the parameter.
    pub ty: Type,
    pub bytes: Vec<u8>,
    /// Whether to put the bytes on the stack and pass their address.
    pub by_address: bool,
}

pub(crate) enum Unwound {
    Caller { pc: u64, registers: Box<dyn SavedRegisters> },
    Outermost,
    Lost,
}

/// Finds a caller's registers, given the frame of its callee.
pub(crate) trait SavedRegisters {
    fn is_uniform(&self, register: Register) -> bool;
    /// Whether the caller made no call, but was interrupted by a signal.
    fn was_interrupted(&self) -> bool {
        false
    }
    fn get(&self, callee: &Frame, register: Register, lane: usize) -> Option<u64>;
}

pub(crate) enum Builtin {
    Value(Bound),
    /// A function with a result for each of three dimensions, and one for any other.
    PerDimension {
        results: Box<[Bound; 3]>,
        beyond: u64,
    },
    /// A function without arguments.
    Function(Bound),
}
