//! Debian packages: on the host where it is Debian 12, and otherwise in a root folder of their own.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use nix::unistd::{getgid, getuid};

use super::{Log, Recipe};
use crate::folders;

#[derive(PartialEq)]
struct Release {
    codename: &'static str,
    glibc: [u32; 2],
}

const DEBIAN_12: Release = Release { codename: "bookworm", glibc: [2, 36] };
const DEBIAN_13: Release = Release { codename: "trixie", glibc: [2, 41] };

/// A Debian release with some packages installed.
pub(crate) struct System {
    name: &'static str,
    release: Release,
    packages: &'static [&'static str],
}

pub(crate) static ROCM_52: System = System {
    name: "rocm-5.2",
    release: DEBIAN_12,
    packages: &[
        "g++",
        "hipcc",
        "kmod",
        "libamdhip64-dev",
        "libhsa-runtime-dev",
        "rocm-device-libs",
        "rocminfo",
    ],
};

pub(crate) static ROCM_57: System = System {
    name: "rocm-5.7",
    release: DEBIAN_13,
    packages: &[
        "clinfo",
        "g++",
        "hipcc",
        "libamdhip64-dev",
        "libhsa-runtime-dev",
        "ocl-icd-opencl-dev",
        "rocm-device-libs-17",
        "rocm-opencl-icd",
        "rocminfo",
    ],
};

/// LLVM 22, which compiles for stack C, and the programs that tests compare Wavebreak with.
pub(crate) static TOOLS: System = System {
    name: "tools",
    release: DEBIAN_12,
    packages: &[
        "clang-22",
        "clang-format-22",
        "clang-tools-22",
        "g++",
        "lld-22",
        "llvm-22",
        "ocl-icd-opencl-dev",
        "oclgrind",
    ],
};

/// Open MPI, with the runtime that stack A's HSA programs need.
pub(crate) static OPEN_MPI: System = System {
    name: "open-mpi",
    release: DEBIAN_12,
    packages: &["libhsa-runtime64-1", "openmpi-bin"],
};

/// The reference for debugging host code.
pub(crate) static GDB: System = System { name: "gdb", release: DEBIAN_12, packages: &["gdb"] };

pub(crate) static JSON_SCHEMA: System =
    System { name: "json-schema", release: DEBIAN_12, packages: &["python3-jsonschema"] };

/// The readers of the files that `plot` writes.
pub(crate) static NUMPY: System =
    System { name: "numpy", release: DEBIAN_12, packages: &["python3-numpy", "python3-pil"] };

/// What it takes to build gdb and to run its tests of AMD GPUs.
pub(crate) static GDB_SUITE: System = System {
    name: "gdb-suite",
    release: DEBIAN_13,
    packages: &[
        "bison",
        "dejagnu",
        "dpkg-dev",
        "flex",
        "g++",
        "hipcc",
        "libamdhip64-dev",
        "libexpat1-dev",
        "libgmp-dev",
        "libmpfr-dev",
        "libncurses-dev",
        "make",
        "pkgconf",
        "rocm-device-libs-17",
    ],
};

/// Compilers for OpenMP's offloading, and what Triton and tinygrad need.
pub(crate) static FRAMEWORKS: System = System {
    name: "frameworks",
    release: DEBIAN_13,
    packages: &[
        "clang-19",
        "clang-tools-19",
        "gcc",
        "gcc-14-offload-amdgcn",
        "libclang-common-17-dev",
        "libhsa-runtime-dev",
        "libomp-19-dev",
        "lld-19",
        "ocl-icd-libopencl1",
        "python3-dev",
        "rocm-device-libs-17",
        "rocm-opencl-icd",
    ],
};

/// What the recipe for CI installs, AMD's debugger library, and the readers of our packages.
pub(crate) static USER_MACHINE: System = System {
    name: "user-machine",
    release: DEBIAN_13,
    packages: &[
        "amd-dbgapi-dev",
        "cmake",
        "fish",
        "g++",
        "hipcc",
        "libamdhip64-dev",
        "lintian",
        "make",
        "man-db",
        "pkgconf",
        "rocm-device-libs-17",
        "zsh",
    ],
};

