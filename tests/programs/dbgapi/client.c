// A small debugger that prints what amd-dbgapi tells it, in a form that two runs can share.
// client CASE PROGRAM [ARGUMENTS]: debugs a program that runs a kernel of kernels.cl.
// Set LOG to a level to see the library's messages.
#include "edges.h"

static void state(void) {
    await_all();
    show_state();
    change_state();
    resume_all();
}

static void step(void) {
    await_all();
    CHECK(single_step(waves[1]));
    show_registers(waves[1], (const char *[]){"status", "mode", "trapsts", NULL});
    do show_stop(waves[1]);
    while (single_step(waves[1]));
    resume_all();
}

// Steps a wave over a breakpoint at each of its instructions.
static void displace(void) {
    await_all();
    for (bool lives = true; lives;) {
        show_stop(waves[1]);
        uint64_t pc = WAVE(uint64_t, waves[1], PC);
        uint32_t original = plant_breakpoint(pc);
        amd_dbgapi_displaced_stepping_id_t buffer;
        CALL(displaced_stepping_start, waves[1], &original, &buffer);
        SAME(displaced_stepping, buffer, DISPLACED_STEPPING_INFO_PROCESS, process);
        if ((lives = single_step(waves[1]))) CALL(displaced_stepping_complete, waves[1], buffer);
        write_global(pc, original);
    }
    resume_all();
}

// Stops every wave at the kernel's call, then takes them over it together.
static void breakpoint(void) {
    await_all();
    uint64_t address = WAVE(uint64_t, waves[0], PC);
    for (char *text;;) {
        uint64_t size = disassemble(address, &text);
        if (!strncmp(text, "s_swappc", 8)) break;
        address += size;
    }
    uint32_t original = plant_breakpoint(address);
    resume_all();
    await_all();
    show_stops();

    amd_dbgapi_displaced_stepping_id_t buffers[ITEMS / 32];
    Register pc = ARCHITECTURE(Register, architecture, PC_REGISTER);
    CALL(process_set_progress, process, AMD_DBGAPI_PROGRESS_NO_FORWARD);
    for (int i = 0; i < wave_count; i++) {
        CHECK(WAVE(uint64_t, waves[i], PC) == address + ARCHITECTURE(uint64_t, architecture, BREAKPOINT_INSTRUCTION_PC_ADJUST));
        CALL(write_register, waves[i], pc, 0, sizeof address, &address);
        CALL(displaced_stepping_start, waves[i], &original, &buffers[i]);
        CALL(wave_resume, waves[i], AMD_DBGAPI_RESUME_MODE_SINGLE_STEP, AMD_DBGAPI_EXCEPTION_NONE);
    }
    CALL(process_set_progress, process, AMD_DBGAPI_PROGRESS_NORMAL);
    await_all();
    for (int i = 0; i < wave_count; i++) CALL(displaced_stepping_complete, waves[i], buffers[i]);
    show_stops();
    write_global(address, original);
    resume_all();
}

static amd_dbgapi_watchpoint_id_t set_watchpoint(int item, uint64_t size, amd_dbgapi_watchpoint_kind_t kind) {
    amd_dbgapi_watchpoint_id_t id;
    CALL(set_watchpoint, process, data + item * 4, size, kind, &id);
    SAME(watchpoint, id, WATCHPOINT_INFO_PROCESS, process);
    printf("watching %lu bytes at %+ld\n", QUERY(watchpoint, uint64_t, id, WATCHPOINT_INFO_SIZE), (long)(QUERY(watchpoint, uint64_t, id, WATCHPOINT_INFO_ADDRESS) - data));
    return id;
}

