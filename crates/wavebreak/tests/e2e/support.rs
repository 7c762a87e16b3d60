//! What the end-to-end tests share.

use std::process::Command;

use anyhow::Result;
use wavebreak_testbed::Stack;

/// The path of the binary under test.
pub const WAVEBREAK: &str = env!("CARGO_BIN_EXE_wavebreak");

/// The binary under test, ready to run on `stack`.
pub fn wavebreak(stack: Stack) -> Result<Command> {
    let mut command = stack.command(WAVEBREAK)?;
    command.env_remove("WAVEBREAK_GPU");
    Ok(command)
}
