//! What went wrong on a GPU, as plain data, as text and as JSON.
//!
//! A [`Report`] is a run's [`Finding`]s and can be saved, read back and merged. [`screen`] lays
//! findings out for a terminal, and a [`WaveDump`] is all the state of one wave. Nothing here knows
//! where the facts came from, so it serves the software GPU and a real one alike.

mod disassembly;
mod dump;
mod file;
mod finding;
mod report;
mod text;

pub use disassembly::{Disassembly, DisassemblyLine};
pub use dump::{WaveDump, WaveLaunch};
pub use file::{FileError, expand_path, rank};
pub use finding::{Argument, Finding, Frame, Instruction, Kind, Place, Related, SourceLine};
pub use report::Report;
pub use text::{counted, one_line, printable, screen};
