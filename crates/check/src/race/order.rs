//! Whether an earlier access happened before what a wave does now.

use std::sync::Arc;

use super::knowledge::Known;
use super::{Class, QueueClock, Record, Stance, Time};
use crate::{Disorder, Work};

/// The present, as one wave or one copy sees it.
#[derive(Clone, Copy)]
pub struct Observation<'a> {
    pub work: &'a Arc<Work>,
    pub clock: &'a QueueClock,
    /// Whether any wave of the dispatch has run a fence.
    pub has_fenced: bool,
    pub group: u64,
    pub barrier: Time,
    pub stance: &'a Stance,
}

impl Observation<'_> {
    #[inline]
    pub fn is_same_work(&self, record: &Record) -> bool {
        Arc::ptr_eq(self.work, &record.work)
    }

    #[inline]
    pub fn is_same_group(&self, record: &Record) -> bool {
        self.is_same_work(record) && self.group == record.group
    }

    #[inline]
    pub fn is_own(&self, record: &Record) -> bool {
        self.is_same_group(record) && self.stance.wave == record.stance.wave
    }

    /// None if `record` happened before an access of this class.
    #[inline]
    pub fn disorder(&self, record: &Record, class: Class) -> Option<Disorder> {
        if !self.is_same_work(record) {
            let queue = record.work.queue;
            let is_ordered = queue == self.work.queue || record.time <= self.clock.of(queue);
            return (!is_ordered).then_some(Disorder::Queues);
        }
        let is_same_group = self.group == record.group;
        if is_same_group && (self.stance.wave == record.stance.wave || record.time <= self.barrier)
        {
            return None;
        }
        let known = self.stance.knowledge.as_ref().map_or(Known::No, |known| known.of(record));
        match (known, is_same_group) {
            (Known::No, true) => Some(Disorder::Waves),
            (Known::No, false) => Some(Disorder::Groups),
            (_, true) => None,
            (_, false) if !self.has_fenced && self.needs_fence(record, class) => {
                Some(Disorder::NoFence)
            }
            (Known::Undrained, false) => Some(Disorder::NoReleaseFence),
            (Known::Yes, false) => None,
        }
    }

    /// A plain load can find a stale line in its compute unit's cache. Two stores that only a counter
    /// lies between could as well have come in the other order.
    fn needs_fence(&self, record: &Record, class: Class) -> bool {
        let has_waited = self.stance.knowledge.as_ref().is_some_and(|known| known.has_waited);
        class == Class::Read
            || (class, record.class, has_waited) == (Class::Write, Class::Write, false)
    }

    pub fn record(&self, pc: u64, class: Class, bytes: u32, time: Time) -> Record {
        // Only what others may acquire from has to pass knowledge on.
        let knowledge = if class == Class::Read { None } else { self.stance.knowledge.clone() };
        Record {
            work: Arc::clone(self.work),
            group: self.group,
            barrier: self.barrier,
            stance: Stance { knowledge, ..*self.stance },
            pc,
            class,
            bytes: bytes as u8,
            is_flag: false,
            has_acquired: false,
            time,
            last: time,
        }
    }
}
