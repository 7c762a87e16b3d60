//! The vector ALU encodings, with their DPP and SDWA extensions.

use super::operand::{ACCUMULATOR, VECTOR};
use super::{ABSENT, Decoder, Trailer};
use crate::table::{Attribute, Flag, Kind, Role, Slot};
use crate::{Dpp, Encoding, Instruction, Matrix, Operand, Sdwa, sreg};

// Values of the first source's field that announce an extension dword.
const DPP8: u32 = 0xe9;
const DPP8_FETCH_INACTIVE: u32 = 0xea;
const SDWA: u32 = 0xf9;
const DPP16: u32 = 0xfa;

/// The top halves of the first dwords of the products that can be scaled.
const SCALABLE: [u32; 2] = [0xd3ad, 0xd3ae];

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
        if out.opcode.has(Flag::Matrix) {
            return self.matrix(out);
        }
        if out.name == "v_mfma_ld_scale_b32" && SCALABLE.contains(&self.field(64 + 16, 16)) {
            return self.scaled_matrix(out);
        }
        let sources = [self.first_source(out, 32), self.field(41, 9), self.field(50, 9)];
        self.long_modifiers(out);
        self.operands(out, |bits, slot| match slot.role {
            Role::Dst => Some(bits.destination(slot, 0)),
            Role::Carry => Some(bits.field(8, 7)),
            role => Some(sources[role.source()?]),
        })
    }

    fn matrix(&mut self, out: &mut Instruction) -> Option<()> {
        let (cbsz, abid, blgp) = (self.byte(8, 3), self.byte(11, 4), self.byte(61, 3));
        out.matrix = Some(Matrix { cbsz, abid, blgp, scales: None });
        let third = if out.opcode.has(Flag::Sparse) { ABSENT } else { 15 };
        let sources = [(32, 59), (41, 60), (50, third)].map(|(shift, accumulator_bit)| {
            let code = self.field(shift, 9);
            code + if code >= VECTOR && self.bit(accumulator_bit) {
                ACCUMULATOR - VECTOR
            } else {
                0
            }
        });
        if out.name.ends_with("f8f6f4") {
            out.dst =
                Some(self.operand(self.data_at(0, 15), self.dwords_of(&out.opcode.slots[0]))?);
            let dwords = |format: u8| [8, 8, 6, 6, 4, 8, 8, 8][usize::from(format)];
            let sizes = [dwords(cbsz), dwords(blgp), self.dwords_of(&out.opcode.slots[0])];
            for index in 0..3 {
                out.src[index] = Some(self.operand(sources[index], sizes[index])?);
            }
            return Some(());
        }
        self.operands(out, |bits, slot| match slot.role {
            Role::Dst => Some(bits.data_at(0, 15)),
            role => Some(sources[role.source()?]),
        })
    }

    /// A product, and the instruction before it that loads its scales, make one.
    fn scaled_matrix(&mut self, out: &mut Instruction) -> Option<()> {
        let scales = [self.operand(self.field(32, 9), 1)?, self.operand(self.field(41, 9), 1)?];
        let (op_sel, op_sel_hi) = (self.byte(11, 2), self.byte(59, 2));
        self.bytes.copy_within(8.., 0);
        self.dwords = 4;
        *out = self.blank(Encoding::Vop3p, self.field(16, 7))?;
        self.matrix(out)?;
        out.name = match out.name {
            "v_mfma_f32_16x16x128_f8f6f4" => "v_mfma_scale_f32_16x16x128_f8f6f4",
            _ => "v_mfma_scale_f32_32x32x64_f8f6f4",
        };
        out.matrix = out.matrix.map(|matrix| Matrix { abid: 0, scales: Some(scales), ..matrix });
        (out.modifiers.op_sel, out.modifiers.op_sel_hi) = (op_sel, op_sel_hi);
        Some(())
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
        let has_halves = opcode.slots.iter().any(|slot| slot.has(Attribute::Half));
        if opcode.has(Flag::OpSel) || opcode.has(Flag::ByteSelect) || has_halves {
            modifiers.op_sel = self.byte(11, 4);
        }
        if opcode.has(Flag::TruthTable) {
            let low = std::mem::take(&mut modifiers.neg);
            out.simm16 = (self.byte(59, 2) << 6 | self.byte(8, 3) << 3 | low).into();
            return;
        }
        modifiers.omod = self.byte(59, 2);
        if opcode.slot(Role::Carry).is_none() {
            modifiers.abs = self.byte(8, 3) & sources;
        }
    }

    pub(super) fn dual_vector_alu(&mut self, out: &mut Instruction) -> Option<()> {
        let mut second = std::mem::replace(out, self.blank(Encoding::Vopd, self.field(22, 4))?);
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
