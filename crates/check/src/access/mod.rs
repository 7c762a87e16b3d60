//! Puts what a wave is about to do through the checks.

mod bounds;
mod control;
mod races;
mod unset;

use wavebreak_gpu::{Intent, Segment, Touch};

use crate::calls::Site;
use crate::checker::Context;
use crate::group::{Group, Repeat};
use crate::memory::{RegionId, Regions};
use crate::process::{Shared, SpinLoops};
use crate::race::{Class, History};
use crate::spread::Spread;
use crate::{Access, Defect, Party, Problem, Role, Use};

/// One instruction of one wave, with all that the checkers know.
pub struct Scene<'a> {
    pub context: &'a mut Context,
    pub regions: &'a mut Regions,
    pub history: &'a mut History,
    pub spin_loops: &'a mut SpinLoops,
    pub role: Role,
    pub shared: &'a mut Shared,
    pub group: &'a mut Group,
    pub wave: usize,
    pub pc: u64,
}

impl Scene<'_> {
    #[target_feature(enable = "avx2,bmi2")]
    pub fn access_with_avx2(&mut self, touch: &Touch) {
        self.access(touch);
    }

    #[inline(never)]
    pub fn access_with_sse2(&mut self, touch: &Touch) {
        self.access(touch);
    }

    /// It and the common paths below it are compiled once for each kind of CPU.
    #[inline(always)]
    fn access(&mut self, touch: &Touch) {
        let spread = Spread::of(touch, touch.lanes);
        match touch.segment {
            Segment::Private => return self.private(touch, &spread),
            Segment::Lds if spread.end <= self.group.lds.size => self.within_lds(touch, &spread),
            Segment::Lds => self.beyond_lds(touch),
            Segment::Global => self.global(touch, &spread),
        }
        if !matches!(touch.intent, Intent::Load | Intent::CoherentLoad) {
            self.stored(touch.lanes);
        }
    }

    #[inline(always)]
    fn global(&mut self, touch: &Touch, spread: &Spread) {
        let id = self.regions.find_for(self.pc, spread.start);
        let region = &self.regions[id];
        match region.using {
            Use::Other
                if (self.regions.unchecked_around(spread.start)).is_some_and(|unchecked| {
                    spread.end <= unchecked.end.min(region.addresses.end)
                }) => {}
            Use::Allocated { .. } if spread.end <= region.addresses.end => {
                if spread.start == region.addresses.start || spread.end == region.addresses.end {
                    self.at_edge(touch, spread, id);
                }
                self.within_allocation(touch, spread, id);
            }
            _ => self.across_regions(touch),
        }
        if self.role == Role::Runtime && self.context.checks.uninitialized {
            self.carry_unset(touch, spread);
        }
    }

    #[inline(always)]
    fn within_allocation(&mut self, touch: &Touch, spread: &Spread, id: RegionId) {
        let region = &mut self.regions[id];
        if self.context.checks.uninitialized && !region.written.is_complete() {
            let lanes = unset::access(&mut region.written, region.addresses.start, touch, spread);
            self.report_unset(touch, lanes);
        }
        if self.context.checks.races {
            self.race_in_global(touch, spread, id);
        }
    }

    #[inline(always)]
    fn within_lds(&mut self, touch: &Touch, spread: &Spread) {
        let written = &mut self.group.lds.written;
        if self.context.checks.uninitialized && !written.is_complete() {
            let lanes = unset::access(written, 0, touch, spread);
            self.report_unset(touch, lanes);
        }
        if self.context.checks.races && self.group.waves.len() > 1 {
            self.race_in_lds(touch, spread);
        }
    }

    fn site(&self) -> Site {
        Site { pc: self.pc, stack: self.group.waves[self.wave].stance.stack }
    }

    /// Reports those of a wave's lanes that have not had this defect yet. `problem` gets the first.
    #[cold]
    fn report(
        &mut self,
        (wave, lanes): (usize, u64),
        site: Site,
        repeat: Repeat,
        problem: impl FnOnce(&Self, usize) -> Problem,
    ) {
        let reported = self.group.waves[wave].reported.entry(repeat).or_default();
        let lanes = lanes & !std::mem::replace(reported, *reported | lanes);
        if lanes != 0 {
            let (lane, pcs) = (lanes.trailing_zeros() as usize, self.context.calls.pcs(site));
            let by = Party::new(&self.shared.work, (self.group.index, wave), lane, pcs);
            let problem = problem(self, lane);
            self.context.defects.push(Defect { by, lanes, problem });
        }
    }

    /// For the defects of one access alone, which the runtime's kernels are not blamed for.
    fn report_access(
        &mut self,
        (touch, lanes): (&Touch, u64),
        repeat: fn(Site) -> Repeat,
        problem: impl FnOnce(Access) -> Problem,
    ) {
        if lanes != 0 && self.role == Role::Checked {
            let site = self.site();
            self.report((self.wave, lanes), site, repeat(site), |_, lane| {
                problem(access_of(touch, lane))
            });
        }
    }
}

fn access_of(touch: &Touch, lane: usize) -> Access {
    let kind = Class::of(touch.intent).kind();
    Access { kind, segment: touch.segment, address: touch.address(lane), bytes: touch.bytes }
}
