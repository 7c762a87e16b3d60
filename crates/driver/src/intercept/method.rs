//! Which way of catching calls this machine allows.

use std::io;

use nix::errno::Errno;
use wavebreak_kfd::Request;

use super::filter::Filter;
use crate::LaunchError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interception {
    /// By seccomp user notification, which leaves ptrace free.
    Notification,
    /// By tracing every process, because notification cannot be had.
    Tracing(Obstacle),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle {
    #[error("this kernel lacks the seccomp notification of Linux 5.19")]
    Missing,
    #[error("another supervisor, such as WSL's or a container's, has taken seccomp notification")]
    Taken,
}

impl Interception {
    /// Tries the filters. They bind only the thread that installs them, so it is one made for that.
    pub fn choose() -> Result<Self, LaunchError> {
        let trial = std::thread::Builder::new().spawn(try_filters)?;
        trial.join().map_err(|_| io::Error::from(io::ErrorKind::Other))?
    }
}

fn try_filters() -> Result<Interception, LaunchError> {
    let obstacle = match Filter::new(Interception::Notification).install() {
        Ok(_) => return Ok(Interception::Notification),
        Err(Errno::EBUSY) => Obstacle::Taken,
        Err(Errno::EINVAL | Errno::ENOSYS | Errno::EPERM | Errno::EACCES) => Obstacle::Missing,
        Err(other) => return Err(LaunchError::System(other.into())),
    };
    let tracing = Interception::Tracing(obstacle);
    Filter::new(tracing).install().map_err(|errno| LaunchError::Seccomp(errno.into()))?;
    if would_reach_a_tracer() { Ok(tracing) } else { Err(LaunchError::AlreadySupervised) }
}

/// Of all a thread's filters, one that notifies wins over one that traces, and its supervisor can
/// only answer the call or hand it to the kernel. Ours has won if a call fails for want of a tracer.
fn would_reach_a_tracer() -> bool {
    let fails_so = |result| Errno::result(result) == Err(Errno::ENOSYS);
    // SAFETY: the path is a string, and it names no file.
    let open = fails_so(unsafe { libc::openat(libc::AT_FDCWD, c"".as_ptr(), libc::O_RDONLY) });
    open && [Request::KFD_TYPE, Request::DRM_TYPE].into_iter().all(|kind| {
        let request = Request::DIRECTION_MASK | u32::from(kind) << 8;
        // SAFETY: there is no such descriptor.
        fails_so(unsafe { libc::ioctl(-1, request.into(), 0usize) })
    })
}
