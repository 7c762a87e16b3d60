//! What the probe has reported: a process's allocations, where its packets came from, and its waits.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

use wavebreak_probe::{Kind, Record, name_hash};

use super::enqueues::Enqueues;
use super::waits::Waits;

/// How many freed allocations are remembered.
const FREED_LIMIT: usize = 4096;
/// How many packets of a queue are remembered: as many as fit in HIP's largest ring.
const PACKET_LIMIT: u64 = 16384;

/// A host thread's return addresses, innermost first. It starts inside the probe and the runtime.
pub type Stack = Arc<[u64]>;

/// Memory as the program, or its runtime, asked for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Allocation {
    /// How many the process had made before it.
    pub serial: u64,
    pub address: u64,
    pub size: u64,
    pub allocated_by: Stack,
    pub freed_by: Option<Stack>,
}

impl Allocation {
    /// How far outside the allocation `address` lies: zero inside, and one for the bytes next to it.
    pub fn distance(&self, address: u64) -> u64 {
        match address.checked_sub(self.address) {
            Some(offset) => offset.saturating_add(1).saturating_sub(self.size),
            None => self.address - address,
        }
    }
}

#[derive(Default)]
pub struct Activity {
    allocations_made: u64,
    live: BTreeMap<u64, Allocation>,
    /// The latest first.
    freed: VecDeque<Allocation>,
    /// By queue and index modulo the limit: the whole index, and who submitted it.
    packets: HashMap<(u64, u64), (u64, Stack)>,
    enqueues: Enqueues,
    pub waits: Waits,
}

impl Activity {
    pub fn add(&mut self, record: Record) {
        let Record { kind, address, value, frames, .. } = record;
        let stack = frames.into_iter().take_while(|&frame| frame != 0).collect();
        match kind {
            Kind::Allocated => {
                let serial = self.allocations_made;
                self.allocations_made += 1;
                let new = Allocation {
                    serial,
                    address,
                    size: value,
                    allocated_by: stack,
                    freed_by: None,
                };
                self.live.insert(address, new);
            }
            Kind::Freed => {
                if let Some(allocation) = self.live.remove(&address) {
                    self.freed.push_front(Allocation { freed_by: Some(stack), ..allocation });
                    self.freed.truncate(FREED_LIMIT);
                }
            }
            Kind::Submitted => self.submitted(address, value, stack),
            Kind::Enqueued => self.enqueues.add(value, address, stack),
            Kind::Refused => self.enqueues.withdraw(value),
            Kind::TimedWait | Kind::EndlessWait | Kind::WaitSatisfied | Kind::WaitAbandoned => {
                self.waits.add(record, stack);
            }
        }
    }

    fn submitted(&mut self, queue: u64, index: u64, stack: Stack) {
        self.packets.insert((queue, index % PACKET_LIMIT), (index, stack));
    }

    /// If OpenCL enqueued the kernel, that call counts as having submitted its packet.
    pub fn launching(&mut self, kernel: &str, queue: u64, index: u64) {
        if let Some(stack) = self.enqueues.start(name_hash(kernel.as_bytes())) {
            self.submitted(queue, index, stack);
        }
    }

    /// The live allocations, and the freed ones that hold `address`, the nearest first.
    pub fn allocations_around(&self, address: u64) -> Vec<Allocation> {
        let freed = self.freed.iter().filter(|freed| freed.distance(address) == 0);
        let mut all: Vec<_> = self.live.values().chain(freed).cloned().collect();
        all.sort_by_key(|allocation| allocation.distance(address));
        all
    }

    pub fn launch_stack(&self, queue: u64, index: u64) -> Option<&Stack> {
        let (found, stack) = self.packets.get(&(queue, index % PACKET_LIMIT))?;
        (*found == index).then_some(stack)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn activity(records: &[(Kind, u64, u64)]) -> Activity {
        let mut activity = Activity::default();
        for &(kind, address, value) in records {
            let frames = std::array::from_fn(|depth| if depth == 0 { value } else { 0 });
            activity.add(Record { kind, address, value, waiter: Default::default(), frames });
        }
        activity
    }

    #[test]
    fn the_nearest_allocation_is_measured_from_its_edges() {
        let activity = activity(&[
            (Kind::Allocated, 1000, 500),
            (Kind::Allocated, 1600, 10),
            (Kind::Freed, 1600, 0),
            (Kind::Allocated, 2000, 8),
            (Kind::Freed, 2000, 0),
            (Kind::Allocated, 2000, 4),
        ]);
        let nearest = |address| activity.allocations_around(address)[0].size;
        let expected = [(0, 500), (1599, 500), (1609, 10), (1749, 500), (1750, 4), (2003, 4)];
        for (address, size) in expected.into_iter().chain([(2004, 8), (u64::MAX, 4)]) {
            assert_eq!(nearest(address), size, "at {address}");
        }
    }

    #[test]
    fn a_forgotten_packet_does_not_get_its_successors_stack() {
        let later = 5 + PACKET_LIMIT;
        let activity = activity(&[(Kind::Submitted, 64, 5), (Kind::Submitted, 64, later)]);
        assert_eq!(activity.launch_stack(64, 5), None);
        assert_eq!(activity.launch_stack(64, later), Some(&Stack::from([later])));
    }
}
