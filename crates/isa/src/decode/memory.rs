//! The LDS, buffer and flat encodings.

use super::{ABSENT, Decoder};
use crate::table::{Flag, Role};
use crate::{Encoding, Family, Instruction, Memory, Operand};

impl Decoder {
    pub(super) fn local_memory(&mut self, out: &mut Instruction) -> Option<()> {
        out.memory.offset = self.field(0, 16) as i32;
        out.memory.gds = self.flag([16, 17, 17, ABSENT]);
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
        let (is_typed, memory) = (out.encoding == Encoding::Mtbuf, &mut out.memory);
        let policy = self.by_family([
            if is_typed { [14, 54, ABSENT, 53] } else { [14, 17, ABSENT, 15] },
            [14, 54, 15, ABSENT],
            [14, 12, 13, ABSENT],
            [ABSENT; 4],
        ]);
        if out.opcode.slots.is_empty() {
            // Only there do the instructions that write back or invalidate caches have a scope.
            if self.target.is_gfx94() && matches!(out.name, "buffer_wbl2" | "buffer_inv") {
                self.cache_policy(memory, policy);
            }
            return Some(());
        }
        self.cache_policy(memory, policy);
        let (offset, offen, idxen, tfe) = self.by_family([
            (self.field(0, 12) as i32, 12, 13, 55),
            (self.field(0, 12) as i32, 12, 13, 55),
            (self.field(0, 12) as i32, 54, 55, 53),
            (self.signed_field(72, 24), 62, 63, 22),
        ]);
        (memory.offset, memory.offen, memory.idxen) = (offset, self.bit(offen), self.bit(idxen));
        memory.lds = out.opcode.has(Flag::Lds) && self.bit(16);
        memory.tfe = !is_typed && !self.target.has_unified_registers() && self.bit(tfe);
        memory.tfe &= !out.opcode.has(Flag::Atomic);
        memory.format = if is_typed { self.byte(self.until_gfx12(19, 55), 7) } else { 0 };
        let soffset = self.until_gfx12(self.field(56, 8), self.field(0, 7));
        memory.soffset = Some(self.operand(soffset, 1)?);
        let address_dwords = u8::from(memory.offen) + u8::from(memory.idxen);
        if address_dwords > 0 {
            let vaddr = self.vector_at(self.until_gfx12(32, 64));
            memory.vaddr = Some(self.operand(vaddr, address_dwords)?);
        }

        let (has_result, data_shift) = (has_result(out), self.until_gfx12(40, 32));
        self.operands(out, |bits, slot| match slot.role {
            Role::Base => Some(bits.until_gfx12(4 * bits.field(48, 5), bits.field(41, 7))),
            Role::Dst if !has_result => None,
            _ => Some(bits.data_at(data_shift, 55)),
        })?;
        // The fault status takes one more register.
        if out.memory.tfe {
            for data in [&mut out.dst, &mut out.src[0]].into_iter().flatten() {
                if let Operand::Vector { count, .. } = *data {
                    *data = self.operand(self.vector_at(data_shift), count + 1)?;
                }
            }
        }
        Some(())
    }

    /// Takes the positions of `glc`, `slc`, `dlc` and `scc`, which gfx12 has replaced.
    pub(super) fn cache_policy(&self, memory: &mut Memory, positions: [u32; 4]) {
        if self.target.family() == Family::Gfx12 {
            (memory.scope, memory.temporal_hint) = (self.byte(50, 2), self.byte(52, 3));
        } else {
            [memory.glc, memory.slc, memory.dlc, memory.scc] = positions.map(|at| self.bit(at));
            memory.scc &= self.target.has_unified_registers();
        }
    }

    pub(super) fn flat(&mut self, out: &mut Instruction) -> Option<()> {
        let (encoding, memory) = (out.encoding, &mut out.memory);
        let (is_flat, family) = (encoding == Encoding::Flat, self.target.family());
        let policy =
            [[16, 17, ABSENT, 25], [16, 17, 12, ABSENT], [14, 15, 13, ABSENT], [ABSENT; 4]];
        self.cache_policy(memory, self.by_family(policy));
        if out.opcode.slots.is_empty() && family == Family::Gfx12 {
            return Some(());
        }
        let (shift, width) = self.by_family([(0, 13), (0, 12), (0, 13), (72, 24)]);
        memory.offset = match is_flat && family < Family::Gfx12 {
            true => self.field(shift, width) as i32,
            false => self.signed_field(shift, width),
        };
        memory.lds = out.name.contains("_lds_") || out.opcode.has(Flag::Lds) && self.bit(13);

        let saddr = self.field(self.until_gfx12(48, 0), 7);
        // On gfx10 this says that a scratch address has no register at all.
        let is_off = saddr == 0x7f && family <= Family::Gfx10;
        let has_saddr = !is_flat && !is_off && (self.is_gfx9() || saddr != self.null());
        if has_saddr {
            let dwords = if encoding == Encoding::Global { 2 } else { 1 };
            memory.base = Some(self.operand(saddr, dwords)?);
        }
        let has_vaddr = match encoding {
            Encoding::Scratch if self.target.has_architected_scratch() => {
                self.flag([13, ABSENT, 55, 49])
            }
            Encoding::Scratch => !has_saddr && (self.is_gfx9() || !is_off),
            _ => out.opcode.slot(Role::Vaddr).is_some(),
        };
        if has_vaddr {
            let dwords = if has_saddr || encoding == Encoding::Scratch { 1 } else { 2 };
            memory.vaddr = Some(self.operand(self.vector_at(self.until_gfx12(32, 64)), dwords)?);
        }

        let has_result = has_result(out);
        self.operands(out, |bits, slot| match slot.role {
            Role::Dst if has_result => Some(bits.data_at(bits.until_gfx12(56, 32), 55)),
            Role::Src0 => Some(bits.data_at(bits.until_gfx12(40, 55), 55)),
            _ => None,
        })
    }
}

pub(super) fn has_result(instruction: &Instruction) -> bool {
    let memory = &instruction.memory;
    let is_asked_for = memory.glc || memory.temporal_hint & 1 != 0;
    !memory.lds && (is_asked_for || !instruction.opcode.has(Flag::Atomic))
}
