// Looking at waves and moving them. Addresses are shown as offsets, since they vary between runs.
#pragma once
#include "session.h"

enum { ITEMS = 1024,
       GROUP = 256 };

// In the order of their work-items.
static Wave waves[ITEMS / 32];
static int wave_count, lanes;
static Architecture architecture;
static uint64_t entry, data;

static void read_global(uint64_t address, void *into, uint64_t size) {
    uint64_t done = size;
    CALL(read_memory, process, NO_WAVE, NO_LANE, GLOBAL, address, &done, into);
    CHECK(done == size);
}

static void write_global(uint64_t address, uint32_t word) {
    uint64_t size = sizeof word;
    CALL(write_memory, process, NO_WAVE, NO_LANE, GLOBAL, address, &size, &word);
}

static int first_item(Wave wave) {
    Triple group = WAVE(Triple, wave, WORKGROUP_COORD);
    CHECK(group.z == 0);
    return (group.y * 2 + group.x) * GROUP + WAVE(uint32_t, wave, WAVE_NUMBER_IN_WORKGROUP) * lanes;
}

static Wave wave_of_item(int item) { return waves[item / lanes]; }

static void learn_dispatch(Wave wave) {
    amd_dbgapi_dispatch_id_t dispatch = WAVE(dispatch, wave, DISPATCH);
    architecture = WAVE(Architecture, wave, ARCHITECTURE);
    lanes = WAVE(size_t, wave, LANE_COUNT);
    wave_count = ITEMS / lanes;
    entry = DISPATCH(uint64_t, dispatch, KERNEL_CODE_ENTRY_ADDRESS);
    read_global(DISPATCH(uint64_t, dispatch, KERNEL_ARGUMENT_SEGMENT_ADDRESS), &data, sizeof data);
}

static Wave await_stop(void) {
    Event event = next_wave_event(-1);
    CHECK(event.kind == AMD_DBGAPI_EVENT_KIND_WAVE_STOP);
    return event.wave;
}

static void await_all(void) {
    int stopped = 0;
    do {
        Wave wave = await_stop();
        learn_dispatch(wave);
        waves[first_item(wave) / lanes] = wave;
    } while (++stopped < wave_count);
}

static void resume(Wave wave) { CALL(wave_resume, wave, AMD_DBGAPI_RESUME_MODE_NORMAL, AMD_DBGAPI_EXCEPTION_NONE); }

// Resumes the waves that are stopped, all at once.
static void resume_all(void) {
    CALL(process_set_progress, process, AMD_DBGAPI_PROGRESS_NO_FORWARD);
    OF_PROCESS(wave, present);
    for (size_t i = 0; i < present_count; i++)
        if (WAVE(uint32_t, present[i], STATE) == AMD_DBGAPI_WAVE_STATE_STOP) resume(present[i]);
    CALL(process_set_progress, process, AMD_DBGAPI_PROGRESS_NORMAL);
}

// False if that ended the wave.
static bool single_step(Wave wave) {
    CALL(wave_resume, wave, AMD_DBGAPI_RESUME_MODE_SINGLE_STEP, AMD_DBGAPI_EXCEPTION_NONE);
    Event event = next_wave_event(-1);
    CHECK(event.wave.handle == wave.handle);
    return event.kind == AMD_DBGAPI_EVENT_KIND_WAVE_STOP;
}

static Register register_named(Wave wave, const char *name) {
    LIST(register, registers, wave_register_list, wave, &registers_count, &registers);
    for (size_t i = 0; i < registers_count; i++)
        if (!strcmp(REGISTER(char *, registers[i], NAME), name)) return registers[i];
    return AMD_DBGAPI_REGISTER_NONE;
}

// Gives its size.
static uint64_t disassemble(uint64_t address, char **text) {
    uint8_t bytes[32];
    uint64_t size = ARCHITECTURE(uint64_t, architecture, LARGEST_INSTRUCTION_SIZE);
    read_global(address, bytes, size);
    Status status = amd_dbgapi_disassemble_instruction(architecture, address, &size, bytes, text, NULL, NULL);
    if (status != AMD_DBGAPI_STATUS_SUCCESS) sprintf(*text = malloc(32), "status_%d", status);
    return size;
}

static void show_stop(Wave wave) {
    char *text;
    uint64_t pc = WAVE(uint64_t, wave, PC);
    disassemble(pc, &text);
    printf("wave of item %d: state %u, reasons %#x, exec %#lx, at %+ld: %s\n", first_item(wave), WAVE(uint32_t, wave, STATE),
           WAVE(uint32_t, wave, STOP_REASON), WAVE(uint64_t, wave, EXEC_MASK), (long)(pc - entry), strtok(text, " "));
}

static void show_stops(void) {
    for (int i = 0; i < wave_count; i++) show_stop(waves[i]);
}

// Gives the word that it replaces.
static uint32_t plant_breakpoint(uint64_t address) {
    uint32_t original;
    read_global(address, &original, sizeof original);
    write_global(address, *ARCHITECTURE(uint32_t *, architecture, BREAKPOINT_INSTRUCTION));
    return original;
}
