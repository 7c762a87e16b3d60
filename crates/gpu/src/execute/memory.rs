//! Loads and stores: a whole wave through one window of memory if it can, else lane by lane.

use std::ops::Range;

use wavebreak_isa::Family;
use wavebreak_lanes::{ActiveLanes, Direction, Window};

use super::Machine;
use super::address::{Area, Place};
use crate::code::{MemoryOp, ScalarLoad, Space};
use crate::memory::PageTable;
use crate::record::Outside;
use crate::{Access, Buffer, FaultCause, MemoryFault, Segment};

const MAX_ELEMENT_BYTES: usize = 16;
/// How far a window may extend to each side of the first lane's element.
const REACH: i64 = (1 << 30) - 1;

impl Machine<'_> {
    #[inline(always)]
    pub(super) fn load_or_store(&mut self, op: &MemoryOp) -> Result<(), MemoryFault> {
        let exec = self.lanes_of(&op.address);
        let Some(first_lane) = ActiveLanes(exec).next() else { return Ok(()) };
        if op.habits.wants_sample() {
            self.sample(op, exec);
        }
        if op.coherent {
            self.around.polls += 1;
            self.around.memory.forget_line();
        }
        let host_of = |buffer: &Buffer| buffer.host_for(access(op.direction));
        if let Some(window) = self.window(op, first_lane, host_of) {
            // SAFETY: the window lies within the group's LDS, or within one region that allows
            // the access and that the translation cache keeps mapped.
            if unsafe { op.transfer.run(&mut self.wave.registers, window) } {
                return Ok(());
            }
        }
        if !matches!(self.around.outside, Outside::Live) && self.load_or_store_guarded(op, exec) {
            return Ok(());
        }
        self.load_or_store_by_lane(op, exec)
    }

    #[cold]
    fn sample(&mut self, op: &MemoryOp, exec: u64) {
        let (registers, layout) = (&self.wave.registers, &self.around.layout);
        let (area, _) = op.address.area(registers, layout, exec.trailing_zeros() as usize);
        let segment = match (area, op.address.space) {
            (Area::Interleaved { .. }, Space::Buffer { index: None, .. }) => {
                (layout.target.family() == Family::Gfx9).then_some(Segment::Private)
            }
            (_, Space::Buffer { .. }) => None,
            (Area::Global { .. }, _) => Some(Segment::Global),
            (Area::Lds { .. }, _) => Some(Segment::Lds),
            (Area::Interleaved { .. }, _) => Some(Segment::Private),
        };
        let addresses = registers.vector(op.address.vector);
        if op.habits.note(segment, (op.direction, op.element), addresses, exec) {
            self.around.outgrown = Some(self.wave.pc);
        }
    }

    /// The host memory around the element of one lane.
    #[inline(always)]
    pub(super) fn window(
        &mut self,
        op: &MemoryOp,
        lane: usize,
        host_of: impl Fn(&Buffer) -> Option<*mut u8>,
    ) -> Option<Window> {
        let registers = &self.wave.registers;
        let (area, true) = op.address.area(registers, &self.around.layout, lane) else {
            return None;
        };
        let high = if op.address.is_wide() {
            registers.vector(op.address.vector.plus(1))[lane]
        } else {
            0
        };
        let bytes = u64::from(op.element.bytes());
        let mut region_at = |address| {
            let region = self.around.memory.find_hinted(address, &op.hint)?;
            let host = host_of(&region.buffer).filter(|_| region.allows(access(op.direction)))?;
            Some((host, region.start, region.size))
        };
        match area {
            Area::Lds { bias } => {
                let last = (self.lds.len() as u64).checked_sub(bytes)? as u32;
                Some(Window { host: self.lds.as_mut_ptr(), bias, last, high, interleaved: false })
            }
            Area::Global { base, end } => {
                let low = registers.vector(op.address.vector)[lane];
                let (host, start, size) = region_at(base.wrapping_add(low.into()))?;
                // The region in terms of the low dword, which it may begin before or end after.
                let begins = start.wrapping_sub(base) as i64;
                let first = begins.max(i64::from(low) - REACH).max(0);
                let last = ((begins + size as i64).min(end as i64) - bytes as i64)
                    .min(i64::from(low) + REACH)
                    .min(u32::MAX.into());
                let (host, bias) =
                    (host.wrapping_add((first - begins) as usize), (first as u32).wrapping_neg());
                Some(Window {
                    host,
                    bias,
                    last: u32::try_from(last - first).ok()?,
                    high,
                    interleaved: false,
                })
            }
            Area::Interleaved { base, bias, lanes } => {
                let (host, start, size) = region_at(base)?;
                let mut room = (size - (base - start)).min(1 << 31);
                if op.direction == Direction::Store {
                    room = room.min(self.stack_left_at(base));
                }
                let rows = room >> (4 * lanes).trailing_zeros();
                let last = (4 * rows).checked_sub(bytes)? as u32;
                Some(Window {
                    host: host.wrapping_add((base - start) as usize),
                    bias,
                    last,
                    high,
                    interleaved: true,
                })
            }
        }
    }

    /// How much of the wave's stack lies at and after an address.
    #[inline(always)]
    fn stack_left_at(&self, address: u64) -> u64 {
        self.around.stack_bytes.saturating_sub(address.wrapping_sub(self.wave.scratch_base))
    }

    #[cold]
    fn load_or_store_by_lane(&mut self, op: &MemoryOp, exec: u64) -> Result<(), MemoryFault> {
        let pieces = self.checked_pieces(op, exec)?;
        let bytes = op.element.bytes() as usize;
        let mut staged = [0; 64 * MAX_ELEMENT_BYTES];
        let dwords = || {
            let of_lane = move |lane: usize| {
                (0..bytes).step_by(4).map(move |byte| {
                    let start = lane * bytes + byte;
                    (op.data.plus(byte as u16 / 4), lane, start..start + bytes.min(4))
                })
            };
            ActiveLanes(exec).flat_map(of_lane)
        };
        let stores = op.direction == Direction::Store;
        if stores {
            self.around.memory.forget_line();
            for (register, lane, part) in dwords() {
                staged[part].copy_from_slice(
                    &self.wave.registers.vector(register)[lane].to_le_bytes()[..bytes.min(4)],
                );
            }
        }
        for (place, part) in pieces {
            let part = &mut staged[part];
            match place {
                Place::Global(address) if stores => self.around.memory.write(address, part)?,
                Place::Global(address) if op.coherent => {
                    self.around.memory.read_afresh(address, part)?;
                }
                Place::Global(address) => self.around.memory.read_cached(address, part)?,
                Place::Lds(offset) => match self.lds.get_mut(offset..offset + part.len()) {
                    Some(lds) if stores => lds.copy_from_slice(part),
                    Some(lds) => part.copy_from_slice(lds),
                    None => {}
                },
                Place::OutOfRange => {}
            }
        }
        if !stores {
            for (register, lane, part) in dwords() {
                let raw =
                    staged[part].iter().rev().fold(0, |raw, &byte| raw << 8 | u32::from(byte));
                self.wave.registers.vector_mut(register)[lane] = op.element.extend(raw);
            }
        }
        Ok(())
    }

    /// Where the bytes of the lanes' elements go, when those are laid end to end. Neighbours are
    /// joined, since each piece of the program's own memory costs a system call.
    pub(super) fn checked_pieces(
        &mut self,
        op: &MemoryOp,
        exec: u64,
    ) -> Result<Vec<(Place, Range<usize>)>, MemoryFault> {
        let (registers, bytes) = (&self.wave.registers, op.element.bytes());
        let mut pieces: Vec<(Place, Range<usize>)> = Vec::new();
        for lane in ActiveLanes(exec) {
            let (area, is_shared) = op.address.area(registers, &self.around.layout, lane);
            // A GPU would let such a store ruin another wave's stack. Stray loads do no harm.
            let must_be_in_stack = is_shared
                && matches!(area, Area::Interleaved { .. })
                && op.direction == Direction::Store;
            for (place, own) in area.pieces(registers.vector(op.address.vector)[lane], lane, bytes)
            {
                if let Place::Global(address) = place {
                    if must_be_in_stack && self.stack_left_at(address) == 0 {
                        return Err(MemoryFault {
                            address,
                            access: Access::Write,
                            cause: FaultCause::StackOverflow,
                        });
                    }
                    self.around.memory.check(address, own.len(), access(op.direction))?;
                }
                let start = lane * bytes as usize + own.start;
                match (place, pieces.last_mut()) {
                    (Place::Global(address), Some((Place::Global(last), part)))
                        if part.end == start && address == last.wrapping_add(part.len() as u64) =>
                    {
                        part.end += own.len();
                    }
                    _ => pieces.push((place, start..start + own.len())),
                }
            }
        }
        Ok(pieces)
    }

    #[inline(always)]
    pub(super) fn load_scalars(&mut self, op: &ScalarLoad) -> Result<(), MemoryFault> {
        let registers = &mut self.wave.registers;
        let (address, offset) = op.address.resolve(registers);
        let limit = op.limit.map(|limit| registers.read(&limit));
        let dst = &mut registers.scalars[usize::from(op.first)..][..usize::from(op.dwords)];
        if limit.is_none()
            && let Some(region) = self.around.memory.find_hinted(address, &op.hint)
            && let Some(host) = region.buffer.host_for(Access::Read)
            && address - region.start + 4 * dst.len() as u64 <= region.size
        {
            let first = host.wrapping_add((address - region.start) as usize).cast::<u32>();
            for (index, scalar) in dst.iter_mut().enumerate() {
                // SAFETY: the dword is aligned and inside the region. The read is volatile, so
                // this short loop does not become a call to `memcpy`.
                *scalar = unsafe { first.add(index).read_volatile() };
            }
            return Ok(());
        }
        let mut values = [0u32; 16];
        let in_range =
            limit.map_or(u64::MAX, |limit| limit.saturating_sub(offset) / 4).min(dst.len() as u64);
        if in_range > 0 {
            let values = bytemuck::cast_slice_mut(&mut values[..in_range as usize]);
            self.around.memory.read_cached(address, values)?;
        }
        dst.copy_from_slice(&values[..dst.len()]);
        Ok(())
    }
}

pub(super) fn access(direction: Direction) -> Access {
    match direction {
        Direction::Load => Access::Read,
        Direction::Store => Access::Write,
    }
}
