//! What a tracer's thread sleeps on.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use nix::sys::signal::{SigSet, Signal};
use signal_hook::SigId;
use signal_hook::low_level::{pipe, unregister};

/// Wakes a tracer's thread. The kernel rings it too, with a `SIGCHLD` for each stop.
pub struct Bell {
    button: UnixStream,
    chime: UnixStream,
    handler: SigId,
}

impl Bell {
    pub fn new() -> io::Result<Self> {
        let (button, chime) = UnixStream::pair()?;
        button.set_nonblocking(true)?;
        Ok(Self { handler: pipe::register(libc::SIGCHLD, button.try_clone()?)?, button, chime })
    }

    /// For the thread that is to wait, since whoever started us may have blocked the signal.
    pub fn listen(&self) {
        let _ = SigSet::from(Signal::SIGCHLD).thread_unblock();
    }

    pub fn ring(&self) {
        // If it is full, it is ringing already.
        let _ = (&self.button).write(&[0]);
    }

    pub fn wait(&self, limit: Option<Duration>) {
        let _ = self.chime.set_read_timeout(limit).and_then(|()| (&self.chime).read(&mut [0; 256]));
    }
}

impl Drop for Bell {
    fn drop(&mut self) {
        unregister(self.handler);
    }
}
