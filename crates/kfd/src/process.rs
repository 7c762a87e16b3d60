//! The ioctls with which a runtime introduces itself and asks about the device.

use bytemuck::{Pod, Zeroable};

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Version {
    pub major: u32,
    pub minor: u32,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct ClockCounters {
    pub gpu: u64,
    pub cpu: u64,
    pub system: u64,
    pub system_frequency: u64,
    pub gpu_id: u32,
    pad: u32,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct GetApertures {
    /// An array of [`Apertures`].
    pub apertures_address: u64,
    /// Its capacity going in, where zero asks for the count; the count coming out.
    pub nodes: u32,
    pad: u32,
}

/// Limits are inclusive.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Apertures {
    pub lds_base: u64,
    pub lds_limit: u64,
    pub scratch_base: u64,
    pub scratch_limit: u64,
    pub gpuvm_base: u64,
    pub gpuvm_limit: u64,
    pub gpu_id: u32,
    pub pad: u32,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct TileConfig {
    pub tile_configs_address: u64,
    pub macro_tile_configs_address: u64,
    pub tile_configs: u32,
    pub macro_tile_configs: u32,
    pub gpu_id: u32,
    pub gb_addr_config: u32,
    pub banks: u32,
    pub ranks: u32,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct XnackMode {
    /// Negative asks for the present mode.
    pub enabled: i32,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct RuntimeEnable {
    /// The runtime's list of loaded code objects.
    pub r_debug: u64,
    pub mode: u32,
    pub capabilities: u32,
}

impl RuntimeEnable {
    pub const MODE_ENABLE: u32 = 1;
    /// Waves are to start with their dispatch and position in the trap temporaries.
    pub const MODE_TTMP_SETUP: u32 = 2;
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct SetTrapHandler {
    pub code_address: u64,
    pub data_address: u64,
    pub gpu_id: u32,
    pad: u32,
}

/// The debug call of AMD's own kernel, by which ROCm 5 does what [`RuntimeEnable`] does.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct VendorDebugTrap {
    pub exception_mask: u64,
    pub pointer: u64,
    pub pid: u32,
    pub operation: u32,
    pub data: [u32; 4],
}

impl VendorDebugTrap {
    pub const GET_VERSION: u32 = 7;
    pub const RUNTIME_ENABLE: u32 = 13;
}
