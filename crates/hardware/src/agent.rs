//! A GPU, as the driver describes it.

use std::ops::RangeInclusive;

use wavebreak_isa::Target;
use wavebreak_kfd::debug::DeviceEntry;
use wavebreak_kfd::event::MemoryException;
use wavebreak_kfd::topology::{capability, debug_property};

use crate::AgentId;

#[derive(Clone, Debug)]
pub struct Agent {
    pub id: AgentId,
    /// None for one that we do not know.
    pub target: Option<Target>,
    pub device: DeviceEntry,
    /// The fault that a stopped wave has made, which the runtime has yet to hear of.
    pub memory_violation: Option<MemoryException>,
}

/// The value of the bits that `mask` has.
fn field(value: u32, mask: u64) -> u32 {
    (value & mask as u32) >> mask.trailing_zeros()
}

impl Agent {
    pub(crate) fn new(id: AgentId, device: DeviceEntry) -> Self {
        let number = device.gfx_target_version;
        let version = [number / 10000, number / 100 % 100, number % 100];
        let target = Target::ALL.into_iter().find(|target| target.version() == version);
        Self { id, target, device, memory_violation: None }
    }

    /// The queues of an agent that is not are left out of every list.
    pub fn is_debuggable(&self) -> bool {
        self.target.is_some() && self.has(capability::TRAP_DEBUG | capability::DEBUG_FIRMWARE)
    }

    pub(crate) fn has(&self, capabilities: u64) -> bool {
        u64::from(self.device.capability) & capabilities == capabilities
    }

    pub(crate) fn has_property(&self, property: u64) -> bool {
        u64::from(self.device.debug_prop) & property != 0
    }

    pub(crate) fn watch_registers(&self) -> usize {
        usize::from(self.has(capability::WATCH_POINTS))
            << field(self.device.capability, capability::WATCH_POINTS_LOG2_MASK)
    }

    /// The base-2 logarithms of the sizes that an address watch can have.
    pub(crate) fn watch_sizes(&self) -> RangeInclusive<u32> {
        let bit = |mask| field(self.device.debug_prop, mask);
        // The driver takes a mask of 32 bits.
        bit(debug_property::WATCH_LOW_BIT_MASK)
            ..=(bit(debug_property::WATCH_HIGH_BIT_MASK) + 1).min(u32::BITS)
    }

    /// How many parts a queue's save area and scratch memory have.
    pub(crate) fn chiplets(&self) -> u32 {
        const MOST: u32 = 64;
        self.device.num_xcc.clamp(1, MOST)
    }

    /// In each chiplet.
    pub(crate) fn shader_engines(&self) -> u32 {
        self.device.array_count.checked_div(self.device.simd_arrays_per_engine).unwrap_or(1).max(1)
    }
}
