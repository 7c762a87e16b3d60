//! Running Cargo on the workspace.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use wavebreak_testbed::{checkout, target_folder};

/// Runs Cargo with `arguments`, which are split at spaces.
pub fn run(arguments: &str) -> Result<()> {
    run_with(&[], arguments)
}

/// The same, with more environment variables.
pub fn run_with(variables: &[(&str, &str)], arguments: &str) -> Result<()> {
    let settings: String =
        variables.iter().map(|(name, value)| format!("{name}={value:?} ")).collect();
    eprintln!("$ {settings}cargo {arguments}");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.envs(variables.iter().copied());
    // Build scripts that watch the variables of `cargo run` would otherwise run again.
    for (name, _) in std::env::vars_os() {
        if name.to_str().is_some_and(|name| {
            name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")
        }) {
            cargo.env_remove(name);
        }
    }
    let status = cargo
        .args(arguments.split(' '))
        .current_dir(checkout())
        .status()
        .context("cannot run cargo")?;
    ensure!(status.success(), "`cargo {arguments}` failed");
    Ok(())
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Profile {
    #[value(name = "dev")]
    Development,
    Release,
}

impl Profile {
    /// Where Cargo puts what it builds.
    pub fn folder(self) -> Result<PathBuf> {
        Ok(target_folder()?.join(match self {
            Self::Development => "debug",
            Self::Release => "release",
        }))
    }
}

/// Builds some packages and gives the profile's folder.
pub fn build(packages: &[&str], profile: Profile) -> Result<PathBuf> {
    let build = format!("build --package {}", packages.join(" --package "));
    match profile {
        Profile::Development => run(&build)?,
        // The benchmark and the suites get what is shipped.
        Profile::Release => {
            let flags = crate::dist::portable::rust_flags()?;
            run_with(&[("CARGO_ENCODED_RUSTFLAGS", &flags)], &format!("{build} --release"))?;
        }
    }
    profile.folder()
}

/// Builds the `wavebreak` binary and gives its path.
pub fn build_wavebreak(profile: Profile) -> Result<PathBuf> {
    Ok(build(&["wavebreak"], profile)?.join("wavebreak"))
}
