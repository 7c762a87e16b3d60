//! Waves and work-groups, as plain data that can be cloned.

mod divergence;
mod editor;
pub(crate) mod layout;
mod packed;
mod start;
mod view;

use wavebreak_lanes::Registers;

pub use divergence::Departure;
pub use editor::WaveEditor;
pub use layout::HardwareRegister;
pub(crate) use packed::PackedRegisters;
pub(crate) use start::GroupStarter;
pub use view::{WaveId, WaveView};

use self::divergence::Divergence;
use crate::Fault;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WaveState {
    Ready,
    /// The PC is at the barrier; the wave will go on at `resume_pc`.
    AtBarrier {
        resume_pc: u64,
    },
    Faulted(Box<Fault>),
    Ended,
}

#[derive(Clone, Debug)]
pub(crate) struct Wave<R = Registers> {
    /// Laid out as [`layout`] says, with MODE, STATUS and the like among the scalars.
    pub registers: R,
    pub pc: u64,
    pub state: WaveState,
    /// The observer has already seen the wave at this PC.
    pub passes_breakpoint: bool,
    /// The PC and number of the inspection at which the wave has paused for a report.
    pub inspected: Option<(u64, u8)>,
    pub scratch_base: u64,
    /// Those that are to blame, if the wave has faulted.
    pub faulting_lanes: u64,
    pub divergence: Divergence,
    pub trap_state: Option<Box<crate::traps::TrapState>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Group<R = Registers> {
    /// Its number in the grid, counting along x first.
    pub index: u64,
    pub id: [u32; 3],
    /// Smaller than the dispatch's at the grid's edge.
    pub size: [u16; 3],
    /// Which of the dispatch's places for resident groups it has.
    pub slot: u32,
    pub waves: Vec<Wave<R>>,
    pub lds: Vec<u8>,
}

impl<R> Group<R> {
    /// Lets the waves at a barrier go on, if all that are left have arrived.
    pub fn release_barrier(&mut self) -> bool {
        let has_arrived =
            |wave: &Wave<R>| matches!(wave.state, WaveState::AtBarrier { .. } | WaveState::Ended);
        if !self.waves.iter().all(has_arrived) {
            return false;
        }
        let mut released = false;
        for wave in &mut self.waves {
            if let WaveState::AtBarrier { resume_pc } = wave.state {
                (wave.pc, wave.state, released) = (resume_pc, WaveState::Ready, true);
            }
        }
        released
    }

    pub fn has_ended(&self) -> bool {
        self.waves.iter().all(|wave| matches!(wave.state, WaveState::Ended))
    }
}

/// The coordinates and the size of a grid's `index`th work-group.
#[inline]
pub(crate) fn place_in_grid(
    index: u64,
    groups: [u32; 3],
    grid: [u32; 3],
    full_size: [u16; 3],
) -> ([u32; 3], [u16; 3]) {
    let [columns, rows, _] = groups.map(u64::from);
    let id = match index < columns {
        true => [index as u32, 0, 0],
        false => {
            [index % columns, index / columns % rows, index / columns / rows].map(|id| id as u32)
        }
    };
    let size = |axis: usize| {
        let full = u32::from(full_size[axis]);
        full.min(grid[axis] - id[axis] * full) as u16
    };
    (id, [size(0), size(1), size(2)])
}

/// The coordinates of a group's `index`th work-item, if it has so many.
pub(crate) fn work_item(size: [u16; 3], index: usize) -> Option<[u32; 3]> {
    let [x, y, z] = size.map(u32::from);
    let index = index as u32;
    (index < x * y * z).then(|| [index % x, index / x % y, index / (x * y)])
}
