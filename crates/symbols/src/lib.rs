//! DWARF for host and GPU: lines, types, locations and unwinding.
//!
//! A [`Module`] is one ELF file. Only [`amdgpu`] knows about GPUs; the rest serves any machine, with
//! lanes and address spaces of which a host has just one.

pub mod amdgpu;
mod call_frames;
mod debug_file;
mod dialect;
mod dwarf;
mod elf;
mod indexing;
pub mod lanes;
pub mod location;
mod module;
mod source;
pub mod types;

pub use call_frames::{HostCaller, HostFrame};
pub use debug_file::find_debug_file;
pub use dwarf::{
    Function, Length, LineRow, Scope, Subroutine, TemplateArgument, Variable, enclosing_scope,
    name_matches,
};
pub use elf::Symbol;
pub use indexing::{Indexing, indexing};
pub use module::{Module, ParseError, SourceFrame};
pub use source::{Position, SourceFile};
