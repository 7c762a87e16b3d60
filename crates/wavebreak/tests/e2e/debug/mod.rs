//! `wavebreak debug`, driven as a user drives it. Expected values follow from the programs' source.

mod cores;
mod expressions;
mod faults;
mod hardware;
mod history;
mod host;
mod input;
mod looking;
mod opencl;
mod optimized;
mod running;
mod screen;
mod shared_memory;
mod stepping;
pub mod transcript;
mod values;
mod variables;
