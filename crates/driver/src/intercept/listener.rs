//! Catching calls by seccomp user notification, which lets any of our threads answer them.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::sync::Arc;

use nix::errno::Errno;
use nix::unistd::Pid;

use super::call::{Call, Caller};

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
            caller: Box::new(Notice { listener: self.clone(), id: notice.id }),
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

struct Notice {
    listener: Listener,
    id: u64,
}

impl Caller for Notice {
    fn is_waiting(&self) -> bool {
        // SAFETY: the argument has the request's type.
        unsafe { self.listener.ioctl(libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut { self.id }) }.is_ok()
    }

    fn give_file(&self, file: BorrowedFd, close_on_exec: bool) -> nix::Result<i32> {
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

    fn release(&self, result: Option<nix::Result<usize>>) {
        let (val, error, flags) = match result {
            Some(Ok(value)) => (value as i64, 0, 0),
            Some(Err(errno)) => (0, -(errno as i32), 0),
            None => (0, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
        };
        let mut response = libc::seccomp_notif_resp { id: self.id, val, error, flags };
        // It fails only if the thread is gone.
        // SAFETY: the argument has the request's type.
        let _ = unsafe { self.listener.ioctl(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) };
    }
}
