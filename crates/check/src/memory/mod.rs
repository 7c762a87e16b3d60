//! What each address of a process is used for, and which bytes have been written.

mod written;

use std::collections::BTreeMap;
use std::ops::Range;

use wavebreak_gpu::{DmaCopy, SpaceId};

pub use self::written::Written;
use crate::race::Recency;
use crate::{Change, Program, Use};

const HINTS: usize = 64;
const UNCHECKED_KEPT: usize = 16;

/// A stretch of addresses with one use.
pub struct Region {
    pub addresses: Range<u64>,
    pub using: Use,
    /// By offset.
    pub written: Written,
    pub recency: Recency,
}

impl Region {
    fn new(addresses: Range<u64>, using: Use) -> Self {
        let size = addresses.end - addresses.start;
        let is_unset = using == Use::Allocated { is_set: false };
        let written = if is_unset { Written::nothing(size) } else { Written::everything(size) };
        Self { addresses, using, written, recency: Recency::default() }
    }

    pub fn is_allocated(&self) -> bool {
        matches!(self.using, Use::Allocated { .. })
    }

    pub fn offsets(&self, addresses: Range<u64>) -> Range<u64> {
        addresses.start - self.addresses.start..addresses.end - self.addresses.start
    }
}

/// Names a region until the next change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegionId(usize);

/// Its regions cover every address but the last.
pub struct Regions {
    regions: Vec<Region>,
    vacant: Vec<RegionId>,
    by_start: BTreeMap<u64, RegionId>,
    /// The region that an instruction touched last time, by a few bits of its PC.
    hints: [RegionId; HINTS],
    may_have_unset: bool,
    /// Stretches of [`Use::Other`] that are known not to be gaps, the latest last.
    unchecked: Vec<Range<u64>>,
}

impl Default for Regions {
    fn default() -> Self {
        Self {
            regions: vec![Region::new(0..u64::MAX, Use::Other)],
            vacant: Vec::new(),
            by_start: BTreeMap::from([(0, RegionId(0))]),
            hints: [RegionId(0); HINTS],
            may_have_unset: false,
            unchecked: Vec::new(),
        }
    }
}

impl std::ops::Index<RegionId> for Regions {
    type Output = Region;

    fn index(&self, id: RegionId) -> &Region {
        &self.regions[id.0]
    }
}

impl std::ops::IndexMut<RegionId> for Regions {
    fn index_mut(&mut self, id: RegionId) -> &mut Region {
        &mut self.regions[id.0]
    }
}

impl Regions {
    pub fn find(&self, address: u64) -> RegionId {
        self.by_start.range(..=address).next_back().map_or(RegionId(0), |(_, &id)| id)
    }

    #[inline]
    pub fn find_for(&mut self, pc: u64, address: u64) -> RegionId {
        let place = (pc / 4) as usize % HINTS;
        if !self[self.hints[place]].addresses.contains(&address) {
            self.hints[place] = self.find(address);
        }
        self.hints[place]
    }

    #[inline]
    pub fn unchecked_around(&self, address: u64) -> Option<&Range<u64>> {
        self.unchecked.iter().rev().find(|unchecked| unchecked.contains(&address))
    }

    pub fn note_unchecked(&mut self, addresses: Range<u64>) {
        if self.unchecked.len() == UNCHECKED_KEPT {
            self.unchecked.remove(0);
        }
        self.unchecked.push(addresses);
    }

    /// False if the process has ended.
    pub fn catch_up(&mut self, space: SpaceId, program: &mut dyn Program) -> bool {
        let changes = program.changes(space);
        changes.map(|changes| changes.into_iter().for_each(|change| self.apply(change))).is_some()
    }

