//! Debian packages that are only unpacked, beside the system whose release they come from.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::debian::GDB_SUITE;
use super::{Log, ROCM_57, Recipe, System};

pub(crate) struct Unpacked {
    name: &'static str,
    system: &'static System,
    form: Form,
    packages: &'static [&'static str],
}

#[derive(Debug)]
enum Form {
    Binary,
    /// Binary, less the files that these patterns of tar's match.
    Without(&'static [&'static str]),
    Source,
}

/// AMD's debugger library, version 0.70.
pub(crate) static AMD_DBGAPI: Unpacked = Unpacked {
    name: "amd-dbgapi",
    system: &ROCM_57,
    form: Form::Binary,
    packages: &["amd-dbgapi-dev", "librocm-dbgapi0"],
};

pub(crate) static GDB_SOURCE: Unpacked =
    Unpacked { name: "gdb-source", system: &GDB_SUITE, form: Form::Source, packages: &["gdb"] };

pub(crate) static ROCRAND_TESTS: Unpacked = Unpacked {
    name: "rocrand-tests",
    system: &ROCM_57,
    form: Form::Binary,
    packages: &["librocrand1", "librocrand1-tests"],
};

pub(crate) static ROCPRIM_TESTS: Unpacked = Unpacked {
    name: "rocprim-tests",
    system: &ROCM_57,
    form: Form::Binary,
    packages: &["librocprim-tests"],
};

/// OpenBLAS gives the reference results.
pub(crate) static ROCBLAS_TESTS: Unpacked = Unpacked {
    name: "rocblas-tests",
    system: &ROCM_57,
    form: Form::Binary,
    packages: &[
        "librocblas0",
        "librocblas0-tests",
        "librocblas0-tests-data",
        "libopenblas0-serial",
        "libgfortran5",
    ],
};

pub(crate) static CLBLAST_TESTS: Unpacked = Unpacked {
    name: "clblast-tests",
    system: &ROCM_57,
    form: Form::Binary,
    packages: &["clblast-tests", "libclblast1", "libopenblas0-serial", "libgfortran5"],
};

/// Its tests of graphics would take 2 GB.
pub(crate) static PIGLIT: Unpacked = Unpacked {
    name: "piglit",
    system: &ROCM_57,
    form: Form::Without(&["*/piglit/bin/[!c]*", "*/piglit/tests/[!c]*", "*/generated_tests/[!c]*"]),
    packages: &["piglit", "libegl1", "libglvnd0"],
};

pub(crate) static HELIX: Unpacked =
    Unpacked { name: "helix", system: &ROCM_57, form: Form::Binary, packages: &["hx"] };

impl Unpacked {
    fn extract(&self, package: &Path, log: &Log) -> Result<()> {
        let mut command = Command::new("bash");
        let script = r#"set -o pipefail; dpkg-deb --fsys-tarfile "$0" | tar --extract "$@""#;
        command.args(["-c", script]).arg(package).current_dir(self.folder()?);
        if let Form::Without(patterns) = self.form {
            command.args(patterns.iter().map(|pattern| format!("--exclude={pattern}")));
        }
        log.run(&mut command)
    }
}

impl Recipe for Unpacked {
    fn name(&self) -> &'static str {
        self.name
    }

    fn text(&self) -> String {
        format!("{:?} for {}: {}\n", self.form, self.system.name(), self.packages.join(" "))
    }

    fn host_packages(&self) -> Vec<&'static str> {
        match self.form {
            Form::Binary | Form::Without(_) => Vec::new(),
            Form::Source => vec!["dpkg-dev"],
        }
    }

    fn create(&self, log: &Log) -> Result<()> {
        self.system.install()?;
        let (folder, root) = (self.folder()?, self.system.root()?);
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir_all(&folder)?;

        // The host's apt does the work, with the system's mirror and keys and a state of its own.
        let state = tempfile::tempdir()?;
        let sources = fs::read_to_string(root.join("etc/apt/sources.list"))?;
        let mirror = sources.lines().find_map(|line| line.strip_prefix("deb "));
        let (kind, fetch) = match self.form {
            Form::Binary | Form::Without(_) => ("deb", "download"),
            Form::Source => ("deb-src", "source"),
        };
        let lists = state.path().join("lists");
        fs::create_dir_all(lists.join("partial"))?;
        let list = state.path().join("sources.list");
        fs::write(&list, format!("{kind} {}\n", mirror.context("the system has no mirror")?))?;
        // apt verifies as a user of its own, who may not see into the cache.
        let keyring = state.path().join("keyring.gpg");
        fs::copy(root.join("usr/share/keyrings/debian-archive-keyring.gpg"), &keyring)?;
        let apt_get = |action| {
            let mut command = Command::new("apt-get");
            for (option, path) in [
                ("Etc::SourceList", &*list),
                ("Etc::SourceParts", "/dev/null".as_ref()),
                ("Etc::Trusted", &keyring),
                ("State::Lists", &lists),
                ("Cache", state.path()),
            ] {
                command.arg(format!("-oDir::{option}={}", path.display()));
            }
            command.args(["-oAcquire::Languages=none", action]).current_dir(&folder);
            command
        };
        log.run(&mut apt_get("update"))?;
        log.run(apt_get(fetch).args(self.packages))?;

        for entry in fs::read_dir(&folder)? {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == "deb") {
                self.extract(&path, log)?;
            }
        }
        Ok(())
    }
}
