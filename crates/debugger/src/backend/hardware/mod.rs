//! The back end for a program that runs on the kernel's own GPU driver.

pub mod devices;
mod wave;

pub use self::wave::{WaveThread, key_of};
