//! Code objects, offload bundles, kernel descriptors and metadata.
//!
//! [`bundles`] finds the GPU code in a file. Each [`Bundle`] holds a [`CodeObject`] for each target.

mod bundle;
mod code_object;
mod compressed;
mod descriptor;
mod embedded;
mod error;
mod file;
mod metadata;
mod target_id;
mod uri;

pub use bundle::{Bundle, Contents, bundles};
pub use code_object::{CodeObject, Kernel, Symbol};
pub use descriptor::KernelDescriptor;
pub use error::Error;
pub use file::{MappedFile, needed_libraries, targets};
pub use metadata::{Argument, KernelMetadata};
pub use target_id::{TargetId, elf_machine};
pub use uri::Uri;

/// For each kernel, HIP's compiler makes a host function with this in its name, to launch it.
pub const LAUNCH_STUB: &str = "__device_stub__";
