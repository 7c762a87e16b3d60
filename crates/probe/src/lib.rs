//! The probe: a small library that ROCr loads into the program, through `HSA_TOOLS_LIB`.
//!
//! The driver sees memory in blocks of megabytes and never sees a launch being made or a signal
//! being awaited. The probe reports what it misses, with the host's stack, through a [`Ring`] in
//! shared memory.
//!
//! The build script compiles this same crate as that library, with nothing but libc beneath it.

#![no_std]

mod hooks;
mod opencl;
mod ring;

pub use hooks::on_load;
pub use opencl::{get_layer_info, init_layer};
pub use ring::{DRAIN_REQUEST, Kind, RING_OFFSET, Record, Ring, Waiter, name_hash};

/// The shared library.
#[cfg(not(shared_library))]
pub const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/probe.so"));