    fn apply(&mut self, Change { mut addresses, now }: Change) {
        if addresses.is_empty() {
            return;
        }
        self.unchecked.clear();
        let first = self[self.find(addresses.start)].addresses.start;
        let overlapped: Vec<_> =
            self.by_start.extract_if(first..addresses.end, |_, _| true).collect();
        for (_, id) in overlapped {
            let old = std::mem::replace(&mut self[id], Region::new(0..0, Use::Other));
            self.vacant.push(id);
            // What is left of an allocation has no known bounds.
            let using = if old.is_allocated() { Use::Other } else { old.using };
            for rest in [old.addresses.start..addresses.start, addresses.end..old.addresses.end] {
                if !rest.is_empty() {
                    self.insert(Region::new(rest, using));
                }
            }
        }
        if now == Use::Other {
            // Otherwise every allocation that there ever was would leave a region behind.
            for neighbour in [addresses.start.checked_sub(1), Some(addresses.end)] {
                let id = neighbour.map(|address| self.find(address));
                if let Some(id) = id.filter(|&id| self[id].using == Use::Other)
                    && (self[id].addresses.end == addresses.start
                        || self[id].addresses.start == addresses.end)
                {
                    let Range { start, end } = std::mem::take(&mut self[id].addresses);
                    self.by_start.remove(&start);
                    self.vacant.push(id);
                    addresses = addresses.start.min(start)..addresses.end.max(end);
                }
            }
        }
        self.may_have_unset |= now == Use::Allocated { is_set: false };
        self.insert(Region::new(addresses, now));
    }

    fn insert(&mut self, region: Region) {
        let id = self.vacant.pop().unwrap_or(RegionId(self.regions.len()));
        self.by_start.insert(region.addresses.start, id);
        match self.regions.get_mut(id.0) {
            Some(place) => *place = region,
            None => self.regions.push(region),
        }
    }

    /// For when something has run that might have written anywhere.
    pub fn assume_all_written(&mut self) {
        if std::mem::take(&mut self.may_have_unset) {
            self.regions.iter_mut().for_each(|region| region.written.set_all());
        }
    }

    /// The parts of a range that lie in allocations.
    pub fn allocated_parts(&self, addresses: Range<u64>) -> Vec<(RegionId, Range<u64>)> {
        let first = self[self.find(addresses.start)].addresses.start;
        let ids = self.by_start.range(first..addresses.end.max(first)).map(|(_, &id)| id);
        let part = |id: RegionId| {
            let Range { start, end } = self[id].addresses;
            (id, start.max(addresses.start)..end.min(addresses.end))
        };
        ids.filter(|&id| self[id].is_allocated()).map(part).collect()
    }

    /// Makes each byte of the destination as set as its source.
    pub fn follow(&mut self, copy: &DmaCopy) {
        let bytes = copy.dst.row_bytes;
        let mut sources = copy.src.map(|src| src.rows());
        for to in copy.dst.rows() {
            let from = sources.as_mut().and_then(Iterator::next);
            let unset = from.map(|from| self.unset_runs(from..from.saturating_add(bytes)));
            for (id, part) in self.allocated_parts(to..to.saturating_add(bytes)) {
                let offsets = self[id].offsets(part);
                self[id].written.set(offsets);
            }
            for run in unset.into_iter().flatten() {
                self.unset(to + run.start..to + run.end);
            }
        }
    }

    /// As distances from the start of `addresses`.
    pub fn unset_runs(&self, addresses: Range<u64>) -> Vec<Range<u64>> {
        let mut runs = Vec::new();
        for (id, part) in self.allocated_parts(addresses.clone()) {
            let region = &self[id];
            let shift = |offset: u64| offset + region.addresses.start - addresses.start;
            let unset = region.written.unset_runs(region.offsets(part));
            runs.extend(unset.map(|run| shift(run.start)..shift(run.end)));
        }
        runs
    }

    pub fn unset(&mut self, addresses: Range<u64>) {
        for (id, part) in self.allocated_parts(addresses) {
            // The host may store to the others at any time.
            if self[id].using == (Use::Allocated { is_set: false }) {
                let offsets = self[id].offsets(part);
                self[id].written.unset(offsets);
                self.may_have_unset = true;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changes_paint_over_each_other() {
        const SIZE: u64 = 64;
        let mut random = fastrand::Rng::with_seed(6);
        let (mut regions, mut expected) = (Regions::default(), [Use::Other; SIZE as usize]);
        for _ in 0..2000 {
            let start = random.u64(..SIZE);
            let addresses = start..random.u64(start..=SIZE);
            let now = if random.bool() { Use::Freed } else { Use::Other };
            expected[addresses.start as usize..addresses.end as usize].fill(now);
            regions.apply(Change { addresses, now });
            for address in 0..SIZE {
                let id = regions.find_for(address, address);
                assert!(regions[id].addresses.contains(&address));
                assert_eq!(regions[id].using, expected[address as usize]);
            }
        }
        regions.apply(Change { addresses: 0..SIZE, now: Use::Other });
        assert_eq!(regions.by_start.len(), 1);
    }
}
