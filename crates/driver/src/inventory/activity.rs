//! What the probe has reported: a process's allocations, where its packets came from, and its waits.

use std::collections::HashMap;
use std::sync::Arc;

use wavebreak_probe::{Kind, Record, name_hash};

use super::allocations::Allocations;
use super::enqueues::Enqueues;
use super::waits::Waits;

/// How many packets of a queue are remembered: as many as fit in HIP's largest ring.
const PACKET_LIMIT: u64 = 16384;

/// A host thread's return addresses, innermost first. It starts inside the probe and the runtime.
pub type Stack = Arc<[u64]>;

#[derive(Default)]
pub struct Activity {
    pub allocations: Allocations,
    /// By queue and index modulo the limit: the whole index, and who submitted it.
    packets: HashMap<(u64, u64), (u64, Stack)>,
    enqueues: Enqueues,
    pub waits: Waits,
    /// The signals that the host has looked at, until the process takes them.
    pub(super) seen_signals: Vec<u64>,
}

impl Activity {
    pub fn add(&mut self, record: Record) {
        let Record { kind, address, value, detail, frames, .. } = record;
        let stack = frames.into_iter().take_while(|&frame| frame != 0).collect();
        match kind {
            Kind::Started => self.allocations.clear(),
            Kind::Allocated => self.allocations.allocate(address, value, detail, stack),
            Kind::Freed => self.allocations.free(address, stack),
            Kind::Retired => self.allocations.retire(address, stack),
            Kind::Registered => self.allocations.register(address, value, detail, stack),
            Kind::Unregistered => self.allocations.unregister(address, &stack),
            Kind::Seen => self.seen_signals.push(address),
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
            activity.add(Record { frames, ..Record::new(kind, address, value) });
        }
        activity
    }

    #[test]
    fn a_forgotten_packet_does_not_get_its_successors_stack() {
        let later = 5 + PACKET_LIMIT;
        let activity = activity(&[(Kind::Submitted, 64, 5), (Kind::Submitted, 64, later)]);
        assert_eq!(activity.launch_stack(64, 5), None);
        assert_eq!(activity.launch_stack(64, later), Some(&Stack::from([later])));
    }
}
