//! A second machine, which runs the recorded turns again on memory of its own.

mod turn;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use self::turn::Running;
use super::interval::{Entry, Happening, Interval, Seat, Snapshot};
use super::journal::Mapping;
use super::past_memory::{Moment, PastMemory};
use super::{Guard, Present};
use crate::code::CodeCache;
use crate::{
    AddressSpace, Buffer, Dispatch, DmaCopy, Observer, SpaceId, Verdict, WaveId, WaveState,
    WaveView,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReplayError {
    #[error("the replay did not repeat what was recorded")]
    Diverged,
    #[error("there is no memory for a copy of the GPU's")]
    NoMemory,
}

/// Whose breakpoints, accesses and faults the observer hears of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attention {
    Nobody,
    Wave(WaveId),
    /// The replay also pauses after each [`Occurrence`].
    Everything,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pause {
    /// At the tick that was asked for, or at the interval's end.
    Arrived,
    /// The observer said so.
    Stopped,
    After(Occurrence),
}

/// Something that no wave did. It took the last tick.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Occurrence {
    DispatchBegan,
    Copied(DmaCopy),
    Altered(Alteration),
    /// It is untouched if it is device memory that nothing had written.
    Mapped {
        buffer: crate::BufferId,
        is_untouched: bool,
    },
}

/// What changed registers or memory, where only the result was recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alteration {
    Edit,
    /// Dispatches that the archive did not want, and the copies among them.
    Unrecorded,
}

/// It stays within one interval until it is told to enter another.
pub struct Replay {
    memory: Arc<PastMemory>,
    spaces: BTreeMap<SpaceId, Arc<AddressSpace>>,
    running: Vec<Running>,
    code: CodeCache,
    /// Of the memory that each interval left, for those that have been undone and not verified.
    digests: Vec<u64>,
    /// The oldest that has been undone.
    oldest_undone: usize,
    /// It goes on from the last interval's entries.
    tail: Arc<[Entry]>,
    interval: usize,
    entry: usize,
    /// Of that entry's instructions.
    done: u32,
    tick: u64,
}

impl Replay {
    /// Stands at the start of one of the intervals, which must lead up to the present.
    pub fn new(
        intervals: Arc<[Arc<Interval>]>,
        present: &Present,
        first: usize,
    ) -> Result<Self, ReplayError> {
        let count = intervals.len();
        let mapped = present.mappings.iter().map(|mapping| mapping.buffer.live.id()).collect();
        let mut replay = Self {
            entry: intervals[count - 1].log.entries.len(),
            memory: PastMemory::new(intervals, mapped),
            spaces: BTreeMap::new(),
            running: Vec::new(),
            code: CodeCache::new(present.simd),
            digests: vec![0; count],
            oldest_undone: count,
            tail: present.tail.clone(),
            interval: count - 1,
            done: 0,
            tick: present.tick,
        };
        present.mappings.iter().try_for_each(|mapping| replay.map(mapping))?;
        replay.rewind(first).map(|()| replay)
    }

    pub fn tick(&self) -> u64 {
        self.tick
    }

    /// Its place among the intervals.
    pub fn interval(&self) -> usize {
        self.interval
    }

