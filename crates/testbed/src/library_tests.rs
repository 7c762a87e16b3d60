//! The test programs of AMD's libraries, as Debian 13 builds them. They run on stack B.

use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::Stack;
use crate::install::{ROCPRIM_TESTS, ROCRAND_TESTS, Recipe, install_recipes};

#[derive(Clone, Copy)]
pub enum LibraryTests {
    Rocrand,
    /// A download of 700 MB.
    Rocprim,
}

impl LibraryTests {
    fn recipe(self) -> &'static dyn Recipe {
        match self {
            Self::Rocrand => &ROCRAND_TESTS,
            Self::Rocprim => &ROCPRIM_TESTS,
        }
    }

    /// Gives the programs, in order. Each is written with GoogleTest.
    pub fn install(self) -> Result<Vec<PathBuf>> {
        install_recipes([Stack::B.recipes(), vec![self.recipe()]].concat(), || Ok(()))?;
        let mut programs = Vec::new();
        for package in fs::read_dir(self.recipe().folder()?.join("usr/libexec/rocm"))? {
            for entry in fs::read_dir(package?.path())? {
                programs.push(entry?.path());
            }
        }
        programs.retain(|path| {
            path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"test_"))
        });
        programs.sort();
        Ok(programs)
    }

    /// A command under which the programs find their library.
    pub fn command(self, program: impl AsRef<OsStr>) -> Result<Command> {
        let mut command = Stack::B.command(program)?;
        command.env("LD_LIBRARY_PATH", self.recipe().folder()?.join("usr/lib/x86_64-linux-gnu"));
        Ok(command)
    }
}
