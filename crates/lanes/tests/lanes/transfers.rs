//! A transfer does what moving each lane's bytes one by one does, or else nothing.

use wavebreak_lanes::{
    ActiveLanes, Direction, Element, Registers, ScalarDst, Simd, Transfer, TransferOperands,
    Uniform, Vector, Window,
};

use crate::any_mask;

const ELEMENTS: [Element; 8] = [
    Element::Byte { signed: false },
    Element::Byte { signed: true },
    Element::Word { signed: false },
    Element::Word { signed: true },
    Element::Dwords(1),
    Element::Dwords(2),
    Element::Dwords(3),
    Element::Dwords(4),
];
const ADDRESS: Vector = Vector(2);
const HIGH: u32 = 7;
/// The size of a window, as its offsets count it.
const SIZE: u32 = 1100;

struct Case {
    registers: Registers,
    memory: Vec<u8>,
    operands: TransferOperands,
    direction: Direction,
    element: Element,
    bias: u32,
    interleaved: bool,
}

impl Case {
    fn new(random: &mut fastrand::Rng) -> Self {
        let (lanes, element) = (32 << random.u8(..2), ELEMENTS[random.usize(..ELEMENTS.len())]);
        let mut registers = Registers::new(8, lanes);
        (0..8).for_each(|register| {
            registers.vector_mut(Vector(register)).fill_with(|| random.u32(..))
        });
        registers.write(ScalarDst::pair(0), any_mask(random, lanes));
        let (bias, start) = (random.u32(..), random.u32(..16) * [1, 4, 4][random.usize(..3)]);
        let (stride, width) = ([0, element.bytes(), 4, 12][random.usize(..4)], 8 << random.u8(..4));
        let scattered = random.u8(..4) == 0;
        for (lane, address) in (0..).zip(registers.vector_mut(ADDRESS)) {
            let offset =
                if scattered { random.u32(..250) * 4 } else { start + lane % width * stride };
            *address = offset.wrapping_sub(bias);
        }
        registers.vector_mut(ADDRESS.plus(1)).fill(HIGH);
        if random.u8(..4) == 0 {
            let stray =
                &mut registers.vector_mut(ADDRESS.plus(random.u16(..2)))[random.usize(..lanes)];
            *stray = (SIZE - random.u32(..20)).wrapping_sub(bias);
        }
        let operands = TransferOperands {
            address: ADDRESS,
            wide_address: random.bool(),
            data: Vector(random.u16(..5)),
            exec: Uniform::pair(0),
        };
        let interleaved = random.bool();
        let mut memory = vec![0; SIZE as usize * if interleaved { lanes } else { 1 }];
        random.fill(&mut memory);
        let direction = if random.bool() { Direction::Load } else { Direction::Store };
        Self { registers, memory, operands, direction, element, bias, interleaved }
    }

    /// None if the transfer must refuse.
    fn expected(&self) -> Option<(Registers, Vec<u8>)> {
        let (mut registers, mut memory) = (self.registers.clone(), self.memory.clone());
        let (bytes, lanes) = (self.element.bytes() as usize, registers.lanes());
        for lane in ActiveLanes(registers.read(&self.operands.exec)) {
            let offset = self.registers.vector(ADDRESS)[lane].wrapping_add(self.bias) as usize;
            let is_elsewhere =
                self.operands.wide_address && self.registers.vector(ADDRESS.plus(1))[lane] != HIGH;
            if is_elsewhere
                || offset + bytes > SIZE as usize
                || self.interleaved && !offset.is_multiple_of(bytes.min(4))
            {
                return None;
            }
            for (dword, start) in (0..).zip((offset..offset + bytes).step_by(4)) {
                let start = if self.interleaved {
                    start / 4 * 4 * lanes + 4 * lane + start % 4
                } else {
                    start
                };
                let place = &mut memory[start..start + bytes.min(4)];
                let value = &mut registers.vector_mut(self.operands.data.plus(dword))[lane];
                if self.direction == Direction::Store {
                    place.copy_from_slice(&value.to_le_bytes()[..place.len()]);
                } else {
                    *value = self.element.extend(
                        place.iter().rev().fold(0, |raw, &byte| raw << 8 | u32::from(byte)),
                    );
                }
            }
        }
        Some((registers, memory))
    }
}

#[test]
fn every_pattern_of_addresses_moves_the_right_bytes() {
    for simd in Simd::available() {
        let (mut random, mut refused) = (fastrand::Rng::with_seed(1), 0);
        for round in 0..4000 {
            let mut case = Case::new(&mut random);
            let expected = case.expected();
            let untouched = (case.registers.clone(), case.memory.clone());
            let last = SIZE - case.element.bytes();
            let window = Window {
                host: case.memory.as_mut_ptr(),
                bias: case.bias,
                last,
                high: HIGH,
                interleaved: case.interleaved,
            };
            let transfer = Transfer::new(simd, case.direction, case.element, case.operands);
            // SAFETY: the memory holds `SIZE` bytes, for each lane if they are interleaved.
            let done = unsafe { transfer.run(&mut case.registers, window) };
            assert_eq!(done, expected.is_some(), "round {round} on {simd}");
            assert!(
                (case.registers, case.memory) == expected.unwrap_or(untouched),
                "round {round} on {simd}"
            );
            refused += usize::from(!done);
        }
        assert!((400..2000).contains(&refused), "{refused} of the cases were refused");
    }
}
