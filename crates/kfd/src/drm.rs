//! The ioctls of a render node that compute runtimes send through libdrm.

use bytemuck::{Pod, Zeroable};

crate::request::commands! {
    /// An ioctl of a render node, named as after `DRM_IOCTL_`.
    0x00 Version "VERSION",
    0x05 GetClient "GET_CLIENT",
    0x09 Close "GEM_CLOSE",
    0x0c GetCapability "GET_CAP",
    0x2d Export "PRIME_HANDLE_TO_FD",
    0x2e Import "PRIME_FD_TO_HANDLE",
    0x40 Create "AMDGPU_GEM_CREATE",
    0x41 MapForHost "AMDGPU_GEM_MMAP",
    0x42 Context "AMDGPU_CTX",
    0x43 ObjectList "AMDGPU_BO_LIST",
    0x44 Submit "AMDGPU_CS",
    0x45 Info "AMDGPU_INFO",
    0x46 Metadata "AMDGPU_GEM_METADATA",
    0x47 WaitIdle "AMDGPU_GEM_WAIT_IDLE",
    0x48 MapForGpu "AMDGPU_GEM_VA",
    0x49 WaitForSubmission "AMDGPU_WAIT_CS",
    0x50 ObjectQuery "AMDGPU_GEM_OP",
    0x51 UserPointer "AMDGPU_GEM_USERPTR",
    0x52 WaitForFences "AMDGPU_WAIT_FENCES",
    0x53 AddressSpace "AMDGPU_VM",
    0x54 FenceToHandle "AMDGPU_FENCE_TO_HANDLE",
    0x55 Schedule "AMDGPU_SCHED",
}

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
    /// An [`Engine`] of the kind in the first parameter.
    pub const ENGINE: u32 = 0x02;
    /// How many engines there are of the kind in the first parameter.
    pub const ENGINE_COUNT: u32 = 0x03;
    /// The kinds before it are graphics and compute, and those after it are for video.
    pub const DMA_ENGINE: u32 = 2;
    pub const READ_REGISTER: u32 = 0x15;
    pub const DEVICE: u32 = 0x16;
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Engine {
    pub major: u32,
    pub minor: u32,
    pub capabilities: u64,
    pub alignments: [u32; 2],
    /// Those to which a render node can submit.
    pub rings: u32,
    pub discovered_version: u32,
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

/// Gives a dma-buf a handle as a buffer object.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Import {
    pub handle: u32,
    pub flags: u32,
    pub descriptor: i32,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Close {
    pub handle: u32,
    pad: u32,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct MapForGpu {
    pub handle: u32,
    pad: u32,
    pub operation: u32,
    pub flags: u32,
    pub address: u64,
    pub offset: u64,
    pub size: u64,
}

impl MapForGpu {
    pub const MAP: u32 = 1;
    pub const UNMAP: u32 = 2;
    pub const WRITABLE: u32 = 1 << 2;
    pub const EXECUTABLE: u32 = 1 << 3;
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct AccessMetadata {
    pub handle: u32,
    pub operation: u32,
    pub metadata: Metadata,
}

impl AccessMetadata {
    pub const SET: u32 = 1;
    pub const GET: u32 = 2;
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Metadata {
    pub flags: u64,
    pub tiling: u64,
    /// In bytes.
    pub size: u32,
    pub words: [u32; 64],
    pad: u32,
}

impl Default for Metadata {
    fn default() -> Self {
        Self::zeroed()
    }
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct ObjectQuery {
    pub handle: u32,
    pub operation: u32,
    pub answer_address: u64,
}

impl ObjectQuery {
    /// Asks for a [`Creation`].
    pub const CREATION: u32 = 0;
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Creation {
    pub size: u64,
    pub alignment: u64,
    pub domains: u64,
    pub flags: u64,
}

impl Creation {
    pub const GTT: u64 = 2;
    pub const VRAM: u64 = 4;
}
