//! From bytes to an [`Instruction`]. The tables say which operands an opcode has; this module
//! knows where each encoding keeps them.

mod image;
mod memory;
mod operand;
mod scalar;
mod vector;

use crate::table::{self, Opcode};
use crate::{Encoding, Family, Instruction, Pattern, Target, WaveSize};

pub const MAX_INSTRUCTION_BYTES: usize = 20;
/// The position of a bit that a family does not have. It reads as zero.
const ABSENT: u32 = 8 * MAX_INSTRUCTION_BYTES as u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("the code ends in the middle of an instruction")]
    Truncated,
    /// Holds the first dword.
    #[error("{0:#010x} does not start a valid instruction")]
    Invalid(u32),
}

/// Decodes the instruction at the start of `bytes`.
pub fn decode(
    target: Target,
    wave_size: WaveSize,
    bytes: &[u8],
) -> Result<Instruction, DecodeError> {
    let mut padded = [0; _];
    let available = bytes.len().min(MAX_INSTRUCTION_BYTES);
    padded[..available].copy_from_slice(&bytes[..available]);
    let mut decoder =
        Decoder { target, wave_size, bytes: padded, dwords: 1, trailer: Trailer::Absent };
    let first_dword = decoder.field(0, 32);
    let instruction = decoder.instruction();
    if decoder.size() > available {
        return Err(DecodeError::Truncated);
    }
    let mut instruction = instruction.ok_or(DecodeError::Invalid(first_dword))?;
    instruction.size = decoder.size() as u8;
    if let Some(second) = &mut instruction.dual {
        second.size = instruction.size;
    }
    Ok(instruction)
}

/// Methods return `None` for an invalid instruction.
struct Decoder {
    target: Target,
    wave_size: WaveSize,
    /// With room to read past the end.
    bytes: [u8; MAX_INSTRUCTION_BYTES + 8],
    /// The length of the encoding itself.
    dwords: u32,
    trailer: Trailer,
}

/// The dword that may follow the encoding.
#[derive(Clone, Copy, PartialEq)]
enum Trailer {
    Absent,
    Literal,
    /// DPP or SDWA.
    Extension,
}

impl Decoder {
    fn instruction(&mut self) -> Option<Instruction> {
        use Encoding::*;
        let pattern = Pattern::find(self.target.family(), self.field(0, 32))?;
        let (encoding, code) = (pattern.encoding, pattern.opcode(self.window(0)));
        self.dwords = pattern.dwords;
        let mut instruction = self.blank(encoding, code)?;
        let out = &mut instruction;
        match encoding {
            Sop1 | Sop2 | Sopk | Sopc | Sopp => self.scalar_alu(out),
            Vop1 | Vop2 | Vopc => self.short_vector_alu(out),
            Vop3 | Vop3p => self.long_vector_alu(out),
            Vopd => self.dual_vector_alu(out),
            Smem => self.scalar_memory(out),
            Ds => self.local_memory(out),
            Mubuf | Mtbuf => self.buffer(out),
            Flat | Global | Scratch => self.flat(out),
            Mimg => self.image(out),
        }?;
        Some(instruction)
    }

    /// The instruction with that opcode, as yet without operands.
    fn blank(&self, encoding: Encoding, code: u32) -> Option<Instruction> {
        let opcode: &Opcode = table::lookup(self.target, encoding, code)?;
        Some(Instruction {
            name: opcode.name,
            encoding,
            size: 0,
            dst: None,
            carry: None,
            src: [None; 3],
            simm16: 0,
            modifiers: Default::default(),
            sdwa: None,
            dpp: None,
            memory: Default::default(),
            dual: None,
            matrix: None,
            image: None,
            target: self.target,
            opcode,
        })
    }

    fn size(&self) -> usize {
        4 * (self.dwords as usize + usize::from(self.trailer != Trailer::Absent))
    }

    fn field(&self, shift: u32, width: u32) -> u32 {
        (self.window(shift) >> (shift % 8)) as u32 & u32::MAX >> (32 - width)
    }

    /// The eight bytes that begin with that of a bit.
    fn window(&self, position: u32) -> u64 {
        u64::from_le_bytes(std::array::from_fn(|byte| self.bytes[position as usize / 8 + byte]))
    }

    fn signed_field(&self, shift: u32, width: u32) -> i32 {
        (self.field(shift, width) << (32 - width)) as i32 >> (32 - width)
    }

    /// A field of at most eight bits.
    fn byte(&self, shift: u32, width: u32) -> u8 {
        self.field(shift, width) as u8
    }

    fn bit(&self, position: u32) -> bool {
        self.field(position, 1) != 0
    }

    fn is_gfx9(&self) -> bool {
        self.target.family() == Family::Gfx9
    }

    /// Chooses among gfx9, gfx10, gfx11 and gfx12.
    fn by_family<T: Copy>(&self, choices: [T; 4]) -> T {
        choices[self.target.family() as usize]
    }

    /// A bit that each family has in a place of its own.
    fn flag(&self, positions: [u32; 4]) -> bool {
        self.bit(self.by_family(positions))
    }

    fn until_gfx12<T>(&self, before: T, gfx12: T) -> T {
        if self.target.family() < Family::Gfx12 { before } else { gfx12 }
    }
}
