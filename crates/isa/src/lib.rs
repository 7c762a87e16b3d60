//! Decodes and prints AMDGPU instructions.

mod buffer_format;
mod decode;
mod fault;
mod flow;
mod instruction;
mod pattern;
mod print;
mod table;
mod target;

pub use buffer_format::{BufferFormat, NumberFormat};
pub use decode::{DecodeError, MAX_INSTRUCTION_BYTES, decode};
pub use fault::{Access, FaultCause, MemoryFault};
pub use flow::Flow;
use instruction::INLINE_FLOATS;
pub use instruction::{
    Dpp, Encoding, Image, Instruction, Matrix, Memory, Modifiers, Operand, Sdwa, Special, sreg,
};
pub use pattern::Pattern;
pub use table::opcodes;
pub use target::{Family, InstructionSet, Target, UnknownTarget, WaveSize};
