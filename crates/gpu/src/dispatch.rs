//! One launch of a kernel over a grid.

use std::sync::Arc;

use wavebreak_isa::{Target, WaveSize};
use wavebreak_kfd::Exceptions;
use wavebreak_kfd::save_area::{ScratchSlot, Stack};
use wavebreak_object::KernelDescriptor;

use crate::wave::{place_in_grid, work_item};
use crate::{AddressSpace, Fault, MemoryFault, QueueId, WAVES_PER_UNIT, WaveId};

pub(crate) const MAX_GROUP_ITEMS: u64 = 1024;

/// What passes between a queue's waves and the driver.
pub trait Interrupts: Send + Sync {
    /// For a wave's `s_sendmsg`.
    fn raise(&self, m0: u32);

    /// A wave has been stopped as the runtime's trap handler would stop it.
    fn trapped(&self, _exceptions: Exceptions, _page_fault: Option<MemoryFault>) {}

    /// Whether the driver has taken the waves off the GPU. See [`crate::Gpu::visit`].
    fn is_preempted(&self) -> bool {
        false
    }
}

/// The memory that the runtime gave a queue for its waves' stacks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Scratch {
    pub base: u64,
    /// The buffer descriptor through which older families reach it.
    pub descriptor: [u32; 4],
    pub bytes_per_wave: u32,
    pub waves: u32,
}

/// What a queue asks for.
#[derive(Clone)]
pub struct Launch {
    pub space: Arc<AddressSpace>,
    /// Which GPU the queue is on, and how large that is.
    pub gpu: u8,
    pub compute_units: u32,
    pub interrupts: Arc<dyn Interrupts>,
    pub packet_address: u64,
    pub packet_index: u64,
    /// Where the packet is in its ring, counted in packets.
    pub packet_slot: u32,
    /// Of the runtime's `amd_queue_t`.
    pub queue_address: u64,
    /// The descriptor's address.
    pub kernel_object: u64,
    pub descriptor: KernelDescriptor,
    pub kernarg_address: u64,
    /// In work-items.
    pub grid: [u32; 3],
    pub group_size: [u16; 3],
    pub group_segment_size: u32,
    pub private_segment_size: u32,
    pub scratch: Scratch,
    pub save_area: crate::SaveArea,
}

/// A launch that the GPU has accepted.
#[derive(Clone)]
pub struct Dispatch {
    /// Counts from 1 over all queues.
    pub id: u64,
    pub queue: QueueId,
    pub launch: Launch,
    /// Where the kernel's code begins.
    pub entry: u64,
    pub target: Target,
    pub wave_size: WaveSize,
    /// The arguments that waves find in their registers.
    pub(crate) preloaded: Vec<u32>,
}

impl Dispatch {
    pub(crate) fn new(
        id: u64,
        queue: QueueId,
        launch: Launch,
        target: Target,
    ) -> Result<Self, Fault> {
        let entry = launch.kernel_object.wrapping_add_signed(launch.descriptor.entry_offset);
        let wave_size = launch.descriptor.wave_size(target);
        let dwords = launch.descriptor.preloaded_arguments(target);
        let mut preloaded = vec![0; dwords.len()];
        let first = launch.kernarg_address.wrapping_add(4 * dwords.start as u64);
        launch.space.read(first, bytemuck::cast_slice_mut(&mut preloaded))?;
        let dispatch = Self { id, queue, launch, entry, target, wave_size, preloaded };
        dispatch.problem().map_or(Ok(dispatch), |problem| Err(Fault::BadDispatch(problem)))
    }

    /// Where its waves begin.
    pub fn first_instruction(&self) -> u64 {
        self.entry.wrapping_add(if self.preloaded.is_empty() {
            0
        } else {
            KernelDescriptor::PRELOAD_HEADER_BYTES
        })
    }

    fn problem(&self) -> Option<String> {
        let Launch { group_size, group_segment_size, scratch, .. } = self.launch;
        let (items, lds_bytes) = (self.group_items(), self.target.lds_bytes());
        if !(1..=MAX_GROUP_ITEMS).contains(&items) {
            Some(format!(
                "a work-group of {group_size:?} must have 1 to {MAX_GROUP_ITEMS} work-items"
            ))
        } else if group_segment_size > lds_bytes {
            Some(format!(
                "it asks for {group_segment_size} bytes of LDS, and there are {lds_bytes}"
            ))
        } else if self.groups().map(u128::from).iter().product::<u128>() > 1 << 62 {
            Some(format!("a grid of {:?} has too many work-groups", self.launch.grid))
        } else if self.resident_groups() == 0 {
            let (have, need) = (scratch.waves, self.waves_per_group());
            Some(format!("the queue has scratch for {have} waves, and a work-group has {need}"))
        } else {
            None
        }
    }

    /// Work-groups in each dimension.
    pub fn groups(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.launch.grid[axis].div_ceil(self.launch.group_size[axis].into()))
    }

    /// Those of a wave's work-group, and of a lane in that group.
    pub fn coordinates(&self, wave: WaveId, lane: usize) -> Option<([u32; 3], [u32; 3])> {
        let Launch { grid, group_size, .. } = self.launch;
        let (id, size) = place_in_grid(wave.group, self.groups(), grid, group_size);
        Some((id, work_item(size, wave.index_in_group as usize * self.wave_size.lanes() + lane)?))
    }

    pub fn group_count(&self) -> u64 {
        self.groups().map(u64::from).iter().product()
    }

    fn group_items(&self) -> u64 {
        self.launch.group_size.map(u64::from).iter().product()
    }

    /// In a whole work-group; those at the grid's edge may have fewer.
    pub fn waves_per_group(&self) -> u32 {
        self.group_items().div_ceil(self.wave_size.lanes() as u64) as u32
    }

    /// How many work-groups there is room for at once.
    pub(crate) fn resident_groups(&self) -> u32 {
        let uses_scratch = self.launch.private_segment_size > 0;
        let mut waves = if uses_scratch { self.launch.scratch.waves } else { u32::MAX };
        // Runtimes make the control stack for the 512 waves of a shader engine, and we report one.
        if self.launch.space.is_debugged() {
            let described = Stack::capacity(self.target, self.launch.save_area.stack_size);
            waves = waves.min(described.unwrap_or(u32::MAX));
            waves = waves.min(if uses_scratch { ScratchSlot::COUNT } else { u32::MAX });
        }
        let groups = waves.min(self.launch.compute_units * WAVES_PER_UNIT) / self.waves_per_group();
        // The save area is as large as the registers and LDS that the topology reports.
        let group_bytes = crate::traps::shape(self).group_bytes(self.waves_per_group());
        match u64::from(self.launch.save_area.wave_bytes()) / group_bytes {
            0 => groups,
            savable => groups.min(savable as u32),
        }
    }
}
