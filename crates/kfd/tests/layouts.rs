//! Our structures and numbers against Linux's own headers, as judged by a C compiler.

use std::mem::offset_of;

use anyhow::Result;
use wavebreak_kfd::topology::{capability, debug_property, heap};
use wavebreak_kfd::{Command, Exceptions, debug, drm, event, memory, process, queue, sharing};
use wavebreak_testbed::{Run, Stack};

/// Pairs of a C expression and the value that we believe it has.
type Claims = Vec<(String, u64)>;

fn field_size<T, F>(_: fn(&T) -> &F) -> u64 {
    size_of::<F>() as u64
}

macro_rules! layouts {
    ($($ours:ty = $theirs:ident { $($field:ident: $c_field:ident),* })*) => {{
        let mut claims = Claims::new();
        $(
            let name = stringify!($theirs);
            // The kernel's structures grow at their ends.
            claims.push((format!("sizeof(struct {name}) >= {}", size_of::<$ours>()), 1));
            $(
                let field = stringify!($c_field);
                let offset = offset_of!($ours, $field) as u64;
                claims.push((format!("__builtin_offsetof(struct {name}, {field})"), offset));
                let size = field_size(|value: &$ours| &value.$field);
                claims.push((format!("sizeof(((struct {name} *)0)->{field})"), size));
            )*
        )*
        claims
    }};
}

macro_rules! constants {
    ($($ours:expr => $theirs:expr,)*) => { vec![$((stringify!($theirs).to_owned(), $ours as u64)),*] };
}

