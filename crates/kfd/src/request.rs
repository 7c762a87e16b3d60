//! The numbers of ioctls.

/// An ioctl's request word: direction, size of the arguments, type and number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request(pub u32);

impl Request {
    pub const KFD_TYPE: u8 = b'K';
    pub const DRM_TYPE: u8 = b'd';
    pub const TYPE_MASK: u32 = 0xff << 8;
    pub const DIRECTION_MASK: u32 = 3 << 30;

    /// For a command of `/dev/kfd` whose arguments the driver only writes.
    pub fn for_output(command: Command, size: usize) -> Self {
        Self(1 << 31 | (size as u32) << 16 | u32::from(Self::KFD_TYPE) << 8 | command as u32)
    }

    /// For one whose arguments it reads as well.
    pub fn for_input_and_output(command: Command, size: usize) -> Self {
        Self(Self::for_output(command, size).0 | 1 << 30)
    }

    pub fn number(self) -> u8 {
        self.0 as u8
    }

    pub fn kind(self) -> u8 {
        (self.0 >> 8) as u8
    }

    /// Structures grow between versions, so the caller's size may differ from ours.
    pub fn size(self) -> usize {
        (self.0 >> 16 & 0x3fff) as usize
    }

    /// Whether the driver reads the arguments.
    pub fn has_input(self) -> bool {
        self.0 & 1 << 30 != 0
    }

    /// Whether the driver writes them back.
    pub fn has_output(self) -> bool {
        self.0 & 1 << 31 != 0
    }
}

/// Defines `Command`, from the numbers of a device's ioctls and their names after a prefix.
macro_rules! commands {
    ($(#[$doc:meta])* $($number:literal $variant:ident $name:literal,)*) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Command { $($variant = $number,)* }

        impl Command {
            pub const ALL: &[Command] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub fn from_number(number: u8) -> Option<Command> {
                Self::ALL.iter().copied().find(|&command| command as u8 == number)
            }
        }
    };
}
pub(crate) use commands;

commands! {
    /// An ioctl of `/dev/kfd`, named as after `AMDKFD_IOC_`. From 0x80 on, only AMD's kernel has them.
    0x01 GetVersion "GET_VERSION",
    0x02 CreateQueue "CREATE_QUEUE",
    0x03 DestroyQueue "DESTROY_QUEUE",
    0x04 SetMemoryPolicy "SET_MEMORY_POLICY",
    0x05 GetClockCounters "GET_CLOCK_COUNTERS",
    0x06 GetOldApertures "GET_PROCESS_APERTURES",
    0x07 UpdateQueue "UPDATE_QUEUE",
    0x08 CreateEvent "CREATE_EVENT",
    0x09 DestroyEvent "DESTROY_EVENT",
    0x0a SetEvent "SET_EVENT",
    0x0b ResetEvent "RESET_EVENT",
    0x0c WaitEvents "WAIT_EVENTS",
    0x0d OldDebugRegister "DBG_REGISTER_DEPRECATED",
    0x0e OldDebugUnregister "DBG_UNREGISTER_DEPRECATED",
    0x0f OldDebugWatch "DBG_ADDRESS_WATCH_DEPRECATED",
    0x10 OldDebugWaveControl "DBG_WAVE_CONTROL_DEPRECATED",
    0x11 SetScratchBackingVa "SET_SCRATCH_BACKING_VA",
    0x12 GetTileConfig "GET_TILE_CONFIG",
    0x13 SetTrapHandler "SET_TRAP_HANDLER",
    0x14 GetProcessApertures "GET_PROCESS_APERTURES_NEW",
    0x15 AcquireVm "ACQUIRE_VM",
    0x16 AllocateMemory "ALLOC_MEMORY_OF_GPU",
    0x17 FreeMemory "FREE_MEMORY_OF_GPU",
    0x18 MapMemory "MAP_MEMORY_TO_GPU",
    0x19 UnmapMemory "UNMAP_MEMORY_FROM_GPU",
    0x1a SetCuMask "SET_CU_MASK",
    0x1b GetWaveState "GET_QUEUE_WAVE_STATE",
    0x1c DmaBufInfo "GET_DMABUF_INFO",
    0x1d ImportDmaBuf "IMPORT_DMABUF",
    0x1e AllocateQueueSync "ALLOC_QUEUE_GWS",
    0x1f ManagementEvents "SMI_EVENTS",
    0x20 Svm "SVM",
    0x21 SetXnackMode "SET_XNACK_MODE",
    0x22 Checkpoint "CRIU_OP",
    0x23 AvailableMemory "AVAILABLE_MEMORY",
    0x24 ExportDmaBuf "EXPORT_DMABUF",
    0x25 RuntimeEnable "RUNTIME_ENABLE",
    0x26 DebugTrap "DBG_TRAP",
    0x80 ImportByName "IPC_IMPORT_HANDLE",
    0x81 ExportByName "IPC_EXPORT_HANDLE",
    0x82 VendorDebugTrap "DBG_TRAP_OLD",
    0x83 CrossMemoryCopy "CROSS_MEMORY_COPY",
    0x84 StreamCounters "RLC_SPM",
    0x85 SamplePcs "PC_SAMPLE",
}
