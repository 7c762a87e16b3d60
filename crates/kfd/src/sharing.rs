//! The ioctls that pass an allocation to another process, or to a render node.

use bytemuck::{Pod, Zeroable};

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct ExportDmaBuf {
    pub handle: u64,
    /// As for `open`.
    pub flags: u32,
    pub descriptor: i32,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct DmaBufInfo {
    pub size: u64,
    pub metadata_address: u64,
    /// The room going in, and the metadata's size coming out.
    pub metadata_size: u32,
    pub gpu_id: u32,
    /// As for [`Allocate`](crate::memory::Allocate).
    pub flags: u32,
    pub descriptor: i32,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct ImportDmaBuf {
    pub address: u64,
    pub handle: u64,
    pub gpu_id: u32,
    pub descriptor: i32,
}

/// How AMD's own kernel names memory that a process has exported. Linux has only dma-bufs.
pub type SharedName = [u32; 4];

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct ExportByName {
    pub handle: u64,
    pub name: SharedName,
    pub gpu_id: u32,
    /// The runtime's own, which the importer gets back.
    pub flags: u32,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct ImportByName {
    pub handle: u64,
    pub address: u64,
    pub mmap_offset: u64,
    pub name: SharedName,
    pub gpu_id: u32,
    pub flags: u32,
}