static void watch(void) {
    await_all();
    TRY(set_memory_precision, process, AMD_DBGAPI_MEMORY_PRECISION_PRECISE);
    CALL(remove_watchpoint, set_watchpoint(63, 8, AMD_DBGAPI_WATCHPOINT_KIND_ALL));
    amd_dbgapi_watchpoint_id_t ids[] = {set_watchpoint(325, 4, AMD_DBGAPI_WATCHPOINT_KIND_LOAD), set_watchpoint(325, 4, AMD_DBGAPI_WATCHPOINT_KIND_STORE_AND_RMW),
                                        set_watchpoint(700, 4, AMD_DBGAPI_WATCHPOINT_KIND_RMW), set_watchpoint(900, 4, AMD_DBGAPI_WATCHPOINT_KIND_RMW)},
                               fifth;
    TRY(set_watchpoint, process, data, 4, AMD_DBGAPI_WATCHPOINT_KIND_ALL, &fifth);
    for (int hit = 0; hit < 2; hit++) {
        resume_all();
        Wave wave = await_stop();
        show_stop(wave);
        amd_dbgapi_watchpoint_list_t list = WAVE(list, wave, WATCHPOINTS);
        uint32_t word;
        read_global(data + 325 * 4, &word, sizeof word);
        printf("%zu triggered, of which the first is number %ld; the word is %u\n", list.count, list.watchpoint_ids[0].handle - ids[0].handle, word);
    }
    for (int i = 0; i < 4; i++) CALL(remove_watchpoint, ids[i]);
    resume_all();
}

// Serves the program until each wave of `spin` runs.
static void await_spinning(void) {
    for (uint32_t arrived = 0; arrived < ITEMS;) {
        CHECK(!next_wave_event(10).wave.handle && !child_is_gone);
        OF_PROCESS(wave, present);
        if (present_count) learn_dispatch(present[0]), read_global(data + 1023 * 4, &arrived, sizeof arrived);
    }
}

static void interrupt(void) {
    await_spinning();
    CALL(process_set_progress, process, AMD_DBGAPI_PROGRESS_NO_FORWARD);
    CALL(process_set_wave_creation, process, AMD_DBGAPI_WAVE_CREATION_STOP);
    OF_PROCESS(wave, present);
    uint64_t pc;
    printf("%zu waves, in state %u\n", present_count, WAVE(uint32_t, present[0], STATE));
    TRY(wave_get_info, present[0], AMD_DBGAPI_WAVE_INFO_PC, sizeof pc, &pc);
    TRY(read_register, present[0], ARCHITECTURE(Register, architecture, PC_REGISTER), 0, sizeof pc, &pc);
    TRY(wave_resume, present[0], AMD_DBGAPI_RESUME_MODE_NORMAL, AMD_DBGAPI_EXCEPTION_NONE);
    for (size_t i = 0; i < present_count; i++) CALL(wave_stop, present[i]);
    TRY(wave_stop, present[0]);
    await_all();
    TRY(wave_stop, present[0]);
    for (int i = 0; i < wave_count; i++) printf("reasons %#x\n", WAVE(uint32_t, waves[i], STOP_REASON));
    write_global(data + 1022 * 4, 1022 + 7);
    CALL(process_set_wave_creation, process, AMD_DBGAPI_WAVE_CREATION_NORMAL);
    resume_all();
}

// Shows the wave that fails, and passes its exception on to the runtime.
static void pass_on(amd_dbgapi_exceptions_t exception) {
    await_all();
    resume(wave_of_item(325));
    Wave wave = await_stop();
    show_stop(wave);
    CALL(wave_resume, wave, AMD_DBGAPI_RESUME_MODE_NORMAL, exception);
}

static void trap(void) { pass_on(AMD_DBGAPI_EXCEPTION_WAVE_ABORT); }
static void illegal(void) { pass_on(AMD_DBGAPI_EXCEPTION_WAVE_ILLEGAL_INSTRUCTION); }
static void fault(void) { pass_on(AMD_DBGAPI_EXCEPTION_WAVE_MEMORY_VIOLATION); }

