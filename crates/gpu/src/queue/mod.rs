//! The packet processors: AQL queues start kernels, and SDMA queues copy memory.
//!
//! Rings, read pointers and signals all lie in the program's GPU memory, so nothing read from them
//! is trusted. A queue that meets an error tells its owner and then stays stopped.

mod activity;
mod aql;
mod error;
mod packet;
mod pm4;
mod scratch;
mod sdma;
mod signal;

use std::sync::Arc;

pub use activity::{Awaited, Comparison, Condition, QueueActivity};
pub use aql::AqlQueue;
pub use error::QueueError;
pub use sdma::SdmaQueue;

use crate::{AddressSpace, Interrupts, Launch, MemoryFault};

/// What a queue needs from the driver that made it.
pub trait QueueOwner: Interrupts {
    /// The last value that the program wrote to the queue's doorbell, if it has written one.
    fn doorbell(&self) -> Option<u64>;
    /// Whether the program has asked that no packet be started.
    fn is_suspended(&self) -> bool;
    fn set_event(&self, id: u32);
    /// The runtime has loaded code, and flushed the instruction caches.
    fn code_loaded(&self);
    /// Comes once for each dispatch, before the GPU has it.
    fn launching(&self, launch: &Launch);
    fn failed(&self, error: QueueError);
}

/// Where a queue's packets and pointers are.
pub struct Ring {
    pub space: Arc<AddressSpace>,
    pub gpu: u8,
    pub owner: Arc<dyn QueueOwner>,
    pub address: u64,
    /// In bytes: a power of two, and at least [`Ring::MINIMUM_SIZE`].
    pub size: u32,
    pub read_pointer_address: u64,
    pub save_area: crate::SaveArea,
}

impl Ring {
    pub const MINIMUM_SIZE: u32 = 64;

    /// Why its queue starts no packet, if it starts none.
    fn stopped(&self, has_failed: bool) -> Option<QueueActivity> {
        let failed = has_failed.then_some(QueueActivity::Failed);
        failed.or_else(|| self.owner.is_suspended().then_some(QueueActivity::Suspended))
    }

    /// The condition of an SDMA or PM4 poll, if it is unmet. None for an unknown function.
    fn poll(
        &self,
        function: u32,
        address: u64,
        mask: u32,
        operand: u32,
    ) -> Result<Option<Vec<Condition>>, MemoryFault> {
        let comparison = match function {
            0 => return Ok(Some(Vec::new())),
            1 => Comparison::Less,
            2 => Comparison::AtMost,
            3 => Comparison::Equal,
            4 => Comparison::NotEqual,
            5 => Comparison::AtLeast,
            6 => Comparison::Greater,
            _ => return Ok(None),
        };
        let (awaited, operand) = (Awaited::Memory(address), operand.into());
        let value = (self.space.load_u32(address)? & mask).into();
        Ok(Some(Condition { awaited, value, comparison, operand }.if_unmet()))
    }

    /// The address of a byte of the endless stream that passes through the ring.
    fn address_of(&self, position: u64) -> u64 {
        self.address + (position & u64::from(self.size - 1))
    }
}
