//! Holds the new process back until a tracer has attached, so that it misses nothing.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use nix::sys::personality::{self, Persona};
use nix::unistd::Pid;

/// Only a launcher that has been killed takes this long.
const PATIENCE: Duration = Duration::from_secs(30);

/// Runs in the process that is about to become the program.
pub fn wait(mut gate: &UnixStream) -> io::Result<()> {
    // Addresses then stay the same from run to run. Some containers forbid this, which does no harm.
    let _ = personality::get().and_then(|own| personality::set(own | Persona::ADDR_NO_RANDOMIZE));
    let mut is_open = [0];
    gate.set_read_timeout(Some(PATIENCE))?;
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
