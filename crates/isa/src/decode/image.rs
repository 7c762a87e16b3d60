//! The image encoding, whose operand sizes depend on its other fields.

use super::memory::has_result;
use super::{ABSENT, Decoder};
use crate::table::{Flag, Role};
use crate::{Family, Image, Instruction};

impl Decoder {
    pub(super) fn image(&mut self, out: &mut Instruction) -> Option<()> {
        let family = self.target.family();
        // gfx12 has an encoding of its own for what goes through the sampler.
        let samples = self.bit(29);
        let wants_sampling = out.opcode.slot(Role::Sampler).is_some() || out.name.contains("msaa");
        if samples != wants_sampling && family == Family::Gfx12 {
            return None;
        }
        let if_sampling = |position, otherwise| if samples { position } else { otherwise };
        let mut image = Image {
            dmask: self.byte(self.until_gfx12(8, 22), 4),
            dim: self.byte(self.by_family([ABSENT, 3, 2, 0]), 3),
            array: self.flag([14, ABSENT, ABSENT, ABSENT]),
            unorm: self.flag([12, 12, 7, if_sampling(13, ABSENT)]),
            r128: self.flag([ABSENT, 15, 15, 4]),
            a16: self.flag([15, 62, 16, 6]),
            d16: self.flag([63, 63, 17, 5]),
            lwe: self.flag([17, 17, 54, if_sampling(40, ABSENT)]),
            ..Image::default()
        };
        let policy = [[13, 25, ABSENT, 7], [13, 25, 7, ABSENT], [14, 12, 13, ABSENT], [ABSENT; 4]];
        self.cache_policy(&mut out.memory, self.by_family(policy));
        out.memory.tfe =
            !self.target.has_unified_registers() && self.flag([16, 16, 53, if_sampling(3, 55)]);

        let has_result = has_result(out);
        self.operands(out, |bits, slot| match slot.role {
            Role::Base => Some(bits.until_gfx12(4 * bits.field(48, 5), bits.field(41, 7))),
            Role::Sampler if family == Family::Gfx12 => Some(bits.field(55, 7)),
            Role::Sampler => Some(4 * bits.field(if family == Family::Gfx11 { 58 } else { 53 }, 5)),
            Role::Vaddr => Some(bits.vector_at(32)),
            _ => None,
        })?;
        image.sampler = out.image.as_ref().and_then(|image| image.sampler);

        let (opcode, data) = (out.opcode, self.data_at(self.until_gfx12(40, 32), 16));
        // Gathers and rays have results of one size.
        let fixed =
            opcode.slot(Role::Dst).map(|slot| self.dwords_of(slot)).filter(|&size| size >= 4);
        let components = fixed.unwrap_or(image.dmask.count_ones().max(1) as u8);
        let dwords = components.div_ceil(1 + u8::from(image.d16)) + u8::from(out.memory.tfe);
        if opcode.slot(Role::Src0).is_some() {
            out.src[0] = Some(self.operand(data, dwords)?);
        }
        if opcode.slot(Role::Dst).is_some() && has_result {
            let is_halved = opcode.has(Flag::Atomic) && out.name.ends_with("cmpswap");
            out.dst = Some(self.operand(data, dwords.div_ceil(1 + u8::from(is_halved)))?);
        }
        // On gfx9 the image's shape is only in its descriptor, so the table's least size stands.
        if family > Family::Gfx9 {
            self.addresses(out, &mut image)?;
        }
        out.image = Some(Box::new(image));
        Some(())
    }

    fn addresses(&mut self, out: &mut Instruction, image: &mut Image) -> Option<()> {
        let mut sizes = address_sizes(out.name, image);
        let (more_dwords, shifts) = match self.target.family() {
            Family::Gfx12 => (0, [64, 72, 80, 88, 56][..5 - usize::from(self.bit(29))].to_vec()),
            family => {
                let more =
                    if family == Family::Gfx10 { self.field(1, 2) } else { self.field(0, 1) };
                (more, [32].into_iter().chain((64..64 + 32 * more).step_by(8)).collect())
            }
        };
        self.dwords += more_dwords;
        if self.target.family() == Family::Gfx10 {
            sizes = vec![1; sizes.iter().sum::<u8>().into()];
        }
        // The last register that is named holds all the rest.
        if let Some(rest) = sizes.get(shifts.len() - 1..).filter(|rest| !rest.is_empty()) {
            sizes[shifts.len() - 1] = rest.iter().sum();
        }
        let places = std::iter::once(&mut out.memory.vaddr).chain(&mut image.more_addresses);
        for ((place, shift), dwords) in places.zip(shifts).zip(sizes) {
            *place = Some(self.operand(self.vector_at(shift), dwords)?);
        }
        Some(())
    }
}

/// The dwords of each part of the address. The name's suffixes say which parts there are.
fn address_sizes(name: &str, image: &Image) -> Vec<u8> {
    let has = |suffix| name.split('_').any(|part| part == suffix);
    if has("dual") || has("bvh8") {
        return vec![2, 2, 3, 3, 1 + u8::from(has("dual"))];
    }
    if has("ray") {
        let node = 1 + u8::from(has("bvh64"));
        return [node, 1, 3, 3, 3][..if image.a16 { 4 } else { 5 }].to_vec();
    }
    let dim = usize::from(image.dim);
    let coordinates = if has("resinfo") { 0 } else { [1, 2, 3, 3, 2, 3, 3, 4][dim] };
    let level = ["l", "cl", "mip", "resinfo"].into_iter().any(has);
    let position = (coordinates + usize::from(level)).div_ceil(1 + usize::from(image.a16));
    let axes: usize = if has("d") || has("cd") { [1, 2, 3, 2, 1, 2, 2, 2][dim] } else { 0 };
    let gradients = 2 * axes.div_ceil(1 + usize::from(has("g16")));
    let extras = ["o", "b", "c"].into_iter().filter(|suffix| has(suffix)).count();
    vec![1; extras + gradients + position]
}
