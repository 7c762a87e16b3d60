//! Checks an access against earlier ones, lets it synchronise, and remembers it.

use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use wavebreak_gpu::{Intent, Segment, Touch};
use wavebreak_lanes::ActiveLanes;

use super::{Scene, access_of};
use crate::Problem;
use crate::calls::Site;
use crate::group::{Lds, Repeat};
use crate::memory::RegionId;
use crate::race::{Class, Conflict, History, Observation, Place, Plane, Record, RecordId};
use crate::spread::{Shape, Spread};

/// A wave that reads more flags than this at once is taken to know everything before them.
const FLAGS_FOLLOWED: usize = 4;

/// The scene's present. It borrows only what no history is part of.
macro_rules! observation {
    ($scene:expr) => {
        Observation {
            work: &$scene.shared.work,
            clock: &$scene.shared.clock,
            has_fenced: $scene.shared.has_fenced,
            group: $scene.group.index,
            barrier: $scene.group.barrier,
            stance: &$scene.group.waves[$scene.wave].stance,
        }
    };
}

/// The history of an access's segment, and the first of its records that can race.
macro_rules! history {
    ($scene:expr, $touch:expr) => {
        match $touch.segment {
            Segment::Lds => (&mut $scene.group.lds.history, 1),
            _ => (&mut *$scene.history, $scene.shared.floor.record),
        }
    };
}

