//! The vector ALU encodings, with their DPP and SDWA extensions.

use super::operand::{ACCUMULATOR, VECTOR};
use super::{Decoder, Trailer};
use crate::table::{Attribute, Flag, Kind, Role, Slot};
use crate::{Dpp, Encoding, Instruction, Matrix, Operand, Sdwa, sreg};

// Values of the first source's field that announce an extension dword.
const DPP8: u32 = 0xe9;
const DPP8_FETCH_INACTIVE: u32 = 0xea;
const SDWA: u32 = 0xf9;
const DPP16: u32 = 0xfa;

impl Decoder {
    /// VOP1, VOP2 and VOPC.
    pub(super) fn short_vector_alu(&mut self, out: &mut Instruction) -> Option<()> {
        if self.field(0, 9) == SDWA && out.opcode.has(Flag::Sdwa) {
            return self.sdwa(out);
        }
        let src0 = self.first_source(out, 0);
        if matches!(out.dpp, Some(Dpp::Row { .. })) {
            out.modifiers.neg = self.byte(52, 1) | self.byte(54, 1) << 1;
            out.modifiers.abs = self.byte(53, 1) | self.byte(55, 1) << 1;
        }
        self.operands(out, |bits, slot| match slot.role {
            _ if slot.kind == Kind::Vcc => None,
            Role::Dst => Some(bits.destination(slot, 17)),
            Role::Src0 => Some(src0),
            _ => Some(bits.vector_at(9)),
        })?;
        // The top bit of a 16-bit operand's register number chooses the half.
        for slot in out.opcode.slots.iter().filter(|slot| slot.has(Attribute::Half)) {
            if let Some(Operand::Vector { first, .. }) = out.operand(slot.role) {
                let half = Operand::VectorHalf { register: first & 0x7f, high: first >= 0x80 };
                out.set(slot.role, half);
            }
        }
        Some(())
    }

    fn sdwa(&mut self, out: &mut Instruction) -> Option<()> {
        self.trailer = Trailer::Extension;
        let is_compare = out.encoding == Encoding::Vopc;
        let has_second = out.encoding != Encoding::Vop1;
        let sdwa = Sdwa {
            src_sel: [self.byte(48, 3), if has_second { self.byte(56, 3) } else { 6 }],
            src_sext: [self.bit(51), has_second && self.bit(59)],
            dst_sel: if is_compare { 6 } else { self.byte(40, 3) },
            dst_unused: if is_compare { 0 } else { self.byte(43, 2) },
        };
        if sdwa.src_sel.contains(&7) || sdwa.dst_sel == 7 || sdwa.dst_unused == 3 {
            return None;
        }
        out.sdwa = Some(sdwa);
        out.modifiers.neg = self.byte(52, 1) | self.byte(60, 1) << 1;
        out.modifiers.abs = self.byte(53, 1) | self.byte(61, 1) << 1;
        if !is_compare {
            out.modifiers.clamp = self.bit(45);
            out.modifiers.omod = self.byte(46, 2);
        }
        let source = |shift, scalar_bit| {
            if self.bit(scalar_bit) { self.field(shift, 8) } else { self.vector_at(shift) }
        };
        let sources = [source(32, 55), source(9, 63)];
        self.operands(out, |bits, slot| match slot.role {
            Role::Dst if is_compare => bits.bit(47).then(|| bits.field(40, 7)),
            Role::Dst => Some(bits.vector_at(17)),
            role => sources.get(role.source()?).copied(),
        })
    }

