//! The ioctls that allocate memory and map it for a GPU.

use bytemuck::{Pod, Zeroable};

pub const PAGE_SIZE: u64 = 4096;

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Allocate {
    /// Where the GPU will see the memory.
    pub address: u64,
    pub size: u64,
    pub handle: u64,
    /// The offset to give to `mmap`; going in, the CPU address of `USER_POINTER` memory.
    pub mmap_offset: u64,
    pub gpu_id: u32,
    pub flags: u32,
}

impl Allocate {
    pub const VRAM: u32 = 1 << 0;
    pub const GTT: u32 = 1 << 1;
    pub const USER_POINTER: u32 = 1 << 2;
    pub const DOORBELL: u32 = 1 << 3;
    pub const MMIO: u32 = 1 << 4;
    pub const KIND_MASK: u32 = 0x1f;
    /// VRAM that the host can map.
    pub const PUBLIC: u32 = 1 << 29;
    pub const EXECUTABLE: u32 = 1 << 30;
    pub const WRITABLE: u32 = 1 << 31;
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Free {
    pub handle: u64,
}

/// For mapping and for unmapping.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Map {
    pub handle: u64,
    pub gpu_ids_address: u64,
    pub gpus: u32,
    /// How many of them are done.
    pub successes: u32,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Available {
    pub bytes: u64,
    pub gpu_id: u32,
    pad: u32,
}
