//! The LDS, buffer and flat encodings.

use super::Decoder;
use super::scalar::NULL;
use crate::table::{Flag, Role};
use crate::{Encoding, Instruction, Operand, Target};

impl Decoder {
    pub(super) fn local_memory(&mut self, out: &mut Instruction) -> Option<()> {
        out.memory.offset = self.field(0, 16) as i32;
        out.memory.gds = self.bit(self.pick(16, 17));
        // The wave-sync instructions keep their data in the address field.
        let address_is_data = out.name.starts_with("ds_gws");
        self.operands(out, |bits, slot| match slot.role {
            Role::Dst => Some(bits.data_at(56, 25)),
            Role::Vaddr if address_is_data => Some(bits.data_at(32, 25)),
            Role::Vaddr => Some(bits.vector_at(32)),
            Role::Src0 => Some(bits.data_at(40, 25)),
            _ => Some(bits.data_at(48, 25)),
        })
    }

    pub(super) fn buffer(&mut self, out: &mut Instruction) -> Option<()> {
        if out.opcode.slots.is_empty() {
            return Some(());
        }
        let is_typed = out.encoding == Encoding::Mtbuf;
        let memory = &mut out.memory;
        memory.offset = self.field(0, 12) as i32;
        memory.offen = self.bit(self.pick(12, 54));
        memory.idxen = self.bit(self.pick(13, 55));
        memory.glc = self.bit(14);
        memory.slc = self.bit(self.pick(if is_typed { 54 } else { 17 }, 12));
        memory.dlc = !self.is_gfx9() && self.bit(13);
        memory.scc = self.system_coherent(if is_typed { 53 } else { 15 });
        memory.lds = out.opcode.has(Flag::Lds) && self.bit(16);
        memory.tfe = !is_typed && !self.target.has_unified_registers() && self.bit(self.pick(55, 53));
        memory.tfe &= !out.opcode.has(Flag::Atomic);
        memory.format = if is_typed { self.byte(19, 7) } else { 0 };
        memory.soffset = Some(self.operand(self.field(56, 8), 1)?);
        let address_dwords = u8::from(memory.offen) + u8::from(memory.idxen);
        if address_dwords > 0 {
            memory.vaddr = Some(self.operand(self.vector_at(32), address_dwords)?);
        }

        let has_result = has_result(out);
        self.operands(out, |bits, slot| match slot.role {
            Role::Base => Some(4 * bits.field(48, 5)),
            Role::Dst if !has_result => None,
            _ => Some(bits.data_at(40, 55)),
        })?;
        // The fault status takes one more register.
        if out.memory.tfe {
            for data in [&mut out.dst, &mut out.src[0]].into_iter().flatten() {
                if let Operand::Vector { count, .. } = *data {
                    *data = self.operand(self.vector_at(40), count + 1)?;
                }
            }
        }
        Some(())
    }

    pub(super) fn system_coherent(&self, position: u32) -> bool {
        self.target == Target::Gfx90a && self.bit(position)
    }

    pub(super) fn flat(&mut self, out: &mut Instruction) -> Option<()> {
        let (encoding, memory) = (out.encoding, &mut out.memory);
        let is_flat = encoding == Encoding::Flat;
        memory.offset = if is_flat { self.field(0, 13) as i32 } else { self.signed_field(0, 13) };
        memory.glc = self.bit(self.pick(16, 14));
        memory.slc = self.bit(self.pick(17, 15));
        memory.dlc = !self.is_gfx9() && self.bit(13);
        memory.scc = self.system_coherent(25);
        memory.lds = out.opcode.has(Flag::Lds) && self.bit(13);

        let saddr = self.field(48, 7);
        let has_saddr = !is_flat && saddr != self.pick(0x7f, NULL);
        if has_saddr {
            let dwords = if encoding == Encoding::Global { 2 } else { 1 };
            memory.base = Some(self.operand(saddr, dwords)?);
        }
        let has_vaddr = match encoding {
            Encoding::Scratch => self.pick(!has_saddr, self.bit(55)),
            _ => out.opcode.slot(Role::Vaddr).is_some(),
        };
        if has_vaddr {
            let dwords = if has_saddr || encoding == Encoding::Scratch { 1 } else { 2 };
            memory.vaddr = Some(self.operand(self.vector_at(32), dwords)?);
        }

        let has_result = has_result(out);
        self.operands(out, |bits, slot| match slot.role {
            Role::Dst if has_result => Some(bits.data_at(56, 55)),
            Role::Src0 => Some(bits.data_at(40, 55)),
            _ => None,
        })
    }
}

pub(super) fn has_result(instruction: &Instruction) -> bool {
    !instruction.memory.lds && (instruction.memory.glc || !instruction.opcode.has(Flag::Atomic))
}
