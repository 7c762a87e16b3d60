//! A compute queue's context save area, which holds its waves while it is suspended.
//!
//! ```text
//! header │ … control stack │ last wave … first wave │ … │ debugger's memory
//! ```
//!
//! The control stack describes each wave in a word or two, from which follows where its [`Record`]
//! lies. Layouts are those of Linux's `cwsr_trap_handler_*.asm`, and the use of the trap
//! temporaries is that of ROCr's trap handler, from version 8 of its debugger ABI.

mod controls;
mod formats;
mod record;
mod stack;
#[cfg(test)]
mod tests;

pub use controls::{Causes, Controls, Position, TrapHandler};
pub use record::{Record, Register, ScratchSlot, Shape};
pub use stack::{Corrupt, Stack, decode};

/// The numbers of `s_trap` that LLVM's ABI defines.
pub mod trap {
    pub const BREAKPOINT: u8 = 1;
    pub const ABORT: u8 = 2;
    pub const DEBUG: u8 = 3;
}
