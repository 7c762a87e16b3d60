//! The 64 bytes that tell the GPU how to start a kernel's waves.

use std::ops::Range;

use wavebreak_isa::{Family, Target, WaveSize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct KernelDescriptor {
    pub group_segment_fixed_size: u32,
    pub private_segment_fixed_size: u32,
    pub kernarg_size: u32,
    reserved0: u32,
    /// From the descriptor to the kernel's first instruction.
    pub entry_offset: i64,
    reserved1: [u32; 5],
    pub rsrc3: u32,
    pub rsrc1: u32,
    pub rsrc2: u32,
    pub properties: u16,
    pub kernarg_preload: u16,
    reserved2: u32,
}

impl KernelDescriptor {
    pub const SIZE: usize = size_of::<Self>();
    /// The code that a wave skips if the GPU has loaded its kernel's arguments for it.
    pub const PRELOAD_HEADER_BYTES: u64 = 256;

    pub fn parse(bytes: &[u8; Self::SIZE]) -> Self {
        bytemuck::pod_read_unaligned(bytes)
    }

    pub fn wave_size(&self, target: Target) -> WaveSize {
        let wave32 = target.family() > Family::Gfx9 && self.properties & 1 << 10 != 0;
        if wave32 { WaveSize::W32 } else { WaveSize::W64 }
    }

    /// How many vector registers each wave gets, accumulation registers included.
    pub fn vector_registers(&self, target: Target) -> usize {
        // On gfx908 that is four of each kind.
        let granule =
            if target.has_agprs() || self.wave_size(target) == WaveSize::W32 { 8 } else { 4 };
        ((self.rsrc1 & 0x3f) as usize + 1) * granule
    }

    /// The dwords of the kernel's arguments that its waves want in their registers.
    pub fn preloaded_arguments(&self, target: Target) -> Range<usize> {
        let field = if target.has_unified_registers() { self.kernarg_preload.into() } else { 0 };
        field >> 7..(field >> 7) + (field & 0x7f)
    }

    /// Where `a0` lies among the vector registers.
    pub fn first_accumulator(&self, target: Target) -> Option<usize> {
        let granules = if target.has_unified_registers() { self.rsrc3 } else { self.rsrc1 };
        target.has_agprs().then_some(((granules & 0x3f) as usize + 1) * 4)
    }
}
