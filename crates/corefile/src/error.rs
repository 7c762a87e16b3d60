//! What can be wrong with a core.

use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error(transparent)]
    System(#[from] io::Error),
    #[error("it is not a core file")]
    NotCore,
    #[error("it is the core of a process that did not run on x86-64")]
    OtherMachine,
    #[error("it was cut short before any thread or GPU")]
    Truncated,
    #[error("it holds no thread and no GPU")]
    Empty,
    #[error("its {0} is damaged")]
    Damaged(&'static str),
    #[error("the two cores are not the host's and the GPU's of one process")]
    NotAPair,
}

#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error(transparent)]
    System(#[from] io::Error),
    #[error("it is not a regular file")]
    NotRegular,
    #[error("it needs {needed} bytes, and `ulimit -f` allows {limit}")]
    OverLimit { needed: u64, limit: u64 },
    #[error("the program's GPU code takes more than 4 GiB")]
    NoteTooLarge,
    #[error("it would pass off the core that was cut short as whole")]
    FromTruncated,
}

/// Something that makes a core say less than it might.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Warning {
    #[error("{0:?} was cut short; the memory that it lacks cannot be read")]
    Truncated(PathBuf),
    #[error("the core is from a later release of Wavebreak, whose own note is left unread")]
    LaterRelease,
    #[error("{0:?} is missing")]
    Missing(PathBuf),
    #[error("{0:?} is not the build that was running, and is left unread")]
    OtherBuild(PathBuf),
    #[error("these have no build id in the core, so they may not be the builds that were running: {}", .0.join(", "))]
    Unverified(Vec<String>),
}
