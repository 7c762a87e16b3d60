//! Buffer loads and stores that convert their elements.

use wavebreak_isa::{Encoding, Family, Instruction};
use wavebreak_lanes::{Direction, Element, Operation, ScalarDst, Source, Uniform, Vector};

use crate::code::Address;
use crate::lower::emit::{Pending, constant};
use crate::lower::{Lowered, Lowering};
use crate::numbers::texel::{Format, Packing, Swizzle};
use crate::wave::layout::{OTHER_EXEC, ZEROS};

/// `word` is the descriptor's last. The instruction's own `field` overrides it.
fn format(family: Family, field: Option<u8>, word: u32) -> Format {
    let (field, swizzle) = match (field, family) {
        (Some(field), _) => (field.into(), Swizzle::IDENTITY),
        (None, Family::Gfx9) => (word >> 15 & 0xf | word >> 8 & 0x70, Swizzle(word)),
        (None, Family::Gfx10) => (word >> 12 & 0x7f, Swizzle(word)),
        (None, Family::Gfx11 | Family::Gfx12) => (word >> 12 & 0x3f, Swizzle(word)),
    };
    Format::of_buffer(family, field, swizzle).unwrap_or(Format::NONE)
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
        let family = self.layout.target.family();
        let field = (instruction.encoding == Encoding::Mtbuf).then_some(instruction.memory.format);
        let format = move |word| format(family, field, word);
        let packing = Packing {
            family,
            components: (1 << name.rsplit('_').next().map_or(1, str::len)) - 1,
            first_half: name.contains("d16").then_some(name.contains("_hi").into()),
        };
        let dwords = u16::from(packing.dwords());
        let data = self.register(instruction.dst.or(instruction.src[0]), dwords as u8)?;
        let word = Source::from(Uniform::one(self.scalars(instruction.memory.base, 4)? + 3));
        let run =
            |first: Vector, count| (0..count).map(move |dword| Source::from(first.plus(dword)));
        let memory = self.four_temporaries();
        if direction == Direction::Store {
            let sources: Vec<_> = [word].into_iter().chain(run(data, dwords)).collect();
            self.lane_function(&sources, memory, 4, move |inputs, outputs| {
                let format = format(inputs[0]);
                outputs.copy_from_slice(&format.pack(packing.read(format, &inputs[1..])));
            });
        }

        // One access for each size that the element may have, of which only one has any lanes.
        let bytes = self.computed(&[word], 1, move |word| format(word[0]).bytes().into());
        let (bytes, exec) = (self.value(bytes), self.exec);
        let small = [Element::Byte { signed: false }, Element::Word { signed: false }];
        for element in small.into_iter().chain((1..=4).map(Element::Dwords)) {
            if field.is_none() || format(0).bytes() == element.bytes() {
                let fits = Pending::new(Operation::Equal, &[constant(element.bytes()), bytes]);
                self.store(fits.with_flags(ScalarDst::pair(OTHER_EXEC), false), ZEROS);
                self.exec = OTHER_EXEC;
                let address = self.lane_address(address.vector, address.offset, address.space);
                self.transfer(instruction, direction, address, element, memory);
                self.exec = exec;
            }
        }

        if direction == Direction::Load {
            let old = (0..dwords).map(|dword| self.kept_by_half_load(data.plus(dword)).into());
            let sources: Vec<_> = [word].into_iter().chain(run(memory, 4)).chain(old).collect();
            self.lane_function(&sources, data, dwords, move |inputs, outputs| {
                outputs.copy_from_slice(&inputs[5..]);
                let format = format(inputs[0]);
                packing.write(format, format.unpack([1, 2, 3, 4].map(|it| inputs[it])), outputs);
            });
        }
        Ok(())
    }
}
