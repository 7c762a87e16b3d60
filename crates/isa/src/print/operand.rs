//! Registers and constants.

use std::fmt::Result;

use half::{bf16, f16};

use super::Printer;
use crate::table::{Attribute, Flag, Kind, Number, Slot};
use crate::{Encoding, Family, INLINE_FLOATS, Operand, Special, sreg};

impl Printer<'_, '_> {
    /// An operand with the modifiers that are written around it.
    pub(super) fn modified_operand(&mut self, slot: &Slot, mut operand: Operand) -> Result {
        let instruction = self.instruction;
        let modifiers = instruction.modifiers;
        let source = slot.role.source();
        let applies = |mask: u8| source.is_some_and(|index| mask >> index & 1 != 0);
        let (neg, abs) = match instruction.encoding {
            Encoding::Vop3p if instruction.opcode.has(Flag::Mix) => {
                (applies(modifiers.neg), applies(modifiers.neg_hi))
            }
            Encoding::Vop3p => (false, false),
            _ => (applies(modifiers.neg), applies(modifiers.abs)),
        };
        let sext = instruction
            .sdwa
            .zip(source)
            .is_some_and(|(sdwa, index)| sdwa.src_sext.get(index) == Some(&true));
        if let (true, Operand::Vector { first, .. }) = (slot.has(Attribute::Half), operand) {
            let high = modifiers.op_sel >> source.unwrap_or(3) & 1 != 0;
            operand = Operand::VectorHalf { register: first, high };
        }

        // LLVM writes a matrix's constant as a double only where eight registers would stand.
        let is_halved = slot.has(Attribute::HalvedInWave64)
            && matches!(instruction.dst, Some(Operand::Vector { count: 4, .. }));
        let number = match slot.kind {
            Kind::Value { number: Number::B64, .. } if is_halved => Number::B32,
            Kind::Value { number, .. } => number,
            _ => Number::B32,
        };
        let is_constant = match operand {
            Operand::Integer(_) | Operand::Float(_) => true,
            Operand::Literal(bits) => !is_inline(bits, number),
            _ => false,
        };
        let (open, close) = match (neg, abs) {
            _ if sext => ("sext(", ")"),
            (true, true) => ("-|", "|"),
            (false, true) => ("|", "|"),
            (true, false) if is_constant => ("neg(", ")"),
            (true, false) => ("-", ""),
            (false, false) => ("", ""),
        };
        self.out.write_str(open)?;
        match operand {
            Operand::Literal(bits) if slot.has(Attribute::Literal) => self.fixed_literal(bits)?,
            _ => self.operand(operand, number)?,
        }
        self.out.write_str(close)
    }

    pub(super) fn operand(&mut self, operand: Operand, number: Number) -> Result {
        match operand {
            Operand::Scalar { first, count } => self.scalar(first, count),
            Operand::Vector { first, count } => self.range("v", first, count),
            Operand::Accumulator { first, count } => self.range("a", first, count),
            Operand::VectorHalf { register, high } => {
                write!(self, "v{register}.{}", if high { 'h' } else { 'l' })
            }
            Operand::Null => write!(self, "null"),
            Operand::Integer(value) => write!(self, "{value}"),
            Operand::Float(value) => self.float(value, number),
            Operand::Literal(bits) => self.literal(bits, number),
            Operand::Special(special) => self.out.write_str(match special {
                Special::SharedBase => "src_shared_base",
                Special::SharedLimit => "src_shared_limit",
                Special::PrivateBase => "src_private_base",
                Special::PrivateLimit => "src_private_limit",
                Special::PopsExitingWaveId => "src_pops_exiting_wave_id",
                Special::Vccz => "src_vccz",
                Special::Execz => "src_execz",
                Special::Scc => "src_scc",
                Special::LdsDirect => "src_lds_direct",
            }),
        }
    }

    fn range(&mut self, prefix: &str, first: u8, count: u8) -> Result {
        match count {
            1 => write!(self, "{prefix}{first}"),
            _ => write!(self, "{prefix}[{first}:{}]", first + (count - 1)),
        }
    }

    fn scalar(&mut self, first: u8, count: u8) -> Result {
        let is_gfx9 = self.instruction.target.family() == Family::Gfx9;
        let pair = match first & !1 {
            sreg::FLAT_SCRATCH if is_gfx9 => "flat_scratch",
            sreg::XNACK_MASK if is_gfx9 => "xnack_mask",
            sreg::VCC => "vcc",
            sreg::EXEC => "exec",
            sreg::M0 => return write!(self, "m0"),
            sreg::TTMP0.. => return self.range("ttmp", first - sreg::TTMP0, count),
            _ => return self.range("s", first, count),
        };
        let half = if count == 1 { ["_lo", "_hi"][usize::from(first & 1)] } else { "" };
        write!(self, "{pair}{half}")
    }

    fn float(&mut self, value: f64, number: Number) -> Result {
        match number {
            Number::I16 => write!(self, "{:#x}", f16::from_f64(value).to_bits()),
            _ if value.abs() >= 0.5 => write!(self, "{value:.1}"),
            Number::B64 => write!(self, "{value:.17}"),
            _ => write!(self, "{value:.8}"),
        }
    }

    fn literal(&mut self, bits: u32, number: Number) -> Result {
        match number {
            _ if is_inline(bits, number) => write!(self, "lit({bits:#x})"),
            Number::I16 | Number::F16 | Number::Bf16 => write!(self, "{:#x}", bits as u16),
            _ => write!(self, "{bits:#x}"),
        }
    }

    /// The literal of an instruction that always has one.
    fn fixed_literal(&mut self, bits: u32) -> Result {
        let float = INLINE_FLOATS.into_iter().find(|&value| (value as f32).to_bits() == bits);
        match float {
            _ if self.instruction.encoding != Encoding::Sopk => write!(self, "{bits:#x}"),
            Some(value) => self.float(value, Number::B32),
            None if is_inline(bits, Number::B32) => write!(self, "{}", bits as i32),
            None => write!(self, "{bits:#x}"),
        }
    }
}

/// Whether an inline constant could have stood for the literal, which is then marked as one.
fn is_inline(bits: u32, number: Number) -> bool {
    let is_float = |&value: &f64| match number {
        Number::B64 => false,
        Number::Bf16 | Number::Bf16Pair => u32::from(bf16::from_f64(value).to_bits()) == bits,
        Number::F16 | Number::F16Pair => u32::from(f16::from_f64(value).to_bits()) == bits,
        Number::F16Twice => u32::from(f16::from_f64(value).to_bits()) * 0x1_0001 == bits,
        Number::I16 | Number::B32 => (value as f32).to_bits() == bits,
    };
    let lowest = if number == Number::B64 { 0 } else { -16 };
    (lowest..=64).contains(&(bits as i32)) || INLINE_FLOATS.iter().any(is_float)
}
