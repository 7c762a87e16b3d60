//! What a wave has learnt, through atomics and flags, of the other waves of its dispatch.
//!
//! It is a vector clock that stays small: the oldest entries give way to a horizon, before which
//! everything counts as known. That can hide a race, but never invents one.

use super::{Class, Record, Time};

const CAPACITY: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Entry {
    group: u64,
    wave: u8,
    /// What the wave did by this time is known.
    time: Time,
    /// Other work-groups can see its stores up to this time.
    drained: Time,
    /// What its whole work-group did by this time is known.
    barrier: Time,
}

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Knowledge {
    /// Whether any of it came through a lock or a flag, and not only through counters.
    pub has_waited: bool,
    horizon: Time,
    entries: Vec<Entry>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Known {
    No,
    /// The store came before the flag, but nothing made it wait.
    Undrained,
    Yes,
}

impl Knowledge {
    pub fn of(&self, record: &Record) -> Known {
        if record.time <= self.horizon {
            return Known::Yes;
        }
        let must_drain = matches!(record.class, Class::Write | Class::Echo) && !record.is_flag;
        let by_entry = |entry: &Entry| {
            if record.time <= entry.barrier {
                Known::Yes
            } else if entry.wave != record.stance.wave || record.time > entry.time {
                Known::No
            } else if must_drain && record.time > entry.drained {
                Known::Undrained
            } else {
                Known::Yes
            }
        };
        let entries = self.entries.iter().filter(|entry| entry.group == record.group);
        entries.map(by_entry).max().unwrap_or(Known::No)
    }

    /// Takes in all that came before a write that a wave of `group` has read.
    pub fn acquire(&mut self, release: &Record, group: u64, is_lds: bool) {
        let Record { last: time, mut barrier, ref stance, .. } = *release;
        let is_chained = release.has_acquired || release.class != Class::Update;
        match (is_chained, is_lds) {
            (true, _) => {}
            // Any number of waves may have added to the counter before this one.
            (false, true) => barrier = time,
            (false, false) => self.know_until(time),
        }
        let drained = if release.group == group { time } else { stance.drained };
        self.add(Entry { group: release.group, wave: stance.wave, time, drained, barrier });
        stance.knowledge.iter().for_each(|knowledge| self.join(knowledge));
    }

    pub fn know_until(&mut self, time: Time) {
        self.horizon = self.horizon.max(time);
        self.entries.retain(|entry| entry.time > self.horizon);
    }

    pub fn join(&mut self, other: &Self) {
        self.has_waited |= other.has_waited;
        self.know_until(other.horizon);
        other.entries.iter().for_each(|&entry| self.add(entry));
    }

    fn add(&mut self, new: Entry) {
        let is_same = |entry: &&mut Entry| (entry.group, entry.wave) == (new.group, new.wave);
        match self.entries.iter_mut().find(is_same) {
            Some(entry) => {
                entry.time = entry.time.max(new.time);
                entry.drained = entry.drained.max(new.drained);
                entry.barrier = entry.barrier.max(new.barrier);
            }
            None if new.time > self.horizon => self.entries.push(new),
            None => {}
        }
        if self.entries.len() > CAPACITY {
            self.know_until(self.entries.iter().map(|entry| entry.time).min().unwrap_or(0));
        }
    }
}
