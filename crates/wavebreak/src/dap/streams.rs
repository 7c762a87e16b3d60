//! Keeps the protocol's streams to ourselves. Whatever this process or a child of it writes to
//! standard output or standard error becomes an `output` event, and standard input is empty.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;

use anyhow::Result;
use nix::unistd::{dup2_stderr, dup2_stdin, dup2_stdout};

use super::wire::Outbox;
use crate::pump::{Pump, raw_terminal};

/// The editor's requests and the way back to it, which no child inherits.
pub fn take_protocol() -> io::Result<(File, Outbox)> {
    let requests = io::stdin().as_fd().try_clone_to_owned()?;
    let replies = io::stdout().as_fd().try_clone_to_owned()?;
    dup2_stdin(File::open("/dev/null")?)?;
    Ok((requests.into(), Outbox::new(replies.into())))
}

/// Dropping it gives standard error back.
pub struct Redirection {
    pumps: [Arc<Pump>; 2],
    own_errors: OwnedFd,
}

impl Redirection {
    pub fn new(outbox: &Outbox) -> Result<Self> {
        let own_errors = io::stderr().as_fd().try_clone_to_owned()?;
        let (terminal, (errors, to_errors)) = (raw_terminal()?, io::pipe()?);
        let pump = |category, source| {
            let outbox = outbox.clone();
            Pump::start(source, move |text| outbox.output(category, text))
        };
        let pumps = [pump("stdout", terminal.master)?, pump("stderr", errors.into())?];
        dup2_stdout(terminal.slave)?;
        dup2_stderr(to_errors)?;
        Ok(Self { pumps, own_errors })
    }

    /// Sends what has been written so far, so that it comes before the next message.
    pub fn drain(&self) {
        self.pumps.iter().for_each(|pump| pump.drain());
    }
}

impl Drop for Redirection {
    fn drop(&mut self) {
        let _ = dup2_stderr(&self.own_errors);
    }
}
