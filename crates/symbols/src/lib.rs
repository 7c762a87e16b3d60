//! DWARF for host and GPU: lines, types, locations and unwinding.
//!
//! A [`Module`] is one ELF file. Only [`amdgpu`] knows about GPUs; the rest serves any machine, with
//! lanes and address spaces of which a host has just one.

pub mod amdgpu;
mod dialect;
mod dwarf;
mod elf;
pub mod lanes;
pub mod location;
mod module;
mod source;
pub mod types;

pub use dwarf::{Function, LineRow, Scope, Subroutine, Variable, name_matches};
pub use elf::Symbol;
pub use module::{Module, ParseError, SourceFrame};
pub use source::{Position, SourceFile};
