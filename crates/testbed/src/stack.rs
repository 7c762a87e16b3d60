//! The stacks, and commands that run on them.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::install::{
    AMD_DBGAPI, AMD_LLVM, DEBUGPY, GDB, GROMACS, HELIX, JSON_SCHEMA, NUMPY, OPEN_MPI, POCL_7,
    ROCM_52, ROCM_57, ROCM_63, Recipe, System, TINYGRAD, TOOLS,
};
use crate::view::{self, User};
use crate::{TestGpu, folders};

/// A compiler and the runtime that goes with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stack {
    /// Debian 12: HIP and ROCr 5.2.3, clang 15.
    A,
    /// Debian 13: HIP and OpenCL 5.7.1, ROCr 6.1.2, clang 17.
    B,
    /// conda-forge's HIP and ROCr 6.3.3, with clang 22.
    C,
    /// PoCL 7, which runs OpenCL on the CPU: the reference for results and speed.
    Pocl,
    /// Debian 12's Open MPI, which runs HSA programs that were built on A.
    Mpi,
}

impl Stack {
    pub const ROCM: [Self; 3] = [Self::A, Self::B, Self::C];
    pub const ALL: [Self; 5] = [Self::A, Self::B, Self::C, Self::Pocl, Self::Mpi];

    /// A command that runs on this stack. The checkout, Cargo's build folder and the temporary
    /// folder are at their usual paths, and the child's process id is the program's own.
    pub fn command(self, program: impl AsRef<OsStr>) -> Result<Command> {
        self.command_as(User::Current, program.as_ref())
    }

    /// Like [`Stack::command`], but never as root.
    pub fn unprivileged_command(self, program: impl AsRef<OsStr>) -> Result<Command> {
        self.command_as(User::Ordinary, program.as_ref())
    }

    fn command_as(self, user: User, program: &OsStr) -> Result<Command> {
        if TestGpu::card().is_some() {
            return Ok(Command::new(program));
        }
        self.recipes().into_iter().try_for_each(require)?;
        let mut command = view::command(self.system(), user, program)?;
        if self == Self::Pocl {
            command.env("OCL_ICD_VENDORS", POCL_7.folder()?.join("etc/OpenCL/vendors"));
            command.env("POCL_CACHE_DIR", folders::target_folder()?.join("testbed/pocl"));
        }
        Ok(command)
    }

    fn system(self) -> &'static System {
        match self {
            Self::A => &ROCM_52,
            Self::B => &ROCM_57,
            Self::Mpi => &OPEN_MPI,
            Self::C | Self::Pocl => &TOOLS,
        }
    }

    /// What is installed with the stack for a few tests, but is no part of it.
    pub(crate) fn extras(self) -> Vec<&'static dyn Recipe> {
        match self {
            Self::B => vec![&GROMACS, &AMD_DBGAPI, &DEBUGPY, &HELIX, &JSON_SCHEMA],
            Self::C => vec![&AMD_LLVM, &TINYGRAD],
            _ => Vec::new(),
        }
    }

    pub(crate) fn recipes(self) -> Vec<&'static dyn Recipe> {
        match self {
            Self::A | Self::B | Self::Mpi => vec![self.system()],
            // conda-forge's HIP has no headers, so C borrows B's.
            Self::C => vec![self.system(), &ROCM_63, &ROCM_57],
            Self::Pocl => vec![self.system(), &POCL_7],
        }
    }
}

/// A command for Oclgrind or one of LLVM 22's programs, such as `llvm-objdump-22`.
pub fn tool(program: &str) -> Result<Command> {
    require(&TOOLS)?;
    view::command(&TOOLS, User::Current, program.as_ref())
}

/// A command for gdb, which sees the same C library as stack A.
pub fn gdb() -> Result<Command> {
    require(&GDB)?;
    view::command(&GDB, User::Current, "gdb".as_ref())
}

/// Python with NumPy and Pillow, which come with stack A.
pub fn python_with_numpy() -> Result<Command> {
    require(&NUMPY)?;
    view::command(&NUMPY, User::Current, "/usr/bin/python3".as_ref())
}

/// GROMACS's `gmx`, for stack B.
pub fn gromacs() -> Result<PathBuf> {
    require(&GROMACS).and(Ok(GROMACS.folder()?.join("bin/gmx")))
}

/// The shared library of AMD's fork of LLVM, which reads what stack C's clang emits.
pub fn amd_llvm() -> Result<PathBuf> {
    require(&AMD_LLVM).and(Ok(AMD_LLVM.folder()?.join("rocm/llvm/librocmllvm.so")))
}

/// A folder for each of three of AMD's manuals, with its pseudocode.
pub fn amd_pseudocode() -> Result<PathBuf> {
    require(&TINYGRAD).and(Ok(TINYGRAD.folder()?.join("tinygrad/runtime/autogen/amd")))
}

/// The `usr` folder of AMD's own debugger library, for stack B.
pub fn amd_dbgapi() -> Result<PathBuf> {
    require(&AMD_DBGAPI).and(Ok(AMD_DBGAPI.folder()?.join("usr")))
}

pub(crate) fn require(recipe: &dyn Recipe) -> Result<()> {
    ensure!(
        recipe.is_installed()?,
        "{} is missing or out of date: run `cargo xtask setup`",
        recipe.folder()?.display()
    );
    Ok(())
}
