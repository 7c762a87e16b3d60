// Calls that are refused, and what only version 0.77 can do.
#pragma once
#include "state.h"

static void show_whether_changed(void) {
    for (int time = 0; time < 2; time++) {
        size_t count;
        Wave *list;
        amd_dbgapi_changed_t changed;
        CALL(process_wave_list, AMD_DBGAPI_PROCESS_NONE, &count, &list, &changed);
        printf("changed %d, with %s array\n", changed, list ? "an" : "no");
    }
}

static void show_register_refusals(Wave wave) {
    Architecture other;
    Register scalar = register_named(wave, "s40"), last_vector;
    amd_dbgapi_register_exists_t exists;
    uint64_t value = 0;
    CALL(get_architecture, 0x2f, &other);
    CALL(dwarf_register_to_register, architecture, 2560 + 255, &last_vector);
    CALL(wave_register_exists, wave, scalar, &exists);
    printf("exists: %d\n", exists);
    CALL(wave_register_exists, wave, last_vector, &exists);
    printf("exists: %d\n", exists);
    TRY(read_register, wave, last_vector, 0, 4, &value);
    TRY(read_register, wave, scalar, 2, 4, &value);
    TRY(read_register, wave, scalar, 0, 0, &value);
    TRY(read_register, wave, scalar, 0, 4, NULL);
    TRY(read_register, wave, AMD_DBGAPI_REGISTER_NONE, 0, 4, &value);
    TRY(write_register, wave, ARCHITECTURE(Register, other, PC_REGISTER), 0, 8, &value);
    TRY(prefetch_register, wave, last_vector, 1);
    TRY(read_memory, process, wave, 0, LOCAL(other), 0, &value, &value);
}

static void show_memory_refusals(Wave wave) {
    Space private = PRIVATE_LANE(architecture);
    show_memory(wave, NO_LANE, private, 0, 4);
    show_memory(wave, lanes, private, 0, 4);
    show_memory(NO_WAVE, NO_LANE, LOCAL(architecture), 0, 4);
    show_memory(NO_WAVE, 0, GLOBAL, data, 4);
    show_memory((Wave){99999}, NO_LANE, GLOBAL, data, 4);
    show_memory(NO_WAVE, NO_LANE, GLOBAL, 16, 4);
    show_memory(NO_WAVE, NO_LANE, GLOBAL, data, 0);
    show_memory(NO_WAVE, NO_LANE, GENERIC(architecture), data, 4);
    amd_dbgapi_watchpoint_id_t id;
    TRY(set_watchpoint, process, data, 0, AMD_DBGAPI_WATCHPOINT_KIND_ALL, &id);
    TRY(set_watchpoint, process, data, 4, 9, &id);
}

static void show_stepping_refusals(Wave wave, Wave other) {
    uint32_t original, illegal = 0xbfff0000;
    uint64_t pc = WAVE(uint64_t, wave, PC);
    amd_dbgapi_displaced_stepping_id_t buffer, unknown = {99999};
    read_global(pc, &original, sizeof original);
    TRY(wave_resume, wave, 7, AMD_DBGAPI_EXCEPTION_NONE);
    TRY(wave_resume, wave, AMD_DBGAPI_RESUME_MODE_NORMAL, AMD_DBGAPI_EXCEPTION_PACKET_UNSUPPORTED);
    TRY(displaced_stepping_start, wave, NULL, &buffer);
    TRY(displaced_stepping_start, wave, &illegal, &buffer);
    CALL(displaced_stepping_start, wave, &original, &buffer);
    TRY(displaced_stepping_start, wave, &original, &buffer);
    TRY(wave_resume, wave, AMD_DBGAPI_RESUME_MODE_NORMAL, AMD_DBGAPI_EXCEPTION_NONE);
    TRY(write_register, wave, ARCHITECTURE(Register, architecture, PC_REGISTER), 0, sizeof pc, &pc);
    TRY(displaced_stepping_complete, other, buffer);
    TRY(displaced_stepping_complete, wave, unknown);
    CALL(displaced_stepping_complete, wave, buffer);
    CHECK(WAVE(uint64_t, wave, PC) == pc);

    amd_dbgapi_event_id_t event = AMD_DBGAPI_EVENT_NONE;
    amd_dbgapi_event_kind_t kind;
    CALL(wave_resume, wave, AMD_DBGAPI_RESUME_MODE_SINGLE_STEP, AMD_DBGAPI_EXCEPTION_NONE);
    printf("state %u\n", WAVE(uint32_t, wave, STATE));
    for (; !event.handle; usleep(1000)) CALL(process_next_pending_event, AMD_DBGAPI_PROCESS_NONE, &event, &kind);
    TRY(wave_resume, wave, AMD_DBGAPI_RESUME_MODE_NORMAL, AMD_DBGAPI_EXCEPTION_NONE);
    TRY(event_get_info, event, AMD_DBGAPI_EVENT_INFO_QUEUE, sizeof pc, &pc);
    CALL(event_processed, event);
    TRY(event_processed, event);
}

