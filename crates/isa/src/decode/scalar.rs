//! The scalar ALU and scalar memory encodings.

use super::Decoder;
use crate::table::{Flag, Role};
use crate::{Encoding, Instruction};

impl Decoder {
    pub(super) fn scalar_alu(&mut self, out: &mut Instruction) -> Option<()> {
        let encoding = out.encoding;
        if out.opcode.slot(Role::Immediate).is_some() {
            out.simm16 = match encoding {
                Encoding::Sop1 => self.field(0, 8),
                Encoding::Sopc => self.field(8, 8),
                _ => self.field(0, 16),
            } as u16;
        }
        self.operands(out, |bits, slot| match slot.role {
            Role::Src0 if encoding != Encoding::Sopk => Some(bits.field(0, 8)),
            Role::Src1 => Some(bits.field(8, 8)),
            _ => Some(bits.field(16, 7)),
        })
    }

    pub(super) fn scalar_memory(&mut self, out: &mut Instruction) -> Option<()> {
        let (has_offset, soffset) = match (self.is_gfx9(), self.bit(17), self.bit(14)) {
            (false, ..) => {
                (self.field(32, 21) != 0, Some(self.field(57, 7)).filter(|&code| code != NULL))
            }
            (true, immediate, true) => (immediate, Some(self.field(57, 7))),
            (true, true, false) => (true, None),
            (true, false, false) => (false, Some(self.field(32, 7))),
        };
        if out.opcode.slot(Role::Base).is_some() {
            out.memory.offset = if has_offset { self.signed_field(32, 21) } else { 0 };
            out.memory.has_offset = has_offset;
            out.memory.glc = self.bit(self.pick(16, 14));
            out.memory.dlc = !self.is_gfx9() && self.bit(13);
        }
        if out.opcode.slot(Role::Immediate).is_some() {
            out.simm16 = self.field(6, 7) as u16;
        }
        let has_result = out.memory.glc || !out.opcode.has(Flag::Atomic);
        self.operands(out, |bits, slot| match slot.role {
            Role::Base => Some(2 * bits.field(0, 6)),
            Role::Soffset => soffset,
            Role::Dst if !has_result => None,
            _ => Some(bits.field(6, 7)),
        })
    }
}

/// How gfx11 says that an address has no scalar part.
pub(super) const NULL: u32 = 124;
