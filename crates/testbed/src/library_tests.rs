//! Other projects' test programs, as Debian 13 builds them. They run on stack B.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::Stack;
use crate::install::{
    CLBLAST_TESTS, PIGLIT, ROCBLAS_TESTS, ROCPRIM_TESTS, ROCRAND_TESTS, Recipe, install_recipes,
};

#[derive(Clone, Copy)]
pub enum LibraryTests {
    Rocrand,
    /// A download of 700 MB.
    Rocprim,
    /// A download of 180 MB, which unpacks to 3 GB.
    Rocblas,
    Piglit,
    Clblast,
}

impl LibraryTests {
    fn recipe(self) -> &'static dyn Recipe {
        match self {
            Self::Rocrand => &ROCRAND_TESTS,
            Self::Rocprim => &ROCPRIM_TESTS,
            Self::Rocblas => &ROCBLAS_TESTS,
            Self::Piglit => &PIGLIT,
            Self::Clblast => &CLBLAST_TESTS,
        }
    }

    /// Gives the packages' `usr` folder.
    pub fn install(self) -> Result<PathBuf> {
        install_recipes([Stack::B.recipes(), vec![self.recipe()]].concat(), || Ok(()))?;
        Ok(self.recipe().folder()?.join("usr"))
    }

    /// A command under which the programs find their libraries.
    pub fn command(self, program: impl AsRef<OsStr>) -> Result<Command> {
        let libraries = self.recipe().folder()?.join("usr/lib/x86_64-linux-gnu");
        let folders = ["", "openblas-serial", "piglit/lib"].map(|name| libraries.join(name));
        let mut command = Stack::B.command(program)?;
        command.env("LD_LIBRARY_PATH", std::env::join_paths(folders)?);
        Ok(command)
    }
}
