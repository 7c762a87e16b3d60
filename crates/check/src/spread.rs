//! How the addresses of an access lie, so that a whole wave can be checked at once.

use std::ops::Range;

use wavebreak_gpu::{Segment, Touch};
use wavebreak_lanes::ActiveLanes;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Uniform,
    /// Each lane's bytes follow those of the lane before.
    Consecutive,
    Scattered,
}

#[derive(Clone, Copy, Debug)]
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
    #[inline]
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
    #[inline]
    pub fn for_each_run(&self, offsets: &[u32], mut visit: impl FnMut(Run)) {
        let Self { start, end, bytes, .. } = *self;
        let mut run = Run { start, end, first_lane: self.lanes.trailing_zeros(), bytes };
        if self.shape == Shape::Scattered {
            let size = u64::from(bytes);
            let address =
                |lane: usize| self.base.wrapping_add(offsets[lane].wrapping_add(self.bias).into());
            let mut last_lane = run.first_lane as usize;
            run.start = address(last_lane);
            run.end = run.start + size;
            for lane in ActiveLanes(self.lanes).skip(1) {
                let start = address(lane);
                if start + size == run.end {
                    continue;
                }
                if start != run.end || lane != last_lane + 1 {
                    visit(run);
                    (run.start, run.first_lane) = (start, lane as u32);
                }
                (run.end, last_lane) = (start + size, lane);
            }
        }
        visit(run);
    }
}

/// The least and the greatest of the biased offsets, and whether each is `bytes` past the last.
#[inline]
fn survey(offsets: &[u32], bias: u32, bytes: u32) -> (u32, u32, bool) {
    #[target_feature(enable = "avx2")]
    fn with_avx2(offsets: &[u32], bias: u32, bytes: u32) -> (u32, u32, bool) {
        plain(offsets, bias, bytes)
    }

    #[inline(always)]
    fn plain(offsets: &[u32], bias: u32, bytes: u32) -> (u32, u32, bool) {
        let (mut least, mut most, mut strays, mut expected) = (u32::MAX, 0, 0, offsets[0]);
        for &offset in offsets {
            let biased = offset.wrapping_add(bias);
            (least, most) = (least.min(biased), most.max(biased));
            strays |= offset ^ expected;
            expected = expected.wrapping_add(bytes);
        }
        (least, most, strays == 0 && least == offsets[0].wrapping_add(bias))
    }

    if is_x86_feature_detected!("avx2") {
        // SAFETY: the CPU has AVX2.
        unsafe { with_avx2(offsets, bias, bytes) }
    } else {
        plain(offsets, bias, bytes)
    }
}

/// Those of `lanes` that pass a test.
pub fn lanes_where(lanes: u64, mut test: impl FnMut(usize) -> bool) -> u64 {
    ActiveLanes(lanes).fold(0, |passed, lane| passed | u64::from(test(lane)) << lane)
}
