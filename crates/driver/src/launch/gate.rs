//! Holds the new process back until a tracer has attached, so that it misses nothing.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;

use nix::unistd::Pid;

/// Runs in the process that is about to become the program.
pub fn wait(mut gate: &UnixStream) -> io::Result<()> {
    let mut is_open = [0];
    gate.write_all(&Pid::this().as_raw().to_ne_bytes())?;
    gate.read_exact(&mut is_open)?;
    if is_open == [1] { Ok(()) } else { Err(io::ErrorKind::PermissionDenied.into()) }
}

/// Fails only if `attach` does. The process may never come, which its launcher hears of.
pub fn keep(mut gate: UnixStream, attach: impl FnOnce(i32) -> io::Result<()>) -> io::Result<()> {
    let mut pid = [0; 4];
    let Ok(()) = gate.read_exact(&mut pid) else { return Ok(()) };
    let attached = attach(i32::from_ne_bytes(pid));
    let _ = gate.write_all(&[attached.is_ok().into()]);
    attached
}
