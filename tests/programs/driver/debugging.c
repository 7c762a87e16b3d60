// Uses the driver's debug interface directly, in the way that its argument names.
#define _GNU_SOURCE
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bare_queue.h"

#define MASK(name) KFD_EC_MASK(EC_##name)
#define AT(pointer) ((uintptr_t)(pointer))
// Leaves what the driver wrote back in `last`.
#define DEBUG(operation, ...) (last = (struct kfd_ioctl_dbg_trap_args){target, KFD_IOC_DBG_TRAP_##operation, {__VA_ARGS__}}, call(AMDKFD_IOC_DBG_TRAP, &last))
#define RUNTIME(mode) call(AMDKFD_IOC_RUNTIME_ENABLE, &(struct kfd_ioctl_runtime_enable_args){AT(&r_version), mode, 0})
#define UNTIL(condition) \
    while (!(condition)) usleep(200)

enum { S_NOP = 0xbf800000,
       S_ENDPGM = 0xbf810000,
       S_BARRIER = 0xbf8a0000,
       S_TRAP = 0xbf920000,
       HALT = 1 << 13,
       IN_BARRIER = 1 << 12,
       SINGLE_STEP = 1 << 11,
       STOPPED = 1 << 30 };

static struct kfd_ioctl_dbg_trap_args last;
static struct kfd_runtime_info runtime;
static pid_t target;
static int notifier[2], r_version = 10;

static int enable(uint64_t exceptions) { return DEBUG(ENABLE, .enable = {exceptions, AT(&runtime), sizeof runtime, notifier[1]}); }
static int suspend(Queue *queue) { return DEBUG(SUSPEND_QUEUES, .suspend_queues = {0, AT(&(uint32_t){queue->id}), 1, 0}); }
static int resume(Queue *queue) { return DEBUG(RESUME_QUEUES, .resume_queues = {AT(&(uint32_t){queue->id}), 1, 0}); }
static bool is_notified(int milliseconds) { return poll(&(struct pollfd){notifier[0], POLLIN, 0}, 1, milliseconds) == 1 && read(notifier[0], &(char){0}, 1) == 1; }

static uint64_t next_event(void) {
    while (DEBUG(QUERY_DEBUG_EVENT, .query_debug_event = {UINT64_MAX}) == -EAGAIN) CHECK(is_notified(-1));
    return last.query_debug_event.exception_mask;
}

