//! gdb's source, and a system that can build it and run its tests of AMD GPUs.

use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::install::{GDB_SOURCE, GDB_SUITE, Recipe, install_recipes};
use crate::view::{self, User};

pub struct GdbSuite {
    /// Debian 13's source package, unpacked.
    pub source: PathBuf,
}

impl GdbSuite {
    /// Installs what is missing.
    pub fn install() -> Result<Self> {
        install_recipes(vec![&GDB_SUITE, &GDB_SOURCE], || Ok(()))?;
        let mut paths = fs::read_dir(GDB_SOURCE.folder()?)?.flatten().map(|entry| entry.path());
        Ok(Self { source: paths.find(|path| path.is_dir()).context("gdb was not unpacked")? })
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Result<Command> {
        view::command(&GDB_SUITE, User::Current, program.as_ref())
    }
}
