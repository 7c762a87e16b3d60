//! Starting a program so that its calls to the GPU driver come to us.

mod environment;
mod gate;
mod keeper;
mod pidfd;
mod program;
mod target;

use std::io::{self, IoSlice, IoSliceMut};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;

pub use environment::{PROBE_PATH, served_library};
pub use keeper::Keeper;
use nix::sys::socket::{ControlMessage, ControlMessageOwned, MsgFlags, recvmsg, sendmsg};
use nix::unistd::Pid;
pub use pidfd::PidFd;
pub use program::Program;
pub use target::{DEFAULT_TARGET, TargetChoice};

use crate::intercept::{self, Listener};
use crate::{LaunchError, Purpose};

pub struct Started {
    pub pid: Pid,
    pub program: PidFd,
    pub listener: Listener,
    pub keeper: Keeper,
}

/// Gives the process's id to `attach` before the program's first instruction runs.
pub fn start_traced(
    program: &Program,
    purpose: Purpose,
    attach: impl FnOnce(i32) -> io::Result<()> + Send,
) -> Result<Started, LaunchError> {
    let (gate, far_end) = UnixStream::pair()?;
    // Starting returns only after the `exec`, so another thread must open the gate.
    std::thread::scope(|scope| {
        let gatekeeper =
            std::thread::Builder::new().spawn_scoped(scope, || gate::keep(gate, attach))?;
        let started = start(program, purpose, Some(far_end));
        match gatekeeper.join() {
            Ok(Err(error)) => Err(LaunchError::Untraceable(error)),
            _ => started,
        }
    })
}

pub fn start(
    program: &Program,
    purpose: Purpose,
    gate: Option<UnixStream>,
) -> Result<Started, LaunchError> {
    let mut command = Command::new(&program.path);
    command.arg0(&program.name).args(&program.arguments);
    for (name, value) in &program.environment {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    if let Some(folder) = &program.folder {
        command.current_dir(folder);
    }
    environment::prepare(&mut command, purpose);
    let (socket, far_end) = UnixStream::pair()?;
    // SAFETY: the hook takes no lock but the allocator's, which libc's `fork` leaves usable.
    unsafe { command.pre_exec(move || before_exec(&far_end, gate.as_ref())) };
    let spawned = command.spawn();
    // With our copy of the far end closed, a child that failed early reads as end of file.
    drop(command);
    match (spawned, receive_handles(&socket)) {
        (Ok(child), received) => {
            let keeper = Keeper::new(child, socket);
            let (pid, program, listener) = received?;
            Ok(Started { pid, program, listener, keeper })
        }
        (Err(source), Ok(_)) => Err(match source.kind() {
            io::ErrorKind::NotFound => LaunchError::InterpreterNotFound(program.path.clone()),
            _ => LaunchError::NotExecutable { path: program.path.clone(), source },
        }),
        (Err(error), Err(_)) => Err(match error.raw_os_error() {
            Some(libc::EBUSY) => LaunchError::AlreadySupervised,
            Some(libc::EINVAL | libc::ENOSYS | libc::EPERM | libc::EACCES) => {
                LaunchError::Seccomp(error)
            }
            _ => LaunchError::System(error),
        }),
    }
}

/// Runs in our child, and returns only in the grandchild that becomes the program.
fn before_exec(socket: &UnixStream, gate: Option<&UnixStream>) -> io::Result<()> {
    keeper::fork_program(socket)?;
    gate.map_or(Ok(()), gate::wait)?;
    let pid = Pid::this();
    let program = PidFd::open(pid)?;
    let listener = intercept::install_filter()?;
    sendmsg::<()>(
        socket.as_raw_fd(),
        &[IoSlice::new(&pid.as_raw().to_ne_bytes())],
        &[ControlMessage::ScmRights(&[program.0.as_raw_fd(), listener.as_raw_fd()])],
        MsgFlags::empty(),
        None,
    )?;
    Ok(())
}

fn receive_handles(socket: &UnixStream) -> io::Result<(Pid, PidFd, Listener)> {
    let mut pid = [0; 4];
    let mut data = [IoSliceMut::new(&mut pid)];
    let mut control = nix::cmsg_space!([RawFd; 2]);
    let flags = MsgFlags::MSG_CMSG_CLOEXEC | MsgFlags::MSG_DONTWAIT;
    let message = recvmsg::<()>(socket.as_raw_fd(), &mut data, Some(&mut control), flags)?;
    if let Some(ControlMessageOwned::ScmRights(files)) = message.cmsgs()?.next()
        && let Ok(files) = <[RawFd; 2]>::try_from(files)
    {
        // SAFETY: the kernel has just made these descriptors for us.
        let [program, listener] = files.map(|file| unsafe { OwnedFd::from_raw_fd(file) });
        return Ok((Pid::from_raw(i32::from_ne_bytes(pid)), PidFd(program), listener.into()));
    }
    Err(io::ErrorKind::UnexpectedEof.into())
}
