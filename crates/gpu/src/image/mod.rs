//! What the descriptors of images and samplers say: where a texel is, and which ones a sample takes.
//!
//! An error names a feature that no compute runtime puts in a descriptor, and that we lack.

mod sampler;
mod surface;

pub use sampler::{Footprint, Sampler, WHOLE};
pub use surface::{Shape, Surface};