fn structures() -> Claims {
    layouts! {
        process::Version = kfd_ioctl_get_version_args { major: major_version, minor: minor_version }
        process::ClockCounters = kfd_ioctl_get_clock_counters_args { gpu: gpu_clock_counter,
            cpu: cpu_clock_counter, system: system_clock_counter, system_frequency: system_clock_freq }
        process::GetApertures = kfd_ioctl_get_process_apertures_new_args {
            apertures_address: kfd_process_device_apertures_ptr, nodes: num_of_nodes }
        process::Apertures = kfd_process_device_apertures { lds_base: lds_base, lds_limit: lds_limit,
            scratch_base: scratch_base, scratch_limit: scratch_limit, gpuvm_base: gpuvm_base,
            gpuvm_limit: gpuvm_limit, gpu_id: gpu_id }
        process::TileConfig = kfd_ioctl_get_tile_config_args { tile_configs: num_tile_configs,
            macro_tile_configs: num_macro_tile_configs, ranks: num_ranks }
        process::XnackMode = kfd_ioctl_set_xnack_mode_args { enabled: xnack_enabled }
        process::RuntimeEnable = kfd_ioctl_runtime_enable_args { r_debug: r_debug, mode: mode_mask,
            capabilities: capabilities_mask }
        process::SetTrapHandler = kfd_ioctl_set_trap_handler_args { code_address: tba_addr,
            data_address: tma_addr, gpu_id: gpu_id }
        memory::Allocate = kfd_ioctl_alloc_memory_of_gpu_args { address: va_addr, size: size,
            handle: handle, mmap_offset: mmap_offset, gpu_id: gpu_id, flags: flags }
        memory::Free = kfd_ioctl_free_memory_of_gpu_args { handle: handle }
        memory::Map = kfd_ioctl_map_memory_to_gpu_args { handle: handle,
            gpu_ids_address: device_ids_array_ptr, gpus: n_devices, successes: n_success }
        memory::Available = kfd_ioctl_get_available_memory_args { bytes: available, gpu_id: gpu_id }
        event::Create = kfd_ioctl_create_event_args { page_offset: event_page_offset,
            trigger_data: event_trigger_data, kind: event_type, auto_reset: auto_reset, id: event_id,
            slot: event_slot_index }
        event::Id = kfd_ioctl_set_event_args { id: event_id }
        event::Wait = kfd_ioctl_wait_events_args { entries_address: events_ptr, entries: num_events,
            wait_for_all: wait_for_all, timeout: timeout, result: wait_result }
        event::WaitEntry = kfd_event_data { data: memory_exception_data, id: event_id }
        event::MemoryException = kfd_hsa_memory_exception_data { address: va, gpu_id: gpu_id }
        queue::Create = kfd_ioctl_create_queue_args { ring_address: ring_base_address,
            read_pointer_address: read_pointer_address, doorbell_offset: doorbell_offset,
            ring_size: ring_size, gpu_id: gpu_id, kind: queue_type, id: queue_id,
            save_area_address: ctx_save_restore_address, control_stack_size: ctl_stack_size }
        queue::Destroy = kfd_ioctl_destroy_queue_args { id: queue_id }
        queue::Update = kfd_ioctl_update_queue_args { ring_address: ring_base_address, id: queue_id,
            ring_size: ring_size, percentage: queue_percentage }
        queue::SaveAreaHeader = kfd_context_save_area_header {
            debug_offset: debug_offset, debug_size: debug_size,
            error_payload_address: err_payload_addr, error_event_id: err_event_id }
        debug::Trap = kfd_ioctl_dbg_trap_args { pid: pid, operation: op }
        debug::Enable = kfd_ioctl_dbg_trap_enable_args { exceptions: exception_mask,
            runtime_info_address: rinfo_ptr, runtime_info_size: rinfo_size, notifier: dbg_fd }
        debug::SendRuntimeEvent = kfd_ioctl_dbg_trap_send_runtime_event_args {
            exceptions: exception_mask, gpu_id: gpu_id, queue_id: queue_id }
        debug::SetExceptionsEnabled = kfd_ioctl_dbg_trap_set_exceptions_enabled_args {
            exceptions: exception_mask }
        debug::SetLaunchOverride = kfd_ioctl_dbg_trap_set_wave_launch_override_args {
            mode: override_mode, enabled: enable_mask, requested: support_request_mask }
        debug::SetLaunchMode = kfd_ioctl_dbg_trap_set_wave_launch_mode_args { mode: launch_mode }
        debug::SuspendQueues = kfd_ioctl_dbg_trap_suspend_queues_args { clear: exception_mask,
            ids_address: queue_array_ptr, queues: num_queues, grace_period: grace_period }
        debug::ResumeQueues = kfd_ioctl_dbg_trap_resume_queues_args { ids_address: queue_array_ptr,
            queues: num_queues }
        debug::SetAddressWatch = kfd_ioctl_dbg_trap_set_node_address_watch_args { address: address,
            mode: mode, mask: mask, gpu_id: gpu_id, id: id }
        debug::ClearAddressWatch = kfd_ioctl_dbg_trap_clear_node_address_watch_args {
            gpu_id: gpu_id, id: id }
        debug::SetFlags = kfd_ioctl_dbg_trap_set_flags_args { flags: flags }
        debug::QueryEvent = kfd_ioctl_dbg_trap_query_debug_event_args { exceptions: exception_mask,
            gpu_id: gpu_id, queue_id: queue_id }
        debug::QueryExceptionInfo = kfd_ioctl_dbg_trap_query_exception_info_args {
            info_address: info_ptr, info_size: info_size, source_id: source_id,
            exception_code: exception_code, clear: clear_exception }
        debug::Snapshot = kfd_ioctl_dbg_trap_queue_snapshot_args { clear: exception_mask,
            entries_address: snapshot_buf_ptr, entries: num_queues, entry_size: entry_size }
        debug::Snapshot = kfd_ioctl_dbg_trap_device_snapshot_args { clear: exception_mask,
            entries_address: snapshot_buf_ptr, entries: num_devices, entry_size: entry_size }
        debug::RuntimeInfo = kfd_runtime_info { r_debug: r_debug, state: runtime_state,
            ttmp_setup: ttmp_setup }
        debug::QueueEntry = kfd_queue_snapshot_entry { exceptions: exception_status,
            ring_address: ring_base_address, write_pointer_address: write_pointer_address,
            read_pointer_address: read_pointer_address, save_area_address: ctx_save_restore_address,
            id: queue_id, gpu_id: gpu_id, ring_size: ring_size, kind: queue_type,
            save_area_size: ctx_save_restore_area_size, reserved: reserved }
        debug::DeviceEntry = kfd_dbg_device_info_entry { exceptions: exception_status,
            lds_base: lds_base, lds_limit: lds_limit, scratch_base: scratch_base,
            scratch_limit: scratch_limit, gpuvm_base: gpuvm_base, gpuvm_limit: gpuvm_limit,
            gpu_id: gpu_id, location_id: location_id, vendor_id: vendor_id, device_id: device_id,
            revision_id: revision_id, subsystem_vendor_id: subsystem_vendor_id,
            subsystem_device_id: subsystem_device_id, fw_version: fw_version,
            gfx_target_version: gfx_target_version, simd_count: simd_count,
            max_waves_per_simd: max_waves_per_simd, array_count: array_count,
            simd_arrays_per_engine: simd_arrays_per_engine, num_xcc: num_xcc,
            capability: capability, debug_prop: debug_prop }
        sharing::ExportDmaBuf = kfd_ioctl_export_dmabuf_args { flags: flags, descriptor: dmabuf_fd }
        sharing::DmaBufInfo = kfd_ioctl_get_dmabuf_info_args { size: size, gpu_id: gpu_id,
            metadata_address: metadata_ptr, metadata_size: metadata_size, descriptor: dmabuf_fd }
        sharing::ImportDmaBuf = kfd_ioctl_import_dmabuf_args { address: va_addr, handle: handle,
            gpu_id: gpu_id, descriptor: dmabuf_fd }
        drm::Import = drm_prime_handle { handle: handle, descriptor: fd }
        drm::Engine = drm_amdgpu_info_hw_ip { minor: hw_ip_version_minor, rings: available_rings }
        drm::Close = drm_gem_close { handle: handle }
        drm::MapForGpu = drm_amdgpu_gem_va { operation: operation, flags: flags,
            address: va_address, offset: offset_in_bo, size: map_size }
        drm::AccessMetadata = drm_amdgpu_gem_metadata { operation: op, metadata: data }
        drm::ObjectQuery = drm_amdgpu_gem_op { operation: op, answer_address: value }
        drm::Creation = drm_amdgpu_gem_create_in { size: bo_size, domains: domains }
        drm::Version = drm_version { major: version_major, patch: version_patchlevel }
        drm::Client = drm_client { authenticated: auth, ioctls: iocs }
        drm::Info = drm_amdgpu_info { answer_address: return_pointer, answer_size: return_size,
            query: query }
        drm::DeviceInfo = drm_amdgpu_info_device { device_id: device_id, family: family,
            counter_kilohertz: gpu_counter_freq, max_engine_kilohertz: max_engine_clock,
            active_compute_units: cu_active_number, compute_unit_bitmap: cu_bitmap,
            first_address: virtual_address_offset, fragment_size: pte_fragment_size }
    }
}

