//! A wave of the software GPU as a thread.

use wavebreak_gpu::{HardwareRegister, LDS_APERTURE, PRIVATE_APERTURE, Paused, WaveId, WaveView};
use wavebreak_symbols::amdgpu::{WaveRegister, space};
use wavebreak_symbols::lanes::{LaneMask, MAX_LANES, PerLane};
use wavebreak_symbols::location::{AddressSpace, Register};

use crate::backend::{Departure, ProcessKey, Thread, ThreadKey, Wave, gather_by_lane};
use crate::registers;

/// Keeps the order of ids, which is that of the grid.
pub(super) fn key_of(id: WaveId) -> ThreadKey {
    ThreadKey::wave(id.dispatch, id.group, id.index_in_group)
}

pub(super) fn id_of(ThreadKey(key): ThreadKey) -> WaveId {
    WaveId {
        dispatch: (key >> 72) as u64,
        group: (key >> 8) as u64,
        index_in_group: key as u32 & 0xff,
    }
}

fn hardware_register(register: Register) -> Option<HardwareRegister> {
    match register {
        registers::SCC => Some(HardwareRegister::Scc),
        registers::MODE => Some(HardwareRegister::Mode),
        registers::STATUS => Some(HardwareRegister::Status),
        registers::TRAPSTS => Some(HardwareRegister::Trapsts),
        _ => None,
    }
}

pub(super) fn set_register(
    paused: &mut Paused,
    id: WaveId,
    register: Register,
    lane: usize,
    value: u64,
) -> Option<()> {
    let (mut wave, dword) = (paused.edit(id)?, value as u32);
    match (register, hardware_register(register)) {
        (registers::PC, _) => wave.set_pc(value),
        // It only reports the rest of the wave's state.
        (registers::STATUS, _) => return None,
        (_, Some(hardware)) => wave.set_hardware(hardware, dword),
        _ => match WaveRegister::from_dwarf(register)? {
            WaveRegister::Scalar(number) => wave.set_scalar(number, dword).then_some(())?,
            WaveRegister::Vector(number) => *wave.vector(number.into())?.get_mut(lane)? = dword,
            WaveRegister::Accumulator(number) => {
                *wave.accumulator(number.into())?.get_mut(lane)? = dword
            }
        },
    }
    Some(())
}

pub(super) fn write(
    paused: &mut Paused,
    id: WaveId,
    (space, address): (AddressSpace, u64),
    lane: usize,
    bytes: &[u8],
) -> Option<()> {
    let thread = WaveThread(paused.wave(id)?);
    // Nothing changes unless all of it exists.
    thread.read(space, address, lane, &mut bytes.to_vec()).then_some(())?;
    let memory = &thread.0.dispatch().launch.space;
    match thread.resolve(space, address) {
        (space::LOCAL, address) => {
            paused.edit(id)?.lds()[address as usize..][..bytes.len()].copy_from_slice(bytes);
            Some(())
        }
        (space::PRIVATE_LANE, address) => (address..).zip(bytes).try_for_each(|(at, byte)| {
            memory.write(thread.scratch_address(at)? + 4 * lane as u64, &[*byte]).ok()
        }),
        (_, address) => {
            // The bytes may be instructions.
            memory.code_changed();
            memory.write(address, bytes).ok()
        }
    }
}

pub(super) struct WaveThread<'a>(pub WaveView<'a>);

