//! Waiting for the driver to have news.

use std::io::{self, PipeWriter};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::mpsc::Sender;
use std::thread::JoinHandle;
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, ppoll};

use crate::backend::Report;

/// Says whether any of the files became readable in time.
pub(super) fn wait<'a>(
    files: impl IntoIterator<Item = BorrowedFd<'a>>,
    limit: Option<Duration>,
) -> bool {
    let mut files: Vec<_> =
        files.into_iter().map(|it| PollFd::new(it, PollFlags::POLLIN)).collect();
    ppoll(&mut files, limit.map(Into::into), None).is_ok_and(|ready| ready > 0)
}

/// No event tells that a wave has ended or come to a barrier, so we look, at first often.
pub(super) fn interval(looks: u32) -> Duration {
    Duration::from_micros(200) * (looks + 1).min(25)
}

/// A thread that wakes the debugger once, while the GPUs run.
pub(super) struct Waker {
    cancel: PipeWriter,
    thread: JoinHandle<()>,
}

impl Waker {
    pub fn start(
        notifiers: Vec<OwnedFd>,
        limit: Option<Duration>,
        reports: Sender<Report>,
    ) -> io::Result<Self> {
        let (cancelled, cancel) = io::pipe()?;
        let thread = std::thread::Builder::new().name("gpu-events".into()).spawn(move || {
            wait(notifiers.iter().map(AsFd::as_fd).chain([cancelled.as_fd()]), limit);
            if !wait([cancelled.as_fd()], Some(Duration::ZERO)) {
                // The debugger may have stopped listening.
                let _ = reports.send(Report::Wake);
            }
        })?;
        Ok(Self { cancel, thread })
    }

    pub fn cancel(self) {
        // Closing would not do while a child that we have just forked holds a copy.
        let _ = io::Write::write(&mut &self.cancel, &[0]);
        let _ = self.thread.join();
    }
}
