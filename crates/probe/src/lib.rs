//! The probe: a small library that ROCr loads into the program, through `HSA_TOOLS_LIB`.
//!
//! The driver sees memory in blocks of megabytes and never sees a launch being made or a signal
//! being awaited. The probe reports what it misses, with the host's stack, through a [`Ring`] in
//! shared memory. For the checkers it also puts a `guard` around each allocation.
//!
//! The build script compiles this same crate as that library, with nothing but libc beneath it.

#![no_std]

mod guard;
mod hooks;
mod opencl;
mod ring;
mod sightings;
mod socket;

pub use guard::MARGIN;
pub use hooks::{ApiTables, Listener, Request, on_load, start};
pub use opencl::{get_layer_info, init_layer};
pub use ring::{
    CODE_REQUEST, DRAIN_REQUEST, Kind, RELEASE_REQUEST, RING_OFFSET, Record, Ring, SIZE_REQUEST,
    Waiter, name_hash,
};
pub use socket::SOCKET_VARIABLE;

/// The shared library.
#[cfg(not(shared_library))]
pub const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/probe.so"));
