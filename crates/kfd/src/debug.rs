//! The debug call, `DBG_TRAP`: one ioctl with an operation's number and that operation's arguments.

use bytemuck::{Pod, Zeroable};

use crate::Exceptions;

/// The first version of the driver that has it.
pub const FIRST_MINOR_VERSION: u32 = 13;

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Trap {
    /// The process to debug: the caller's own, or one that it traces.
    pub pid: u32,
    pub operation: u32,
    payload: [u64; 3],
}

impl Trap {
    pub fn new<T: Arguments>(pid: u32, arguments: T) -> Self {
        let mut trap = Self { pid, operation: T::OPERATION as u32, payload: [0; 3] };
        *trap.arguments() = arguments;
        trap
    }

    pub fn arguments<T: Arguments>(&mut self) -> &mut T {
        bytemuck::from_bytes_mut(&mut bytemuck::bytes_of_mut(&mut self.payload)[..size_of::<T>()])
    }
}

/// The arguments of one operation.
pub trait Arguments: Pod {
    const OPERATION: Operation;
}

macro_rules! operations {
    ($($number:literal $arguments:ident $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Operation { $($arguments = $number,)* }

        impl Operation {
            /// In the order of their numbers.
            pub const ALL: &[Operation] = &[$(Self::$arguments,)*];

            /// What follows `KFD_IOC_DBG_TRAP_` in the kernel's header.
            pub fn name(self) -> &'static str {
                match self { $(Self::$arguments => $name,)* }
            }
        }

        $(impl Arguments for $arguments {
            const OPERATION: Operation = Operation::$arguments;
        })*
    };
}

operations! {
    0 Enable "ENABLE",
    1 Disable "DISABLE",
    2 SendRuntimeEvent "SEND_RUNTIME_EVENT",
    3 SetExceptionsEnabled "SET_EXCEPTIONS_ENABLED",
    4 SetLaunchOverride "SET_WAVE_LAUNCH_OVERRIDE",
    5 SetLaunchMode "SET_WAVE_LAUNCH_MODE",
    6 SuspendQueues "SUSPEND_QUEUES",
    7 ResumeQueues "RESUME_QUEUES",
    8 SetAddressWatch "SET_NODE_ADDRESS_WATCH",
    9 ClearAddressWatch "CLEAR_NODE_ADDRESS_WATCH",
    10 SetFlags "SET_FLAGS",
    11 QueryEvent "QUERY_DEBUG_EVENT",
    12 QueryExceptionInfo "QUERY_EXCEPTION_INFO",
    13 GetQueueSnapshot "GET_QUEUE_SNAPSHOT",
    14 GetDeviceSnapshot "GET_DEVICE_SNAPSHOT",
}

