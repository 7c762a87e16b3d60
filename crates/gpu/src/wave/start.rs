//! The state in which a kernel's waves begin, as its descriptor asks for it.

use wavebreak_isa::{Family, sreg};
use wavebreak_lanes::{Registers, ScalarDst};

use super::layout::{self, Layout, mode};
use super::{Group, Wave, WaveState, work_item};
use crate::{Dispatch, Scratch};

/// LDS is allocated in units of this many bytes.
const LDS_GRANULE: u32 = 512;
const MAX_USER_SCALARS: usize = 32;
const STATUS_VALID: u32 = 1 << 16;

/// Bits of COMPUTE_PGM_RSRC2.
const WANTS_SCRATCH: u32 = 1;
const WANTS_GROUP_ID_X: u32 = 1 << 7;
const WANTS_GROUP_INFO: u32 = 1 << 10;

/// Starts the work-groups of one dispatch, with what they share worked out once.
pub(crate) struct GroupStarter {
    layout: Layout,
    grid: [u32; 3],
    groups: [u32; 3],
    full_size: [u16; 3],
    lds_bytes: usize,
    waves_per_group: u32,
    entry: u64,
    scratch: Scratch,
    rsrc2: u32,
    mode: u32,
    user_scalars: [u32; MAX_USER_SCALARS],
    places: Places,
    /// The group size that `work_item_ids` is for.
    ids_size: [u16; 3],
    /// For each register that holds ids, a value for each lane of each wave.
    work_item_ids: Vec<Vec<u32>>,
}

/// The scalars that get what differs from wave to wave. What a kernel does not want goes nowhere.
struct Places {
    group_id: [ScalarDst; 3],
    group_info: ScalarDst,
    scratch_offset: ScalarDst,
    scratch_base: ScalarDst,
    has_ids_in_trap_registers: bool,
}

impl Places {
    /// The wanted values follow the user's scalars.
    fn new(rsrc2: u32, layout: &Layout) -> Self {
        let mut next = (rsrc2 >> 1 & 31) as u8;
        let mut take = |wanted: u32| {
            let place = if rsrc2 & wanted == 0 { ScalarDst::NOWHERE } else { ScalarDst::one(next) };
            next += u8::from(rsrc2 & wanted != 0);
            place
        };
        let group_id = [0, 1, 2].map(|axis| take(WANTS_GROUP_ID_X << axis));
        let group_info = take(WANTS_GROUP_INFO);
        let (scratch_offset, scratch_base) = match layout.target.has_architected_scratch() {
            true => (ScalarDst::NOWHERE, ScalarDst::pair(layout.flat_scratch())),
            false => (take(WANTS_SCRATCH), ScalarDst::NOWHERE),
        };
        let has_ids_in_trap_registers = layout.target.has_architected_group_ids();
        Self { group_id, group_info, scratch_offset, scratch_base, has_ids_in_trap_registers }
    }
}

impl GroupStarter {
    pub fn new(dispatch: &Dispatch, layout: Layout) -> Self {
        let launch = &dispatch.launch;
        let rsrc1 = launch.descriptor.rsrc1;
        let mode_bit = |bit: u32, flag: u32| if rsrc1 >> bit & 1 != 0 { flag } else { 0 };
        let mut mode = rsrc1 >> 12 & 0xff | mode_bit(26, mode::SATURATES_NARROW_FLOATS);
        if layout.target.family() < Family::Gfx12 {
            mode |= mode_bit(21, mode::DX10_CLAMP) | mode_bit(23, mode::IEEE);
        }
        Self {
            layout,
            grid: launch.grid,
            groups: dispatch.groups(),
            full_size: launch.group_size,
            lds_bytes: launch.group_segment_size.next_multiple_of(LDS_GRANULE) as usize,
            waves_per_group: dispatch.waves_per_group(),
            entry: dispatch.first_instruction(),
            scratch: launch.scratch,
            rsrc2: launch.descriptor.rsrc2,
            mode,
            user_scalars: user_scalars(dispatch),
            places: Places::new(launch.descriptor.rsrc2, &layout),
            ids_size: [0; 3],
            work_item_ids: Vec::new(),
        }
    }

    /// Room for one work-group, to be started any number of times.
    pub fn allocate(&self, slot: u32) -> Group {
        let lanes = self.layout.wave_size.lanes();
        let mut registers = Registers::new(usize::from(layout::V0.0 + self.layout.vectors), lanes);
        registers
            .vector_mut(layout::LANE_IDS)
            .iter_mut()
            .zip(0..)
            .for_each(|(id, lane)| *id = lane);
        let wave = Wave {
            registers,
            pc: 0,
            state: WaveState::Ended,
            passes_breakpoint: false,
            inspected: None,
            scratch_base: 0,
            faulting_lanes: 0,
            divergence: Default::default(),
            trap_state: None,
        };
        let waves = vec![wave; self.waves_per_group as usize];
        Group { index: 0, id: [0; 3], size: [0; 3], slot, waves, lds: vec![0; self.lds_bytes] }
    }

