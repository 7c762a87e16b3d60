//! A copy of one lane's value, which stays as it was when the program moves on.

use std::ops::Range;
use std::sync::Arc;

use wavebreak_symbols::lanes::PerLane;
use wavebreak_symbols::location::{AddressSpace, Location, Piece, Unavailable};
use wavebreak_symbols::types::Type;

use super::Viewer;
use crate::expression::{Bound, ExpressionError, Scalar, primitive};
use crate::registers::RegisterInfo;

/// Only this much of a larger value is read.
pub(super) const MAX_BYTES: u64 = 1 << 16;

#[derive(Clone)]
pub(crate) struct Snapshot {
    pub ty: Type,
    bytes: Arc<[u8]>,
    /// In order.
    holes: Vec<(Range<u64>, Unavailable)>,
    place: Option<(AddressSpace, u64)>,
    /// The register that it is the value of.
    pub register: Option<&'static RegisterInfo>,
}

impl Snapshot {
    /// Fails only if the value is in memory that cannot be read.
    pub fn take(viewer: &Viewer, ty: Type, location: Location) -> Result<Self, ExpressionError> {
        let size = ty.size().unwrap_or(0).min(MAX_BYTES);
        let place = match &location {
            Location::Memory { space, address } => Some((*space, address.get(viewer.lane))),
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
            let mut evaluation = viewer.evaluation();
            evaluation.read(piece.location, out);
            match evaluation.checked(()) {
                Err(ExpressionError::Unavailable(reason))
                    if !matches!(reason, Unavailable::Unreadable(_)) =>
                {
                    holes.push((range, reason));
                }
                result => result?,
            }
        }
        Ok(Self { ty, bytes: bytes.into(), holes, place, register: None })
    }

    pub fn of_bytes(ty: Type, bytes: impl Into<Arc<[u8]>>) -> Self {
        Self { ty, bytes: bytes.into(), holes: Vec::new(), place: None, register: None }
    }

    pub fn void() -> Self {
        Self::of_bytes(Type::void(), [])
    }

    /// An `int`, or a `long` if it needs one.
    pub fn integer(value: i64) -> Self {
        let size = if i32::try_from(value).is_ok() { 4 } else { 8 };
        Self::of_bytes(primitive::integer(size, true), &value.to_le_bytes()[..size as usize])
    }

    /// Where it was, if in memory.
    pub fn place(&self) -> Option<(AddressSpace, u64)> {
        self.place
    }

    /// What is in that memory by the time that this is evaluated.
    pub fn in_memory(&self) -> Option<Bound> {
        let (space, address) = self.place?;
        let address = PerLane::Uniform(address);
        Some(Bound::fixed(self.ty.clone(), Location::Memory { space, address }))
    }

    /// A number or pointer, as [`Scalar`] holds it.
    pub fn number(&self) -> Option<u64> {
        let scalar = Scalar::of(&self.ty)?;
        let bits = self.bits(0, scalar.size()).ok()?;
        Some(scalar.unpack(PerLane::Uniform(bits as u64)).get(0))
    }

    /// How many of its bytes were read.
    pub fn length(&self) -> u64 {
        self.bytes.len() as u64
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

    pub fn bytes(&self, offset: u64, size: u64) -> Result<&[u8], Unavailable> {
        let end = offset.saturating_add(size);
        if let Some((_, reason)) =
            self.holes.iter().find(|(hole, _)| hole.start < end && offset < hole.end)
        {
            return Err(reason.clone());
        }
        self.bytes.get(offset as usize..end as usize).ok_or(Unavailable::InDoubt("it is too large"))
    }

    pub(super) fn bits(&self, offset: u64, size: u64) -> Result<u128, Unavailable> {
        Ok(self.bytes(offset, size)?.iter().rfold(0, |all, &byte| all << 8 | u128::from(byte)))
    }

    fn location(&self) -> Location {
        let known = |offset| Location::Bytes { bytes: self.bytes.clone(), offset };
        if self.holes.is_empty() && self.length() < MAX_BYTES {
            return known(0);
        }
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
