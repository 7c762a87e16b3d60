//! The oldest C library that the packages run on: that of Red Hat Enterprise Linux 8.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::install::{GLIBC_228, Recipe, install_recipes};
use crate::view;
use crate::{Run, folders};

pub struct OldGlibc {
    environment: PathBuf,
}

impl OldGlibc {
    pub const VERSION: [u32; 2] = [2, 28];

    /// Installs it if it is missing.
    pub fn install() -> Result<Self> {
        install_recipes(vec![&GLIBC_228], || Ok(Self { environment: GLIBC_228.folder()? }))
    }

    fn sysroot(&self) -> PathBuf {
        self.environment.join("x86_64-conda-linux-gnu/sysroot")
    }

    /// What makes gcc link with it.
    pub fn link_flags(&self) -> Vec<String> {
        let libraries = self.sysroot().join("usr/lib64");
        let flag = |name: &str, path: &Path| format!("{name}{}", path.display());
        // Debian's gcc searches its own C library before the sysroot's.
        vec![
            flag("--sysroot=", &self.sysroot()),
            flag("-B", &libraries),
            flag("-L", &libraries),
            flag("-L", &self.environment.join("lib")),
            // A shared library would otherwise link with a function that is not there.
            "-Wl,-z,defs".into(),
        ]
    }

    /// A command of an ordinary user, on a system that has only this C library, the stacks'
    /// folders and the temporary folder.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Result<Command> {
        let root = self.environment.join("root");
        let _lock = folders::lock(&root)?;
        for name in ["etc", "usr/lib64", "var"] {
            fs::create_dir_all(root.join(name))?;
        }
        let mut copy = Command::new("cp");
        copy.args(["--archive", "--update"]).arg(self.sysroot().join("lib64/."));
        copy.arg(self.environment.join("lib/libgcc_s.so.1")).arg(root.join("usr/lib64"));
        copy.run()?.success()?;
        view::command_without_checkout(&root, None, program.as_ref())
    }
}
