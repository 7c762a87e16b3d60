//! A machine such as a user's: Debian 13 with ROCm, and no checkout of Wavebreak.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::install::{ACTIONLINT, Recipe, USER_MACHINE, install_recipes};
use crate::view;

pub struct UserMachine {
    root: PathBuf,
}

impl UserMachine {
    /// Installs what is missing.
    pub fn install() -> Result<Self> {
        install_recipes(vec![&USER_MACHINE, &ACTIONLINT], || {
            Ok(Self { root: USER_MACHINE.root()? })
        })
    }

    /// A command of an ordinary user, who shares the temporary folder with the host.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Result<Command> {
        view::command_without_checkout(&self.root, Some(USER_MACHINE.glibc()), program.as_ref())
    }

    /// The host's `dpkg`, working on this machine's packages.
    pub fn dpkg(&self) -> Command {
        let mut dpkg = Command::new("dpkg");
        // The folder belongs to whoever installed it, who may not be able to run scripts in it.
        dpkg.args(["--force-not-root", "--force-bad-path", "--no-triggers", "--log=/dev/null"]);
        dpkg.arg("--root").arg(&self.root);
        dpkg
    }

    /// The linter of GitHub's workflows.
    pub fn actionlint(&self) -> Result<Command> {
        Ok(Command::new(ACTIONLINT.folder()?.join("bin/actionlint")))
    }
}
