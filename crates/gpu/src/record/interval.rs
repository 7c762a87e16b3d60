//! A stretch of recorded time.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use super::journal::Mapping;
use super::ledger::Charge;
use super::page::{Saved, pages_of};
use super::replay::Alteration;
use crate::wave::{Group, PackedRegisters};
use crate::{BufferId, Dispatch, DmaCopy, WaveId, WaveState};

/// A dispatch's place for a resident work-group.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C, packed(2))]
pub(super) struct Seat {
    /// The low half of its id, which tells those that run together apart.
    pub dispatch: u32,
    pub slot: u16,
}

impl Seat {
    pub fn new(dispatch: u64, slot: u32) -> Self {
        Self { dispatch: dispatch as u32, slot: slot as u16 }
    }

    pub fn is_of(self, dispatch: u64) -> bool {
        self.dispatch == dispatch as u32
    }
}

/// Each takes one tick, except where it says otherwise.
#[derive(Clone, Copy)]
pub(super) enum Entry {
    /// A tick for each instruction.
    Turn {
        seat: Seat,
        wave: u8,
        count: u32,
        /// Of the PC at which it ended.
        check: u16,
        /// It ended at a place where a wave does not stop by itself.
        is_cut: bool,
    },
    Started {
        seat: Seat,
        group: u64,
    },
    BarrierReleased(Seat),
    /// The user was shown the wave, so a breakpoint at its PC belongs to this moment. No tick.
    Shown {
        seat: Seat,
        wave: u8,
    },
    /// By its place among the log's happenings.
    Happened(u32),
}

impl Entry {
    pub fn ticks(self) -> u64 {
        match self {
            Self::Turn { count, .. } => count.into(),
            Self::Shown { .. } => 0,
            _ => 1,
        }
    }
}

pub(super) fn check_of(pc: u64) -> u16 {
    (pc / 4) as u16
}

pub(super) enum Happening {
    Mapped {
        mapping: Mapping,
        is_untouched: bool,
    },
    /// The charge is for the memory that this keeps from being freed.
    Unmapped(Mapping, #[expect(dead_code, reason = "it only has to live as long")] Charge),
    Began(Arc<Recorded>, u32),
    Ended(u64),
    CodeChanged {
        dispatch: u64,
        version: u32,
    },
    /// The debugger changed the group, or this wave of it faulted.
    Replaced {
        seat: Seat,
        kept: Arc<Kept>,
        faulted: Option<u8>,
    },
    /// With the device's pages as it left them.
    Copied(DmaCopy, Vec<Saved>),
    Altered(Alteration, Vec<Saved>),
    /// The GPU went on after a pause, in which the host's memory may have been edited.
    Resumed,
}

impl Happening {
    /// Whether it comes between turns and empties the mirror. Mappings are found during a turn.
    pub fn empties_mirror(&self) -> bool {
        !matches!(self, Self::Mapped { .. } | Self::Unmapped(..))
    }
}

/// A page of shared memory as waves saw it.
pub(super) struct Sighting {
    pub saved: Saved,
    pub tick: u64,
    /// How many bytes of input there had been when the mirror was last emptied. No wave touched
    /// the page in between, so a replay can take it in then.
    pub inputs: usize,
}

#[derive(Default)]
pub(super) struct Log {
    pub entries: Vec<Entry>,
    pub happenings: Vec<Happening>,
    /// Clocks, and what atomics and volatile loads found in shared memory.
    pub inputs: Vec<u8>,
    /// The device's pages before they were written, oldest first.
    pub overwritten: Vec<Saved>,
    pub sightings: Vec<Sighting>,
    /// Shared pages that waves had written, when a dispatch began or ended or the interval did.
    pub results: Vec<Sighting>,
}

impl Log {
    /// Without the pages, which are charged for themselves.
    pub fn bytes(&self) -> usize {
        size_of::<Interval>()
            + size_of_val(&*self.entries)
            + self.happenings.len() * (size_of::<Happening>() + size_of::<Recorded>() / 2)
            + self.inputs.len()
            + size_of_val(&*self.overwritten)
            + size_of_val(&*self.sightings)
            + size_of_val(&*self.results)
    }

    pub fn dispatches<'a>(&'a self, start: &'a Snapshot) -> impl Iterator<Item = u64> + use<'a> {
        let running = start.dispatches.iter().map(|standing| &standing.recorded);
        let begun = self.happenings.iter().filter_map(|happening| match happening {
            Happening::Began(recorded, _) => Some(recorded),
            _ => None,
        });
        running.chain(begun).map(|recorded| recorded.dispatch.id)
    }

