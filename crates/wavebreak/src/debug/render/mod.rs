//! Writes the debugger's data as gdb and ROCgdb do. No text here ends in a newline.

mod breakpoints;
mod code;
mod cores;
mod devices;
mod events;
mod frames;
mod history;
mod hits;
mod style;
mod table;
mod threads;

pub use wavebreak_debugger::spelling::{Layout, recorded, value};

pub use self::breakpoints::{breakpoint_table, new_breakpoint};
pub use self::code::{SourceOrder, assembly, disassembly, instruction, label};
pub use self::cores::{core_heading, opened_core};
pub use self::devices::{
    agent_table, dispatch_id, dispatch_table, library_table, queue_id, queue_table,
};
pub use self::events::event;
pub use self::frames::{
    focus, frame_details, numbered_frame, selected_frame, switch, thread_table,
};
pub use self::history::{history_status, mebibytes, origin};
pub use self::style::{COLOURS, Style, finished};
pub use self::table::{lane_list, table, triple};
pub use self::threads::{calls, lane_table, left_off, stack_group};
