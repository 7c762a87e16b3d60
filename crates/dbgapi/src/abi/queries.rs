//! What the `get_info` functions can be asked. Each comment gives the C type of the answer.

enumerations! { definitions:
    ArchitectureInfo {
        /// char *, which the client frees
        Name = 1,
        /// uint32_t
        ElfAmdgpuMachine = 2,
        /// uint64_t, in bytes
        LargestInstructionSize = 3,
        /// uint64_t, in bytes
        MinimumInstructionAlignment = 4,
        /// uint64_t, in bytes
        BreakpointInstructionSize = 5,
        /// void *, which the client frees
        BreakpointInstruction = 6,
        /// uint64_t: how far past a breakpoint its wave stops
        BreakpointInstructionPcAdjust = 7,
        /// amd_dbgapi_register_id_t
        PcRegister = 8,
    }

    ProcessInfo {
        /// amd_dbgapi_notifier_t
        Notifier = 1,
        /// size_t
        WatchpointCount = 2,
        /// amd_dbgapi_watchpoint_share_kind_t
        WatchpointShare = 3,
        /// amd_dbgapi_memory_precision_t
        PreciseMemorySupported = 4,
        /// amd_dbgapi_alu_exceptions_precision_t
        PreciseAluExceptionsSupported = 5,
        /// pid_t, for a live process
        OsId = 6,
        /// amd_dbgapi_core_state_data_t, for a frozen process. The client frees its data.
        CoreState = 7,
    }

    CodeObjectInfo {
        /// amd_dbgapi_process_id_t
        Process = 1,
        /// char *, which the client frees
        UriName = 2,
        /// ptrdiff_t: what was added to the addresses in the file
        LoadAddress = 3,
    }

    AgentInfo {
        /// amd_dbgapi_process_id_t
        Process = 1,
        /// char *, which the client frees
        Name = 2,
        /// amd_dbgapi_architecture_id_t, if the library knows it
        Architecture = 3,
        /// amd_dbgapi_agent_state_t
        State = 4,
        /// uint16_t
        PciDomain = 5,
        /// uint16_t: bus, device and function
        PciSlot = 6,
        /// uint32_t
        PciVendorId = 7,
        /// uint32_t
        PciDeviceId = 8,
        /// size_t
        ExecutionUnitCount = 9,
        /// size_t
        MaxWavesPerExecutionUnit = 10,
        /// uint64_t
        OsId = 11,
    }

    QueueInfo {
        /// amd_dbgapi_agent_id_t
        Agent = 1,
        /// amd_dbgapi_process_id_t
        Process = 2,
        /// amd_dbgapi_architecture_id_t
        Architecture = 3,
        /// amd_dbgapi_os_queue_type_t
        Type = 4,
        /// amd_dbgapi_queue_state_t
        State = 5,
        /// amd_dbgapi_exceptions_t
        ErrorReason = 6,
        /// uint64_t: of the ring
        Address = 7,
        /// uint64_t: of the ring, in bytes
        Size = 8,
        /// uint64_t
        OsId = 9,
    }

    DispatchInfo {
        /// amd_dbgapi_queue_id_t
        Queue = 1,
        /// amd_dbgapi_agent_id_t
        Agent = 2,
        /// amd_dbgapi_process_id_t
        Process = 3,
        /// amd_dbgapi_architecture_id_t
        Architecture = 4,
        /// uint64_t
        OsQueuePacketId = 5,
        /// amd_dbgapi_dispatch_barrier_t
        Barrier = 6,
        /// amd_dbgapi_dispatch_fence_scope_t
        AcquireFence = 7,
        /// amd_dbgapi_dispatch_fence_scope_t
        ReleaseFence = 8,
        /// uint32_t
        GridDimensions = 9,
        /// uint16_t[3], in work-items
        WorkgroupSizes = 10,
        /// uint32_t[3], in work-items
        GridSizes = 11,
        /// uint64_t, in bytes
        PrivateSegmentSize = 12,
        /// uint64_t, in bytes
        GroupSegmentSize = 13,
        /// uint64_t
        KernelArgumentSegmentAddress = 14,
        /// uint64_t
        KernelDescriptorAddress = 15,
        /// uint64_t
        KernelCodeEntryAddress = 16,
        /// uint64_t: of the signal, or 0
        KernelCompletionAddress = 17,
    }

    WorkgroupInfo {
        /// amd_dbgapi_dispatch_id_t, if known
        Dispatch = 1,
        /// amd_dbgapi_queue_id_t
        Queue = 2,
        /// amd_dbgapi_agent_id_t
        Agent = 3,
        /// amd_dbgapi_process_id_t
        Process = 4,
        /// amd_dbgapi_architecture_id_t
        Architecture = 5,
        /// uint32_t[3], if known
        WorkgroupCoord = 6,
    }

    WaveInfo {
        /// amd_dbgapi_wave_state_t
        State = 1,
        /// amd_dbgapi_wave_stop_reasons_t, for a stopped wave
        StopReason = 2,
        /// amd_dbgapi_watchpoint_list_t, for a stopped wave. The client frees its array.
        Watchpoints = 3,
        /// amd_dbgapi_workgroup_id_t
        Workgroup = 4,
        /// amd_dbgapi_dispatch_id_t, if known
        Dispatch = 5,
        /// amd_dbgapi_queue_id_t
        Queue = 6,
        /// amd_dbgapi_agent_id_t
        Agent = 7,
        /// amd_dbgapi_process_id_t
        Process = 8,
        /// amd_dbgapi_architecture_id_t
        Architecture = 9,
        /// uint64_t, for a stopped wave
        Pc = 10,
        /// uint64_t, for a stopped wave
        ExecMask = 11,
        /// uint32_t[3], if known
        WorkgroupCoord = 12,
        /// uint32_t, if known
        WaveNumberInWorkgroup = 13,
        /// size_t
        LaneCount = 14,
    }

    DisplacedSteppingInfo {
        /// amd_dbgapi_process_id_t
        Process = 1,
    }

    WatchpointInfo {
        /// amd_dbgapi_process_id_t
        Process = 1,
        /// uint64_t
        Address = 2,
        /// uint64_t, in bytes
        Size = 3,
    }

    RegisterClassInfo {
        /// amd_dbgapi_architecture_id_t
        Architecture = 1,
        /// char *, which the client frees
        Name = 2,
    }

    RegisterInfo {
        /// amd_dbgapi_architecture_id_t
        Architecture = 1,
        /// char *, which the client frees
        Name = 2,
        /// uint64_t, in bytes
        Size = 3,
        /// char *, which the client frees: a C type, or the fields of a flags32_t
        Type = 4,
        /// uint64_t, if it has a number
        Dwarf = 5,
        /// amd_dbgapi_register_properties_t
        Properties = 6,
    }

    AddressClassInfo {
        /// char *, which the client frees
        Name = 1,
        /// amd_dbgapi_address_space_id_t
        AddressSpace = 2,
        /// uint64_t
        Dwarf = 3,
    }

    AddressSpaceInfo {
        /// char *, which the client frees
        Name = 1,
        /// uint64_t, in bits
        AddressSize = 2,
        /// uint64_t
        NullAddress = 3,
        /// amd_dbgapi_address_space_access_t
        Access = 4,
        /// uint64_t
        Dwarf = 5,
    }

    EventInfo {
        /// amd_dbgapi_process_id_t
        Process = 1,
        /// amd_dbgapi_event_kind_t
        Kind = 2,
        /// amd_dbgapi_wave_id_t, for the events of waves
        Wave = 3,
        /// amd_dbgapi_breakpoint_id_t, for BREAKPOINT_RESUME
        Breakpoint = 4,
        /// amd_dbgapi_client_thread_id_t, for BREAKPOINT_RESUME
        ClientThread = 5,
        /// amd_dbgapi_runtime_state_t, for RUNTIME
        RuntimeState = 6,
        /// amd_dbgapi_queue_id_t, for QUEUE_ERROR
        Queue = 7,
    }

    BreakpointInfo {
        /// amd_dbgapi_process_id_t
        Process = 1,
    }

    ClientProcessInfo {
        /// pid_t, of a process that the calling thread traces. Not available for a core file.
        OsPid = 1,
        /// amd_dbgapi_core_state_data_t, for a core file. The library frees its data.
        CoreState = 2,
    }
}
