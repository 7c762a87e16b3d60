//! The scalar ALU and scalar memory encodings.

use super::{ABSENT, Decoder};
use crate::table::{Flag, Role};
use crate::{Encoding, Family, Instruction};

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
            Role::Src1 | Role::Src2 => Some(bits.field(8, 8)),
            _ => Some(bits.field(16, 7)),
        })
    }

    pub(super) fn scalar_memory(&mut self, out: &mut Instruction) -> Option<()> {
        let register = Some(self.field(57, 7));
        let (has_offset, soffset) = match (self.target.family(), self.bit(17), self.bit(14)) {
            (Family::Gfx9, immediate, true) => (immediate, register),
            (Family::Gfx9, true, false) => (true, None),
            (Family::Gfx9, false, false) => (false, Some(self.field(32, 7))),
            (family, ..) => (
                family == Family::Gfx12 || self.field(32, 21) != 0,
                register.filter(|&code| code != self.null()),
            ),
        };
        let memory = &mut out.memory;
        if out.opcode.slot(Role::Soffset).is_some() {
            let width = self.until_gfx12(21, 24);
            memory.offset = if has_offset { self.signed_field(32, width) } else { 0 };
            memory.has_offset = has_offset;
        }
        if out.opcode.slot(Role::Immediate).is_some() {
            out.simm16 = self.field(6, 7) as u16;
        } else if out.opcode.slot(Role::Base).is_some() {
            memory.glc = self.flag([16, 16, 14, ABSENT]);
            memory.dlc = self.flag([ABSENT, 14, 13, ABSENT]);
            memory.scope = self.until_gfx12(0, self.byte(21, 2));
            memory.temporal_hint = self.until_gfx12(0, self.byte(23, 2));
        }
        let has_result = memory.glc || !out.opcode.has(Flag::Atomic);
        self.operands(out, |bits, slot| match slot.role {
            Role::Base => Some(2 * bits.field(0, 6)),
            Role::Soffset => soffset,
            Role::Dst if !has_result => None,
            _ => Some(bits.field(6, 7)),
        })
    }
}
