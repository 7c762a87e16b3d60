//! HSA signals, laid out as `amd_signal_t`. A handle is the structure's address.

use wavebreak_kfd::queue::SIGNAL_VALUE_OFFSET as VALUE;

use super::Ring;
use crate::MemoryFault;

const MAILBOX: u64 = 16;
const EVENT_ID: u64 = 24;
const START_TIME: u64 = 32;
const END_TIME: u64 = 40;

/// The handle of the signal that an address would lie in.
pub fn holding(address: u64) -> u64 {
    address & !63
}

pub struct Signal<'a> {
    ring: &'a Ring,
    handle: u64,
}

impl<'a> Signal<'a> {
    pub fn new(ring: &'a Ring, handle: u64) -> Self {
        Self { ring, handle }
    }

    fn field(&self, offset: u64) -> u64 {
        self.handle.wrapping_add(offset)
    }

    pub fn value(&self) -> Result<i64, MemoryFault> {
        Ok(self.ring.space.load_u64(self.handle.wrapping_add(VALUE))? as i64)
    }

    pub fn store(&self, value: u64) -> Result<(), MemoryFault> {
        self.change(|address| self.ring.space.store_u64(address, value))
    }

    /// Tells the signal's waiters that a packet ran between these times.
    pub fn complete(&self, start: u64, end: u64) -> Result<(), MemoryFault> {
        let space = &self.ring.space;
        space.store_u64(self.field(START_TIME), start)?;
        space.store_u64(self.field(END_TIME), end)?;
        self.change(|address| space.fetch_add_u64(address, u64::MAX).map(drop))
    }

    fn change(
        &self,
        change_value: impl FnOnce(u64) -> Result<(), MemoryFault>,
    ) -> Result<(), MemoryFault> {
        // A waiter may destroy the signal as soon as it sees the value, so these come first.
        let mailbox = self.ring.space.load_u64(self.field(MAILBOX))?;
        let event = self.ring.space.load_u32(self.field(EVENT_ID))?;
        change_value(self.field(VALUE))?;
        if mailbox != 0 {
            self.ring.owner.set_event(event);
        }
        Ok(())
    }
}
