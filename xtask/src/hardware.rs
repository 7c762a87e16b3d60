//! The debugger's tests on its hardware back end.

use std::process::Command;

use anyhow::{Context, Result};
use wavebreak_testbed::{Run, TestGpu};

use crate::cargo::{self, Profile};

/// The modules of `crates/wavebreak/tests/e2e` that stop in kernels.
const TESTS: &str = "debug::expressions debug::faults debug::looking debug::opencl debug::optimized \
    debug::running debug::stepping debug::values::kernels debug::variables \
    debug::host::with_gpu debug::host::processes \
    --skip software_gpu --skip looking::terminal --skip looking::scripts";

/// With the virtual driver in the place of the kernel's.
pub fn test_on_virtual_driver() -> Result<()> {
    let setting = [(TestGpu::VARIABLE, TestGpu::VIRTUAL_DRIVER)];
    cargo::run_with(&setting, &format!("test --workspace --test e2e -- {TESTS}"))
}

/// On the first of the machine's GPUs that can be debugged, with the machine's own ROCm.
pub fn test_on_card() -> Result<()> {
    const CARGO_TEST: &str = "test --package wavebreak --test e2e";
    cargo::run(&format!("{CARGO_TEST} --no-run"))?;
    let wavebreak = Profile::Development.folder()?.join("wavebreak");
    let verdict = Command::new(wavebreak).arg("doctor").run()?.stdout;
    eprint!("{verdict}");
    let section = verdict.split("\n\n").find(|section| section.contains("it can be debugged"));
    let mut words = section.into_iter().flat_map(|section| section.split([' ', ',', '\n']));
    let target =
        words.find(|word| word.starts_with("gfx")).context("no GPU here can be debugged")?;
    // Some GPUs can be debugged in only one process at a time.
    let arguments = format!("{CARGO_TEST} -- --test-threads 1 debug::hardware {TESTS}");
    cargo::run_with(&[(TestGpu::VARIABLE, target)], &arguments)
}
