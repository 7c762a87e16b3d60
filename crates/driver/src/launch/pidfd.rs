//! A handle on a process that, unlike its id, never comes to mean another.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};

use nix::errno::Errno;
use nix::unistd::Pid;

/// Readable once the process has ended. Only what needs a later Linux than 5.6 anyway may use one.
pub struct PidFd(OwnedFd);

impl PidFd {
    pub fn open(pid: Pid) -> nix::Result<Self> {
        // SAFETY: the call takes no pointer.
        let file = Errno::result(unsafe { libc::syscall(libc::SYS_pidfd_open, pid.as_raw(), 0) })?;
        // SAFETY: the descriptor is new.
        Ok(Self(unsafe { OwnedFd::from_raw_fd(file as RawFd) }))
    }

    /// Gives us what one of the process's descriptors refers to.
    pub fn copy_descriptor(&self, descriptor: RawFd) -> nix::Result<OwnedFd> {
        // SAFETY: the call takes no pointer.
        let copy =
            unsafe { libc::syscall(libc::SYS_pidfd_getfd, self.0.as_raw_fd(), descriptor, 0) };
        // SAFETY: the descriptor is new.
        Errno::result(copy).map(|copy| unsafe { OwnedFd::from_raw_fd(copy as RawFd) })
    }
}

impl AsFd for PidFd {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
