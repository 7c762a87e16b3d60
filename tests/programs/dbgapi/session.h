// What every debugger does for the library: tracing the program, its callbacks, and events.
#pragma once
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api.h"

static amd_dbgapi_process_id_t process;
static pid_t child;
static int child_memory = -1, child_signals, child_status;
static bool child_is_gone;
static struct {
    amd_dbgapi_breakpoint_id_t id;
    uint64_t address;
    uint8_t original;
} host_breakpoint;

#define CLIENT ((amd_dbgapi_client_process_id_t) & child)

// Writes nothing once the program has gone.
static void poke(uint64_t address, uint8_t byte) { CHECK(pwrite(child_memory, &byte, 1, address) >= 0); }

static Status insert_breakpoint(amd_dbgapi_client_process_id_t client, uint64_t address, amd_dbgapi_breakpoint_id_t id) {
    CHECK(client == CLIENT && !host_breakpoint.address);
    CHECK(pread(child_memory, &host_breakpoint.original, 1, address) == 1);
    host_breakpoint.id = id, host_breakpoint.address = address;
    poke(address, 0xcc);
    return AMD_DBGAPI_STATUS_SUCCESS;
}

static Status remove_breakpoint(amd_dbgapi_client_process_id_t client, amd_dbgapi_breakpoint_id_t id) {
    CHECK(client == CLIENT && id.handle == host_breakpoint.id.handle);
    poke(host_breakpoint.address, host_breakpoint.original);
    host_breakpoint.address = 0;
    return AMD_DBGAPI_STATUS_SUCCESS;
}

static void log_message(amd_dbgapi_log_level_t level, const char *message) { fprintf(stderr, "log %d: %s\n", level, message); }

#if AMD_DBGAPI_VERSION_MINOR < 77
static Status get_os_pid(amd_dbgapi_client_process_id_t client, pid_t *pid) {
    *pid = *(pid_t *)client;
    return AMD_DBGAPI_STATUS_SUCCESS;
}

static amd_dbgapi_callbacks_t callbacks = {malloc, free, get_os_pid, insert_breakpoint, remove_breakpoint, log_message};
#else
// Once this has data, the client stands for a core file.
static amd_dbgapi_core_state_data_t core_state;

static Status get_info(amd_dbgapi_client_process_id_t client, amd_dbgapi_client_process_info_t query, size_t size, void *value) {
    bool wants_pid = query == AMD_DBGAPI_CLIENT_PROCESS_INFO_OS_PID;
    if (wants_pid == (core_state.data != NULL)) return AMD_DBGAPI_STATUS_ERROR_NOT_AVAILABLE;
    CHECK(size == (wants_pid ? sizeof(pid_t) : sizeof core_state));
    amd_dbgapi_core_state_data_t copy = core_state;
    if (!wants_pid) copy.data = memcpy(malloc(copy.size), copy.data, copy.size);
    memcpy(value, wants_pid ? (void *)client : &copy, size);
    return AMD_DBGAPI_STATUS_SUCCESS;
}

static Status transfer(amd_dbgapi_client_process_id_t client, uint64_t address, uint64_t *size, void *into, const void *from) {
    CHECK(client && !into != !from);
    ssize_t done = into ? pread(child_memory, into, *size, address) : pwrite(child_memory, from, *size, address);
    *size = done > 0 ? done : 0;
    return done > 0 ? AMD_DBGAPI_STATUS_SUCCESS : done == 0 ? AMD_DBGAPI_STATUS_ERROR_PROCESS_EXITED
                                                            : AMD_DBGAPI_STATUS_ERROR_MEMORY_ACCESS;
}

static amd_dbgapi_callbacks_t callbacks = {malloc, free, get_info, insert_breakpoint, remove_breakpoint, transfer, log_message};
#endif

// Leaves the program stopped at its first instruction. Only its first thread is traced.
static void start_child(char **command) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    CHECK((child = fork()) >= 0);
    if (!child) {
        dup2(STDERR_FILENO, STDOUT_FILENO);
        OK(ptrace(PTRACE_TRACEME, 0, NULL, NULL));
        OK(execv(command[0], command));
    }
    OK(sigprocmask(SIG_BLOCK, &signals, NULL));
    child_signals = signalfd(-1, &signals, SFD_NONBLOCK);
    CHECK(waitpid(child, &child_status, 0) == child && WIFSTOPPED(child_status));
    OK(ptrace(PTRACE_SETOPTIONS, child, NULL, PTRACE_O_EXITKILL));
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/mem", child);
    CHECK((child_memory = open(path, O_RDWR)) >= 0);
}

static void continue_child(long signal) { ptrace(PTRACE_CONT, child, NULL, signal); }

