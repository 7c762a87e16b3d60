//! `cargo xtask test`: the set-up, every linter and every test.

use std::path::Path;

use anyhow::{Context, Result};
use wavebreak_testbed::{Program, Run, Stack, Workload, checkout, files, install_while, tool};

use crate::cargo;

pub fn run() -> Result<()> {
    install_while(&Stack::ALL, || {
        cargo::run("fmt --all --check")?;
        cargo::run("clippy --workspace --all-targets --locked -- -D warnings")?;
        cargo::run("test --workspace --no-run")
    })?;
    clang_format(&["--dry-run", "--Werror"]).context("run `cargo xtask format`")?;
    // The other programs meet the compiler's warnings when a test builds them.
    for workload in Workload::all()? {
        Program::new(workload.source).flags(&["-Wno-unused-parameter"]).build(Stack::C)?;
    }
    cargo::run("test --workspace --no-fail-fast")?;
    crate::hardware::test_on_virtual_driver()
}

/// Formats the Rust, C, HIP and OpenCL sources.
pub fn format() -> Result<()> {
    cargo::run("fmt --all")?;
    clang_format(&["-i"])
}

fn clang_format(options: &[&str]) -> Result<()> {
    let mut command = tool("clang-format-22")?;
    for folder in ["bench", "crates", "examples", "tests"] {
        command.args(files(Path::new(folder), &["c", "cl", "h", "hip"])?);
    }
    command.args(options).current_dir(checkout()).run()?.success()?;
    Ok(())
}
