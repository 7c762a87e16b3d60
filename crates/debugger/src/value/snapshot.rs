//! A copy of one lane's value, which stays as it was when the program moves on.

use std::ops::Range;
use std::sync::Arc;

use wavebreak_symbols::location::{AddressSpace, Location, Piece, Unavailable};
use wavebreak_symbols::types::Type;

use super::Viewer;
use crate::architecture::spell_address;
use crate::expression::{Bound, ExpressionError};

/// Only this much of a larger value is read.
const MAX_BYTES: u64 = 1 << 16;

pub(crate) struct Snapshot {
    pub ty: Type,
    bytes: Arc<[u8]>,
    /// In order.
    holes: Vec<(Range<u64>, Unavailable)>,
    /// Where it was, if in the default space.
    address: Option<u64>,
}

impl Snapshot {
    /// Fails only if the value is in memory that cannot be read.
    pub fn take(viewer: &Viewer, ty: Type, location: Location) -> Result<Self, ExpressionError> {
        let size = ty.size().unwrap_or(0).min(MAX_BYTES);
        let address = match &location {
            Location::Memory { space: AddressSpace::DEFAULT, address } => {
                Some(address.get(viewer.lane))
            }
            _ => None,
        };
        let mut pieces = match location {
            Location::Pieces(pieces) => pieces,
            location => vec![Piece { size, location }],
        };
        pieces.push(Piece { size, location: Location::Unavailable(Unavailable::OptimizedOut) });

        let (mut bytes, mut holes, mut start) = (vec![0; size as usize], Vec::new(), 0);
        for piece in pieces {
            let range = start..start + piece.size.min(size - start);
            start = range.end;
            let out = &mut bytes[range.start as usize..range.end as usize];
            match read(viewer, piece.location, out) {
                Err(ExpressionError::Unavailable(reason))
                    if !matches!(reason, Unavailable::Unreadable(_)) =>
                {
                    holes.push((range, reason));
                }
                result => result?,
            }
        }
        Ok(Self { ty, bytes: bytes.into(), holes, address })
    }

    pub(super) fn address(&self) -> Option<u64> {
        self.address
    }

    /// Whether what starts at an offset was read.
    pub(super) fn reaches(&self, offset: u64) -> bool {
        offset < MAX_BYTES
    }

    pub(super) fn wholly_missing(&self, offset: u64, size: u64) -> Option<&Unavailable> {
        let end = offset.saturating_add(size).min(MAX_BYTES);
        let covers = |range: &Range<u64>| range.contains(&offset) && end <= range.end;
        self.holes.iter().find(|(range, _)| covers(range)).map(|(_, reason)| reason)
    }

    pub(super) fn bytes(&self, offset: u64, size: u64) -> Result<&[u8], Unavailable> {
        let end = offset.saturating_add(size);
        if let Some((_, reason)) =
            self.holes.iter().find(|(hole, _)| hole.start < end && offset < hole.end)
        {
            return Err(reason.clone());
        }
        self.bytes.get(offset as usize..end as usize).ok_or(Unavailable::InDoubt("it is too large"))
    }

    pub(super) fn integer(&self, offset: u64, size: u64) -> Result<u128, Unavailable> {
        Ok(self.bytes(offset, size)?.iter().rfold(0, |all, &byte| all << 8 | u128::from(byte)))
    }

    pub(super) fn location(&self) -> Location {
        let known = |offset| Location::Bytes { bytes: self.bytes.clone(), offset };
        let (mut pieces, mut end) = (Vec::new(), 0);
        for (hole, reason) in &self.holes {
            pieces.push(Piece { size: hole.start - end, location: known(end) });
            pieces.push(Piece {
                size: hole.end - hole.start,
                location: Location::Unavailable(reason.clone()),
            });
            end = hole.end;
        }
        pieces.push(Piece { size: self.bytes.len() as u64 - end, location: known(end) });
        pieces.push(Piece {
            size: u64::MAX,
            location: Location::Unavailable(Unavailable::InDoubt("it is too large")),
        });
        Location::Pieces(pieces)
    }

    /// For use in later expressions.
    pub fn as_bound(&self) -> Bound {
        Bound::fixed(self.ty.clone(), self.location())
    }
}

fn read(viewer: &Viewer, location: Location, out: &mut [u8]) -> Result<(), ExpressionError> {
    if let (Location::Memory { space, address }, false) = (&location, out.is_empty()) {
        let (thread, address) =
            (viewer.frame.ok_or(ExpressionError::NoFrame)?.thread, address.get(viewer.lane));
        if thread.read(*space, address, viewer.lane, out) {
            return Ok(());
        }
        let mut each = (0..out.len() as u64).map(|offset| address.wrapping_add(offset));
        let bad =
            each.find(|&at| !thread.read(*space, at, viewer.lane, &mut [0])).unwrap_or(address);
        return Err(Unavailable::Unreadable(spell_address(Some(thread), *space, bad)).into());
    }
    let mut evaluation = viewer.evaluation();
    for (number, chunk) in out.chunks_mut(8).enumerate() {
        let bits = evaluation.load(location.clone().advance(number as u64 * 8), chunk.len() as u64);
        chunk.copy_from_slice(&bits.get(viewer.lane).to_le_bytes()[..chunk.len()]);
    }
    evaluation.checked(())
}
