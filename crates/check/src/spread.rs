//! How the addresses of an access lie, so that a whole wave can be checked at once.

use std::ops::Range;

use wavebreak_gpu::{Segment, Touch};
use wavebreak_lanes::ActiveLanes;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shape {
    #[default]
    Uniform,
    /// Each lane's bytes follow those of the lane before.
    Consecutive,
    Scattered,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Spread {
    pub shape: Shape,
    pub lanes: u64,
    pub bytes: u32,
    /// Every byte is from `start` and before `end`.
    pub start: u64,
    pub end: u64,
    /// A lane's address is `base` plus the 32-bit sum of its offset and `bias`.
    base: u64,
    bias: u32,
}

/// The bytes of some neighbouring lanes, which lie end to end.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub start: u64,
    pub end: u64,
    pub first_lane: u32,
    pub bytes: u32,
}

impl Run {
    pub fn addresses(self) -> Range<u64> {
        self.start..self.end
    }
}

impl Spread {
    /// `lanes` are some of the access's own, and at least one.
    #[inline(always)]
    pub fn of(touch: &Touch, lanes: u64) -> Self {
        let (base, bias) =
            if touch.segment == Segment::Global { (touch.base, 0) } else { (0, touch.base as u32) };
        let (first, count) = (lanes.trailing_zeros() as usize, 64 - lanes.leading_zeros() as usize);
        let (least, most, is_consecutive) = if touch.is_uniform {
            (bias, bias, false)
        } else if (lanes >> first).wrapping_add(1) & lanes >> first == 0 {
            survey(&touch.offsets[first..count], bias, touch.bytes)
        } else {
            let offsets = ActiveLanes(lanes).map(|lane| touch.offsets[lane].wrapping_add(bias));
            offsets.fold((u32::MAX, 0, false), |(least, most, _), offset| {
                (least.min(offset), most.max(offset), false)
            })
        };
        let shape = match (least == most, is_consecutive) {
            (true, _) => Shape::Uniform,
            (false, true) => Shape::Consecutive,
            (false, false) => Shape::Scattered,
        };
        let start = base.wrapping_add(least.into());
        let end = start.saturating_add(u64::from(most - least) + u64::from(touch.bytes));
        Self { shape, lanes, bytes: touch.bytes, start, end, base, bias }
    }

    /// Of lanes in a row that have the same address, only the first is in a run. Only a scattered
    /// spread reads `offsets`.
    #[inline(always)]
    pub fn for_each_run(&self, offsets: &[u32], mut visit: impl FnMut(Run)) {
        let Self { start, end, bytes, .. } = *self;
        let mut run = Run { start, end, first_lane: self.lanes.trailing_zeros(), bytes };
        let size = u64::from(bytes);
        let address =
            |lane: usize| self.base.wrapping_add(offsets[lane].wrapping_add(self.bias).into());
        let mut waiting = if self.shape == Shape::Scattered { self.lanes } else { 0 };
        loop {
            if let Some(first) = ActiveLanes(waiting).next() {
                (run.start, run.first_lane) = (address(first), first as u32);
                run.end = run.start + size;
                let mut next_in_run = first + 1;
                for lane in ActiveLanes(waiting) {
                    if address(lane) == run.end && lane == next_in_run {
                        (run.end, next_in_run) = (run.end + size, lane + 1);
                    } else if address(lane) + size != run.end {
                        break;
                    }
                    waiting &= waiting - 1;
                }
            }
            // It has one call, so that it can be compiled in place.
            visit(run);
            if waiting == 0 {
                return;
            }
        }
    }
}

/// The least and the greatest of the biased offsets, and whether each is `bytes` past the last.
#[inline(always)]
fn survey(offsets: &[u32], bias: u32, bytes: u32) -> (u32, u32, bool) {
    // Loops of a known length need no remainder.
    if let Ok(wave) = <&[u32; 64]>::try_from(offsets) {
        survey_any(wave, bias, bytes)
    } else if let Ok(wave) = <&[u32; 32]>::try_from(offsets) {
        survey_any(wave, bias, bytes)
    } else {
        survey_any(offsets, bias, bytes)
    }
}

#[inline(always)]
fn survey_any(offsets: &[u32], bias: u32, bytes: u32) -> (u32, u32, bool) {
    let (first, last) =
        (offsets[0].wrapping_add(bias), offsets[offsets.len() - 1].wrapping_add(bias));
    if last.checked_sub(first) == Some(bytes * (offsets.len() as u32 - 1)) {
        let (mut strays, mut expected) = (0, offsets[0]);
        for &offset in offsets {
            strays |= offset ^ expected;
            expected = expected.wrapping_add(bytes);
        }
        if strays == 0 {
            return (first, last, true);
        }
    }
    let (mut least, mut most) = (u32::MAX, 0);
    for offset in offsets {
        (least, most) = (least.min(offset.wrapping_add(bias)), most.max(offset.wrapping_add(bias)));
    }
    (least, most, false)
}

/// Those of `lanes` that pass a test.
pub fn lanes_where(lanes: u64, mut test: impl FnMut(usize) -> bool) -> u64 {
    ActiveLanes(lanes).fold(0, |passed, lane| passed | u64::from(test(lane)) << lane)
}