    /// VOP3 and VOP3P.
    pub(super) fn long_vector_alu(&mut self, out: &mut Instruction) -> Option<()> {
        let opcode = out.opcode;
        let mut sources = [self.first_source(out, 32), self.field(41, 9), self.field(50, 9)];
        let mut result_file = VECTOR;
        if opcode.has(Flag::Matrix) {
            let (cbsz, abid, blgp) = (self.byte(8, 3), self.byte(11, 4), self.byte(61, 3));
            out.matrix = Some(Matrix { cbsz, abid, blgp });
            for (source, accumulator_bit) in sources.iter_mut().zip([59, 60, 15]) {
                if *source >= VECTOR && self.bit(accumulator_bit) {
                    *source += ACCUMULATOR - VECTOR;
                }
            }
            result_file = if self.bit(15) { ACCUMULATOR } else { VECTOR };
        } else {
            self.long_modifiers(out);
        }
        self.operands(out, |bits, slot| match slot.role {
            Role::Dst if result_file == ACCUMULATOR => Some(ACCUMULATOR + bits.field(0, 8)),
            Role::Dst => Some(bits.destination(slot, 0)),
            Role::Carry => Some(bits.field(8, 7)),
            role => Some(sources[role.source()?]),
        })
    }

    fn long_modifiers(&self, out: &mut Instruction) {
        let (opcode, modifiers) = (out.opcode, &mut out.modifiers);
        let sources = (1 << opcode.source_count()) - 1;
        modifiers.neg = self.byte(61, 3) & sources;
        modifiers.clamp = self.bit(15);
        if out.encoding == Encoding::Vop3p {
            modifiers.neg_hi = self.byte(8, 3) & sources;
            modifiers.op_sel = self.byte(11, 3) & sources;
            modifiers.op_sel_hi = (self.byte(59, 2) | self.byte(14, 1) << 2) & sources;
            return;
        }
        modifiers.omod = self.byte(59, 2);
        if opcode.slot(Role::Carry).is_none() {
            modifiers.abs = self.byte(8, 3) & sources;
        }
        if opcode.has(Flag::OpSel) || opcode.slots.iter().any(|slot| slot.has(Attribute::Half)) {
            modifiers.op_sel = self.byte(11, 4);
        }
    }

    pub(super) fn dual_vector_alu(&mut self, out: &mut Instruction) -> Option<()> {
        let mut second = self.blank(Encoding::Vopd, self.field(17, 5))?;
        // One result goes to an even register and the other to an odd one.
        let second_dst = VECTOR + (self.field(49, 7) << 1 | !self.field(56, 1) & 1);
        for (half, dst, shift) in
            [(&mut *out, self.vector_at(56), 0), (&mut second, second_dst, 32)]
        {
            self.operands(half, |bits, slot| match slot.role {
                Role::Dst => Some(dst),
                Role::Src0 => Some(bits.field(shift, 9)),
                _ => Some(bits.vector_at(shift + 9)),
            })?;
            if half.name == "v_dual_cndmask_b32" {
                half.src[2] = Some(Operand::Scalar { first: sreg::VCC, count: self.mask_dwords() });
            }
        }
        out.dual = Some(Box::new(second));
        Some(())
    }

    fn destination(&self, slot: &Slot, shift: u32) -> u32 {
        let is_scalar = slot.kind == Kind::Mask || slot.has(Attribute::Scalar);
        if is_scalar { self.field(shift, 8) } else { self.vector_at(shift) }
    }

    /// The first source's number, which DPP moves into its own dword.
    fn first_source(&mut self, out: &mut Instruction, shift: u32) -> u32 {
        let (code, at) = (self.field(shift, 9), 32 * self.dwords);
        out.dpp = match code {
            _ if !out.opcode.has(Flag::Dpp) => return code,
            DPP16 => Some(Dpp::Row {
                control: self.field(at + 8, 9) as u16,
                row_mask: self.byte(at + 28, 4),
                bank_mask: self.byte(at + 24, 4),
                bound_control: self.bit(at + 19),
                fetch_inactive: !self.is_gfx9() && self.bit(at + 18),
            }),
            DPP8 | DPP8_FETCH_INACTIVE if !self.is_gfx9() => Some(Dpp::Eight {
                selectors: self.field(at + 8, 24),
                fetch_inactive: code == DPP8_FETCH_INACTIVE,
            }),
            _ => return code,
        };
        self.trailer = Trailer::Extension;
        self.vector_at(at)
    }
}
