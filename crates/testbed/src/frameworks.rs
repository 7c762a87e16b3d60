//! Triton, tinygrad and two OpenMP compilers, and the linters for the Python that uses them.

use std::env::join_paths;
use std::ffi::OsStr;
use std::process::Command;

use anyhow::Result;

use crate::install::{
    FRAMEWORKS, PYTHON_LINTERS, ROCM_63, Recipe, TINYGRAD, TRITON, install_recipes,
};
use crate::view::{self, User};

/// A Debian 13 system with stack B's ROCr and OpenCL. Python programs get stack C's HIP.
pub struct Frameworks(());

impl Frameworks {
    /// Installs what is missing.
    pub fn install() -> Result<Self> {
        install_recipes(vec![&FRAMEWORKS, &ROCM_63, &TINYGRAD, &TRITON], || Ok(Self(())))
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Result<Command> {
        let mut command = view::command(&FRAMEWORKS, User::Current, program.as_ref())?;
        let rocm = ROCM_63.folder()?;
        command.env("PYTHONPATH", join_paths([TINYGRAD.folder()?, TRITON.folder()?])?);
        command.env("TRITON_LIBHIP_PATH", rocm.join("lib/libamdhip64.so"));
        command.env("PYTHONDONTWRITEBYTECODE", "1").env("ROCM_PATH", rocm);
        Ok(command)
    }
}

/// A command for `ruff` or `mypy`, which are installed if they are missing.
pub fn python_linter(name: &str) -> Result<Command> {
    install_recipes(vec![&PYTHON_LINTERS], || Ok(()))?;
    let folder = PYTHON_LINTERS.folder()?;
    let mut command = Command::new("python3");
    command.args(["-m", name]).env("PYTHONPATH", folder);
    Ok(command)
}
