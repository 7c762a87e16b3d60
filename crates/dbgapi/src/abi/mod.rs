//! The interface's types. Each can declare itself in C.

#[macro_use]
mod declare;

mod constants;
mod pointers;
mod queries;
mod status;
mod structures;

pub use constants::*;
pub use declare::{CType, Enumeration, Raw, comment};
pub use pointers::{Bytes, Out, OutBytes};
pub use queries::*;
pub use status::Status;
pub use structures::*;

/// The C definitions of all the types, each after those that it uses.
pub fn definitions() -> Vec<String> {
    [
        status::definitions(),
        constants::enumerations(),
        constants::flag_sets(),
        queries::definitions(),
        structures::handles(),
        structures::client_pointers(),
        structures::definitions(),
    ]
    .concat()
}
