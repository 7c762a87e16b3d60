//! Packed pairs, mixed precision and dot products.

use wavebreak_isa::{Encoding, Instruction};
use wavebreak_lanes::math::bits::DotFormat;
use wavebreak_lanes::{Operation, Source};

use super::emit::{Pending, constant};
use super::forms::Form;
use super::operands::Type;
use super::vector::{SourceModifiers, bit};
use super::{Lowered, Lowering, Refusal};

/// How one source feeds the low (0) or the high (1) half of a packed result.
fn half_modifiers(instruction: &Instruction, index: usize, half: usize) -> SourceModifiers {
    if instruction.encoding != Encoding::Vop3p {
        return SourceModifiers { high_half: half == 1, ..Default::default() };
    }
    let modifiers = instruction.modifiers;
    let (select, neg) =
        [(modifiers.op_sel, modifiers.neg), (modifiers.op_sel_hi, modifiers.neg_hi)][half];
    SourceModifiers { high_half: bit(select, index), abs: false, neg: bit(neg, index) }
}

impl Lowering<'_> {
    pub(super) fn packed_alu(&mut self, instruction: &Instruction) -> Lowered {
        let name = instruction.name.trim_start_matches("v_");
        match name.strip_prefix("pk_") {
            Some("mov_b32") => self.packed_move(instruction),
            Some("fmac_f16") => self.packed_pair(instruction, "fma_f16"),
            Some(name) => self.packed_pair(instruction, name),
            None if name.starts_with("dot") => self.dot_product(instruction, name),
            None if name.contains("_mix") => self.mixed_precision(instruction, name),
            None if name.starts_with("accvgpr") => {
                let source = self.source(instruction.src[0], Type::U32)?;
                self.write_dwords(instruction, Pending::copy(source))
            }
            None => Err(Refusal::Unimplemented),
        }
    }

    /// The sources, with the accumulator that a short encoding leaves out. Each is held in a way
    /// that lets both halves read it.
    fn shared_sources(
        &mut self,
        instruction: &Instruction,
        types: [Type; 3],
        count: usize,
    ) -> Lowered<Vec<Source>> {
        if instruction.dpp.is_some() {
            return Err(Refusal::Feature("DPP"));
        }
        (0..count)
            .map(|index| self.source(instruction.src[index].or(instruction.dst), types[index]))
            .collect()
    }

    fn packed_pair(&mut self, instruction: &Instruction, name: &str) -> Lowered {
        let form = Form::find(name).ok_or(Refusal::Unimplemented)?;
        let count = form.operation.input_count();
        let in_pairs = form.result.bits() == 32;
        let sources = if in_pairs {
            self.dword_pairs(instruction, count)?
        } else {
            self.shared_sources(instruction, form.sources, count)?
                .into_iter()
                .map(|source| [source; 2])
                .collect()
        };
        let mut half = |half: usize| {
            let inputs = sources.iter().enumerate().map(|(index, source)| {
                let (modifiers, ty) =
                    (half_modifiers(instruction, index, half), form.sources[index]);
                let source = self.modify(source[usize::from(modifiers.high_half)], ty, modifiers);
                self.widen(source, ty, false)
            });
            let inputs = inputs.collect();
            self.compute(instruction, &form, inputs)
        };
        let (low, high) = (half(0)?, half(1)?);
        if in_pairs {
            return self.write_pair(instruction, low, high);
        }
        let halves = [self.value(low), self.value(high)];
        self.write_dwords(instruction, Pending::new(Operation::PackHalves, &halves))
    }

    /// The two dwords of each 64-bit source. A float constant is a single in the low one.
    fn dword_pairs(
        &mut self,
        instruction: &Instruction,
        count: usize,
    ) -> Lowered<Vec<[Source; 2]>> {
        let pair = |index: usize| {
            let is_float = matches!(instruction.src[index], Some(wavebreak_isa::Operand::Float(_)));
            let source =
                self.source(instruction.src[index], if is_float { Type::F32 } else { Type::U64 })?;
            Ok([source.dword(0), source.dword(1)])
        };
        (0..count).map(pair).collect()
    }

    fn packed_move(&mut self, instruction: &Instruction) -> Lowered {
        let sources = self.dword_pairs(instruction, 2)?;
        let [low, high] = [0, 1].map(|index| {
            Pending::copy(sources[index][usize::from(bit(instruction.modifiers.op_sel, index))])
        });
        self.write_pair(instruction, low, high)
    }

    fn write_pair(&mut self, instruction: &Instruction, low: Pending, high: Pending) -> Lowered {
        let dst = self.register(instruction.dst, 2)?;
        self.store_both([(low, dst), (high, dst.plus(1))]);
        Ok(())
    }

    /// Each source is a float, or either half of a register.
    fn mixed_precision(&mut self, instruction: &Instruction, name: &str) -> Lowered {
        let modifiers = instruction.modifiers;
        let mut inputs = Vec::new();
        for index in 0..3 {
            let ty = if bit(modifiers.op_sel_hi, index) { Type::F16 } else { Type::F32 };
            let source = self.selected_source(instruction, index, ty)?;
            let abs = bit(modifiers.neg_hi, index);
            let source = self.modify(
                source,
                ty,
                SourceModifiers { abs, ..half_modifiers(instruction, index, 0) },
            );
            inputs.push(self.widen(source, ty, false));
        }
        let value = Pending::new(
            if name.starts_with("fma") { Operation::FmaF32 } else { Operation::MadF32 },
            &inputs,
        );
        if name.ends_with("f32") {
            let value = self.finish_float(instruction, Type::F32, value)?;
            return self.write_dwords(instruction, value);
        }
        let value = self.finish_float(instruction, Type::F16, value)?;
        let old = self.register(instruction.dst, 1)?;
        let value = self.insert(value, old, if name.contains("mixhi") { 16 } else { 0 }, 16);
        self.write_dwords(instruction, value)
    }

    pub(super) fn dot_product(&mut self, instruction: &Instruction, name: &str) -> Lowered {
        let value = self.dot_value(instruction, name)?;
        self.write_dwords(instruction, value)
    }

    pub(super) fn dot_value(&mut self, instruction: &Instruction, name: &str) -> Lowered<Pending> {
        let modifiers = instruction.modifiers;
        let (element_bits, signed) = match name.split_once('_').map(|(_, types)| types) {
            Some("f32_f16") => return self.half_dot(instruction),
            Some("i32_i16") => (16, [true; 2]),
            Some("u32_u16") => (16, [false; 2]),
            Some("i32_i8") => (8, [true; 2]),
            Some("u32_u8") => (8, [false; 2]),
            Some("i32_iu8") => (8, [0, 1].map(|index| bit(modifiers.neg, index))),
            Some("i32_i4") => (4, [true; 2]),
            Some("u32_u4") => (4, [false; 2]),
            Some("i32_iu4") => (4, [0, 1].map(|index| bit(modifiers.neg, index))),
            _ => return Err(Refusal::Unimplemented),
        };
        let mut inputs = self.shared_sources(instruction, [Type::U32; 3], 3)?;
        if element_bits == 16 {
            for (index, input) in inputs.iter_mut().enumerate().take(2) {
                let halves = [0, 1].map(|half| {
                    let modifiers =
                        SourceModifiers { neg: false, ..half_modifiers(instruction, index, half) };
                    self.modify(*input, Type::U16, modifiers)
                });
                *input = self.apply(Operation::PackHalves, &halves);
            }
        }
        let format = DotFormat {
            element_bits,
            signed,
            signed_sum: name.contains("_i32"),
            saturate: modifiers.clamp,
        };
        inputs.push(constant(format.encode()));
        Ok(Pending::new(Operation::Dot, &inputs))
    }

    fn half_dot(&mut self, instruction: &Instruction) -> Lowered<Pending> {
        let sources = self.shared_sources(instruction, [Type::F16, Type::F16, Type::F32], 3)?;
        let mut sum =
            Pending::copy(self.modify(sources[2], Type::F32, half_modifiers(instruction, 2, 0)));
        for half in 0..2 {
            let [a, b] = [0, 1].map(|index| {
                let source = self.modify(
                    sources[index],
                    Type::F16,
                    half_modifiers(instruction, index, half),
                );
                self.widen(source, Type::F16, false)
            });
            sum = Pending::new(Operation::FmaF32, &[a, b, self.value(sum)]);
        }
        self.finish_float(instruction, Type::F32, sum)
    }
}
