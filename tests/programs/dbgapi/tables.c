// tables MACHINE: prints all that amd-dbgapi says of an architecture, and how it refuses bad calls.
// It needs no GPU and no process.
#include "api.h"

static Architecture architecture;
static bool is_out_of_memory;

static void *allocate(size_t size) { return is_out_of_memory ? NULL : malloc(size); }

static int by_class_name(const void *left, const void *right) {
#define CLASS_NAME(pointer) QUERY(architecture_register_class, char *, *(amd_dbgapi_register_class_id_t *)pointer, REGISTER_CLASS_INFO_NAME)
    return strcmp(CLASS_NAME(left), CLASS_NAME(right));
}

static void show_registers(void) {
    OF_ARCHITECTURE(register, registers, architecture);
    OF_ARCHITECTURE(register_class, classes, architecture);
    SORT(classes, by_class_name);
    for (size_t i = 0; i < registers_count; i++) {
        Register id = registers[i], again;
        CHECK_SAME(REGISTER(Architecture, id, ARCHITECTURE), architecture);
        printf("%s: %lu bytes, properties %u,", REGISTER(char *, id, NAME), REGISTER(uint64_t, id, SIZE), REGISTER(uint32_t, id, PROPERTIES));
        uint64_t dwarf;
        Status status = amd_dbgapi_register_get_info(id, AMD_DBGAPI_REGISTER_INFO_DWARF, sizeof dwarf, &dwarf);
        if (!status) {
            printf(" number %lu,", dwarf);
            CALL(dwarf_register_to_register, architecture, dwarf, &again);
            CHECK_SAME(again, id);
        }
        for (size_t k = 0; k < classes_count; k++) {
            amd_dbgapi_register_class_state_t member;
            CALL(register_is_in_register_class, classes[k], id, &member);
            CHECK_SAME(QUERY(architecture_register_class, Architecture, classes[k], REGISTER_CLASS_INFO_ARCHITECTURE), architecture);
            if (member) printf(" %s", CLASS_NAME(&classes[k]));
        }
        fputs(", type ", stdout);
        for (char *letter = REGISTER(char *, id, TYPE); *letter; letter++)
            if (*letter != ' ') putchar(*letter);
        puts("");
    }
}

static void show_spaces(void) {
    OF_ARCHITECTURE(address_space, spaces, architecture);
    OF_ARCHITECTURE(address_class, classes, architecture);
    SORT(spaces, by_space_number), SORT(classes, by_class_number);
#define SPACE(type, id, query) QUERY(address_space, type, id, ADDRESS_SPACE_INFO_##query)
    for (size_t i = 0; i < spaces_count; i++) {
        CHECK_SAME(space_numbered(architecture, SPACE(uint64_t, spaces[i], DWARF)), spaces[i]);
        printf("space %lu: %s, size %lu, null %#lx, access %u, depends on", SPACE(uint64_t, spaces[i], DWARF), SPACE(char *, spaces[i], NAME),
               SPACE(uint64_t, spaces[i], ADDRESS_SIZE), SPACE(uint64_t, spaces[i], NULL_ADDRESS), SPACE(uint32_t, spaces[i], ACCESS));
        for (uint64_t top = 0; top < 4; top++) {
            amd_dbgapi_segment_address_dependency_t dependency;
            CALL(address_dependency, spaces[i], top << 48 | 16, &dependency);
            printf(" %d", dependency);
        }
        puts("");
    }
#define CLASS(type, query) QUERY(address_class, type, classes[i], ADDRESS_CLASS_INFO_##query)
    for (size_t i = 0; i < classes_count; i++) {
        amd_dbgapi_address_class_id_t again;
        CALL(dwarf_address_class_to_address_class, architecture, CLASS(uint64_t, DWARF), &again);
        CHECK_SAME(again, classes[i]);
        printf("class %lu: %s, in %s\n", CLASS(uint64_t, DWARF), CLASS(char *, NAME), SPACE(char *, CLASS(Space, ADDRESS_SPACE), NAME));
    }
}

