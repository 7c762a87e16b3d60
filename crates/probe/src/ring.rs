//! The ring between the program's threads, which write, and the driver, which reads.
//!
//! The driver reads when it wants an answer, and when a writer finds the ring full and says so
//! with an ioctl. So nothing polls and nothing is lost. The ring holds only atomics, which makes
//! whatever else the program scribbles on it harmless to the driver.

use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// Where the ring lies in the virtual `/dev/kfd`: just after the doorbells.
pub const RING_OFFSET: u64 = 8192;

/// The ioctl that asks the driver to empty the ring: `_IOW('K', 0xf0, void)`.
pub const DRAIN_REQUEST: u32 = 0x4000_4bf0;

const CAPACITY: u64 = 512;
const MAX_FRAMES: usize = 28;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Allocated,
    Freed,
    /// A packet's slot was reserved in a queue.
    Submitted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record {
    pub kind: Kind,
    /// Of the memory, or of the queue.
    pub address: u64,
    /// The size allocated, or the packet's index.
    pub value: u64,
    /// Return addresses, innermost first, then zeros.
    pub frames: [u64; MAX_FRAMES],
}

#[repr(C)]
struct Slot {
    /// One more than the position of the record here, once it is complete.
    sequence: AtomicU64,
    kind: AtomicU64,
    address: AtomicU64,
    value: AtomicU64,
    frames: [AtomicU64; MAX_FRAMES],
}

/// All zeros is an empty ring.
#[repr(C)]
pub struct Ring {
    reserved: AtomicU64,
    consumed: AtomicU64,
    slots: [Slot; CAPACITY as usize],
}

impl Ring {
    /// Adds a record. While there is no room it calls `drain`, which returns false to give up.
    pub fn push(&self, record: &Record, mut drain: impl FnMut() -> bool) {
        let position = self.reserved.fetch_add(1, Relaxed);
        while position.wrapping_sub(self.consumed.load(Acquire)) >= CAPACITY {
            if !drain() {
                return;
            }
        }
        let slot = &self.slots[(position % CAPACITY) as usize];
        slot.kind.store(record.kind as u64, Relaxed);
        slot.address.store(record.address, Relaxed);
        slot.value.store(record.value, Relaxed);
        for (cell, frame) in slot.frames.iter().zip(record.frames) {
            cell.store(frame, Relaxed);
        }
        slot.sequence.store(position.wrapping_add(1), Release);
    }

    /// Takes the complete records, oldest first. Only one thread may do so at a time.
    pub fn drain(&self) -> impl Iterator<Item = Record> {
        core::iter::from_fn(|| self.pop()).take(CAPACITY as usize)
    }

    fn pop(&self) -> Option<Record> {
        let position = self.consumed.load(Relaxed);
        let slot = &self.slots[(position % CAPACITY) as usize];
        if slot.sequence.load(Acquire) != position.wrapping_add(1) {
            return None;
        }
        let record = Record {
            kind: match slot.kind.load(Relaxed) {
                0 => Kind::Allocated,
                1 => Kind::Freed,
                _ => Kind::Submitted,
            },
            address: slot.address.load(Relaxed),
            value: slot.value.load(Relaxed),
            frames: slot.frames.each_ref().map(|frame| frame.load(Relaxed)),
        };
        self.consumed.store(position.wrapping_add(1), Release);
        Some(record)
    }
}

#[cfg(test)]
mod tests {
    extern crate std;

    use std::sync::Mutex;
    use std::vec::Vec;

    use super::*;

    #[test]
    fn records_of_many_threads_all_arrive_in_order() {
        // SAFETY: a ring holds only atomic integers.
        let ring: Ring = unsafe { core::mem::zeroed() };
        let received = Mutex::new(Vec::new());
        let drain = || received.lock().map(|mut all| all.extend(ring.drain())).is_ok();
        let record = |address, value| Record {
            kind: Kind::Freed,
            address,
            value,
            frames: [address ^ value; MAX_FRAMES],
        };
        let count = 5 * CAPACITY;
        std::thread::scope(|scope| {
            for thread in 0..3 {
                let ring = &ring;
                scope.spawn(move || (0..count).for_each(|i| ring.push(&record(thread, i), drain)));
            }
        });
        drain();
        for thread in 0..3 {
            let received = received.lock().unwrap();
            let own = received.iter().copied().filter(|record| record.address == thread);
            assert!(own.eq((0..count).map(|i| record(thread, i))));
        }
    }
}
