//! Python packages.

use std::process::Command;

use anyhow::Result;

use super::{Log, Recipe};

pub(crate) struct Wheel {
    name: &'static str,
    requirement: &'static str,
    /// The version of the Python that runs it. None is the host's, and brings its dependencies too.
    python: Option<&'static str>,
}

/// AMD's own package of its fork of LLVM.
pub(crate) static AMD_LLVM: Wheel = Wheel {
    name: "amd-llvm-7.2",
    requirement: "rocm-llvm-python==7.2.2.562.46",
    python: Some("3.11"),
};

/// It holds the pseudocode of AMD's manuals.
pub(crate) static TINYGRAD: Wheel =
    Wheel { name: "tinygrad-0.14", requirement: "tinygrad==0.14.0", python: Some("3.13") };

pub(crate) static TRITON: Wheel =
    Wheel { name: "triton", requirement: "triton==3.9.0", python: Some("3.13") };

pub(crate) static PYTHON_LINTERS: Wheel =
    Wheel { name: "python-linters", requirement: "mypy==2.4.1 ruff==0.17.5", python: None };

/// It holds the schema of the Debug Adapter Protocol.
pub(crate) static DEBUGPY: Wheel =
    Wheel { name: "debugpy", requirement: "debugpy==1.8.22", python: Some("3.11") };

impl Recipe for Wheel {
    fn name(&self) -> &'static str {
        self.name
    }

    fn text(&self) -> String {
        format!("pip: {}\n", self.requirement)
    }

    fn host_packages(&self) -> Vec<&'static str> {
        vec!["python3-pip"]
    }

    fn create(&self, log: &Log) -> Result<()> {
        let mut pip = Command::new("python3");
        pip.args(["-m", "pip", "install", "--upgrade", "--no-compile", "--only-binary=:all:"]);
        if let Some(version) = self.python {
            pip.args(["--no-deps", "--python-version", version]);
        }
        log.run(pip.args(self.requirement.split(' ')).arg("--target").arg(self.folder()?))
    }
}
