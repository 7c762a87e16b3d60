/* clang-format off */
/* Version 0.77 of the AMD debugger API, as Wavebreak implements it.
   Written by `cargo test -p wavebreak-dbgapi` from the library's Rust types: do not edit.

   - A pointer must be valid for the call, or null. Null is an invalid argument unless said otherwise.
   - A get_info function takes the exact size of its answer.
   - Arrays and strings come from the allocate_memory callback, and the client frees them.
   - A process list takes AMD_DBGAPI_PROCESS_NONE for all processes. Its `changed` may be null. If it
     is not, and the list is as it last was, the array is null.
   - Calls about a live process must come from the thread that traces it. */

#ifndef AMD_DBGAPI_H
#define AMD_DBGAPI_H 1

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define AMD_DBGAPI_VERSION_MAJOR 0
#define AMD_DBGAPI_VERSION_MINOR 77

/* These mark each function with its symbol version. */
#define AMD_DBGAPI_VERSION_0_54
#define AMD_DBGAPI_VERSION_0_56
#define AMD_DBGAPI_VERSION_0_58
#define AMD_DBGAPI_VERSION_0_62
#define AMD_DBGAPI_VERSION_0_64
#define AMD_DBGAPI_VERSION_0_67
#define AMD_DBGAPI_VERSION_0_68
#define AMD_DBGAPI_VERSION_0_70
#define AMD_DBGAPI_VERSION_0_76
#define AMD_DBGAPI_VERSION_0_77

