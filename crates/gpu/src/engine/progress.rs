//! How far a dispatch has got, shared by the workers that run it.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use parking_lot::Mutex;

use crate::Dispatch;
use crate::wave::Group;

/// Workers claim runs of groups, for locality. Runs shrink towards the end, for balance.
const LONGEST_RUN: u64 = 32;
const RUNS_PER_WORKER: u64 = 32;

pub(super) struct Progress {
    pub dispatch: Dispatch,
    groups: u64,
    workers: u64,
    claimed: AtomicU64,
    finished: AtomicU64,
    /// Finished too, but brought up to date after each quantum, for onlookers.
    pub tally: AtomicU64,
    /// Places for resident groups. Each has its own part of the scratch memory.
    free_slots: Mutex<Vec<u32>>,
    ended: AtomicBool,
    /// The groups that were resident when it was cut short.
    pub remains: Mutex<Vec<Group>>,
}

impl Progress {
    pub fn new(dispatch: Dispatch, workers: usize) -> Self {
        let groups = dispatch.group_count();
        let slots = u64::from(dispatch.resident_groups()).min(groups) as u32;
        Self {
            dispatch,
            groups,
            workers: workers as u64,
            claimed: AtomicU64::new(0),
            finished: AtomicU64::new(0),
            tally: AtomicU64::new(0),
            free_slots: Mutex::new((0..slots).rev().collect()),
            ended: AtomicBool::new(false),
            remains: Mutex::default(),
        }
    }

    fn unclaimed(&self) -> u64 {
        self.groups.saturating_sub(self.claimed.load(Ordering::Relaxed))
    }

    pub fn unclaimed_groups(&self) -> Range<u64> {
        self.groups - self.unclaimed()..self.groups
    }

    pub fn is_all_claimed(&self) -> bool {
        self.unclaimed() == 0
    }

    /// The next groups, in the order of the grid; empty when there are no more.
    pub fn claim(&self) -> Range<u64> {
        let length = (self.unclaimed() / (self.workers * RUNS_PER_WORKER)).clamp(1, LONGEST_RUN);
        let first = self.claimed.fetch_add(length, Ordering::Relaxed);
        first..self.groups.min(first + length)
    }

    /// Not counting those of workers that are still at it.
    pub fn finished(&self) -> u64 {
        self.finished.load(Ordering::Acquire)
    }

    /// Returns whether these were the last.
    pub fn finish_groups(&self, count: u64) -> bool {
        self.finished.fetch_add(count, Ordering::AcqRel) + count == self.groups
    }

    /// How many groups one worker may keep resident. A grid that fits at once is not shared out.
    pub fn fair_share(&self) -> usize {
        let slots = u64::from(self.dispatch.resident_groups());
        (if self.groups <= slots { slots } else { slots.div_ceil(self.workers) }) as usize
    }

    pub fn take_slot(&self) -> Option<u32> {
        self.free_slots.lock().pop()
    }

    pub fn return_slot(&self, slot: u32) {
        self.free_slots.lock().push(slot);
    }

    /// True for only the first caller.
    pub fn end(&self) -> bool {
        !self.ended.swap(true, Ordering::SeqCst)
    }

    pub fn has_ended(&self) -> bool {
        self.ended.load(Ordering::SeqCst)
    }
}
