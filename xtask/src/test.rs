//! `cargo xtask test`: the set-up, every linter and every test.

use std::path::Path;

use anyhow::{Context, Result};
use wavebreak_testbed::{
    Program, Run, Stack, Workload, checkout, files, install_while, python_linter, tool,
};

use crate::cargo;

pub fn run() -> Result<()> {
    install_while(&Stack::ALL, || {
        cargo::run("fmt --all --check")?;
        cargo::run("clippy --workspace --all-targets --locked -- -D warnings")?;
        cargo::run("test --workspace --no-run")
    })?;
    clang_format(&["--dry-run", "--Werror"]).context("run `cargo xtask format`")?;
    lint_python()?;
    // The other programs meet the compiler's warnings when a test builds them.
    for workload in Workload::all()? {
        Program::new(workload.source).flags(&["-Wno-unused-parameter"]).build(Stack::C)?;
    }
    cargo::run("test --workspace --no-fail-fast")?;
    crate::hardware::test_on_virtual_driver()?;
    crate::conformance::sample()
}

/// Formats the Rust, C, HIP, OpenCL and Python sources.
pub fn format() -> Result<()> {
    cargo::run("fmt --all")?;
    python_tool("ruff format --no-cache --line-length=100")?;
    clang_format(&["-i"])
}

fn lint_python() -> Result<()> {
    python_tool("ruff format --no-cache --line-length=100 --check")?;
    python_tool("ruff check --no-cache --line-length=100 --extend-select=ANN,E,I")?;
    // Triton and tinygrad are not there to give their types.
    python_tool(
        "mypy --strict --cache-dir=/dev/null --ignore-missing-imports --allow-subclassing-any \
         --allow-untyped-decorators",
    )
}

fn python_tool(line: &str) -> Result<()> {
    let (name, options) = line.split_once(' ').context("no options")?;
    let mut command = python_linter(name)?;
    command.args(options.split_whitespace()).args(files(Path::new("tests"), &["py"])?);
    command.run()?.success().map(drop)
}

fn clang_format(options: &[&str]) -> Result<()> {
    let mut command = tool("clang-format-22")?;
    for folder in ["bench", "crates", "examples", "tests"] {
        command.args(files(Path::new(folder), &["c", "cl", "h", "hip"])?);
    }
    command.args(options).current_dir(checkout()).run()?.success()?;
    Ok(())
}
