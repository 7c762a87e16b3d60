//! Watching memory for the accesses of waves.
//!
//! The GPU's few address watches see writes to global memory, each an aligned block that may hold several
//! watchpoints and much else. For LDS and private memory, the waves that can reach it are stepped.
//! Where we can only say what may have been written, the debugger compares the values.

use std::ops::Range;
use std::sync::atomic::Ordering;

use wavebreak_hardware::{
    self as hardware, Error, Process, Result, RuntimeState, Space, WatchKind,
};
use wavebreak_symbols::lanes::LaneMask;

use super::accesses::{Accesses, overlap};
use super::debuggee::Debuggee;
use super::session::Context;
use super::wave::WaveThread;
use crate::backend::{Access, Memory, Report, Thread, Touch, Watched};

type Saved<'a> = WaveThread<&'a Process>;

/// Of the instructions that write global memory, in bytes.
const STORE_SIZES: [u64; 2] = [8, 12];

/// As few blocks as it takes, if `block_around` can make them large enough.
fn cover(
    ranges: impl Iterator<Item = Range<u64>>,
    capacity: usize,
    block_around: impl Fn(Range<u64>) -> Range<u64>,
) -> Vec<Range<u64>> {
    let mut blocks = Vec::new();
    for Range { mut start, end } in ranges {
        while start < end {
            start = blocks.push_mut(block_around(start..end)).end.max(start + 1);
        }
    }
    loop {
        blocks.sort_by_key(|block| (block.start, u64::MAX - block.end));
        blocks.dedup_by(|inner, outer| inner.end <= outer.end);
        let join = |[low, high]: &[Range<u64>; 2]| {
            Some(block_around(low.start..high.end)).filter(|both| both.end >= high.end)
        };
        match blocks.array_windows().filter_map(join).min_by_key(|both| both.end - both.start) {
            Some(both) if blocks.len() > capacity => blocks.push(both),
            _ => return blocks,
        }
    }
}

impl Debuggee {
    /// Sets the GPU's address watches, if what is watched has changed.
    pub fn watch(&mut self, context: &Context) -> Result<()> {
        let all = context.breakpoints.iter().flat_map(|all| all.watched());
        let is_loaded = self.process.runtime_state() == RuntimeState::Loaded;
        let watched: Vec<_> =
            all.filter(|it| is_loaded && it.memory == Memory::Global).cloned().collect();
        if watched == self.watched {
            return Ok(());
        }
        let (process, ranges) = (&mut self.process, watched.iter().map(|it| it.range.clone()));
        let mut blocks =
            cover(ranges, process.watchpoint_capacity(), |it| process.watchable_range(it));
        for old in process.watchpoints().to_vec() {
            if blocks.extract_if(.., |block| *block == old.range).count() == 0 {
                process.remove_watchpoint(old.id)?;
            }
        }
        let mut missed = Vec::new();
        for block in blocks {
            match process.set_watchpoint(block.start, block.end - block.start, WatchKind::Store) {
                Err(Error::NoWatchpointLeft) => missed.push(block),
                set => _ = set?,
            }
        }
        let is_missed = |one: &&Watched| missed.iter().any(|block| overlap(block, &one.range));
        let mut numbers: Vec<_> = watched.iter().filter(is_missed).map(|it| it.number).collect();
        numbers.dedup();
        for number in numbers {
            context.report(Report::Notice(format!(
                "warning: watchpoint {number} does not see the GPU's writes; its watch registers are all in use."
            )));
        }
        self.watched = watched;
        Ok(())
    }
}

/// A touch of which only the wave is known.
fn vague(thread: &Saved, watched: &Watched) -> Touch {
    let (by, lanes) = (Some((thread.key(), thread.pc())), thread.active_lanes());
    Touch { watched: watched.clone(), by, lanes, access: Access::Unknown }
}

