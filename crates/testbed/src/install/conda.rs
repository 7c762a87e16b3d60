//! Environments of conda-forge packages.

use std::fs;
use std::process::Command;

use anyhow::Result;

use super::{Log, Recipe};
use crate::folders;

pub(crate) struct Environment {
    name: &'static str,
    packages: &'static [&'static str],
}

pub(crate) static ROCM_63: Environment = Environment {
    name: "rocm-6.3",
    packages: &["hip-runtime-amd=6.3.3", "rocm-device-libs=6.4.3"],
};

pub(crate) static POCL_7: Environment = Environment { name: "pocl-7", packages: &["pocl-cpu=7"] };

impl Recipe for Environment {
    fn name(&self) -> &'static str {
        self.name
    }

    fn text(&self) -> String {
        format!("conda-forge: {}\n", self.packages.join(" "))
    }

    fn host_packages(&self) -> Vec<&'static str> {
        Vec::new()
    }

    fn create(&self, log: &Log) -> Result<()> {
        let folder = self.folder()?;
        let downloads = folders::stacks()?.join("conda");
        let _lock = folders::lock(&downloads)?;
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        log.run(
            Command::new("micromamba")
                .args(["create", "--yes", "--override-channels", "--channel=conda-forge"])
                .arg("--root-prefix")
                .arg(downloads)
                .arg("--prefix")
                .arg(folder)
                .args(self.packages),
        )
    }
}
