//! The ring between the program's threads, which write, and the driver, which reads.
//!
//! The driver reads when it wants an answer, and when a writer finds the ring full and says so
//! with an ioctl. So nothing polls and nothing is lost. The ring holds only atomics, which makes
//! whatever else the program scribbles on it harmless to the driver.

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU32, AtomicU64};

/// Where the ring lies in the virtual `/dev/kfd`: just after the doorbells.
pub const RING_OFFSET: u64 = 8192;

/// The ioctl that asks the driver to empty the ring: `_IOW('K', 0xf0, void)`.
pub const DRAIN_REQUEST: u32 = 0x4000_4bf0;

/// `_IOWR('K', 0xf1, u64)`: from the address of a live block to the size that was asked for.
pub const SIZE_REQUEST: u32 = 0xc008_4bf1;
/// `_IOWR('K', 0xf2, u64)`: from the address of a block that has just been retired, or zero, to
/// that of one which the probe must now free. It fails if there is none.
pub const RELEASE_REQUEST: u32 = 0xc008_4bf2;
/// `_IOW('K', 0xf3, void)`: the list of code objects has changed, and is to be read now.
pub const CODE_REQUEST: u32 = 0x4000_4bf3;

const CAPACITY: u64 = 512;
const MAX_FRAMES: usize = 28;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The runtime has started, perhaps not for the first time.
    Started,
    Allocated,
    Freed,
    /// The program has freed a block, which the probe keeps from the runtime for now.
    Retired,
    /// Some of the host's memory was made known to the GPU, or no longer is.
    Registered,
    Unregistered,
    /// A packet's slot was reserved in a queue.
    Submitted,
    /// An OpenCL kernel is about to join a command queue, from which another thread submits it.
    Enqueued,
    /// It did not join after all.
    Refused,
    /// A thread has begun to wait for a signal, with a time limit or without.
    TimedWait,
    EndlessWait,
    /// It has stopped waiting, with what it wanted or without.
    WaitSatisfied,
    WaitAbandoned,
    /// A thread has looked at a signal, or with the address zero, perhaps at any.
    Seen,
}

impl Kind {
    const ALL: [Self; 14] = [
        Self::Started,
        Self::Allocated,
        Self::Freed,
        Self::Retired,
        Self::Registered,
        Self::Unregistered,
        Self::Submitted,
        Self::Enqueued,
        Self::Refused,
        Self::TimedWait,
        Self::EndlessWait,
        Self::WaitSatisfied,
        Self::WaitAbandoned,
        Self::Seen,
    ];
}

/// What only the records of waits have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Waiter {
    pub thread: u32,
    /// An `hsa_signal_condition_t`.
    pub condition: u32,
    /// Of `CLOCK_MONOTONIC`.
    pub nanoseconds: u64,
}

/// Stands for a kernel's name in a record (64-bit FNV-1a).
pub fn name_hash(name: &[u8]) -> u64 {
    let add = |hash: u64, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    name.iter().fold(0xcbf2_9ce4_8422_2325, add)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record {
    pub kind: Kind,
    /// Of the memory, the queue or the signal.
    pub address: u64,
    /// The size allocated, the packet's index, a [`name_hash`], or what a signal is compared with.
    pub value: u64,
    /// The gap behind an allocation, or the host's address of registered memory.
    pub detail: u64,
    pub waiter: Waiter,
    /// Return addresses, innermost first, then zeros.
    pub frames: [u64; MAX_FRAMES],
}

impl Record {
    pub fn new(kind: Kind, address: u64, value: u64) -> Self {
        Self { kind, address, value, detail: 0, waiter: Waiter::default(), frames: [0; MAX_FRAMES] }
    }
}

#[repr(C)]
struct Slot {
    /// One more than the position of the record here, once it is complete.
    sequence: AtomicU64,
    kind: AtomicU64,
    address: AtomicU64,
    value: AtomicU64,
    detail: AtomicU64,
    thread: AtomicU32,
    condition: AtomicU32,
    nanoseconds: AtomicU64,
    frames: [AtomicU64; MAX_FRAMES],
}

/// All zeros is an empty ring.
#[repr(C)]
pub struct Ring {
    reserved: AtomicU64,
    consumed: AtomicU64,
    /// Whether allocations get gaps, and freed ones a quarantine.
    guarding: AtomicU64,
    slots: [Slot; CAPACITY as usize],
}

impl Ring {
    pub fn start_guarding(&self) {
        self.guarding.store(1, Relaxed);
    }

    pub fn is_empty(&self) -> bool {
        self.reserved.load(Acquire) == self.consumed.load(Relaxed)
    }

    pub fn is_guarding(&self) -> bool {
        self.guarding.load(Relaxed) != 0
    }

    /// Calls `drain` until the records so far have been taken. Another thread may be in the middle
    /// of one, which holds up those behind it.
    pub fn flush(&self, mut drain: impl FnMut() -> bool) {
        let end = self.reserved.load(Relaxed);
        while self.consumed.load(Acquire) < end && drain() {}
    }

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
        slot.detail.store(record.detail, Relaxed);
        slot.thread.store(record.waiter.thread, Relaxed);
        slot.condition.store(record.waiter.condition, Relaxed);
        slot.nanoseconds.store(record.waiter.nanoseconds, Relaxed);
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
            kind: Kind::ALL[slot.kind.load(Relaxed) as usize % Kind::ALL.len()],
            address: slot.address.load(Relaxed),
            value: slot.value.load(Relaxed),
            detail: slot.detail.load(Relaxed),
            waiter: Waiter {
                thread: slot.thread.load(Relaxed),
                condition: slot.condition.load(Relaxed),
                nanoseconds: slot.nanoseconds.load(Relaxed),
            },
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
            kind: Kind::ALL[value as usize % Kind::ALL.len()],
            address,
            value,
            detail: address + value,
            waiter: Waiter { thread: address as u32, condition: 3, nanoseconds: !value },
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
