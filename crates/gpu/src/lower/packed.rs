//! Packed pairs, mixed precision and dot products.

use wavebreak_isa::{Encoding, Family, Instruction, Operand, Target};
use wavebreak_lanes::math::bits::DotFormat;
use wavebreak_lanes::{Operation, Source};

use super::emit::{Pending, constant};
use super::forms::Form;
use super::operands::Type;
use super::vector::{SourceModifiers, bit};
use super::{Lowered, Lowering, Refusal};
use crate::numbers::{FloatFormat, element};

/// How one source feeds the low (0) or the high (1) half of a packed result.
fn half_modifiers(instruction: &Instruction, index: usize, half: usize) -> SourceModifiers {
    let modifiers = instruction.modifiers;
    if instruction.encoding != Encoding::Vop3p {
        let fills_both = instruction.name == "v_pk_fmac_f16"
            && instruction.target.family() >= Family::Gfx11
            && matches!(instruction.src[index], Some(Operand::Float(_) | Operand::Integer(_)));
        let (abs, neg) = (bit(modifiers.abs, index), bit(modifiers.neg, index));
        return SourceModifiers { high_half: half == 1 && !fills_both, abs, neg };
    }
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
            None => self.matrix(instruction),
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
        if instruction.sdwa.is_some() {
            return Err(Refusal::Feature("SDWA"));
        }
        let source = |index: usize| {
            let source = match instruction.src[index] {
                Some(_) => self.selected_source(instruction, index, types[index])?,
                None => self.source(instruction.dst, types[index])?,
            };
            Ok(self.shared(source))
        };
        (0..count).map(source).collect()
    }

    fn packed_pair(&mut self, instruction: &Instruction, name: &str) -> Lowered {
        let form = Form::find(name).ok_or(Refusal::Unimplemented)?;
        let count = form.operation.input_count() + usize::from(form.then.is_some());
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
                self.widen_for(&form, index, source)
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
            let is_float = matches!(instruction.src[index], Some(Operand::Float(_)));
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
        let ty = if name.ends_with("f32") { Type::F32 } else { Type::F16 };
        let value = self.rounded(value, ty)?;
        let value = self.finish_float(instruction, ty, value);
        if ty == Type::F32 {
            return self.write_dwords(instruction, value);
        }
        let old = self.register(instruction.dst, 1)?;
        let value = self.insert(value, old, if name.contains("mixhi") { 16 } else { 0 }, 16);
        self.write_dwords(instruction, value)
    }

    pub(super) fn dot_product(&mut self, instruction: &Instruction, name: &str) -> Lowered {
        let value = self.dot_value(instruction, name)?;
        let ty = name.split('_').nth(1).and_then(Type::parse).ok_or(Refusal::Unimplemented)?;
        self.write_result(instruction, &Form::new(Operation::Dot, ty), value)
    }

    pub(super) fn dot_value(&mut self, instruction: &Instruction, name: &str) -> Lowered<Pending> {
        let modifiers = instruction.modifiers;
        let (element_bits, signed) = match name.split_once('_').map(|(_, types)| types) {
            Some("f32_f16") => return self.half_dot(instruction, Type::F16, Type::F32),
            Some("f32_bf16") => return self.half_dot(instruction, Type::Bf16, Type::F32),
            Some("f16_f16") => return self.half_dot(instruction, Type::F16, Type::F16),
            Some("bf16_bf16") => return self.half_dot(instruction, Type::Bf16, Type::Bf16),
            Some("i32_i16") => (16, [true; 2]),
            Some("u32_u16") => (16, [false; 2]),
            Some("i32_i8") => (8, [true; 2]),
            Some("u32_u8") => (8, [false; 2]),
            Some("i32_iu8") => (8, [0, 1].map(|index| bit(modifiers.neg, index))),
            Some("i32_i4") => (4, [true; 2]),
            Some("u32_u4") => (4, [false; 2]),
            Some("i32_iu4") => (4, [0, 1].map(|index| bit(modifiers.neg, index))),
            _ => return self.small_float_dot(instruction, name),
        };
        let mut inputs = self.shared_sources(instruction, [Type::U32; 3], 3)?;
        if element_bits == 16 {
            for (index, input) in inputs.iter_mut().enumerate().take(2) {
                let halves = [0, 1].map(|half| {
                    let modifiers = SourceModifiers {
                        abs: false,
                        neg: false,
                        ..half_modifiers(instruction, index, half)
                    };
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

    /// These round to nearest whatever MODE says.
    fn half_dot(
        &mut self,
        instruction: &Instruction,
        factor: Type,
        result: Type,
    ) -> Lowered<Pending> {
        let sources = self.shared_sources(instruction, [factor, factor, result], 3)?;
        let high_half = bit(instruction.modifiers.op_sel, 2);
        let modifiers = SourceModifiers { high_half, ..half_modifiers(instruction, 2, 0) };
        let addend = self.modify(sources[2], result, modifiers);
        let mut sum = Pending::copy(self.widen(addend, result, true));
        for half in 0..2 {
            let [a, b] = [0, 1].map(|index| {
                let mut source =
                    self.modify(sources[index], factor, half_modifiers(instruction, index, half));
                if instruction.target == Target::Gfx90a {
                    source = self.apply(Operation::FlushF16, &[source]);
                }
                self.widen(source, factor, false)
            });
            sum = Pending::new(Operation::FmaF32, &[a, b, self.value(sum)]);
        }
        Ok(self.finish_float(instruction, result, sum))
    }

    fn small_float_dot(&mut self, instruction: &Instruction, name: &str) -> Lowered<Pending> {
        let mut formats =
            name.split('_').skip(2).map(|it| FloatFormat::named(it, instruction.target));
        let (Some(Some(a)), Some(Some(b))) = (formats.next(), formats.next()) else {
            return Err(Refusal::Unimplemented);
        };
        let mut sources = self.shared_sources(instruction, [Type::U32, Type::U32, Type::F32], 3)?;
        let abs = bit(instruction.modifiers.neg_hi, 2);
        let modifiers = SourceModifiers { abs, ..half_modifiers(instruction, 2, 0) };
        sources[2] = self.modify(sources[2], Type::F32, modifiers);
        Ok(self.computed(&sources, 1, move |dwords| {
            let product = |index| {
                a.decode(element(dwords, index, 8)) * b.decode(element(dwords, 4 + index, 8))
            };
            let sum =
                (0..4).fold(f32::from_bits(dwords[2]), |sum, index| sum + product(index) as f32);
            sum.to_bits().into()
        }))
    }
}
