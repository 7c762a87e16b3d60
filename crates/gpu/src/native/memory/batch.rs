//! Loads in a row that differ only in their offsets, and so need only one check.

use iced_x86::Register::{ECX, RAX, RCX};
use wavebreak_lanes::Direction;

use super::{Access, Findings};
use crate::Segment;
use crate::code::{Habit, MemoryOp, Op, Pattern, ScalarLoad, Space};
use crate::native::assembler::{Assembler, Label, at, emit, scalar};
use crate::native::liveness::scalars_of;
use crate::wave::layout::Layout;

/// With the bytes of a wave, this is within one page, which a recording looks at.
const MAX_DISTANCE: u32 = 2048;

pub enum Batch<'a> {
    Scalar(Vec<&'a ScalarLoad>),
    Vector(Vec<&'a MemoryOp>, Habit),
}

/// The first loads, as far as each may follow the one before and all are near the first.
fn gather<'a, T>(
    mut loads: impl Iterator<Item = &'a T>,
    offset: impl Fn(&T) -> i32,
    may_follow: impl Fn(&T, &T) -> bool,
) -> Vec<&'a T> {
    let mut all = Vec::from_iter(loads.next());
    for load in loads {
        let is_near = |other: &&T| offset(other).abs_diff(offset(load)) <= MAX_DISTANCE;
        if !all.iter().all(is_near) || !all.last().is_some_and(|last| may_follow(last, load)) {
            break;
        }
        all.push(load);
    }
    all
}

fn scalar_may_follow(last: &ScalarLoad, next: &ScalarLoad) -> bool {
    let terms = |load: &ScalarLoad| [load.address.base, load.address.scalar_offset];
    let is_loaded = |number: u8| (last.first..last.first + last.dwords).contains(&number);
    terms(last) == terms(next)
        && (last.address.offset ^ next.address.offset) % 4 == 0
        && !terms(last).into_iter().flat_map(scalars_of).any(is_loaded)
}

fn vector_may_follow(last: &MemoryOp, next: &MemoryOp) -> bool {
    let (address, loaded) = (last.address.vector.0, last.element.bytes().div_ceil(4) as u16);
    let is_same_space = match (last.address.space, next.address.space) {
        (Space::Global { base }, Space::Global { base: other }) => base == other,
        (Space::Lds, Space::Lds) => true,
        _ => false,
    };
    is_same_space
        && (last.address.vector, last.element) == (next.address.vector, next.element)
        && last.habits.commonest_first() == next.habits.commonest_first()
        && (address + u16::from(last.address.is_wide()) < last.data.0
            || last.data.0 + loaded <= address)
}

impl<'a> Batch<'a> {
    /// A scalar load is a batch even alone.
    pub fn starting(ops: impl Iterator<Item = &'a Op> + Clone) -> Option<Self> {
        let scalar = |op: &'a Op| match op {
            Op::ScalarLoad(load) if load.limit.is_none() => Some(load),
            _ => None,
        };
        let loads =
            gather(ops.clone().map_while(scalar), |it| it.address.offset, scalar_may_follow);
        if !loads.is_empty() {
            return Some(Self::Scalar(loads));
        }
        let vector = |op: &'a Op| match op {
            Op::Memory(op) if op.direction == Direction::Load && !op.coherent => Some(op),
            _ => None,
        };
        let loads = gather(ops.map_while(vector), |it| it.address.offset, vector_may_follow);
        let [habit] = loads.get(1)?.habits.commonest_first()[..] else { return None };
        let is_regular = habit.pattern != Pattern::Scattered && habit.segment != Segment::Private;
        is_regular.then_some(Self::Vector(loads, habit))
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Scalar(loads) => loads.len(),
            Self::Vector(loads, _) => loads.len(),
        }
    }

    /// As [`Access::emit`].
    pub fn emit(
        &self,
        assembler: &mut Assembler,
        layout: Layout,
        findings: &mut Findings,
        labels: [Label; 2],
    ) {
        match self {
            Self::Scalar(loads) => assembler.scalar_loads(loads, labels[1]),
            Self::Vector(loads, habit) => {
                let Some(nearest) = loads.iter().min_by_key(|it| it.address.offset) else { return };
                let part = |it: &&MemoryOp| {
                    ((it.address.offset - nearest.address.offset) as usize, it.data)
                };
                let parts: Vec<_> = loads.iter().map(part).collect();
                let (access, _) = Access::of_move(nearest, layout);
                access.emit(assembler, *habit, &parts, Some(findings), labels);
            }
        }
    }
}

impl Assembler {
    fn scalar_loads(&mut self, loads: &[&ScalarLoad], miss: Label) {
        let Some(nearest) = loads.iter().min_by_key(|load| load.address.offset) else { return };
        let distance = |load: &ScalarLoad| (load.address.offset - nearest.address.offset) as usize;
        let ends = loads.iter().map(|load| distance(load) + 4 * usize::from(load.dwords));
        self.load_address(RAX, nearest.address.base, RCX);
        self.add_offsets(RAX, nearest.address.scalar_offset, nearest.address.offset);
        emit!(self, And_rm64_imm8, RAX, -4);
        self.translate(&nearest.hint, ends.max().unwrap_or(0).into(), Direction::Load, miss);
        for load in loads {
            for dword in (0..load.dwords).step_by(2) {
                let from = at(RAX, distance(load) + 4 * usize::from(dword));
                if dword + 1 == load.dwords {
                    emit!(self, Mov_r32_rm32, ECX, from);
                    emit!(self, Mov_rm32_r32, scalar(load.first + dword), ECX);
                } else {
                    emit!(self, Mov_r64_rm64, RCX, from);
                    emit!(self, Mov_rm64_r64, scalar(load.first + dword), RCX);
                }
            }
        }
    }
}
