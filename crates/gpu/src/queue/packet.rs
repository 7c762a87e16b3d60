//! The layouts of AQL packets, from the HSA specification and `hsa_ext_amd.h`.

use bytemuck::{Pod, Zeroable};

pub const SIZE: u64 = 64;

/// Packet types, in the first byte.
pub const VENDOR: u8 = 0;
pub const INVALID: u8 = 1;
pub const DISPATCH: u8 = 2;
pub const BARRIER_AND: u8 = 3;
pub const BARRIER_OR: u8 = 5;

/// Formats of vendor packets, in the third byte.
pub const PM4_BUFFER: u8 = 1;
pub const BARRIER_VALUE: u8 = 2;

/// What every packet has.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Packet {
    pub kind: u8,
    fences: u8,
    pub vendor_format: u8,
    reserved: u8,
    body: [u32; 13],
    pub completion_signal: u64,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Barrier {
    header: u64,
    /// Null handles are left out.
    pub signals: [u64; 5],
    rest: [u64; 2],
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct BarrierValue {
    header: u64,
    pub signal: u64,
    pub value: i64,
    pub mask: i64,
    pub condition: u32,
    rest: [u32; 7],
}

/// Points to commands in the GPU's own PM4 format.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Pm4Buffer {
    header: [u32; 2],
    pub address: u64,
    /// The length in 32-bit words is in the low 20 bits.
    pub control: u32,
    rest: [u32; 11],
}
