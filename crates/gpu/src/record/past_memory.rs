//! A replay's own copy of memory, and the inputs that it feeds to its waves.

use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet, FxHasher};

use super::interval::{Interval, Sighting};
use super::page::{PAGE, Place, Saved, Tracked, read_page};
use crate::memory::Gone;
use crate::{Buffer, BufferId};

pub(crate) struct PastMemory {
    pub(super) intervals: Arc<[Arc<Interval>]>,
    /// The buffers that the program still has.
    mapped: FxHashSet<BufferId>,
    state: Mutex<State>,
}

/// When the replay is, for those who look at it.
#[derive(Clone, Copy, Default)]
pub(super) struct Moment {
    pub tick: u64,
    /// When the newest of the running dispatches began, and when the last of them will end.
    pub began: u64,
    pub ends: u64,
}

#[derive(Default)]
struct State {
    copies: FxHashMap<BufferId, Arc<Buffer>>,
    interval: usize,
    /// How many of its bytes of input, and of its sightings, have been taken.
    inputs: usize,
    sightings: usize,
    /// The shared pages that are as waves see them.
    current: FxHashSet<(BufferId, u64)>,
    /// Those that have been filled in for this moment.
    recalled: FxHashSet<(BufferId, u64)>,
    moment: Moment,
    /// The replay has asked for what the log does not have, or has run out of memory.
    has_failed: bool,
}

impl Place {
    fn key(&self) -> (BufferId, u64) {
        (self.buffer.live.id(), self.page)
    }
}

impl State {
    /// The device's memory starts as it is now, and shared memory as zeros.
    fn copy_of(&mut self, buffer: &Tracked) -> Result<&Arc<Buffer>, Gone> {
        let id = buffer.live.id();
        if !self.copies.contains_key(&id) {
            let copy = buffer.live.private_copy().inspect_err(|_| self.has_failed = true);
            self.copies.insert(id, copy.map_err(|_| Gone)?);
        }
        Ok(&self.copies[&id])
    }

    fn restore(&mut self, saved: &Saved) {
        self.has_failed |=
            self.copy_of(&saved.place.buffer).and_then(|it| saved.restore(it)).is_err();
    }

    fn holds(&mut self, Saved { place, version }: &Saved) -> bool {
        let bytes = self.copy_of(&place.buffer).and_then(|copy| read_page(copy, place.page));
        bytes.as_ref().ok() == version.bytes()
    }
}

impl PastMemory {
    pub(super) fn new(intervals: Arc<[Arc<Interval>]>, mapped: FxHashSet<BufferId>) -> Arc<Self> {
        Arc::new(Self { intervals, mapped, state: Mutex::default() })
    }

    pub(super) fn copy_of(&self, buffer: &Tracked) -> Option<Arc<Buffer>> {
        self.state.lock().copy_of(buffer).ok().cloned()
    }

