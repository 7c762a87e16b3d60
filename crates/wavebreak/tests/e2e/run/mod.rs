//! `wavebreak run`, and the virtual driver beneath it.

mod bad_input;
mod faults;
mod processes;
mod runtimes;

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use wavebreak_testbed::{Finished, Program, Stack};

use crate::support::wavebreak;

const NO_KERNEL: &str = "wavebreak: no kernel of the program ran on the GPU\n";
const ABORTED: i32 = 128 + libc::SIGABRT;

fn program(name: &str) -> Program {
    Program::new(format!("tests/programs/driver/{name}")).flags(&["-g", "-O1"])
}

/// The HIP program whose arguments name its cases.
fn runtime(stack: Stack) -> Result<PathBuf> {
    program("runtime.hip").build(stack)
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

/// Checks that standard error has these texts, in this order.
fn says(finished: &Finished, texts: &[&str]) -> Result<()> {
    let mut rest = finished.stderr.as_str();
    for text in texts {
        let found = rest.split_once(text);
        ensure!(found.is_some(), "expected {text:?} in {finished}");
        rest = found.map_or("", |(_, after)| after);
    }
    Ok(())
}