// Debian's build of AMD's library leaves out most of the comments that name a branch's target.
static char *without_comment(char *text) {
    char *comment = strstr(text, "  # ");
    if (comment) *comment = 0;
    return text;
}

// Only those that do not just go on to the next are shown.
static void show_instruction(uint32_t word) {
    uint32_t words[] = {word, 0, 0};
    uint64_t size = sizeof words, *information;
    amd_dbgapi_instruction_kind_t kind;
    amd_dbgapi_instruction_properties_t properties;
    Status status = amd_dbgapi_classify_instruction(architecture, 0x1000, &size, words, &kind, &properties, (void **)&information);
    if (status || kind == AMD_DBGAPI_INSTRUCTION_KIND_SEQUENTIAL) return;
    char *text;
    CALL(disassemble_instruction, architecture, 0x1000, &size, words, &text, NULL, NULL);
    // AMD's library calls the jumps of trap handlers sequential, and its LLVM refuses unused operands.
    if (!strncmp(text, "s_rfe", 5) || !strncmp(text, "s_endpgm_", 9) || (word & 0xffff && !strchr(text, ' '))) return;
    printf("%08x %s: %lu bytes, kind %d, properties %d,", word, without_comment(text), size, kind, properties);
    // For each kind, whether the words of its information are numbers or registers.
    const char *shapes[] = {"", "", "n", "n", "rr", "rr", "nrr", "rrrr", "", "n", "", "", "", ""};
    CHECK(!information == !*shapes[kind]);
    for (int i = 0; shapes[kind][i]; i++)
        if (shapes[kind][i] == 'n') printf(" %#lx", information[i]);
        else printf(" %s", REGISTER(char *, (Register){information[i]}, NAME));
    puts("");
}

// Every opcode of the scalar encodings that can jump.
static void show_instructions(void) {
    for (uint32_t opcode = 0; opcode < 128; opcode++) {
        show_instruction(0xbf800000 | opcode << 16);
        show_instruction(0xbf800001 | opcode << 16);
        show_instruction(0xbe800008 | opcode << 8);
        if (opcode < 29) show_instruction(0xb004fffd | opcode << 23);
        if (opcode < 64) show_instruction(0x80000a08 | opcode << 23);
    }
}

#if AMD_DBGAPI_VERSION_MINOR >= 77
// Gives the id as the name.
static Status give_name(amd_dbgapi_symbolizer_id_t id, uint64_t address, char **text) {
    CHECK(address == 0x108);
    *text = id ? strdup((char *)id) : NULL;
    return AMD_DBGAPI_STATUS_SUCCESS;
}

// Gives the id as the status.
static Status give_status(amd_dbgapi_symbolizer_id_t id, __attribute__((unused)) uint64_t address, __attribute__((unused)) char **text) { return (intptr_t)id; }

static void check_symbols(uint32_t branch) {
    uint64_t size = 4;
    char *text;
#define NAMING(status, id, symbolizer) EXPECT(status, disassemble_instruction, architecture, 0x100, &size, &branch, &text, (void *)id, symbolizer)
    NAMING(SUCCESS, "there", give_name);
    OK(strcmp(text, "s_branch 1  # there"));
    NAMING(SUCCESS, AMD_DBGAPI_STATUS_ERROR_SYMBOL_NOT_FOUND, give_status);
    OK(strcmp(text, "s_branch 1  # 0x108"));
    NAMING(ERROR, "", give_name);
    NAMING(ERROR, NULL, give_name);
    NAMING(ERROR_CLIENT_CALLBACK, AMD_DBGAPI_STATUS_ERROR, give_status);
}
#else
#define check_symbols(branch)
#endif

