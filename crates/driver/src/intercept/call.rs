//! A system call of the program's, however it was caught.

use std::os::fd::{AsFd, BorrowedFd};

use nix::unistd::Pid;

use super::listener::Listener;
use super::relay::Inbox;
use crate::remote::Remote;

/// Where calls come from. It is readable when there is [`News`].
pub enum Calls {
    Notified(Listener),
    Relayed(Inbox),
}

pub enum News {
    Call(Call),
    /// A thread has ended. The one that has its process's id is the last to.
    Ended(Pid),
}

impl Calls {
    /// `None` means that the caller has since given up.
    pub fn receive(&self) -> Option<News> {
        match self {
            Self::Notified(listener) => listener.receive().map(News::Call),
            Self::Relayed(inbox) => inbox.receive(),
        }
    }
}

impl AsFd for Calls {
    fn as_fd(&self) -> BorrowedFd<'_> {
        match self {
            Self::Notified(listener) => listener.as_fd(),
            Self::Relayed(inbox) => inbox.as_fd(),
        }
    }
}

/// The way back to a thread that waits in a call. What is sent to one that has gone is lost.
pub(super) trait Caller: Send {
    fn is_waiting(&self) -> bool;
    fn give_file(&self, file: BorrowedFd, close_on_exec: bool) -> nix::Result<i32>;
    /// With no result, the kernel carries out the call.
    fn release(&self, result: Option<nix::Result<usize>>);
}

/// A system call whose thread sleeps until we answer, which any of our threads may do.
#[must_use]
pub struct Call {
    pub(super) caller: Box<dyn Caller>,
    pub thread: Pid,
    pub number: i64,
    pub arguments: [u64; 6],
}

impl Call {
    pub fn memory(&self) -> Remote {
        Remote(self.thread)
    }

    /// False once the thread has been killed, when its id may come to mean another.
    pub fn is_waiting(&self) -> bool {
        self.caller.is_waiting()
    }

    /// Lets the kernel carry out the call after all.
    pub fn pass_through(self) {
        self.caller.release(None);
    }

    pub fn finish(self, result: nix::Result<()>) {
        self.finish_with_value(result.map(|()| 0));
    }

    pub fn finish_with_value(self, result: nix::Result<usize>) {
        self.caller.release(Some(result));
    }

    /// Ends an open by giving the caller `file`.
    pub fn finish_with_file(self, file: BorrowedFd, close_on_exec: bool) {
        let descriptor = self.give_file(file, close_on_exec);
        self.finish_with_value(descriptor.map(|descriptor| descriptor as usize));
    }

    /// Returns the caller's new descriptor, once in a call. It has the same file open in the same
    /// mode, but may not share the position or the locks of ours.
    pub fn give_file(&self, file: BorrowedFd, close_on_exec: bool) -> nix::Result<i32> {
        self.caller.give_file(file, close_on_exec)
    }
}
