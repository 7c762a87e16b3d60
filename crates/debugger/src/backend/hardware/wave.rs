//! A saved wave as a thread, whether its process is live or lies in a core.

use std::ops::Deref;

use wavebreak_hardware::{
    self as hardware, BREAKPOINT_PC_ADJUST, Process, Space, StopReasons, WaveId,
};
use wavebreak_isa::Family;
use wavebreak_symbols::amdgpu::{WaveRegister, space};
use wavebreak_symbols::lanes::{LaneMask, MAX_LANES, PerLane};
use wavebreak_symbols::location::{AddressSpace, Register};

use super::devices::agent_number;
use crate::backend::{ProcessKey, Thread, ThreadKey, Wave, gather_by_lane};
use crate::registers;

/// Orders waves as their grids do. Those whose place is unknown come last.
pub fn key_of(wave: hardware::Wave) -> ThreadKey {
    let placed = || {
        let (dispatch, index) = (wave.dispatch()?, wave.index_in_group()?);
        let group = group_number(dispatch, wave.group().position?);
        Some(ThreadKey::wave(dispatch.id.0, group, index))
    };
    placed().unwrap_or(ThreadKey::wave(u32::MAX.into(), wave.id().0, 0))
}

/// Along each axis.
pub(super) fn group_counts(dispatch: &hardware::Dispatch) -> [u64; 3] {
    let wavebreak_kfd::queue::DispatchPacket { grid, group_size, .. } = dispatch.packet;
    std::array::from_fn(|axis| grid[axis].div_ceil(group_size[axis].max(1).into()).into())
}

/// Counts through the grid along x first.
pub(super) fn group_number(dispatch: &hardware::Dispatch, position: [u32; 3]) -> u64 {
    let along = group_counts(dispatch).into_iter().zip(position).rev();
    along.fold(0, |number: u64, (count, at)| number.wrapping_mul(count).wrapping_add(at.into()))
}

/// How far a wave's PC is past the `s_trap` that it has failed at, or the barrier that it waits in.
pub(super) fn overshoot(wave: hardware::Wave) -> u64 {
    let has_failed = wave.stop_reasons().intersects(StopReasons::ASSERT_TRAP | StopReasons::TRAP);
    let is_past_barrier =
        wave.is_in_barrier() && wave.instruction().is_some_and(|next| next.name != "s_barrier");
    let is_past = has_failed && wave.trap_number().is_some() || is_past_barrier;
    if is_past { BREAKPOINT_PC_ADJUST } else { 0 }
}

pub(super) fn saved_space(space: AddressSpace) -> Option<Space> {
    Some(match space {
        AddressSpace::DEFAULT => Space::Generic,
        space::LOCAL => Space::Local,
        space::PRIVATE_LANE => Space::PrivateLane,
        space::PRIVATE_WAVE => Space::PrivateWave,
        _ => return None,
    })
}

/// The saved register that holds one of ours, and the offset in it of lane 0's dword.
pub(super) fn saved_register(
    wave: hardware::Wave,
    register: Register,
) -> Option<(hardware::Register, usize)> {
    let saved = match register {
        registers::MODE => hardware::Register::Mode,
        registers::STATUS => hardware::Register::Status,
        registers::TRAPSTS if wave.target().family() == Family::Gfx12 => {
            hardware::Register::ExceptionFlagsUser
        }
        registers::TRAPSTS => hardware::Register::TrapStatus,
        _ => match WaveRegister::from_dwarf(register)? {
            WaveRegister::Scalar(number) => return wave.scalar_operand(number),
            WaveRegister::Vector(number) => hardware::Register::Vector(number.into()),
            WaveRegister::Accumulator(number) => hardware::Register::Accumulator(number.into()),
        },
    };
    Some((saved, 0))
}

pub(super) fn has_lanes(register: hardware::Register) -> bool {
    matches!(register, hardware::Register::Vector(_) | hardware::Register::Accumulator(_))
}

/// The wave's queue must be suspended.
pub struct WaveThread<P> {
    process: P,
    id: WaveId,
    key: ProcessKey,
}

impl<P: Deref<Target = Process>> WaveThread<P> {
    /// `key` names the GPU side of the process. None if it has no such wave.
    pub fn new(process: P, id: WaveId, key: ProcessKey) -> Option<Self> {
        process.wave(id).is_ok().then_some(Self { process, id, key })
    }

    pub fn owner(&self) -> &Process {
        &self.process
    }