static void show_refusals(uint32_t branch) {
    const Architecture unknown = {12345};
    const Register pc = ARCHITECTURE(Register, architecture, PC_REGISTER), no_register = AMD_DBGAPI_REGISTER_NONE;
    const amd_dbgapi_process_id_t no_process = {777};
    uint32_t illegal[] = {0xbfff0000, 0};
    uint64_t number, size = 4, none = 0, three = 3;
    size_t count;
    void *pointer;
    char *text;
    TRY(initialize, NULL);
    TRY(get_architecture, 0x20, (void *)&number);
    TRY(get_architecture, 0x2c, NULL);
    TRY(architecture_get_info, unknown, AMD_DBGAPI_ARCHITECTURE_INFO_NAME, 8, &text);
    TRY(architecture_get_info, architecture, 99, 8, &text);
    TRY(architecture_get_info, architecture, AMD_DBGAPI_ARCHITECTURE_INFO_NAME, 4, &text);
    TRY(architecture_get_info, architecture, AMD_DBGAPI_ARCHITECTURE_INFO_NAME, 8, NULL);
    TRY(architecture_register_list, architecture, &count, NULL);
    TRY(architecture_register_class_list, unknown, &count, (void *)&pointer);
    TRY(architecture_address_space_list, architecture, &count, NULL);
    TRY(register_get_info, no_register, AMD_DBGAPI_REGISTER_INFO_SIZE, 8, &number);
    TRY(register_get_info, pc, 0, 8, &number);
    TRY(register_is_in_register_class, AMD_DBGAPI_REGISTER_CLASS_NONE, pc, (void *)&number);
    TRY(dwarf_register_to_register, architecture, 2, (void *)&number);
    TRY(dwarf_address_space_to_address_space, architecture, 2, (void *)&number);
    TRY(dwarf_address_class_to_address_class, architecture, 9, (void *)&number);
    TRY(address_space_get_info, AMD_DBGAPI_ADDRESS_SPACE_NONE, AMD_DBGAPI_ADDRESS_SPACE_INFO_DWARF, 8, &number);
    TRY(address_class_get_info, AMD_DBGAPI_ADDRESS_CLASS_NONE, AMD_DBGAPI_ADDRESS_CLASS_INFO_DWARF, 8, &number);
    TRY(convert_address_space, NO_WAVE, NO_LANE, GENERIC(architecture), 64, GLOBAL, &number, &number);
    TRY(convert_address_space, NO_WAVE, 0, GLOBAL, 64, GLOBAL, &number, &number);
    TRY(convert_address_space, NO_WAVE, NO_LANE, LOCAL(architecture), 64, GLOBAL, &number, &number);
    TRY(disassemble_instruction, architecture, 2, &size, &branch, &text, NULL, NULL);
    TRY(disassemble_instruction, architecture, 0, &none, &branch, &text, NULL, NULL);
    TRY(disassemble_instruction, architecture, 0, &three, &branch, &text, NULL, NULL);
    TRY(disassemble_instruction, architecture, 0, &size, illegal, &text, NULL, NULL);
    TRY(disassemble_instruction, architecture, 0, &size, &branch, NULL, NULL, NULL);
    check_symbols(branch);
    TRY(classify_instruction, architecture, 0, &size, &branch, NULL, NULL, NULL);
    TRY(classify_instruction, architecture, 0, &size, illegal, (void *)&number, NULL, NULL);
    TRY(process_attach, NULL, (void *)&number);
    TRY(process_detach, no_process);
    TRY(process_set_progress, AMD_DBGAPI_PROCESS_NONE, AMD_DBGAPI_PROGRESS_NORMAL);
    TRY(process_set_progress, AMD_DBGAPI_PROCESS_NONE, 7);
    TRY(process_wave_list, AMD_DBGAPI_PROCESS_NONE, &count, (void *)&pointer, NULL);
    TRY(process_agent_list, no_process, &count, (void *)&pointer, NULL);
    TRY(process_next_pending_event, no_process, (void *)&number, (void *)&number);
    TRY(event_processed, AMD_DBGAPI_EVENT_NONE);
    TRY(wave_stop, NO_WAVE);
    TRY(report_breakpoint_hit, AMD_DBGAPI_BREAKPOINT_NONE, NULL, (void *)&number);
    TRY(remove_watchpoint, AMD_DBGAPI_WATCHPOINT_NONE);
#define TRY_UNKNOWN(kind) TRY(kind##_get_info, (amd_dbgapi_##kind##_id_t){5}, 1, 8, &number)
    TRY_UNKNOWN(process), TRY_UNKNOWN(code_object), TRY_UNKNOWN(agent), TRY_UNKNOWN(queue), TRY_UNKNOWN(dispatch), TRY_UNKNOWN(workgroup);
    TRY_UNKNOWN(wave), TRY_UNKNOWN(displaced_stepping), TRY_UNKNOWN(watchpoint), TRY_UNKNOWN(event), TRY_UNKNOWN(breakpoint);
    is_out_of_memory = true;
    TRY(architecture_get_info, architecture, AMD_DBGAPI_ARCHITECTURE_INFO_NAME, 8, &text);
    TRY(architecture_register_list, architecture, &count, (void *)&pointer);
}

