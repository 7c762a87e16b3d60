//! Atomics. On global memory they are the host's own, as the host's threads take part in them.

use wavebreak_lanes::{ActiveLanes, Operation, Registers, Vector};

use super::Machine;
use super::address::{Area, Place};
use super::cross_lane::write_lanes;
use crate::code::{AtomicOp, Space};
use crate::memory::PageTable;
use crate::wave::layout::ZEROS;
use crate::{Access, Intent, MemoryFault};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtomicFunction {
    Swap,
    CompareSwap,
    Add,
    Sub,
    ReverseSub,
    SubToZero,
    /// These two subtract only what does not go below zero. Otherwise `Wrap` adds the second value.
    SubIfEnough,
    Wrap,
    /// Stores the value without its top bit, if that is set.
    SwapIfMarked,
    Min,
    MinSigned,
    Max,
    MaxSigned,
    And,
    Or,
    Xor,
    /// Clears the bits of the first value and sets those of the second.
    MaskOr,
    /// These two wrap between zero and the value.
    Increment,
    Decrement,
    AddFloat,
    AddPackedHalves,
    AddPackedBf16,
    MinFloat,
    MaxFloat,
    CompareSwapFloat,
}

impl AtomicFunction {
    pub fn intent(self, returns: bool) -> Intent {
        match self {
            Self::Swap => Intent::Exchange,
            Self::And | Self::Or | Self::Xor | Self::MaskOr if returns => Intent::Exchange,
            Self::CompareSwap | Self::CompareSwapFloat => Intent::CompareAndSwap,
            _ => Intent::Update { returns },
        }
    }

    /// 32-bit values are zero-extended, and so may the result be cut.
    #[inline(always)]
    fn apply(self, old: u64, [value, second]: [u64; 2], wide: bool) -> u64 {
        let signed = |bits: u64| if wide { bits as i64 } else { (bits as i32).into() };
        let float = |bits: u64| {
            if wide { f64::from_bits(bits) } else { f32::from_bits(bits as u32).into() }
        };
        let replace_if = |replace: bool| if replace { value } else { old };
        match self {
            Self::Swap => value,
            Self::CompareSwap => replace_if(old == second),
            Self::Add => old.wrapping_add(value),
            Self::Sub => old.wrapping_sub(value),
            Self::ReverseSub => value.wrapping_sub(old),
            Self::SubToZero => old.saturating_sub(value),
            Self::SubIfEnough => old.checked_sub(value).unwrap_or(old),
            Self::Wrap => old.checked_sub(value).unwrap_or(old.wrapping_add(second)),
            Self::SwapIfMarked => value.checked_sub(1 << 31).unwrap_or(old),
            Self::Min => old.min(value),
            Self::MinSigned => replace_if(signed(value) < signed(old)),
            Self::Max => old.max(value),
            Self::MaxSigned => replace_if(signed(value) > signed(old)),
            Self::And => old & value,
            Self::Or => old | value,
            Self::Xor => old ^ value,
            Self::MaskOr => old & !value | second,
            Self::Increment => {
                if old >= value {
                    0
                } else {
                    old + 1
                }
            }
            Self::Decrement => {
                if old == 0 || old > value {
                    value
                } else {
                    old - 1
                }
            }
            Self::AddFloat if wide => (float(old) + float(value)).to_bits(),
            Self::AddFloat => {
                (f32::from_bits(old as u32) + f32::from_bits(value as u32)).to_bits().into()
            }
            Self::AddPackedHalves => {
                let sum = |shift: u32| {
                    let terms =
                        [old, value].map(|packed| Operation::F16ToF32.evaluate(&[packed >> shift]));
                    Operation::F32ToF16.evaluate(&[Operation::AddF32.evaluate(&terms)]) << shift
                };
                sum(0) | sum(16)
            }
            Self::AddPackedBf16 => {
                let sum = |shift: u32| {
                    let terms = [old, value].map(|packed| packed >> shift << 16);
                    Operation::F32ToBf16.evaluate(&[Operation::AddF32.evaluate(&terms)]) << shift
                };
                sum(0) | sum(16)
            }
            Self::MinFloat if wide => Operation::MinNumberF64.evaluate(&[value, old]),
            Self::MinFloat => Operation::MinNumberF32.evaluate(&[value, old]),
            Self::MaxFloat if wide => Operation::MaxNumberF64.evaluate(&[value, old]),
            Self::MaxFloat => Operation::MaxNumberF32.evaluate(&[value, old]),
            Self::CompareSwapFloat => replace_if(float(old) == float(second)),
        }
    }
}

