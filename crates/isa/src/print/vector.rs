//! The modifiers that follow a vector ALU instruction's operands.

use std::fmt::Result;

use super::Printer;
use crate::table::{Flag, Role, Style};
use crate::{Dpp, Encoding, Family, Matrix, Sdwa};

impl Printer<'_, '_> {
    pub(super) fn vector_alu(&mut self) -> Result {
        let instruction = self.instruction;
        let is_long = matches!(instruction.encoding, Encoding::Vop3 | Encoding::Vop3p);
        self.out.write_str(match (instruction.dpp, instruction.sdwa) {
            _ if instruction.opcode.slots.is_empty() => "",
            (Some(_), _) if is_long => "_e64_dpp",
            (Some(_), _) if instruction.encoding == Encoding::Vopc => "",
            (Some(_), _) => "_dpp",
            (_, Some(_)) => "_sdwa",
            _ => instruction.opcode.suffix,
        })?;
        self.operands()?;

        if let Some(matrix) = instruction.matrix {
            return self.matrix(matrix);
        }
        let op_sel = instruction.modifiers.op_sel;
        if instruction.encoding == Encoding::Vop3p {
            self.packed_modifiers()?;
        } else if instruction.opcode.has(Flag::ByteSelect) {
            let of_source = (op_sel & 1) << 1 | op_sel >> 1 & 1;
            self.named(
                "byte_sel",
                if instruction.src[1].is_some() { op_sel >> 2 } else { of_source },
            )?;
        } else if instruction.name.contains("_swap_b32") {
            self.named("bound_ctrl", op_sel >> 1 & 1)?;
            self.named("fi", op_sel & 1)?;
        } else {
            if instruction.simm16 != 0 {
                write!(self, " bitop3:")?;
                let style = if instruction.simm16 <= 10 { Style::Number } else { Style::Hex };
                self.immediate(style, instruction.simm16)?;
            }
            if instruction.opcode.has(Flag::OpSel) {
                self.op_sel()?;
            }
        }
        let omod = instruction.modifiers.omod;
        self.flags(&[
            (instruction.modifiers.clamp, "clamp"),
            (omod == 1, "mul:2"),
            (omod == 2, "mul:4"),
            (omod == 3, "div:2"),
        ])?;
        instruction.sdwa.map_or(Ok(()), |sdwa| self.sdwa(sdwa))?;
        instruction.dpp.map_or(Ok(()), |dpp| self.dpp(dpp))
    }

    fn matrix(&mut self, matrix: Matrix) -> Result {
        let instruction = self.instruction;
        if let Some(scales) = matrix.scales {
            scales.into_iter().try_for_each(|scale| self.operand_or_off(Some(scale)))?;
            if instruction.modifiers.op_sel != 0 {
                self.array("op_sel", instruction.modifiers.op_sel.into(), 1, 3)?;
            }
            self.array("op_sel_hi", instruction.modifiers.op_sel_hi.into(), 1, 3)?;
        }
        self.named("cbsz", matrix.cbsz)?;
        self.named("abid", matrix.abid)?;
        if instruction.target.is_gfx94() && instruction.name.ends_with("f64") && matrix.blgp != 0 {
            return self.array("neg", matrix.blgp.into(), 1, 3);
        }
        self.named("blgp", matrix.blgp)
    }

    /// A bit for each source, then one for the destination.
    fn op_sel(&mut self) -> Result {
        let instruction = self.instruction;
        let op_sel = u32::from(instruction.modifiers.op_sel);
        let (sources, has_dst) = match instruction.name {
            // These use two of the bits for other purposes.
            name if name.starts_with("v_permlane") => (2, false),
            // The destination is its third source.
            "v_fmac_f16" => (3, true),
            // With the destination's bit, the third source's chooses a byte.
            "v_cvt_sr_fp8_f32" | "v_cvt_sr_bf8_f32" => (3, true),
            name if name.starts_with("v_cvt_scalef32_pk_fp4") => (3, true),
            name if name.starts_with("v_cmp") && instruction.dpp.is_some() => (2, false),
            _ => (instruction.opcode.source_count(), instruction.dst.is_some()),
        };
        let bits = op_sel & ((1 << sources) - 1) | if has_dst { op_sel >> 3 << sources } else { 0 };
        if bits == 0 {
            return Ok(());
        }
        self.array("op_sel", bits, 1, sources + usize::from(has_dst))
    }

