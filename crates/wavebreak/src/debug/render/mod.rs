//! Writes the debugger's data as gdb and ROCgdb do. No text here ends in a newline.

mod breakpoints;
mod events;
mod frames;
mod values;

pub use self::breakpoints::{breakpoint_table, new_breakpoint};
pub use self::events::event;
pub use self::frames::{focus, numbered_frame, selected_frame, switch, thread_table};
pub use self::values::{recorded, value};

/// Keeps names, paths and source lines from acting on the terminal.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' | '\t' => safe.push(character),
            _ if character.is_control() => safe += &format!("\\{:03o}", u32::from(character)),
            _ => safe.push(character),
        }
    }
    safe
}
