//! Buffer loads and stores that convert their elements.

use wavebreak_isa::{BufferFormat, Encoding, Family, Instruction, NumberFormat};
use wavebreak_lanes::{Direction, Element, Operation, ScalarDst, Source, Uniform, Vector};

use crate::code::Address;
use crate::lower::emit::{Pending, constant};
use crate::lower::{Lowered, Lowering};
use crate::numbers::texel::{self, Swizzle};
use crate::numbers::{element, set_element};
use crate::wave::layout::{OTHER_EXEC, ZEROS};

/// How an instruction finds its format, and how it keeps components in registers.
#[derive(Clone, Copy)]
struct Formatting {
    family: Family,
    /// The instruction's own field, which overrides the descriptor's.
    field: Option<u8>,
    components: usize,
    /// Where the first lies, counted in halves, if each takes only half a register.
    first_half: Option<usize>,
}

impl Formatting {
    /// `word` is the descriptor's last.
    fn format(self, word: u32) -> Option<(BufferFormat, Swizzle)> {
        let field = self.field.unwrap_or(match self.family {
            Family::Gfx9 => word >> 15 & 0xf | word >> 8 & 0x70,
            Family::Gfx10 => word >> 12 & 0x7f,
            Family::Gfx11 | Family::Gfx12 => word >> 12 & 0x3f,
        } as u8);
        let swizzle = if self.field.is_some() { Swizzle::IDENTITY } else { Swizzle(word) };
        Some((BufferFormat::from_field(self.family, field)?, swizzle))
    }

    fn bytes(self, word: u32) -> u32 {
        self.format(word).map_or(0, |(format, _)| format.widths().iter().sum::<u32>() / 8)
    }

    fn load(self, word: u32, memory: &[u32], registers: &mut [u32]) {
        let bits = memory.iter().rev().fold(0, |bits, &dword| bits << 32 | u128::from(dword));
        let format = self.format(word);
        let components =
            format.map_or([0; 4], |(format, swizzle)| texel::unpack(format, swizzle, bits));
        let Some(first) = self.first_half else {
            return registers.copy_from_slice(&components[..self.components]);
        };
        let narrow = match format {
            Some((format, _)) if format.number == NumberFormat::Float => {
                Operation::F32ToF16TowardZero
            }
            Some((format, _)) if texel::holds_floats(format) => Operation::F32ToF16,
            _ => Operation::Move,
        };
        for (index, &component) in components[..self.components].iter().enumerate() {
            set_element(registers, first + index, 16, narrow.evaluate(&[component.into()]) as u32);
        }
    }

    fn store(self, word: u32, registers: &[u32]) -> u128 {
        let Some((format, swizzle)) = self.format(word) else { return 0 };
        let given =
            |index: usize| match self.first_half.map(|first| element(registers, first + index, 16))
            {
                Some(half) if texel::holds_floats(format) => {
                    Operation::F16ToF32.evaluate(&[half.into()]) as u32
                }
                Some(half) if format.number == NumberFormat::Sint => half as i16 as u32,
                Some(half) => half,
                None => registers[index],
            };
        let missing = if self.family >= Family::Gfx12 { given(0) } else { 0 };
        let component = |index| if index < self.components { given(index) } else { missing };
        texel::pack(format, swizzle, [0, 1, 2, 3].map(component))
    }
}

impl Lowering<'_> {
    /// `name` is what follows the verb, such as `format_d16_xyz`.
    pub(super) fn formatted(
        &mut self,
        instruction: &Instruction,
        direction: Direction,
        address: Address,
        name: &str,
    ) -> Lowered {
        let formatting = Formatting {
            family: self.layout.target.family(),
            field: (instruction.encoding == Encoding::Mtbuf).then_some(instruction.memory.format),
            components: name.rsplit('_').next().map_or(1, str::len),
            first_half: name.contains("d16").then_some(name.contains("_hi").into()),
        };
        let dwords = formatting.components.div_ceil(1 + usize::from(name.contains("d16"))) as u16;
        let data = self.register(instruction.dst.or(instruction.src[0]), dwords as u8)?;
        let word = Source::from(Uniform::one(self.scalars(instruction.memory.base, 4)? + 3));
        let run =
            |first: Vector, count| (0..count).map(move |dword| Source::from(first.plus(dword)));
        let memory = self.four_temporaries();
        if direction == Direction::Store {
            let sources: Vec<_> = [word].into_iter().chain(run(data, dwords)).collect();
            self.lane_function(&sources, memory, 4, move |inputs, outputs| {
                let bits = formatting.store(inputs[0], &inputs[1..]);
                outputs.copy_from_slice(&[0, 32, 64, 96].map(|shift| (bits >> shift) as u32));
            });
        }

        // One access for each size that the element may have, of which only one has any lanes.
        let bytes = self.computed(&[word], 1, move |word| formatting.bytes(word[0]).into());
        let (bytes, exec) = (self.value(bytes), self.exec);
        let small = [Element::Byte { signed: false }, Element::Word { signed: false }];
        for element in small.into_iter().chain((1..=4).map(Element::Dwords)) {
            if formatting.field.is_none() || formatting.bytes(0) == element.bytes() {
                let fits = Pending::new(Operation::Equal, &[constant(element.bytes()), bytes]);
                self.store(fits.with_flags(ScalarDst::pair(OTHER_EXEC), false), ZEROS);
                self.exec = OTHER_EXEC;
                let address = self.lane_address(address.vector, address.offset, address.space);
                self.transfer(instruction, direction, address, element, memory);
                self.exec = exec;
            }
        }

        if direction == Direction::Load {
            let sources: Vec<_> =
                [word].into_iter().chain(run(memory, 4)).chain(run(data, dwords)).collect();
            self.lane_function(&sources, data, dwords, move |inputs, outputs| {
                outputs.copy_from_slice(&inputs[5..]);
                formatting.load(inputs[0], &inputs[1..5], outputs);
            });
        }
        Ok(())
    }
}
