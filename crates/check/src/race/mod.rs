//! Finds accesses that conflict and that nothing orders.
//!
//! A `shadow` names, for each byte, the `record`s of the few accesses that a later one could race
//! with. Whether one happened before another is a matter of `queues` between dispatches, of
//! barriers within a work-group, and otherwise of the `knowledge` that waves pass on through
//! atomics and flags. `order` puts these together.

mod history;
mod knowledge;
mod order;
mod queues;
mod record;
mod shadow;

pub use history::{Conflict, History, Place};
pub use knowledge::Knowledge;
pub use order::Observation;
pub use queues::{QueueClock, QueueOrder};
pub use record::{Class, Plane, Recency, Record, RecordId, Stance};

/// Counts records over the whole run. A thing happened by a time if its own is not greater.
pub type Time = u64;
