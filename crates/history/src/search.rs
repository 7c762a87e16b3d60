//! Finds the last thing that touched some bytes.

use std::ops::Range;

use parking_lot::Mutex;
use wavebreak_gpu::record::{Alteration, Attention, Occurrence, Pause};
use wavebreak_gpu::{
    AccessKind, BufferId, DmaCopy, Observer, SpaceId, Span, Verdict, WaveAccess, WaveId, WaveView,
};

use crate::Timeline;
use crate::timeline::Result;

/// Whose memory some bytes are in.
#[derive(Clone, Debug)]
pub enum Place {
    /// With the buffer that was there when the search began, and the bytes' offsets in it.
    Global {
        space: SpaceId,
        addresses: Range<u64>,
        buffer: (BufferId, Range<u64>),
    },
    /// That of this wave's work-group.
    Lds {
        wave: WaveId,
        offsets: Range<u64>,
    },
    Private {
        wave: WaveId,
        lane: usize,
        offsets: Range<u64>,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Sought {
    AnyWrite,
    /// A load, store or atomic by one instruction of one lane.
    Access {
        wave: WaveId,
        lane: usize,
        pc: u64,
    },
    /// From the bytes or to them.
    AnyCopy,
}

#[derive(Clone, Copy, Debug)]
pub enum Deed {
    Wave {
        wave: WaveId,
        lanes: u64,
    },
    Copy(DmaCopy),
    /// It may have left the bytes alone.
    Alteration(Alteration),
}

#[derive(Clone, Copy, Debug)]
pub enum Found {
    /// It took the tick that starts here.
    Deed(u64, Deed),
    /// The memory began its life within the history, and nothing has touched it since.
    Nothing,
    /// The history does not go back far enough to tell.
    Unknown,
    /// It is not in this interval. The search goes on before this tick.
    NotYet(u64),
}

impl Place {
    /// None if it is out of the wave's reach.
    fn span_for(&self, view: WaveView) -> Option<Span> {
        let own = view.id();
        match self.clone() {
            Self::Global { space, addresses, .. } => {
                (view.dispatch().launch.space.id() == space).then_some(Span::Global(addresses))
            }
            Self::Lds { wave, offsets } => ((own.dispatch, own.group)
                == (wave.dispatch, wave.group))
                .then_some(Span::Lds(offsets)),
            Self::Private { wave, lane, offsets } => {
                (own == wave).then_some(Span::Private { lane, offsets })
            }
        }
    }
}

struct Searcher<'a> {
    code: &'a dyn Observer,
    place: &'a Place,
    sought: Sought,
    deed: Mutex<Option<Deed>>,
}

impl Observer for Searcher<'_> {
    fn has_breakpoint(&self, space: SpaceId, pc: u64) -> bool {
        self.code.has_breakpoint(space, pc)
    }

    fn catches_non_finite(&self) -> bool {
        self.code.catches_non_finite()
    }

    fn takes_debug_traps(&self) -> bool {
        self.code.takes_debug_traps()
    }

    fn follows_divergence(&self) -> bool {
        self.code.follows_divergence()
    }

    fn watches_memory(&self, view: WaveView) -> bool {
        let is_suspect = match self.sought {
            Sought::AnyWrite => true,
            Sought::Access { wave, .. } => wave == view.id(),
            Sought::AnyCopy => false,
        };
        is_suspect && self.place.span_for(view).is_some()
    }

    fn accessed(&self, view: WaveView, at: u64, accesses: &[WaveAccess]) -> Verdict {
        let lanes_of = |access: &WaveAccess| {
            let suspects = match self.sought {
                Sought::AnyWrite if access.kind != AccessKind::Load => u64::MAX,
                Sought::Access { lane, pc, .. } if pc == at => 1 << lane,
                _ => return 0,
            };
            self.place.span_for(view).map_or(0, |span| access.lanes_touching(&span)) & suspects
        };
        match accesses.iter().map(lanes_of).fold(0, |all, lanes| all | lanes) {
            0 => Verdict::Continue,
            lanes => {
                *self.deed.lock() = Some(Deed::Wave { wave: view.id(), lanes });
                Verdict::Stop
            }
        }
    }
}

impl Searcher<'_> {
    fn is_copied_by(&self, copy: &DmaCopy) -> bool {
        let Place::Global { space, addresses, .. } = self.place else { return false };
        let is_read = || copy.src.is_some_and(|source| source.overlaps(addresses));
        copy.space == *space
            && match self.sought {
                Sought::AnyWrite => copy.dst.overlaps(addresses),
                Sought::AnyCopy => copy.dst.overlaps(addresses) || is_read(),
                Sought::Access { .. } => false,
            }
    }

    fn judge(&self, occurrence: Occurrence, tick: u64) -> Option<Found> {
        match (occurrence, self.place, self.sought) {
            (Occurrence::Copied(copy), ..) => {
                self.is_copied_by(&copy).then_some(Found::Deed(tick, Deed::Copy(copy)))
            }
            (Occurrence::Altered(by), _, Sought::AnyWrite) => {
                Some(Found::Deed(tick, Deed::Alteration(by)))
            }
            (
                Occurrence::Mapped { buffer, is_untouched },
                Place::Global { buffer: (own, _), .. },
                _,
            ) if buffer == *own => Some(if is_untouched { Found::Nothing } else { Found::Unknown }),
            _ => None,
        }
    }
}

impl Timeline {
    /// Searches the interval that holds the last tick before `before`. The replay is left wherever
    /// that takes it.
    pub fn search(
        &mut self,
        place: &Place,
        sought: Sought,
        before: u64,
        observer: &dyn Observer,
    ) -> Result<Found> {
        let Some(number) = self.interval_before(before) else { return Ok(Found::Unknown) };
        let searcher = Searcher { code: observer, place, sought, deed: Mutex::default() };
        let interval = self.intervals[number].clone();
        let is_promising = match (sought, place) {
            (Sought::Access { wave, .. }, _) => !self.turns_of(wave, number).is_empty(),
            (_, Place::Global { buffer: (buffer, offsets), .. }) => {
                interval.may_change(*buffer, offsets.clone())
                    || interval.copies().any(|copy| searcher.is_copied_by(copy))
            }
            _ => true,
        };
        let mut found = match place {
            Place::Lds { wave, .. } | Place::Private { wave, .. }
                if !interval.begins_with_group_of(*wave) && matches!(sought, Sought::AnyWrite) =>
            {
                let is_recorded = interval.dispatches().any(|dispatch| dispatch == wave.dispatch);
                if is_recorded { Found::Nothing } else { Found::Unknown }
            }
            _ => Found::NotYet(interval.ticks().start),
        };
        if is_promising {
            self.enter(number, observer)?;
            loop {
                let pause = self.play(before, &searcher, Attention::Everything)?;
                let tick = self.now().saturating_sub(1);
                let news = match pause {
                    Pause::Arrived => break,
                    Pause::Stopped => searcher.deed.lock().take().map(|it| Found::Deed(tick, it)),
                    Pause::After(occurrence) => searcher.judge(occurrence, tick),
                };
                found = news.unwrap_or(found);
            }
        }
        Ok(found)
    }
}
