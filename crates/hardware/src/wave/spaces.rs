//! A wave's address spaces, and where their bytes lie in the process's memory.

use std::ops::Range;

use super::Wave;
use crate::{Error, Memory, Result};

/// Scratch memory gives each lane in turn this many bytes.
const INTERLEAVE: u64 = 4;
/// The bits of a generic address that choose its aperture.
const APERTURE_BITS: u64 = 0xffff << 48;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Global,
    /// Global memory, with LDS and a lane's private memory each in an aperture.
    Generic,
    Local,
    PrivateLane,
    /// The private memory of all a wave's lanes, interleaved.
    PrivateWave,
}

impl Space {
    pub fn address_bits(self) -> u32 {
        if matches!(self, Self::Global | Self::Generic) { 64 } else { 32 }
    }

    pub fn last_address(self) -> u64 {
        u64::MAX >> (64 - self.address_bits())
    }

    pub fn null(self) -> u64 {
        if self.address_bits() == 64 { 0 } else { self.last_address() }
    }

    /// Where it begins among generic addresses. The driver gives every GPU since gfx9 the same.
    pub fn aperture(self) -> Option<u64> {
        match self {
            Self::Global | Self::Generic => Some(0),
            Self::Local => Some(1 << 48),
            Self::PrivateLane => Some(2 << 48),
            Self::PrivateWave => None,
        }
    }

    /// The same place, in a space other than the generic one.
    pub fn lower(self, address: u64) -> (Self, u64) {
        let holds = |space: &Self| space.aperture() == Some(address & APERTURE_BITS);
        let space = match self {
            Self::Generic => [Self::Local, Self::PrivateLane].into_iter().find(holds),
            _ => Some(self),
        };
        let space = space.unwrap_or(Self::Global);
        (space, address & space.last_address())
    }

    /// From an address to the end of the space.
    fn room_from(self, address: u64) -> u64 {
        (self.last_address() - address).saturating_add(1)
    }
}

impl Wave<'_> {
    fn checked_lane(self, lane: Option<usize>) -> Result<u64> {
        lane.filter(|lane| *lane < self.size().lanes())
            .map(|it| it as u64)
            .ok_or(Error::UnknownLane)
    }

    /// Gives the address in `to`, and for how many bytes on the two run side by side.
    pub fn convert(
        self,
        from: Space,
        address: u64,
        lane: Option<usize>,
        to: Space,
    ) -> Result<(u64, u64)> {
        use Space::*;
        let (space, address) = from.lower(address);
        let is_related = match (space, to) {
            _ if from == Generic || space == to => true,
            (_, Generic) => space.aperture().is_some(),
            (Local, _) | (_, Local) | (Global, _) => false,
            _ => true,
        };
        match (space, to, space.aperture()) {
            _ if address == space.null() && is_related => return Ok((to.null(), 0)),
            _ if space == to => return Ok((address, to.room_from(address))),
            (_, Generic, Some(base)) => return Ok((base | address, space.room_from(address))),
            (Local, ..) | (_, Local | Generic, _) => return Err(Error::NoConversion),
            _ => {}
        }
        let (Range { start, end }, row) = (self.record.scratch.clone(), self.row_bytes());
        let offset = match space {
            PrivateLane => {
                address / INTERLEAVE * row
                    + self.checked_lane(lane)? * INTERLEAVE
                    + address % INTERLEAVE
            }
            PrivateWave => address,
            _ => address.wrapping_sub(start),
        };
        let room = (end - start).checked_sub(offset).filter(|room| *room > 0);
        let room = match room.ok_or(Error::NoConversion)? {
            _ if space == PrivateLane || to == PrivateLane => INTERLEAVE - offset % INTERLEAVE,
            room => room,
        };
        match to {
            PrivateLane if offset % row / INTERLEAVE != self.checked_lane(lane)? => {
                Err(Error::NoConversion)
            }
            PrivateLane => Ok((offset / row * INTERLEAVE + offset % INTERLEAVE, room)),
            PrivateWave => Ok((offset, room)),
            _ => Ok((start + offset, room)),
        }
    }

    /// Of one dword in each lane.
    fn row_bytes(self) -> u64 {
        INTERLEAVE * self.size().lanes() as u64
    }

    /// Gives how many bytes it has read, of which there is at least one if any was asked for.
    pub fn read(
        self,
        space: Space,
        address: u64,
        lane: Option<usize>,
        out: &mut [u8],
    ) -> Result<usize> {
        self.transfer((space, address), lane, out.len(), |memory, at, part| {
            memory.read(at, &mut out[part])
        })
    }

    pub fn write(
        self,
        space: Space,
        address: u64,
        lane: Option<usize>,
        bytes: &[u8],
    ) -> Result<usize> {
        self.transfer((space, address), lane, bytes.len(), |memory, at, part| {
            memory.write(at, &bytes[part])
        })
    }

    fn transfer(
        self,
        (space, address): (Space, u64),
        lane: Option<usize>,
        length: usize,
        mut move_part: impl FnMut(&dyn Memory, u64, Range<usize>) -> usize,
    ) -> Result<usize> {
        let ((space, start), mut done) = (space.lower(address), 0);
        let memory =
            if space == Space::Local { self.save_area()? } else { &**self.process.memory() };
        while let Some(next) = start.checked_add(done as u64).filter(|_| done < length) {
            let found = match space {
                Space::Global => Ok((next, space.room_from(next))),
                Space::Local => self.group.locate(next),
                _ => self.convert(space, next, lane, Space::Global),
            };
            let (at, room) = match found {
                Err(Error::UnknownLane) => return Err(Error::UnknownLane),
                found => found.unwrap_or((0, 0)),
            };
            let wanted = room.min((length - done) as u64) as usize;
            let moved = move_part(memory, at, done..done + wanted);
            done += moved;
            if moved < wanted.max(1) {
                break;
            }
        }
        if done == 0 && length > 0 { Err(Error::Memory(address)) } else { Ok(done) }
    }
}
