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
pub use keeper::{Keeper, KeeperLine};
use nix::sys::personality::{self, Persona};
use nix::sys::socket::{ControlMessage, ControlMessageOwned, MsgFlags, recvmsg, sendmsg};
use nix::unistd::Pid;
pub use pidfd::PidFd;
pub use program::Program;
pub use target::{DEFAULT_TARGET, TargetChoice};

use crate::intercept::{Filter, Interception, Listener};
use crate::{LaunchError, Purpose};

/// Who answers the program's calls to the GPU driver.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Driver {
    Virtual(Interception),
    Kernel,
}

pub struct Started {
    pub pid: Pid,
    /// Only where calls are caught by notification.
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
    let mut filter = None;
    if let Driver::Virtual(interception) = driver {
        environment::prepare_for_virtual_driver(&mut command);
        filter = Some(Filter::new(interception));
    }
    let (socket, far_end) = UnixStream::pair()?;
    let near_end = socket.as_raw_fd();
    let hook = move || {
        // If we are killed before the `exec`, the keeper must see it.
        nix::unistd::close(near_end)?;
        before_exec(&far_end, purpose, gate.as_ref(), filter.as_ref())
    };
    // SAFETY: the hook takes no lock but the allocator's, which libc's `fork` leaves usable.
    unsafe { command.pre_exec(hook) };
    let spawned = command.spawn();
    // With our copy of the far end closed, a child that failed early reads as end of file.
    drop(command);
    match (spawned, receive_handles(&socket)) {
        (Ok(child), received) => {
            let keeper = Keeper::new(child, socket);
            let (pid, listener) = received?;
            Ok(Started { pid, listener, keeper })
        }
        (Err(source), Ok(_)) => Err(match source.kind() {
            io::ErrorKind::NotFound => LaunchError::InterpreterNotFound(program.path.clone()),
            _ => LaunchError::NotExecutable { path: program.path.clone(), source },
        }),
        (Err(error), Err(_)) => Err(LaunchError::System(error)),
    }
}

/// Runs in our child, and returns only in the grandchild that becomes the program.
fn before_exec(
    socket: &UnixStream,
    purpose: Purpose,
    gate: Option<&UnixStream>,
    filter: Option<&Filter>,
) -> io::Result<()> {
    keeper::fork_program(socket)?;
    if let Purpose::Debug { .. } = purpose {
        // Addresses then stay the same from run to run. Some containers forbid this, which does no harm.
        let _ =
            personality::get().and_then(|own| personality::set(own | Persona::ADDR_NO_RANDOMIZE));
    }
    gate.map_or(Ok(()), gate::wait)?;
    let listener = filter.map_or(Ok(None), Filter::install)?;
    sendmsg::<()>(
        socket.as_raw_fd(),
        &[IoSlice::new(&(-Pid::this().as_raw()).to_ne_bytes())],
        &[ControlMessage::ScmRights(listener.as_ref().map(AsRawFd::as_raw_fd).as_slice())],
        MsgFlags::empty(),
        None,
    )?;
    Ok(())
}

fn receive_handles(socket: &UnixStream) -> io::Result<(Pid, Option<Listener>)> {
    let mut pid = [0; 4];
    let mut data = [IoSliceMut::new(&mut pid)];
    let mut control = nix::cmsg_space!(RawFd);
    let flags = MsgFlags::MSG_CMSG_CLOEXEC | MsgFlags::MSG_DONTWAIT;
    let message = recvmsg::<()>(socket.as_raw_fd(), &mut data, Some(&mut control), flags)?;
    let listener = match message.cmsgs()?.next() {
        Some(ControlMessageOwned::ScmRights(files)) => files.first().copied(),
        _ => None,
    };
    // SAFETY: the kernel has just made this descriptor for us.
    let listener = listener.map(|file| unsafe { OwnedFd::from_raw_fd(file) }.into());
    // The id is negated, to tell it from the keeper's report of a child that never sent one.
    match i32::from_ne_bytes(pid) {
        negated @ ..0 => Ok((Pid::from_raw(-negated), listener)),
        _ => Err(io::ErrorKind::UnexpectedEof.into()),
    }
}