// Leaves with the waves stopped, and one of them in a displaced step.
static void detach(void) {
    await_all();
    uint32_t original;
    amd_dbgapi_displaced_stepping_id_t buffer;
    read_global(WAVE(uint64_t, waves[1], PC), &original, sizeof original);
    CALL(displaced_stepping_start, waves[1], &original, &buffer);
    CALL(process_detach, process);
    CHECK(!host_breakpoint.address && waitpid(child, &child_status, 0) == child);
    show_end();
    exit(0);
}

// Comes back to waves that are running.
static void attach(void) {
    await_spinning();
    CALL(process_detach, process);
    CALL(process_attach, CLIENT, &process);
    CHECK(!next_wave_event(0).wave.handle);
    show_code_objects();
    OF_PROCESS(wave, present);
    Triple place;
    printf("%zu waves\n", present_count);
    TRY(wave_get_info, present[0], AMD_DBGAPI_WAVE_INFO_WORKGROUP_COORD, sizeof place, &place);
    CALL(wave_stop, present[0]);
    CHECK_SAME(await_stop(), present[0]);
    write_global(data + 1022 * 4, 1022 + 7);
    resume_all();
}

// No wave is seen while their creation is stopped, though the packet is in its queue.
static void hold(void) {
    CALL(process_set_wave_creation, process, AMD_DBGAPI_WAVE_CREATION_STOP);
    for (int rounds_since_launch = 0; rounds_since_launch < 5;) {
        CHECK(!next_wave_event(10).wave.handle && !child_is_gone);
        OF_PROCESS(queue, queues);
        OF_PROCESS(wave, present);
        CHECK(present_count == 0);
        for (size_t i = 0; i < queues_count; i++) {
            uint64_t read, written;
            size_t size;
            uint8_t *packets;
            enum { KERNEL_DISPATCH = 2 };
            if (!amd_dbgapi_queue_packet_list(queues[i], &read, &written, &size, (void **)&packets) && size) rounds_since_launch += packets[0] == KERNEL_DISPATCH;
        }
    }
    CALL(process_set_wave_creation, process, AMD_DBGAPI_WAVE_CREATION_NORMAL);
    await_all();
    show_stop(waves[0]);
    resume_all();
}

static void killed(void) {
    await_all();
    OK(kill(child, SIGKILL));
    while (next_wave_event(-1).wave.handle) {}
    OF_PROCESS(wave, present);
    OF_PROCESS(queue, queues);
    printf("%zu waves, %zu queues\n", present_count, queues_count);
    TRY(wave_resume, waves[0], AMD_DBGAPI_RESUME_MODE_NORMAL, AMD_DBGAPI_EXCEPTION_NONE);
}

static const struct {
    const char *name;
    void (*run)(void);
} cases[] = {
#define CASE(name) {#name, name}
    CASE(state),
    CASE(step),
    CASE(displace),
    CASE(breakpoint),
    CASE(watch),
    CASE(interrupt),
    CASE(trap),
    CASE(illegal),
    CASE(fault),
    CASE(detach),
    CASE(attach),
    CASE(hold),
    CASE(killed),
    CASE(refusals),
#if AMD_DBGAPI_VERSION_MINOR >= 77
    CASE(core),
    CASE(queue_error),
#endif
};

int main(int count, char **arguments) {
    CHECK(count > 2);
    setlinebuf(stdout);
    amd_dbgapi_set_log_level(getenv("LOG") ? atoi(getenv("LOG")) : AMD_DBGAPI_LOG_LEVEL_WARNING);
    CALL(initialize, &callbacks);
    size_t chosen = 0;
    while (strcmp(cases[chosen].name, arguments[1])) CHECK(++chosen < sizeof cases / sizeof *cases);
    start_child(arguments + 2);
    CALL(process_attach, CLIENT, &process);
    CHECK(QUERY(process, pid_t, process, PROCESS_INFO_OS_ID) == child);
    continue_child(0);
    cases[chosen].run();
    finish();
    OK(amd_dbgapi_finalize());
}
