//! How a queue gets scratch memory from the runtime.
//!
//! A queue starts with none. When a packet needs more, the queue raises its "inactive" signal and
//! leaves the packet in place; the runtime allocates, describes the memory in `amd_queue_t` and
//! clears the signal. A large allocation is lent for one dispatch and goes back the same way.

use bytemuck::{Pod, Zeroable};
use wavebreak_isa::{Target, WaveSize};
use wavebreak_kfd::save_area::ScratchSlot;

use super::Ring;
use super::signal::Signal;
use crate::{MemoryFault, Scratch};

/// The part of `amd_queue_t` that starts at the read pointer.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct QueueFields {
    read_pointer: u64,
    read_pointer_offset: u32,
    tmpring_size: u32,
    descriptor: [u32; 4],
    base: u64,
    byte_size: u64,
    bytes_per_wave64_lane: u32,
    properties: u32,
    last_used_index: u64,
    inactive_signal: u64,
}

const USE_ONCE: u32 = 1 << 4;

/// Values for the inactive signal.
const NEED_WAVE64_SCRATCH: u64 = 1;
const NEED_WAVE32_SCRATCH: u64 = 0x400;
const SCRATCH_RETURNED: u64 = 0x200;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum ScratchState {
    #[default]
    Settled,
    /// The running dispatch has memory that must go back.
    Borrowed,
    Returning,
}

impl ScratchState {
    /// The scratch for a dispatch, or `None` while the runtime is still at work.
    pub fn acquire(
        &mut self,
        ring: &Ring,
        target: Target,
        wave_size: WaveSize,
        bytes_per_lane: u32,
    ) -> Result<Option<Scratch>, MemoryFault> {
        if bytes_per_lane == 0 {
            return Ok(Some(Scratch::default()));
        }
        if is_awaited(ring)? {
            return Ok(None);
        }
        // Only now, with the signal clear, are the fields complete.
        let fields = fields(ring)?;
        let use_once = fields.properties & USE_ONCE != 0;
        if *self == Self::Returning && use_once {
            return Ok(None);
        }
        let needed = u64::from(bytes_per_lane) * wave_size.lanes() as u64;
        if needed > u64::from(fields.bytes_per_wave64_lane) * 64 {
            *self = Self::Settled;
            Signal::new(ring, fields.inactive_signal).store(match wave_size {
                WaveSize::W32 => NEED_WAVE32_SCRATCH,
                WaveSize::W64 => NEED_WAVE64_SCRATCH,
            })?;
            return Ok(None);
        }
        *self = if use_once { Self::Borrowed } else { Self::Settled };
        let (waves, bytes_per_wave) = ScratchSlot::waves_and_bytes(target, fields.tmpring_size);
        Ok(Some(Scratch {
            base: fields.base,
            descriptor: fields.descriptor,
            bytes_per_wave,
            waves,
        }))
    }

    /// Gives back what was lent for the dispatch that has just ended.
    pub fn release(&mut self, ring: &Ring) -> Result<(), MemoryFault> {
        if *self == Self::Borrowed {
            *self = Self::Returning;
            Signal::new(ring, fields(ring)?.inactive_signal).store(SCRATCH_RETURNED)?;
        }
        Ok(())
    }
}

/// Whether the runtime has yet to answer a request. One that provides in advance has no signal.
pub fn is_awaited(ring: &Ring) -> Result<bool, MemoryFault> {
    let signal = fields(ring)?.inactive_signal;
    Ok(signal != 0 && Signal::new(ring, signal).value()? != 0)
}

fn fields(ring: &Ring) -> Result<QueueFields, MemoryFault> {
    ring.space.read_pod(ring.read_pointer_address)
}
