//! What can keep a program from starting, and what can go wrong while it runs.

use std::io;
use std::path::PathBuf;

use wavebreak_gpu::queue::QueueError;
use wavebreak_isa::Target;

#[derive(Debug, thiserror::Error)]
pub enum LaunchError {
    #[error("{0:?}: no such program")]
    NotFound(PathBuf),
    #[error("{0:?} cannot be run: its interpreter does not exist")]
    InterpreterNotFound(PathBuf),
    #[error("{path:?} cannot be run")]
    NotExecutable { path: PathBuf, source: io::Error },
    #[error("{path:?} is damaged")]
    Damaged { path: PathBuf, source: wavebreak_object::Error },
    #[error(
        "{path:?} holds GPU code only for {}, and the software GPU can be {}, with xnack off and sramecc on; \
         build it with --offload-arch={}",
        built_for.join(", ").escape_debug(),
        Target::ALL.map(Target::name).join(", "),
        crate::launch::DEFAULT_TARGET
    )]
    OtherGpus { path: PathBuf, built_for: Vec<String> },
    #[error(
        "{path:?} holds no GPU code for {requested}, only for {}",
        built_for.join(", ").escape_debug()
    )]
    NotBuiltFor { path: PathBuf, requested: Target, built_for: Vec<String> },
    #[error(
        "the program's opens or GPU ioctls are already answered by another supervisor, such as an \
         outer wavebreak or a container's, and Linux would not let them reach this one"
    )]
    AlreadySupervised,
    #[error("a seccomp filter cannot be installed, which needs Linux 4.18")]
    Seccomp(#[source] io::Error),
    #[error(
        "cannot trace the program ({0}); another debugger or the system's policy may forbid ptrace"
    )]
    Untraceable(io::Error),
    #[error(transparent)]
    FileSize(#[from] FileSizeLimit),
    #[error("cannot start the program")]
    System(#[from] io::Error),
}

impl LaunchError {
    /// The status that a shell gives for this error, if it is one that a shell can meet.
    pub fn shell_status(&self) -> Option<u8> {
        match self {
            Self::NotFound(_) | Self::InterpreterNotFound(_) => Some(127),
            Self::NotExecutable { .. } => Some(126),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error(
    "GPU memory is kept in an in-memory file, which needs {needed} bytes, but the file size limit \
     is {limit}; raise it with `ulimit -f`"
)]
pub struct FileSizeLimit {
    pub needed: u64,
    pub limit: u64,
}

/// Something that the program did, or met, which its user should hear of. The program has had the
/// error that the kernel's driver would give it.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Problem {
    /// Never [`QueueError::Wave`]: the GPU's observer hears of those.
    #[error("queue {queue} of process {pid} stopped: {error}")]
    Queue { pid: i32, queue: u32, error: QueueError },
    #[error("process {pid} sent a bad {name} ioctl: {reason}")]
    BadIoctl { pid: i32, name: &'static str, reason: &'static str },
    #[error(
        "process {pid} sent the {name} ioctl {request:#x}, which the virtual driver does not support"
    )]
    UnsupportedIoctl { pid: i32, name: &'static str, request: u32 },
    #[error("the program is reading {path:?}, but {cause}")]
    DamagedCode { path: PathBuf, cause: String },
    #[error("an allocation failed: {0}")]
    FileSize(FileSizeLimit),
    #[error("the virtual driver failed to {action}: {cause}")]
    System { action: &'static str, cause: String },
}
