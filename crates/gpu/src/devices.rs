//! The GPUs that the engine plays. They are alike, and share its workers.

/// One for each bit of a [`GpuSet`].
pub const MAX_GPUS: usize = GpuSet::BITS as usize;
/// How many waves of one dispatch a compute unit holds. The runtimes size their buffers and
/// cooperative grids by what the topology reports, so it must report just this many.
pub const WAVES_PER_UNIT: u32 = 32;

/// A bit for each GPU, by its index.
pub type GpuSet = u16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Devices {
    /// From 1 to [`MAX_GPUS`].
    pub count: u8,
    pub compute_units: u32,
    /// The bytes that a process may allocate on each. None leaves it to the driver.
    pub vram: Option<u64>,
}

impl Devices {
    /// RDNA pairs its units, and a queue's scratch register counts fewer than 4,096 waves.
    pub const COMPUTE_UNITS: std::ops::RangeInclusive<i64> = 2..=120;

    pub fn indices(self) -> std::ops::Range<u8> {
        0..self.count
    }
}

impl Default for Devices {
    fn default() -> Self {
        Self { count: 1, compute_units: 8, vram: None }
    }
}