static void refusals(void) {
    amd_dbgapi_process_id_t again;
    await_all();
    TRY(process_attach, CLIENT, &again);
    SAME(breakpoint, host_breakpoint.id, BREAKPOINT_INFO_PROCESS, process);
    show_whether_changed();
    show_register_refusals(waves[0]);
    show_memory_refusals(waves[0]);
    show_stepping_refusals(waves[0], waves[1]);
    resume_all();
}

#if AMD_DBGAPI_VERSION_MINOR >= 77
static void freeze(void) {
    amd_dbgapi_core_state_data_t note;
    uint64_t size = 4;
    EXPECT(ERROR_INCOMPATIBLE_PROCESS_STATE, process_freeze, process);
    EXPECT(ERROR_PROCESS_NOT_FROZEN, process_unfreeze, process);
    EXPECT(ERROR_PROCESS_NOT_FROZEN, process_get_info, process, AMD_DBGAPI_PROCESS_INFO_CORE_STATE, sizeof note, &note);
    CALL(process_set_progress, process, AMD_DBGAPI_PROGRESS_NO_FORWARD);
    CALL(process_set_wave_creation, process, AMD_DBGAPI_WAVE_CREATION_STOP);
    CALL(process_freeze, process);
    EXPECT(ERROR_PROCESS_ALREADY_FROZEN, process_freeze, process);
    EXPECT(ERROR_PROCESS_FROZEN, process_set_progress, process, AMD_DBGAPI_PROGRESS_NORMAL);
    EXPECT(ERROR_PROCESS_FROZEN, wave_resume, waves[0], AMD_DBGAPI_RESUME_MODE_NORMAL, AMD_DBGAPI_EXCEPTION_NONE);
    EXPECT(ERROR_PROCESS_FROZEN, write_memory, process, NO_WAVE, NO_LANE, GLOBAL, data, &size, &size);
}

// Shows the state through a second process, which is made of the first one's note and memory.
static void core(void) {
    await_all();
    bool is_precise = QUERY(process, uint32_t, process, PROCESS_INFO_PRECISE_ALU_EXCEPTIONS_SUPPORTED);
    CHECK(is_precise == !amd_dbgapi_set_alu_exceptions_precision(process, AMD_DBGAPI_ALU_EXCEPTIONS_PRECISION_PRECISE));
    uint64_t null, contiguous;
    CALL(convert_address_space, waves[0], NO_LANE, GENERIC(architecture), 0, LOCAL(architecture), &null, &contiguous);
    CHECK(null == UINT32_MAX);
    freeze();
    amd_dbgapi_process_id_t live = process;
    Wave live_waves[ITEMS / 32];
    memcpy(live_waves, waves, sizeof waves);
    core_state = QUERY(process, core_state, live, PROCESS_INFO_CORE_STATE);
    CALL(process_attach, (amd_dbgapi_client_process_id_t)&core_state, &process);
    pid_t pid;
    EXPECT(ERROR_NOT_AVAILABLE, process_get_info, process, AMD_DBGAPI_PROCESS_INFO_OS_ID, sizeof pid, &pid);
    await_all();
    show_state();
    CALL(process_detach, process);

    process = live;
    memcpy(waves, live_waves, sizeof waves);
    CALL(process_unfreeze, process);
    CALL(process_set_wave_creation, process, AMD_DBGAPI_WAVE_CREATION_NORMAL);
    change_state();
    resume_all();
}

static void queue_error(void) {
    await_all();
    amd_dbgapi_queue_id_t queue = WAVE(queue, waves[0], QUEUE);
    CALL(process_set_progress, process, AMD_DBGAPI_PROGRESS_NO_FORWARD);
    for (int time = 0; time < 2; time++) {
        if (time) CALL(wave_resume, waves[0], AMD_DBGAPI_RESUME_MODE_NORMAL, AMD_DBGAPI_EXCEPTION_WAVE_TRAP);
        printf("queue state %u, errors %#x\n", QUERY(queue, uint32_t, queue, QUEUE_INFO_STATE), QUERY(queue, uint32_t, queue, QUEUE_INFO_ERROR_REASON));
    }
    CALL(process_set_progress, process, AMD_DBGAPI_PROGRESS_NORMAL);
}
#endif