impl Machine<'_> {
    #[inline(never)]
    pub(super) fn atomic(&mut self, op: &AtomicOp) -> Result<(), MemoryFault> {
        self.around.memory.forget_line();
        // Counting is by far the commonest use, so it has loops of its own.
        if op.function == AtomicFunction::Add && !op.wide {
            let olds = match op.address.space {
                Space::Lds => Some(self.count_in_lds(op)),
                _ => self.count_in_one_region(op),
            };
            if let Some(olds) = olds {
                if let (Some(dst), exec) = (op.dst, self.lanes_of(&op.address)) {
                    write_lanes(&mut self.wave.registers, dst, &olds, exec);
                }
                return Ok(());
            }
        }
        self.any_atomic(op)
    }

    /// Returns the old values.
    fn count_in_lds(&mut self, op: &AtomicOp) -> [u32; 64] {
        let (exec, registers, mut olds) =
            (self.lanes_of(&op.address), &self.wave.registers, [0; 64]);
        let lanes = registers.vector(op.address.vector).iter().zip(registers.vector(op.data[0]));
        for (lane, ((low, &value), old)) in lanes.zip(&mut olds).enumerate() {
            if exec >> lane & 1 != 0 {
                let offset = low.wrapping_add_signed(op.address.offset) as usize;
                *old = update_lds(self.lds, offset, 4, |old| old + u64::from(value)) as u32;
            }
        }
        olds
    }

    /// Does a whole wave's additions, if all are in one region of our own address space.
    fn count_in_one_region(&mut self, op: &AtomicOp) -> Option<[u32; 64]> {
        let (exec, registers) = (self.lanes_of(&op.address), &self.wave.registers);
        let first = ActiveLanes(exec).next()?;
        let (Area::Global { base, .. }, Space::Global { .. } | Space::Flat) =
            (op.address.area(registers, &self.around.layout, first).0, op.address.space)
        else {
            return None;
        };
        let (lows, values) = (registers.vector(op.address.vector), registers.vector(op.data[0]));
        let highs =
            registers.vector(if op.address.is_wide() { op.address.vector.plus(1) } else { ZEROS });
        let region =
            self.around.memory.region(base.wrapping_add(lows[first].into()), Access::Write).ok()?;
        let offset = |lane: usize| base.wrapping_add(lows[lane].into()).wrapping_sub(region.start);
        let fits = |lane| {
            highs[lane] == highs[first] && offset(lane) < region.size && offset(lane) % 4 == 0
        };
        let shares_a_place = exec.count_ones() > 1
            && ActiveLanes(exec).take(2).all(|lane| lows[lane] == lows[first]);
        if region.buffer.host_for(Access::Read).is_none()
            || shares_a_place
            || !ActiveLanes(exec).all(fits)
        {
            return None;
        }
        let mut olds = [0; 64];
        for lane in ActiveLanes(exec) {
            olds[lane] = region.buffer.fetch_add(offset(lane), values[lane]).ok()? as u32;
        }
        self.around.polls += u32::from(op.dst.is_some());
        Some(olds)
    }

    #[inline(always)]
    pub(super) fn checked_atomic_place(
        &mut self,
        op: &AtomicOp,
        lane: usize,
    ) -> Result<Place, MemoryFault> {
        let registers = &self.wave.registers;
        let (area, _) = op.address.area(registers, &self.around.layout, lane);
        let (place, _) = area.place(registers.vector(op.address.vector)[lane], lane, 0);
        if let Place::Global(address) = place {
            self.around.memory.atomic_region(address, 4 << u8::from(op.wide), Access::Write)?;
        }
        Ok(place)
    }

    fn any_atomic(&mut self, op: &AtomicOp) -> Result<(), MemoryFault> {
        let (function, wide) = (op.function, op.wide);
        let exec = self.lanes_of(&op.address);
        let mut places = [Place::OutOfRange; 64];
        for lane in ActiveLanes(exec) {
            places[lane] = self.checked_atomic_place(op, lane)?;
        }
        let registers = &self.wave.registers;
        let bytes = if wide { 8 } else { 4 };
        let data = op.data.map(|register| LaneValues::new(registers, register, wide));
        let apply = |old: u64, lane: usize| {
            let new = function.apply(old, [data[0].get(lane), data[1].get(lane)], wide);
            if wide { new } else { new & 0xffff_ffff }
        };
        let mut olds = [0; 64];

        self.around.polls += u32::from(op.dst.is_some() && !matches!(op.address.space, Space::Lds));
        // Neighbouring lanes often share a place, and then share one atomic of the host.
        let mut waiting = exec;
        while let Some(first) = ActiveLanes(waiting).next() {
            let sharing = ActiveLanes(waiting).take_while(|&lane| places[lane] == places[first]);
            let run = sharing.fold(0u64, |run, lane| run | 1 << lane);
            let mut apply_run = |old: u64| {
                ActiveLanes(run).fold(old, |old, lane| {
                    olds[lane] = old;
                    apply(old, lane)
                })
            };
            match places[first] {
                Place::Global(address) if function == AtomicFunction::Add && !wide => {
                    let total = ActiveLanes(run).fold(0, apply);
                    apply_run(self.around.memory.fetch_add(address, total as u32)?)
                }
                Place::Global(address) => {
                    self.around
                        .memory
                        .update(address, bytes, Access::Write, |old| Some(apply_run(old)))?
                }
                Place::Lds(offset) => update_lds(self.lds, offset, bytes, apply_run),
                Place::OutOfRange => 0,
            };
            waiting &= !run;
        }

        if let Some(dst) = op.dst {
            for dword in 0..bytes as u16 / 4 {
                let values = olds.map(|old| (old >> (32 * dword)) as u32);
                write_lanes(&mut self.wave.registers, dst.plus(dword), &values, exec);
            }
        }
        Ok(())
    }
}

/// A register of 32 or 64 bits.
struct LaneValues<'a> {
    low: &'a [u32],
    high: Option<&'a [u32]>,
}

impl<'a> LaneValues<'a> {
    #[inline(always)]
    fn new(registers: &'a Registers, first: Vector, wide: bool) -> Self {
        Self { low: registers.vector(first), high: wide.then(|| registers.vector(first.plus(1))) }
    }

    #[inline(always)]
    fn get(&self, lane: usize) -> u64 {
        u64::from(self.low[lane]) | self.high.map_or(0, |high| u64::from(high[lane]) << 32)
    }
}

/// Returns the old value, which is zero out of range. A group's waves never run at once.
#[inline(always)]
fn update_lds(lds: &mut [u8], offset: usize, bytes: usize, update: impl FnOnce(u64) -> u64) -> u64 {
    let Some(place) = lds.get_mut(offset..offset + bytes) else { return 0 };
    let mut old = [0; 8];
    old[..bytes].copy_from_slice(place);
    let old = u64::from_le_bytes(old);
    place.copy_from_slice(&update(old).to_le_bytes()[..bytes]);
    old
}
