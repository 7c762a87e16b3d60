//! The kernel's interface for receiving and answering another process's system calls.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::sync::Arc;

use nix::errno::Errno;
use nix::unistd::Pid;

use crate::remote::Remote;

const SYNCHRONOUS_WAKE_UP: usize = 1;

#[derive(Clone)]
pub struct Listener(Arc<OwnedFd>);

impl From<OwnedFd> for Listener {
    fn from(file: OwnedFd) -> Self {
        // Hands the caller's core straight to us, which shortens the time in which a signal can
        // interrupt the call. Linux before 6.6 refuses, and is only slower for it.
        // SAFETY: this request takes a number, not a pointer.
        unsafe {
            libc::ioctl(file.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNCHRONOUS_WAKE_UP)
        };
        Self(Arc::new(file))
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl Listener {
    /// Call when the listener is readable. `None` means that the caller has since given up.
    pub fn receive(&self) -> Option<Call> {
        // SAFETY: the structure holds only integers, and the kernel insists on zeros.
        let mut notice: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: the argument has the request's type.
        unsafe { self.ioctl(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notice) }.ok()?;
        Some(Call {
            listener: self.clone(),
            id: notice.id,
            thread: Pid::from_raw(notice.pid as i32),
            number: notice.data.nr.into(),
            arguments: notice.data.args,
        })
    }

    /// # Safety
    /// `T` must be the type that `request` expects.
    unsafe fn ioctl<T>(&self, request: libc::Ioctl, argument: &mut T) -> nix::Result<i32> {
        loop {
            // SAFETY: the caller vouches for the type.
            let result = unsafe { libc::ioctl(self.0.as_raw_fd(), request, &raw mut *argument) };
            match Errno::result(result) {
                Err(Errno::EINTR) => {}
                result => return result,
            }
        }
    }
}

/// A system call whose thread sleeps until we answer, which any of our threads may do.
#[must_use]
pub struct Call {
    listener: Listener,
    id: u64,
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
        // SAFETY: the argument has the request's type.
        unsafe { self.listener.ioctl(libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut { self.id }) }.is_ok()
    }

    /// Lets the kernel carry out the call after all.
    pub fn pass_through(self) {
        self.send(0, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32);
    }

    pub fn finish(self, result: nix::Result<()>) {
        self.finish_with_value(result.map(|()| 0));
    }

    pub fn finish_with_value(self, result: nix::Result<usize>) {
        self.send(result.unwrap_or(0) as i64, result.err().map_or(0, |errno| -(errno as i32)), 0);
    }

    /// Ends an open by giving the caller a copy of `file`.
    pub fn finish_with_file(self, file: BorrowedFd, close_on_exec: bool) {
        let descriptor = self.give_file(file, close_on_exec);
        self.finish_with_value(descriptor.map(|descriptor| descriptor as usize));
    }

    /// Returns the caller's new descriptor.
    pub fn give_file(&self, file: BorrowedFd, close_on_exec: bool) -> nix::Result<i32> {
        let mut addition = libc::seccomp_notif_addfd {
            id: self.id,
            flags: 0,
            srcfd: file.as_raw_fd() as u32,
            newfd: 0,
            newfd_flags: if close_on_exec { libc::O_CLOEXEC as u32 } else { 0 },
        };
        // SAFETY: the argument has the request's type.
        unsafe { self.listener.ioctl(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut addition) }
    }

    fn send(self, val: i64, error: i32, flags: u32) {
        let mut response = libc::seccomp_notif_resp { id: self.id, val, error, flags };
        // It fails only if the thread is gone.
        // SAFETY: the argument has the request's type.
        let _ = unsafe { self.listener.ioctl(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) };
    }
}
