//! The debug interface, as Linux's `kfd_debug.c` has it.
//!
//! A failure here is an answer to a debugger, so the user hears of none.

mod exceptions;
mod operations;
mod runtime;
mod snapshot;
mod vram;
mod waves;

pub use exceptions::{Debugging, Source};
pub use operations::Debugger;
pub use runtime::RuntimeWait;
pub use waves::Support;
