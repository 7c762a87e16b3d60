//! The library's 67 functions: each with its symbol versions, its C signature and its code.

use std::ffi::{CString, c_char, c_void};
use std::sync::LazyLock;

use crate::abi::*;
use crate::architecture::{self, instructions, registers, spaces};
use crate::library::Library;
use crate::process::{self, events, lists, memory, queries, watchpoints, waves};
use crate::{Result, VERSION, client, entry};

/// A function's first version is the one that programs link. Any other is for those that were linked
/// with a later library of AMD's, where the function is the same to its callers.
macro_rules! exports {
    ($list:ident, $kind:ident: $(
        $(#[doc = $about:literal])*
        $version:literal $($later:literal)* $name:ident $parameters:tt $(-> $result:ty)? = $code:path;
    )*) => {
        $(export!($kind $name $parameters $code $(, $result)?);
        symbol!($name, "@@", $version);
        $(symbol!($name, "@", $later);)*)*

        fn $list() -> Vec<(u32, String)> {
            vec![$(($version, declaration!($name $parameters $version [$($about)*] $($result)?))),*]
        }
    };
}

macro_rules! export {
    (infallible $name:ident($($argument:ident: $type:ty),*) $code:path, $result:ty) => {
        extern "C" fn $name($($argument: $type),*) -> $result {
            $code($($argument),*)
        }
    };
    ($kind:ident $name:ident($($argument:ident: $type:ty),*) $code:path) => {
        extern "C" fn $name($($argument: $type),*) -> Status {
            let call = format_args!(concat!(stringify!($name), "{:?}"), ($($argument,)*));
            entry::guard(call, || export!($kind $code, $($argument),*))
        }
    };
    (any_time $code:path, $($argument:ident),*) => { $code($($argument),*) };
    (initialized $code:path, $($argument:ident),*) => { client::callbacks().and_then(|_| $code($($argument),*)) };
    (with_library $code:path, $($argument:ident),*) => { entry::with_library(|library| $code(library, $($argument),*)) };
}

/// Rust cannot give a symbol a version, so each is a jump that is written in assembly.
macro_rules! symbol {
    ($name:ident, $mark:literal, $version:literal) => {
        std::arch::global_asm!(
            concat!(".globl ", symbol!(name $name, $mark, $version)),
            concat!(".type ", symbol!(name $name, $mark, $version), ", @function"),
            concat!(symbol!(name $name, $mark, $version), ": jmp {}"),
            sym $name,
        );
    };
    (name $name:ident, $mark:literal, $version:literal) => {
        concat!("\"amd_dbgapi_", stringify!($name), $mark, "AMD_DBGAPI_0.", $version, "\"")
    };
}

macro_rules! declaration {
    ($name:ident $parameters:tt $version:literal $about:tt) => {
        declaration!($name $parameters $version $about Status)
    };
    ($name:ident($($argument:ident: $type:ty),*) $version:literal [$($about:literal)*] $result:ty) => {
        declare::<$result>(stringify!($name), &[$(<$type>::declare(stringify!($argument))),*], $version, &[$($about),*])
    };
}

fn declare<T: CType>(name: &str, parameters: &[String], version: u32, about: &[&str]) -> String {
    let list = if parameters.is_empty() {
        "void".into()
    } else {
        format!("\n    {}", parameters.join(",\n    "))
    };
    let function = T::declare(&format!("amd_dbgapi_{name}({list})"));
    format!("{}{function} AMD_DBGAPI_VERSION_0_{version};\n", comment("", about))
}

/// Each function in C, with its version.
pub fn declarations() -> Vec<(u32, String)> {
    [of_the_library(), of_its_life(), of_architectures(), of_processes()].concat()
}

fn version(major: Out<u32>, minor: Out<u32>, patch: Out<u32>) {
    [major, minor, patch].iter().zip(VERSION).for_each(|(place, number)| place.set(number));
}

fn build_name() -> *const c_char {
    concat!("Wavebreak ", env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

fn status_text(status: Raw<Status>, text: Out<*const c_char>) -> Result {
    static TEXTS: LazyLock<Vec<CString>> = LazyLock::new(|| {
        Status::MEMBERS.iter().map(|(_, text)| client::c_text(text.trim())).collect()
    });
    text.require()?;
    text.set(TEXTS[status.position()?].as_ptr());
    Ok(())
}

exports! { of_the_library, infallible:
    /// Of the interface. Any of the pointers may be null.
    54 get_version(major: Out<u32>, minor: Out<u32>, patch: Out<u32>) -> () = version;
    54 get_build_name() -> *const c_char = build_name;
    /// It starts as NONE. Messages go to the log_message callback.
    54 set_log_level(level: Raw<LogLevel>) -> () = client::set_log_level;
}

exports! { of_its_life, any_time:
    /// The text is the library's own. Needs no initialization.
    54 get_status_string(status: Raw<Status>, text: Out<*const c_char>) = status_text;
    /// Must come before any other call, but for versions, status strings and the log level.
    76 initialize(callbacks: Out<Callbacks>) = entry::initialize;
    /// Detaches from every process.
    54 finalize() = entry::finalize;
}

exports! { of_architectures, initialized:
    /// By the EF_AMDGPU_MACH bits of an ELF header's flags.
    54 get_architecture(
        elf_amdgpu_machine: u32, architecture_id: Out<ArchitectureId>
    ) = architecture::find;
    54 architecture_get_info(
        architecture_id: ArchitectureId, query: Raw<ArchitectureInfo>, value_size: usize,
        value: OutBytes
    ) = architecture::info;
    /// `size` goes in as that of `memory` and comes out as the instruction's. `text` and
    /// `symbolizer` may be null. The symbolizer allocates a name for a branch target, or gives
    /// SYMBOL_NOT_FOUND.
    54 disassemble_instruction(
        architecture_id: ArchitectureId, address: u64, size: Out<u64>, memory: Bytes,
        text: Out<*mut c_char>, symbolizer_id: SymbolizerId, symbolizer: Option<Symbolizer>
    ) = instructions::disassemble;
    /// `size` is as in disassembling. `properties` and `information` may be null.
    58 classify_instruction(
        architecture_id: ArchitectureId, address: u64, size: Out<u64>, memory: Bytes,
        kind: Out<InstructionKind>, properties: Out<InstructionProperties>,
        information: Out<*mut c_void>
    ) = instructions::classify;
    54 architecture_register_list(
        architecture_id: ArchitectureId, count: Out<usize>, registers: Out<*mut RegisterId>
    ) = registers::list;
    70 register_get_info(
        register_id: RegisterId, query: Raw<RegisterInfo>, value_size: usize, value: OutBytes
    ) = registers::info;
    54 dwarf_register_to_register(
        architecture_id: ArchitectureId, number: u64, register_id: Out<RegisterId>
    ) = registers::from_dwarf;
    54 architecture_register_class_list(
        architecture_id: ArchitectureId, count: Out<usize>, classes: Out<*mut RegisterClassId>
    ) = registers::list_classes;
    54 architecture_register_class_get_info(
        register_class_id: RegisterClassId, query: Raw<RegisterClassInfo>, value_size: usize,
        value: OutBytes
    ) = registers::class_info;
    54 register_is_in_register_class(
        register_class_id: RegisterClassId, register_id: RegisterId, state: Out<RegisterClassState>
    ) = registers::is_in_class;
    54 architecture_address_space_list(
        architecture_id: ArchitectureId, count: Out<usize>, spaces: Out<*mut AddressSpaceId>
    ) = spaces::list;
    62 address_space_get_info(
        address_space_id: AddressSpaceId, query: Raw<AddressSpaceInfo>, value_size: usize,
        value: OutBytes
    ) = spaces::info;
    54 dwarf_address_space_to_address_space(
        architecture_id: ArchitectureId, number: u64, address_space_id: Out<AddressSpaceId>
    ) = spaces::from_dwarf;
    54 architecture_address_class_list(
        architecture_id: ArchitectureId, count: Out<usize>, classes: Out<*mut AddressClassId>
    ) = spaces::list_classes;
    62 address_class_get_info(
        address_class_id: AddressClassId, query: Raw<AddressClassInfo>, value_size: usize,
        value: OutBytes
    ) = spaces::class_info;
    54 dwarf_address_class_to_address_class(
        architecture_id: ArchitectureId, number: u64, address_class_id: Out<AddressClassId>
    ) = spaces::class_from_dwarf;
    64 address_dependency(
        address_space_id: AddressSpaceId, address: u64, dependency: Out<SegmentAddressDependency>
    ) = spaces::dependency;
}

exports! { of_processes, with_library:
    /// To a traced process, before or after its runtime starts, or to a core file.
    56 process_attach(
        client_process_id: ClientProcessId, process_id: Out<ProcessId>
    ) = Library::attach;
    /// Resumes the waves that have not faulted. The client removes its breakpoints first.
    54 process_detach(process_id: ProcessId) = Library::detach;
    77 process_get_info(
        process_id: ProcessId, query: Raw<ProcessInfo>, value_size: usize, value: OutBytes
    ) = process::info;
    /// Takes AMD_DBGAPI_PROCESS_NONE for all.
    76 process_set_progress(process_id: ProcessId, progress: Raw<Progress>) = process::set_progress;
    76 process_set_wave_creation(
        process_id: ProcessId, creation: Raw<WaveCreation>
    ) = process::set_wave_creation;
    54 set_memory_precision(
        process_id: ProcessId, precision: Raw<MemoryPrecision>
    ) = process::set_memory_precision;
    77 set_alu_exceptions_precision(
        process_id: ProcessId, precision: Raw<AluExceptionsPrecision>
    ) = process::set_alu_precision;
    /// Makes the memory fit for a core file. Forward progress and wave creation must be off.
    76 process_freeze(process_id: ProcessId) = process::freeze;
    76 process_unfreeze(process_id: ProcessId) = process::unfreeze;
    /// Takes AMD_DBGAPI_PROCESS_NONE for any. Each event must be reported as processed.
    54 process_next_pending_event(
        process_id: ProcessId, event_id: Out<EventId>, kind: Out<EventKind>
    ) = events::next;
    54 event_get_info(
        event_id: EventId, query: Raw<EventInfo>, value_size: usize, value: OutBytes
    ) = events::info;
    54 event_processed(event_id: EventId) = events::processed;
    54 breakpoint_get_info(
        breakpoint_id: BreakpointId, query: Raw<BreakpointInfo>, value_size: usize, value: OutBytes
    ) = events::breakpoint_info;
    /// A thread that must halt waits for a BREAKPOINT_RESUME event.
    54 report_breakpoint_hit(
        breakpoint_id: BreakpointId, client_thread_id: ClientThreadId, action: Out<BreakpointAction>
    ) = events::breakpoint_hit;
    54 process_code_object_list(
        process_id: ProcessId, count: Out<usize>, code_objects: Out<*mut CodeObjectId>,
        changed: Out<Changed>
    ) = lists::list;
    54 code_object_get_info(
        code_object_id: CodeObjectId, query: Raw<CodeObjectInfo>, value_size: usize, value: OutBytes
    ) = queries::code_object;
    54 process_agent_list(
        process_id: ProcessId, count: Out<usize>, agents: Out<*mut AgentId>, changed: Out<Changed>
    ) = lists::list;
    67 agent_get_info(
        agent_id: AgentId, query: Raw<AgentInfo>, value_size: usize, value: OutBytes
    ) = queries::agent;
    54 process_queue_list(
        process_id: ProcessId, count: Out<usize>, queues: Out<*mut QueueId>, changed: Out<Changed>
    ) = lists::list;
    68 queue_get_info(
        queue_id: QueueId, query: Raw<QueueInfo>, value_size: usize, value: OutBytes
    ) = queries::queue;
    /// The packets that have not finished. `bytes` may be null.
    54 queue_packet_list(
        queue_id: QueueId, read_index: Out<u64>, write_index: Out<u64>, size: Out<usize>,
        bytes: Out<*mut c_void>
    ) = queries::packets;
    /// Those that have waves.
    54 process_dispatch_list(
        process_id: ProcessId, count: Out<usize>, dispatches: Out<*mut DispatchId>,
        changed: Out<Changed>
    ) = lists::list;
    54 dispatch_get_info(
        dispatch_id: DispatchId, query: Raw<DispatchInfo>, value_size: usize, value: OutBytes
    ) = queries::dispatch;
    64 process_workgroup_list(
        process_id: ProcessId, count: Out<usize>, workgroups: Out<*mut WorkgroupId>,
        changed: Out<Changed>
    ) = lists::list;
    64 workgroup_get_info(
        workgroup_id: WorkgroupId, query: Raw<WorkgroupInfo>, value_size: usize, value: OutBytes
    ) = queries::workgroup;
    54 process_wave_list(
        process_id: ProcessId, count: Out<usize>, waves: Out<*mut WaveId>, changed: Out<Changed>
    ) = lists::list;
    64 wave_get_info(
        wave_id: WaveId, query: Raw<WaveInfo>, value_size: usize, value: OutBytes
    ) = waves::info;
    /// An event follows: WAVE_STOP, or WAVE_COMMAND_TERMINATED.
    76 wave_stop(wave_id: WaveId) = waves::stop;
    /// With exceptions, the wave stays halted and the runtime is told of them.
    76 wave_resume(wave_id: WaveId, mode: Raw<ResumeMode>, exceptions: Exceptions) = waves::resume;
    /// `original` is what the breakpoint at the wave's PC replaced. Step the wave, then complete.
    76 displaced_stepping_start(
        wave_id: WaveId, original: Bytes, displaced_stepping_id: Out<DisplacedSteppingId>
    ) = waves::start_displaced_step;
    /// A wave that has not stepped is back at its breakpoint.
    76 displaced_stepping_complete(
        wave_id: WaveId, displaced_stepping_id: DisplacedSteppingId
    ) = waves::complete_displaced_step;
    54 displaced_stepping_get_info(
        displaced_stepping_id: DisplacedSteppingId, query: Raw<DisplacedSteppingInfo>,
        value_size: usize, value: OutBytes
    ) = waves::displaced_step_info;
    /// It may cover more, or only the start: ask for its address and size.
    76 set_watchpoint(
        process_id: ProcessId, address: u64, size: u64, kind: Raw<WatchpointKind>,
        watchpoint_id: Out<WatchpointId>
    ) = watchpoints::set;
    76 remove_watchpoint(watchpoint_id: WatchpointId) = watchpoints::remove;
    62 watchpoint_get_info(
        watchpoint_id: WatchpointId, query: Raw<WatchpointInfo>, value_size: usize, value: OutBytes
    ) = watchpoints::info;
    54 wave_register_list(
        wave_id: WaveId, count: Out<usize>, registers: Out<*mut RegisterId>
    ) = process::registers::list;
    54 wave_register_exists(
        wave_id: WaveId, register_id: RegisterId, exists: Out<RegisterExists>
    ) = process::registers::exists;
    62 read_register(
        wave_id: WaveId, register_id: RegisterId, offset: u64, value_size: u64, value: OutBytes
    ) = process::registers::read;
    76 write_register(
        wave_id: WaveId, register_id: RegisterId, offset: u64, value_size: u64, value: Bytes
    ) = process::registers::write;
    62 prefetch_register(
        wave_id: WaveId, register_id: RegisterId, count: u64
    ) = process::registers::prefetch;
    /// The wave and the lane may be none where the address does not depend on them. `value_size`
    /// comes out as the number of bytes moved, and it is an error only if none could be.
    54 78 read_memory(
        process_id: ProcessId, wave_id: WaveId, lane_id: u32, address_space_id: AddressSpaceId,
        address: u64, value_size: Out<u64>, value: OutBytes
    ) = memory::read;
    /// As reading.
    76 78 write_memory(
        process_id: ProcessId, wave_id: WaveId, lane_id: u32, address_space_id: AddressSpaceId,
        address: u64, value_size: Out<u64>, value: Bytes
    ) = memory::write;
    /// `contiguous` is how many bytes follow on in both spaces.
    62 convert_address_space(
        wave_id: WaveId, lane_id: u32, from: AddressSpaceId, address: u64, to: AddressSpaceId,
        converted: Out<u64>, contiguous: Out<u64>
    ) = memory::convert;
    54 address_is_in_address_class(
        wave_id: WaveId, lane_id: u32, address_space_id: AddressSpaceId, address: u64,
        address_class_id: AddressClassId, state: Out<AddressClassState>
    ) = memory::is_in_class;
}