impl Scene<'_> {
    /// Also says whether the access learns what the last writer knew.
    #[inline(always)]
    fn classify(&mut self, touch: &Touch, spread: &Spread) -> (Class, bool) {
        let operand_is_zero =
            |lane| (0..touch.bytes as usize).all(|it| touch.stored_byte(lane, it) == 0);
        let class = match touch.intent {
            Intent::Load | Intent::CoherentLoad
                if !touch.is_scalar && self.spin_loops.has(&self.shared.work, self.pc) =>
            {
                Class::Poll
            }
            // Unoptimised code marks each load of a volatile array, which optimised code does not.
            Intent::CoherentLoad
                if touch.segment == Segment::Lds && spread.shape != Shape::Uniform =>
            {
                Class::Read
            }
            // Optimised code has an atomic load in its place.
            Intent::Update { returns: true } if ActiveLanes(spread.lanes).all(operand_is_zero) => {
                Class::Poll
            }
            intent => Class::of(intent),
        };
        let acquires = match class {
            Class::Read | Class::Write | Class::Echo => false,
            Class::Update => touch.intent == Intent::Update { returns: true },
            Class::Exchange | Class::CompareAndSwap | Class::Poll => true,
        };
        (class, acquires)
    }

    #[inline(always)]
    pub(super) fn race_in_global(&mut self, touch: &Touch, spread: &Spread, region: RegionId) {
        let (mut class, acquires) = self.classify(touch, spread);
        if self.regions[region].recency.has_rival_after(class, self.shared.floor.time) {
            class = self.check(touch, spread, class);
        }
        if acquires {
            self.acquire(touch, spread, class);
        }
        if class == Class::Poll {
            return;
        }
        let mut id = (class != Class::Read).then(|| self.record(touch, class, acquires));
        let (since, now) = (self.group.waves[self.wave].since, &mut self.context.now);

        let (seen, shared, waves) = (observation!(self), &*self.shared, &self.group.waves);
        let finished = shared.start.record..shared.residents.first().map_or(0, |(_, it)| it.record);
        let can_go_on = |earlier: &Record| match seen.is_same_work(earlier) {
            true if earlier.group == seen.group => {
                !waves[usize::from(earlier.stance.wave)].is_waiting
            }
            true => shared.residents.iter().any(|(group, _)| *group == earlier.group),
            false => true,
        };
        // A second reader matters only if the first may yet write. The latest atomic always does.
        let if_done = if class == Class::Read { Place::Nowhere } else { Place::Beside };
        let place = |id, earlier: &Record| match () {
            () if finished.contains(&id) => if_done,
            () if class == Class::Read && seen.is_own(earlier) && earlier.time > since => {
                Place::Nowhere
            }
            () if seen.disorder(earlier, Class::Poll).is_none() => Place::Instead,
            () if can_go_on(earlier) => Place::Beside,
            () => if_done,
        };
        spread.for_each_run(
            touch.offsets,
            #[inline(always)]
            |run| {
                let id = |history: &mut History| {
                    *id.get_or_insert_with(|| {
                        history.record(&seen, (self.pc, class, touch.bytes), since, now)
                    })
                };
                self.history.remember(&run, (id, class), shared.floor.record, place);
            },
        );
        self.regions[region].recency.note(class, self.context.now);
    }

    #[inline(always)]
    pub(super) fn race_in_lds(&mut self, touch: &Touch, spread: &Spread) {
        let (class, acquires) = self.classify(touch, spread);
        let planes = if acquires { Class::Write } else { class }.rival_planes();
        if self.group.lds.comes_near(self.wave, spread, class, planes) {
            return self.race_near_in_lds(touch, spread, class, acquires);
        }
        if class != Class::Poll {
            self.context.now += 1;
            let wave = &self.group.waves[self.wave];
            let (lanes, times) = ((spread, touch.offsets), (wave.since, self.context.now));
            if self.group.lds.log(lanes, (self.pc, class), &wave.stance, times) {
                self.group.lds.write_out_log(&observation!(self));
            }
        }
    }

    #[inline(never)]
    fn race_near_in_lds(&mut self, touch: &Touch, spread: &Spread, class: Class, acquires: bool) {
        self.group.lds.write_out_log(&observation!(self));
        let class = self.check(touch, spread, class);
        if acquires {
            self.acquire(touch, spread, class);
        }
        if class != Class::Poll {
            let (id, seen) = (self.record(touch, class, acquires), observation!(self));
            spread.for_each_run(touch.offsets, |run| {
                let place = |_, earlier: &Record| Lds::place(&seen, earlier);
                self.group.lds.history.remember(&run, (|_: &mut _| id, class), 1, place);
            });
        }
    }

    #[inline]
    fn record(&mut self, touch: &Touch, class: Class, acquires: bool) -> RecordId {
        let ((history, _), now) = (history!(self, touch), &mut self.context.now);
        let since = self.group.waves[self.wave].since;
        let id = history.record(&observation!(self), (self.pc, class, touch.bytes), since, now);
        if acquires {
            // What the wave does next is not part of what this atomic passes on.
            (history[id].has_acquired, self.group.waves[self.wave].since) = (true, *now);
        }
        id
    }

    /// Reports the access's races, and gives the class under which to remember it.
    #[inline]
    fn check(&mut self, touch: &Touch, spread: &Spread, class: Class) -> Class {
        let ((history, floor), seen) = (history!(self, touch), observation!(self));
        let mut has_conflict = false;
        spread.for_each_run(touch.offsets, |run| {
            has_conflict = has_conflict
                || history.conflict(run.addresses(), class, &seen, floor, |_, _| false).is_some();
        });
        if has_conflict { self.check_each_lane(touch, spread, class) } else { class }
    }

    #[cold]
    fn check_each_lane(&mut self, touch: &Touch, spread: &Spread, class: Class) -> Class {
        let ((history, floor), seen) = (history!(self, touch), observation!(self));
        let stored =
            |lane| (0..touch.bytes as usize).map(move |byte| touch.stored_byte(lane, byte));
        let is_twin = |lane: usize, other: usize| {
            touch.address(lane) == touch.address(other)
                && (class != Class::Write || stored(lane).eq(stored(other)))
        };
        let (mut races, mut has_echo) = (Vec::<(usize, Conflict)>::new(), false);
        let mut last: Option<(usize, Option<Conflict>)> = None;
        for lane in ActiveLanes(spread.lanes) {
            let conflict = match last.take() {
                Some((before, conflict)) if is_twin(lane, before) => conflict,
                _ => {
                    let (conflict, is_echo) =
                        lane_conflict(history, floor, &seen, touch, lane, class);
                    has_echo |= is_echo;
                    conflict
                }
            };
            races.extend(conflict.clone().map(|conflict| (lane, conflict)));
            last = Some((lane, conflict));
        }
        let class = if has_echo && races.is_empty() { Class::Echo } else { class };
        self.report_races(touch, races);
        class
    }

    fn report_races(&mut self, touch: &Touch, mut races: Vec<(usize, Conflict)>) {
        fn history<'a>(scene: &'a Scene, touch: &Touch) -> &'a History {
            if touch.segment == Segment::Lds { &scene.group.lds.history } else { scene.history }
        }
        let site_of = |scene: &Self, conflict: &Conflict| {
            let record = &history(scene, touch)[conflict.record];
            Site { pc: record.pc, stack: record.stance.stack }
        };
        while let Some((_, first)) = races.first() {
            let (site, other) = (self.site(), site_of(self, first));
            let alike: Vec<_> =
                races.extract_if(.., |(_, it)| site_of(self, it) == other).collect();
            let lanes = alike.iter().fold(0, |lanes, (lane, _)| lanes | 1 << lane);
            self.report((self.wave, lanes), site, Repeat::Race(site, other), |scene, lane| {
                let (_, conflict) = &alike[alike.partition_point(|(it, _)| *it < lane)];
                let (history, calls) = (history(scene, touch), &scene.context.calls);
                Problem::race(access_of(touch, lane), history, conflict, calls)
            });
        }
    }

    /// Takes in what the writers of the access's bytes had done and learnt.
    #[inline(never)]
    fn acquire(&mut self, touch: &Touch, spread: &Spread, class: Class) {
        let ((history, floor), seen) = (history!(self, touch), observation!(self));
        let mut releases = Vec::new();
        spread.for_each_run(touch.offsets, |run| {
            history.visit(run.addresses(), Plane::WRITES, floor, |record, found| {
                if !seen.is_own(record) && !releases.contains(&found.record) {
                    releases.push(found.record);
                }
                ControlFlow::<()>::Continue(())
            });
        });
        if releases.is_empty() {
            return;
        }
        let (wave, is_lds) = (&mut self.group.waves[self.wave], touch.segment == Segment::Lds);
        let mut knowledge = wave.stance.knowledge.as_deref().cloned().unwrap_or_default();
        knowledge.has_waited |= class != Class::Update;
        for &id in &releases {
            let release = &mut history[id];
            release.is_flag = true;
            if !Arc::ptr_eq(&release.work, &self.shared.work) {
                self.shared.clock.advance(release.work.queue, release.last);
            } else if releases.len() > FLAGS_FOLLOWED && !is_lds {
                knowledge.know_until(release.last);
            } else {
                knowledge.acquire(release, self.group.index, is_lds);
            }
        }
        if wave.stance.knowledge.as_deref() != Some(&knowledge) {
            (wave.stance.knowledge, wave.since) = (Some(Arc::new(knowledge)), self.context.now);
        }
    }
}