    /// As on a GPU, LDS and the registers that get no value keep what the last group left.
    pub fn start(&mut self, group: &mut Group, index: u64) {
        group.index = index;
        (group.id, group.size) =
            super::place_in_grid(index, self.groups, self.grid, self.full_size);
        if self.ids_size != group.size {
            self.number_work_items(group.size);
        }
        let lanes = self.layout.wave_size.lanes();
        let items: usize = group.size.map(usize::from).iter().product();
        let wave_count = items.div_ceil(lanes);
        for (number, wave) in group.waves.iter_mut().enumerate().take(wave_count) {
            let scratch_slot = group.slot * self.waves_per_group + number as u32;
            let scratch_offset = u64::from(scratch_slot) * u64::from(self.scratch.bytes_per_wave);
            wave.scratch_base = self.scratch.base.wrapping_add(scratch_offset);
            (wave.pc, wave.state, wave.passes_breakpoint) = (self.entry, WaveState::Ready, false);

            let info = u32::from(number == 0) << 31 | (number as u32) << 20 | wave_count as u32;
            self.set_scalars(wave, group.id, info, scratch_offset as u32);
            if self.places.has_ids_in_trap_registers {
                let [x, y, z] = group.id;
                let ids = [z << 16 | y & 0xffff, (number as u32) << layout::WAVE_IN_GROUP.0, x];
                wave.registers.scalars[usize::from(sreg::TTMP0 + 7)..][..3].copy_from_slice(&ids);
            }
            let active = u64::MAX >> (64 - (items - number * lanes).min(lanes));
            wave.registers.write(ScalarDst::pair(sreg::EXEC), active);
            wave.divergence.restart(active);
            wave.trap_state = None;
            for (axis, ids) in (0..).zip(&self.work_item_ids) {
                // Copies of a known length need no call.
                let (rows, _) = wave.registers.vector_mut(layout::V0.plus(axis)).as_chunks_mut();
                let ids = ids[number * lanes..].as_chunks::<32>().0;
                rows[0] = ids[0];
                if let [_, second] = rows {
                    *second = ids[1];
                }
            }
        }
    }

    fn set_scalars(
        &self,
        wave: &mut Wave,
        group_id: [u32; 3],
        group_info: u32,
        scratch_offset: u32,
    ) {
        let (registers, places) = (&mut wave.registers, &self.places);
        registers.scalars[..MAX_USER_SCALARS].copy_from_slice(&self.user_scalars);
        for (place, id) in places.group_id.into_iter().zip(group_id) {
            registers.write_dword(place, id);
        }
        registers.write_dword(places.group_info, group_info);
        registers.write_dword(places.scratch_offset, scratch_offset);
        registers.write(places.scratch_base, wave.scratch_base);
        for (scalar, value) in
            [(layout::MODE, self.mode), (layout::STATUS, STATUS_VALID), (layout::TRAPSTS, 0)]
        {
            wave.registers.scalars[usize::from(scalar)] = value;
        }
    }

    fn number_work_items(&mut self, size: [u16; 3]) {
        let axes = (self.rsrc2 as usize >> 11 & 3).min(2) + 1;
        let items = self.waves_per_group as usize * self.layout.wave_size.lanes();
        let ids = || (0..items).map(|index| work_item(size, index).unwrap_or_default());
        self.ids_size = size;
        self.work_item_ids = if self.layout.target.packs_work_item_ids() {
            vec![ids().map(|id| (0..axes).map(|axis| id[axis] << (10 * axis)).sum()).collect()]
        } else {
            (0..axes).map(|axis| ids().map(|id| id[axis]).collect()).collect()
        };
    }
}

/// The values that the descriptor's properties ask for, packed in the order of its bits, and then
/// any preloaded arguments.
fn user_scalars(dispatch: &Dispatch) -> [u32; MAX_USER_SCALARS] {
    let launch = &dispatch.launch;
    let pair = |value: u64| [value as u32, (value >> 32) as u32];
    let mut scratch = launch.scratch.descriptor;
    // On gfx10 the runtime leaves it to us to say how many lanes are interleaved.
    if dispatch.target.family() == Family::Gfx10 {
        scratch[3] = scratch[3] & !(3 << 21) | (dispatch.wave_size.lanes() / 8).ilog2() << 21;
    }
    let offered: [&[u32]; 7] = [
        &scratch,
        &pair(launch.packet_address),
        &pair(launch.queue_address),
        &pair(launch.kernarg_address),
        &pair(launch.packet_index),
        &pair(launch.scratch.base),
        &[launch.private_segment_size.wrapping_add(3) & !3],
    ];
    let wanted = (0..).zip(offered).filter(|(bit, _)| launch.descriptor.properties >> bit & 1 != 0);
    let mut values = wanted.flat_map(|(_, values)| values).chain(&dispatch.preloaded).copied();
    std::array::from_fn(|_| values.next().unwrap_or(0))
}
