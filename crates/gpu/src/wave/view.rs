//! A wave as an observer sees it.

use wavebreak_isa::{WaveSize, sreg};

use super::layout::{self, Layout};
use super::{Group, HardwareRegister, Wave, WaveState, work_item};
use crate::{Dispatch, Fault};

const TRAPSTS_MEMORY_VIOLATION: u32 = 1 << 8;
const TRAPSTS_ILLEGAL_INSTRUCTION: u32 = 1 << 11;

/// Never reused. Ids sort in the order of the grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WaveId {
    pub dispatch: u64,
    /// The work-group's number in the grid, counting along x first.
    pub group: u64,
    pub index_in_group: u32,
}

#[derive(Clone, Copy)]
pub struct WaveView<'a> {
    pub(crate) dispatch: &'a Dispatch,
    pub(crate) layout: &'a Layout,
    pub(crate) group: &'a Group,
    pub(crate) index: usize,
}

impl<'a> WaveView<'a> {
    fn wave(&self) -> &'a Wave {
        &self.group.waves[self.index]
    }

    pub fn id(&self) -> WaveId {
        WaveId {
            dispatch: self.dispatch.id,
            group: self.group.index,
            index_in_group: self.index_in_group(),
        }
    }

    pub fn dispatch(&self) -> &'a Dispatch {
        self.dispatch
    }

    pub fn state(&self) -> &'a WaveState {
        &self.wave().state
    }

    pub fn wave_size(&self) -> WaveSize {
        self.layout.wave_size
    }

    pub fn pc(&self) -> u64 {
        self.wave().pc
    }

    pub fn exec(&self) -> u64 {
        self.wave().registers.read(&self.layout.mask(sreg::EXEC))
    }

    /// For a wave that has faulted, the lanes whose own access faults, or else the active ones.
    /// A memory fault's address is that of the lowest.
    pub fn faulting_lanes(&self) -> u64 {
        self.wave().faulting_lanes
    }

    /// The instruction that made a lane inactive, if it still is. Needs
    /// [`crate::Observer::follows_divergence`].
    pub fn left_off(&self, lane: usize) -> Option<super::Departure> {
        self.wave().divergence.left_off(lane)
    }

    /// Numbered as in [`sreg`].
    pub fn scalar(&self, number: u8) -> u32 {
        self.wave().registers.scalars[usize::from(number)]
    }

    pub fn scc(&self) -> bool {
        self.scalar(layout::SCC) != 0
    }

    pub fn hardware(&self, register: HardwareRegister) -> u32 {
        let stored = self.scalar(register.scalar(self.layout));
        match (register, self.state()) {
            (HardwareRegister::Status, _) => self.status(stored),
            (HardwareRegister::Trapsts, WaveState::Faulted(fault)) => match **fault {
                Fault::Memory(_) => stored | TRAPSTS_MEMORY_VIOLATION,
                Fault::IllegalInstruction => stored | TRAPSTS_ILLEGAL_INSTRUCTION,
                _ => stored,
            },
            _ => stored,
        }
    }

    /// STATUS, with the bits that only mirror other state.
    fn status(&self, stored: u32) -> u32 {
        let is_zero = |mask| self.wave().registers.read(&self.layout.mask(mask)) == 0;
        let in_barrier = matches!(self.state(), WaveState::AtBarrier { .. });
        let derived =
            [(0, self.scc()), (9, is_zero(sreg::EXEC)), (10, is_zero(sreg::VCC)), (12, in_barrier)];
        derived
            .iter()
            .fold(stored, |status, &(bit, set)| status & !(1 << bit) | u32::from(set) << bit)
    }

    /// How many vector registers the wave has, then how many accumulation registers.
    pub fn register_counts(&self) -> [usize; 2] {
        self.layout.register_counts().map(usize::from)
    }

    /// A value for each lane; none if the kernel has fewer registers.
    pub fn vector(&self, number: usize) -> Option<&'a [u32]> {
        Some(self.wave().registers.vector(self.layout.vector(number, 1)?))
    }

    pub fn accumulator(&self, number: usize) -> Option<&'a [u32]> {
        Some(self.wave().registers.vector(self.layout.accumulator(number, 1)?))
    }

    pub fn group_id(&self) -> [u32; 3] {
        self.group.id
    }

    /// Smaller than the dispatch's at the grid's edge.
    pub fn group_size(&self) -> [u16; 3] {
        self.group.size
    }

    pub fn index_in_group(&self) -> u32 {
        self.index as u32
    }

    /// A lane's coordinates in its work-group; none if the lane is unused.
    pub fn work_item(&self, lane: usize) -> Option<[u32; 3]> {
        let lanes = self.wave_size().lanes();
        if lane < lanes { work_item(self.group.size, self.index * lanes + lane) } else { None }
    }

    pub fn lds(&self) -> &'a [u8] {
        &self.group.lds
    }

    /// Where the wave's private memory starts, with its lanes interleaved dword by dword.
    pub fn scratch_base(&self) -> u64 {
        self.wave().scratch_base
    }
}
