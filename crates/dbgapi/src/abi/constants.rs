//! States, kinds, modes and flags.

enumerations! { enumerations:
    /// Each comment gives the information that comes with the kind.
    InstructionKind {
        /// None
        Unknown = 0,
        /// None
        Sequential = 1,
        /// The target, a uint64_t
        DirectBranch = 2,
        /// The target, a uint64_t
        DirectBranchConditional = 3,
        /// The two registers that hold the target, low half first
        IndirectBranchRegisterPair = 4,
        /// The two registers that hold the target, low half first
        IndirectBranchConditionalRegisterPair = 5,
        /// amd_dbgapi_direct_call_register_pair_information_t
        DirectCallRegisterPair = 6,
        /// The two registers that hold the target, then the two that get the return address
        IndirectCallRegisterPairs = 7,
        /// None
        Terminate = 8,
        /// Its number, a uint64_t
        Trap = 9,
        /// None
        Halt = 10,
        /// None
        Barrier = 11,
        /// None
        Sleep = 12,
        /// None
        Special = 13,
    }

    EventKind {
        /// No event is pending.
        None = 0,
        /// The wave can be resumed once this is processed.
        WaveStop = 1,
        /// A wave that was stepping, or was asked to stop, has ended.
        WaveCommandTerminated = 2,
        /// The loading thread waits until this is processed.
        CodeObjectListUpdated = 3,
        /// The thread that was left at a breakpoint may go on.
        BreakpointResume = 4,
        /// The runtime has started or ended, and waits until this is processed.
        Runtime = 5,
        /// Never reported, as with AMD's library.
        QueueError = 6,
    }

    Endianness "Endian" { Big = 0, Little = 1 }

    RegisterExists "Register" { Absent = 0, Present = 1 }

    /// What an address needs besides its address space.
    SegmentAddressDependency "SegmentAddressDependence" {
        None = 0,
        Lane = 1,
        Wave = 2,
        Workgroup = 3,
        Agent = 4,
        Process = 5,
    }

    Changed { No = 0, Yes = 1 }

    OsQueueType { Unknown = 0, HsaAql = 1, AmdPm4 = 257, AmdSdma = 513, AmdSdmaXgmi = 514 }

    /// Without forward progress, queues may stay suspended between calls, which is faster.
    Progress { Normal = 0, NoForward = 1 }

    WaveCreation { Normal = 0, Stop = 1 }

    AgentState { Supported = 1, NotSupported = 2 }

    QueueState { Valid = 1, Error = 2 }

    DispatchBarrier { None = 0, Present = 1 }

    DispatchFenceScope { None = 0, Agent = 1, System = 2 }

    WaveState { Run = 1, SingleStep = 2, Stop = 3 }

    ResumeMode { Normal = 0, SingleStep = 1 }

    /// Whether other processes use up the same watchpoints.
    WatchpointShareKind { Unsupported = 0, Unshared = 1, Shared = 2 }

    WatchpointKind { Load = 1, StoreAndRmw = 2, Rmw = 3, All = 4 }

    RegisterClassState { NotMember = 0, Member = 1 }

    AddressSpaceAccess { All = 1, ProgramConstant = 2, DispatchConstant = 3 }

    AddressClassState { NotMember = 0, Member = 1 }

    /// Whether a wave stops right at the access that faults or is watched.
    MemoryPrecision { None = 0, Precise = 1 }

    /// Whether a wave stops right after the instruction that raises an exception.
    AluExceptionsPrecision { None = 0, Precise = 1 }

    RuntimeState { LoadedSuccess = 1, Unloaded = 2, LoadedErrorRestriction = 3 }

    LogLevel { None = 0, FatalError = 1, Warning = 2, Info = 3, Trace = 4, Verbose = 5 }

    BreakpointAction { Resume = 1, Halt = 2 }
}

flag_sets! { flag_sets:
    /// None is defined.
    InstructionProperties "InstructionProperty" {}

    /// What can put a queue in error.
    Exceptions "Exception" {
        WAVE_ABORT = 0,
        WAVE_TRAP = 1,
        WAVE_MATH_ERROR = 2,
        WAVE_ILLEGAL_INSTRUCTION = 3,
        WAVE_MEMORY_VIOLATION = 4,
        WAVE_ADDRESS_ERROR = 5,
        WAVE_APERTURE_VIOLATION = 5,
        PACKET_DISPATCH_DIM_INVALID = 16,
        PACKET_DISPATCH_GROUP_SEGMENT_SIZE_INVALID = 17,
        PACKET_DISPATCH_CODE_INVALID = 18,
        PACKET_UNSUPPORTED = 20,
        PACKET_DISPATCH_WORKGROUP_SIZE_INVALID = 21,
        PACKET_DISPATCH_REGISTER_COUNT_TOO_LARGE = 22,
        PACKET_VENDOR_UNSUPPORTED = 23,
        QUEUE_PREEMPTION_ERROR = 31,
    }

    /// None means that the wave was asked to stop.
    WaveStopReasons "WaveStopReason" {
        BREAKPOINT = 0,
        WATCHPOINT = 1,
        SINGLE_STEP = 2,
        FP_INPUT_DENORMAL = 3,
        FP_DIVIDE_BY_0 = 4,
        FP_OVERFLOW = 5,
        FP_UNDERFLOW = 6,
        FP_INEXACT = 7,
        FP_INVALID_OPERATION = 8,
        INT_DIVIDE_BY_0 = 9,
        DEBUG_TRAP = 10,
        ASSERT_TRAP = 11,
        TRAP = 12,
        MEMORY_VIOLATION = 13,
        ADDRESS_ERROR = 14,
        APERTURE_VIOLATION = 14,
        ILLEGAL_INSTRUCTION = 15,
        ECC_ERROR = 16,
        FATAL_HALT = 17,
    }

    /// Writing a register that invalidates may change any volatile one.
    RegisterProperties "RegisterProperty" {
        READONLY_BITS = 0,
        VOLATILE = 1,
        INVALIDATE_VOLATILE = 2,
    }
}
