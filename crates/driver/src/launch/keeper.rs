//! The keeper: a small process between us and the program, so that nothing outlives us.
//!
//! Without us a descendant could open no file at all, so each must die with us, even when we are
//! killed outright. The keeper adopts the orphans, and kills them all when its socket closes. It
//! also reaps the program, which leaves `waitpid` in our process to a tracer.

use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus};
use std::{fs, io};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::prctl;
use nix::sys::signal::{SigHandler, SigSet, SigmaskHow, Signal, kill, signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::{ForkResult, Pid, fork, setpgid};

/// Our side of the keeper. Dropping it kills whatever is left, and waits for that.
pub struct Keeper {
    child: Child,
    socket: UnixStream,
}

impl Keeper {
    pub fn new(child: Child, socket: UnixStream) -> Self {
        Self { child, socket }
    }

    /// Readable when [`Keeper::receive`] has an answer. Shutting it down kills every process,
    /// unless a byte has first been written to it.
    pub fn socket(&self) -> &UnixStream {
        &self.socket
    }

    /// First the program's status; then `None`, when no process is left.
    pub fn receive(&self) -> Option<ExitStatus> {
        let mut status = [0; 4];
        (&self.socket).read_exact(&mut status).ok()?;
        Some(ExitStatus::from_raw(i32::from_ne_bytes(status)))
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        let _ = self.socket.shutdown(Shutdown::Write);
        let _ = self.child.wait();
    }
}

/// Turns the calling process, newly forked, into the keeper. Returns only in a child of it.
pub fn fork_program(socket: &UnixStream) -> io::Result<()> {
    prctl::set_child_subreaper(true)?;
    let signal_mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_SETMASK)?;
    // SAFETY: no handler is installed.
    let child_handler = unsafe { signal(Signal::SIGCHLD, SigHandler::SigDfl) }?;
    let child_signals = SignalFd::with_flags(&Signal::SIGCHLD.into(), SfdFlags::SFD_CLOEXEC)?;
    // SAFETY: a newly forked process has one thread.
    match unsafe { fork() }? {
        ForkResult::Parent { child } => keep(child, socket, &child_signals),
        ForkResult::Child => {
            prctl::set_pdeathsig(Signal::SIGKILL)?;
            // SAFETY: this is the handler that was there before.
            unsafe { signal(Signal::SIGCHLD, child_handler) }?;
            Ok(signal_mask.thread_set_mask()?)
        }
    }
}

fn keep(program: Pid, mut socket: &UnixStream, child_signals: &SignalFd) -> ! {
    // A kill aimed at our name or our process group must leave the keeper to tidy up.
    let _ = prctl::set_name(c"gpu-job-keeper");
    let _ = setpgid(Pid::from_raw(0), Pid::from_raw(0));
    close_all_but([socket.as_raw_fd() as u32, child_signals.as_raw_fd() as u32]);
    let (mut killing, mut is_released) = (false, false);
    loop {
        if killing {
            for child in children(Pid::this()) {
                let _ = kill(child, Signal::SIGKILL);
            }
        }
        let mut status = 0;
        // SAFETY: the pointer is to a local.
        match unsafe {
            libc::waitpid(-1, &mut status, if killing || is_released { 0 } else { libc::WNOHANG })
        } {
            // SAFETY: ending the process skips only our parent's exit handlers.
            -1 => unsafe { libc::_exit(0) },
            0 => {
                let mut watched = [socket.as_fd(), child_signals.as_fd()]
                    .map(|file| PollFd::new(file, PollFlags::POLLIN));
                let _ = poll(&mut watched, PollTimeout::NONE);
                if watched[0].any() == Some(true) {
                    is_released = socket.read_exact(&mut [0]).is_ok();
                    killing = !is_released;
                }
                if watched[1].any() == Some(true) {
                    let _ = child_signals.read_signal();
                }
            }
            ended if ended == program.as_raw() => drop(socket.write_all(&status.to_ne_bytes())),
            _ => {}
        }
    }
}

fn close_all_but(mut kept: [u32; 2]) {
    kept.sort_unstable();
    let mut first = 0;
    for next in kept.into_iter().chain([u32::MAX]) {
        if first < next {
            // SAFETY: the keeper never returns to the owners of these descriptors.
            unsafe { libc::syscall(libc::SYS_close_range, first, next - 1, 0) };
        }
        first = next.wrapping_add(1);
    }
}

fn children(parent: Pid) -> Vec<Pid> {
    let threads = fs::read_dir(format!("/proc/{parent}/task")).into_iter().flatten().flatten();
    let lists: String =
        threads.flat_map(|thread| fs::read_to_string(thread.path().join("children"))).collect();
    lists.split_whitespace().flat_map(str::parse).map(Pid::from_raw).collect()
}
