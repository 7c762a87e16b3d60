//! What the numbers in operand fields mean.

use super::{Decoder, Trailer};
use crate::table::{Attribute, Kind, Role, Slot};
use crate::{INLINE_FLOATS, Instruction, Operand, Special, WaveSize, sreg};

/// Added to a register's number where a field can name both scalar and vector registers.
pub(super) const VECTOR: u32 = 256;
/// Our own extension of that numbering.
pub(super) const ACCUMULATOR: u32 = 512;
pub(super) const LITERAL: u32 = 255;

impl Decoder {
    /// Decodes each of the opcode's operands, from the number that `code_of` finds for its role.
    /// An operand without a number is left out.
    pub(super) fn operands(
        &mut self,
        out: &mut Instruction,
        code_of: impl Fn(&Self, &Slot) -> Option<u32>,
    ) -> Option<()> {
        for slot in &out.opcode.slots {
            let code = match (slot.kind, code_of(self, slot)) {
                _ if slot.has(Attribute::Literal) => LITERAL,
                (Kind::Immediate(_), _) => continue,
                (_, Some(code)) if code >= VECTOR && slot.has(Attribute::Accumulator) => {
                    code % VECTOR + ACCUMULATOR
                }
                (_, Some(code)) => code,
                (Kind::Vcc, None) => sreg::VCC.into(),
                (_, None) => continue,
            };
            let operand = self.operand(code, self.dwords_of(slot))?;
            let is_written = matches!(slot.role, Role::Dst | Role::Carry);
            if is_written && (128..VECTOR).contains(&code) {
                return None;
            }
            out.set(slot.role, operand);
        }
        Some(())
    }

    pub(super) fn dwords_of(&self, slot: &Slot) -> u8 {
        let is_halved = slot.has(Attribute::HalvedInWave64) && self.wave_size == WaveSize::W64;
        match slot.kind {
            Kind::Value { dwords, .. } => dwords >> u8::from(is_halved),
            _ => self.mask_dwords(),
        }
    }

    pub(super) fn mask_dwords(&self) -> u8 {
        if self.is_gfx9() { 2 } else { (self.wave_size.lanes() / 32) as u8 }
    }

    pub(super) fn operand(&mut self, code: u32, count: u8) -> Option<Operand> {
        let first = code as u8;
        let fits = usize::from(first) + usize::from(count) <= 256;
        Some(match code {
            0..128 => self.scalar(first, count)?,
            128..=192 => Operand::Integer((code - 128) as i8),
            193..=208 => Operand::Integer(-((code - 192) as i8)),
            235 => Operand::Special(Special::SharedBase),
            236 => Operand::Special(Special::SharedLimit),
            237 => Operand::Special(Special::PrivateBase),
            238 => Operand::Special(Special::PrivateLimit),
            239 => Operand::Special(Special::PopsExitingWaveId),
            240..=248 => Operand::Float(INLINE_FLOATS[code as usize - 240]),
            251 => Operand::Special(Special::Vccz),
            252 => Operand::Special(Special::Execz),
            253 => Operand::Special(Special::Scc),
            254 => Operand::Special(Special::LdsDirect),
            LITERAL => self.literal()?,
            VECTOR..ACCUMULATOR if fits => Operand::Vector { first, count },
            ACCUMULATOR.. if fits => Operand::Accumulator { first, count },
            _ => return None,
        })
    }

    fn scalar(&self, code: u8, count: u8) -> Option<Operand> {
        let general = if self.is_gfx9() { sreg::FLAT_SCRATCH } else { sreg::VCC };
        // The low bits of a range's number are ignored.
        let aligned = code & !(count.next_power_of_two().min(4) - 1);
        let (first, end) = match code {
            _ if code < general => (aligned, general),
            sreg::TTMP0..sreg::M0 => (aligned, sreg::M0),
            124 | 125 if u32::from(code) == self.null() => return Some(Operand::Null),
            124 | 125 => (sreg::M0, sreg::M0 + 1),
            _ => (code, (code | 1) + 1),
        };
        (first + count <= end).then_some(Operand::Scalar { first, count })
    }

    /// The number of the null register. M0 has the other of the two.
    pub(super) fn null(&self) -> u32 {
        self.by_family([125, 125, 124, 124])
    }

    fn literal(&mut self) -> Option<Operand> {
        if self.trailer == Trailer::Extension || self.is_gfx9() && self.dwords > 1 {
            return None;
        }
        self.trailer = Trailer::Literal;
        Some(Operand::Literal(self.field(32 * self.dwords, 32)))
    }

    /// The number of the vector register in an eight-bit field.
    pub(super) fn vector_at(&self, shift: u32) -> u32 {
        VECTOR + self.field(shift, 8)
    }

    /// The same for memory data, which `accumulator_bit` can move to the other register file.
    pub(super) fn data_at(&self, shift: u32, accumulator_bit: u32) -> u32 {
        let is_accumulator = self.target.has_unified_registers() && self.bit(accumulator_bit);
        self.field(shift, 8) + if is_accumulator { ACCUMULATOR } else { VECTOR }
    }
}
