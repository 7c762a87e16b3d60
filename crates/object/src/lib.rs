//! Code objects, offload bundles, kernel descriptors and metadata.

mod descriptor;

pub use descriptor::KernelDescriptor;
