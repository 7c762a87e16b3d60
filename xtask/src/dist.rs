//! `cargo xtask dist`: the binary and the C libraries, laid out as they are installed.

mod extension;

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use wavebreak_testbed::{Library, install_file, target_folder};

use crate::cargo::{self, Profile};

#[derive(clap::Args)]
pub struct Build {
    #[arg(long, default_value = "release")]
    profile: Profile,
    /// Take what Cargo last built with that profile
    #[arg(long)]
    no_build: bool,
}

impl Build {
    /// Builds everything that is installed, and gives Cargo's folder for the profile.
    pub fn run(&self) -> Result<PathBuf> {
        if self.no_build {
            return self.profile.folder();
        }
        let libraries = Library::ALL.map(Library::package);
        cargo::build(&[&["wavebreak"][..], &libraries].concat(), self.profile)
    }
}

pub fn run(build: &Build) -> Result<()> {
    let built = build.run()?;
    let prefix = target_folder()?.join("dist");
    if prefix.exists() {
        fs::remove_dir_all(&prefix)?;
    }
    install_file(&built.join("wavebreak"), &prefix.join("bin/wavebreak"))?;
    for library in Library::ALL {
        library.lay_out(&built, &prefix)?;
    }
    extension::write(&prefix.join("share/wavebreak"))?;
    println!("{}", prefix.display());
    Ok(())
}