impl System {
    /// Only a Debian 12 host serves as it is. Debian 13's OpenCL driver would displace the user's.
    pub(crate) fn is_host(&self) -> bool {
        let line = format!("VERSION_CODENAME={}", self.release.codename);
        self.release == DEBIAN_12
            && fs::read_to_string("/etc/os-release")
                .is_ok_and(|text| text.lines().any(|each| each == line))
    }

    /// The folder that holds the system's `usr` and `etc`.
    pub(crate) fn root(&self) -> Result<PathBuf> {
        if self.is_host() { Ok("/".into()) } else { self.folder() }
    }

    pub(crate) fn glibc(&self) -> [u32; 2] {
        self.release.glibc
    }

    /// Each release is signed with the key of the one before too, and carries that of the next. So
    /// by way of Debian 12, a host whose keyring is old can still verify Debian 13.
    fn keyring(&self) -> Result<PathBuf> {
        let mut root = PathBuf::from("/");
        if self.release == DEBIAN_13 && !ROCM_52.is_host() {
            ROCM_52.install()?;
            root = ROCM_52.root()?;
        }
        Ok(root.join("usr/share/keyrings/debian-archive-keyring.gpg"))
    }
}

impl Recipe for System {
    fn name(&self) -> &'static str {
        self.name
    }

    fn text(&self) -> String {
        let place = if self.is_host() { "host" } else { "root" };
        format!("{} {place}: {}\n", self.release.codename, self.packages.join(" "))
    }

    fn host_packages(&self) -> Vec<&'static str> {
        if self.is_host() {
            self.packages.to_vec()
        } else {
            vec!["debian-archive-keyring", "mmdebstrap"]
        }
    }

    fn create(&self, log: &Log) -> Result<()> {
        let folder = self.folder()?;
        if self.is_host() {
            return Ok(fs::create_dir_all(folder)?);
        }
        log.run(as_root("rm").args(["-rf", "--one-file-system"]).arg(&folder))?;
        // In a mount namespace of its own, an interrupted mmdebstrap leaves no mounts behind.
        log.run(
            as_root("unshare")
                .args(["--mount", "mmdebstrap", "--mode=root", "--variant=apt"])
                .arg(format!("--include={}", self.packages.join(",")))
                .arg("--keyring")
                .arg(self.keyring()?)
                .arg(self.release.codename)
                .arg(&folder),
        )?;
        // The user must be able to delete their own cache.
        log.run(as_root("chown").args(["-hR", &format!("{}:{}", getuid(), getgid())]).arg(&folder))
    }
}

/// Installs those of `packages` that the host lacks.
pub(super) fn install_on_host(mut packages: BTreeSet<&str>) -> Result<()> {
    let _lock = folders::lock(&folders::stacks()?.join("host"))?;
    let listing = Command::new("dpkg-query")
        .args(["--show", "--showformat=${db:Status-Status} ${Package}\n"])
        .output()
        .context("cannot run dpkg-query: the set-up needs Debian or Ubuntu")?;
    for line in String::from_utf8_lossy(&listing.stdout).lines() {
        if let Some(package) = line.strip_prefix("installed ") {
            packages.remove(package);
        }
    }
    if packages.is_empty() {
        return Ok(());
    }
    eprintln!("Installing with apt-get: {}", Vec::from_iter(packages.clone()).join(" "));
    let log = Log::new("host")?;
    let apt_get = || {
        let mut command = as_root("env");
        command.args([
            "DEBIAN_FRONTEND=noninteractive",
            "apt-get",
            "-y",
            "-o",
            "DPkg::Lock::Timeout=300",
        ]);
        command
    };
    // One dead source among the user's fails the update, yet need not stop the install.
    if let Err(error) = log.run(apt_get().arg("update")) {
        eprintln!("warning: {error:#}");
    }
    log.run(apt_get().args(["install", "--no-install-recommends"]).args(packages))
}

/// Lets sudo ask for the password now, before other output would bury its prompt.
pub(super) fn ask_for_root() -> Result<()> {
    let granted = as_root("true").status().is_ok_and(|status| status.success());
    ensure!(
        granted,
        "installing packages needs root: install sudo and let this user run it, or run as root"
    );
    Ok(())
}

fn as_root(program: &str) -> Command {
    if getuid().is_root() {
        return Command::new(program);
    }
    let mut command = Command::new("sudo");
    command.arg(program);
    command
}
