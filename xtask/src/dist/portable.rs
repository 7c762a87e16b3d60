//! Release builds run on an old C library, and name no folder of the machine that made them.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use wavebreak_testbed::{OldGlibc, checkout, target_folder};

use super::rust_folder;

/// A value for `CARGO_ENCODED_RUSTFLAGS`.
pub fn rust_flags() -> Result<String> {
    let link_flags = OldGlibc::install()?.link_flags();
    let mut flags = Vec::from_iter(link_flags.iter().map(|flag| format!("-Clink-arg={flag}")));
    for Folder { path, alias, .. } in folders()? {
        flags.push(format!("--remap-path-prefix={}={alias}", path.display()));
    }
    Ok(flags.join("\x1f"))
}

/// A folder whose path the compiler would write into panic messages.
struct Folder {
    path: PathBuf,
    alias: &'static str,
    /// What follows it there. A path as short as `/src` is in any binary by chance.
    child: &'static str,
}

/// The last that matches applies.
fn folders() -> Result<[Folder; 4]> {
    let usual = env::home_dir().map(|home| home.join(".cargo"));
    let cargo = env::var_os("CARGO_HOME").map(PathBuf::from).or(usual).context("set HOME")?;
    Ok([
        Folder { path: cargo, alias: "cargo", child: "registry/" },
        Folder { path: rust_folder()?, alias: "rust", child: "lib/" },
        Folder { path: checkout().into(), alias: ".", child: "crates/" },
        Folder { path: target_folder()?, alias: "target", child: "release/" },
    ])
}

/// Judges the contents of an ELF file.
pub(super) fn check(contents: &str) -> Result<()> {
    let (needed, oldest) = (newest_glibc(contents), OldGlibc::VERSION);
    ensure!(
        needed[..] <= oldest[..],
        "it needs glibc {}, not {}",
        dotted(&needed),
        dotted(&oldest)
    );
    for Folder { path, child, .. } in folders()? {
        let path = path.join(child).display().to_string();
        ensure!(!contents.contains(&path), "it holds the path {path}");
    }
    Ok(())
}

/// Searching all of a file covers the probe too, which is only data to the binary's own tables.
pub(super) fn newest_glibc(contents: &str) -> Vec<u32> {
    let version =
        |rest: &str| rest.split('\0').next()?.split('.').map(|it| it.parse().ok()).collect();
    contents.split("\0GLIBC_").skip(1).filter_map(version).max().unwrap_or_default()
}

pub(super) fn dotted(version: &[u32]) -> String {
    Vec::from_iter(version.iter().map(u32::to_string)).join(".")
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::process::Command;

    use wavebreak_testbed::Run;

    use super::*;

    #[test]
    fn a_build_for_this_machine_is_refused_with_the_version_that_readelf_finds() -> Result<()> {
        let program = env::current_exe()?;
        let listing = Command::new("readelf").arg("-V").arg(&program).run()?.success()?.stdout;
        let minors = listing.split("Name: GLIBC_2.").skip(1);
        let newest = minors.filter_map(|it| it.split([' ', '.']).next()?.parse::<u32>().ok()).max();
        let refusal = check(&String::from_utf8_lossy(&fs::read(program)?)).unwrap_err();
        let expected = format!("it needs glibc 2.{}, not 2.28", newest.context("no versions")?);
        assert_eq!(refusal.to_string(), expected);
        Ok(())
    }

    #[test]
    fn a_path_of_the_builder_is_refused() -> Result<()> {
        let versions = "\0GLIBC_2.3.4\0GLIBC_2.28\0";
        check(&format!("{versions}crates/gpu/src/lib.rs"))?;
        let leaky = format!("{versions}{}/crates/gpu/src/lib.rs", checkout().display());
        assert!(check(&leaky).unwrap_err().to_string().contains("holds the path"));
        Ok(())
    }
}
