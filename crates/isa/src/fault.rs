//! Why an instruction could not reach memory, on any GPU.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    Read,
    Write,
    Execute,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FaultCause {
    Unmapped,
    Forbidden,
    /// An atomic that is not aligned to its size.
    Misaligned,
    /// A store to private memory beyond what the wave was given.
    StackOverflow,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub struct MemoryFault {
    pub address: u64,
    pub access: Access,
    pub cause: FaultCause,
}

impl fmt::Display for MemoryFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let access = match self.access {
            Access::Read => "read from",
            Access::Write => "write to",
            Access::Execute => "jump to",
        };
        let cause = match (self.cause, self.access) {
            (FaultCause::Unmapped, _) => "not mapped for the GPU",
            (FaultCause::Forbidden, Access::Execute) => "not executable",
            (FaultCause::Forbidden, _) => "read-only",
            (FaultCause::StackOverflow, _) => "beyond the end of the stack",
            (FaultCause::Misaligned, _) => "not aligned for an atomic",
        };
        write!(f, "{access} {:#x}, which is {cause}", self.address)
    }
}
