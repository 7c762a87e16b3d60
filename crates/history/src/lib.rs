//! Going back in time on the software GPU.
//!
//! A [`History`] keeps the intervals that the GPU records, within a budget. While the GPU is halted,
//! a [`Timeline`] moves a replay to any tick of them. On that stand `waves`, which follows one wave
//! in either direction, and `search`, which finds the last access to some bytes.
//!
//! No state is shown until the whole interval around it has been replayed and found to end as the
//! recording did.

mod search;
mod store;
mod timeline;
mod waves;

pub use search::{Deed, Found, Place, Sought};
pub use store::{History, default_budget};
pub use timeline::Timeline;
pub use waves::{Footprint, Trail};
