//! Operations that move values between lanes, or between registers chosen at run time.

use wavebreak_isa::sreg;
use wavebreak_lanes::{ActiveLanes, Registers, Uniform, Vector};

use crate::code::{LaneMap, Op, Shuffle};
use crate::wave::layout::V0;

pub(crate) fn run(op: &Op, registers: &mut Registers, exec: u64) {
    let lane_number =
        |registers: &Registers, lane: &Uniform| registers.read(lane) as usize % registers.lanes();
    match op {
        Op::Shuffle(op) => shuffle(op, registers, exec),
        Op::ReadLane { dst, src, lane } => {
            let first_active = ActiveLanes(exec).next().unwrap_or(0);
            let lane = lane.map_or(first_active, |lane| lane_number(registers, &lane));
            registers.write(*dst, registers.lane(src, lane).into());
        }
        Op::WriteLane { dst, value, lane } => {
            let (lane, value) = (lane_number(registers, lane), registers.read(value));
            registers.vector_mut(*dst)[lane] = value as u32;
        }
        Op::Scatter { dst, src, to_lane } => {
            let mut values = [0; 64];
            for lane in ActiveLanes(exec) {
                values[registers.vector(*to_lane)[lane] as usize % 64] =
                    registers.vector(*src)[lane];
            }
            write_lanes(registers, *dst, &values, exec);
        }
        // Beyond the wave's registers, a read gets the first one and a write is dropped.
        Op::MoveIndexed { dst, dst_index, src, src_index } => {
            let indexed = |first: &Vector, index| {
                let number = u64::from(first.0) + registers.read(index);
                (number < registers.vector_count() as u64).then_some(Vector(number as u16))
            };
            let (dst, src) = (indexed(dst, dst_index), indexed(src, src_index).unwrap_or(V0));
            let mut values = [0; 64];
            values[..registers.lanes()].copy_from_slice(registers.vector(src));
            if let Some(dst) = dst {
                write_lanes(registers, dst, &values, exec);
            }
        }
        Op::MoveScalarsIndexed { dst, dst_index, src, src_index, count } => {
            let count = usize::from(*count);
            let indexed = |first: &u8, index: &Uniform| {
                Some(usize::from(*first) + registers.read(index) as usize)
                    .filter(|first| first + count <= sreg::VCC.into())
            };
            let named = |first: &u8, index: &Uniform| {
                if *index == Uniform::ZERO {
                    Some(usize::from(*first))
                } else {
                    indexed(first, index)
                }
            };
            let (dst, src) = (named(dst, dst_index), named(src, src_index).unwrap_or(0));
            if let Some(dst) = dst {
                registers.scalars.copy_within(src..src + count, dst);
            }
        }
        other => unreachable!("{other:?} has its own code"),
    }
}

fn shuffle(op: &Shuffle, registers: &mut Registers, exec: u64) {
    let lanes = registers.lanes();
    let from_lane = match &op.from_lane {
        LaneMap::Fixed(map) => &map[..],
        LaneMap::Vector(map) => registers.vector(*map),
    };
    let readable = if op.reads_inactive { u64::MAX } else { exec };
    let (mut values, mut written) = ([0; 64], exec & op.writable);
    for lane in ActiveLanes(written) {
        let from = from_lane[lane] as usize;
        if from < lanes && readable >> from & 1 != 0 {
            values[lane] = registers.lane(&op.src, from);
        } else if !op.zero_if_missing {
            written &= !(1 << lane);
        }
    }
    write_lanes(registers, op.dst, &values, written);
    registers.write(op.written, written);
}

pub(super) fn write_lanes(registers: &mut Registers, dst: Vector, values: &[u32; 64], mask: u64) {
    let dst = registers.vector_mut(dst);
    if mask == u64::MAX >> (64 - dst.len()) {
        dst.copy_from_slice(&values[..dst.len()]);
    } else {
        ActiveLanes(mask).for_each(|lane| dst[lane] = values[lane]);
    }
}
