//! Status codes. Their comments are also their texts.

use wavebreak_hardware::Error;

use super::LogLevel;
use crate::client::log;

enumerations! { definitions:
    /// What a call returns. After an error, its results are left as they were.
    Status {
        /// success
        Success = 0,
        /// the operation failed
        Error = -1,
        /// the library met a fault of its own, and is no longer initialized
        Fatal = -2,
        /// not implemented
        ErrorNotImplemented = -3,
        /// that information is not available
        ErrorNotAvailable = -4,
        /// not supported
        ErrorNotSupported = -5,
        /// an argument is invalid
        ErrorInvalidArgument = -6,
        /// the arguments do not go together
        ErrorInvalidArgumentCompatibility = -7,
        /// the library is already initialized
        ErrorAlreadyInitialized = -8,
        /// the library is not initialized
        ErrorNotInitialized = -9,
        /// the driver, the runtime or another debugger prevents debugging
        ErrorRestriction = -10,
        /// the process is already attached
        ErrorAlreadyAttached = -11,
        /// no such architecture
        ErrorInvalidArchitectureId = -12,
        /// not a legal instruction
        ErrorIllegalInstruction = -13,
        /// no such code object
        ErrorInvalidCodeObjectId = -14,
        /// no architecture has that ELF machine number
        ErrorInvalidElfAmdgpuMachine = -15,
        /// no such process
        ErrorInvalidProcessId = -16,
        /// the process has exited
        ErrorProcessExited = -17,
        /// no such agent
        ErrorInvalidAgentId = -18,
        /// no such queue
        ErrorInvalidQueueId = -19,
        /// no such dispatch
        ErrorInvalidDispatchId = -20,
        /// no such wave
        ErrorInvalidWaveId = -21,
        /// the wave is not stopped
        ErrorWaveNotStopped = -22,
        /// the wave is already stopped
        ErrorWaveStopped = -23,
        /// the wave has already been asked to stop
        ErrorWaveOutstandingStop = -24,
        /// the wave's stop event has not been processed
        ErrorWaveNotResumable = -25,
        /// no such displaced step
        ErrorInvalidDisplacedSteppingId = -26,
        /// no displaced stepping buffer is free
        ErrorDisplacedSteppingBufferNotAvailable = -27,
        /// the wave is in a displaced step
        ErrorDisplacedSteppingActive = -28,
        /// a wave in a displaced step can only be stepped
        ErrorResumeDisplacedStepping = -29,
        /// no such watchpoint
        ErrorInvalidWatchpointId = -30,
        /// no watchpoint is free
        ErrorNoWatchpointAvailable = -31,
        /// no such register class
        ErrorInvalidRegisterClassId = -32,
        /// no such register
        ErrorInvalidRegisterId = -33,
        /// no such lane
        ErrorInvalidLaneId = -34,
        /// no such address class
        ErrorInvalidAddressClassId = -35,
        /// no such address space
        ErrorInvalidAddressSpaceId = -36,
        /// the memory cannot be accessed
        ErrorMemoryAccess = -37,
        /// the address has no equivalent in that address space
        ErrorInvalidAddressSpaceConversion = -38,
        /// no such event
        ErrorInvalidEventId = -39,
        /// no such breakpoint
        ErrorInvalidBreakpointId = -40,
        /// a callback failed
        ErrorClientCallback = -41,
        /// no such client process
        ErrorInvalidClientProcessId = -42,
        /// no symbol is at that address
        ErrorSymbolNotFound = -43,
        /// the wave does not have that register
        ErrorRegisterNotAvailable = -44,
        /// no such work-group
        ErrorInvalidWorkgroupId = -45,
        /// the process is not in the state that this needs
        ErrorIncompatibleProcessState = -46,
        /// the process is frozen
        ErrorProcessFrozen = -47,
        /// the process is already frozen
        ErrorProcessAlreadyFrozen = -48,
        /// the process is not frozen
        ErrorProcessNotFrozen = -49,
    }
}

impl From<Error> for Status {
    /// A cause that no status can tell is logged.
    fn from(error: Error) -> Self {
        let logged = |status| {
            log(LogLevel::Warning, format_args!("{error}"));
            status
        };
        match error {
            Error::NoDriver(_) | Error::DriverVersion(_) | Error::AlreadyDebugged => {
                logged(Self::ErrorRestriction)
            }
            // A call that is overtaken by the exit acts as if it came after, when no wave is left.
            Error::Exited => Self::ErrorInvalidWaveId,
            Error::NotLive => Self::ErrorProcessFrozen,
            Error::Memory(_) => Self::ErrorMemoryAccess,
            Error::UnknownQueue => Self::ErrorInvalidQueueId,
            Error::UnknownWave => Self::ErrorInvalidWaveId,
            Error::UnknownWatchpoint => Self::ErrorInvalidWatchpointId,
            Error::UnknownRegister => Self::ErrorRegisterNotAvailable,
            Error::UnknownLane => Self::ErrorInvalidLaneId,
            Error::WaveStopped => Self::ErrorWaveStopped,
            Error::StopOutstanding => Self::ErrorWaveOutstandingStop,
            Error::WaveNotStopped => Self::ErrorWaveNotStopped,
            Error::DisplacedStepActive => Self::ErrorDisplacedSteppingActive,
            Error::NoDisplacedStep => Self::ErrorInvalidArgumentCompatibility,
            Error::NoInstructionBuffer => Self::ErrorDisplacedSteppingBufferNotAvailable,
            Error::IllegalInstruction => Self::ErrorIllegalInstruction,
            Error::NoConversion => Self::ErrorInvalidAddressSpaceConversion,
            Error::NoWatchpointLeft => Self::ErrorNoWatchpointAvailable,
            Error::Unsupported => Self::ErrorNotSupported,
            _ => logged(Self::Error),
        }
    }
}

impl Status {
    /// Gives this status as an error unless the condition holds.
    pub fn unless(self, condition: bool) -> crate::Result {
        if condition { Ok(()) } else { Err(self) }
    }
}
