//! The ioctls of a render node that libdrm sends before a runtime accepts a GPU.

use bytemuck::{Pod, Zeroable};

pub const VERSION: u8 = 0x00;
pub const GET_CLIENT: u8 = 0x05;
pub const AMDGPU_INFO: u8 = 0x45;

/// The values of [`DeviceInfo::family`].
pub const FAMILY_VEGA: u32 = 141;
pub const FAMILY_NAVI: u32 = 143;
pub const FAMILY_GFX11: u32 = 145;
pub const FAMILY_GFX12: u32 = 152;

/// A buffer for a string: its capacity going in, the string's length coming out.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Text {
    pub length: u64,
    pub address: u64,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Version {
    pub major: i32,
    pub minor: i32,
    pub patch: i32,
    pad: u32,
    pub name: Text,
    pub date: Text,
    pub description: Text,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Client {
    pub index: i32,
    pub authenticated: i32,
    pub pid: u64,
    pub uid: u64,
    pub magic: u64,
    pub ioctls: u64,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Info {
    pub answer_address: u64,
    pub answer_size: u32,
    pub query: u32,
    pub parameters: [u32; 4],
}

impl Info {
    pub const ACCELERATION_WORKING: u32 = 0x00;
    pub const READ_REGISTER: u32 = 0x15;
    pub const DEVICE: u32 = 0x16;
}

/// The start of `drm_amdgpu_info_device`.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct DeviceInfo {
    pub device_id: u32,
    pub chip_revision: u32,
    pub external_revision: u32,
    pub pci_revision: u32,
    pub family: u32,
    pub shader_engines: u32,
    pub shader_arrays_per_engine: u32,
    pub counter_kilohertz: u32,
    pub max_engine_kilohertz: u64,
    pub max_memory_kilohertz: u64,
    pub active_compute_units: u32,
    pub always_on_mask: u32,
    pub compute_unit_bitmap: [[u32; 4]; 4],
    pub render_backend_mask: u32,
    pub render_backends: u32,
    pub graphics_contexts: u32,
    pub pcie_generation: u32,
    pub flags: u64,
    pub first_address: u64,
    pub last_address: u64,
    pub address_alignment: u32,
    pub fragment_size: u32,
}
