//! What the checkers keep for one process, and for each of its running dispatches.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use wavebreak_gpu::{DmaCopy, Extent, QueueId, Segment, SpaceId};

use crate::calls::{Calls, Site};
use crate::group::Group;
use crate::memory::Regions;
use crate::race::{Class, History, Observation, Place, QueueClock, QueueOrder, RecordId, Time};
use crate::spread::Run;
use crate::{Access, Defect, Party, Problem, Program, Role, Work, polling};

pub struct Process {
    pub space: SpaceId,
    pub regions: Regions,
    pub history: History,
    pub order: QueueOrder,
    pub dispatches: Vec<Running>,
    pub spin_loops: SpinLoops,
}

/// A dispatch that has started and not ended.
pub struct Running {
    pub role: Role,
    /// The resident ones that have run, oldest first.
    #[expect(clippy::vec_box, reason = "they are large, and come and go all the time")]
    pub groups: Vec<Box<Group>>,
    pub shared: Shared,
}

/// What all the work-groups of a dispatch share.
pub struct Shared {
    pub work: Arc<Work>,
    pub clock: QueueClock,
    pub has_fenced: bool,
    /// When the barrier of the whole grid last opened.
    pub grid_barrier: Time,
    /// Everything up to here happened before the dispatch.
    pub floor: Mark,
    pub start: Mark,
    /// The index and the start of each of the groups.
    pub residents: Vec<(u64, Mark)>,
    /// Instructions whose lanes have run up to the very end of an allocation: that end, and how
    /// many lanes there were.
    pub edges: FxHashMap<Site, (u64, u32)>,
}

/// A time, and the first record after it.
#[derive(Clone, Copy)]
pub struct Mark {
    pub time: Time,
    pub record: RecordId,
}

/// Whether each load that has run is a spin loop's, for one version of the code.
#[derive(Default)]
pub struct SpinLoops {
    code_version: u32,
    by_pc: FxHashMap<u64, bool>,
    /// Some that are not, by a few bits of the PC.
    plain: [[u64; 16]; 16],
}

impl SpinLoops {
    pub fn note_version(&mut self, code_version: u32) {
        if std::mem::replace(&mut self.code_version, code_version) != code_version {
            *self = Self { code_version, ..Self::default() };
        }
    }

    #[inline(always)]
    pub fn has(&mut self, work: &Work, pc: u64) -> bool {
        *self.plain_place(pc) != pc && self.look_up(work, pc)
    }

    #[inline(always)]
    fn plain_place(&mut self, pc: u64) -> &mut u64 {
        &mut self.plain.as_flattened_mut()[usize::from((pc / 8) as u8)]
    }

    fn look_up(&mut self, work: &Work, pc: u64) -> bool {
        let examine = || work.dispatch.as_ref().is_some_and(|it| polling::is_in_spin_loop(it, pc));
        let spins = *self.by_pc.entry(pc).or_insert_with(examine);
        if !spins {
            *self.plain_place(pc) = pc;
        }
        spins
    }
}

impl Process {
    pub fn new(space: SpaceId) -> Self {
        Self {
            space,
            regions: Regions::default(),
            history: History::default(),
            order: QueueOrder::default(),
            dispatches: Vec::new(),
            spin_loops: SpinLoops::default(),
        }
    }

    /// False if the process has ended.
    pub fn catch_up(&mut self, program: &mut dyn Program) -> bool {
        self.regions.catch_up(self.space, program)
    }

    pub fn start(&mut self, work: Work, now: Time) -> Shared {
        if self.order.is_settled() {
            self.order.forget();
            self.history.clear();
        }
        let (clock, floor) = self.order.start(work.queue, now);
        let mark = |time| Mark { time, record: self.history.first_after(time) };
        Shared {
            work: Arc::new(work),
            clock,
            has_fenced: false,
            grid_barrier: 0,
            floor: mark(floor),
            start: mark(now),
            residents: Vec::new(),
            edges: FxHashMap::default(),
        }
    }

    #[inline]
    pub fn collect_garbage(&mut self) {
        if self.history.has_garbage() {
            self.history.collect_garbage();
            for Running { shared, .. } in &mut self.dispatches {
                let starts = shared.residents.iter_mut().map(|(_, start)| start);
                for mark in starts.chain([&mut shared.floor, &mut shared.start]) {
                    mark.record = self.history.first_after(mark.time);
                }
            }
        }
    }

    /// Remembers what the DMA engine read and wrote, and gives the first race of each.
    pub fn race_with_copy(
        &mut self,
        queue: QueueId,
        copy: &DmaCopy,
        calls: &Calls,
        now: &mut Time,
    ) -> Vec<Defect> {
        self.collect_garbage();
        let work = Work { space: self.space, queue, dispatch: None, is_runtimes: true };
        let shared = self.start(work, *now);
        let sides = copy.src.map(|src| (src, Class::Read)).into_iter();
        let sides = sides.chain([(copy.dst, Class::Write)]);
        let races = sides.filter_map(|side| self.copy_side(&shared, side, calls, now)).collect();
        self.order.finish(queue, &shared.clock, [shared.start.time, *now]);
        races
    }

    fn copy_side(
        &mut self,
        Shared { work, clock, floor, .. }: &Shared,
        (extent, class): (Extent, Class),
        calls: &Calls,
        now: &mut Time,
    ) -> Option<Defect> {
        let stance = &Default::default();
        let seen = Observation { work, clock, has_fenced: false, group: 0, barrier: 0, stance };
        let (mut id, mut first_race) = (None, None);
        for row in extent.rows() {
            for (region, part) in
                self.regions.allocated_parts(row..row.saturating_add(extent.row_bytes))
            {
                if first_race.is_none() {
                    let (part, history) = (part.clone(), &mut self.history);
                    first_race = history.conflict(part, class, &seen, floor.record, |_, _| false);
                }
                let id = *id.get_or_insert_with(|| {
                    *now += 1;
                    self.history.add(seen.record(0, class, 1, *now))
                });
                let run = Run { start: part.start, end: part.end, first_lane: 0, bytes: 0 };
                self.history.remember(&run, (|_: &mut _| id, class), floor.record, |_, earlier| {
                    if seen.disorder(earlier, class).is_none() {
                        Place::Instead
                    } else {
                        Place::Beside
                    }
                });
                self.regions[region].recency.note(class, *now);
            }
        }
        let conflict = first_race?;
        let address = conflict.addresses.start;
        let access = Access { kind: class.kind(), segment: Segment::Global, address, bytes: 1 };
        let by = Party::new(work, (0, 0), 0, Vec::new());
        let problem = Problem::race(access, &self.history, &conflict, calls);
        Some(Defect { by, lanes: 1, problem })
    }
}
