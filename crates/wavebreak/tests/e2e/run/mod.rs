//! `wavebreak run`, and the virtual driver beneath it.

mod bad_input;
mod debug_interface;
mod devices;
mod faults;
mod processes;
mod runtimes;
mod tracing;

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use wavebreak_testbed::{Program, Stack};

use crate::support::{ABORTED, says, wavebreak};

const NO_KERNEL: &str = "wavebreak: no kernel of the program ran on the GPU\n";

fn program(name: &str) -> Program {
    Program::new(format!("tests/programs/driver/{name}")).flags(&["-g", "-O1"])
}

/// The HIP program whose arguments name its cases.
fn runtime(stack: Stack) -> Result<PathBuf> {
    program("runtime.hip").build(stack)
}

fn all_ok(cases: &[&str]) -> String {
    cases.iter().map(|case| format!("{case} ok\n")).collect()
}

fn hiprtc(stack: Stack) -> Result<PathBuf> {
    // Before ROCm 6, Debian's hiprtc is part of HIP's own library.
    let flags: &[&str] = if stack == Stack::C { &["-lhiprtc"] } else { &[] };
    program("hiprtc.hip").flags(flags).build(stack)
}

fn clrun() -> Result<PathBuf> {
    Program::new("bench/workloads/clrun.c").flags(&["-O2"]).build(Stack::B)
}

fn run(stack: Stack, program: impl AsRef<OsStr>) -> Result<Command> {
    let mut command = wavebreak(stack)?;
    command.arg("run").arg(program);
    Ok(command)
}

fn shell(stack: Stack, script: &str) -> Result<Command> {
    let mut command = run(stack, "sh")?;
    command.args(["-c", script]);
    Ok(command)
}