    /// The waves that have not ended, in no particular order.
    pub fn waves(&self) -> impl Iterator<Item = WaveView<'_>> {
        self.running.iter().flat_map(Running::waves)
    }

    pub fn wave(&self, id: WaveId) -> Option<WaveView<'_>> {
        self.running.iter().find_map(|running| running.wave(id))
    }

    /// Oldest first, each with the number of its work-groups that have started.
    pub fn dispatches(&self) -> impl Iterator<Item = (&Dispatch, u64)> {
        self.running.iter().map(|running| (&running.dispatch, running.started_groups()))
    }

    /// For reading only.
    pub fn spaces(&self) -> impl Iterator<Item = &Arc<AddressSpace>> {
        self.spaces.values()
    }

    pub fn pass_breakpoint(&mut self, id: WaveId) {
        self.running.iter_mut().for_each(|running| running.pass_breakpoint(id));
    }

    /// Has the observer asked again where its breakpoints are.
    pub fn breakpoints_changed(&mut self) {
        self.code.clear();
    }

    /// Goes to the start of this interval or of an earlier one.
    pub fn rewind(&mut self, to: usize) -> Result<(), ReplayError> {
        let intervals = self.memory.intervals.clone();
        for (number, interval) in
            intervals.iter().enumerate().take(self.interval + 1).skip(to).rev()
        {
            if number < self.oldest_undone && !interval.is_verified() {
                self.digests[number] = self.memory.digest(interval);
            }
            self.memory.restore(interval.log.overwritten.iter().rev());
            let played = if number == self.interval { self.entry } else { usize::MAX };
            let newest =
                interval.log.entries.iter().take(played).rev().find_map(|entry| match entry {
                    Entry::Happened(newest) => Some(*newest as usize + 1),
                    _ => None,
                });
            for happening in interval.log.happenings[..newest.unwrap_or(0)].iter().rev() {
                match happening {
                    Happening::Mapped { mapping, .. } => self.unmap(mapping),
                    Happening::Unmapped(mapping, _) => self.map(mapping)?,
                    _ => {}
                }
            }
        }
        self.oldest_undone = self.oldest_undone.min(to);
        self.load(&intervals[to].start);
        self.enter(to);
        if self.memory.has_failed() { Err(ReplayError::NoMemory) } else { Ok(()) }
    }

    /// From the end of an interval that is not the last.
    pub fn enter_next(&mut self) {
        self.enter(self.interval + 1);
    }

    fn enter(&mut self, interval: usize) {
        (self.interval, self.entry, self.done) = (interval, 0, 0);
        self.memory.enter(interval);
        self.publish_moment();
    }

    fn load(&mut self, snapshot: &Snapshot) {
        self.tick = snapshot.tick;
        self.running.clear();
        for standing in &snapshot.dispatches {
            let space = self.space(&standing.recorded.dispatch.launch.space);
            let mut running =
                Running::new(&standing.recorded, standing.code_version, space, &self.memory);
            standing.groups.iter().for_each(|kept| running.replace(&kept.group));
            self.running.push(running);
        }
    }

    fn publish_moment(&self) {
        let recorded = || self.running.iter().map(|running| &running.recorded);
        let ends = recorded().map(|it| it.ended.get().copied().unwrap_or(u64::MAX)).max();
        let began = recorded().map(|it| it.began).max().unwrap_or(self.tick);
        self.memory.set_moment(Moment { tick: self.tick, began, ends: ends.unwrap_or(0) });
    }

    fn space(&mut self, twin: &AddressSpace) -> Arc<AddressSpace> {
        self.spaces.entry(twin.id()).or_insert_with(|| twin.twin()).clone()
    }

    fn map(&mut self, mapping: &Mapping) -> Result<(), ReplayError> {
        let Mapping { space, start, rights, buffer } = mapping;
        let mut copy = self.memory.copy_of(buffer).ok_or(ReplayError::NoMemory)?;
        if !buffer.live.is_device() {
            copy = Buffer::guarded(Guard::replayed(copy, buffer.clone(), self.memory.clone()));
        }
        self.space(space).map(*start, copy, *rights).map_err(|_| ReplayError::Diverged)
    }

    fn unmap(&mut self, mapping: &Mapping) {
        self.space(&mapping.space).unmap(mapping.start);
    }

    /// Goes forward within the interval. The observer is asked where its breakpoints are, whatever
    /// the attention, and may be told of a breakpoint where it has none.
    pub fn play(
        &mut self,
        until: u64,
        observer: &dyn Observer,
        attention: Attention,
    ) -> Result<Pause, ReplayError> {
        let interval = self.memory.intervals[self.interval].clone();
        let (entries, is_last) =
            (&interval.log.entries, self.interval + 1 == self.memory.intervals.len());
        let pause = loop {
            let in_tail = || self.tail.get(self.entry - entries.len()).filter(|_| is_last);
            let Some(&entry) = entries.get(self.entry).or_else(in_tail) else {
                break self.verify(&interval).map(|()| Pause::Arrived)?;
            };
            if self.tick >= until && entry.ticks() > 0 {
                break Pause::Arrived;
            }
            if let Some(pause) = self.play_entry(&interval, entry, until, observer, attention)? {
                break pause;
            }
        };
        self.publish_moment();
        Ok(pause)
    }

    fn running_in(running: &mut [Running], seat: Seat) -> Result<&mut Running, ReplayError> {
        running.iter_mut().find(|it| seat.is_of(it.dispatch.id)).ok_or(ReplayError::Diverged)
    }

    #[inline(always)]
    fn play_entry(
        &mut self,
        interval: &Interval,
        entry: Entry,
        until: u64,
        observer: &dyn Observer,
        attention: Attention,
    ) -> Result<Option<Pause>, ReplayError> {
        let stop = |verdict| (verdict == Verdict::Stop).then_some(Pause::Stopped);
        let pause = match entry {
            Entry::Turn { seat, wave, count, check, is_cut } => {
                let rest = count - self.done;
                let wanted = u64::from(rest).min(until - self.tick) as u32;
                let stretch = turn::Stretch { count: wanted, is_cut: is_cut || wanted < rest };
                let running = Self::running_in(&mut self.running, seat)?;
                let (done, verdict) =
                    running.run((seat, wave), stretch, &mut self.code, observer, attention)?;
                (self.done, self.tick) = (self.done + done, self.tick + u64::from(done));
                if done == rest {
                    running.check((seat, wave), check)?;
                    (self.entry, self.done) = (self.entry + 1, 0);
                }
                return Ok(stop(verdict));
            }
            Entry::Started { seat, group } => {
                Self::running_in(&mut self.running, seat)?.start(seat, group);
                None
            }
            Entry::BarrierReleased(seat) => {
                Self::running_in(&mut self.running, seat)?.release_barrier(seat)?;
                None
            }
            Entry::Shown { seat, wave } => {
                let view = Self::running_in(&mut self.running, seat)?.show((seat, wave))?;
                let view = view.filter(|view| attention.includes(view.id()));
                view.and_then(|view| stop(observer.breakpoint(view)))
            }
            Entry::Happened(number) => {
                let happening = &interval.log.happenings[number as usize];
                let occurrence = self.repeat(happening)?;
                match self.faulted_in(happening).filter(|view| attention.includes(view.id())) {
                    Some(view) if let WaveState::Faulted(fault) = view.state() => {
                        stop(observer.fault(view, fault))
                    }
                    _ => {
                        occurrence.filter(|_| attention == Attention::Everything).map(Pause::After)
                    }
                }
            }
        };
        (self.entry, self.tick) = (self.entry + 1, self.tick + entry.ticks());
        Ok(pause)
    }

    fn faulted_in(&self, happening: &Happening) -> Option<WaveView<'_>> {
        let Happening::Replaced { seat, faulted: Some(wave), .. } = *happening else { return None };
        self.running.iter().find(|it| seat.is_of(it.dispatch.id))?.view((seat, wave))
    }

    fn repeat(&mut self, happening: &Happening) -> Result<Option<Occurrence>, ReplayError> {
        if let Happening::Began(..) | Happening::Ended(_) = happening {
            self.memory.check_results(self.tick);
            self.memory.forget_current();
        }
        if happening.empties_mirror() {
            self.memory.take_input(&mut [0]);
        }
        Ok(match happening {
            Happening::Mapped { mapping, is_untouched } => {
                self.map(mapping)?;
                Some(Occurrence::Mapped {
                    buffer: mapping.buffer.live.id(),
                    is_untouched: *is_untouched,
                })
            }
            Happening::Unmapped(mapping, _) => {
                self.unmap(mapping);
                None
            }
            Happening::Began(recorded, code_version) => {
                let space = self.space(&recorded.dispatch.launch.space);
                self.running.push(Running::new(recorded, *code_version, space, &self.memory));
                Some(Occurrence::DispatchBegan)
            }
            Happening::Ended(id) => {
                self.running.retain(|running| running.dispatch.id != *id);
                None
            }
            Happening::CodeChanged { dispatch, version } => {
                let seat = Seat::new(*dispatch, 0);
                Self::running_in(&mut self.running, seat)?.code_version = *version;
                None
            }
            Happening::Replaced { seat, kept, faulted } => {
                Self::running_in(&mut self.running, *seat)?.replace(&kept.group);
                faulted.is_none().then_some(Occurrence::Altered(Alteration::Edit))
            }
            Happening::Copied(copy, pages) => {
                self.memory.restore(pages.iter());
                Some(Occurrence::Copied(*copy))
            }
            Happening::Altered(by, pages) => {
                self.memory.restore(pages.iter());
                Some(Occurrence::Altered(*by))
            }
            Happening::Resumed => None,
        })
    }

    /// At the interval's end, every wave and all that they wrote must be as they were.
    fn verify(&mut self, interval: &Interval) -> Result<(), ReplayError> {
        if !interval.is_verified() {
            self.memory.check_results(self.tick);
            let expected = &interval.end.dispatches;
            let is_same = self.running.len() == expected.len()
                && self.running.iter().zip(expected).all(|(running, it)| running.is_like(it))
                && self.memory.digest(interval) == self.digests[self.interval]
                && !self.memory.has_inputs_left()
                && !self.memory.has_failed();
            interval.is_verified.store(is_same, Ordering::Relaxed);
        }
        if interval.is_verified() { Ok(()) } else { Err(ReplayError::Diverged) }
    }
}

impl Attention {
    fn includes(self, wave: WaveId) -> bool {
        self == Self::Everything || self == Self::Wave(wave)
    }
}
