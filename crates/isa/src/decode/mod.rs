//! From bytes to an [`Instruction`]. The tables say which operands an opcode has; this module
//! knows where each encoding keeps them.

mod image;
mod memory;
mod operand;
mod scalar;
mod vector;

use crate::table::{self, Opcode};
use crate::{Encoding, Family, Instruction, Target, WaveSize};

pub const MAX_INSTRUCTION_BYTES: usize = 12;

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
    let mut padded = [0; 16];
    let available = bytes.len().min(MAX_INSTRUCTION_BYTES);
    padded[..available].copy_from_slice(&bytes[..available]);
    let bits = u128::from_le_bytes(padded);
    let mut decoder = Decoder { target, wave_size, bits, dwords: 1, trailer: Trailer::Absent };
    let instruction = decoder.instruction();
    if decoder.size() > available {
        return Err(DecodeError::Truncated);
    }
    let mut instruction = instruction.ok_or(DecodeError::Invalid(bits as u32))?;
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
    bits: u128,
    /// The length of the encoding itself.
    dwords: u32,
    trailer: Trailer,
}

/// The dword that may follow the encoding.
#[derive(Clone, Copy, PartialEq)]
enum Trailer {
    Absent,
    Literal,
    /// DPP, SDWA or an image's further addresses.
    Extension,
}

impl Decoder {
    fn instruction(&mut self) -> Option<Instruction> {
        use Encoding::*;
        let (encoding, code) = self.classify()?;
        let is_short = matches!(encoding, Sop1 | Sop2 | Sopk | Sopc | Sopp | Vop1 | Vop2 | Vopc);
        self.dwords = if is_short { 1 } else { 2 };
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

    /// The encoding and the opcode.
    fn classify(&self) -> Option<(Encoding, u32)> {
        use Encoding::*;
        use Family::*;
        let (encoding, shift, width) = match (self.field(23, 9), self.target.family()) {
            (0x000..=0x0f7, _) => (Vop2, 25, 6),
            (0x0f8..=0x0fb, _) => (Vopc, 17, 8),
            (0x0fc..=0x0ff, _) => (Vop1, 9, 8),
            (0x100..=0x15f, _) => (Sop2, 23, 7),
            (0x160..=0x17c, _) => (Sopk, 23, 5),
            (0x17d, _) => (Sop1, 8, 8),
            (0x17e, _) => (Sopc, 16, 7),
            (0x17f, _) => (Sopp, 16, 7),
            (0x180..=0x187, Gfx9) | (0x1e8..=0x1ef, Gfx11) => (Smem, 18, 8),
            (0x190..=0x197, Gfx11) => (Vopd, 22, 4),
            (0x1a7, Gfx9) | (0x198, Gfx11) => (Vop3p, 16, 7),
            (0x1a0..=0x1a6, Gfx9) | (0x1a8..=0x1af, Gfx11) => (Vop3, 16, 10),
            (0x1b0..=0x1b7, _) => (Ds, self.pick(17, 18), 8),
            (0x1b8..=0x1bf, _) => {
                let segment = self.field(self.pick(14, 16), 2);
                (*[Flat, Scratch, Global].get(segment as usize)?, 18, 7)
            }
            (0x1c0..=0x1c7, _) => (Mubuf, 18, self.pick(7, 8)),
            (0x1d0..=0x1d7, _) => (Mtbuf, 15, 4),
            (0x1e0..=0x1e7, _) => (Mimg, 18, self.pick(7, 8)),
            _ => return None,
        };
        Some((encoding, self.field(shift, width)))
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
        (self.bits >> shift) as u32 & u32::MAX >> (32 - width)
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

    /// Chooses by family.
    fn pick<T>(&self, gfx9: T, gfx11: T) -> T {
        if self.is_gfx9() { gfx9 } else { gfx11 }
    }
}
