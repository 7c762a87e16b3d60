//! What the end-to-end tests share.

use std::process::Command;

use anyhow::{Result, ensure};
use wavebreak_testbed::{Finished, Stack};

/// The path of the binary under test.
pub const WAVEBREAK: &str = env!("CARGO_BIN_EXE_wavebreak");

/// The binary under test, ready to run on `stack`.
pub fn wavebreak(stack: Stack) -> Result<Command> {
    let mut command = stack.command(WAVEBREAK)?;
    command.env_remove("WAVEBREAK_GPU");
    Ok(command)
}

/// Without these, AMD's OpenCL crashes at the launch of any unoptimised kernel, and its compiler
/// corrupts the lanes that skip a branch.
pub const OPENCL_UNOPTIMIZED: &str = "-Wf,-Xclang -Wf,-default-function-attr -Wf,-Xclang \
    -Wf,amdgpu-no-completion-action -Wf,-mllvm -Wf,-optimize-regalloc";

pub const ABORTED: i32 = 128 + libc::SIGABRT;

/// Checks that standard error has these texts, in this order.
pub fn says(finished: &Finished, texts: &[&str]) -> Result<()> {
    has_in_order(&finished.stderr, texts).map_err(|error| error.context(finished.to_string()))
}

pub fn has_in_order(output: &str, texts: &[&str]) -> Result<()> {
    let mut rest = output;
    for text in texts {
        let found = rest.split_once(text);
        ensure!(found.is_some(), "expected {text:?} in {output}");
        rest = found.map_or("", |(_, after)| after);
    }
    Ok(())
}

/// A negative id is a process group.
pub fn signal(id: i32, signal: i32) {
    // SAFETY: the call takes no pointer.
    assert_eq!(unsafe { libc::kill(id, signal) }, 0);
}