    pub fn shrink_to_fit(&mut self) {
        self.entries.shrink_to_fit();
        self.happenings.shrink_to_fit();
        self.inputs.shrink_to_fit();
        self.overwritten.shrink_to_fit();
        self.sightings.shrink_to_fit();
        self.results.shrink_to_fit();
    }
}

/// A dispatch that reaches neither the program's memory nor its interrupts.
pub(super) struct Recorded {
    pub dispatch: Dispatch,
    pub began: u64,
    pub ended: OnceLock<u64>,
}

/// A copy of a work-group, which snapshots share until it runs again.
pub(super) struct Kept {
    pub group: Group<PackedRegisters>,
    pub _charge: Charge,
}

pub(super) struct Snapshot {
    pub tick: u64,
    pub dispatches: Vec<Standing>,
}

pub(super) struct Standing {
    pub recorded: Arc<Recorded>,
    pub code_version: u32,
    /// Those that have ended too: the next group in a slot finds what they left.
    pub groups: Vec<Arc<Kept>>,
}

impl Snapshot {
    fn group_of(&self, wave: WaveId) -> Option<&Group<PackedRegisters>> {
        let own = self.dispatches.iter().find(|it| it.recorded.dispatch.id == wave.dispatch)?;
        let mut groups = own.groups.iter().map(|kept| &kept.group);
        groups.find(|group| group.index == wave.group && !group.has_ended())
    }
}

pub struct Interval {
    pub(super) start: Arc<Snapshot>,
    pub(super) end: Arc<Snapshot>,
    pub(super) log: Log,
    pub(super) is_verified: AtomicBool,
    pub(super) _charge: Charge,
}

impl Interval {
    /// Never empty.
    pub fn ticks(&self) -> Range<u64> {
        self.start.tick..self.end.tick
    }

    /// Whether a replay of it has ended just as the recording did.
    pub fn is_verified(&self) -> bool {
        self.is_verified.load(Ordering::Relaxed)
    }

    /// The ids of the recorded dispatches that ran in it.
    pub fn dispatches(&self) -> impl Iterator<Item = u64> {
        self.log.dispatches(&self.start)
    }

    /// Whether the wave's work-group had started before the interval did, and not ended.
    pub fn begins_with_group_of(&self, wave: WaveId) -> bool {
        self.start.group_of(wave).is_some()
    }

    /// Whether the wave had yet to end when the interval did.
    pub fn ends_with(&self, wave: WaveId) -> bool {
        let own = self.end.group_of(wave).and_then(|it| it.waves.get(wave.index_in_group as usize));
        own.is_some_and(|own| own.state != WaveState::Ended)
    }

    /// The ticks of a wave's instructions, oldest first. One that faults counts too.
    pub fn turns_of(&self, id: WaveId) -> Vec<Range<u64>> {
        let mut own = self.start.group_of(id).map(|group| Seat::new(id.dispatch, group.slot));
        let (mut turns, mut tick) = (Vec::new(), self.start.tick);
        for &entry in &self.log.entries {
            let runs = match entry {
                Entry::Started { seat, group } if seat.is_of(id.dispatch) => {
                    own = if group == id.group { Some(seat) } else { own.filter(|it| *it != seat) };
                    None
                }
                Entry::Turn { seat, wave, .. } => Some((seat, wave)),
                Entry::Happened(number) => match self.log.happenings[number as usize] {
                    Happening::Replaced { seat, faulted: Some(wave), .. } => Some((seat, wave)),
                    _ => None,
                },
                _ => None,
            };
            let ticks = tick..tick + entry.ticks();
            tick = ticks.end;
            if runs
                .is_some_and(|(seat, wave)| Some(seat) == own && id.index_in_group == wave.into())
            {
                turns.push(ticks);
            }
        }
        turns
    }

    /// False if it neither maps the buffer, nor writes these bytes of it.
    pub fn may_change(&self, buffer: BufferId, bytes: Range<u64>) -> bool {
        let pages = pages_of(bytes);
        let written = self.log.results.iter().map(|result| &result.saved);
        let mut places = self.log.overwritten.iter().chain(written).map(|saved| &saved.place);
        places.any(|place| pages.contains(&place.page) && place.buffer.live.id() == buffer)
            || self.log.happenings.iter().any(|happening| match happening {
                Happening::Mapped { mapping, .. } => mapping.buffer.live.id() == buffer,
                _ => false,
            })
    }

    /// What the copy engine did in it.
    pub fn copies(&self) -> impl Iterator<Item = &DmaCopy> {
        self.log.happenings.iter().filter_map(|happening| match happening {
            Happening::Copied(copy, _) => Some(copy),
            _ => None,
        })
    }
}
