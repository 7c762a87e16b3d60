//! The blocks of memory that a process has asked its runtime for.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::ops::Range;

use wavebreak_kfd::memory::PAGE_SIZE;

use super::Stack;

/// How many allocations are remembered once their addresses may be used again.
const FREED_LIMIT: usize = 4096;
/// How many freed blocks are kept from being used again, and how many addresses they may take up.
const QUARANTINE_BLOCKS: usize = 8192;
const QUARANTINE_BYTES: u64 = 256 << 30;

/// Memory as the program, or its runtime, asked for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Allocation {
    /// How many the process had made before it.
    pub serial: u64,
    pub address: u64,
    pub size: u64,
    /// How many bytes the probe has added behind it.
    pub gap: u64,
    /// Whether it is the host's own memory, which the program has made known to the GPU.
    pub is_registered: bool,
    pub allocated_by: Stack,
    pub freed_by: Option<Stack>,
}

impl Allocation {
    pub fn range(&self) -> Range<u64> {
        self.address..self.address.saturating_add(self.size)
    }

    /// How far outside the allocation `address` lies: zero inside, and one for the bytes next to it.
    pub fn distance(&self, address: u64) -> u64 {
        distance(&self.range(), address)
    }

    /// The whole pages that it has to itself, gap included.
    pub(crate) fn footprint(&self) -> Range<u64> {
        let end = self.range().end.saturating_add(self.gap).saturating_add(PAGE_SIZE - 1);
        self.address / PAGE_SIZE * PAGE_SIZE..end / PAGE_SIZE * PAGE_SIZE
    }

    /// What it takes up only because it is guarded.
    fn overhead(&self) -> u64 {
        self.gap.saturating_add(if self.freed_by.is_some() { self.size } else { 0 })
    }
}

pub(super) fn distance(range: &Range<u64>, address: u64) -> u64 {
    range.start.saturating_sub(address).max(address.saturating_add(1).saturating_sub(range.end))
}

#[derive(Default)]
pub struct Allocations {
    made: u64,
    /// Those with a lower serial were made before the checkers began.
    checked_from: u64,
    /// The addresses whose use has changed since they were last taken, while anyone cares.
    changed: Option<BTreeMap<u64, u64>>,
    /// Those that are live or in quarantine, by address.
    held: BTreeMap<u64, Allocation>,
    overhead: u64,
    /// The oldest first, with the bytes that each takes up.
    quarantine: VecDeque<(u64, u64)>,
    quarantined_bytes: u64,
    /// The latest first.
    freed: VecDeque<Allocation>,
    /// The GPU's addresses for each registered address of the host's.
    registered: HashMap<u64, Vec<u64>>,
    /// The addresses of those that another process may write.
    exported: HashSet<u64>,
}

impl Allocations {
    /// Makes every allocation a change, for checkers that start now.
    pub(super) fn follow_changes(&mut self) {
        let all = self.held.values().map(|held| (held.address, held.range().end));
        (self.checked_from, self.changed) = (self.made, Some(all.collect()));
    }

    pub(super) fn is_checked_from_birth(&self, allocation: &Allocation) -> bool {
        self.changed.is_some() && allocation.serial >= self.checked_from
    }

    pub(super) fn is_exported(&self, allocation: &Allocation) -> bool {
        self.exported.contains(&allocation.address)
    }

    pub(crate) fn note_export(&mut self, block: Range<u64>) {
        for range in Vec::from_iter(self.held.range(block).map(|(_, held)| held.range())) {
            if self.exported.insert(range.start) {
                self.note_change(range);
            }
        }
    }

    /// Each range that has changed, with the allocation that now starts there.
    pub(super) fn take_changes(&mut self) -> Vec<(Range<u64>, Option<Allocation>)> {
        let changed = self.changed.as_mut().map(std::mem::take).unwrap_or_default();
        changed.into_iter().map(|(start, end)| (start..end, self.get(start).cloned())).collect()
    }

    fn note_change(&mut self, Range { start, end }: Range<u64>) {
        if let Some(changed) = &mut self.changed {
            changed.entry(start).and_modify(|known| *known = end.max(*known)).or_insert(end);
        }
    }

    /// How many bytes the gaps and the quarantine take up.
    pub fn overhead(&self) -> u64 {
        self.overhead
    }

    pub fn get(&self, address: u64) -> Option<&Allocation> {
        self.held.get(&address)
    }

    /// The last one that starts at or below an address, and the next.
    pub fn neighbours(&self, address: u64) -> [Option<&Allocation>; 2] {
        let above = self.held.range(address.saturating_add(1)..).next();
        [self.held.range(..=address).next_back(), above].map(|entry| Some(entry?.1))
    }

    /// The live allocations, and the freed ones that hold `address`, the nearest first.
    pub fn around(&self, address: u64) -> Vec<Allocation> {
        let matters = |it: &&Allocation| it.freed_by.is_none() || it.distance(address) == 0;
        let mut all: Vec<_> =
            self.held.values().chain(&self.freed).filter(matters).cloned().collect();
        all.sort_by_key(|allocation| allocation.distance(address));
        all
    }

