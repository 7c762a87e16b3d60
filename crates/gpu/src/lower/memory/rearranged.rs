//! Loads and stores whose data does not simply go to or from each lane's own registers.

use wavebreak_isa::{Encoding, Instruction, Operand, sreg};
use wavebreak_lanes::{ActiveLanes, Direction, Element, Operation, Uniform};

use super::Shape;
use crate::code::{Address, Space};
use crate::execute::ScalarFunction;
use crate::lower::emit::{Pending, constant};
use crate::lower::{Lowered, Lowering, Refusal};
use crate::numbers::{element, set_element};
use crate::wave::layout::LANE_IDS;

impl Lowering<'_> {
    /// A slot for each lane, from the address in M0 on.
    pub(super) fn lds_slots(&mut self, bytes: u32, offset: i32) -> Address {
        let bits = self.layout.target.lds_bytes().next_power_of_two().ilog2();
        let start = self.scalar_field(Uniform::one(sreg::M0), 0, bits);
        let shift = constant(bytes.next_power_of_two().max(4).ilog2());
        let vector =
            self.keep(Pending::new(Operation::ShiftAdd, &[LANE_IDS.into(), shift, start.into()]));
        self.lane_address(vector, offset, Space::Lds)
    }

    /// Between memory and LDS, where even a byte takes a dword.
    pub(super) fn through_lds(
        &mut self,
        instruction: &Instruction,
        direction: Direction,
        address: Address,
        shape: Shape,
    ) {
        let (data, slots) =
            (self.four_temporaries(), self.lds_slots(shape.element.bytes(), address.offset));
        let mut ends = [(address, shape.element), (slots, Element::Dwords(shape.registers()))];
        if direction == Direction::Store {
            ends.reverse();
        }
        for ((address, element), direction) in
            ends.into_iter().zip([Direction::Load, Direction::Store])
        {
            self.transfer(instruction, direction, address, element, data);
        }
    }

    /// Up to 32 registers, as the bits of M0 choose them.
    pub(super) fn block(
        &mut self,
        instruction: &Instruction,
        direction: Direction,
        address: Address,
    ) -> Lowered {
        let Some(Operand::Vector { first, .. }) = instruction.dst.or(instruction.src[0]) else {
            return Err(Refusal::Illegal);
        };
        let copy = if address.is_wide() { Pending::copy_pair } else { Pending::copy };
        let (vector, active) =
            (self.keep(copy(address.vector.into())), self.layout.mask(self.exec));
        for index in 0..32 {
            let Some(data) = self.layout.vector(usize::from(first) + index as usize, 1) else {
                break;
            };
            let chosen = self.use_lanes(Uniform::one(sreg::M0));
            let bit = Uniform::constant(index | 1 << 16);
            self.scalar_op(ScalarFunction::FieldSigned, 64, [chosen.read_back(), bit], chosen);
            self.scalar_op(ScalarFunction::And, 64, [chosen.read_back(), active], chosen);
            let address =
                self.lane_address(vector, address.offset + 4 * index as i32, address.space);
            self.transfer(instruction, direction, address, Element::Dwords(1), data);
        }
        Ok(())
    }

    /// Each lane loads `dwords`, and groups of lanes then transpose their elements of `bits` bits.
    pub(super) fn transposed(
        &mut self,
        instruction: &Instruction,
        address: Address,
        dwords: u8,
        bits: usize,
    ) -> Lowered {
        let (is_lds, active) = (instruction.encoding == Encoding::Ds, self.layout.mask(self.exec));
        // From global memory only 32 lanes load, and wave64 spreads the result over all.
        let halves = if is_lds { 1 } else { self.layout.wave_size.lanes() / 32 };
        if halves > 1 {
            self.use_lanes(active.dword(0));
        }
        let (loaded, address) = (
            self.four_temporaries(),
            self.lane_address(address.vector, address.offset, address.space),
        );
        self.transfer(instruction, Direction::Load, address, Element::Dwords(dwords), loaded);

        let (count, written) = (32 * usize::from(dwords) / bits, dwords / halves as u8);
        let from_lane = move |lane: usize, index: usize| match is_lds {
            true => (lane & !15) + index * (16 / count) + lane % 16 / count,
            false => (lane & 24) + index + lane / 32 * 4,
        };
        let dst = self.register(instruction.dst, written)?;
        self.custom(move |registers| {
            for lane in ActiveLanes(registers.read(&active)) {
                let mut result = [0; 4];
                for index in 0..count / halves {
                    let own = |dword| registers.vector(loaded.plus(dword))[from_lane(lane, index)];
                    set_element(
                        &mut result,
                        index,
                        bits,
                        element(&[0, 1, 2, 3].map(own), lane % count, bits),
                    );
                }
                for (dword, value) in (0..written.into()).zip(result) {
                    registers.vector_mut(dst.plus(dword))[lane] = value;
                }
            }
        });
        Ok(())
    }
}
