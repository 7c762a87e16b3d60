//! Why a request was refused, or failed.

use std::io;

use nix::errno::Errno;
use wavebreak_kfd::DEVICE_PATH;
use wavebreak_kfd::debug::{FIRST_MINOR_VERSION, Operation};
use wavebreak_kfd::save_area::Corrupt;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{DEVICE_PATH} cannot be used: {0}")]
    NoDriver(#[source] io::Error),
    #[error(
        "the GPU driver has version {}.{}, and debugging needs 1.{FIRST_MINOR_VERSION}",
        .0[0], .0[1]
    )]
    DriverVersion([u32; 2]),
    #[error("another debugger has the process's GPUs")]
    AlreadyDebugged,
    #[error("the GPU driver refused {}: {}", .0.name(), .1.desc())]
    Driver(Operation, Errno),
    #[error("the process has exited")]
    Exited,
    #[error("the process is only a record, and cannot run")]
    NotLive,
    #[error("the GPU driver could not suspend or resume queue {0}")]
    StuckQueue(u32),
    #[error("cannot read the waves of queue {queue}: {cause}")]
    DamagedSaveArea { queue: u32, cause: Corrupt },
    #[error("cannot access memory at address {0:#x}")]
    Memory(u64),
    #[error("there is no such queue")]
    UnknownQueue,
    #[error("there is no such wave")]
    UnknownWave,
    #[error("there is no such watchpoint")]
    UnknownWatchpoint,
    #[error("the wave has no such register, or not that much of it")]
    UnknownRegister,
    #[error("the wave has no such lane")]
    UnknownLane,
    #[error("the wave's queue is running")]
    QueueRunning,
    #[error("the wave has stopped already")]
    WaveStopped,
    #[error("the wave has been asked to stop already")]
    StopOutstanding,
    #[error("the wave has not stopped")]
    WaveNotStopped,
    #[error("the wave is in the middle of a displaced step")]
    DisplacedStepActive,
    #[error("the wave is not in a displaced step")]
    NoDisplacedStep,
    #[error("the queue has no room left for a debugger's instructions")]
    NoInstructionBuffer,
    #[error("the instruction can be neither simulated nor run at another address")]
    IllegalInstruction,
    #[error("the address has no counterpart in that address space")]
    NoConversion,
    #[error("the GPU's address watch registers are all in use")]
    NoWatchpointLeft,
    #[error("the GPU or its queue does not support that")]
    Unsupported,
    #[error("cannot make a pipe: {0}")]
    Pipe(#[source] Errno),
}
