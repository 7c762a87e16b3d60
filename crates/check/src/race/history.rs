//! The accesses that some memory has had.

use std::ops::{ControlFlow, Range};

use super::shadow::{MAX_RECORDS, Shadow};
use super::{Class, Observation, Plane, Record, RecordId, Time};
use crate::Disorder;
use crate::spread::Run;

const RECENT: usize = 64;
/// Records are collected when there are this many more, and one more for every so many cells.
const LEAST_GARBAGE: usize = 1 << 14;
const CELLS_PER_GARBAGE: usize = 32;
/// More than a wave can make in one turn.
const SPARE_RECORDS: usize = 1 << 20;

/// Where a read or an atomic goes, given the one that is there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Instead,
    Beside,
    /// Whatever would race with this access would race with that one too.
    Nowhere,
}

#[derive(Clone)]
pub struct Conflict {
    pub record: RecordId,
    pub lane: usize,
    pub addresses: Range<u64>,
    pub disorder: Disorder,
}

pub struct History {
    shadow: Shadow,
    records: Vec<Record>,
    /// What an instruction's record may be, by a few bits of its PC.
    recent: [RecordId; RECENT],
    survivors: usize,
}

impl Default for History {
    fn default() -> Self {
        Self { shadow: Shadow::default(), records: Vec::new(), recent: [0; RECENT], survivors: 0 }
    }
}

impl std::ops::Index<RecordId> for History {
    type Output = Record;

    fn index(&self, id: RecordId) -> &Record {
        &self.records[id as usize - 1]
    }
}

impl std::ops::IndexMut<RecordId> for History {
    fn index_mut(&mut self, id: RecordId) -> &mut Record {
        &mut self.records[id as usize - 1]
    }
}

impl History {
    pub fn clear(&mut self) {
        if !self.records.is_empty() {
            self.shadow.clear();
            self.records.clear();
            self.survivors = 0;
        }
    }

    pub fn next_id(&self) -> RecordId {
        self.records.len() as RecordId + 1
    }

    /// The first record that is later than a time.
    pub fn first_after(&self, time: Time) -> RecordId {
        self.records.partition_point(|record| record.time <= time) as RecordId + 1
    }

    pub fn add(&mut self, record: Record) -> RecordId {
        self.records.push(record);
        self.records.len() as RecordId
    }

    /// The record for an access, which is the instruction's last one if that is later than `since`.
    #[inline(always)]
    pub fn record(
        &mut self,
        seen: &Observation,
        (pc, class, bytes): (u64, Class, u32),
        since: Time,
        now: &mut Time,
    ) -> RecordId {
        let place = (pc / 4) as usize % RECENT;
        if let Some(record) = self.records.get_mut((self.recent[place] as usize).wrapping_sub(1))
            && record.time > since
            && (record.pc, record.class, record.stance.stack) == (pc, class, seen.stance.stack)
            && seen.is_own(record)
        {
            (record.last, record.stance.drained) = (*now, seen.stance.drained);
        } else {
            *now += 1;
            self.recent[place] = self.add(seen.record(pc, class, bytes, *now));
        }
        self.recent[place]
    }

    /// Visits each stretch of bytes that a record from `floor` on has in one of the planes.
    #[inline]
    pub fn visit<T>(
        &mut self,
        mut addresses: Range<u64>,
        planes: &[Plane],
        floor: RecordId,
        mut visit: impl FnMut(&Record, Conflict) -> ControlFlow<T>,
    ) -> Option<T> {
        while let Some(whole) = self.shadow.next_piece(&mut addresses) {
            for &plane in planes.iter().filter(|&&plane| self.shadow.newest(&whole, plane) >= floor)
            {
                let mut piece = whole.clone();
                while !piece.addresses.is_empty() {
                    let (stamp, end) = self.shadow.stretch(&piece, plane);
                    let start = std::mem::replace(&mut piece.addresses.start, end);
                    if stamp.record() >= floor {
                        let record = &self[stamp.record()];
                        let found = Conflict {
                            record: stamp.record(),
                            lane: stamp.lane(start, record.bytes),
                            addresses: start..end,
                            disorder: Disorder::Waves,
                        };
                        if let ControlFlow::Break(result) = visit(record, found) {
                            return Some(result);
                        }
                    }
                }
            }
        }
        None
    }

    /// The first access that races with one of this class, and that is not excused.
    #[inline]
    pub fn conflict(
        &mut self,
        addresses: Range<u64>,
        class: Class,
        seen: &Observation,
        floor: RecordId,
        mut is_excused: impl FnMut(&Record, &Range<u64>) -> bool,
    ) -> Option<Conflict> {
        self.visit(addresses, class.rival_planes(), floor, |record, found| {
            let disorder =
                class.conflicts_with(record.class).then(|| seen.disorder(record, class)).flatten();
            match disorder.filter(|_| !is_excused(record, &found.addresses)) {
                Some(disorder) => ControlFlow::Break(Conflict { disorder, ..found }),
                None => ControlFlow::Continue(()),
            }
        })
    }

    /// `place` is asked about the records from `floor` on. `id` is called for each stretch that is
    /// stamped, as many reads need no record at all.
    #[inline(always)]
    pub fn remember(
        &mut self,
        run: &Run,
        (mut id, class): (impl FnMut(&mut Self) -> RecordId, Class),
        floor: RecordId,
        mut place: impl FnMut(RecordId, &Record) -> Place,
    ) {
        let ((first, second), mut addresses) = (class.planes(), run.addresses());
        while let Some(mut piece) = self.shadow.next_piece(&mut addresses) {
            if first == second || self.shadow.newest(&piece, first) < floor {
                let id = id(self);
                self.shadow.stamp(&piece, first, run, id, floor);
                continue;
            }
            let end = piece.addresses.end;
            while piece.addresses.start < end {
                let (old, stretch_end) = self.shadow.stretch(&piece, first);
                piece.addresses.end = stretch_end;
                let place = match old.record() {
                    old if old < floor => Place::Instead,
                    old => place(old, &self.records[old as usize - 1]),
                };
                if place != Place::Nowhere {
                    let plane = if place == Place::Instead { first } else { second };
                    let id = id(self);
                    self.shadow.stamp(&piece, plane, run, id, floor);
                }
                piece.addresses = stretch_end..end;
            }
        }
    }

    #[inline]
    pub fn has_garbage(&self) -> bool {
        let allowed = self.survivors + LEAST_GARBAGE + self.shadow.cells() / CELLS_PER_GARBAGE;
        self.records.len() > allowed.min(MAX_RECORDS - SPARE_RECORDS)
    }

    /// Drops the records that no byte names, and so changes the numbers of the rest.
    pub fn collect_garbage(&mut self) {
        let mut numbers = vec![0; self.records.len() + 1];
        self.shadow.renumber(|id| {
            numbers[id as usize] = RecordId::from(id != 0);
            id
        });
        let mut is_named = numbers[1..].iter();
        self.records.retain(|_| is_named.next() == Some(&1));
        let mut count = 0;
        for number in &mut numbers {
            count += *number;
            *number = count;
        }
        self.shadow.renumber(|id| numbers[id as usize]);
        self.survivors = self.records.len();
        if self.survivors > MAX_RECORDS - 2 * SPARE_RECORDS {
            self.clear();
        }
    }
}