    pub(super) fn restore<'a>(&self, pages: impl Iterator<Item = &'a Saved>) {
        let mut state = self.state.lock();
        pages.for_each(|saved| state.restore(saved));
    }

    /// Of what is now in the device's pages that an interval writes.
    pub(super) fn digest(&self, interval: &Interval) -> u64 {
        let (mut state, mut hasher) = (self.state.lock(), FxHasher::default());
        for Saved { place, .. } in &interval.log.overwritten {
            let bytes = state.copy_of(&place.buffer).and_then(|copy| read_page(copy, place.page));
            bytes.ok().hash(&mut hasher);
        }
        hasher.finish()
    }

    pub(super) fn enter(&self, interval: usize) {
        let mut state = self.state.lock();
        (state.interval, state.inputs, state.sightings) = (interval, 0, 0);
        state.current.clear();
        drop(state);
        self.take_sightings();
    }

    /// Checks the shared pages that waves have written, where the recorder noted them.
    pub(super) fn check_results(&self, tick: u64) {
        let mut state = self.state.lock();
        let results = &self.intervals[state.interval].log.results;
        let from_now = &results[results.partition_point(|result| result.tick < tick)..];
        for result in from_now.iter().take_while(|result| result.tick == tick) {
            state.has_failed |= !state.holds(&result.saved);
        }
    }

    /// From here on the host may have changed any shared page.
    pub(super) fn forget_current(&self) {
        self.state.lock().current.clear();
    }

    pub(super) fn has_failed(&self) -> bool {
        self.state.lock().has_failed
    }

    pub(super) fn has_inputs_left(&self) -> bool {
        let state = self.state.lock();
        state.inputs < self.intervals[state.interval].log.inputs.len()
    }

    pub(super) fn set_moment(&self, moment: Moment) {
        let mut state = self.state.lock();
        state.moment = moment;
        state.recalled.clear();
    }

    pub(super) fn take_input(&self, out: &mut [u8]) {
        self.read_input(out);
        self.take_sightings();
    }

    /// To be followed by [`Self::take_sightings`].
    pub(super) fn read_input(&self, out: &mut [u8]) {
        let mut state = self.state.lock();
        let wanted = state.inputs..state.inputs + out.len();
        state.inputs = wanted.end;
        match self.intervals[state.interval].log.inputs.get(wanted) {
            Some(bytes) => out.copy_from_slice(bytes),
            None => state.has_failed = true,
        }
    }

    /// Brings in the shared pages that waves will touch before the next input.
    pub(super) fn take_sightings(&self) {
        let mut state = self.state.lock();
        let sightings = &self.intervals[state.interval].log.sightings;
        while let Some(next) = sightings.get(state.sightings).filter(|it| it.inputs <= state.inputs)
        {
            state.sightings += 1;
            state.restore(&next.saved);
            state.current.insert(next.saved.place.key());
        }
    }

    /// Fills in shared pages that no wave is using, from the nearest time at which a running
    /// dispatch saw them. It fails where none did, since the host's own stores are not recorded.
    pub(super) fn recall(&self, buffer: &Tracked, pages: Range<u64>) -> Result<(), Gone> {
        let mut state = self.state.lock();
        for key @ (id, page) in pages.map(|page| (buffer.live.id(), page)) {
            if state.current.contains(&key) || state.recalled.contains(&key) {
                continue;
            }
            match self.last_sighting(&state, key).or_else(|| self.next_sighting(&state, key)) {
                Some(sighting) => state.restore(&sighting.saved),
                // The dispatch is still running, and would find this if it looked.
                None if state.moment.ends == u64::MAX && self.mapped.contains(&id) => {
                    state.copy_of(buffer)?.write(page * PAGE, &read_page(&buffer.live, page)?)?;
                }
                None => return Err(Gone),
            }
            state.recalled.insert(key);
        }
        Ok(())
    }

    fn last_sighting(&self, state: &State, key: (BufferId, u64)) -> Option<&Sighting> {
        let Moment { tick, began, .. } = state.moment;
        let earlier = self.intervals[..=state.interval].iter().enumerate().rev();
        earlier.take_while(|(_, it)| it.ticks().end >= began).find_map(|(number, interval)| {
            let (log, is_current) = (&interval.log, number == state.interval);
            let taken = if is_current { &log.sightings[..state.sightings] } else { &log.sightings };
            let is_it = |it: &&Sighting| it.saved.place.key() == key && it.tick >= began;
            let results = log.results.iter().filter(|result| result.tick <= tick);
            results.chain(taken).filter(is_it).max_by_key(|sighting| sighting.tick)
        })
    }

    fn next_sighting(&self, state: &State, key: (BufferId, u64)) -> Option<&Sighting> {
        let later = self.intervals[state.interval..].iter();
        let sightings = later.flat_map(|interval| &interval.log.sightings).skip(state.sightings);
        sightings
            .take_while(|sighting| sighting.tick <= state.moment.ends)
            .find(|sighting| sighting.saved.place.key() == key)
    }
}
