//! The arithmetic behind the longer operations.
//!
//! Functions here choose between values instead of branching, and are always inlined, so that
//! the compiler turns a loop over lanes into vector code.

pub mod bits;
pub(crate) mod convert;
pub(crate) mod divide;
pub(crate) mod float;
pub(crate) mod graphics;
pub(crate) mod transcendental;
pub(crate) mod wide;
