//! Writes the debugger's data as gdb and ROCgdb do. No text here ends in a newline.

mod breakpoints;
mod events;
mod frames;
mod values;

pub use self::breakpoints::{breakpoint_table, new_breakpoint};
pub use self::events::event;
pub use self::frames::{focus, numbered_frame, selected_frame, switch, thread_table};
pub use self::values::{recorded, value};
pub use crate::printable::printable;
