//! What the driver tells a debugger or a runtime of.

/// A set of exceptions. The kernel's code for one is the number of its bit, counted from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Exceptions(u64);

bitflags::bitflags! {
    impl Exceptions: u64 {
        const QUEUE_WAVE_ABORT = 1 << 0;
        const QUEUE_WAVE_TRAP = 1 << 1;
        const QUEUE_WAVE_MATH_ERROR = 1 << 2;
        const QUEUE_WAVE_ILLEGAL_INSTRUCTION = 1 << 3;
        const QUEUE_WAVE_MEMORY_VIOLATION = 1 << 4;
        const QUEUE_WAVE_APERTURE_VIOLATION = 1 << 5;
        const QUEUE_PACKET_DISPATCH_DIM_INVALID = 1 << 15;
        const QUEUE_PACKET_DISPATCH_GROUP_SEGMENT_SIZE_INVALID = 1 << 16;
        const QUEUE_PACKET_DISPATCH_CODE_INVALID = 1 << 17;
        const QUEUE_PACKET_RESERVED = 1 << 18;
        const QUEUE_PACKET_UNSUPPORTED = 1 << 19;
        const QUEUE_PACKET_DISPATCH_WORK_GROUP_SIZE_INVALID = 1 << 20;
        const QUEUE_PACKET_DISPATCH_REGISTER_INVALID = 1 << 21;
        const QUEUE_PACKET_VENDOR_UNSUPPORTED = 1 << 22;
        const QUEUE_PREEMPTION_ERROR = 1 << 29;
        /// A queue cannot be suspended until the debugger has cleared this.
        const QUEUE_NEW = 1 << 30;
        const DEVICE_QUEUE_DELETE = 1 << 31;
        const DEVICE_MEMORY_VIOLATION = 1 << 32;
        const DEVICE_RAS_ERROR = 1 << 33;
        const DEVICE_FATAL_HALT = 1 << 34;
        const DEVICE_NEW = 1 << 35;
        /// The runtime has started or ended, and waits until the debugger sends this back.
        const PROCESS_RUNTIME = 1 << 47;
        const PROCESS_DEVICE_REMOVE = 1 << 48;
    }
}

impl Exceptions {
    /// Those that a wave raises, through the trap handler.
    pub const OF_WAVE: Self = Self::from_bits_truncate((1 << 6) - 1);
    pub const OF_PACKET: Self = Self::from_bits_truncate(0xff << 15);
    pub const OF_QUEUE: Self = Self::from_bits_truncate((1 << 31) - 1);
    pub const OF_DEVICE: Self = Self::from_bits_truncate(0x1f << 31);
    pub const OF_PROCESS: Self = Self::from_bits_truncate(3 << 47);

    /// Empty if no exception has that code.
    pub fn from_code(code: u32) -> Self {
        Self::from_bits_truncate(1u64.checked_shl(code.wrapping_sub(1)).unwrap_or(0))
    }

    /// The code of the first in the set.
    pub fn code(self) -> u32 {
        self.bits().trailing_zeros() + 1
    }
}
