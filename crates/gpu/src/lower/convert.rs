//! Conversions to and from floats of eight bits or fewer, and those that round stochastically.

use wavebreak_isa::{Instruction, Operand};
use wavebreak_lanes::{Operation, Source};

use super::emit::constant;
use super::operands::Type;
use super::vector::{bit, names_high_half};
use super::{Lowered, Lowering};
use crate::numbers::{FloatFormat, Rounding, element, set_element};
use crate::wave::layout::mode;

/// What a mnemonic such as `cvt_scalef32_sr_pk32_fp6_f16` says.
#[derive(Clone, Copy)]
pub struct Conversion {
    to: FloatFormat,
    from: FloatFormat,
    count: usize,
    /// The elements come from two sources in turn.
    is_interleaved: bool,
    is_stochastic: bool,
    is_scaled: bool,
}

/// The step of `v_prng_b32`.
pub fn next_random(state: u32) -> u32 {
    state << 1 ^ if state >> 31 != 0 { 197 } else { 0 }
}

impl Conversion {
    pub fn find(instruction: &Instruction) -> Option<Self> {
        let words: Vec<_> = instruction.name.strip_prefix("v_cvt_")?.split('_').collect();
        let format = |name: &str| FloatFormat::named(name, instruction.target);
        let (&[to, from], has) = (words.last_chunk()?, |word| words.contains(&word));
        let (to, from) = (format(to)?, format(from)?);
        Some(Self {
            to,
            from,
            count: if has("pk32") || has("2xpk16") { 32 } else { 1 + usize::from(has("pk")) },
            is_interleaved: has("2xpk16") || has("pk") && from.bits() == 32 && !has("sr"),
            is_stochastic: has("sr"),
            is_scaled: has("scalef32"),
        })
    }

    /// `scale` is a float of which only the exponent counts.
    fn convert(self, bits: u32, random: u32, scale: u32, saturates: bool) -> u32 {
        let power = (scale >> 23 & 0xff) as i32 - 127;
        let factor = match power {
            128 => f64::NAN,
            _ => 2f64.powi(if self.to.bits() < self.from.bits() { -power } else { power }),
        };
        let (value, limit) = (self.from.decode(bits) * factor, self.to.greatest());
        let is_limited =
            saturates && (self.to.bits() == 8 || self.to == FloatFormat::F16 && value.is_finite());
        let value = if is_limited { value.clamp(-limit, limit) } else { value };
        let rounding =
            if self.is_stochastic { Rounding::Stochastic(random) } else { Rounding::Nearest };
        self.to.encode(value, rounding) as u32
    }
}

impl Lowering<'_> {
    pub(super) fn convert(&mut self, instruction: &Instruction, conversion: Conversion) -> Lowered {
        let Conversion { to, from, count, .. } = conversion;
        let streams = 1 + usize::from(conversion.is_interleaved);
        let (source_bits, result_bits) = (count / streams * from.bits(), count * to.bits());
        let mut sources = Vec::new();
        for index in 0..streams {
            sources.extend(self.elements(instruction, index, from, source_bits)?);
        }
        let stream_dwords = sources.len() / streams;
        let mut next = streams;
        for (is_there, ty) in
            [(conversion.is_stochastic, Type::U32), (conversion.is_scaled, Type::F32)]
        {
            let otherwise = constant(1f32.to_bits());
            sources.push(if is_there {
                self.selected_source(instruction, next, ty)?
            } else {
                otherwise
            });
            next += usize::from(is_there);
        }

        // A result of less than a dword leaves the rest of its register alone.
        let op_sel = usize::from(instruction.modifiers.op_sel);
        let first = match result_bits {
            8 => count * (op_sel >> 2),
            16 => count * (op_sel >> 3 | usize::from(names_high_half(instruction.dst))),
            _ => 0,
        };
        let dwords = result_bits.div_ceil(32) as u8;
        let dst = self.register(instruction.dst, dwords)?;
        sources.push(dst.into());
        let saturates = self.context.mode & mode::SATURATES_NARROW_FLOATS != 0;
        self.lane_function(&sources, dst, dwords.into(), move |inputs, outputs| {
            let Some((inputs, &[mut random, scale, old])) = inputs.split_last_chunk() else {
                return;
            };
            outputs[0] = old;
            for index in 0..count {
                let stream = &inputs[index % streams * stream_dwords..];
                let bits = element(stream, index / streams, from.bits());
                let converted = conversion.convert(bits, random, scale, saturates);
                set_element(outputs, first + index, to.bits(), converted);
                random = next_random(random);
            }
        });
        Ok(())
    }

    /// The dwords of a source of `bits` bits, with its first element lowest.
    fn elements(
        &mut self,
        instruction: &Instruction,
        index: usize,
        format: FloatFormat,
        bits: usize,
    ) -> Lowered<Vec<Source>> {
        let (operand, modifiers) = (instruction.src[index], instruction.modifiers);
        let ty = match format.bits() {
            32 => Type::F32,
            16 if format == FloatFormat::F16 => Type::F16,
            16 => Type::Bf16,
            _ => Type::U32,
        };
        if bits > 32 {
            let dwords = bits as u16 / 32;
            if !matches!(operand, Some(Operand::Vector { .. })) {
                return Ok(vec![self.source(operand, ty)?; dwords.into()]);
            }
            let first = self.register(operand, dwords as u8)?;
            return Ok((0..dwords).map(|dword| first.plus(dword).into()).collect());
        }
        if bits == format.bits() && ty.is_float() {
            let source = self.source_bits(instruction, index, ty)?;
            return Ok(vec![if ty == Type::F32 { self.widen(source, ty, false) } else { source }]);
        }
        let source = self.selected_source(instruction, index, ty)?;
        let op_sel = u32::from(modifiers.op_sel);
        let offset = match (bits, instruction.sdwa) {
            (8, Some(sdwa)) if sdwa.src_sel[0] < 4 => 8 * u32::from(sdwa.src_sel[0]),
            (16, Some(sdwa)) if sdwa.src_sel[0] == 5 => 16,
            // The unscaled conversions have the two bits the other way round.
            (8, None) if instruction.src[1].is_none() => 16 * (op_sel & 1) + 4 * (op_sel & 2),
            (8, None) => 8 * (op_sel & 3),
            (16, None) if op_sel & 1 != 0 || names_high_half(operand) => 16,
            _ => 0,
        };
        let mut source = self.apply(Operation::ShiftRight, &[constant(offset), source]);
        // Modifiers apply to both of a pair of 16-bit floats.
        let signs = [
            (modifiers.abs, Operation::And, 0x7fff_7fff),
            (modifiers.neg, Operation::Xor, 0x8000_8000),
        ];
        for (mask, operation, bits) in signs {
            if ty.is_float() && bit(mask, index) {
                source = self.apply(operation, &[constant(bits), source]);
            }
        }
        Ok(vec![source])
    }
}