    /// The runtime has started afresh, and whatever it had allocated is gone.
    pub(super) fn clear(&mut self) {
        std::mem::take(&mut self.held).values().for_each(|gone| self.note_change(gone.range()));
        let (made, checked_from, changed) = (self.made, self.checked_from, self.changed.take());
        *self = Self { made, checked_from, changed, ..Self::default() };
    }

    pub(super) fn allocate(&mut self, address: u64, size: u64, gap: u64, stack: Stack) {
        let (serial, is_registered, freed_by) = (self.made, false, None);
        self.made += 1;
        let allocated_by = stack;
        self.hold(Allocation { serial, address, size, gap, is_registered, allocated_by, freed_by });
    }

    pub(super) fn register(&mut self, address: u64, size: u64, host: u64, stack: Stack) {
        // Memory that the GPU could already reach may keep its address.
        if self.neighbours(address)[0].is_none_or(|known| known.distance(address) > 0) {
            self.allocate(address, size, 0, stack);
            self.held.entry(address).and_modify(|new| new.is_registered = true);
            self.registered.entry(host).or_default().push(address);
        }
    }

    /// Nothing tells which of several registrations at one address is meant, so all are dropped.
    pub(super) fn unregister(&mut self, host: u64, stack: &Stack) {
        for address in self.registered.remove(&host).unwrap_or_default() {
            self.free(address, stack.clone());
        }
    }

    pub(super) fn free(&mut self, address: u64, stack: Stack) {
        if let Some(mut allocation) = self.take(address) {
            allocation.freed_by.get_or_insert(stack);
            self.freed.push_front(allocation);
            self.freed.truncate(FREED_LIMIT);
        }
    }

    /// The program has freed it, but the runtime has not been told.
    pub(super) fn retire(&mut self, address: u64, stack: Stack) {
        if let Some(live) = self.get(address).filter(|known| known.freed_by.is_none()) {
            let retired = Allocation { freed_by: Some(stack), ..live.clone() };
            self.quarantine.push_back((address, retired.overhead()));
            self.quarantined_bytes = self.quarantined_bytes.wrapping_add(retired.overhead());
            self.hold(retired);
        }
    }

    /// The address of a block for which the quarantine has no more room.
    pub(crate) fn release(&mut self) -> Option<u64> {
        if self.quarantine.len() <= QUARANTINE_BLOCKS && self.quarantined_bytes <= QUARANTINE_BYTES
        {
            return None;
        }
        let (address, bytes) = self.quarantine.pop_front()?;
        self.quarantined_bytes = self.quarantined_bytes.wrapping_sub(bytes);
        self.free(address, Stack::default());
        Some(address)
    }

    fn hold(&mut self, allocation: Allocation) {
        self.take(allocation.address);
        self.note_change(allocation.range());
        self.overhead = self.overhead.wrapping_add(allocation.overhead());
        self.held.insert(allocation.address, allocation);
    }

    fn take(&mut self, address: u64) -> Option<Allocation> {
        let allocation = self.held.remove(&address)?;
        self.exported.remove(&address);
        self.note_change(allocation.range());
        self.overhead = self.overhead.wrapping_sub(allocation.overhead());
        Some(allocation)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_allocation_is_measured_from_its_edges() {
        let mut all = Allocations::default();
        for (address, size, is_freed) in
            [(1000, 500, false), (1600, 10, true), (2000, 8, true), (2000, 4, false)]
        {
            all.allocate(address, size, 0, Stack::default());
            if is_freed {
                all.free(address, Stack::default());
            }
        }
        let expected = [(0, 500), (1599, 500), (1609, 10), (1749, 500), (1750, 4), (2003, 4)];
        for (address, size) in expected.into_iter().chain([(2004, 8), (u64::MAX, 4)]) {
            assert_eq!(all.around(address)[0].size, size, "at {address}");
        }
    }

    #[test]
    fn the_quarantine_lets_the_oldest_go_when_it_is_full() {
        let (mut all, mut released) = (Allocations::default(), Vec::new());
        let mut retire = |all: &mut Allocations, address, size| {
            all.allocate(address, size, 8, Stack::default());
            all.retire(address, [address].into());
            released.extend(std::iter::from_fn(|| all.release()));
        };
        (0..QUARANTINE_BLOCKS as u64 + 2).for_each(|block| retire(&mut all, block * 16, 8));
        assert_eq!(all.overhead(), 16 * QUARANTINE_BLOCKS as u64);
        assert_eq!(all.around(17)[0].freed_by, Some([16].into()));
        retire(&mut all, 1 << 40, QUARANTINE_BYTES - 24);
        assert_eq!(all.overhead(), QUARANTINE_BYTES);
        assert!(released.into_iter().eq((0..=QUARANTINE_BLOCKS as u64).map(|block| block * 16)));
    }
}