#ifdef __cplusplus
#define AMD_DBGAPI_HANDLE_LITERAL(type, value) (type{value})
extern "C" {
#else
#define AMD_DBGAPI_HANDLE_LITERAL(type, value) ((type){value})
#endif

typedef uint64_t amd_dbgapi_global_address_t;
typedef uint64_t amd_dbgapi_segment_address_t;
typedef uint64_t amd_dbgapi_size_t;
typedef uint64_t amd_dbgapi_os_agent_id_t;
typedef uint64_t amd_dbgapi_os_queue_id_t;
typedef uint64_t amd_dbgapi_os_queue_packet_id_t;
typedef uint32_t amd_dbgapi_lane_id_t;
typedef pid_t amd_dbgapi_os_process_id_t;
/* A descriptor that is readable when events may be pending. Empty it, then take them all. */
typedef int amd_dbgapi_notifier_t;

#define AMD_DBGAPI_LANE_NONE ((amd_dbgapi_lane_id_t)0xffffffff)
#define AMD_DBGAPI_ADDRESS_SPACE_GLOBAL AMD_DBGAPI_HANDLE_LITERAL(amd_dbgapi_address_space_id_t, 1)

/* What a call returns. After an error, its results are left as they were. */
typedef enum {
    /* success */
    AMD_DBGAPI_STATUS_SUCCESS = 0,
    /* the operation failed */
    AMD_DBGAPI_STATUS_ERROR = -1,
    /* the library met a fault of its own, and is no longer initialized */
    AMD_DBGAPI_STATUS_FATAL = -2,
    /* not implemented */
    AMD_DBGAPI_STATUS_ERROR_NOT_IMPLEMENTED = -3,
    /* that information is not available */
    AMD_DBGAPI_STATUS_ERROR_NOT_AVAILABLE = -4,
    /* not supported */
    AMD_DBGAPI_STATUS_ERROR_NOT_SUPPORTED = -5,
    /* an argument is invalid */
    AMD_DBGAPI_STATUS_ERROR_INVALID_ARGUMENT = -6,
    /* the arguments do not go together */
    AMD_DBGAPI_STATUS_ERROR_INVALID_ARGUMENT_COMPATIBILITY = -7,
    /* the library is already initialized */
    AMD_DBGAPI_STATUS_ERROR_ALREADY_INITIALIZED = -8,
    /* the library is not initialized */
    AMD_DBGAPI_STATUS_ERROR_NOT_INITIALIZED = -9,
    /* the driver, the runtime or another debugger prevents debugging */
    AMD_DBGAPI_STATUS_ERROR_RESTRICTION = -10,
    /* the process is already attached */
    AMD_DBGAPI_STATUS_ERROR_ALREADY_ATTACHED = -11,
    /* no such architecture */
    AMD_DBGAPI_STATUS_ERROR_INVALID_ARCHITECTURE_ID = -12,
    /* not a legal instruction */
    AMD_DBGAPI_STATUS_ERROR_ILLEGAL_INSTRUCTION = -13,
    /* no such code object */
    AMD_DBGAPI_STATUS_ERROR_INVALID_CODE_OBJECT_ID = -14,
    /* no architecture has that ELF machine number */
    AMD_DBGAPI_STATUS_ERROR_INVALID_ELF_AMDGPU_MACHINE = -15,
    /* no such process */
    AMD_DBGAPI_STATUS_ERROR_INVALID_PROCESS_ID = -16,
    /* the process has exited */
    AMD_DBGAPI_STATUS_ERROR_PROCESS_EXITED = -17,
    /* no such agent */
    AMD_DBGAPI_STATUS_ERROR_INVALID_AGENT_ID = -18,
    /* no such queue */
    AMD_DBGAPI_STATUS_ERROR_INVALID_QUEUE_ID = -19,
    /* no such dispatch */
    AMD_DBGAPI_STATUS_ERROR_INVALID_DISPATCH_ID = -20,
    /* no such wave */
    AMD_DBGAPI_STATUS_ERROR_INVALID_WAVE_ID = -21,
    /* the wave is not stopped */
    AMD_DBGAPI_STATUS_ERROR_WAVE_NOT_STOPPED = -22,
    /* the wave is already stopped */
    AMD_DBGAPI_STATUS_ERROR_WAVE_STOPPED = -23,
    /* the wave has already been asked to stop */
    AMD_DBGAPI_STATUS_ERROR_WAVE_OUTSTANDING_STOP = -24,
    /* the wave's stop event has not been processed */
    AMD_DBGAPI_STATUS_ERROR_WAVE_NOT_RESUMABLE = -25,
    /* no such displaced step */
    AMD_DBGAPI_STATUS_ERROR_INVALID_DISPLACED_STEPPING_ID = -26,
    /* no displaced stepping buffer is free */
    AMD_DBGAPI_STATUS_ERROR_DISPLACED_STEPPING_BUFFER_NOT_AVAILABLE = -27,
    /* the wave is in a displaced step */
    AMD_DBGAPI_STATUS_ERROR_DISPLACED_STEPPING_ACTIVE = -28,
    /* a wave in a displaced step can only be stepped */
    AMD_DBGAPI_STATUS_ERROR_RESUME_DISPLACED_STEPPING = -29,
    /* no such watchpoint */
    AMD_DBGAPI_STATUS_ERROR_INVALID_WATCHPOINT_ID = -30,
    /* no watchpoint is free */
    AMD_DBGAPI_STATUS_ERROR_NO_WATCHPOINT_AVAILABLE = -31,
    /* no such register class */
    AMD_DBGAPI_STATUS_ERROR_INVALID_REGISTER_CLASS_ID = -32,
    /* no such register */
    AMD_DBGAPI_STATUS_ERROR_INVALID_REGISTER_ID = -33,
    /* no such lane */
    AMD_DBGAPI_STATUS_ERROR_INVALID_LANE_ID = -34,
    /* no such address class */
    AMD_DBGAPI_STATUS_ERROR_INVALID_ADDRESS_CLASS_ID = -35,
    /* no such address space */
    AMD_DBGAPI_STATUS_ERROR_INVALID_ADDRESS_SPACE_ID = -36,
    /* the memory cannot be accessed */
    AMD_DBGAPI_STATUS_ERROR_MEMORY_ACCESS = -37,
    /* the address has no equivalent in that address space */
    AMD_DBGAPI_STATUS_ERROR_INVALID_ADDRESS_SPACE_CONVERSION = -38,
    /* no such event */
    AMD_DBGAPI_STATUS_ERROR_INVALID_EVENT_ID = -39,
    /* no such breakpoint */
    AMD_DBGAPI_STATUS_ERROR_INVALID_BREAKPOINT_ID = -40,
    /* a callback failed */
    AMD_DBGAPI_STATUS_ERROR_CLIENT_CALLBACK = -41,
    /* no such client process */
    AMD_DBGAPI_STATUS_ERROR_INVALID_CLIENT_PROCESS_ID = -42,
    /* no symbol is at that address */
    AMD_DBGAPI_STATUS_ERROR_SYMBOL_NOT_FOUND = -43,
    /* the wave does not have that register */
    AMD_DBGAPI_STATUS_ERROR_REGISTER_NOT_AVAILABLE = -44,
    /* no such work-group */
    AMD_DBGAPI_STATUS_ERROR_INVALID_WORKGROUP_ID = -45,
    /* the process is not in the state that this needs */
    AMD_DBGAPI_STATUS_ERROR_INCOMPATIBLE_PROCESS_STATE = -46,
    /* the process is frozen */
    AMD_DBGAPI_STATUS_ERROR_PROCESS_FROZEN = -47,
    /* the process is already frozen */
    AMD_DBGAPI_STATUS_ERROR_PROCESS_ALREADY_FROZEN = -48,
    /* the process is not frozen */
    AMD_DBGAPI_STATUS_ERROR_PROCESS_NOT_FROZEN = -49
} amd_dbgapi_status_t;

/* Each comment gives the information that comes with the kind. */
typedef enum {
    /* None */
    AMD_DBGAPI_INSTRUCTION_KIND_UNKNOWN = 0,
    /* None */
    AMD_DBGAPI_INSTRUCTION_KIND_SEQUENTIAL = 1,
    /* The target, a uint64_t */
    AMD_DBGAPI_INSTRUCTION_KIND_DIRECT_BRANCH = 2,
    /* The target, a uint64_t */
    AMD_DBGAPI_INSTRUCTION_KIND_DIRECT_BRANCH_CONDITIONAL = 3,
    /* The two registers that hold the target, low half first */
    AMD_DBGAPI_INSTRUCTION_KIND_INDIRECT_BRANCH_REGISTER_PAIR = 4,
    /* The two registers that hold the target, low half first */
    AMD_DBGAPI_INSTRUCTION_KIND_INDIRECT_BRANCH_CONDITIONAL_REGISTER_PAIR = 5,
    /* amd_dbgapi_direct_call_register_pair_information_t */
    AMD_DBGAPI_INSTRUCTION_KIND_DIRECT_CALL_REGISTER_PAIR = 6,
    /* The two registers that hold the target, then the two that get the return address */
    AMD_DBGAPI_INSTRUCTION_KIND_INDIRECT_CALL_REGISTER_PAIRS = 7,
    /* None */
    AMD_DBGAPI_INSTRUCTION_KIND_TERMINATE = 8,
    /* Its number, a uint64_t */
    AMD_DBGAPI_INSTRUCTION_KIND_TRAP = 9,
    /* None */
    AMD_DBGAPI_INSTRUCTION_KIND_HALT = 10,
    /* None */
    AMD_DBGAPI_INSTRUCTION_KIND_BARRIER = 11,
    /* None */
    AMD_DBGAPI_INSTRUCTION_KIND_SLEEP = 12,
    /* None */
    AMD_DBGAPI_INSTRUCTION_KIND_SPECIAL = 13
} amd_dbgapi_instruction_kind_t;

typedef enum {
    /* No event is pending. */
    AMD_DBGAPI_EVENT_KIND_NONE = 0,
    /* The wave can be resumed once this is processed. */
    AMD_DBGAPI_EVENT_KIND_WAVE_STOP = 1,
    /* A wave that was stepping, or was asked to stop, has ended. */
    AMD_DBGAPI_EVENT_KIND_WAVE_COMMAND_TERMINATED = 2,
    /* The loading thread waits until this is processed. */
    AMD_DBGAPI_EVENT_KIND_CODE_OBJECT_LIST_UPDATED = 3,
    /* The thread that was left at a breakpoint may go on. */
    AMD_DBGAPI_EVENT_KIND_BREAKPOINT_RESUME = 4,
    /* The runtime has started or ended, and waits until this is processed. */
    AMD_DBGAPI_EVENT_KIND_RUNTIME = 5,
    /* Never reported, as with AMD's library. */
    AMD_DBGAPI_EVENT_KIND_QUEUE_ERROR = 6
} amd_dbgapi_event_kind_t;

typedef enum {
    AMD_DBGAPI_ENDIAN_BIG = 0,
    AMD_DBGAPI_ENDIAN_LITTLE = 1
} amd_dbgapi_endianness_t;

typedef enum {
    AMD_DBGAPI_REGISTER_ABSENT = 0,
    AMD_DBGAPI_REGISTER_PRESENT = 1
} amd_dbgapi_register_exists_t;

/* What an address needs besides its address space. */
typedef enum {
    AMD_DBGAPI_SEGMENT_ADDRESS_DEPENDENCE_NONE = 0,
    AMD_DBGAPI_SEGMENT_ADDRESS_DEPENDENCE_LANE = 1,
    AMD_DBGAPI_SEGMENT_ADDRESS_DEPENDENCE_WAVE = 2,
    AMD_DBGAPI_SEGMENT_ADDRESS_DEPENDENCE_WORKGROUP = 3,
    AMD_DBGAPI_SEGMENT_ADDRESS_DEPENDENCE_AGENT = 4,
    AMD_DBGAPI_SEGMENT_ADDRESS_DEPENDENCE_PROCESS = 5
} amd_dbgapi_segment_address_dependency_t;

typedef enum {
    AMD_DBGAPI_CHANGED_NO = 0,
    AMD_DBGAPI_CHANGED_YES = 1
} amd_dbgapi_changed_t;

typedef enum {
    AMD_DBGAPI_OS_QUEUE_TYPE_UNKNOWN = 0,
    AMD_DBGAPI_OS_QUEUE_TYPE_HSA_AQL = 1,
    AMD_DBGAPI_OS_QUEUE_TYPE_AMD_PM4 = 257,
    AMD_DBGAPI_OS_QUEUE_TYPE_AMD_SDMA = 513,
    AMD_DBGAPI_OS_QUEUE_TYPE_AMD_SDMA_XGMI = 514
} amd_dbgapi_os_queue_type_t;

/* Without forward progress, queues may stay suspended between calls, which is faster. */
typedef enum {
    AMD_DBGAPI_PROGRESS_NORMAL = 0,
    AMD_DBGAPI_PROGRESS_NO_FORWARD = 1
} amd_dbgapi_progress_t;

typedef enum {
    AMD_DBGAPI_WAVE_CREATION_NORMAL = 0,
    AMD_DBGAPI_WAVE_CREATION_STOP = 1
} amd_dbgapi_wave_creation_t;

typedef enum {
    AMD_DBGAPI_AGENT_STATE_SUPPORTED = 1,
    AMD_DBGAPI_AGENT_STATE_NOT_SUPPORTED = 2
} amd_dbgapi_agent_state_t;

typedef enum {
    AMD_DBGAPI_QUEUE_STATE_VALID = 1,
    AMD_DBGAPI_QUEUE_STATE_ERROR = 2
} amd_dbgapi_queue_state_t;

typedef enum {
    AMD_DBGAPI_DISPATCH_BARRIER_NONE = 0,
    AMD_DBGAPI_DISPATCH_BARRIER_PRESENT = 1
} amd_dbgapi_dispatch_barrier_t;

typedef enum {
    AMD_DBGAPI_DISPATCH_FENCE_SCOPE_NONE = 0,
    AMD_DBGAPI_DISPATCH_FENCE_SCOPE_AGENT = 1,
    AMD_DBGAPI_DISPATCH_FENCE_SCOPE_SYSTEM = 2
} amd_dbgapi_dispatch_fence_scope_t;

typedef enum {
    AMD_DBGAPI_WAVE_STATE_RUN = 1,
    AMD_DBGAPI_WAVE_STATE_SINGLE_STEP = 2,
    AMD_DBGAPI_WAVE_STATE_STOP = 3
} amd_dbgapi_wave_state_t;

typedef enum {
    AMD_DBGAPI_RESUME_MODE_NORMAL = 0,
    AMD_DBGAPI_RESUME_MODE_SINGLE_STEP = 1
} amd_dbgapi_resume_mode_t;

/* Whether other processes use up the same watchpoints. */
typedef enum {
    AMD_DBGAPI_WATCHPOINT_SHARE_KIND_UNSUPPORTED = 0,
    AMD_DBGAPI_WATCHPOINT_SHARE_KIND_UNSHARED = 1,
    AMD_DBGAPI_WATCHPOINT_SHARE_KIND_SHARED = 2
} amd_dbgapi_watchpoint_share_kind_t;

typedef enum {
    AMD_DBGAPI_WATCHPOINT_KIND_LOAD = 1,
    AMD_DBGAPI_WATCHPOINT_KIND_STORE_AND_RMW = 2,
    AMD_DBGAPI_WATCHPOINT_KIND_RMW = 3,
    AMD_DBGAPI_WATCHPOINT_KIND_ALL = 4
} amd_dbgapi_watchpoint_kind_t;

typedef enum {
    AMD_DBGAPI_REGISTER_CLASS_STATE_NOT_MEMBER = 0,
    AMD_DBGAPI_REGISTER_CLASS_STATE_MEMBER = 1
} amd_dbgapi_register_class_state_t;

typedef enum {
    AMD_DBGAPI_ADDRESS_SPACE_ACCESS_ALL = 1,
    AMD_DBGAPI_ADDRESS_SPACE_ACCESS_PROGRAM_CONSTANT = 2,
    AMD_DBGAPI_ADDRESS_SPACE_ACCESS_DISPATCH_CONSTANT = 3
} amd_dbgapi_address_space_access_t;

typedef enum {
    AMD_DBGAPI_ADDRESS_CLASS_STATE_NOT_MEMBER = 0,
    AMD_DBGAPI_ADDRESS_CLASS_STATE_MEMBER = 1
} amd_dbgapi_address_class_state_t;

/* Whether a wave stops right at the access that faults or is watched. */
typedef enum {
    AMD_DBGAPI_MEMORY_PRECISION_NONE = 0,
    AMD_DBGAPI_MEMORY_PRECISION_PRECISE = 1
} amd_dbgapi_memory_precision_t;

/* Whether a wave stops right after the instruction that raises an exception. */
typedef enum {
    AMD_DBGAPI_ALU_EXCEPTIONS_PRECISION_NONE = 0,
    AMD_DBGAPI_ALU_EXCEPTIONS_PRECISION_PRECISE = 1
} amd_dbgapi_alu_exceptions_precision_t;

typedef enum {
    AMD_DBGAPI_RUNTIME_STATE_LOADED_SUCCESS = 1,
    AMD_DBGAPI_RUNTIME_STATE_UNLOADED = 2,
    AMD_DBGAPI_RUNTIME_STATE_LOADED_ERROR_RESTRICTION = 3
} amd_dbgapi_runtime_state_t;

typedef enum {
    AMD_DBGAPI_LOG_LEVEL_NONE = 0,
    AMD_DBGAPI_LOG_LEVEL_FATAL_ERROR = 1,
    AMD_DBGAPI_LOG_LEVEL_WARNING = 2,
    AMD_DBGAPI_LOG_LEVEL_INFO = 3,
    AMD_DBGAPI_LOG_LEVEL_TRACE = 4,
    AMD_DBGAPI_LOG_LEVEL_VERBOSE = 5
} amd_dbgapi_log_level_t;

typedef enum {
    AMD_DBGAPI_BREAKPOINT_ACTION_RESUME = 1,
    AMD_DBGAPI_BREAKPOINT_ACTION_HALT = 2
} amd_dbgapi_breakpoint_action_t;

/* None is defined. */
typedef enum {
    AMD_DBGAPI_INSTRUCTION_PROPERTY_NONE = 0
} amd_dbgapi_instruction_properties_t;

/* What can put a queue in error. */
typedef enum {
    AMD_DBGAPI_EXCEPTION_NONE = 0,
    AMD_DBGAPI_EXCEPTION_WAVE_ABORT = 1 << 0,
    AMD_DBGAPI_EXCEPTION_WAVE_TRAP = 1 << 1,
    AMD_DBGAPI_EXCEPTION_WAVE_MATH_ERROR = 1 << 2,
    AMD_DBGAPI_EXCEPTION_WAVE_ILLEGAL_INSTRUCTION = 1 << 3,
    AMD_DBGAPI_EXCEPTION_WAVE_MEMORY_VIOLATION = 1 << 4,
    AMD_DBGAPI_EXCEPTION_WAVE_ADDRESS_ERROR = 1 << 5,
    AMD_DBGAPI_EXCEPTION_WAVE_APERTURE_VIOLATION = 1 << 5,
    AMD_DBGAPI_EXCEPTION_PACKET_DISPATCH_DIM_INVALID = 1 << 16,
    AMD_DBGAPI_EXCEPTION_PACKET_DISPATCH_GROUP_SEGMENT_SIZE_INVALID = 1 << 17,
    AMD_DBGAPI_EXCEPTION_PACKET_DISPATCH_CODE_INVALID = 1 << 18,
    AMD_DBGAPI_EXCEPTION_PACKET_UNSUPPORTED = 1 << 20,
    AMD_DBGAPI_EXCEPTION_PACKET_DISPATCH_WORKGROUP_SIZE_INVALID = 1 << 21,
    AMD_DBGAPI_EXCEPTION_PACKET_DISPATCH_REGISTER_COUNT_TOO_LARGE = 1 << 22,
    AMD_DBGAPI_EXCEPTION_PACKET_VENDOR_UNSUPPORTED = 1 << 23,
    AMD_DBGAPI_EXCEPTION_QUEUE_PREEMPTION_ERROR = 1 << 31
} amd_dbgapi_exceptions_t;

/* None means that the wave was asked to stop. */
typedef enum {
    AMD_DBGAPI_WAVE_STOP_REASON_NONE = 0,
    AMD_DBGAPI_WAVE_STOP_REASON_BREAKPOINT = 1 << 0,
    AMD_DBGAPI_WAVE_STOP_REASON_WATCHPOINT = 1 << 1,
    AMD_DBGAPI_WAVE_STOP_REASON_SINGLE_STEP = 1 << 2,
    AMD_DBGAPI_WAVE_STOP_REASON_FP_INPUT_DENORMAL = 1 << 3,
    AMD_DBGAPI_WAVE_STOP_REASON_FP_DIVIDE_BY_0 = 1 << 4,
    AMD_DBGAPI_WAVE_STOP_REASON_FP_OVERFLOW = 1 << 5,
    AMD_DBGAPI_WAVE_STOP_REASON_FP_UNDERFLOW = 1 << 6,
    AMD_DBGAPI_WAVE_STOP_REASON_FP_INEXACT = 1 << 7,
    AMD_DBGAPI_WAVE_STOP_REASON_FP_INVALID_OPERATION = 1 << 8,
    AMD_DBGAPI_WAVE_STOP_REASON_INT_DIVIDE_BY_0 = 1 << 9,
    AMD_DBGAPI_WAVE_STOP_REASON_DEBUG_TRAP = 1 << 10,
    AMD_DBGAPI_WAVE_STOP_REASON_ASSERT_TRAP = 1 << 11,
    AMD_DBGAPI_WAVE_STOP_REASON_TRAP = 1 << 12,
    AMD_DBGAPI_WAVE_STOP_REASON_MEMORY_VIOLATION = 1 << 13,
    AMD_DBGAPI_WAVE_STOP_REASON_ADDRESS_ERROR = 1 << 14,
    AMD_DBGAPI_WAVE_STOP_REASON_APERTURE_VIOLATION = 1 << 14,
    AMD_DBGAPI_WAVE_STOP_REASON_ILLEGAL_INSTRUCTION = 1 << 15,
    AMD_DBGAPI_WAVE_STOP_REASON_ECC_ERROR = 1 << 16,
    AMD_DBGAPI_WAVE_STOP_REASON_FATAL_HALT = 1 << 17
} amd_dbgapi_wave_stop_reasons_t;

/* Writing a register that invalidates may change any volatile one. */
typedef enum {
    AMD_DBGAPI_REGISTER_PROPERTY_NONE = 0,
    AMD_DBGAPI_REGISTER_PROPERTY_READONLY_BITS = 1 << 0,
    AMD_DBGAPI_REGISTER_PROPERTY_VOLATILE = 1 << 1,
    AMD_DBGAPI_REGISTER_PROPERTY_INVALIDATE_VOLATILE = 1 << 2
} amd_dbgapi_register_properties_t;

typedef enum {
    /* char *, which the client frees */
    AMD_DBGAPI_ARCHITECTURE_INFO_NAME = 1,
    /* uint32_t */
    AMD_DBGAPI_ARCHITECTURE_INFO_ELF_AMDGPU_MACHINE = 2,
    /* uint64_t, in bytes */
    AMD_DBGAPI_ARCHITECTURE_INFO_LARGEST_INSTRUCTION_SIZE = 3,
    /* uint64_t, in bytes */
    AMD_DBGAPI_ARCHITECTURE_INFO_MINIMUM_INSTRUCTION_ALIGNMENT = 4,
    /* uint64_t, in bytes */
    AMD_DBGAPI_ARCHITECTURE_INFO_BREAKPOINT_INSTRUCTION_SIZE = 5,
    /* void *, which the client frees */
    AMD_DBGAPI_ARCHITECTURE_INFO_BREAKPOINT_INSTRUCTION = 6,
    /* uint64_t: how far past a breakpoint its wave stops */
    AMD_DBGAPI_ARCHITECTURE_INFO_BREAKPOINT_INSTRUCTION_PC_ADJUST = 7,
    /* amd_dbgapi_register_id_t */
    AMD_DBGAPI_ARCHITECTURE_INFO_PC_REGISTER = 8
} amd_dbgapi_architecture_info_t;

typedef enum {
    /* amd_dbgapi_notifier_t */
    AMD_DBGAPI_PROCESS_INFO_NOTIFIER = 1,
    /* size_t */
    AMD_DBGAPI_PROCESS_INFO_WATCHPOINT_COUNT = 2,
    /* amd_dbgapi_watchpoint_share_kind_t */
    AMD_DBGAPI_PROCESS_INFO_WATCHPOINT_SHARE = 3,
    /* amd_dbgapi_memory_precision_t */
    AMD_DBGAPI_PROCESS_INFO_PRECISE_MEMORY_SUPPORTED = 4,
    /* amd_dbgapi_alu_exceptions_precision_t */
    AMD_DBGAPI_PROCESS_INFO_PRECISE_ALU_EXCEPTIONS_SUPPORTED = 5,
    /* pid_t, for a live process */
    AMD_DBGAPI_PROCESS_INFO_OS_ID = 6,
    /* amd_dbgapi_core_state_data_t, for a frozen process. The client frees its data. */
    AMD_DBGAPI_PROCESS_INFO_CORE_STATE = 7
} amd_dbgapi_process_info_t;

typedef enum {
    /* amd_dbgapi_process_id_t */
    AMD_DBGAPI_CODE_OBJECT_INFO_PROCESS = 1,
    /* char *, which the client frees */
    AMD_DBGAPI_CODE_OBJECT_INFO_URI_NAME = 2,
    /* ptrdiff_t: what was added to the addresses in the file */
    AMD_DBGAPI_CODE_OBJECT_INFO_LOAD_ADDRESS = 3
} amd_dbgapi_code_object_info_t;

typedef enum {
    /* amd_dbgapi_process_id_t */
    AMD_DBGAPI_AGENT_INFO_PROCESS = 1,
    /* char *, which the client frees */
    AMD_DBGAPI_AGENT_INFO_NAME = 2,
    /* amd_dbgapi_architecture_id_t, if the library knows it */
    AMD_DBGAPI_AGENT_INFO_ARCHITECTURE = 3,
    /* amd_dbgapi_agent_state_t */
    AMD_DBGAPI_AGENT_INFO_STATE = 4,
    /* uint16_t */
    AMD_DBGAPI_AGENT_INFO_PCI_DOMAIN = 5,
    /* uint16_t: bus, device and function */
    AMD_DBGAPI_AGENT_INFO_PCI_SLOT = 6,
    /* uint32_t */
    AMD_DBGAPI_AGENT_INFO_PCI_VENDOR_ID = 7,
    /* uint32_t */
    AMD_DBGAPI_AGENT_INFO_PCI_DEVICE_ID = 8,
    /* size_t */
    AMD_DBGAPI_AGENT_INFO_EXECUTION_UNIT_COUNT = 9,
    /* size_t */
    AMD_DBGAPI_AGENT_INFO_MAX_WAVES_PER_EXECUTION_UNIT = 10,
    /* uint64_t */
    AMD_DBGAPI_AGENT_INFO_OS_ID = 11
} amd_dbgapi_agent_info_t;

typedef enum {
    /* amd_dbgapi_agent_id_t */
    AMD_DBGAPI_QUEUE_INFO_AGENT = 1,
    /* amd_dbgapi_process_id_t */
    AMD_DBGAPI_QUEUE_INFO_PROCESS = 2,
    /* amd_dbgapi_architecture_id_t */
    AMD_DBGAPI_QUEUE_INFO_ARCHITECTURE = 3,
    /* amd_dbgapi_os_queue_type_t */
    AMD_DBGAPI_QUEUE_INFO_TYPE = 4,
    /* amd_dbgapi_queue_state_t */
    AMD_DBGAPI_QUEUE_INFO_STATE = 5,
    /* amd_dbgapi_exceptions_t */
    AMD_DBGAPI_QUEUE_INFO_ERROR_REASON = 6,
    /* uint64_t: of the ring */
    AMD_DBGAPI_QUEUE_INFO_ADDRESS = 7,
    /* uint64_t: of the ring, in bytes */
    AMD_DBGAPI_QUEUE_INFO_SIZE = 8,
    /* uint64_t */
    AMD_DBGAPI_QUEUE_INFO_OS_ID = 9
} amd_dbgapi_queue_info_t;

typedef enum {
    /* amd_dbgapi_queue_id_t */
    AMD_DBGAPI_DISPATCH_INFO_QUEUE = 1,
    /* amd_dbgapi_agent_id_t */
    AMD_DBGAPI_DISPATCH_INFO_AGENT = 2,
    /* amd_dbgapi_process_id_t */
    AMD_DBGAPI_DISPATCH_INFO_PROCESS = 3,
    /* amd_dbgapi_architecture_id_t */
    AMD_DBGAPI_DISPATCH_INFO_ARCHITECTURE = 4,
    /* uint64_t */
    AMD_DBGAPI_DISPATCH_INFO_OS_QUEUE_PACKET_ID = 5,
    /* amd_dbgapi_dispatch_barrier_t */
    AMD_DBGAPI_DISPATCH_INFO_BARRIER = 6,
    /* amd_dbgapi_dispatch_fence_scope_t */
    AMD_DBGAPI_DISPATCH_INFO_ACQUIRE_FENCE = 7,
    /* amd_dbgapi_dispatch_fence_scope_t */
    AMD_DBGAPI_DISPATCH_INFO_RELEASE_FENCE = 8,
    /* uint32_t */
    AMD_DBGAPI_DISPATCH_INFO_GRID_DIMENSIONS = 9,
    /* uint16_t[3], in work-items */
    AMD_DBGAPI_DISPATCH_INFO_WORKGROUP_SIZES = 10,
    /* uint32_t[3], in work-items */
    AMD_DBGAPI_DISPATCH_INFO_GRID_SIZES = 11,
    /* uint64_t, in bytes */
    AMD_DBGAPI_DISPATCH_INFO_PRIVATE_SEGMENT_SIZE = 12,
    /* uint64_t, in bytes */
    AMD_DBGAPI_DISPATCH_INFO_GROUP_SEGMENT_SIZE = 13,
    /* uint64_t */
    AMD_DBGAPI_DISPATCH_INFO_KERNEL_ARGUMENT_SEGMENT_ADDRESS = 14,
    /* uint64_t */
    AMD_DBGAPI_DISPATCH_INFO_KERNEL_DESCRIPTOR_ADDRESS = 15,
    /* uint64_t */
    AMD_DBGAPI_DISPATCH_INFO_KERNEL_CODE_ENTRY_ADDRESS = 16,
    /* uint64_t: of the signal, or 0 */
    AMD_DBGAPI_DISPATCH_INFO_KERNEL_COMPLETION_ADDRESS = 17
} amd_dbgapi_dispatch_info_t;

typedef enum {
    /* amd_dbgapi_dispatch_id_t, if known */
    AMD_DBGAPI_WORKGROUP_INFO_DISPATCH = 1,
    /* amd_dbgapi_queue_id_t */
    AMD_DBGAPI_WORKGROUP_INFO_QUEUE = 2,
    /* amd_dbgapi_agent_id_t */
    AMD_DBGAPI_WORKGROUP_INFO_AGENT = 3,
    /* amd_dbgapi_process_id_t */
    AMD_DBGAPI_WORKGROUP_INFO_PROCESS = 4,
    /* amd_dbgapi_architecture_id_t */
    AMD_DBGAPI_WORKGROUP_INFO_ARCHITECTURE = 5,
    /* uint32_t[3], if known */
    AMD_DBGAPI_WORKGROUP_INFO_WORKGROUP_COORD = 6
} amd_dbgapi_workgroup_info_t;

typedef enum {
    /* amd_dbgapi_wave_state_t */
    AMD_DBGAPI_WAVE_INFO_STATE = 1,
    /* amd_dbgapi_wave_stop_reasons_t, for a stopped wave */
    AMD_DBGAPI_WAVE_INFO_STOP_REASON = 2,
    /* amd_dbgapi_watchpoint_list_t, for a stopped wave. The client frees its array. */
    AMD_DBGAPI_WAVE_INFO_WATCHPOINTS = 3,
    /* amd_dbgapi_workgroup_id_t */
    AMD_DBGAPI_WAVE_INFO_WORKGROUP = 4,
    /* amd_dbgapi_dispatch_id_t, if known */
    AMD_DBGAPI_WAVE_INFO_DISPATCH = 5,
    /* amd_dbgapi_queue_id_t */
    AMD_DBGAPI_WAVE_INFO_QUEUE = 6,
    /* amd_dbgapi_agent_id_t */
    AMD_DBGAPI_WAVE_INFO_AGENT = 7,
    /* amd_dbgapi_process_id_t */
    AMD_DBGAPI_WAVE_INFO_PROCESS = 8,
    /* amd_dbgapi_architecture_id_t */
    AMD_DBGAPI_WAVE_INFO_ARCHITECTURE = 9,
    /* uint64_t, for a stopped wave */
    AMD_DBGAPI_WAVE_INFO_PC = 10,
    /* uint64_t, for a stopped wave */
    AMD_DBGAPI_WAVE_INFO_EXEC_MASK = 11,
    /* uint32_t[3], if known */
    AMD_DBGAPI_WAVE_INFO_WORKGROUP_COORD = 12,
    /* uint32_t, if known */
    AMD_DBGAPI_WAVE_INFO_WAVE_NUMBER_IN_WORKGROUP = 13,
    /* size_t */
    AMD_DBGAPI_WAVE_INFO_LANE_COUNT = 14
} amd_dbgapi_wave_info_t;

typedef enum {
    /* amd_dbgapi_process_id_t */
    AMD_DBGAPI_DISPLACED_STEPPING_INFO_PROCESS = 1
} amd_dbgapi_displaced_stepping_info_t;

typedef enum {
    /* amd_dbgapi_process_id_t */
    AMD_DBGAPI_WATCHPOINT_INFO_PROCESS = 1,
    /* uint64_t */
    AMD_DBGAPI_WATCHPOINT_INFO_ADDRESS = 2,
    /* uint64_t, in bytes */
    AMD_DBGAPI_WATCHPOINT_INFO_SIZE = 3
} amd_dbgapi_watchpoint_info_t;

typedef enum {
    /* amd_dbgapi_architecture_id_t */
    AMD_DBGAPI_REGISTER_CLASS_INFO_ARCHITECTURE = 1,
    /* char *, which the client frees */
    AMD_DBGAPI_REGISTER_CLASS_INFO_NAME = 2
} amd_dbgapi_register_class_info_t;

typedef enum {
    /* amd_dbgapi_architecture_id_t */
    AMD_DBGAPI_REGISTER_INFO_ARCHITECTURE = 1,
    /* char *, which the client frees */
    AMD_DBGAPI_REGISTER_INFO_NAME = 2,
    /* uint64_t, in bytes */
    AMD_DBGAPI_REGISTER_INFO_SIZE = 3,
    /* char *, which the client frees: a C type, or the fields of a flags32_t */
    AMD_DBGAPI_REGISTER_INFO_TYPE = 4,
    /* uint64_t, if it has a number */
    AMD_DBGAPI_REGISTER_INFO_DWARF = 5,
    /* amd_dbgapi_register_properties_t */
    AMD_DBGAPI_REGISTER_INFO_PROPERTIES = 6
} amd_dbgapi_register_info_t;

typedef enum {
    /* char *, which the client frees */
    AMD_DBGAPI_ADDRESS_CLASS_INFO_NAME = 1,
    /* amd_dbgapi_address_space_id_t */
    AMD_DBGAPI_ADDRESS_CLASS_INFO_ADDRESS_SPACE = 2,
    /* uint64_t */
    AMD_DBGAPI_ADDRESS_CLASS_INFO_DWARF = 3
} amd_dbgapi_address_class_info_t;

typedef enum {
    /* char *, which the client frees */
    AMD_DBGAPI_ADDRESS_SPACE_INFO_NAME = 1,
    /* uint64_t, in bits */
    AMD_DBGAPI_ADDRESS_SPACE_INFO_ADDRESS_SIZE = 2,
    /* uint64_t */
    AMD_DBGAPI_ADDRESS_SPACE_INFO_NULL_ADDRESS = 3,
    /* amd_dbgapi_address_space_access_t */
    AMD_DBGAPI_ADDRESS_SPACE_INFO_ACCESS = 4,
    /* uint64_t */
    AMD_DBGAPI_ADDRESS_SPACE_INFO_DWARF = 5
} amd_dbgapi_address_space_info_t;

typedef enum {
    /* amd_dbgapi_process_id_t */
    AMD_DBGAPI_EVENT_INFO_PROCESS = 1,
    /* amd_dbgapi_event_kind_t */
    AMD_DBGAPI_EVENT_INFO_KIND = 2,
    /* amd_dbgapi_wave_id_t, for the events of waves */
    AMD_DBGAPI_EVENT_INFO_WAVE = 3,
    /* amd_dbgapi_breakpoint_id_t, for BREAKPOINT_RESUME */
    AMD_DBGAPI_EVENT_INFO_BREAKPOINT = 4,
    /* amd_dbgapi_client_thread_id_t, for BREAKPOINT_RESUME */
    AMD_DBGAPI_EVENT_INFO_CLIENT_THREAD = 5,
    /* amd_dbgapi_runtime_state_t, for RUNTIME */
    AMD_DBGAPI_EVENT_INFO_RUNTIME_STATE = 6,
    /* amd_dbgapi_queue_id_t, for QUEUE_ERROR */
    AMD_DBGAPI_EVENT_INFO_QUEUE = 7
} amd_dbgapi_event_info_t;

typedef enum {
    /* amd_dbgapi_process_id_t */
    AMD_DBGAPI_BREAKPOINT_INFO_PROCESS = 1
} amd_dbgapi_breakpoint_info_t;

typedef enum {
    /* pid_t, of a process that the calling thread traces. Not available for a core file. */
    AMD_DBGAPI_CLIENT_PROCESS_INFO_OS_PID = 1,
    /* amd_dbgapi_core_state_data_t, for a core file. The library frees its data. */
    AMD_DBGAPI_CLIENT_PROCESS_INFO_CORE_STATE = 2
} amd_dbgapi_client_process_info_t;

typedef struct { uint64_t handle; } amd_dbgapi_address_class_id_t;
#define AMD_DBGAPI_ADDRESS_CLASS_NONE AMD_DBGAPI_HANDLE_LITERAL(amd_dbgapi_address_class_id_t, 0)

typedef struct { uint64_t handle; } amd_dbgapi_address_space_id_t;
#define AMD_DBGAPI_ADDRESS_SPACE_NONE AMD_DBGAPI_HANDLE_LITERAL(amd_dbgapi_address_space_id_t, 0)

typedef struct { uint64_t handle; } amd_dbgapi_agent_id_t;
#define AMD_DBGAPI_AGENT_NONE AMD_DBGAPI_HANDLE_LITERAL(amd_dbgapi_agent_id_t, 0)

typedef struct { uint64_t handle; } amd_dbgapi_architecture_id_t;
#define AMD_DBGAPI_ARCHITECTURE_NONE AMD_DBGAPI_HANDLE_LITERAL(amd_dbgapi_architecture_id_t, 0)

typedef struct { uint64_t handle; } amd_dbgapi_breakpoint_id_t;
#define AMD_DBGAPI_BREAKPOINT_NONE AMD_DBGAPI_HANDLE_LITERAL(amd_dbgapi_breakpoint_id_t, 0)

typedef struct { uint64_t handle; } amd_dbgapi_code_object_id_t;
#define AMD_DBGAPI_CODE_OBJECT_NONE AMD_DBGAPI_HANDLE_LITERAL(amd_dbgapi_code_object_id_t, 0)

typedef struct { uint64_t handle; } amd_dbgapi_dispatch_id_t;
#define AMD_DBGAPI_DISPATCH_NONE AMD_DBGAPI_HANDLE_LITERAL(amd_dbgapi_dispatch_id_t, 0)

typedef struct { uint64_t handle; } amd_dbgapi_displaced_stepping_id_t;
#define AMD_DBGAPI_DISPLACED_STEPPING_NONE AMD_DBGAPI_HANDLE_LITERAL(amd_dbgapi_displaced_stepping_id_t, 0)

typedef struct { uint64_t handle; } amd_dbgapi_event_id_t;
#define AMD_DBGAPI_EVENT_NONE AMD_DBGAPI_HANDLE_LITERAL(amd_dbgapi_event_id_t, 0)

typedef struct { uint64_t handle; } amd_dbgapi_process_id_t;
#define AMD_DBGAPI_PROCESS_NONE AMD_DBGAPI_HANDLE_LITERAL(amd_dbgapi_process_id_t, 0)

typedef struct { uint64_t handle; } amd_dbgapi_queue_id_t;
#define AMD_DBGAPI_QUEUE_NONE AMD_DBGAPI_HANDLE_LITERAL(amd_dbgapi_queue_id_t, 0)

typedef struct { uint64_t handle; } amd_dbgapi_register_class_id_t;
#define AMD_DBGAPI_REGISTER_CLASS_NONE AMD_DBGAPI_HANDLE_LITERAL(amd_dbgapi_register_class_id_t, 0)

typedef struct { uint64_t handle; } amd_dbgapi_register_id_t;
#define AMD_DBGAPI_REGISTER_NONE AMD_DBGAPI_HANDLE_LITERAL(amd_dbgapi_register_id_t, 0)

typedef struct { uint64_t handle; } amd_dbgapi_watchpoint_id_t;
#define AMD_DBGAPI_WATCHPOINT_NONE AMD_DBGAPI_HANDLE_LITERAL(amd_dbgapi_watchpoint_id_t, 0)

typedef struct { uint64_t handle; } amd_dbgapi_wave_id_t;
#define AMD_DBGAPI_WAVE_NONE AMD_DBGAPI_HANDLE_LITERAL(amd_dbgapi_wave_id_t, 0)

typedef struct { uint64_t handle; } amd_dbgapi_workgroup_id_t;
#define AMD_DBGAPI_WORKGROUP_NONE AMD_DBGAPI_HANDLE_LITERAL(amd_dbgapi_workgroup_id_t, 0)

typedef struct amd_dbgapi_client_process_s *amd_dbgapi_client_process_id_t;

typedef struct amd_dbgapi_client_thread_s *amd_dbgapi_client_thread_id_t;

typedef struct amd_dbgapi_symbolizer_id_s *amd_dbgapi_symbolizer_id_t;

/* The contents of a core file's AMDGPU note. */
typedef struct amd_dbgapi_core_state_data_s {
    amd_dbgapi_endianness_t endianness;
    size_t size;
    const void *data;
} amd_dbgapi_core_state_data_t;

typedef struct amd_dbgapi_watchpoint_list_s {
    size_t count;
    amd_dbgapi_watchpoint_id_t *watchpoint_ids;
} amd_dbgapi_watchpoint_list_t;

/* What comes with a DIRECT_CALL_REGISTER_PAIR. */
typedef struct amd_dbgapi_direct_call_register_pair_information_s {
    uint64_t target_address;
    amd_dbgapi_register_id_t saved_return_address_register[2];
} amd_dbgapi_direct_call_register_pair_information_t;

/* What the client does for the library. None may be null, and none may call the library. */
typedef struct amd_dbgapi_callbacks_s {
    /* As malloc. Every array and string that the library returns comes from here. */
    void *(*allocate_memory)(size_t);
    /* As free. */
    void (*deallocate_memory)(void *);
    /* Takes the size of the answer, and where it goes. */
    amd_dbgapi_status_t (*client_process_get_info)(amd_dbgapi_client_process_id_t, amd_dbgapi_client_process_info_t, size_t, void *);
    /* At an address in host code. Hits go to amd_dbgapi_report_breakpoint_hit. */
    amd_dbgapi_status_t (*insert_breakpoint)(amd_dbgapi_client_process_id_t, uint64_t, amd_dbgapi_breakpoint_id_t);
    amd_dbgapi_status_t (*remove_breakpoint)(amd_dbgapi_client_process_id_t, amd_dbgapi_breakpoint_id_t);
    /* Takes an address, a size to update, and a buffer to read into or else one to write. */
    amd_dbgapi_status_t (*xfer_global_memory)(amd_dbgapi_client_process_id_t, uint64_t, uint64_t *, void *, const void *);
    void (*log_message)(amd_dbgapi_log_level_t, const char *);
} amd_dbgapi_callbacks_t;

/* Of the interface. Any of the pointers may be null. */
void amd_dbgapi_get_version(
    uint32_t *major,
    uint32_t *minor,
    uint32_t *patch) AMD_DBGAPI_VERSION_0_54;

const char *amd_dbgapi_get_build_name(void) AMD_DBGAPI_VERSION_0_54;

/* It starts as NONE. Messages go to the log_message callback. */
void amd_dbgapi_set_log_level(
    amd_dbgapi_log_level_t level) AMD_DBGAPI_VERSION_0_54;

/* The text is the library's own. Needs no initialization. */
amd_dbgapi_status_t amd_dbgapi_get_status_string(
    amd_dbgapi_status_t status,
    const char **text) AMD_DBGAPI_VERSION_0_54;

/* Must come before any other call, but for versions, status strings and the log level. */
amd_dbgapi_status_t amd_dbgapi_initialize(
    amd_dbgapi_callbacks_t *callbacks) AMD_DBGAPI_VERSION_0_76;

/* Detaches from every process. */
amd_dbgapi_status_t amd_dbgapi_finalize(void) AMD_DBGAPI_VERSION_0_54;

/* By the EF_AMDGPU_MACH bits of an ELF header's flags. */
amd_dbgapi_status_t amd_dbgapi_get_architecture(
    uint32_t elf_amdgpu_machine,
    amd_dbgapi_architecture_id_t *architecture_id) AMD_DBGAPI_VERSION_0_54;

amd_dbgapi_status_t amd_dbgapi_architecture_get_info(
    amd_dbgapi_architecture_id_t architecture_id,
    amd_dbgapi_architecture_info_t query,
    size_t value_size,
    void *value) AMD_DBGAPI_VERSION_0_54;

/* `size` goes in as that of `memory` and comes out as the instruction's. `text` and
   `symbolizer` may be null. The symbolizer allocates a name for a branch target, or gives
   SYMBOL_NOT_FOUND. */
amd_dbgapi_status_t amd_dbgapi_disassemble_instruction(
    amd_dbgapi_architecture_id_t architecture_id,
    uint64_t address,
    uint64_t *size,
    const void *memory,
    char **text,
    amd_dbgapi_symbolizer_id_t symbolizer_id,
    amd_dbgapi_status_t (*symbolizer)(amd_dbgapi_symbolizer_id_t, uint64_t, char **)) AMD_DBGAPI_VERSION_0_54;

/* `size` is as in disassembling. `properties` and `information` may be null. */
amd_dbgapi_status_t amd_dbgapi_classify_instruction(
    amd_dbgapi_architecture_id_t architecture_id,
    uint64_t address,
    uint64_t *size,
    const void *memory,
    amd_dbgapi_instruction_kind_t *kind,
    amd_dbgapi_instruction_properties_t *properties,
    void **information) AMD_DBGAPI_VERSION_0_58;

amd_dbgapi_status_t amd_dbgapi_architecture_register_list(
    amd_dbgapi_architecture_id_t architecture_id,
    size_t *count,
    amd_dbgapi_register_id_t **registers) AMD_DBGAPI_VERSION_0_54;

amd_dbgapi_status_t amd_dbgapi_register_get_info(
    amd_dbgapi_register_id_t register_id,
    amd_dbgapi_register_info_t query,
    size_t value_size,
    void *value) AMD_DBGAPI_VERSION_0_70;

amd_dbgapi_status_t amd_dbgapi_dwarf_register_to_register(
    amd_dbgapi_architecture_id_t architecture_id,
    uint64_t number,
    amd_dbgapi_register_id_t *register_id) AMD_DBGAPI_VERSION_0_54;

amd_dbgapi_status_t amd_dbgapi_architecture_register_class_list(
    amd_dbgapi_architecture_id_t architecture_id,
    size_t *count,
    amd_dbgapi_register_class_id_t **classes) AMD_DBGAPI_VERSION_0_54;

amd_dbgapi_status_t amd_dbgapi_architecture_register_class_get_info(
    amd_dbgapi_register_class_id_t register_class_id,
    amd_dbgapi_register_class_info_t query,
    size_t value_size,
    void *value) AMD_DBGAPI_VERSION_0_54;

amd_dbgapi_status_t amd_dbgapi_register_is_in_register_class(
    amd_dbgapi_register_class_id_t register_class_id,
    amd_dbgapi_register_id_t register_id,
    amd_dbgapi_register_class_state_t *state) AMD_DBGAPI_VERSION_0_54;

amd_dbgapi_status_t amd_dbgapi_architecture_address_space_list(
    amd_dbgapi_architecture_id_t architecture_id,
    size_t *count,
    amd_dbgapi_address_space_id_t **spaces) AMD_DBGAPI_VERSION_0_54;

amd_dbgapi_status_t amd_dbgapi_address_space_get_info(
    amd_dbgapi_address_space_id_t address_space_id,
    amd_dbgapi_address_space_info_t query,
    size_t value_size,
    void *value) AMD_DBGAPI_VERSION_0_62;

amd_dbgapi_status_t amd_dbgapi_dwarf_address_space_to_address_space(
    amd_dbgapi_architecture_id_t architecture_id,
    uint64_t number,
    amd_dbgapi_address_space_id_t *address_space_id) AMD_DBGAPI_VERSION_0_54;

amd_dbgapi_status_t amd_dbgapi_architecture_address_class_list(
    amd_dbgapi_architecture_id_t architecture_id,
    size_t *count,
    amd_dbgapi_address_class_id_t **classes) AMD_DBGAPI_VERSION_0_54;

amd_dbgapi_status_t amd_dbgapi_address_class_get_info(
    amd_dbgapi_address_class_id_t address_class_id,
    amd_dbgapi_address_class_info_t query,
    size_t value_size,
    void *value) AMD_DBGAPI_VERSION_0_62;

amd_dbgapi_status_t amd_dbgapi_dwarf_address_class_to_address_class(
    amd_dbgapi_architecture_id_t architecture_id,
    uint64_t number,
    amd_dbgapi_address_class_id_t *address_class_id) AMD_DBGAPI_VERSION_0_54;

amd_dbgapi_status_t amd_dbgapi_address_dependency(
    amd_dbgapi_address_space_id_t address_space_id,
    uint64_t address,
    amd_dbgapi_segment_address_dependency_t *dependency) AMD_DBGAPI_VERSION_0_64;

/* To a traced process, before or after its runtime starts, or to a core file. */
amd_dbgapi_status_t amd_dbgapi_process_attach(
    amd_dbgapi_client_process_id_t client_process_id,
    amd_dbgapi_process_id_t *process_id) AMD_DBGAPI_VERSION_0_56;

/* Resumes the waves that have not faulted. The client removes its breakpoints first. */
amd_dbgapi_status_t amd_dbgapi_process_detach(
    amd_dbgapi_process_id_t process_id) AMD_DBGAPI_VERSION_0_54;

amd_dbgapi_status_t amd_dbgapi_process_get_info(
    amd_dbgapi_process_id_t process_id,
    amd_dbgapi_process_info_t query,
    size_t value_size,
    void *value) AMD_DBGAPI_VERSION_0_77;

/* Takes AMD_DBGAPI_PROCESS_NONE for all. */
amd_dbgapi_status_t amd_dbgapi_process_set_progress(
    amd_dbgapi_process_id_t process_id,
    amd_dbgapi_progress_t progress) AMD_DBGAPI_VERSION_0_76;

amd_dbgapi_status_t amd_dbgapi_process_set_wave_creation(
    amd_dbgapi_process_id_t process_id,
    amd_dbgapi_wave_creation_t creation) AMD_DBGAPI_VERSION_0_76;

amd_dbgapi_status_t amd_dbgapi_set_memory_precision(
    amd_dbgapi_process_id_t process_id,
    amd_dbgapi_memory_precision_t precision) AMD_DBGAPI_VERSION_0_54;

amd_dbgapi_status_t amd_dbgapi_set_alu_exceptions_precision(
    amd_dbgapi_process_id_t process_id,
    amd_dbgapi_alu_exceptions_precision_t precision) AMD_DBGAPI_VERSION_0_77;

/* Makes the memory fit for a core file. Forward progress and wave creation must be off. */
amd_dbgapi_status_t amd_dbgapi_process_freeze(
    amd_dbgapi_process_id_t process_id) AMD_DBGAPI_VERSION_0_76;

amd_dbgapi_status_t amd_dbgapi_process_unfreeze(
    amd_dbgapi_process_id_t process_id) AMD_DBGAPI_VERSION_0_76;

/* Takes AMD_DBGAPI_PROCESS_NONE for any. Each event must be reported as processed. */
amd_dbgapi_status_t amd_dbgapi_process_next_pending_event(
    amd_dbgapi_process_id_t process_id,
    amd_dbgapi_event_id_t *event_id,
    amd_dbgapi_event_kind_t *kind) AMD_DBGAPI_VERSION_0_54;

amd_dbgapi_status_t amd_dbgapi_event_get_info(
    amd_dbgapi_event_id_t event_id,
    amd_dbgapi_event_info_t query,
    size_t value_size,
    void *value) AMD_DBGAPI_VERSION_0_54;

amd_dbgapi_status_t amd_dbgapi_event_processed(
    amd_dbgapi_event_id_t event_id) AMD_DBGAPI_VERSION_0_54;

amd_dbgapi_status_t amd_dbgapi_breakpoint_get_info(
    amd_dbgapi_breakpoint_id_t breakpoint_id,
    amd_dbgapi_breakpoint_info_t query,
    size_t value_size,
    void *value) AMD_DBGAPI_VERSION_0_54;

/* A thread that must halt waits for a BREAKPOINT_RESUME event. */
amd_dbgapi_status_t amd_dbgapi_report_breakpoint_hit(
    amd_dbgapi_breakpoint_id_t breakpoint_id,
    amd_dbgapi_client_thread_id_t client_thread_id,
    amd_dbgapi_breakpoint_action_t *action) AMD_DBGAPI_VERSION_0_54;

amd_dbgapi_status_t amd_dbgapi_process_code_object_list(
    amd_dbgapi_process_id_t process_id,
    size_t *count,
    amd_dbgapi_code_object_id_t **code_objects,
    amd_dbgapi_changed_t *changed) AMD_DBGAPI_VERSION_0_54;

amd_dbgapi_status_t amd_dbgapi_code_object_get_info(
    amd_dbgapi_code_object_id_t code_object_id,
    amd_dbgapi_code_object_info_t query,
    size_t value_size,
    void *value) AMD_DBGAPI_VERSION_0_54;

amd_dbgapi_status_t amd_dbgapi_process_agent_list(
    amd_dbgapi_process_id_t process_id,
    size_t *count,
    amd_dbgapi_agent_id_t **agents,
    amd_dbgapi_changed_t *changed) AMD_DBGAPI_VERSION_0_54;

amd_dbgapi_status_t amd_dbgapi_agent_get_info(
    amd_dbgapi_agent_id_t agent_id,
    amd_dbgapi_agent_info_t query,
    size_t value_size,
    void *value) AMD_DBGAPI_VERSION_0_67;

amd_dbgapi_status_t amd_dbgapi_process_queue_list(
    amd_dbgapi_process_id_t process_id,
    size_t *count,
    amd_dbgapi_queue_id_t **queues,
    amd_dbgapi_changed_t *changed) AMD_DBGAPI_VERSION_0_54;

amd_dbgapi_status_t amd_dbgapi_queue_get_info(
    amd_dbgapi_queue_id_t queue_id,
    amd_dbgapi_queue_info_t query,
    size_t value_size,
    void *value) AMD_DBGAPI_VERSION_0_68;

/* The packets that have not finished. `bytes` may be null. */
amd_dbgapi_status_t amd_dbgapi_queue_packet_list(
    amd_dbgapi_queue_id_t queue_id,
    uint64_t *read_index,
    uint64_t *write_index,
    size_t *size,
    void **bytes) AMD_DBGAPI_VERSION_0_54;

/* Those that have waves. */
amd_dbgapi_status_t amd_dbgapi_process_dispatch_list(
    amd_dbgapi_process_id_t process_id,
    size_t *count,
    amd_dbgapi_dispatch_id_t **dispatches,
    amd_dbgapi_changed_t *changed) AMD_DBGAPI_VERSION_0_54;

amd_dbgapi_status_t amd_dbgapi_dispatch_get_info(
    amd_dbgapi_dispatch_id_t dispatch_id,
    amd_dbgapi_dispatch_info_t query,
    size_t value_size,
    void *value) AMD_DBGAPI_VERSION_0_54;

amd_dbgapi_status_t amd_dbgapi_process_workgroup_list(
    amd_dbgapi_process_id_t process_id,
    size_t *count,
    amd_dbgapi_workgroup_id_t **workgroups,
    amd_dbgapi_changed_t *changed) AMD_DBGAPI_VERSION_0_64;

amd_dbgapi_status_t amd_dbgapi_workgroup_get_info(
    amd_dbgapi_workgroup_id_t workgroup_id,
    amd_dbgapi_workgroup_info_t query,
    size_t value_size,
    void *value) AMD_DBGAPI_VERSION_0_64;

amd_dbgapi_status_t amd_dbgapi_process_wave_list(
    amd_dbgapi_process_id_t process_id,
    size_t *count,
    amd_dbgapi_wave_id_t **waves,
    amd_dbgapi_changed_t *changed) AMD_DBGAPI_VERSION_0_54;

amd_dbgapi_status_t amd_dbgapi_wave_get_info(
    amd_dbgapi_wave_id_t wave_id,
    amd_dbgapi_wave_info_t query,
    size_t value_size,
    void *value) AMD_DBGAPI_VERSION_0_64;

/* An event follows: WAVE_STOP, or WAVE_COMMAND_TERMINATED. */
amd_dbgapi_status_t amd_dbgapi_wave_stop(
    amd_dbgapi_wave_id_t wave_id) AMD_DBGAPI_VERSION_0_76;

/* With exceptions, the wave stays halted and the runtime is told of them. */
amd_dbgapi_status_t amd_dbgapi_wave_resume(
    amd_dbgapi_wave_id_t wave_id,
    amd_dbgapi_resume_mode_t mode,
    amd_dbgapi_exceptions_t exceptions) AMD_DBGAPI_VERSION_0_76;

/* `original` is what the breakpoint at the wave's PC replaced. Step the wave, then complete. */
amd_dbgapi_status_t amd_dbgapi_displaced_stepping_start(
    amd_dbgapi_wave_id_t wave_id,
    const void *original,
    amd_dbgapi_displaced_stepping_id_t *displaced_stepping_id) AMD_DBGAPI_VERSION_0_76;

/* A wave that has not stepped is back at its breakpoint. */
amd_dbgapi_status_t amd_dbgapi_displaced_stepping_complete(
    amd_dbgapi_wave_id_t wave_id,
    amd_dbgapi_displaced_stepping_id_t displaced_stepping_id) AMD_DBGAPI_VERSION_0_76;

amd_dbgapi_status_t amd_dbgapi_displaced_stepping_get_info(
    amd_dbgapi_displaced_stepping_id_t displaced_stepping_id,
    amd_dbgapi_displaced_stepping_info_t query,
    size_t value_size,
    void *value) AMD_DBGAPI_VERSION_0_54;

/* It may cover more, or only the start: ask for its address and size. */
amd_dbgapi_status_t amd_dbgapi_set_watchpoint(
    amd_dbgapi_process_id_t process_id,
    uint64_t address,
    uint64_t size,
    amd_dbgapi_watchpoint_kind_t kind,
    amd_dbgapi_watchpoint_id_t *watchpoint_id) AMD_DBGAPI_VERSION_0_76;

amd_dbgapi_status_t amd_dbgapi_remove_watchpoint(
    amd_dbgapi_watchpoint_id_t watchpoint_id) AMD_DBGAPI_VERSION_0_76;

amd_dbgapi_status_t amd_dbgapi_watchpoint_get_info(
    amd_dbgapi_watchpoint_id_t watchpoint_id,
    amd_dbgapi_watchpoint_info_t query,
    size_t value_size,
    void *value) AMD_DBGAPI_VERSION_0_62;

amd_dbgapi_status_t amd_dbgapi_wave_register_list(
    amd_dbgapi_wave_id_t wave_id,
    size_t *count,
    amd_dbgapi_register_id_t **registers) AMD_DBGAPI_VERSION_0_54;

amd_dbgapi_status_t amd_dbgapi_wave_register_exists(
    amd_dbgapi_wave_id_t wave_id,
    amd_dbgapi_register_id_t register_id,
    amd_dbgapi_register_exists_t *exists) AMD_DBGAPI_VERSION_0_54;

amd_dbgapi_status_t amd_dbgapi_read_register(
    amd_dbgapi_wave_id_t wave_id,
    amd_dbgapi_register_id_t register_id,
    uint64_t offset,
    uint64_t value_size,
    void *value) AMD_DBGAPI_VERSION_0_62;

amd_dbgapi_status_t amd_dbgapi_write_register(
    amd_dbgapi_wave_id_t wave_id,
    amd_dbgapi_register_id_t register_id,
    uint64_t offset,
    uint64_t value_size,
    const void *value) AMD_DBGAPI_VERSION_0_76;

amd_dbgapi_status_t amd_dbgapi_prefetch_register(
    amd_dbgapi_wave_id_t wave_id,
    amd_dbgapi_register_id_t register_id,
    uint64_t count) AMD_DBGAPI_VERSION_0_62;

/* The wave and the lane may be none where the address does not depend on them. `value_size`
   comes out as the number of bytes moved, and it is an error only if none could be. */
amd_dbgapi_status_t amd_dbgapi_read_memory(
    amd_dbgapi_process_id_t process_id,
    amd_dbgapi_wave_id_t wave_id,
    uint32_t lane_id,
    amd_dbgapi_address_space_id_t address_space_id,
    uint64_t address,
    uint64_t *value_size,
    void *value) AMD_DBGAPI_VERSION_0_54;

/* As reading. */
amd_dbgapi_status_t amd_dbgapi_write_memory(
    amd_dbgapi_process_id_t process_id,
    amd_dbgapi_wave_id_t wave_id,
    uint32_t lane_id,
    amd_dbgapi_address_space_id_t address_space_id,
    uint64_t address,
    uint64_t *value_size,
    const void *value) AMD_DBGAPI_VERSION_0_76;

/* `contiguous` is how many bytes follow on in both spaces. */
amd_dbgapi_status_t amd_dbgapi_convert_address_space(
    amd_dbgapi_wave_id_t wave_id,
    uint32_t lane_id,
    amd_dbgapi_address_space_id_t from,
    uint64_t address,
    amd_dbgapi_address_space_id_t to,
    uint64_t *converted,
    uint64_t *contiguous) AMD_DBGAPI_VERSION_0_62;

amd_dbgapi_status_t amd_dbgapi_address_is_in_address_class(
    amd_dbgapi_wave_id_t wave_id,
    uint32_t lane_id,
    amd_dbgapi_address_space_id_t address_space_id,
    uint64_t address,
    amd_dbgapi_address_class_id_t address_class_id,
    amd_dbgapi_address_class_state_t *state) AMD_DBGAPI_VERSION_0_54;

#ifdef __cplusplus
}
#endif

#endif