static void leave_host_breakpoint(void) {
    struct user_regs_struct registers;
    OK(ptrace(PTRACE_GETREGS, child, NULL, &registers));
    CHECK(--registers.rip == host_breakpoint.address);
    OK(ptrace(PTRACE_SETREGS, child, NULL, &registers));
    poke(host_breakpoint.address, host_breakpoint.original);
    OK(ptrace(PTRACE_SINGLESTEP, child, NULL, NULL));
    CHECK(waitpid(child, &child_status, 0) == child);
    poke(host_breakpoint.address, 0xcc);
    continue_child(0);
}

static void serve_child(void) {
    while (!child_is_gone && waitpid(child, &child_status, WNOHANG) == child) {
        amd_dbgapi_breakpoint_action_t action;
        if (!WIFSTOPPED(child_status)) {
            child_is_gone = true;
        } else if (WSTOPSIG(child_status) != SIGTRAP) {
            continue_child(WSTOPSIG(child_status));
        } else {
            CALL(report_breakpoint_hit, host_breakpoint.id, (amd_dbgapi_client_thread_id_t)&child_status, &action);
            if (action == AMD_DBGAPI_BREAKPOINT_ACTION_RESUME) leave_host_breakpoint();
        }
    }
}

static void show_code_objects(void) {
    OF_PROCESS(code_object, objects);
    printf("%zu code objects\n", objects_count);
    for (size_t i = 0; i < objects_count; i++) {
        char *uri = QUERY(code_object, char *, objects[i], CODE_OBJECT_INFO_URI_NAME);
        CHECK(QUERY(code_object, process, objects[i], CODE_OBJECT_INFO_PROCESS).handle == process.handle);
        char magic[4];
        CHECK(pread(child_memory, magic, 4, QUERY(code_object, ptrdiff_t, objects[i], CODE_OBJECT_INFO_LOAD_ADDRESS)) == 4);
        printf("  %s, whose image starts with %.3s\n", strncmp(uri, "memory:", 7) ? uri : "memory", magic + 1);
    }
}

typedef struct {
    amd_dbgapi_event_kind_t kind;
    Wave wave;
} Event;

// Takes an event if there is one, and does what it asks of the host.
static Event take_event(void) {
    amd_dbgapi_event_id_t id;
    Event event = {0};
    CALL(process_next_pending_event, process, &id, &event.kind);
    if (event.kind == AMD_DBGAPI_EVENT_KIND_NONE) return event;
    CHECK(QUERY(event, event.kind, id, EVENT_INFO_KIND) == event.kind);
    CHECK(QUERY(event, process, id, EVENT_INFO_PROCESS).handle == process.handle);
    switch (event.kind) {
    case AMD_DBGAPI_EVENT_KIND_RUNTIME: printf("runtime state %u\n", QUERY(event, uint32_t, id, EVENT_INFO_RUNTIME_STATE)); break;
    case AMD_DBGAPI_EVENT_KIND_CODE_OBJECT_LIST_UPDATED: show_code_objects(); break;
    case AMD_DBGAPI_EVENT_KIND_QUEUE_ERROR: puts("queue error"); break;
    case AMD_DBGAPI_EVENT_KIND_BREAKPOINT_RESUME:
        CHECK(QUERY(event, host_breakpoint.id, id, EVENT_INFO_BREAKPOINT).handle == host_breakpoint.id.handle);
        CHECK(QUERY(event, void *, id, EVENT_INFO_CLIENT_THREAD) == &child_status);
        leave_host_breakpoint();
        break;
    default: event.wave = QUERY(event, Wave, id, EVENT_INFO_WAVE);
    }
    CALL(event_processed, id);
    return event;
}

// Serves the program until a wave has an event. Gives no event if the program ends first, or if
// nothing at all happens for `milliseconds`.
static Event next_wave_event(int milliseconds) {
    int notifier = QUERY(process, int, process, PROCESS_INFO_NOTIFIER);
    struct pollfd sources[] = {{notifier, POLLIN, 0}, {child_signals, POLLIN, 0}};
    for (char bytes[256];;) {
        serve_child();
        if (child_is_gone) return (Event){0};
        Event event = take_event();
        if (event.wave.handle) return event;
        if (event.kind != AMD_DBGAPI_EVENT_KIND_NONE) continue;
        if (poll(sources, 2, milliseconds) == 0) return event;
        for (int i = 0; i < 2; i++)
            if (sources[i].revents) CHECK(read(sources[i].fd, bytes, sizeof bytes) > 0);
    }
}

static void show_end(void) {
    if (WIFEXITED(child_status)) printf("exit status %d\n", WEXITSTATUS(child_status));
    else printf("signal %d\n", WTERMSIG(child_status));
}

// Lets the program end, which no wave may interrupt.
static void finish(void) {
    CHECK(next_wave_event(-1).kind == AMD_DBGAPI_EVENT_KIND_NONE);
    show_end();
    CALL(process_detach, process);
}
