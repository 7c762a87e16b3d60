//! One texel for each lane, on its way through ordinary loads and stores.

use wavebreak_isa::Instruction;
use wavebreak_lanes::{ActiveLanes, Direction, Element, Registers, ScalarDst, Uniform, Vector};

use crate::code::{Address, Space};
use crate::image::Surface;
use crate::lower::Lowering;

const ELEMENTS: [Element; 5] = [
    Element::Byte { signed: false },
    Element::Word { signed: false },
    Element::Dwords(1),
    Element::Dwords(2),
    Element::Dwords(4),
];

/// The temporaries that it takes.
#[derive(Clone, Copy)]
pub struct Texels {
    addresses: Vector,
    pub data: Vector,
    /// The lanes whose texel is in the image.
    inside: u8,
    /// For each size of texel, those lanes or none. Only the descriptor tells which size it is.
    masks: [u8; ELEMENTS.len()],
}

/// A lane's part of consecutive registers. Those beyond `count` are zero.
pub fn get(registers: &Registers, first: Vector, count: u8, lane: usize) -> [u32; 4] {
    [0, 1, 2, 3]
        .map(|it| if it < count { registers.vector(first.plus(it.into()))[lane] } else { 0 })
}

pub fn set(registers: &mut Registers, first: Vector, lane: usize, values: &[u32]) {
    (0..).zip(values).for_each(|(it, &value)| registers.vector_mut(first.plus(it))[lane] = value);
}

impl Texels {
    /// Works out the addresses. A lane with no position is left out, like one outside the image.
    pub fn aim(
        self,
        registers: &mut Registers,
        surface: &Surface,
        lanes: u64,
        position: impl Fn(&Registers, usize) -> Option<[u32; 3]>,
    ) {
        let mut inside = 0;
        for lane in ActiveLanes(lanes) {
            if let Some(address) = position(registers, lane).and_then(|it| surface.address(it)) {
                set(registers, self.addresses, lane, &[address as u32, (address >> 32) as u32]);
                inside |= 1 << lane;
            }
        }
        registers.write(ScalarDst::pair(self.inside), inside);
        for (element, mask) in ELEMENTS.into_iter().zip(self.masks) {
            let fits = element.bytes() == surface.format.bytes();
            registers.write(ScalarDst::pair(mask), if fits { inside } else { 0 });
        }
    }

    /// What was loaded, if the lane's texel is in the image.
    pub fn loaded(self, registers: &Registers, lane: usize) -> Option<[u32; 4]> {
        let is_inside = registers.read(&Uniform::pair(self.inside)) >> lane & 1 != 0;
        is_inside.then(|| get(registers, self.data, 4, lane))
    }
}

impl Lowering<'_> {
    pub(super) fn texels(&mut self) -> Texels {
        Texels {
            addresses: self.temporary(),
            data: self.four_temporaries(),
            inside: self.scalar_temporary(),
            masks: ELEMENTS.map(|_| self.scalar_temporary()),
        }
    }

    /// The texels' address, in the lanes that take part if they are of this size.
    pub(super) fn texel_address(&self, texels: Texels, bytes: u32) -> Address {
        let mask = texels.masks[bytes.ilog2() as usize];
        let space = Space::Global { base: None };
        Address { vector: texels.addresses, offset: 0, space, lanes: self.layout.mask(mask) }
    }

    pub(super) fn move_texels(
        &mut self,
        instruction: &Instruction,
        direction: Direction,
        texels: Texels,
    ) {
        for element in ELEMENTS {
            let address = self.texel_address(texels, element.bytes());
            self.transfer(instruction, direction, address, element, texels.data);
        }
    }
}
