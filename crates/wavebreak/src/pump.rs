//! Carries what the program prints to a front end that has taken the standard streams for itself.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::thread;

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, FdFlag, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::pty::{OpenptyResult, openpty};
use nix::sys::termios::{SetArg, cfmakeraw, tcgetattr, tcsetattr};
use parking_lot::Mutex;

/// More than a pipe or a terminal holds, so a writer that never rests cannot keep us here.
const MAX_DRAINED_BYTES: u64 = 256 << 10;

/// To anything but a terminal, C's library would hold the program's lines back until it exits.
pub fn raw_terminal() -> io::Result<OpenptyResult> {
    let terminal = openpty(None, None)?;
    let mut mode = tcgetattr(&terminal.slave)?;
    cfmakeraw(&mut mode);
    tcsetattr(&terminal.slave, SetArg::TCSANOW, &mode)?;
    Ok(terminal)
}

pub struct Pump {
    source: File,
    deliver: Box<dyn Fn(&str) + Send + Sync>,
    /// The first bytes of a character whose last have yet to come.
    unsent: Mutex<Vec<u8>>,
}

impl Pump {
    pub fn start(
        source: OwnedFd,
        deliver: impl Fn(&str) + Send + Sync + 'static,
    ) -> io::Result<Arc<Self>> {
        fcntl(&source, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
        fcntl(&source, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        let (source, deliver) = (source.into(), Box::new(deliver));
        let pump = Arc::new(Self { source, deliver, unsent: Mutex::default() });
        let own = pump.clone();
        thread::Builder::new().name("output".into()).spawn(move || {
            while own.wait() {
                own.drain();
            }
        })?;
        Ok(pump)
    }

    /// False once nobody is left to write.
    fn wait(&self) -> bool {
        let mut watched = [PollFd::new(self.source.as_fd(), PollFlags::POLLIN)];
        match poll(&mut watched, PollTimeout::NONE) {
            Ok(_) => watched[0].revents().is_some_and(|events| events.contains(PollFlags::POLLIN)),
            Err(error) => error == Errno::EINTR,
        }
    }

    /// Delivers what has been written so far.
    pub fn drain(&self) {
        let mut unsent = self.unsent.lock();
        // It fails when nothing more has been written, and keeps what it has read.
        let _ = (&self.source).take(MAX_DRAINED_BYTES).read_to_end(&mut unsent);
        let tail = unsent.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
        let is_unfinished = str::from_utf8(tail).is_err_and(|error| error.error_len().is_none());
        let whole = unsent.len() - if is_unfinished { tail.len() } else { 0 };
        if whole > 0 {
            (self.deliver)(&String::from_utf8_lossy(&unsent[..whole]));
            unsent.drain(..whole);
        }
    }
}
