//! Environments of conda-forge packages.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::{Log, Recipe};
use crate::folders;

const RATTLER: &str = "rattler-bin@0.5.14";
const RATTLER_BUILD_PACKAGES: [&str; 6] =
    ["ca-certificates", "cmake", "g++", "libssl-dev", "make", "pkgconf"];

pub(crate) struct Environment {
    name: &'static str,
    packages: &'static [&'static str],
}

pub(crate) static ROCM_63: Environment = Environment {
    name: "rocm-6.3",
    packages: &["hip-runtime-amd=6.3.3", "rocm-device-libs=6.4.3"],
};

pub(crate) static POCL_7: Environment = Environment { name: "pocl-7", packages: &["pocl-cpu=7"] };

/// The build whose GPU support is OpenCL.
pub(crate) static GROMACS: Environment =
    Environment { name: "gromacs", packages: &["gromacs=2026.3=nompi_h26635d9_100"] };

/// Red Hat's C library to link with, and an unwinder that runs on it.
pub(crate) static GLIBC_228: Environment =
    Environment { name: "glibc-2.28", packages: &["sysroot_linux-64=2.28", "libgcc=14"] };

pub(crate) static ACTIONLINT: Environment =
    Environment { name: "actionlint", packages: &["actionlint"] };

impl Recipe for Environment {
    fn name(&self) -> &'static str {
        self.name
    }

    fn text(&self) -> String {
        format!("conda-forge: {}\n", self.packages.join(" "))
    }

    fn host_packages(&self) -> Vec<&'static str> {
        if has_micromamba() { Vec::new() } else { RATTLER_BUILD_PACKAGES.into() }
    }

    fn create(&self, log: &Log) -> Result<()> {
        let folder = self.folder()?;
        let home = folders::stacks()?.join("conda");
        let _lock = folders::lock(&home)?;
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        let mut create =
            if has_micromamba() { micromamba_create(&home) } else { rattler_create(&home, log)? };
        log.run(create.arg("--channel=conda-forge").arg("--prefix").arg(folder).args(self.packages))
    }
}

fn has_micromamba() -> bool {
    Command::new("micromamba").arg("--version").output().is_ok_and(|output| output.status.success())
}

fn micromamba_create(home: &Path) -> Command {
    let mut command = Command::new("micromamba");
    command.args(["create", "--yes", "--override-channels", "--root-prefix"]).arg(home);
    command
}

/// Debian and Ubuntu package no conda installer, but Cargo can build the conda project's own.
fn rattler_create(home: &Path, log: &Log) -> Result<Command> {
    let rattler = home.join("bin/rattler");
    if !rattler.exists() {
        eprintln!(
            "Building {RATTLER}, which takes some minutes. With micromamba on PATH, it is not needed."
        );
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args([
            "install",
            RATTLER,
            "--locked",
            "--debug",
            "--no-default-features",
            "--features=native-tls",
        ]);
        // The workspace's build folder is busy meanwhile.
        cargo.env_remove("CARGO_TARGET_DIR").env("CARGO_PROFILE_DEV_DEBUG", "false");
        log.run(cargo.arg("--root").arg(home))?;
    }
    let mut command = Command::new(rattler);
    command.arg("create").env("RATTLER_CACHE_DIR", home);
    Ok(command)
}