impl WaveThread<'_> {
    fn read_global(&self, address: u64, out: &mut [u8]) -> bool {
        self.0.dispatch().launch.space.read(address, out).is_ok()
    }

    fn read_local(&self, address: u64, out: &mut [u8]) -> bool {
        let size = self.0.dispatch().launch.group_segment_size as usize;
        let lds = self.0.lds();
        let bytes =
            lds.get(address as usize..size.min(lds.len())).and_then(|rest| rest.get(..out.len()));
        bytes.map(|bytes| out.copy_from_slice(bytes)).is_some()
    }

    /// Where a byte of lane 0's private memory is. Scratch interleaves the lanes dword by dword.
    fn scratch_address(&self, address: u64) -> Option<u64> {
        let offset =
            (address / 4).checked_mul(4 * self.0.wave_size().lanes() as u64)? + address % 4;
        let size = u64::from(self.0.dispatch().launch.scratch.bytes_per_wave);
        (offset < size).then(|| self.0.scratch_base().wrapping_add(offset))
    }

    fn read_private(&self, address: u64, lane: usize, out: &mut [u8]) -> bool {
        let (head, rest) = out.split_at_mut(out.len().min(4 - address as usize % 4));
        let mut next = address;
        std::iter::once(head).chain(rest.chunks_mut(4)).all(|part| {
            let at = self.scratch_address(next);
            next = next.saturating_add(part.len() as u64);
            at.is_some_and(|at| self.read_global(at + 4 * lane as u64, part))
        })
    }

    /// The same dword of each lane's private memory, which lie side by side.
    fn private_row(&self, address: u64) -> Option<PerLane> {
        let mut dwords = [0u32; MAX_LANES];
        let row = bytemuck::cast_slice_mut(&mut dwords[..self.0.wave_size().lanes()]);
        let is_read = self.read_global(self.scratch_address(address)?, row);
        is_read.then(|| PerLane::from_dwords(dwords))
    }

    /// Reads for all lanes at once where they share an address, as for most variables.
    fn gather_shared(&self, space: AddressSpace, address: u64, size: usize) -> Option<PerLane> {
        match self.resolve(space, address) {
            (space::PRIVATE_LANE, address) if address % 4 == 0 && size <= 4 => {
                self.private_row(address)
            }
            (space::PRIVATE_LANE, address) if address % 4 == 0 => Some(
                self.private_row(address)?
                    .zip(self.private_row(address + 4)?, |low, high| high << 32 | low),
            ),
            (space::PRIVATE_LANE, _) => None,
            _ => {
                let mut bytes = [0; 8];
                self.read(space, address, 0, &mut bytes[..size])
                    .then_some(PerLane::Uniform(u64::from_le_bytes(bytes)))
            }
        }
    }

    /// The space that an address really lies in.
    fn resolve(&self, space: AddressSpace, address: u64) -> (AddressSpace, u64) {
        let offset = address & u64::from(u32::MAX);
        match (space, address - offset) {
            (AddressSpace::DEFAULT, LDS_APERTURE) => (space::LOCAL, offset),
            (AddressSpace::DEFAULT, PRIVATE_APERTURE) => (space::PRIVATE_LANE, offset),
            (space::PRIVATE_WAVE, 0)
                if offset < self.0.dispatch().launch.scratch.bytes_per_wave.into() =>
            {
                (AddressSpace::DEFAULT, self.0.scratch_base().wrapping_add(offset))
            }
            _ => (space, address),
        }
    }
}

impl Thread for WaveThread<'_> {
    fn key(&self) -> ThreadKey {
        key_of(self.0.id())
    }

    fn process(&self) -> ProcessKey {
        ProcessKey(self.0.dispatch().launch.space.id().0)
    }

    fn pc(&self) -> u64 {
        self.0.pc()
    }

    fn active_lanes(&self) -> LaneMask {
        self.0.exec()
    }

    fn left_off(&self, lane: usize) -> Option<Departure> {
        self.0.left_off(lane)
    }

    fn non_finite(&self) -> wavebreak_gpu::NonFinite {
        self.0.non_finite()
    }

    fn register(&self, register: Register) -> Option<PerLane> {
        let Some(register) = WaveRegister::from_dwarf(register) else {
            let hardware = hardware_register(register).map(|name| self.0.hardware(name).into());
            let pc = (register == registers::PC).then(|| self.pc());
            return pc.or(hardware).map(PerLane::Uniform);
        };
        let lanes = match register {
            WaveRegister::Scalar(number) => {
                return Some(PerLane::Uniform(self.0.scalar(number).into()));
            }
            // Past these lie the accumulation registers.
            WaveRegister::Vector(number) if self.0.register_counts()[0] <= number.into() => None,
            WaveRegister::Vector(number) => self.0.vector(number.into()),
            WaveRegister::Accumulator(number) => self.0.accumulator(number.into()),
        };
        Some(PerLane::from_dwords(lanes?.iter().copied()))
    }

    fn wave(&self) -> Option<Wave> {
        let dispatch = self.0.dispatch();
        Some(Wave {
            agent: super::devices::agent_number(dispatch.launch.gpu),
            queue: dispatch.queue.0,
            dispatch: dispatch.id,
            packet_address: dispatch.launch.packet_address,
            kernel_entry: dispatch.entry,
            kernel_arguments: dispatch.launch.kernarg_address,
            grid: dispatch.launch.grid,
            full_group_size: dispatch.launch.group_size.map(u32::from),
            group: self.0.group_id(),
            index_in_group: self.0.index_in_group(),
            size: self.0.wave_size().lanes() as u32,
        })
    }

    fn aperture(&self, space: AddressSpace) -> Option<u64> {
        match space {
            space::LOCAL => Some(LDS_APERTURE),
            space::PRIVATE_LANE => Some(PRIVATE_APERTURE),
            _ => None,
        }
    }

    fn read(&self, space: AddressSpace, address: u64, lane: usize, out: &mut [u8]) -> bool {
        match self.resolve(space, address) {
            (AddressSpace::DEFAULT, address) => self.read_global(address, out),
            (space::LOCAL, address) => self.read_local(address, out),
            (space::PRIVATE_LANE, address) => self.read_private(address, lane, out),
            _ => false,
        }
    }

    fn gather(
        &self,
        space: AddressSpace,
        at: &PerLane,
        size: usize,
        lanes: LaneMask,
    ) -> (PerLane, LaneMask) {
        match at.common(lanes).and_then(|address| self.gather_shared(space, address, size)) {
            Some(values) => (values, 0),
            None => gather_by_lane(self, space, at, size, lanes),
        }
    }
}
