//! The image encoding, whose operand sizes depend on its other fields.

use super::memory::has_result;
use super::{Decoder, Trailer};
use crate::table::{Flag, Role};
use crate::{Image, Instruction};

impl Decoder {
    pub(super) fn image(&mut self, out: &mut Instruction) -> Option<()> {
        let is_gfx9 = self.is_gfx9();
        let mut image = Image {
            dmask: self.byte(8, 4),
            dim: self.pick(0, self.byte(2, 3)),
            array: is_gfx9 && self.bit(14),
            unorm: self.bit(self.pick(12, 7)),
            r128: !is_gfx9 && self.bit(15),
            a16: self.bit(self.pick(15, 16)),
            d16: self.bit(self.pick(63, 17)),
            lwe: self.bit(self.pick(17, 54)),
            ..Image::default()
        };
        out.memory.glc = self.bit(self.pick(13, 14));
        out.memory.slc = self.bit(self.pick(25, 12));
        out.memory.dlc = !is_gfx9 && self.bit(13);
        out.memory.scc = self.system_coherent(7);
        out.memory.tfe = !self.target.has_unified_registers() && self.bit(self.pick(16, 53));

        let has_result = has_result(out);
        self.operands(out, |bits, slot| match slot.role {
            Role::Base => Some(4 * bits.field(48, 5)),
            Role::Sampler => Some(4 * bits.field(bits.pick(53, 58), 5)),
            Role::Vaddr => Some(bits.vector_at(32)),
            _ => None,
        })?;
        image.sampler = out.image.as_ref().and_then(|image| image.sampler);

        let (opcode, data) = (out.opcode, self.data_at(40, 16));
        let always_four = opcode.slot(Role::Dst).is_some_and(|slot| self.dwords_of(slot) == 4);
        let components = if always_four { 4 } else { image.dmask.count_ones().max(1) as u8 };
        let dwords = components.div_ceil(1 + u8::from(image.d16)) + u8::from(out.memory.tfe);
        if opcode.slot(Role::Src0).is_some() {
            out.src[0] = Some(self.operand(data, dwords)?);
        }
        if opcode.slot(Role::Dst).is_some() && has_result {
            let is_halved = opcode.has(Flag::Atomic) && out.name.ends_with("cmpswap");
            out.dst = Some(self.operand(data, dwords.div_ceil(1 + u8::from(is_halved)))?);
        }
        // On gfx9 the image's shape is only in its descriptor, so the table's least size stands.
        if !is_gfx9 {
            self.addresses(out, &mut image)?;
        }
        out.image = Some(Box::new(image));
        Some(())
    }

    fn addresses(&mut self, out: &mut Instruction, image: &mut Image) -> Option<()> {
        let mut sizes = address_sizes(out.name, image);
        if !self.bit(0) {
            out.memory.vaddr = Some(self.operand(self.vector_at(32), sizes.iter().sum())?);
            return Some(());
        }
        // Five registers are named, of which the last holds all the rest.
        self.trailer = Trailer::Extension;
        if sizes.len() > 5 {
            sizes[4] = sizes[4..].iter().sum();
        }
        let places = std::iter::once(&mut out.memory.vaddr).chain(&mut image.more_addresses);
        for ((place, shift), dwords) in places.zip([32, 64, 72, 80, 88]).zip(sizes) {
            *place = Some(self.operand(self.vector_at(shift), dwords)?);
        }
        Some(())
    }
}

/// The dwords of each part of the address. The name's suffixes say which parts there are.
fn address_sizes(name: &str, image: &Image) -> Vec<u8> {
    let has = |suffix| name.split('_').any(|part| part == suffix);
    if has("ray") {
        let node = 1 + u8::from(has("bvh64"));
        return [node, 1, 3, 3, 3][..if image.a16 { 4 } else { 5 }].to_vec();
    }
    let dim = usize::from(image.dim);
    let coordinates = if has("resinfo") { 0 } else { [1, 2, 3, 3, 2, 3, 3, 4][dim] };
    let level = ["l", "cl", "mip", "resinfo"].into_iter().any(has);
    let position = (coordinates + usize::from(level)).div_ceil(1 + usize::from(image.a16));
    let axes: usize = if has("d") { [1, 2, 3, 2, 1, 2, 2, 2][dim] } else { 0 };
    let gradients = 2 * axes.div_ceil(1 + usize::from(has("g16")));
    let extras = ["o", "b", "c"].into_iter().filter(|suffix| has(suffix)).count();
    vec![1; extras + gradients + position]
}
