//! What lasts as long as a work-group.

mod barriers;
mod lds;

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use wavebreak_gpu::WaveView;
use wavebreak_lanes::Vector;

pub use self::barriers::{Barriers, Skipped};
pub use self::lds::Lds;
use crate::calls::Site;
use crate::race::{Knowledge, Stance, Time};

#[derive(Default)]
pub struct Group {
    pub index: u64,
    /// When it last passed a barrier.
    pub barrier: Time,
    pub waves: Vec<Wave>,
    pub lds: Lds,
    pub barriers: Barriers,
}

#[derive(Default)]
pub struct Wave {
    pub stance: Stance,
    /// When it last synchronised.
    pub since: Time,
    /// It is at the barrier, or has ended.
    pub is_waiting: bool,
    pub has_ended: bool,
    /// The lanes that have had each defect.
    pub reported: FxHashMap<Repeat, u64>,
    /// The last instruction that touched memory that was not its to touch, and the lanes that did.
    pub strays: (u64, u64),
    /// In a runtime's copy, the bytes of each loaded register that were not set, as if all lanes'
    /// values lay end to end.
    pub carried: Vec<(Vector, Vec<Range<u64>>)>,
}

/// What two defects share if one only repeats the other.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Repeat {
    OutOfBounds(Site),
    UseAfterFree(Site),
    Uninitialized(Site),
    Race(Site, Site),
    Barrier(Site),
}

impl Group {
    pub fn start(&mut self, view: WaveView, now: Time) {
        let items: usize = view.group_size().map(usize::from).iter().product();
        let lanes = view.wave_size().lanes();
        let count = items.div_ceil(lanes);
        let wave = |wave| Wave {
            stance: Stance { wave, ..Stance::default() },
            since: now,
            ..Wave::default()
        };
        (self.index, self.barrier) = (view.id().group, 0);
        self.waves.clear();
        self.waves.extend((0..count as u8).map(wave));
        self.lds.start(view.dispatch().launch.group_segment_size, count);
        self.barriers
            .start((0..count).map(|wave| u64::MAX >> (64 - lanes.min(items - wave * lanes))));
    }

    /// Orders all that its waves have done before all that they will do.
    pub fn pass_barrier(&mut self, now: Time) {
        let mut all: Option<Arc<Knowledge>> = None;
        for known in self.waves.iter_mut().filter_map(|wave| wave.stance.knowledge.take()) {
            match &mut all {
                Some(all) if !Arc::ptr_eq(all, &known) => Arc::make_mut(all).join(&known),
                _ => all = Some(known),
            }
        }
        for wave in &mut self.waves {
            (wave.stance.knowledge, wave.since, wave.is_waiting) =
                (all.clone(), now, wave.has_ended);
        }
        self.barrier = now;
        self.lds.forget_accesses();
    }
}
