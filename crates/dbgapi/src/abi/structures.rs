//! Handles and structures.

use std::ffi::{c_char, c_void};

use super::{ClientProcessInfo, Endianness, LogLevel, Raw, Status};

handles! { handles:
    AddressClassId, AddressSpaceId, AgentId, ArchitectureId, BreakpointId, CodeObjectId, DispatchId,
    DisplacedSteppingId, EventId, ProcessId, QueueId, RegisterClassId, RegisterId, WatchpointId,
    WaveId, WorkgroupId,
}

client_pointers! { client_pointers:
    ClientProcessId "client_process", ClientThreadId "client_thread", SymbolizerId "symbolizer_id",
}

/// The same for every architecture.
pub const GLOBAL_SPACE: AddressSpaceId = AddressSpaceId(1);
pub const NO_LANE: u32 = u32::MAX;

pub type Symbolizer = unsafe extern "C" fn(SymbolizerId, u64, *mut *mut c_char) -> Raw<Status>;

structures! { definitions:
    /// The contents of a core file's AMDGPU note.
    CoreStateData { endianness: Raw<Endianness>, size: usize, data: *const c_void }

    WatchpointList { count: usize, watchpoint_ids: *mut WatchpointId }

    /// What comes with a DIRECT_CALL_REGISTER_PAIR.
    DirectCallRegisterPairInformation {
        target_address: u64,
        saved_return_address_register: [RegisterId; 2],
    }

    /// What the client does for the library. None may be null, and none may call the library.
    Callbacks {
        /// As malloc. Every array and string that the library returns comes from here.
        allocate_memory: unsafe extern "C" fn(usize) -> *mut c_void,
        /// As free.
        deallocate_memory: unsafe extern "C" fn(*mut c_void),
        /// Takes the size of the answer, and where it goes.
        client_process_get_info:
            unsafe extern "C" fn(ClientProcessId, ClientProcessInfo, usize, *mut c_void) -> Raw<Status>,
        /// At an address in host code. Hits go to amd_dbgapi_report_breakpoint_hit.
        insert_breakpoint: unsafe extern "C" fn(ClientProcessId, u64, BreakpointId) -> Raw<Status>,
        remove_breakpoint: unsafe extern "C" fn(ClientProcessId, BreakpointId) -> Raw<Status>,
        /// Takes an address, a size to update, and a buffer to read into or else one to write.
        xfer_global_memory:
            unsafe extern "C" fn(ClientProcessId, u64, *mut u64, *mut c_void, *const c_void) -> Raw<Status>,
        log_message: unsafe extern "C" fn(LogLevel, *const c_char),
    }
}
