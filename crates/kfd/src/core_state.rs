//! What the driver knew of a process, as the `NT_AMDGPU_KFD_CORE_STATE` note of a core file holds it.

use bytemuck::{Pod, Zeroable};

use crate::debug::{DeviceEntry, QueueEntry, RuntimeInfo};
use crate::process::Version;

pub const NOTE_NAME: &[u8] = b"AMDGPU";
pub const NOTE_TYPE: u32 = 33;

/// The only layout that AMD has defined.
const LAYOUT: u64 = 1;
const ALIGNMENT: usize = 8;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    layout: u64,
    version: Version,
    runtime_size: u64,
    devices: u32,
    device_size: u32,
    queues: u32,
    queue_size: u32,
}

/// The waves are not here, but in the queues' save areas in the process's memory.
#[derive(Clone, Debug, Default)]
pub struct CoreState {
    pub version: Version,
    pub runtime: RuntimeInfo,
    pub devices: Vec<DeviceEntry>,
    pub queues: Vec<QueueEntry>,
}

/// Later drivers add fields at the end of an entry, and earlier ones lack the last few.
fn take_entries<T: Pod>(bytes: &mut &[u8], count: u32, size: usize) -> Option<Vec<T>> {
    if count == 0 {
        return Some(Vec::new());
    }
    (size >= size_of::<T>() / 2).then_some(())?;
    let length = size.checked_mul(count as usize)?;
    let entries = bytes.split_off(..length.checked_next_multiple_of(ALIGNMENT)?)?;
    let entry = |given: &[u8]| {
        let (mut entry, known) = (T::zeroed(), size.min(size_of::<T>()));
        bytemuck::bytes_of_mut(&mut entry)[..known].copy_from_slice(&given[..known]);
        entry
    };
    Some(entries[..length].chunks(size).map(entry).collect())
}

impl CoreState {
    /// None if the note is damaged, or has a layout other than the first.
    pub fn parse(mut bytes: &[u8]) -> Option<Self> {
        let header: Header = bytemuck::pod_read_unaligned(bytes.split_off(..size_of::<Header>())?);
        (header.layout == LAYOUT).then_some(())?;
        Some(Self {
            version: header.version,
            runtime: take_entries(&mut bytes, 1, header.runtime_size as usize)?.pop()?,
            devices: take_entries(&mut bytes, header.devices, header.device_size as usize)?,
            queues: take_entries(&mut bytes, header.queues, header.queue_size as usize)?,
        })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let header = Header {
            layout: LAYOUT,
            version: self.version,
            runtime_size: size_of::<RuntimeInfo>() as u64,
            devices: self.devices.len() as u32,
            device_size: size_of::<DeviceEntry>() as u32,
            queues: self.queues.len() as u32,
            queue_size: size_of::<QueueEntry>() as u32,
        };
        [
            bytemuck::bytes_of(&header),
            bytemuck::bytes_of(&self.runtime),
            bytemuck::cast_slice(&self.devices),
            bytemuck::cast_slice(&self.queues),
        ]
        .concat()
    }
}