static void await_success(pid_t child) {
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

// On gfx900, which has the fewest abilities.
static void refusals(void) {
    CHECK(DEBUG(DISABLE) == -EINVAL);
    CHECK(DEBUG(ENABLE, .enable = {0, AT(&runtime), sizeof runtime, 999}) == -EBADF);
    CHECK(DEBUG(ENABLE, .enable = {0, 8, sizeof runtime, notifier[1]}) == -EFAULT);
    CHECK(call(AMDKFD_IOC_DBG_TRAP, NULL) == -EFAULT);
    OK(DEBUG(ENABLE, .enable = {0, 0, 0, notifier[1]}));
    CHECK(last.enable.rinfo_size == sizeof runtime && enable(0) == -EALREADY);
    CHECK(DEBUG(GET_DEVICE_SNAPSHOT + 1) == -EINVAL);
    for (int operation = 0; operation <= KFD_IOC_DBG_TRAP_SET_FLAGS - KFD_IOC_DBG_TRAP_SET_WAVE_LAUNCH_OVERRIDE; operation++)
        CHECK(DEBUG(SET_WAVE_LAUNCH_OVERRIDE + operation) == -EPERM);
    OK(DEBUG(DISABLE));

    Queue *queue = create_queue();
    CHECK(RUNTIME(1) == -EEXIST);
    OK(call(AMDKFD_IOC_DESTROY_QUEUE, &(struct kfd_ioctl_destroy_queue_args){queue->id, 0}));
    CHECK(RUNTIME(3) == 0 && RUNTIME(1) == -EBUSY && enable(0) == 0);
    CHECK(runtime.r_debug == AT(&r_version) && runtime.runtime_state == DEBUG_RUNTIME_STATE_ENABLED && runtime.ttmp_setup);

    const uint32_t WATCH = KFD_DBG_TRAP_MASK_DBG_ADDRESS_WATCH;
    CHECK(DEBUG(SET_WAVE_LAUNCH_MODE, .launch_mode = {2}) == -EINVAL);
    CHECK(DEBUG(SET_WAVE_LAUNCH_OVERRIDE, .launch_override = {KFD_DBG_TRAP_OVERRIDE_REPLACE}) == -EINVAL);
    CHECK(DEBUG(SET_WAVE_LAUNCH_OVERRIDE, .launch_override = {0, 1, 1}) == -EACCES && last.launch_override.support_request_mask == WATCH);
    CHECK(DEBUG(SET_WAVE_LAUNCH_OVERRIDE, .launch_override = {0, WATCH, WATCH}) == 0 && last.launch_override.enable_mask == 0);
    CHECK(DEBUG(SET_WAVE_LAUNCH_OVERRIDE) == 0 && last.launch_override.enable_mask == WATCH);
    CHECK(DEBUG(SET_FLAGS, .set_flags = {KFD_DBG_TRAP_FLAG_SINGLE_MEM_OP}) == -EACCES && last.set_flags.flags == 0);

    CHECK(DEBUG(SET_NODE_ADDRESS_WATCH, .set_node_address_watch = {.gpu_id = gpu + 1}) == -ENODEV);
    for (uint32_t id = 0; id < 4; id++) CHECK(DEBUG(SET_NODE_ADDRESS_WATCH, .set_node_address_watch = {.gpu_id = gpu}) == 0 && last.set_node_address_watch.id == id);
    CHECK(DEBUG(SET_NODE_ADDRESS_WATCH, .set_node_address_watch = {.gpu_id = gpu}) == -ENOMEM);
    OK(DEBUG(CLEAR_NODE_ADDRESS_WATCH, .clear_node_address_watch = {gpu, 2}));
    CHECK(DEBUG(CLEAR_NODE_ADDRESS_WATCH, .clear_node_address_watch = {gpu, 2}) == -EINVAL);
    CHECK(DEBUG(CLEAR_NODE_ADDRESS_WATCH, .clear_node_address_watch = {gpu, 4}) == -EINVAL);

    CHECK(DEBUG(QUERY_DEBUG_EVENT) == -EAGAIN);
    CHECK(DEBUG(QUERY_EXCEPTION_INFO, .query_exception_info = {0, 8, gpu, EC_DEVICE_NEW}) == -EINVAL);
    CHECK(DEBUG(QUERY_EXCEPTION_INFO, .query_exception_info = {AT(&runtime), 8, gpu, EC_DEVICE_NEW}) == -ENODATA);
    CHECK(DEBUG(QUERY_EXCEPTION_INFO, .query_exception_info = {AT(&runtime), 8, gpu, EC_NONE}) == -EINVAL);
    CHECK(DEBUG(QUERY_EXCEPTION_INFO, .query_exception_info = {AT(&runtime), 8, 7, EC_QUEUE_NEW}) == -EINVAL);
    CHECK(DEBUG(SEND_RUNTIME_EVENT, .send_runtime_event = {MASK(DEVICE_MEMORY_VIOLATION), gpu + 1}) == -ENODEV);
    CHECK(DEBUG(GET_QUEUE_SNAPSHOT) == -EINVAL && DEBUG(GET_DEVICE_SNAPSHOT) == -EINVAL);
    CHECK(DEBUG(GET_DEVICE_SNAPSHOT, .device_snapshot = {0, 8, 1, 8}) == -EFAULT);
    CHECK(DEBUG(SUSPEND_QUEUES, .suspend_queues = {0, 0, 1}) == -EINVAL && DEBUG(SUSPEND_QUEUES, .suspend_queues = {0, 8, 1}) == -EFAULT);
    CHECK(DEBUG(SUSPEND_QUEUES, .suspend_queues = {0, AT(&runtime), UINT32_MAX}) == -EINVAL);
}

static void queues(void) {
    CHECK(RUNTIME(1) == 0 && enable(MASK(DEVICE_QUEUE_DELETE)) == 0);
    Queue *older = create_queue(), *newer = create_queue();
    CHECK(!is_notified(0) && DEBUG(SET_EXCEPTIONS_ENABLED, .set_exceptions_enabled = {UINT64_MAX}) == 0 && is_notified(0));

    // Only the entries that fit are written and cleared, and a queue stays new until it is.
    struct {
        struct kfd_queue_snapshot_entry entry;
        uint64_t later_field;
    } listed[2] = {0};
    OK(DEBUG(GET_QUEUE_SNAPSHOT, .queue_snapshot = {MASK(QUEUE_NEW), AT(listed), 1, sizeof *listed}));
    CHECK(last.queue_snapshot.num_queues == 2 && last.queue_snapshot.entry_size == sizeof listed->entry && !listed[1].entry.gpu_id);
    CHECK(listed->entry.queue_id == newer->id && listed->entry.exception_status == MASK(QUEUE_NEW) && listed->entry.ctx_save_restore_address == AT(newer->area));
    uint32_t ids[] = {older->id, newer->id, 77};
    CHECK(DEBUG(SUSPEND_QUEUES, .suspend_queues = {0, AT(ids), 3}) == 1);
    CHECK(ids[0] == (older->id | 1u << 31) && ids[1] == newer->id && ids[2] == (77 | 1u << 31));
    CHECK(next_event() == MASK(QUEUE_NEW) && last.query_debug_event.queue_id == older->id && last.query_debug_event.gpu_id == gpu);

    // A suspended queue starts nothing, and outlives a request to destroy it.
    older->code[0] = newer->code[0] = S_ENDPGM;
    launch(newer, 1), launch(older, 1);
    UNTIL(older->read == 1);
    CHECK(newer->read == 0 && resume(newer) == 1);
    UNTIL(newer->read == 1);
    struct kfd_ioctl_destroy_queue_args destroy = {newer->id, 0};
    CHECK(suspend(newer) == 1 && ioctl(kfd, AMDKFD_IOC_DESTROY_QUEUE, &destroy) == -1 && errno == EINTR);
    CHECK(resume(newer) == 1 && suspend(newer) == 0 && call(AMDKFD_IOC_DESTROY_QUEUE, &destroy) == 0);
    CHECK(next_event() == MASK(DEVICE_QUEUE_DELETE));

    // A packet's error reaches the runtime only when the debugger passes it on.
    older->ring[1].header = 77, *older->doorbell = 1;
    CHECK(next_event() == MASK(QUEUE_PACKET_UNSUPPORTED) && older->errors == 0);
    OK(DEBUG(SEND_RUNTIME_EVENT, .send_runtime_event = {MASK(QUEUE_PACKET_UNSUPPORTED), gpu, older->id}));
    CHECK(older->errors == MASK(QUEUE_PACKET_UNSUPPORTED));
}

static Queue *debugged_queue(uint64_t exceptions) {
    CHECK(RUNTIME(1) == 0 && enable(exceptions | MASK(QUEUE_NEW)) == 0);
    Queue *queue = create_queue();
    CHECK(next_event() == MASK(QUEUE_NEW));
    return queue;
}

// Leaves the queue suspended once the condition holds.
#define SUSPEND_WHEN(condition) \
    while (suspend(queue) == 1 && !(saved_waves(queue) && (condition))) CHECK(resume(queue) == 1 && usleep(200) == 0)
#define IS_STOPPED(wave) (saved(queue, wave)->ttmp[6] & STOPPED)
#define PC(wave) (saved(queue, wave)->pc - AT(queue->code))

static void let_go(Queue *queue, int wave) { saved(queue, wave)->status &= ~HALT, saved(queue, wave)->ttmp[6] &= ~STOPPED; }

static void let_finish(Queue *queue) {
    for (int wave = 0; wave < saved_waves(queue); wave++) let_go(queue, wave), saved(queue, wave)->mode &= ~SINGLE_STEP;
    CHECK(resume(queue) == 1);
    UNTIL(queue->read == queue->written);
}

// On gfx942, whose waves are not parked and can trap at their start and end.
static void waves(void) {
    Queue *queue = debugged_queue(UINT64_MAX);
    memcpy(queue->code, (uint32_t[]){S_NOP, S_BARRIER, S_ENDPGM}, 12);

    // As many waves start halted as there is room to save.
    OK(DEBUG(SET_WAVE_LAUNCH_MODE, .launch_mode = {KFD_DBG_TRAP_WAVE_LAUNCH_MODE_HALT}));
    launch(queue, 100);
    SUSPEND_WHEN(true);
    uint32_t used = queue->area->wave_state.wave_state_size, groups = saved_waves(queue) / 2;
    CHECK(used + used / groups > SAVE_BYTES - STACK_BYTES && queue->area->wave_state.wave_state_offset <= SAVE_BYTES);
    for (int wave = 0; wave < saved_waves(queue); wave++)
        CHECK(saved(queue, wave)->status & HALT && !IS_STOPPED(wave) && PC(wave) == 0 && saved(queue, wave)->ttmp[8] == wave / 2u);
    OK(DEBUG(SET_WAVE_LAUNCH_MODE, .launch_mode = {KFD_DBG_TRAP_WAVE_LAUNCH_MODE_NORMAL}));
    let_finish(queue);

    // A step of a barrier ends only when the other wave arrives.
    OK(DEBUG(SET_WAVE_LAUNCH_MODE, .launch_mode = {KFD_DBG_TRAP_WAVE_LAUNCH_MODE_DEBUG}));
    launch(queue, 1);
    CHECK(next_event() == MASK(QUEUE_WAVE_TRAP));
    SUSPEND_WHEN(IS_STOPPED(0) && IS_STOPPED(1));
    CHECK(PC(0) == 4 && saved(queue, 0)->trapsts == 1 << 25 && (saved(queue, 1)->ttmp[11] & ~(1u << 31)) == (1 << 6 | 1));
    let_go(queue, 0), resume(queue);
    SUSPEND_WHEN(saved(queue, 0)->status & IN_BARRIER);
    CHECK(PC(0) == 4 && !IS_STOPPED(0));
    let_go(queue, 1), resume(queue);
    SUSPEND_WHEN(IS_STOPPED(0) && IS_STOPPED(1));
    CHECK(PC(0) == 8 && PC(1) == 8);
    OK(DEBUG(SET_WAVE_LAUNCH_MODE, .launch_mode = {KFD_DBG_TRAP_WAVE_LAUNCH_MODE_NORMAL}));
    let_finish(queue);

    uint32_t ends = KFD_DBG_TRAP_MASK_TRAP_ON_WAVE_START | KFD_DBG_TRAP_MASK_TRAP_ON_WAVE_END;
    OK(DEBUG(SET_WAVE_LAUNCH_OVERRIDE, .launch_override = {0, ends, ends}));
    launch(queue, 1);
    SUSPEND_WHEN(IS_STOPPED(0) && IS_STOPPED(1));
    CHECK(PC(0) == 0 && saved(queue, 0)->trapsts == 1 << 23);
    let_go(queue, 0), let_go(queue, 1), saved(queue, 0)->trapsts = 0, resume(queue);
    SUSPEND_WHEN(IS_STOPPED(0) && IS_STOPPED(1));
    CHECK(PC(0) == 8 && saved(queue, 0)->trapsts == 1 << 24);
    let_finish(queue);
}

static void faults(void) {
    // An exception that the debugger has not asked for is the runtime's.
    Queue *queue = debugged_queue(MASK(DEVICE_MEMORY_VIOLATION));
    queue->code[0] = S_TRAP + 2;
    launch(queue, 1);
    SUSPEND_WHEN(IS_STOPPED(0) && IS_STOPPED(1));
    CHECK(queue->errors == MASK(QUEUE_WAVE_ABORT) && saved(queue, 0)->ttmp[7] == (uint32_t)AT(queue->code + 1));

    saved(queue, 0)->pc = 0x12340;
    let_go(queue, 0), resume(queue);
    struct kfd_hsa_memory_exception_data fault;
    UNTIL(DEBUG(QUERY_EXCEPTION_INFO, .query_exception_info = {AT(&fault), sizeof fault, gpu, EC_DEVICE_MEMORY_VIOLATION, true}) == 0);
    CHECK(last.query_exception_info.info_size == sizeof fault && fault.va == 0x12000 && fault.failure.NotPresent && fault.gpu_id == gpu);
    CHECK(DEBUG(QUERY_DEBUG_EVENT) == -EAGAIN);
}

// Starts a process that does `first`, stops, and then does `second`. Only once it is stopped does this return.
static void start_target(void (*first)(void), void (*second)(void)) {
    if ((target = fork()) == 0) first(), raise(SIGSTOP), second(), exit(0);
    CHECK(waitpid(target, NULL, WUNTRACED) == target);
}

static void trace_target(void) {
    OK(ptrace(PTRACE_SEIZE, target, NULL, NULL));
    CHECK(waitpid(target, NULL, 0) == target);
}

static void nothing(void) {}

static void start_and_end_runtime(void) {
    open_driver();
    CHECK(ioctl(kfd, AMDKFD_IOC_RUNTIME_ENABLE, &(struct kfd_ioctl_runtime_enable_args){0x1230, 1, 0}) == -1 && errno == EINTR);
    raise(SIGUSR1);
    CHECK(RUNTIME(1) == 0 && RUNTIME(0) == 0);
}

static void await_runtime(uint32_t state) {
    CHECK(is_notified(-1) && DEBUG(QUERY_EXCEPTION_INFO, .query_exception_info = {AT(&runtime), sizeof runtime, 0, EC_PROCESS_RUNTIME, true}) == 0);
    CHECK(runtime.runtime_state == state && runtime.r_debug == (state ? 0x1230 : 0));
    OK(DEBUG(SEND_RUNTIME_EVENT, .send_runtime_event = {MASK(PROCESS_RUNTIME)}));
}

static void tracer(void) {
    target = INT32_MAX;
    CHECK(enable(0) == -ESRCH);
    start_target(open_driver, nothing);
    CHECK(enable(0) == -EPERM && DEBUG(DISABLE) == -EPERM);
    kill(target, SIGCONT), await_success(target);

    start_target(nothing, start_and_end_runtime);
    CHECK(enable(0) == -ESRCH);
    trace_target();
    CHECK(enable(MASK(PROCESS_RUNTIME)) == 0 && runtime.runtime_state == DEBUG_RUNTIME_STATE_DISABLED);
    OK(ptrace(PTRACE_CONT, target, NULL, NULL));
    int status;
    CHECK(waitpid(target, &status, 0) == target && WSTOPSIG(status) == SIGUSR1);
    OK(ptrace(PTRACE_CONT, target, NULL, NULL));
    await_runtime(DEBUG_RUNTIME_STATE_ENABLED);
    await_runtime(DEBUG_RUNTIME_STATE_DISABLED);
    await_success(target);
    CHECK(DEBUG(DISABLE) == -ESRCH);
}

// Has a child debug this process, whose queue it shares, and waits for that child's end.
static Queue *be_debugged(void (*debugger)(Queue *)) {
    OK(RUNTIME(1));
    Queue *queue = create_queue();
    memcpy(queue->code, (uint32_t[]){S_TRAP + 3, S_ENDPGM}, 8);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    pid_t child = fork();
    if (child == 0) {
        open_driver();
        CHECK(ptrace(PTRACE_SEIZE, target, NULL, NULL) == 0 && enable(UINT64_MAX) == 0 && next_event() == MASK(QUEUE_NEW));
        debugger(queue), exit(0);
    }
    await_success(child);
    return queue;
}

static void leave_a_mess(Queue *queue) {
    CHECK(suspend(queue) == 1 && DEBUG(SET_WAVE_LAUNCH_MODE, .launch_mode = {KFD_DBG_TRAP_WAVE_LAUNCH_MODE_HALT}) == 0);
}

static void orphan(void) {
    Queue *queue = be_debugged(leave_a_mess);
    launch(queue, 1);
    UNTIL(queue->read == 1);
    CHECK(queue->errors == 0 && enable(0) == 0);
}

static void ponder(Queue *queue) {
    launch(queue, 1);
    SUSPEND_WHEN(IS_STOPPED(0) && IS_STOPPED(1));
    usleep(400000);
    for (int wave = 0; wave < 2; wave++) saved(queue, wave)->pc = AT(queue->code + 1);
    let_finish(queue);
}

static void slow(void) { be_debugged(ponder); }

// Runtimes map scratch memory like this.
static void vram(void) {
    uint64_t hidden = AT(allocate(8192, KFD_IOC_ALLOC_MEM_FLAGS_VRAM, PROT_NONE));
    int memory = open("/proc/self/mem", O_RDWR);
    char text[8] = "before";
    CHECK(pwrite(memory, "abcdef", 6, hidden + 8188) == 4 && pread(memory, text, 4, hidden + 8188) == 4 && !strcmp(text, "abcdre"));
    CHECK(pwrite(memory, "x", 1, AT(text)) == 1 && *(volatile char *)text == 'x');
    CHECK(pwrite(open("/proc/self/mem", O_RDONLY), "x", 1, hidden) == -1 && errno == EBADF);
}

int main(int count, char **arguments) {
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"refusals", refusals}, {"queues", queues}, {"waves", waves}, {"faults", faults}, {"tracer", tracer}, {"orphan", orphan}, {"slow", slow}, {"vram", vram}};
    CHECK(count == 2 && pipe(notifier) == 0);
    open_driver();
    target = getpid();
    size_t chosen = 0;
    while (strcmp(cases[chosen].name, arguments[1])) CHECK(++chosen < sizeof cases / sizeof *cases);
    cases[chosen].run();
    printf("%s ok\n", arguments[1]);
}
