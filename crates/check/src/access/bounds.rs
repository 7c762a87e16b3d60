//! Accesses that leave their allocation or segment, or that come after a free.

use wavebreak_gpu::Touch;
use wavebreak_lanes::ActiveLanes;

use super::Scene;
use crate::group::Repeat;
use crate::memory::RegionId;
use crate::spread::{Shape, Spread, lanes_where};
use crate::{Problem, Use};

impl Scene<'_> {
    #[inline(always)]
    pub(super) fn private(&mut self, touch: &Touch, spread: &Spread) {
        let dispatch = self.shared.work.dispatch.as_ref();
        let size = dispatch.map_or(0, |dispatch| dispatch.launch.private_segment_size).into();
        if spread.end > size {
            self.beyond_segment(touch, size);
        }
    }

    #[cold]
    pub(super) fn beyond_lds(&mut self, touch: &Touch) {
        let inside = touch.lanes ^ self.beyond_segment(touch, self.group.lds.size);
        if inside != 0 {
            self.within_lds(touch, &Spread::of(touch, inside));
        }
    }

    /// Gives the lanes that are beyond it.
    #[cold]
    fn beyond_segment(&mut self, touch: &Touch, size: u64) -> u64 {
        let lanes = lanes_where(touch.lanes, |lane| end_of(touch, lane) > size);
        self.out_of_bounds(touch, lanes, Some(size));
        lanes
    }

    fn out_of_bounds(&mut self, touch: &Touch, lanes: u64, size: Option<u64>) {
        self.note_strays(lanes);
        if self.context.checks.bounds {
            let problem = |access| Problem::OutOfBounds { access, size };
            self.report_access((touch, lanes), Repeat::OutOfBounds, problem);
        }
    }

    fn overrun(&mut self, touch: &Touch, lanes: u64, end: u64) {
        if self.context.checks.bounds {
            let problem = |access| Problem::Overrun { access, end };
            self.report_access((touch, lanes), Repeat::OutOfBounds, problem);
        }
    }

    fn note_strays(&mut self, lanes: u64) {
        let (pc, strays) = &mut self.group.waves[self.wave].strays;
        *strays = if std::mem::replace(pc, self.pc) == self.pc { *strays | lanes } else { lanes };
    }

    pub fn has_strayed(&self, lanes: u64) -> bool {
        let (pc, strays) = self.group.waves[self.wave].strays;
        pc == self.pc && lanes & !strays == 0
    }

    /// For lanes that are not all within one allocation.
    #[inline(never)]
    pub(super) fn across_regions(&mut self, touch: &Touch) {
        let (mut waiting, mut has_caught_up) = (touch.lanes, false);
        while let Some(first) = ActiveLanes(waiting).next() {
            let address = touch.address(first);
            let id = self.regions.find(address);
            let (mut addresses, using) =
                (self.regions[id].addresses.clone(), self.regions[id].using);
            let (space, program) = (self.shared.work.space, &mut *self.context.program);
            // The program may have allocated this memory while the dispatch ran.
            if !self.regions[id].is_allocated() && !std::mem::replace(&mut has_caught_up, true) {
                self.regions.catch_up(space, program);
                continue;
            }
            let mut is_gap = false;
            if using == Use::Other {
                let alike;
                (alike, is_gap) = program.gap_at(space, address);
                addresses = addresses.start.max(alike.start)..addresses.end.min(alike.end);
            }
            let here =
                1 << first | lanes_where(waiting, |it| addresses.contains(&touch.address(it)));
            waiting ^= here;
            match using {
                Use::Other if is_gap => self.out_of_bounds(touch, here, None),
                Use::Other => self.regions.note_unchecked(addresses),
                Use::Freed => {
                    self.note_strays(here);
                    if self.context.checks.use_after_free {
                        let problem = |access| Problem::UseAfterFree { access };
                        self.report_access((touch, here), Repeat::UseAfterFree, problem);
                    }
                }
                Use::Allocated { .. } => {
                    self.starts_in_allocation(touch, here, id);
                    self.overrun(touch, march_on(touch, here, waiting), addresses.end);
                }
            }
        }
    }

    fn starts_in_allocation(&mut self, touch: &Touch, lanes: u64, id: RegionId) {
        let end = self.regions[id].addresses.end;
        let beyond = lanes_where(lanes, |lane| end_of(touch, lane) > end);
        if beyond != lanes {
            self.within_allocation(touch, &Spread::of(touch, lanes ^ beyond), id);
        }
        if beyond != 0 && !self.may_be_widened(touch, end) {
            self.out_of_bounds(touch, beyond, None);
        }
    }

    /// Compilers round a scalar load up to a power of two of dwords, and read kernel arguments in
    /// still wider pieces.
    fn may_be_widened(&self, touch: &Touch, end: u64) -> bool {
        let is_argument = self.shared.work.dispatch.as_ref().is_some_and(|dispatch| {
            let offset = touch.base.wrapping_sub(dispatch.launch.kernarg_address);
            offset < dispatch.launch.descriptor.kernarg_size.into()
        });
        let excess = || end_of(touch, 0) - end;
        touch.is_scalar && (is_argument || excess() < u64::from(touch.bytes / 2).max(4))
    }

    /// Device variables lie side by side. One wave may run up to the very end of one, and the next
    /// wave start in its neighbour.
    #[inline(never)]
    pub(super) fn at_edge(&mut self, touch: &Touch, spread: &Spread, id: RegionId) {
        let (site, count) = (self.site(), touch.lanes.count_ones());
        let addresses = self.regions[id].addresses.clone();
        if let Some(&(end, lanes_before)) = self.shared.edges.get(&site)
            && end == spread.start
            && !touch.is_scalar
        {
            // Code that means to touch the neighbour has its address at hand.
            let halves = [end as u32, (end >> 32) as u32];
            let may_mean_it = touch.registers.scalars.as_chunks().0.contains(&halves);
            if count < lanes_before || !may_mean_it {
                self.overrun(touch, touch.lanes, end);
            }
        }
        if spread.end == addresses.end && spread.shape == Shape::Consecutive {
            self.shared.edges.insert(site, (addresses.end, count));
        }
    }
}

fn end_of(touch: &Touch, lane: usize) -> u64 {
    touch.address(lane).saturating_add(touch.bytes.into())
}

/// Those of the `others` that carry on the even steps of the last three `lanes`.
fn march_on(touch: &Touch, lanes: u64, others: u64) -> u64 {
    let last = lanes.ilog2() as usize;
    if last < 2 || lanes >> (last - 2) != 0b111 {
        return 0;
    }
    let step = |lane: usize| touch.address(lane).wrapping_sub(touch.address(lane - 1));
    let marching = (last - 1..touch.offsets.len())
        .take_while(|&lane| (lanes | others) >> lane & 1 != 0 && step(lane) == step(last));
    marching.fold(0, |marching, lane| marching | 1 << lane) & others
}
