//! Installs the ROCm stacks that Wavebreak is tested on, and builds and runs programs on them.
//!
//! A [`Program`] is compiled for a [`Stack`], the stack gives a `Command`, and [`Run`] runs that
//! under a time limit. `docs/development.md` shows a whole test.

mod compile;
mod editors;
mod folders;
mod frameworks;
mod gdb_suite;
mod gpu;
mod install;
mod library_tests;
pub mod llvm_mc;
mod old_glibc;
mod package;
mod run;
mod stack;
mod user_machine;
mod view;
mod workload;

pub use compile::Program;
pub use editors::{dap_schema, helix, schema_validator};
pub use folders::{checkout, files, target_folder};
pub use frameworks::{Frameworks, python_linter};
pub use gdb_suite::GdbSuite;
pub use gpu::TestGpu;
pub use install::install_while;
pub use library_tests::LibraryTests;
pub use old_glibc::OldGlibc;
pub use package::{Library, install_file};
pub use run::{Finished, Run, Running};
pub use stack::{
    Stack, amd_dbgapi, amd_llvm, amd_pseudocode, gdb, gromacs, python_with_numpy, tool,
};
pub use user_machine::UserMachine;
pub use workload::{Device, Measurement, Workload};