fn numbers() -> Claims {
    let mut claims = constants! {
        memory::Allocate::VRAM => KFD_IOC_ALLOC_MEM_FLAGS_VRAM,
        memory::Allocate::GTT => KFD_IOC_ALLOC_MEM_FLAGS_GTT,
        memory::Allocate::USER_POINTER => KFD_IOC_ALLOC_MEM_FLAGS_USERPTR,
        memory::Allocate::DOORBELL => KFD_IOC_ALLOC_MEM_FLAGS_DOORBELL,
        memory::Allocate::MMIO => KFD_IOC_ALLOC_MEM_FLAGS_MMIO_REMAP,
        memory::Allocate::EXECUTABLE => KFD_IOC_ALLOC_MEM_FLAGS_EXECUTABLE,
        memory::Allocate::WRITABLE => KFD_IOC_ALLOC_MEM_FLAGS_WRITABLE,
        event::SIGNAL_LIMIT => KFD_SIGNAL_EVENT_LIMIT,
        event::Create::SIGNAL => KFD_IOC_EVENT_SIGNAL,
        event::Create::DEBUG => KFD_IOC_EVENT_DEBUG_EVENT,
        event::Create::MEMORY => KFD_IOC_EVENT_MEMORY,
        event::Wait::COMPLETE => KFD_IOC_WAIT_RESULT_COMPLETE,
        event::Wait::TIMED_OUT => KFD_IOC_WAIT_RESULT_TIMEOUT,
        event::Wait::FAILED => KFD_IOC_WAIT_RESULT_FAIL,
        queue::Create::SDMA => KFD_IOC_QUEUE_TYPE_SDMA,
        queue::Create::AQL => KFD_IOC_QUEUE_TYPE_COMPUTE_AQL,
        process::RuntimeEnable::MODE_ENABLE => KFD_RUNTIME_ENABLE_MODE_ENABLE_MASK,
        capability::SRAM_ECC => HSA_CAP_SRAM_EDCSUPPORTED,
        capability::DEBUG_FIRMWARE => HSA_CAP_TRAP_DEBUG_FIRMWARE_SUPPORTED,
        heap::SYSTEM => HSA_MEM_HEAP_TYPE_SYSTEM,
        heap::PUBLIC_VRAM => HSA_MEM_HEAP_TYPE_FB_PUBLIC,
        heap::PRIVATE_VRAM => HSA_MEM_HEAP_TYPE_FB_PRIVATE,
        drm::MapForGpu::MAP => AMDGPU_VA_OP_MAP,
        drm::MapForGpu::UNMAP => AMDGPU_VA_OP_UNMAP,
        drm::MapForGpu::WRITABLE => AMDGPU_VM_PAGE_WRITEABLE,
        drm::MapForGpu::EXECUTABLE => AMDGPU_VM_PAGE_EXECUTABLE,
        drm::AccessMetadata::SET => AMDGPU_GEM_METADATA_OP_SET_METADATA,
        drm::AccessMetadata::GET => AMDGPU_GEM_METADATA_OP_GET_METADATA,
        drm::ObjectQuery::CREATION => AMDGPU_GEM_OP_GET_GEM_CREATE_INFO,
        drm::Creation::GTT => AMDGPU_GEM_DOMAIN_GTT,
        drm::Creation::VRAM => AMDGPU_GEM_DOMAIN_VRAM,
        drm::Info::ACCELERATION_WORKING => AMDGPU_INFO_ACCEL_WORKING,
        drm::Info::ENGINE => AMDGPU_INFO_HW_IP_INFO,
        drm::Info::ENGINE_COUNT => AMDGPU_INFO_HW_IP_COUNT,
        drm::Info::DMA_ENGINE => AMDGPU_HW_IP_DMA,
        drm::Info::READ_REGISTER => AMDGPU_INFO_READ_MMR_REG,
        drm::Info::DEVICE => AMDGPU_INFO_DEV_INFO,
        drm::FAMILY_VEGA => AMDGPU_FAMILY_AI,
        drm::FAMILY_NAVI => AMDGPU_FAMILY_NV,
        drm::FAMILY_GFX11 => AMDGPU_FAMILY_GC_11_0_0,
    };
    claims.push(("sizeof(struct kfd_event_data)".into(), size_of::<event::WaitEntry>() as u64));
    let upstream = Command::ALL.iter().filter(|&&command| (command as u8) < 0x80);
    let kfd = upstream.map(|&it| (format!("_IOC_NR(AMDKFD_IOC_{})", it.name()), it as u64));
    let drm = drm::Command::ALL.iter();
    claims
        .extend(kfd.chain(drm.map(|&it| (format!("_IOC_NR(DRM_IOCTL_{})", it.name()), it as u64))));
    claims
}