/// Also says whether the lane stores just what a concurrent store has left there. Such a store
/// changes nothing for a reader either.
fn lane_conflict(
    history: &mut History,
    floor: RecordId,
    seen: &Observation,
    touch: &Touch,
    lane: usize,
    class: Class,
) -> (Option<Conflict>, bool) {
    let (start, mut is_echo) = (touch.address(lane), false);
    let is_already_there = |addresses: &Range<u64>| {
        let mut held = [0; 16];
        let held = &mut held[..(addresses.end - addresses.start) as usize];
        let is_read = match (touch.segment, &seen.work.dispatch) {
            (Segment::Lds, _) => (touch.lds.get(addresses.start as usize..addresses.end as usize))
                .map(|bytes| held.copy_from_slice(bytes))
                .is_some(),
            (_, dispatch) => dispatch
                .as_ref()
                .is_some_and(|it| it.launch.space.read(addresses.start, held).is_ok()),
        };
        let stored = (addresses.start - start..).map(|byte| touch.stored_byte(lane, byte as usize));
        is_read && stored.take(held.len()).eq(held.iter().copied())
    };
    let addresses = start..start + u64::from(touch.bytes);
    let conflict = history.conflict(addresses, class, seen, floor, |earlier, addresses| {
        match (class, earlier.class) {
            (Class::Write, Class::Write | Class::Echo) => {
                is_echo = is_already_there(addresses);
                is_echo
            }
            (Class::Write, Class::Read) => is_echo,
            _ => false,
        }
    });
    (conflict, is_echo)
}