static int traces;

static void count_trace(amd_dbgapi_log_level_t level, const char *message) { traces += level == AMD_DBGAPI_LOG_LEVEL_TRACE && strstr(message, "get_architecture"); }

int main(int count, char **arguments) {
    CHECK(count == 2);
    setlinebuf(stdout);
    uint32_t machine = strtoul(arguments[1], NULL, 0), major = 9, minor;
    const char *text;
    amd_dbgapi_get_version(&major, &minor, NULL);
    CHECK(major == AMD_DBGAPI_VERSION_MAJOR && minor == AMD_DBGAPI_VERSION_MINOR && *amd_dbgapi_get_build_name());
    for (int status = 0; status >= AMD_DBGAPI_STATUS_ERROR_INVALID_WORKGROUP_ID; status--) {
        CALL(get_status_string, status, &text);
        CHECK(*text);
    }
    TRY(get_status_string, 1, &text);
    TRY(get_architecture, machine, &architecture);
    TRY(process_detach, AMD_DBGAPI_PROCESS_NONE);
    printf("finalize: %d\n", amd_dbgapi_finalize());

    amd_dbgapi_callbacks_t callbacks = {0};
    TRY(initialize, &callbacks);
    // Those for processes are never called.
    for (size_t i = 0; i < sizeof callbacks / sizeof(void *); i++) memcpy((void **)&callbacks + i, &(void (*)(void)){abort}, sizeof(void *));
    callbacks.allocate_memory = allocate, callbacks.deallocate_memory = free, callbacks.log_message = count_trace;
    CALL(initialize, &callbacks);
    CALL(get_architecture, machine, &architecture);
    CHECK(!traces);
    amd_dbgapi_set_log_level(AMD_DBGAPI_LOG_LEVEL_TRACE);
    CALL(get_architecture, machine, &architecture);
    CHECK(traces);
    amd_dbgapi_set_log_level(AMD_DBGAPI_LOG_LEVEL_NONE);

#define NUMBER(query) ARCHITECTURE(uint64_t, architecture, query)
    uint32_t breakpoint = *ARCHITECTURE(uint32_t *, architecture, BREAKPOINT_INSTRUCTION);
    printf("%s, machine %#x: instructions of up to %lu bytes, aligned to %lu; breakpoint %08x of %lu, adjusted by %lu; %s\n",
           ARCHITECTURE(char *, architecture, NAME), ARCHITECTURE(uint32_t, architecture, ELF_AMDGPU_MACHINE), NUMBER(LARGEST_INSTRUCTION_SIZE),
           NUMBER(MINIMUM_INSTRUCTION_ALIGNMENT), breakpoint, NUMBER(BREAKPOINT_INSTRUCTION_SIZE), NUMBER(BREAKPOINT_INSTRUCTION_PC_ADJUST),
           REGISTER(char *, ARCHITECTURE(Register, architecture, PC_REGISTER), NAME));
    show_registers();
    show_spaces();
    show_instructions();
    // gfx11 renumbered both s_trap and s_branch.
    show_refusals(breakpoint >> 16 == 0xbf92 ? 0xbf820001 : 0xbfa00001);
    OK(amd_dbgapi_finalize());
}
