//! Vector ALU instructions: reading sources through their modifiers, and writing the result.

use wavebreak_isa::{Family, Instruction, Operand, sreg};
use wavebreak_lanes::{Operation, Source, Uniform, Vector};

use super::convert::Conversion;
use super::emit::{Pending, constant};
use super::forms::{self, Form, Implied};
use super::operands::Type;
use super::{Lowered, Lowering, Refusal};
use crate::execute::ScalarFunction;
use crate::wave::layout::mode;

/// What is done to a source's bits before its operation sees them.
#[derive(Clone, Copy, Default)]
pub struct SourceModifiers {
    pub high_half: bool,
    pub abs: bool,
    pub neg: bool,
}

/// The offset and width of an SDWA selector.
fn sub_dword(selector: u8) -> Option<(u32, u32)> {
    match selector {
        0..=3 => Some((8 * u32::from(selector), 8)),
        4 | 5 => Some((16 * u32::from(selector - 4), 16)),
        _ => None,
    }
}

pub fn bit(mask: u8, index: usize) -> bool {
    mask >> index & 1 != 0
}

pub fn names_high_half(operand: Option<Operand>) -> bool {
    matches!(operand, Some(Operand::VectorHalf { high: true, .. }))
}

impl Lowering<'_> {
    pub(super) fn vector_alu(&mut self, instruction: &Instruction) -> Lowered {
        let name = instruction.name.trim_start_matches("v_");
        if name.starts_with("cmp") {
            return self.compare(instruction, name);
        }
        if let Some(name) = name.strip_prefix("s_") {
            return self.in_one_lane(instruction, name);
        }
        if let Some((form, value)) = self.formed(instruction, name)? {
            return self.write_result(instruction, &form, value);
        }
        if let Some(conversion) = Conversion::find(instruction) {
            return self.convert(instruction, conversion);
        }
        match name {
            "nop" | "pipeflush" | "clrexcp" => Ok(()),
            "pk_fmac_f16" => self.packed_alu(instruction),
            _ if name.starts_with("dot") => self.dot_product(instruction, name),
            _ => self.composite(instruction, name),
        }
    }

    /// Floating-point arithmetic on scalar registers.
    pub(super) fn in_one_lane(&mut self, instruction: &Instruction, name: &str) -> Lowered {
        self.use_one_lane();
        if name.starts_with("cmp") {
            return self.compare(instruction, name);
        }
        let (_, value) = self.formed(instruction, name)?.ok_or(Refusal::Unimplemented)?;
        let value = self.value(value);
        self.read_one_lane(value, self.scalar_dst(instruction.dst)?);
        Ok(())
    }

    /// The result, if the instruction has a [`Form`].
    fn formed(
        &mut self,
        instruction: &Instruction,
        name: &str,
    ) -> Lowered<Option<(Form, Pending)>> {
        if let Some(form) = Form::find(name) {
            let sources = self.sources(instruction, &form)?;
            return Ok(Some((form, self.compute(instruction, &form, sources)?)));
        }
        let Some(form) = forms::packing(name) else { return Ok(None) };
        let mut halves = Vec::new();
        for source in self.sources(instruction, &form)? {
            let half = self.compute(instruction, &form, vec![source])?;
            halves.push(self.value(half));
        }
        Ok(Some((Form { result: Type::U32, ..form }, Pending::new(Operation::PackHalves, &halves))))
    }

    /// Both halves read their sources before either writes.
    pub(super) fn dual_issue(&mut self, first: &Instruction) -> Lowered {
        let second = first.dual.as_deref().ok_or(Refusal::Illegal)?;
        let mut half = |instruction: &Instruction| {
            let name = instruction.name.trim_start_matches("v_dual_");
            let value = if let Some(form) = Form::find(name) {
                let sources = self.sources(instruction, &form)?;
                self.compute(instruction, &form, sources)?
            } else {
                self.dot_value(instruction, name)?
            };
            Ok((value, self.register(instruction.dst, 1)?))
        };
        let halves = [half(first)?, half(second)?];
        self.store_both(halves);
        Ok(())
    }

    pub(super) fn sources(
        &mut self,
        instruction: &Instruction,
        form: &Form,
    ) -> Lowered<Vec<Source>> {
        let count = instruction.src.iter().flatten().count();
        (0..count)
            .map(|index| {
                let bits = self.source_bits(instruction, index, form.sources[index])?;
                Ok(self.widen_for(form, index, bits))
            })
            .collect()
    }

    /// A source after every modifier, with a 16-bit one in the low half.
    pub(super) fn source_bits(
        &mut self,
        instruction: &Instruction,
        index: usize,
        ty: Type,
    ) -> Lowered<Source> {
        let mut source = self.selected_source(instruction, index, ty)?;
        if let Some(sdwa) = instruction.sdwa.filter(|_| index < 2)
            && let Some((offset, width)) = sub_dword(sdwa.src_sel[index])
        {
            let extract =
                if sdwa.src_sext[index] { Operation::FieldSigned } else { Operation::Field };
            source = self.apply(extract, &[source, constant(offset), constant(width)]);
        }
        let modifiers = instruction.modifiers;
        let high_half = bit(modifiers.op_sel, index) || names_high_half(instruction.src[index]);
        let (abs, neg) = (bit(modifiers.abs, index), bit(modifiers.neg, index));
        Ok(self.modify(source, ty, SourceModifiers { high_half, abs, neg }))
    }

    /// A source from the register and the lane that the instruction chooses.
    pub(super) fn selected_source(
        &mut self,
        instruction: &Instruction,
        index: usize,
        ty: Type,
    ) -> Lowered<Source> {
        let mut source = self.source(instruction.src[index], ty)?;
        if let Source::Vector(src) = source
            && let Some(src_index) = self.register_index(index)
        {
            let dst = self.temporary();
            self.move_indexed([(dst, Uniform::ZERO), (src, src_index)], ty.bits().div_ceil(32));
            source = dst.into();
        }
        match instruction.dpp {
            Some(dpp) if index == 0 => self.dpp_source(source, dpp, ty),
            _ => Ok(source),
        }
    }

    /// What gfx9's indexing mode adds to the register of a source, or of the destination (3).
    fn register_index(&mut self, operand: usize) -> Option<Uniform> {
        if self.context.mode & mode::INDEXED_REGISTERS == 0
            || self.layout.target.family() != Family::Gfx9
        {
            return None;
        }
        let index = self.scalar_field(Uniform::one(sreg::M0), 0, 8);
        let enabled = self.scalar_field(Uniform::one(sreg::M0), 12 + operand as u32, 1);
        Some(self.apply_scalar(ScalarFunction::Mul, index, enabled))
    }

    pub(super) fn modify(
        &mut self,
        mut source: Source,
        ty: Type,
        modifiers: SourceModifiers,
    ) -> Source {
        if modifiers.high_half && ty.bits() == 16 {
            source = self.apply(Operation::ShiftRight, &[constant(16), source]);
        }
        let sign = 1 << (ty.bits() - 1);
        let (operation, function, mask) = match (modifiers.abs, modifiers.neg) {
            _ if ty == Type::Mask => return source,
            (false, false) => return source,
            (false, true) => (Operation::Xor, ScalarFunction::Xor, sign),
            (true, false) => (Operation::And, ScalarFunction::And, sign - 1),
            (true, true) => (Operation::Or, ScalarFunction::Or, sign),
        };
        match source {
            Source::Uniform(value) => {
                self.apply_scalar_64(function, value, Uniform::constant(mask)).into()
            }
            Source::Vector(_) if ty.bits() < 64 => {
                self.apply(operation, &[Source::constant(mask), source])
            }
            Source::Vector(_) => {
                let pair = self.keep(Pending::copy(source));
                self.store(
                    Pending::new(operation, &[Source::constant(mask >> 32), source.dword(1)]),
                    pair.plus(1),
                );
                pair.into()
            }
        }
    }

    /// Makes a source what its operation takes: at least 32 bits, and flushed if MODE says so.
    pub(super) fn widen(&mut self, mut source: Source, ty: Type, sees_denormals: bool) -> Source {
        if let Some(flush) = self.flush(ty, 0).filter(|_| !sees_denormals) {
            source = self.apply(flush, &[source]);
        }
        match ty {
            Type::U16 => self.apply(Operation::And, &[constant(0xffff), source]),
            Type::U4 => self.apply(Operation::And, &[constant(0xf), source]),
            Type::I16 => self.apply(Operation::FieldSigned, &[source, constant(0), constant(16)]),
            Type::F16 => self.apply(Operation::F16ToF32, &[source]),
            Type::Bf16 => self.apply(Operation::ShiftLeft, &[constant(16), source]),
            _ => source,
        }
    }

    /// As [`Self::widen`], for one of a form's sources.
    pub(super) fn widen_for(&mut self, form: &Form, index: usize, mut source: Source) -> Source {
        let ty = form.sources[index];
        if ty != Type::F16 || forms::without_signalling(form.operation) == form.operation {
            return self.widen(source, ty, form.sees_denormals);
        }
        if let Some(flush) = self.flush(ty, 0) {
            source = self.apply(flush, &[source]);
        }
        self.apply(Operation::F16ToF32Exactly, &[source])
    }

    /// The operation that flushes denormal sources (side 0) or results (side 1), if MODE wants it.
    pub(super) fn flush(&self, ty: Type, side: u32) -> Option<Operation> {
        let (field, operation) = match ty {
            Type::F32 => (0, Operation::FlushF32),
            Type::F64 => (2, Operation::FlushF64),
            Type::F16 => (2, Operation::FlushF16),
            _ => return None,
        };
        (self.context.mode >> (mode::DENORMALS_SHIFT + field + side) & 1 == 0).then_some(operation)
    }

    /// The result in its own format, with a 16-bit one in the low half and anything above it.
    pub(super) fn compute(
        &mut self,
        instruction: &Instruction,
        form: &Form,
        mut inputs: Vec<Source>,
    ) -> Lowered<Pending> {
        for implied in form.implied.into_iter().flatten() {
            inputs.push(match implied {
                Implied::Constant(value) => constant(value),
                Implied::Vcc => self.layout.mask(sreg::VCC).into(),
                Implied::Accumulator => {
                    let old = self.source(instruction.dst, form.result)?;
                    let high_half =
                        bit(instruction.modifiers.op_sel, 3) || names_high_half(instruction.dst);
                    let old = self.modify(
                        old,
                        form.result,
                        SourceModifiers { high_half, ..Default::default() },
                    );
                    self.widen(old, form.result, false)
                }
            });
        }
        if form.swaps_sources {
            inputs.swap(0, 1);
        }
        let (first, rest) =
            inputs.split_at_checked(form.operation.input_count()).ok_or(Refusal::Unimplemented)?;
        if rest.len() != form.then.map_or(0, |then| then.input_count() - 1) {
            return Err(Refusal::Unimplemented);
        }
        let is_ieee = self.context.mode & mode::IEEE != 0;
        let in_mode =
            |operation| if is_ieee { operation } else { forms::without_signalling(operation) };
        let mut value = Pending::new(in_mode(form.operation), first)
            .with_flags(self.scalar_dst(instruction.carry)?, false);
        if let Some(operation) = form.then {
            // The product of an unfused sum is rounded too.
            if operation == Operation::AddF32 {
                value = self.rounded(value, form.result)?;
                if form.result == Type::F16 {
                    value = self.then(value, Operation::F32ToF16, &[]);
                    value = self.then(value, Operation::F16ToF32, &[]);
                }
            }
            value = self.then(value, in_mode(operation), rest);
        }
        if form.result.is_float() {
            if !form.ignores_rounding {
                value = self.rounded(value, form.result)?;
            }
            return Ok(self.finish_float(instruction, form.result, value));
        }
        if !instruction.modifiers.clamp || form.sources[0].is_float() {
            return Ok(value);
        }
        Ok(match (form.result, form.saturating) {
            // Only a difference can be negative, and only a product can reach the sign bit.
            (Type::U16, _) if form.operation == Operation::Sub => {
                self.then(value, Operation::MaxSigned, &[constant(0)])
            }
            (Type::U16, _) => self.then(value, Operation::MinUnsigned, &[constant(0xffff)]),
            (Type::I16, _) => self.then(
                value,
                Operation::MedianSigned,
                &[constant(i16::MIN as u32), constant(0x7fff)],
            ),
            (_, Some(saturating)) if instruction.carry.is_none() => Pending::new(saturating, first),
            (_, saturating) => {
                for &source in first {
                    self.shared(source);
                }
                let saturated = match saturating {
                    Some(saturating) => {
                        Pending::copy(self.keep(Pending::new(saturating, first)).into())
                    }
                    None => self.saturated(&value, form.result.is_signed())?,
                };
                // For its carry.
                self.keep(value);
                saturated
            }
        })
    }

    /// Applies the result's modifiers, and narrows it.
    pub(super) fn finish_float(
        &mut self,
        instruction: &Instruction,
        ty: Type,
        mut value: Pending,
    ) -> Pending {
        let (modifiers, wide, mode) = (instruction.modifiers, ty == Type::F64, self.context.mode);
        let flush = self.flush(ty, 1);
        // The hardware ignores this modifier in IEEE mode, and when results may be denormal.
        if modifiers.omod != 0 && flush.is_some() && mode & mode::IEEE == 0 {
            let factor: f64 = [0.5, 2.0, 4.0][usize::from(modifiers.omod % 3)];
            let (multiply, factor) = if wide {
                (Operation::MulF64, factor.to_bits())
            } else {
                (Operation::MulF32, (factor as f32).to_bits().into())
            };
            value = self.then(value, multiply, &[Source::constant(factor)]);
        }
        if modifiers.clamp {
            let clamp = if wide { Operation::ClampF64 } else { Operation::ClampF32 };
            value = self.then(value, clamp, &[]);
            if mode & mode::DX10_CLAMP == 0 && self.layout.target.family() < Family::Gfx12 {
                let unordered =
                    if wide { Operation::UnorderedF64 } else { Operation::UnorderedF32 };
                value = self.instead_of(&value, move |[a, ..]| {
                    if unordered.evaluate_with_flag(&[a, a]).1 { a } else { clamp.evaluate(&[a]) }
                });
            }
        }
        if ty == Type::Bf16 {
            value = self.then(value, Operation::F32ToBf16, &[]);
        } else if ty == Type::F16 {
            value = self.then(value, Operation::F32ToF16, &[]);
            if mode & mode::SATURATES_NARROW_FLOATS != 0 {
                value = self.instead_of(&value, |[a, ..]| {
                    let half = Operation::F32ToF16.evaluate(&[a]);
                    half - u64::from(
                        half & 0x7fff == 0x7c00 && f32::from_bits(a as u32).is_finite(),
                    )
                });
            }
        }
        match flush {
            Some(flush) => self.then(value, flush, &[]),
            None => value,
        }
    }

    pub(super) fn write_result(
        &mut self,
        instruction: &Instruction,
        form: &Form,
        mut value: Pending,
    ) -> Lowered {
        if form.result.bits() > 16 {
            return self.write_dwords(instruction, value);
        }
        let high = bit(instruction.modifiers.op_sel, 3) || names_high_half(instruction.dst);
        let is_kept = self.layout.target.family() > Family::Gfx9 && instruction.sdwa.is_none();
        if high || form.keeps_other_half || is_kept {
            let old = self.register(instruction.dst, 1)?;
            value = self.insert(value, old, if high { 16 } else { 0 }, 16);
        } else if form.result != Type::F16 {
            value = self.then(value, Operation::And, &[constant(0xffff)]);
        }
        self.write_dwords(instruction, value)
    }

    /// `old`, with the low bits of `value` in one of its fields.
    pub(super) fn insert(
        &mut self,
        value: Pending,
        old: Vector,
        offset: u32,
        width: u32,
    ) -> Pending {
        let mut value = self.value(value);
        if offset > 0 {
            value = self.apply(Operation::ShiftLeft, &[constant(offset), value]);
        }
        Pending::new(
            Operation::SelectBits,
            &[constant(!(u32::MAX << width) << offset), value, old.into()],
        )
    }

    pub(super) fn write_dwords(
        &mut self,
        instruction: &Instruction,
        mut value: Pending,
    ) -> Lowered {
        let dwords = value.dwords() as u8;
        let dst = self.register(instruction.dst, dwords)?;
        if let Some(sdwa) = instruction.sdwa
            && let Some((offset, width)) = sub_dword(sdwa.dst_sel)
        {
            value = if sdwa.dst_unused >= 2 {
                self.insert(value, dst, offset, width)
            } else {
                let extract =
                    if sdwa.dst_unused == 1 { Operation::FieldSigned } else { Operation::Field };
                let field = self.then(value, extract, &[constant(0), constant(width)]);
                if offset == 0 {
                    field
                } else {
                    Pending::new(Operation::ShiftLeft, &[constant(offset), self.value(field)])
                }
            };
        }
        if let Some(dst_index) = self.register_index(3) {
            let src = self.keep(value);
            self.move_indexed([(dst, dst_index), (src, Uniform::ZERO)], dwords);
        } else {
            self.store(value, dst);
        }
        Ok(())
    }
}
