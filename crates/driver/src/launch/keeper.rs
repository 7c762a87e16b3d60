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

use crate::descriptors::close_all_but;

/// Any other order is a signal's number.
const RELEASE: u8 = 0;

/// Our side of the keeper. Dropping it kills whatever is left, and waits for that.
pub struct Keeper {
    child: Child,
    socket: UnixStream,
}

impl Keeper {
    pub fn new(child: Child, socket: UnixStream) -> Self {
        Self { child, socket }
    }

    /// Readable when [`Keeper::receive`] has an answer.
    pub fn socket(&self) -> &UnixStream {
        &self.socket
    }

    pub fn line(&self) -> io::Result<KeeperLine> {
        self.socket.try_clone().map(KeeperLine)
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

/// For giving the keeper orders. They fail only if it and all its processes have ended.
pub struct KeeperLine(UnixStream);

impl KeeperLine {
    /// To the program itself, if it has not ended. Only its parent can be sure that the id is still its own.
    pub fn signal(&self, signal: i32) {
        self.order(signal as u8);
    }

    /// Leaves every process to run on, even when we are gone.
    pub fn release(&self) {
        self.order(RELEASE);
    }

    pub fn kill_all(&self) {
        let _ = self.0.shutdown(Shutdown::Write);
    }

    fn order(&self, order: u8) {
        let _ = (&self.0).write_all(&[order]);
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
    // SAFETY: the keeper never returns to the descriptors' owners.
    let is_alone =
        unsafe { close_all_but(&[socket.as_raw_fd(), child_signals.as_raw_fd()]) }.is_ok();
    // With the launcher's other descriptors still open, it would wait for us for ever.
    let (mut killing, mut is_released, mut has_ended) = (!is_alone, false, false);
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
                    let mut order = [0];
                    match socket.read_exact(&mut order).map(|()| order[0]) {
                        Err(_) => killing = true,
                        Ok(RELEASE) => is_released = true,
                        Ok(_) if has_ended => {}
                        Ok(number) => _ = kill(program, Signal::try_from(i32::from(number)).ok()),
                    }
                }
                if watched[1].any() == Some(true) {
                    let _ = child_signals.read_signal();
                }
            }
            ended if ended == program.as_raw() => {
                has_ended = true;
                let _ = socket.write_all(&status.to_ne_bytes());
            }
            _ => {}
        }
    }
}

fn children(parent: Pid) -> Vec<Pid> {
    let threads = fs::read_dir(format!("/proc/{parent}/task")).into_iter().flatten().flatten();
    let lists: String =
        threads.flat_map(|thread| fs::read_to_string(thread.path().join("children"))).collect();
    lists.split_whitespace().flat_map(str::parse).map(Pid::from_raw).collect()
}
