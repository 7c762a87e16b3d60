//! Our structures and numbers against Linux's own headers, as judged by a C compiler.

use std::mem::offset_of;

use anyhow::Result;
use wavebreak_kfd::topology::{capability, heap};
use wavebreak_kfd::{Command, drm, event, memory, process, queue};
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
            error_payload_address: err_payload_addr, error_event_id: err_event_id }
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
    use queue::Exception;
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
        Exception::WaveTrap.mask() => KFD_EC_MASK(EC_QUEUE_WAVE_TRAP),
        Exception::IllegalInstruction => EC_QUEUE_WAVE_ILLEGAL_INSTRUCTION,
        Exception::InvalidDimensions => EC_QUEUE_PACKET_DISPATCH_DIM_INVALID,
        Exception::InvalidGroupSegmentSize => EC_QUEUE_PACKET_DISPATCH_GROUP_SEGMENT_SIZE_INVALID,
        Exception::InvalidCode => EC_QUEUE_PACKET_DISPATCH_CODE_INVALID,
        Exception::UnsupportedPacket => EC_QUEUE_PACKET_UNSUPPORTED,
        Exception::InvalidWorkGroupSize => EC_QUEUE_PACKET_DISPATCH_WORK_GROUP_SIZE_INVALID,
        Exception::InvalidRegisters => EC_QUEUE_PACKET_DISPATCH_REGISTER_INVALID,
        Exception::UnsupportedVendorPacket => EC_QUEUE_PACKET_VENDOR_UNSUPPORTED,
        process::RuntimeEnable::MODE_ENABLE => KFD_RUNTIME_ENABLE_MODE_ENABLE_MASK,
        capability::SRAM_ECC => HSA_CAP_SRAM_EDCSUPPORTED,
        capability::DEBUG_FIRMWARE => HSA_CAP_TRAP_DEBUG_FIRMWARE_SUPPORTED,
        heap::SYSTEM => HSA_MEM_HEAP_TYPE_SYSTEM,
        heap::PUBLIC_VRAM => HSA_MEM_HEAP_TYPE_FB_PUBLIC,
        heap::PRIVATE_VRAM => HSA_MEM_HEAP_TYPE_FB_PRIVATE,
        drm::VERSION => _IOC_NR(DRM_IOCTL_VERSION),
        drm::GET_CLIENT => _IOC_NR(DRM_IOCTL_GET_CLIENT),
        drm::AMDGPU_INFO => _IOC_NR(DRM_IOCTL_AMDGPU_INFO),
        drm::Info::ACCELERATION_WORKING => AMDGPU_INFO_ACCEL_WORKING,
        drm::Info::READ_REGISTER => AMDGPU_INFO_READ_MMR_REG,
        drm::Info::DEVICE => AMDGPU_INFO_DEV_INFO,
        drm::FAMILY_VEGA => AMDGPU_FAMILY_AI,
        drm::FAMILY_NAVI => AMDGPU_FAMILY_NV,
        drm::FAMILY_GFX11 => AMDGPU_FAMILY_GC_11_0_0,
    };
    claims.push(("sizeof(struct kfd_event_data)".into(), size_of::<event::WaitEntry>() as u64));
    // The vendor's call is not in Linux.
    let upstream = Command::ALL.iter().filter(|&&command| command != Command::VendorDebugTrap);
    claims.extend(
        upstream
            .map(|&command| (format!("_IOC_NR(AMDKFD_IOC_{})", command.name()), command as u64)),
    );
    claims
}

#[test]
fn layouts_and_numbers_are_the_kernels() -> Result<()> {
    let headers = ["linux/kfd_ioctl.h", "linux/kfd_sysfs.h", "drm/amdgpu_drm.h"];
    let mut source = headers.map(|header| format!("#include <{header}>\n")).concat();
    for (expression, value) in structures().into_iter().chain(numbers()) {
        source +=
            &format!("_Static_assert((unsigned)({expression}) == {value}, \"{expression}\");\n");
    }
    let mut compiler = Stack::B.command("gcc")?.args(["-fsyntax-only", "-xc", "-"]).start()?;
    compiler.send(&source)?;
    compiler.finish()?.success().map(drop)
}
