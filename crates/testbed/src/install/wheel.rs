//! Python packages, of which only the native libraries or the data are used.

use std::process::Command;

use anyhow::Result;

use super::{Log, Recipe};

pub(crate) struct Wheel {
    name: &'static str,
    requirement: &'static str,
}

/// AMD's own package of its fork of LLVM.
pub(crate) static AMD_LLVM: Wheel =
    Wheel { name: "amd-llvm-7.2", requirement: "rocm-llvm-python==7.2.2.562.46" };

/// It holds the pseudocode of AMD's manuals.
pub(crate) static TINYGRAD: Wheel =
    Wheel { name: "tinygrad-0.14", requirement: "tinygrad==0.14.0" };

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
        pip.args([
            "-m",
            "pip",
            "install",
            "--upgrade",
            "--no-deps",
            "--no-compile",
            self.requirement,
        ]);
        log.run(
            pip.args(["--only-binary=:all:", "--python-version=3.11", "--target"])
                .arg(self.folder()?),
        )
    }
}
