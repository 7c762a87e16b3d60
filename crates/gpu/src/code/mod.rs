//! Lowered code: the operations that all families share, in blocks that are decoded on first use.

mod block;
mod cache;
mod habits;
mod inspection;
mod op;
mod repair;
mod trial;

pub(crate) use block::{Block, Flavour, MAX_INSTRUCTIONS, Step};
pub(crate) use cache::{CodeCache, CodeKey};
pub(crate) use habits::{Habit, Habits, Pattern};
pub(crate) use inspection::Inspection;
pub(crate) use op::*;
pub(crate) use repair::EarlyReloads;
pub use trial::NonFinite;
pub(crate) use trial::Trial;
