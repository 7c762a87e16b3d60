//! The lane operations that every GPU family shares, in AVX-512, AVX2 and portable code.
//!
//! Each [`Operation`] is written once, for one lane, and compiled for each [`Simd`] level. A
//! [`Call`] binds one to registers and runs it for a whole wave. A [`Transfer`] moves a wave's
//! data between registers and one window of memory. A [`MatrixProduct`] works across all lanes.

mod call;
pub mod math;
mod matrix;
mod operations;
mod registers;
mod simd;
mod transfer;
mod value;

pub use call::{Call, Operands};
pub use matrix::{ItemFormat, MatrixInput, MatrixProduct};
pub use operations::Operation;
pub use registers::{ActiveLanes, Half, Registers, ScalarDst, Source, Uniform, Vector};
pub use simd::{Simd, UnavailableSimd};
pub use transfer::{Direction, Element, Transfer, TransferOperands, Window};
