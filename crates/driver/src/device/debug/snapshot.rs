//! The lists of a process's queues and GPUs, for a debugger or a core file.

use bytemuck::Pod;
use nix::errno::Errno;
use wavebreak_gpu::{Devices, Paused, SaveError};
use wavebreak_isa::Target;
use wavebreak_kfd::core_state::CoreState;
use wavebreak_kfd::debug::{DeviceEntry, QueueEntry, Snapshot};
use wavebreak_kfd::queue::Create;

use super::Source;
use crate::device::ioctl::{APERTURES, KFD_VERSION};
use crate::device::model::gpu_id;
use crate::device::{Device, gpu_node};
use crate::remote::Remote;
use crate::{Process, QueueRecord};

impl Process {
    /// Writes the process's waves to their save areas, as suspending its queues would, and changes
    /// none. A wave that has faulted is written as the trap handler would have left it.
    pub fn save_gpu_state(&self, gpu: &Paused) -> Result<CoreState, SaveError> {
        let queues = self.queues();
        for queue in queues.iter().filter(|queue| !queue.is_dma) {
            gpu.save_waves(queue.id, self.space(), queue.save_area)?;
        }
        let (target, devices) = (gpu.target(), gpu.devices());
        Ok(CoreState {
            version: KFD_VERSION,
            runtime: self.runtime(),
            devices: devices.indices().map(|gpu| device_entry(target, devices, gpu)).collect(),
            queues: queues.iter().rev().map(queue_entry).collect(),
        })
    }
}

impl Device {
    pub(super) fn snapshot_queues(
        &self,
        caller: Remote,
        request: &mut Snapshot,
    ) -> nix::Result<()> {
        if request.entry_size == 0 {
            request.entries = 0;
            return Err(Errno::EINVAL);
        }
        let (queues, clear) = (self.process.queues(), request.clear);
        let entries = queues.iter().rev().map(|queue| {
            let raised =
                self.queues.debugging().take(Source::Queue(queue.number_in_process), clear);
            QueueEntry { exceptions: raised.unwrap_or_default(), ..queue_entry(queue) }
        });
        fill(caller, request, entries)
    }

    pub(super) fn snapshot_device(
        &self,
        caller: Remote,
        request: &mut Snapshot,
    ) -> nix::Result<()> {
        if request.entries_address == 0 {
            return Err(Errno::EINVAL);
        }
        let (clear, devices) = (request.clear, self.machine.model.devices);
        let entries = devices.indices().map(|gpu| DeviceEntry {
            exceptions: self
                .queues
                .debugging()
                .take(Source::Device(gpu), clear)
                .unwrap_or_default(),
            ..device_entry(self.machine.gpu.target(), devices, gpu)
        });
        fill(caller, request, entries)
    }
}

/// Makes only the entries that there is room for, since making one clears its exceptions.
fn fill<T: Pod>(
    caller: Remote,
    request: &mut Snapshot,
    entries: impl ExactSizeIterator<Item = T>,
) -> nix::Result<()> {
    let Snapshot { entries_address, entries: room, entry_size: stride, .. } = *request;
    let size = size_of::<T>().min(stride as usize);
    (request.entries, request.entry_size) = (entries.len() as u32, size as u32);
    (0..u64::from(room)).zip(entries).try_for_each(|(index, entry)| {
        let address = entries_address.wrapping_add(index * u64::from(stride));
        caller.write(address, &bytemuck::bytes_of(&entry)[..size])
    })
}

fn queue_entry(queue: &QueueRecord) -> QueueEntry {
    QueueEntry {
        ring_address: queue.ring_address,
        write_pointer_address: queue.write_pointer_address,
        read_pointer_address: queue.read_pointer_address,
        save_area_address: queue.save_area.address,
        id: queue.number_in_process,
        gpu_id: gpu_id(queue.gpu),
        ring_size: queue.ring_size,
        kind: if queue.is_dma { Create::SDMA } else { Create::AQL },
        save_area_size: queue.save_area.size,
        ..QueueEntry::default()
    }
}

fn device_entry(target: Target, devices: Devices, gpu: u8) -> DeviceEntry {
    let properties = gpu_node(target, devices, gpu).properties;
    let property =
        |name| properties.iter().find(|(own, _)| *own == name).map_or(0, |it| it.1 as u32);
    DeviceEntry {
        lds_base: APERTURES.lds_base,
        lds_limit: APERTURES.lds_limit,
        scratch_base: APERTURES.scratch_base,
        scratch_limit: APERTURES.scratch_limit,
        gpuvm_base: APERTURES.gpuvm_base,
        gpuvm_limit: APERTURES.gpuvm_limit,
        gpu_id: gpu_id(gpu),
        location_id: property("location_id"),
        vendor_id: property("vendor_id"),
        device_id: property("device_id"),
        gfx_target_version: property("gfx_target_version"),
        simd_count: property("simd_count"),
        max_waves_per_simd: property("max_waves_per_simd"),
        array_count: property("array_count"),
        simd_arrays_per_engine: property("simd_arrays_per_engine"),
        num_xcc: 1,
        capability: property("capability"),
        debug_prop: property("debug_prop"),
        ..DeviceEntry::default()
    }
}
