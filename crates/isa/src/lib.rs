//! Decodes and prints AMDGPU instructions.

mod instruction;
mod target;

pub use instruction::{
    Dpp, Encoding, Instruction, Memory, Modifiers, Operand, Sdwa, Special, sreg,
};
pub use target::{Family, Target, UnknownTarget, WaveSize};
