//! Barriers, fences, calls and the end of a wave.

use std::sync::Arc;

use super::Scene;
use crate::group::{Repeat, Skipped};
use crate::{Problem, Role};

impl Scene<'_> {
    pub fn call(&mut self, returns_to: u64) {
        let stack = &mut self.group.waves[self.wave].stance.stack;
        *stack = self.context.calls.call(*stack, returns_to);
    }

    pub fn jump(&mut self, target: u64) {
        let stack = &mut self.group.waves[self.wave].stance.stack;
        *stack = self.context.calls.jump(*stack, target);
    }

    pub fn stores_done(&mut self) {
        self.group.waves[self.wave].stance.drained = self.context.now;
    }

    pub fn fence(&mut self) {
        self.shared.has_fenced = true;
        self.group.waves[self.wave].since = self.context.now;
        self.stores_done();
    }

    /// One wave of each group comes here, and tells the others at the group's own barrier.
    pub fn pass_grid_barrier(&mut self, opens: bool) {
        if opens {
            self.shared.grid_barrier = self.context.now;
        }
        let wave = &mut self.group.waves[self.wave];
        let known = Arc::make_mut(wave.stance.knowledge.get_or_insert_default());
        known.know_until(self.shared.grid_barrier);
        wave.since = self.context.now;
    }

    fn checks_barriers(&self) -> bool {
        self.context.checks.barriers && self.role == Role::Checked
    }

    #[inline]
    pub(super) fn stored(&mut self, lanes: u64) {
        if self.checks_barriers() {
            let (site, space) = (self.site(), self.shared.work.space);
            let is_merged = || self.context.program.is_merged(space, site.pc);
            let skipped = self.group.barriers.store(self.wave, site, lanes, is_merged);
            self.report_skipped(skipped);
        }
    }

    pub fn barrier(&mut self, lanes: u64) {
        if self.checks_barriers() {
            let site = self.site();
            let skipped = self.group.barriers.arrive(self.wave, site, lanes);
            self.report_skipped(skipped);
        }
        self.wait();
    }

    /// Returns whether the whole work-group has ended.
    pub fn end(&mut self) -> bool {
        self.group.waves[self.wave].has_ended = true;
        let was_last = self.group.waves.iter().all(|wave| wave.has_ended);
        if !was_last {
            self.wait();
        }
        was_last
    }

    fn wait(&mut self) {
        self.group.waves[self.wave].is_waiting = true;
        if self.group.waves.iter().all(|wave| wave.is_waiting) {
            let has_ended = |wave: usize| self.group.waves[wave].has_ended;
            let skipped = self.group.barriers.release(has_ended, &self.context.calls);
            self.report_skipped(skipped);
            self.group.pass_barrier(self.context.now);
        }
    }

    #[inline]
    fn report_skipped(&mut self, all: Vec<Skipped>) {
        for Skipped { barrier, wave, lanes } in all {
            self.report((wave, lanes), barrier, Repeat::Barrier(barrier), |_, _| {
                Problem::SkippedBarrier
            });
        }
    }
}
