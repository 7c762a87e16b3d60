//! What can stop a wave or a dispatch from going on.

use crate::memory::MemoryFault;

/// Without a debugger that asks for it, the runtime's trap handler returns from this one.
pub const DEBUG_TRAP: u8 = wavebreak_kfd::save_area::trap::DEBUG;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error(transparent)]
    Memory(#[from] MemoryFault),
    /// `s_trap`, with its number. A failed assertion is 2.
    #[error("trap {0}")]
    Trap(u8),
    #[error("illegal instruction")]
    IllegalInstruction,
    /// The program is not at fault: we lack this instruction, or this use of it.
    #[error("{0} is not implemented")]
    Unimplemented(String),
    #[error("bad dispatch: {0}")]
    BadDispatch(String),
}
