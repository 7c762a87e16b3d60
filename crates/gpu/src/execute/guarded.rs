//! Whole-wave loads and stores of memory that a recording or a replay guards.

use std::ops::Range;

use wavebreak_lanes::{ActiveLanes, Direction, Window};

use super::Machine;
use super::address::Area;
use super::memory::access;
use crate::code::MemoryOp;
use crate::record::PAGE;

impl Machine<'_> {
    /// False, having changed no register and no memory, if it must be done lane by lane.
    #[inline(never)]
    pub(super) fn load_or_store_guarded(&mut self, op: &MemoryOp, exec: u64) -> bool {
        let Some((window, through)) = self.prepared_window(op, exec) else { return false };
        let registers = &mut self.wave.registers;
        // SAFETY: the window lies within one region that allows the access. The translation cache
        // keeps its guard, and so both of the guard's buffers, which have the same size.
        let mut transfer = |host| unsafe { op.transfer.run(registers, Window { host, ..window }) };
        transfer(window.host) && through.is_none_or(transfer)
    }

    /// Also gives the window's place in the memory that a store must go through to.
    fn prepared_window(&mut self, op: &MemoryOp, exec: u64) -> Option<(Window, Option<*mut u8>)> {
        let first = ActiveLanes(exec).next()?;
        let window = self.window(op, first, |buffer| buffer.guard()?.seen().host())?;
        let registers = &self.wave.registers;
        let lows = registers.vector(op.address.vector);
        let address = match op.address.area(registers, &self.around.layout, first).0 {
            Area::Global { base, .. } => base.wrapping_add(lows[first].into()),
            Area::Interleaved { base, .. } => base,
            Area::Lds { .. } => return None,
        };
        let guard = self.around.memory.find_hinted(address, &op.hint)?.buffer.guard()?;
        let start = (window.host.addr() - guard.seen().host()?.addr()) as u64;
        let through = match (op.direction, guard.written_through_to()) {
            (Direction::Load, _) if op.coherent && guard.is_shared() => return None,
            (Direction::Store, Some(live)) => Some(live.host()?.wrapping_add(start as usize)),
            _ => None,
        };

        let (bytes, lanes) = (u64::from(op.element.bytes()), lows.len() as u64);
        let span = |least: u32, most: u32| -> Range<u64> {
            let (from, to) = (u64::from(least), u64::from(most) + bytes);
            match window.interleaved {
                true => start + (from & !3) * lanes..start + to.next_multiple_of(4) * lanes,
                false => start + from..start + to,
            }
        };
        // Inactive lanes count too at first, as that takes no branches and mostly does no harm.
        let offsets = lows.iter().map(|low| low.wrapping_add(window.bias));
        let (least, most) = offsets.fold((u32::MAX, 0), |(a, b), it| (a.min(it), b.max(it)));
        let access = access(op.direction);
        if most <= window.last && span(least, most).end - span(least, most).start <= PAGE {
            guard.prepare(span(least, most), access).ok()?;
        } else {
            for offset in ActiveLanes(exec).map(|lane| lows[lane].wrapping_add(window.bias)) {
                (offset <= window.last).then_some(())?;
                guard.prepare(span(offset, offset), access).ok()?;
            }
        }
        Some((window, through))
    }
}