/// For a wave that an address watch has stopped, at best just after the instruction.
pub(super) fn trapped(thread: &Saved, watched: &[Watched]) -> Vec<Touch> {
    let wave: hardware::Wave = thread.saved();
    let writes = STORE_SIZES.into_iter().filter_map(|size| {
        let pc = wave.pc().wrapping_sub(size);
        let instruction = wave.instruction_at(pc).filter(|it| u64::from(it.size) == size)?;
        Some((pc, Accesses::of(thread, &instruction).filter(|it| it.kind != Access::Read)?))
    });
    let writes: Vec<_> = writes.collect();
    let touch = |one: &Watched| {
        let exact = writes.iter().find_map(|(pc, write)| {
            let lanes = write.lanes_in(Space::Global, &one.range) & thread.active_lanes();
            let by = Some((thread.key(), *pc));
            (lanes != 0).then(|| Touch { by, lanes, access: write.kind, ..vague(thread, one) })
        });
        exact.unwrap_or_else(|| vague(thread, &Watched { reads: false, ..one.clone() }))
    };
    let blocks: Vec<_> =
        wave.watchpoints().into_iter().filter_map(|id| thread.owner().watchpoint(id)).collect();
    let is_hit = |one: &&Watched| blocks.iter().any(|block| overlap(&block.range, &one.range));
    watched.iter().filter(is_hit).map(touch).collect()
}

/// The watched LDS and private memory within a wave's reach, with the space and the lanes of each.
fn within_reach<'a>(
    thread: &'a Saved,
    context: &'a Context,
) -> impl Iterator<Item = (&'a Watched, Space, LaneMask)> {
    let is_in = |group| thread.wave().is_some_and(|wave| (wave.dispatch, wave.group) == group);
    context.breakpoints.iter().flat_map(|all| all.watched()).filter_map(move |one| {
        match one.memory {
            Memory::Local { dispatch, group } if is_in((dispatch, group)) => {
                Some((one, Space::Local, LaneMask::MAX))
            }
            Memory::Private { thread: own, lane } if own == thread.key() => {
                Some((one, Space::PrivateLane, 1 << lane))
            }
            _ => None,
        }
    })
}

pub(super) fn needs_stepping(thread: &Saved, context: &Context) -> bool {
    within_reach(thread, context).next().is_some()
}

/// What the instruction at a wave's PC will do to watched LDS and private memory.
pub(super) fn of_next_instruction(thread: &Saved, context: &Context) -> Vec<Touch> {
    let accesses = thread.saved().instruction().and_then(|it| Accesses::of(thread, &it));
    let touch = |(one, space, own): (&Watched, Space, LaneMask)| {
        let accesses = accesses.as_ref().filter(|it| one.reads || it.kind != Access::Read)?;
        match accesses.lanes_in(space, &one.range) & own & thread.active_lanes() {
            0 => (accesses.is_unclear && space == Space::Local).then(|| vague(thread, one)),
            lanes => Some(Touch { lanes, access: accesses.kind, ..vague(thread, one) }),
        }
    };
    within_reach(thread, context).filter_map(touch).collect()
}

/// The touches that are certain go first, since a change is put down to the first.
pub(super) fn report(mut touches: Vec<Touch>, context: &Context) {
    let Some(breakpoints) = &context.breakpoints else { return };
    touches.sort_by_key(|touch| (touch.access == Access::Unknown, touch.by));
    let exact: Vec<_> = touches
        .iter()
        .filter(|it| it.access != Access::Unknown)
        .map(|it| it.watched.number)
        .collect();
    touches
        .retain(|touch| touch.access != Access::Unknown || !exact.contains(&touch.watched.number));
    for touch in touches {
        breakpoints.touched(touch);
        context.touches.fetch_add(1, Ordering::Relaxed);
        context.report(Report::Watched);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of 64 bytes to 64 KiB.
    fn block_around(wanted: Range<u64>) -> Range<u64> {
        let blocks = (6..=16).map(|bits| (wanted.start >> bits << bits, 1 << bits));
        let mut blocks = blocks.map(|(start, size)| start..start + size);
        blocks.clone().find(|block| block.end >= wanted.end).or(blocks.next_back()).unwrap()
    }

    #[test]
    fn the_nearest_blocks_are_joined_until_the_registers_suffice() {
        let ranges =
            [0x1000..0x1004, 0x1008..0x100c, 0x10c0..0x10c4, 0x8000..0x8004, 0x9_0000..0x9_0004];
        let covered = |capacity| cover(ranges.iter().cloned(), capacity, block_around);
        assert_eq!(
            covered(4),
            [0x1000..0x1040, 0x10c0..0x1100, 0x8000..0x8040, 0x9_0000..0x9_0040]
        );
        assert_eq!(covered(3), [0x1000..0x1100, 0x8000..0x8040, 0x9_0000..0x9_0040]);
        assert_eq!(covered(1), [0..0x1_0000, 0x9_0000..0x9_0040]);
    }
}
