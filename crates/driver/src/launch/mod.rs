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

pub use environment::{PROBE_PATH, served_library, with_words_first};
pub use keeper::Keeper;
use nix::sys::socket::{ControlMessage, ControlMessageOwned, MsgFlags, recvmsg, sendmsg};
use nix::unistd::Pid;
pub use pidfd::PidFd;
pub use program::Program;
pub use target::{DEFAULT_TARGET, TargetChoice};

use crate::intercept::{self, Listener};
use crate::{LaunchError, Purpose};

/// Who answers the program's calls to the GPU driver.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Driver {
    Virtual,
    Kernel,
}

pub struct Started {
    pub pid: Pid,
    pub program: PidFd,
    /// Only for the virtual driver.
    pub listener: Option<Listener>,
    pub keeper: Keeper,
}

/// Gives the process's id to `attach` before the program's first instruction runs.
pub fn start_traced(
    program: &Program,
    setting: (Purpose, Driver),
    attach: impl FnOnce(i32) -> io::Result<()> + Send,
) -> Result<Started, LaunchError> {
    let (gate, far_end) = UnixStream::pair()?;
    // Starting returns only after the `exec`, so another thread must open the gate.
    std::thread::scope(|scope| {
        let gatekeeper =
            std::thread::Builder::new().spawn_scoped(scope, || gate::keep(gate, attach))?;
        let started = start(program, setting, Some(far_end));
        match gatekeeper.join() {
            Ok(Err(error)) => Err(LaunchError::Untraceable(error)),
            _ => started,
        }
    })
}

pub fn start(
    program: &Program,
    (purpose, driver): (Purpose, Driver),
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
    environment::ask_for_debug_information(&mut command, purpose);
    if driver == Driver::Virtual {
        environment::prepare_for_virtual_driver(&mut command);
    }
    let (socket, far_end) = UnixStream::pair()?;
    // SAFETY: the hook takes no lock but the allocator's, which libc's `fork` leaves usable.
    unsafe { command.pre_exec(move || before_exec(&far_end, gate.as_ref(), driver)) };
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
fn before_exec(socket: &UnixStream, gate: Option<&UnixStream>, driver: Driver) -> io::Result<()> {
    keeper::fork_program(socket)?;
    gate.map_or(Ok(()), gate::wait)?;
    let pid = Pid::this();
    let program = PidFd::open(pid)?;
    let listener = (driver == Driver::Virtual).then(intercept::install_filter).transpose()?;
    let files = [Some(program.0.as_raw_fd()), listener.as_ref().map(AsRawFd::as_raw_fd)];
    sendmsg::<()>(
        socket.as_raw_fd(),
        &[IoSlice::new(&pid.as_raw().to_ne_bytes())],
        &[ControlMessage::ScmRights(&Vec::from_iter(files.into_iter().flatten()))],
        MsgFlags::empty(),
        None,
    )?;
    Ok(())
}

fn receive_handles(socket: &UnixStream) -> io::Result<(Pid, PidFd, Option<Listener>)> {
    let mut pid = [0; 4];
    let mut data = [IoSliceMut::new(&mut pid)];
    let mut control = nix::cmsg_space!([RawFd; 2]);
    let flags = MsgFlags::MSG_CMSG_CLOEXEC | MsgFlags::MSG_DONTWAIT;
    let message = recvmsg::<()>(socket.as_raw_fd(), &mut data, Some(&mut control), flags)?;
    if let Some(ControlMessageOwned::ScmRights(files)) = message.cmsgs()?.next() {
        // SAFETY: the kernel has just made these descriptors for us.
        let mut files = files.into_iter().map(|file| unsafe { OwnedFd::from_raw_fd(file) });
        if let Some(program) = files.next().map(PidFd) {
            let pid = Pid::from_raw(i32::from_ne_bytes(pid));
            return Ok((pid, program, files.next().map(Into::into)));
        }
    }
    Err(io::ErrorKind::UnexpectedEof.into())
}
