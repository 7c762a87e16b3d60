//! What a memory instruction touched, for observers.

use std::ops::Range;

use wavebreak_lanes::ActiveLanes;

use super::Machine;
use super::address::{Area, Place};
use crate::Intent;
use crate::code::Recording;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    Load,
    Store,
    Atomic,
}

/// Some bytes of the memory that a wave can reach.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Span {
    Global(Range<u64>),
    Lds(Range<u64>),
    /// In the stack of one lane of the wave that made the access.
    Private {
        lane: usize,
        offsets: Range<u64>,
    },
}

/// One load, store or atomic of a wave. A scalar load counts as made by each active lane.
#[derive(Clone, Debug)]
pub struct WaveAccess {
    pub kind: AccessKind,
    pub lanes: u64,
    pub bytes_per_lane: u32,
    areas: Areas,
    lows: [u32; 64],
    stack: Area,
}

#[derive(Clone, Debug)]
enum Areas {
    Shared(Area),
    PerLane(Vec<Area>),
}

impl WaveAccess {
    /// Where a lane's bytes are, in pieces. Private memory shows as the global memory behind it.
    pub fn spans(&self, lane: usize) -> impl Iterator<Item = Span> {
        let area = match &self.areas {
            Areas::Shared(area) => *area,
            Areas::PerLane(areas) => areas[lane],
        };
        area.pieces(self.lows[lane], lane, self.bytes_per_lane).filter_map(|(place, bytes)| {
            let from = |start: u64| start..start.saturating_add(bytes.len() as u64);
            match place {
                Place::Global(address) => Some(Span::Global(from(address))),
                Place::Lds(offset) => Some(Span::Lds(from(offset as u64))),
                Place::OutOfRange => None,
            }
        })
    }

    /// The lanes that touched any byte of `span`.
    pub fn lanes_touching(&self, span: &Span) -> u64 {
        let overlap = |a: &Range<u64>, b: &Range<u64>| a.start < b.end && b.start < a.end;
        match (span, &self.areas) {
            (Span::Private { lane, offsets }, _) => {
                let length = offsets.end.saturating_sub(offsets.start).min(1 << 20) as u32;
                let pieces = self.stack.pieces(offsets.start as u32, *lane, length);
                pieces.fold(0, |lanes, (place, bytes)| match place {
                    Place::Global(at) => {
                        lanes
                            | self.lanes_touching(&Span::Global(
                                at..at.saturating_add(bytes.len() as u64),
                            ))
                    }
                    _ => lanes,
                })
            }
            (Span::Lds(_), Areas::Shared(Area::Global { .. } | Area::Interleaved { .. }))
            | (Span::Global(_), Areas::Shared(Area::Lds { .. })) => 0,
            (Span::Global(wanted), Areas::Shared(area))
                if !overlap(wanted, &self.bounds(*area)) =>
            {
                0
            }
            _ => {
                let touches = |lane: &usize| {
                    self.spans(*lane).any(|own| match (&own, span) {
                        (Span::Global(a), Span::Global(b)) | (Span::Lds(a), Span::Lds(b)) => {
                            overlap(a, b)
                        }
                        _ => false,
                    })
                };
                ActiveLanes(self.lanes).filter(touches).fold(0, |lanes, lane| lanes | 1 << lane)
            }
        }
    }

    /// Global addresses that hold all that the lanes touched.
    fn bounds(&self, area: Area) -> Range<u64> {
        let (base, bias, scale) = match area {
            Area::Global { base, .. } => (base, 0, 1),
            Area::Interleaved { base, bias, lanes } => (base, bias, u64::from(lanes)),
            Area::Lds { .. } => return 0..0,
        };
        let offsets = || self.lows.iter().map(|low| low.wrapping_add(bias));
        let (least, most) = (offsets().min().unwrap_or(0), offsets().max().unwrap_or(0));
        let start = base.wrapping_add(u64::from(least & !3) * scale);
        let end = base.wrapping_add((u64::from(most) + u64::from(self.bytes_per_lane) + 3) * scale);
        if start <= end { start..end } else { 0..u64::MAX }
    }
}

impl Machine<'_> {
    #[inline(always)]
    pub(super) fn lanes_recorded(&self, recording: &Recording) -> u64 {
        match recording {
            Recording::Scalar { .. } => self.exec(),
            Recording::Vector { address, .. } => self.lanes_of(address),
        }
    }

    /// Notes the access that the next operation is about to make.
    pub(super) fn record(&mut self, recording: &Recording) {
        let (registers, layout, lanes) =
            (&self.wave.registers, &self.around.layout, self.lanes_recorded(recording));
        let stack = Area::Interleaved {
            base: self.wave.scratch_base,
            bias: 0,
            lanes: registers.lanes() as u32,
        };
        let mut lows = [0; 64];
        let (kind, bytes_per_lane, areas) = match *recording {
            Recording::Scalar { address, bytes } => (
                AccessKind::Load,
                bytes,
                Areas::Shared(Area::unbounded(address.resolve(registers).0)),
            ),
            Recording::Vector { address, intent, bytes, .. } => {
                let kind = match intent {
                    Intent::Load | Intent::CoherentLoad => AccessKind::Load,
                    Intent::Store => AccessKind::Store,
                    _ => AccessKind::Atomic,
                };
                let Some(first) = ActiveLanes(lanes).next() else { return };
                // Inactive lanes take the first one's address, so that they widen no bounds.
                let own = registers.vector(address.vector);
                lows.fill(own[first]);
                ActiveLanes(lanes).for_each(|lane| lows[lane] = own[lane]);
                let (area, is_shared) = address.area(registers, layout, first);
                let has_one_high = !address.is_wide() || {
                    let highs = registers.vector(address.vector.plus(1));
                    ActiveLanes(lanes).all(|lane| highs[lane] == highs[first])
                };
                let each =
                    || (0..own.len()).map(|lane| address.area(registers, layout, lane).0).collect();
                (
                    kind,
                    bytes,
                    if is_shared && has_one_high {
                        Areas::Shared(area)
                    } else {
                        Areas::PerLane(each())
                    },
                )
            }
        };
        self.around.accesses.push(WaveAccess { kind, lanes, bytes_per_lane, areas, lows, stack });
    }
}
