//! Watchpoints on global memory, of which a GPU has a few. Each covers an aligned power of two.

use std::ops::{Range, RangeInclusive};

use nix::errno::Errno;
use wavebreak_kfd::debug::{ClearAddressWatch, SetAddressWatch, SetLaunchOverride, Traps};
use wavebreak_kfd::topology::debug_property;

use super::{Process, RuntimeState};
use crate::{AgentId, Error, Result, WatchpointId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WatchKind {
    Load,
    /// Atomics too.
    Store,
    Atomic,
    All,
}

/// Whether other processes draw on the same watch registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sharing {
    Unsupported,
    Shared,
    Exclusive,
}

#[derive(Clone, Debug)]
pub struct Watchpoint {
    pub id: WatchpointId,
    pub kind: WatchKind,
    /// What the GPUs really watch.
    pub range: Range<u64>,
    /// The register that it has on each.
    pub(crate) registers: Vec<(AgentId, u32)>,
}

/// The smallest block that holds `wanted`, or else as much of its start as a block can.
fn block_around(wanted: Range<u64>, sizes: RangeInclusive<u32>) -> Range<u64> {
    let covering = |end: u64| {
        u64::BITS - (wanted.start ^ end.saturating_sub(1).max(wanted.start)).leading_zeros()
    };
    let limit = (wanted.start | ((1 << sizes.end()) - 1)).saturating_add(1);
    let size = 1u64 << covering(wanted.end.min(limit)).max(*sizes.start());
    let start = wanted.start & !(size - 1);
    start..start.saturating_add(size)
}

impl Process {
    pub fn watchpoint_capacity(&self) -> usize {
        self.debuggable_agents().map(|agent| agent.watch_registers()).min().unwrap_or(0)
    }

    pub fn watchpoint_sharing(&self) -> Sharing {
        let sharing = self.debuggable_agents().map(|agent| match agent.watch_registers() {
            0 => Sharing::Unsupported,
            _ if agent.has_property(debug_property::WATCH_POINTS_EXCLUSIVE) => Sharing::Exclusive,
            _ => Sharing::Shared,
        });
        sharing.min().unwrap_or(Sharing::Unsupported)
    }

    pub fn watchpoints(&self) -> &[Watchpoint] {
        &self.watchpoints
    }

    pub fn watchpoint(&self, id: WatchpointId) -> Option<&Watchpoint> {
        self.watchpoints.iter().find(|watchpoint| watchpoint.id == id)
    }

    /// What a watchpoint on these addresses would cover: always their first, but maybe not all.
    pub fn watchable_range(&self, wanted: Range<u64>) -> Range<u64> {
        let sizes = self.debuggable_agents().map(|agent| agent.watch_sizes());
        let common = sizes.fold(0..=u32::BITS, |all, own| {
            *all.start().max(own.start())..=*all.end().min(own.end())
        });
        block_around(wanted, common)
    }

    pub fn set_watchpoint(
        &mut self,
        address: u64,
        size: u64,
        kind: WatchKind,
    ) -> Result<Watchpoint> {
        if self.watchpoints.len() >= self.watchpoint_capacity() {
            return Err(Error::NoWatchpointLeft);
        }
        let range = self.watchable_range(address..address.saturating_add(size));
        let watchpoint =
            Watchpoint { id: self.numbering.watchpoint(), kind, range, registers: Vec::new() };
        self.watchpoints.push(watchpoint.clone());
        match self.unless_exited(Self::restore_watchpoints) {
            Ok(()) => Ok(watchpoint),
            Err(error) => self.remove_watchpoint(watchpoint.id).and(Err(error)),
        }
    }

    pub fn remove_watchpoint(&mut self, id: WatchpointId) -> Result<()> {
        let index = self.watchpoints.iter().position(|watchpoint| watchpoint.id == id);
        let removed = self.watchpoints.remove(index.ok_or(Error::UnknownWatchpoint)?);
        self.unless_exited(|process| {
            for (agent, id) in removed.registers {
                let gpu_id = process.agent(agent).map_or(0, |agent| agent.device.gpu_id);
                process.configure(ClearAddressWatch { gpu_id, id })?;
            }
            if process.watchpoints.is_empty() { process.trap_on_watches(false) } else { Ok(()) }
        })
    }

    /// Gives registers to the watchpoints that have none.
    pub(super) fn restore_watchpoints(&mut self) -> Result<()> {
        if self.runtime_state != RuntimeState::Loaded || self.watchpoints.is_empty() {
            return Ok(());
        }
        if self.watchpoints.iter().all(|watchpoint| watchpoint.registers.is_empty()) {
            self.trap_on_watches(true)?;
        }
        let kfd = self.driver.live().ok_or(Error::NotLive)?;
        for watchpoint in self.watchpoints.iter_mut().filter(|it| it.registers.is_empty()) {
            let Range { start: address, end } = watchpoint.range;
            let mask = (end - address).next_power_of_two().wrapping_neg() as u32;
            let mode = match watchpoint.kind {
                WatchKind::Load => SetAddressWatch::READ,
                WatchKind::Store => SetAddressWatch::NONREAD,
                WatchKind::Atomic => SetAddressWatch::ATOMIC,
                WatchKind::All => SetAddressWatch::ALL,
            };
            for agent in self.agents.iter().filter(|agent| agent.is_debuggable()) {
                let gpu_id = agent.device.gpu_id;
                match kfd.call(SetAddressWatch { address, mode, mask, gpu_id, id: 0 }) {
                    Err(Error::Driver(_, Errno::ENOMEM)) => return Err(Error::NoWatchpointLeft),
                    set => watchpoint.registers.push((agent.id, set?.id)),
                }
            }
        }
        Ok(())
    }

    /// A wave that hits a watchpoint traps only if its own mode says so.
    fn trap_on_watches(&mut self, is_on: bool) -> Result<()> {
        let requested = Traps::DBG_ADDRESS_WATCH;
        let enabled = if is_on { requested } else { Traps::empty() };
        self.configure(SetLaunchOverride {
            mode: SetLaunchOverride::OR,
            enabled,
            requested,
            pad: 0,
        })?;
        self.with_all_suspended(|process| {
            process.waves.values_mut().for_each(|wave| wave.saved.trap_on_watches(is_on));
            Ok(())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_is_aligned_and_within_the_sizes_that_a_gpu_has() {
        for (wanted, expected) in [
            (0x1044..0x1048, 0x1040..0x1080),
            (0x1040..0x1080, 0x1040..0x1080),
            (0x107c..0x1084, 0x1000..0x1100),
            (0xfffc..0x1_0004, 0xffc0..0x1_0000),
            (0x1_0000..0x9_0000, 0x1_0000..0x2_0000),
        ] {
            assert_eq!(block_around(wanted.clone(), 6..=16), expected, "{wanted:x?}");
        }
    }
}
