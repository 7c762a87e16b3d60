//! `librocm-dbgapi.so.0`: version 0.77 of AMD's debugger API, over [`wavebreak_hardware`].
//!
//! - `abi` declares the C types and `exports` the C functions. The header is written from both.
//! - `entry` is what every call passes through, and `client` is the way back to the caller.
//! - `architecture` answers what needs only a GPU's model, and `process` the rest.

mod abi;
mod architecture;
mod client;
mod entry;
mod exports;
mod header;
mod library;
mod process;

pub use header::header;

/// Of the interface: major, minor and patch.
const VERSION: [u32; 3] = [0, 77, 0];

type Result<T = ()> = std::result::Result<T, abi::Status>;