    fn packed_modifiers(&mut self) -> Result {
        let (opcode, modifiers) = (self.instruction.opcode, self.instruction.modifiers);
        let sources = opcode.source_count();
        let is_mix = opcode.has(Flag::Mix);
        if opcode.has(Flag::Sparse) {
            self.named("index_key", modifiers.op_sel)?;
        }
        let usual_high = if is_mix { 0 } else { (1 << sources) - 1 };
        for (name, applies, bits, usual) in [
            ("op_sel", opcode.has(Flag::OpSel), modifiers.op_sel, 0),
            ("op_sel_hi", is_mix || opcode.has(Flag::Packed), modifiers.op_sel_hi, usual_high),
            ("neg_lo", !is_mix, modifiers.neg, 0),
            ("neg_hi", !is_mix, modifiers.neg_hi, 0),
        ] {
            if applies && bits != usual {
                self.array(name, bits.into(), 1, sources)?;
            }
        }
        Ok(())
    }

    fn sdwa(&mut self, sdwa: Sdwa) -> Result {
        let part = |selector: u8| {
            ["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"][selector as usize]
        };
        let widens_bytes = ["fp8", "bf8"].iter().any(|end| self.instruction.name.ends_with(end));
        if self.instruction.encoding != Encoding::Vopc && !widens_bytes {
            let unused = ["PAD", "SEXT", "PRESERVE"][usize::from(sdwa.dst_unused)];
            write!(self, " dst_sel:{} dst_unused:UNUSED_{unused}", part(sdwa.dst_sel))?;
        }
        write!(self, " src0_sel:{}", part(sdwa.src_sel[0]))?;
        if self.instruction.opcode.slot(Role::Src1).is_some() {
            write!(self, " src1_sel:{}", part(sdwa.src_sel[1]))?;
        }
        Ok(())
    }

    fn dpp(&mut self, dpp: Dpp) -> Result {
        match dpp {
            Dpp::Eight { selectors, fetch_inactive } => {
                self.array("dpp8", selectors, 3, 8)?;
                self.named("fi", fetch_inactive)
            }
            Dpp::Row { control, row_mask, bank_mask, bound_control, fetch_inactive } => {
                self.dpp_control(control)?;
                write!(self, " row_mask:{row_mask:#x} bank_mask:{bank_mask:#x}")?;
                self.named("bound_ctrl", bound_control)?;
                self.named("fi", fetch_inactive)
            }
        }
    }

    fn dpp_control(&mut self, control: u16) -> Result {
        let is_gfx9 = self.instruction.target.family() == Family::Gfx9;
        let (name, amount) = match (control, control & 0xf) {
            (..=0xff, _) => return self.array("quad_perm", control.into(), 2, 4),
            (0x101..=0x10f, lanes) => ("row_shl", lanes),
            (0x111..=0x11f, lanes) => ("row_shr", lanes),
            (0x121..=0x12f, lanes) => ("row_ror", lanes),
            (0x130, _) => ("wave_shl", 1),
            (0x134, _) => ("wave_rol", 1),
            (0x138, _) => ("wave_shr", 1),
            (0x13c, _) => ("wave_ror", 1),
            (0x140, _) => return write!(self, " row_mirror"),
            (0x141, _) => return write!(self, " row_half_mirror"),
            (0x142, _) => ("row_bcast", 15),
            (0x143, _) => ("row_bcast", 31),
            (0x150..=0x15f, lane) => (if is_gfx9 { "row_newbcast" } else { "row_share" }, lane),
            (0x160..=0x16f, mask) => ("row_xmask", mask),
            _ => ("dpp_ctrl", control),
        };
        write!(self, " {name}:{amount}")
    }
}