impl Operation {
    /// Whether it fails with `EPERM` while the target's runtime is not enabled.
    pub fn needs_runtime(self) -> bool {
        (Self::SetLaunchOverride as u32..=Self::SetFlags as u32).contains(&(self as u32))
    }
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Enable {
    /// Those that the debugger wants to hear of.
    pub exceptions: Exceptions,
    /// Receives a [`RuntimeInfo`].
    pub runtime_info_address: u64,
    pub runtime_info_size: u32,
    /// A descriptor to which the driver writes a byte for each exception.
    pub notifier: u32,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Disable {}

/// Passes exceptions on to the runtime.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct SendRuntimeEvent {
    pub exceptions: Exceptions,
    pub gpu_id: u32,
    pub queue_id: u32,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct SetExceptionsEnabled {
    pub exceptions: Exceptions,
}

/// Makes new waves trap on more than their kernel's descriptor asks for.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct SetLaunchOverride {
    pub mode: u32,
    /// Coming out, those enabled before.
    pub enabled: Traps,
    /// Going in, those to change; coming out, those that the GPU supports.
    pub requested: Traps,
    pub pad: u32,
}

impl SetLaunchOverride {
    pub const OR: u32 = 0;
    pub const REPLACE: u32 = 1;
}

/// What a wave can be made to trap on. The low nine are in the order of `MODE.EXCP_EN`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Traps(u32);

bitflags::bitflags! {
    impl Traps: u32 {
        const FP_INVALID = 1 << 0;
        const FP_INPUT_DENORMAL = 1 << 1;
        const FP_DIVIDE_BY_ZERO = 1 << 2;
        const FP_OVERFLOW = 1 << 3;
        const FP_UNDERFLOW = 1 << 4;
        const FP_INEXACT = 1 << 5;
        const INT_DIVIDE_BY_ZERO = 1 << 6;
        const DBG_ADDRESS_WATCH = 1 << 7;
        const DBG_MEMORY_VIOLATION = 1 << 8;
        const TRAP_ON_WAVE_START = 1 << 30;
        const TRAP_ON_WAVE_END = 1 << 31;
    }
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct SetLaunchMode {
    pub mode: u32,
    pub pad: u32,
}

impl SetLaunchMode {
    pub const NORMAL: u32 = 0;
    /// New waves are halted before their first instruction.
    pub const HALT: u32 = 1;
    /// New waves trap after each instruction.
    pub const SINGLE_STEP: u32 = 3;
}

/// Set by the driver in the id of a queue that it could not suspend or resume.
pub const QUEUE_ERROR: u32 = 1 << 30;
/// The same for a queue that is unknown, new or being destroyed.
pub const QUEUE_INVALID: u32 = 1 << 31;

/// Writes the queues' waves to their save areas. The call returns how many it suspended.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct SuspendQueues {
    pub clear: Exceptions,
    /// An array of 32-bit ids.
    pub ids_address: u64,
    pub queues: u32,
    /// In units of 1,024 GPU cycles.
    pub grace_period: u32,
}

/// The call returns how many it resumed.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct ResumeQueues {
    pub ids_address: u64,
    pub queues: u32,
    pub pad: u32,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct SetAddressWatch {
    pub address: u64,
    pub mode: u32,
    /// Which of an address's low 32 bits must match. All higher ones must.
    pub mask: u32,
    pub gpu_id: u32,
    /// Coming out.
    pub id: u32,
}

impl SetAddressWatch {
    pub const READ: u32 = 0;
    /// Writes and atomics.
    pub const NONREAD: u32 = 1;
    pub const ATOMIC: u32 = 2;
    pub const ALL: u32 = 3;
    /// How many a GPU has.
    pub const COUNT: usize = 4;
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct ClearAddressWatch {
    pub gpu_id: u32,
    pub id: u32,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct SetFlags {
    /// Coming out, those set before.
    pub flags: u32,
    pub pad: u32,
}

impl SetFlags {
    /// A wave finishes each memory operation before it goes on, so that faults are precise.
    pub const SINGLE_MEMORY_OPERATION: u32 = 1;
    pub const SINGLE_ALU_OPERATION: u32 = 2;
}

/// Finds one queue, device or process with exceptions. Fails with `EAGAIN` when none has any.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct QueryEvent {
    /// Going in, those to clear; coming out, those that were raised.
    pub exceptions: Exceptions,
    pub gpu_id: u32,
    pub queue_id: u32,
}

/// Gives an [`event::MemoryException`](crate::event::MemoryException) for a device's memory
/// violation, and a [`RuntimeInfo`] for the runtime's event.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct QueryExceptionInfo {
    pub info_address: u64,
    pub info_size: u32,
    /// A queue's id or a GPU's.
    pub source_id: u32,
    pub exception_code: u32,
    pub clear: u32,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Snapshot {
    pub clear: Exceptions,
    pub entries_address: u64,
    /// The array's capacity going in; how many exist coming out.
    pub entries: u32,
    /// The array's stride going in; how much of each entry was written coming out.
    pub entry_size: u32,
}

/// Fills an array of [`QueueEntry`].
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(transparent)]
pub struct GetQueueSnapshot(pub Snapshot);

/// Fills an array of [`DeviceEntry`].
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(transparent)]
pub struct GetDeviceSnapshot(pub Snapshot);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct RuntimeInfo {
    /// The runtime's list of loaded code objects.
    pub r_debug: u64,
    pub state: u32,
    /// Whether waves have been given their dispatch and position since the runtime started.
    pub ttmp_setup: u32,
}

impl RuntimeInfo {
    pub const DISABLED: u32 = 0;
    pub const ENABLED: u32 = 1;
    pub const ENABLED_BUSY: u32 = 2;
    pub const ENABLED_ERROR: u32 = 3;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct QueueEntry {
    pub exceptions: Exceptions,
    pub ring_address: u64,
    pub write_pointer_address: u64,
    pub read_pointer_address: u64,
    pub save_area_address: u64,
    pub id: u32,
    pub gpu_id: u32,
    pub ring_size: u32,
    /// As in [`queue::Create`](crate::queue::Create).
    pub kind: u32,
    /// Of one XCC's part, without the debugger's memory.
    pub save_area_size: u32,
    pub reserved: u32,
}

/// The apertures' limits are inclusive, and the rest are as in the topology.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct DeviceEntry {
    pub exceptions: Exceptions,
    pub lds_base: u64,
    pub lds_limit: u64,
    pub scratch_base: u64,
    pub scratch_limit: u64,
    pub gpuvm_base: u64,
    pub gpuvm_limit: u64,
    pub gpu_id: u32,
    pub location_id: u32,
    pub vendor_id: u32,
    pub device_id: u32,
    pub revision_id: u32,
    pub subsystem_vendor_id: u32,
    pub subsystem_device_id: u32,
    pub fw_version: u32,
    pub gfx_target_version: u32,
    pub simd_count: u32,
    pub max_waves_per_simd: u32,
    pub array_count: u32,
    pub simd_arrays_per_engine: u32,
    pub num_xcc: u32,
    /// Bits of [`topology::capability`](crate::topology::capability).
    pub capability: u32,
    /// Fields of [`topology::debug_property`](crate::topology::debug_property).
    pub debug_prop: u32,
}
