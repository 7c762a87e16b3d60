//! The agent's thread, which sleeps until there is something to do.

use std::io::{self, Read};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::thread::{self, JoinHandle};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{SigSet, SigmaskHow};

/// Deeply nested types and expressions need more than a thread gets by default.
const STACK_BYTES: usize = 16 << 20;

#[derive(Clone, Copy)]
pub enum Task {
    HearDriver,
    /// For `SIGQUIT`.
    ShowWaves,
}

pub struct Worker {
    /// The thread ends when this is shut down, whatever copies forked children have.
    stop: UnixStream,
    thread: JoinHandle<()>,
}

impl Worker {
    /// The thread ends early if `perform` returns false.
    pub fn start(
        notifier: OwnedFd,
        mut signals: &'static UnixStream,
        perform: impl Fn(Task) -> bool + Send + 'static,
    ) -> io::Result<Self> {
        let (stopped, stop) = UnixStream::pair()?;
        let work = move || {
            loop {
                let mut files = [notifier.as_fd(), signals.as_fd(), stopped.as_fd()]
                    .map(|file| PollFd::new(file, PollFlags::POLLIN));
                let _ = poll(&mut files, PollTimeout::NONE);
                let task = match files.map(|file| file.any() != Some(false)) {
                    [_, _, true] => return,
                    [true, ..] => Task::HearDriver,
                    // Signals that have piled up get one answer.
                    [_, true, _] if signals.read(&mut [0; 256]).is_ok_and(|n| n > 0) => {
                        Task::ShowWaves
                    }
                    [_, true, _] => return,
                    _ => continue,
                };
                if !perform(task) {
                    return;
                }
            }
        };
        // The program's signals are for its own threads.
        let mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_SETMASK)?;
        let thread = thread::Builder::new()
            .name("wavebreak-agent".into())
            .stack_size(STACK_BYTES)
            .spawn(work);
        mask.thread_set_mask()?;
        Ok(Self { stop, thread: thread? })
    }

    /// Waits for the task in hand.
    pub fn stop(self) {
        if self.stop.shutdown(Shutdown::Both).is_ok() {
            let _ = self.thread.join();
        }
    }
}
