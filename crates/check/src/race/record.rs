//! What is remembered of an access.

use std::sync::Arc;

use wavebreak_gpu::{AccessKind, Intent};

use super::{Knowledge, Time};
use crate::Work;
use crate::calls::Stack;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Class {
    #[default]
    Read,
    Write,
    /// A write of the value that a concurrent one has just left there. Each of those writers may
    /// read it back.
    Echo,
    /// An atomic addition or the like.
    Update,
    Exchange,
    CompareAndSwap,
    /// An atomic load, or what stands in for one. It is never remembered.
    Poll,
}

impl Class {
    pub fn of(intent: Intent) -> Self {
        match intent {
            Intent::Load => Self::Read,
            Intent::CoherentLoad => Self::Poll,
            Intent::Store => Self::Write,
            Intent::Update { .. } => Self::Update,
            Intent::Exchange => Self::Exchange,
            Intent::CompareAndSwap => Self::CompareAndSwap,
        }
    }

    /// An atomic store is a plain store in machine code, so a write never conflicts with the
    /// accesses that locks and flags are made of. A loop around a compare-and-swap starts with a
    /// plain read, whose value it then verifies.
    pub fn conflicts_with(self, earlier: Self) -> bool {
        use Class::*;
        matches!(
            (self, earlier),
            (Read, Write | Update | Exchange)
                | (Write, Read | Write | Echo | Update)
                | (Update, Read | Write | Echo)
                | (Exchange, Read)
        )
    }

    /// Where the accesses are that it may conflict with.
    pub fn rival_planes(self) -> &'static [Plane] {
        use Plane::*;
        match self {
            Self::Read => Plane::WRITES,
            Self::Write | Self::Echo => &[Write, Read, LaterRead, Atomic, LaterAtomic],
            Self::Update => &[Write, Read, LaterRead],
            Self::Exchange => &[Read, LaterRead],
            Self::CompareAndSwap | Self::Poll => &[],
        }
    }

    /// Where it is remembered, and where if an earlier access has to keep that place.
    pub fn planes(self) -> (Plane, Plane) {
        match self {
            Self::Read | Self::Poll => (Plane::Read, Plane::LaterRead),
            Self::Write | Self::Echo => (Plane::Write, Plane::Write),
            _ => (Plane::Atomic, Plane::LaterAtomic),
        }
    }

    pub fn kind(self) -> AccessKind {
        match self {
            Self::Read | Self::Poll => AccessKind::Load,
            Self::Write | Self::Echo => AccessKind::Store,
            _ => AccessKind::Atomic,
        }
    }
}

/// Each holds one access for each byte. Reads do not conflict with each other, nor do atomics, so
/// two of each are kept: whoever writes next is a stranger to at least one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Plane {
    Write,
    Read,
    LaterRead,
    Atomic,
    LaterAtomic,
}

impl Plane {
    pub const COUNT: usize = 5;
    pub const WRITES: &[Self] = &[Self::Write, Self::Atomic, Self::LaterAtomic];
}

/// When some memory last had each kind of access.
#[derive(Clone, Copy, Default)]
pub struct Recency([Time; Plane::COUNT]);

impl Recency {
    #[inline]
    pub fn note(&mut self, class: Class, now: Time) {
        self.0[class.planes().0 as usize] = now;
    }

    #[inline]
    pub fn has_rival_after(&self, class: Class, time: Time) -> bool {
        class.rival_planes().iter().any(|&plane| self.0[plane as usize] > time)
    }
}

/// Where a wave stands.
#[derive(Clone, Default)]
pub struct Stance {
    pub wave: u8,
    pub stack: Stack,
    /// Its stores up to this time have reached memory.
    pub drained: Time,
    pub knowledge: Option<Arc<Knowledge>>,
}

/// Counts from 1, in the order of time.
pub type RecordId = u32;

/// One instruction of one wave, for as long as the wave does not synchronise.
pub struct Record {
    pub work: Arc<Work>,
    pub group: u64,
    /// When its work-group last passed a barrier.
    pub barrier: Time,
    pub stance: Stance,
    pub pc: u64,
    pub class: Class,
    pub bytes: u8,
    /// Another wave has synchronised by reading it, so it was an atomic store.
    pub is_flag: bool,
    /// It was an atomic that took in whatever the value that it replaced had to pass on.
    pub has_acquired: bool,
    /// When it first ran, and when last.
    pub time: Time,
    pub last: Time,
}
