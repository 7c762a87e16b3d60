//! Vector ALU instructions that no single lane operation stands for.

use wavebreak_isa::{Instruction, Operand};
use wavebreak_lanes::Operation::*;
use wavebreak_lanes::{ScalarDst, Source};

use super::convert::next_random;
use super::emit::{Pending, constant, join};
use super::forms::Form;
use super::operands::Type;
use super::vector::names_high_half;
use super::{Lowered, Lowering, Refusal};
use crate::numbers::{element, set_element};

impl Lowering<'_> {
    pub(super) fn composite(&mut self, instruction: &Instruction, name: &str) -> Lowered {
        let value = match name {
            "sat_pk_u8_i16" | "ashr_pk_u8_i32" | "ashr_pk_i8_i32" => {
                return self.saturate_to_bytes(instruction, name);
            }
            "swap_b16" => return self.swap_halves(instruction),
            "lshl_add_u64" => return self.shift_and_add_64(instruction),
            "qsad_pk_u16_u8" | "mqsad_pk_u16_u8" | "mqsad_u32_u8" => {
                return self.sliding_differences(instruction, name);
            }
            "bitop3_b16" | "bitop3_b32" => {
                let ty = if name.ends_with("16") { Type::U16 } else { Type::U32 };
                let mut inputs = Vec::new();
                for index in 0..3 {
                    let source = self.source_bits(instruction, index, ty)?;
                    inputs.push(self.shared(source));
                }
                let value = self.truth_table(instruction.simm16.into(), &inputs);
                return self.write_result(instruction, &Form::new(Move, ty).keeping(), value);
            }
            "prng_b32" => {
                let state = self.source_bits(instruction, 0, Type::U32)?;
                self.computed(&[state], 1, |state| next_random(state[0]).into())
            }
            "cvt_off_f32_i4" => {
                let source = self.source_bits(instruction, 0, Type::U32)?;
                let sixteenths = self.apply(FieldSigned, &[source, constant(0), constant(4)]);
                let sixteenths = self.apply(SignedToF32, &[sixteenths]);
                let value = Pending::new(MulF32, &[constant(0.0625f32.to_bits()), sixteenths]);
                self.finish_float(instruction, Type::F32, value)
            }
            "mullit_f32" => {
                let sources = self.sources(instruction, &Form::new(MulLegacyF32, Type::F32))?;
                let value = self.computed(&sources, 1, |dwords| {
                    let [_, b, c] = [0, 1, 2].map(|index| f32::from_bits(dwords[index]));
                    match b > f32::MIN && c > 0.0 {
                        true => MulLegacyF32.evaluate(&[dwords[0].into(), dwords[1].into()]),
                        false => f32::MIN.to_bits().into(),
                    }
                });
                self.finish_float(instruction, Type::F32, value)
            }
            _ => return self.across_lanes(instruction, name),
        };
        self.write_dwords(instruction, value)
    }

    /// The first input chooses between the two halves of the table, and so on.
    fn truth_table(&mut self, table: u32, inputs: &[Source]) -> Pending {
        let Some((&first, rest)) = inputs.split_first() else {
            return Pending::copy(constant((table & 1).wrapping_neg()));
        };
        let (rows, all) = (1 << rest.len(), (1 << (1 << rest.len())) - 1);
        let (unset, set) = (table & all, table >> rows & all);
        let mut value_of = |table| {
            let value = self.truth_table(table, rest);
            self.value(value)
        };
        match (unset, set) {
            _ if unset == set => self.truth_table(set, rest),
            (0, _) if set == all => Pending::copy(first),
            (0, _) => Pending::new(And, &[first, value_of(set)]),
            _ if set == all => Pending::new(Or, &[first, value_of(unset)]),
            _ if set == unset ^ all => Pending::new(Xor, &[first, value_of(unset)]),
            _ => Pending::new(SelectBits, &[first, value_of(set), value_of(unset)]),
        }
    }

    fn shift_and_add_64(&mut self, instruction: &Instruction) -> Lowered {
        let mut first = self.source_bits(instruction, 0, Type::U64)?;
        let by = self.source_bits(instruction, 1, Type::U32)?;
        let (by, second) =
            (self.apply(And, &[constant(7), by]), self.source_bits(instruction, 2, Type::U64)?);
        if by != constant(0) {
            first = self.keep(Pending::new(ShiftLeft64, &[by, first])).into();
        }
        let (dst, carry) =
            (self.register(instruction.dst, 2)?, ScalarDst::pair(self.scalar_temporary()));
        let low =
            Pending::new(AddCarry, &[first.dword(0), second.dword(0)]).with_flags(carry, false);
        let high = [first.dword(1), second.dword(1), carry.read_back().into()];
        let high = Pending::new(AddWithCarry, &high);
        // Pairs are aligned wherever this instruction exists.
        if high.reads(dst) {
            return Err(Refusal::Illegal);
        }
        self.store(low, dst);
        self.store(high, dst.plus(1));
        Ok(())
    }

    /// Four sums of differences, each with the first source moved on by a byte.
    fn sliding_differences(&mut self, instruction: &Instruction, name: &str) -> Lowered {
        let operation = if name.starts_with('m') { ByteDifferencesMasked } else { ByteDifferences };
        let bits: usize = if name.contains("u32") { 32 } else { 16 };
        let (window, dwords) = (self.source(instruction.src[0], Type::U64)?, bits as u16 / 8);
        let mut sources =
            vec![window.dword(0), window.dword(1), self.source(instruction.src[1], Type::U32)?];
        if let Some(Operand::Vector { .. }) = instruction.src[2] {
            let first = self.register(instruction.src[2], dwords as u8)?;
            sources.extend((0..dwords).map(|dword| Source::from(first.plus(dword))));
        } else {
            let addends = self.source(instruction.src[2], Type::U64)?;
            sources.extend([addends.dword(0), addends.dword(1), constant(0), constant(0)]);
        }
        let limit = if instruction.modifiers.clamp { (1 << bits) - 1 } else { u64::MAX };
        let dst = self.register(instruction.dst, dwords as u8)?;
        self.lane_function(&sources, dst, dwords, move |inputs, outputs| {
            for index in 0..4 {
                let sum = operation.evaluate(&[join(inputs) >> (8 * index), inputs[2].into(), 0])
                    + u64::from(element(&inputs[3..], index, bits));
                set_element(outputs, index, bits, sum.min(limit) as u32);
            }
        });
        Ok(())
    }

    fn saturate_to_bytes(&mut self, instruction: &Instruction, name: &str) -> Lowered {
        let shifts = name.starts_with("ashr");
        let (least, most) = if name.contains("u8") { (0, 0xff) } else { (i8::MIN as u32, 0x7f) };
        let mut bytes = Vec::new();
        for index in 0..2 {
            let wide = if shifts {
                let by = self.source_bits(instruction, 2, Type::U32)?;
                Pending::new(
                    ShiftRightSigned,
                    &[by, self.source_bits(instruction, index, Type::U32)?],
                )
            } else {
                let pair = self.source_bits(instruction, 0, Type::U32)?;
                Pending::new(FieldSigned, &[pair, constant(16 * index as u32), constant(16)])
            };
            let byte = self.then(wide, MedianSigned, &[constant(least), constant(most)]);
            bytes.push(self.value(byte));
        }
        let high = self.apply(ShiftLeft, &[constant(8), bytes[1]]);
        let both = Pending::new(SelectBits, &[constant(0xff), bytes[0], high]);
        self.write_result(
            instruction,
            &Form { keeps_other_half: shifts, ..Form::new(Move, Type::U16) },
            both,
        )
    }

    fn swap_halves(&mut self, instruction: &Instruction) -> Lowered {
        let mut halves = Vec::new();
        for operand in [instruction.dst, instruction.src[0]] {
            let register = self.register(operand, 1)?;
            let offset = if names_high_half(operand) { 16 } else { 0 };
            let half = Pending::new(ShiftRight, &[constant(offset), register.into()]);
            halves.push((register, offset, self.keep(half)));
        }
        for (&(register, offset, _), &(.., other)) in halves.iter().zip(halves.iter().rev()) {
            let merged = self.insert(Pending::copy(other.into()), register, offset, 16);
            self.store(merged, register);
        }
        Ok(())
    }

    /// `value` under the clamp modifier, if its operation has no saturating twin.
    pub(super) fn saturated(&mut self, value: &Pending, is_signed: bool) -> Lowered<Pending> {
        let operation = value.parts().0;
        let bits = 32 * u32::from(value.dwords());
        let addend_bits = match operation {
            Mul24 | Mul24Signed => 0,
            MulAdd24
            | MulAdd24Signed
            | MulAdd
            | MulAdd64
            | MulAdd64Signed
            | DifferenceAdd
            | ByteDifferences
            | ByteDifferencesHigh
            | ByteDifferencesMasked
            | WordDifferences => bits,
            _ => return Err(Refusal::Feature("clamp")),
        };
        let extend = move |value: u64, bits: u32| {
            let at_top = i128::from(value).unbounded_shl(128 - bits);
            if is_signed {
                at_top.unbounded_shr(128 - bits)
            } else {
                (at_top as u128).unbounded_shr(128 - bits) as i128
            }
        };
        let most = (1 << (bits - u32::from(is_signed))) - 1;
        Ok(self.instead_of(value, move |[a, b, c]| {
            let term = match operation {
                Mul24 | Mul24Signed | MulAdd24 | MulAdd24Signed => extend(a, 24) * extend(b, 24),
                MulAdd | MulAdd64 | MulAdd64Signed => extend(a, 32) * extend(b, 32),
                _ => operation.evaluate(&[a, b, 0]).into(),
            };
            (term + extend(c, addend_bits)).clamp(if is_signed { -most - 1 } else { 0 }, most)
                as u64
        }))
    }
}