fn debug_numbers() -> Claims {
    use debug::{RuntimeInfo, SetAddressWatch, SetFlags, SetLaunchMode, SetLaunchOverride};
    let mut claims = constants! {
        process::RuntimeEnable::MODE_TTMP_SETUP => KFD_RUNTIME_ENABLE_MODE_TTMP_SAVE_MASK,
        queue::Create::PM4 => KFD_IOC_QUEUE_TYPE_COMPUTE,
        queue::Create::SDMA_XGMI => KFD_IOC_QUEUE_TYPE_SDMA_XGMI,
        Exceptions::OF_PACKET.bits() => KFD_EC_MASK_PACKET,
        Exceptions::OF_QUEUE.bits() => KFD_EC_MASK_QUEUE,
        Exceptions::OF_DEVICE.bits() >> 31 => KFD_EC_MASK_DEVICE >> 31,
        Exceptions::OF_PROCESS.bits() >> 31 => KFD_EC_MASK_PROCESS >> 31,
        SetLaunchOverride::OR => KFD_DBG_TRAP_OVERRIDE_OR,
        SetLaunchOverride::REPLACE => KFD_DBG_TRAP_OVERRIDE_REPLACE,
        SetLaunchMode::NORMAL => KFD_DBG_TRAP_WAVE_LAUNCH_MODE_NORMAL,
        SetLaunchMode::HALT => KFD_DBG_TRAP_WAVE_LAUNCH_MODE_HALT,
        SetLaunchMode::SINGLE_STEP => KFD_DBG_TRAP_WAVE_LAUNCH_MODE_DEBUG,
        SetAddressWatch::READ => KFD_DBG_TRAP_ADDRESS_WATCH_MODE_READ,
        SetAddressWatch::NONREAD => KFD_DBG_TRAP_ADDRESS_WATCH_MODE_NONREAD,
        SetAddressWatch::ATOMIC => KFD_DBG_TRAP_ADDRESS_WATCH_MODE_ATOMIC,
        SetAddressWatch::ALL => KFD_DBG_TRAP_ADDRESS_WATCH_MODE_ALL,
        SetFlags::SINGLE_MEMORY_OPERATION => KFD_DBG_TRAP_FLAG_SINGLE_MEM_OP,
        SetFlags::SINGLE_ALU_OPERATION => KFD_DBG_TRAP_FLAG_SINGLE_ALU_OP,
        RuntimeInfo::DISABLED => DEBUG_RUNTIME_STATE_DISABLED,
        RuntimeInfo::ENABLED => DEBUG_RUNTIME_STATE_ENABLED,
        RuntimeInfo::ENABLED_BUSY => DEBUG_RUNTIME_STATE_ENABLED_BUSY,
        RuntimeInfo::ENABLED_ERROR => DEBUG_RUNTIME_STATE_ENABLED_ERROR,
        debug::QUEUE_ERROR => 1u << KFD_DBG_QUEUE_ERROR_BIT,
        debug::QUEUE_INVALID => 1u << KFD_DBG_QUEUE_INVALID_BIT,
        capability::WATCH_POINTS => HSA_CAP_WATCH_POINTS_SUPPORTED,
        capability::WATCH_POINTS_LOG2_MASK => HSA_CAP_WATCH_POINTS_TOTALBITS_MASK,
        capability::TRAP_DEBUG => HSA_CAP_TRAP_DEBUG_SUPPORT,
        capability::LAUNCH_OVERRIDE => HSA_CAP_TRAP_DEBUG_WAVE_LAUNCH_TRAP_OVERRIDE_SUPPORTED,
        capability::LAUNCH_MODE => HSA_CAP_TRAP_DEBUG_WAVE_LAUNCH_MODE_SUPPORTED,
        capability::PRECISE_MEMORY => HSA_CAP_TRAP_DEBUG_PRECISE_MEMORY_OPERATIONS_SUPPORTED,
        capability::PRECISE_ALU => HSA_CAP_TRAP_DEBUG_PRECISE_ALU_OPERATIONS_SUPPORTED,
        debug_property::WATCH_LOW_BIT_MASK => HSA_DBG_WATCH_ADDR_MASK_LO_BIT_MASK,
        debug_property::WATCH_HIGH_BIT_MASK => HSA_DBG_WATCH_ADDR_MASK_HI_BIT_MASK,
        debug_property::DISPATCH_INFO_ALWAYS_VALID => HSA_DBG_DISPATCH_INFO_ALWAYS_VALID,
        debug_property::WATCH_POINTS_EXCLUSIVE => HSA_DBG_WATCHPOINTS_EXCLUSIVE,
    };
    claims.push(("sizeof(struct kfd_ioctl_dbg_trap_args)".into(), size_of::<debug::Trap>() as u64));
    for (name, exception) in Exceptions::all().iter_names() {
        assert_eq!(Exceptions::from_code(exception.code()), exception);
        claims.push((format!("EC_{name}"), exception.code().into()));
    }
    for (name, trap) in debug::Traps::all().iter_names() {
        claims.push((format!("KFD_DBG_TRAP_MASK_{name}"), trap.bits().into()));
    }
    for (number, operation) in (0..).zip(debug::Operation::ALL) {
        assert_eq!(*operation as u64, number);
        claims.push((format!("KFD_IOC_DBG_TRAP_{}", operation.name()), number));
    }
    claims
}

#[test]
fn layouts_and_numbers_are_the_kernels() -> Result<()> {
    let headers = ["linux/kfd_ioctl.h", "linux/kfd_sysfs.h", "drm/amdgpu_drm.h"];
    let mut source = headers.map(|header| format!("#include <{header}>\n")).concat();
    for (expression, value) in structures().into_iter().chain(numbers()).chain(debug_numbers()) {
        source +=
            &format!("_Static_assert((unsigned)({expression}) == {value}, \"{expression}\");\n");
    }
    let mut compiler = Stack::B.command("gcc")?.args(["-fsyntax-only", "-xc", "-"]).start()?;
    compiler.send(&source)?;
    compiler.finish()?.success().map(drop)
}