    pub fn saved(&self) -> hardware::Wave<'_> {
        self.process.wave(self.id).expect("a process that is borrowed keeps its waves")
    }

    /// The same dword of each lane's private memory, which lie side by side.
    fn private_row(&self, address: u64) -> Option<PerLane> {
        let (lanes, mut dwords) = (self.saved().size().lanes(), [0u32; MAX_LANES]);
        let row = bytemuck::cast_slice_mut(&mut dwords[..lanes]);
        let start = u32::try_from(address * lanes as u64).ok()?;
        self.read(space::PRIVATE_WAVE, start.into(), 0, row).then(|| PerLane::from_dwords(dwords))
    }

    /// Reads for all lanes at once where they share an address, as for most variables.
    fn gather_shared(&self, space: AddressSpace, address: u64, size: usize) -> Option<PerLane> {
        let mut bytes = [0; 8];
        match saved_space(space)?.lower(address) {
            (Space::PrivateLane, at) if at % 4 == 0 => {
                let high = if size > 4 { self.private_row(at + 4)? } else { PerLane::Uniform(0) };
                Some(high.zip(self.private_row(at)?, |high, low| high << 32 | low))
            }
            (Space::PrivateLane, _) => None,
            _ => (self.read(space, address, 0, &mut bytes[..size]))
                .then(|| PerLane::Uniform(u64::from_le_bytes(bytes))),
        }
    }
}

/// Whether all of some bytes are in the part of the LDS that the wave's kernel asked for.
fn is_within_reach(wave: hardware::Wave, space: Space, address: u64, size: usize) -> bool {
    let asked = wave.dispatch().map_or(u32::MAX, |dispatch| dispatch.packet.group_segment_size);
    match space.lower(address) {
        (Space::Local, at) => at + size as u64 <= asked.into(),
        // Narrow addresses must not wrap.
        _ => address <= space.last_address(),
    }
}

impl<P: Deref<Target = Process>> Thread for WaveThread<P> {
    fn key(&self) -> ThreadKey {
        key_of(self.saved())
    }

    fn process(&self) -> ProcessKey {
        self.key
    }

    fn pc(&self) -> u64 {
        self.saved().pc().wrapping_sub(overshoot(self.saved()))
    }

    fn active_lanes(&self) -> LaneMask {
        self.saved().exec()
    }

    fn register(&self, register: Register) -> Option<PerLane> {
        let (wave, mut dwords) = (self.saved(), [0u32; MAX_LANES]);
        let (saved, offset) = match register {
            registers::PC => return Some(PerLane::Uniform(self.pc())),
            registers::SCC => return Some(PerLane::Uniform(wave.scc().into())),
            _ => saved_register(wave, register)?,
        };
        let count = if has_lanes(saved) { wave.size().lanes() } else { 1 };
        wave.read_register(saved, offset, bytemuck::cast_slice_mut(&mut dwords[..count])).ok()?;
        Some(if count == 1 {
            PerLane::Uniform(dwords[0].into())
        } else {
            PerLane::from_dwords(dwords)
        })
    }

    fn wave(&self) -> Option<Wave> {
        let wave = self.saved();
        let unplaced = Wave {
            agent: agent_number(&self.process, wave.agent().id),
            queue: wave.queue().id.0,
            group: [wave.group().id.0 as u32, 0, 0],
            size: wave.size().lanes() as u32,
            ..Wave::default()
        };
        let placed = || {
            let dispatch = wave.dispatch()?;
            Some(Wave {
                dispatch: dispatch.id.0,
                packet_address: dispatch.packet_address,
                kernel_entry: dispatch.entry,
                kernel_arguments: dispatch.packet.kernarg_address,
                grid: dispatch.packet.grid,
                full_group_size: dispatch.packet.group_size.map(u32::from),
                group: wave.group().position?,
                index_in_group: wave.index_in_group()?,
                ..unplaced
            })
        };
        placed().or(Some(unplaced))
    }

    fn aperture(&self, space: AddressSpace) -> Option<u64> {
        saved_space(space)?.aperture().filter(|base| *base != 0)
    }

    fn read(&self, space: AddressSpace, address: u64, lane: usize, out: &mut [u8]) -> bool {
        let (wave, size) = (self.saved(), out.len());
        saved_space(space).is_some_and(|space| {
            is_within_reach(wave, space, address, size)
                && wave.read(space, address, Some(lane), out).is_ok_and(|read| read == size)
        })
    }

    fn gather(
        &self,
        space: AddressSpace,
        at: &PerLane,
        size: usize,
        lanes: LaneMask,
    ) -> (PerLane, LaneMask) {
        let shared = at.common(lanes).and_then(|address| self.gather_shared(space, address, size));
        shared.map_or_else(|| gather_by_lane(self, space, at, size, lanes), |values| (values, 0))
    }
}
