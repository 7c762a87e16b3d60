//! `wavebreak dap`, driven by a scripted editor and by a real one. Every message of the adapter's is
//! checked against the protocol's schema.

mod breakpoints;
mod client;
mod helix;
mod looking;
mod malformed;
mod running;
mod schema;
mod sessions;
