//! What steps read and write. It finds the lane masks that nothing reads, such as the last carry of a
//! 64-bit addition.
//!
//! Wherever a wave can stop, all its registers count as read, except at a fault. So only a wave that
//! has faulted can show such a mask out of date.

use std::ops::Range;

use wavebreak_isa::sreg;
use wavebreak_lanes::{Direction, Half, ScalarDst, Source, Uniform, Vector};

use crate::code::{Address, Op, Space, Step};
use crate::wave::layout::{OTHER_EXEC, SCALAR_TEMPORARIES};

/// A set of scalar registers.
#[derive(Clone, Copy)]
pub struct Scalars([u128; 2]);

pub fn scalars_of(value: Uniform) -> impl Iterator<Item = u8> {
    let scalar = |half| if let Half::Scalar(number) = half { Some(number) } else { None };
    value.halves().into_iter().filter_map(scalar)
}

impl Scalars {
    const ALL: Self = Self([u128::MAX; 2]);

    pub fn has_any(&self, dst: ScalarDst) -> bool {
        scalars_of(dst.read_back()).any(|it| self.0[usize::from(it / 128)] >> (it % 128) & 1 != 0)
    }

    fn set(&mut self, number: u8, is_live: bool) {
        let word = &mut self.0[usize::from(number / 128)];
        *word = *word & !(1 << (number % 128)) | u128::from(is_live) << (number % 128);
    }

    fn read(&mut self, value: Uniform) {
        scalars_of(value).for_each(|number| self.set(number, true));
    }

    fn overwrite(&mut self, dst: ScalarDst) {
        scalars_of(dst.read_back()).for_each(|number| self.set(number, false));
    }

    /// Goes back over an operation.
    fn before(&mut self, op: &Op) {
        match op {
            Op::Lanes(_, op) => {
                if op.operation.gives_flags() {
                    self.overwrite(op.flags);
                }
                self.read(Uniform::pair(op.exec));
                for source in &op.sources {
                    if let Source::Uniform(value) = source {
                        self.read(*value);
                    }
                }
            }
            // Not every function writes all that it names.
            Op::Scalar(op, _) => {
                self.read(op.dst.read_back());
                op.sources.into_iter().for_each(|source| self.read(source));
            }
            Op::ScalarLoad(op) => {
                (op.first..op.first + op.dwords).for_each(|number| self.set(number, false));
                let address = [op.address.base, op.address.scalar_offset];
                address.into_iter().chain(op.limit).for_each(|value| self.read(value));
            }
            Op::Memory(op) => self.before_access(&op.address),
            Op::Atomic(op) => self.before_access(&op.address),
            _ => *self = Self::ALL,
        }
        [sreg::EXEC, OTHER_EXEC].into_iter().for_each(|mask| self.read(Uniform::pair(mask)));
    }

    fn before_access(&mut self, address: &Address) {
        match address.space {
            Space::Global { base: Some(base) } => self.read(base),
            Space::Global { base: None } | Space::Lds => {}
            Space::Flat => self.read(Uniform::pair(sreg::FLAT_SCRATCH)),
            Space::Private { scalar_offset } => {
                self.read(Uniform::pair(sreg::FLAT_SCRATCH));
                self.read(scalar_offset);
            }
            Space::Buffer { descriptor, scalar_offset, .. } => {
                (0..4).for_each(|word| self.set(descriptor.wrapping_add(word), true));
                self.read(scalar_offset);
            }
        }
    }
}

/// The scalars that may be read after each step.
pub fn live_after(steps: &[Step]) -> Vec<Scalars> {
    let (mut live, mut after) = (Scalars::ALL, Vec::with_capacity(steps.len()));
    let mut offset = None;
    for step in steps.iter().rev() {
        if offset.replace(step.offset) != Some(step.offset) {
            SCALAR_TEMPORARIES.for_each(|number| live.set(number, false));
        }
        after.push(live);
        live.before(&step.op);
    }
    after.reverse();
    after
}

/// It may name more registers than the operation writes.
pub fn vectors_written(op: &Op) -> Range<u16> {
    let from = |first: Vector, count: u16| first.0..first.0 + count;
    match op {
        Op::Lanes(_, op) => from(op.dst, op.operation.result_dwords()),
        Op::Memory(op) if op.direction == Direction::Load => {
            from(op.data, op.element.bytes().div_ceil(4) as u16)
        }
        Op::Atomic(op) => op.dst.map_or(0..0, |dst| from(dst, 2)),
        Op::WriteLane { dst, .. } => from(*dst, 1),
        Op::Memory(_) | Op::Scalar(..) | Op::ScalarLoad(_) | Op::ReadLane { .. } => 0..0,
        Op::Branch { .. } | Op::Inspect(..) | Op::Diverged(_) => 0..0,
        _ => 0..u16::MAX,
    }
}
