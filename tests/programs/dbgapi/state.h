// Everything that can be asked of a process whose waves are stopped.
#pragma once
#include "waves.h"

#define SAME(kind, id, query, expected) CHECK_SAME(QUERY(kind, expected, id, query), expected)

static void show_agents(void) {
    printf("%zu watchpoints, shared %u, precise memory %u\n", QUERY(process, size_t, process, PROCESS_INFO_WATCHPOINT_COUNT),
           QUERY(process, uint32_t, process, PROCESS_INFO_WATCHPOINT_SHARE), QUERY(process, uint32_t, process, PROCESS_INFO_PRECISE_MEMORY_SUPPORTED));
    OF_PROCESS(agent, agents);
    for (size_t i = 0; i < agents_count; i++) {
#define AGENT(type, query) QUERY(agent, type, agents[i], AGENT_INFO_##query)
        SAME(agent, agents[i], AGENT_INFO_PROCESS, process);
        printf("agent %lu: %s, %s, state %u, at %x:%x, device %x:%x, %zu units of %zu waves\n", AGENT(uint64_t, OS_ID), AGENT(char *, NAME),
               ARCHITECTURE(char *, AGENT(Architecture, ARCHITECTURE), NAME), AGENT(uint32_t, STATE), AGENT(uint16_t, PCI_DOMAIN), AGENT(uint16_t, PCI_SLOT),
               AGENT(uint32_t, PCI_VENDOR_ID), AGENT(uint32_t, PCI_DEVICE_ID), AGENT(size_t, EXECUTION_UNIT_COUNT), AGENT(size_t, MAX_WAVES_PER_EXECUTION_UNIT));
    }
}

ORDER(by_queue_number, queue, QUEUE_INFO_OS_ID)

static void show_queues(void) {
    OF_PROCESS(queue, queues);
    SORT(queues, by_queue_number);
    for (size_t i = 0; i < queues_count; i++) {
#define QUEUE(type, query) QUERY(queue, type, queues[i], QUEUE_INFO_##query)
        SAME(queue, queues[i], QUEUE_INFO_PROCESS, process);
        SAME(queue, queues[i], QUEUE_INFO_ARCHITECTURE, architecture);
        SAME(queue, queues[i], QUEUE_INFO_AGENT, WAVE(amd_dbgapi_agent_id_t, waves[0], AGENT));
        uint64_t read = 0, written = 0;
        size_t size = 0;
        uint8_t *packets, in_ring[64];
        Status status = amd_dbgapi_queue_packet_list(queues[i], &read, &written, &size, (void **)&packets);
        printf("queue %lu: type %u, %lu bytes; status %d, packets %lu to %lu in %zu bytes\n", QUEUE(uint64_t, OS_ID),
               QUEUE(uint32_t, TYPE), QUEUE(uint64_t, SIZE), status, read, written, size);
        read_global(QUEUE(uint64_t, ADDRESS) + read * 64 % QUEUE(uint64_t, SIZE), in_ring, 64);
        CHECK(!size || !memcmp(packets, in_ring, 64));
    }
}

static void show_dispatches(void) {
    OF_PROCESS(dispatch, dispatches);
    for (size_t i = 0; i < dispatches_count; i++) {
#define OF(type, query) DISPATCH(type, dispatches[i], query)
        SAME(dispatch, dispatches[i], DISPATCH_INFO_PROCESS, process);
        SAME(dispatch, dispatches[i], DISPATCH_INFO_ARCHITECTURE, architecture);
        SAME(dispatch, dispatches[i], DISPATCH_INFO_AGENT, WAVE(amd_dbgapi_agent_id_t, waves[0], AGENT));
        SAME(dispatch, dispatches[i], DISPATCH_INFO_QUEUE, WAVE(amd_dbgapi_queue_id_t, waves[0], QUEUE));
        uint16_t group[3];
        CALL(dispatch_get_info, dispatches[i], AMD_DBGAPI_DISPATCH_INFO_WORKGROUP_SIZES, sizeof group, group);
        Triple grid = OF(Triple, GRID_SIZES);
        int64_t signal[2];
        read_global(OF(uint64_t, KERNEL_COMPLETION_ADDRESS), signal, sizeof signal);
        printf("dispatch %lu: barrier %u, fences %u %u, %u dimensions, grid %u %u %u, group %u %u %u, private %lu, local %lu, descriptor at %+ld, signal %ld\n",
               OF(uint64_t, OS_QUEUE_PACKET_ID), OF(uint32_t, BARRIER), OF(uint32_t, ACQUIRE_FENCE), OF(uint32_t, RELEASE_FENCE), OF(uint32_t, GRID_DIMENSIONS),
               grid.x, grid.y, grid.z, group[0], group[1], group[2], OF(uint64_t, PRIVATE_SEGMENT_SIZE), OF(uint64_t, GROUP_SEGMENT_SIZE),
               (long)(OF(uint64_t, KERNEL_DESCRIPTOR_ADDRESS) - entry), signal[1]);
    }
}

static void show_groups(void) {
    OF_PROCESS(workgroup, groups);
    OF_PROCESS(wave, present);
    printf("%zu work-groups, %zu waves of %d lanes\n", groups_count, present_count, lanes);
    for (int item = 0; item < ITEMS; item += GROUP) {
        Wave wave = wave_of_item(item);
        amd_dbgapi_workgroup_id_t group = WAVE(group, wave, WORKGROUP);
        SAME(wave, wave, WAVE_INFO_PROCESS, process);
        SAME(wave, wave_of_item(item + GROUP - 1), WAVE_INFO_WORKGROUP, group);
        SAME(workgroup, group, WORKGROUP_INFO_PROCESS, process);
        SAME(workgroup, group, WORKGROUP_INFO_ARCHITECTURE, architecture);
        SAME(workgroup, group, WORKGROUP_INFO_AGENT, WAVE(amd_dbgapi_agent_id_t, wave, AGENT));
        SAME(workgroup, group, WORKGROUP_INFO_QUEUE, WAVE(amd_dbgapi_queue_id_t, wave, QUEUE));
        SAME(workgroup, group, WORKGROUP_INFO_DISPATCH, WAVE(amd_dbgapi_dispatch_id_t, wave, DISPATCH));
        Triple place = QUERY(workgroup, Triple, group, WORKGROUP_INFO_WORKGROUP_COORD);
        printf("work-group %u %u %u\n", place.x, place.y, place.z);
    }
}

static void show_register(Wave wave, const char *name) {
    Register id = register_named(wave, name);
    if (!id.handle) return;
    uint32_t words[64];
    uint64_t size = REGISTER(uint64_t, id, SIZE);
    CALL(prefetch_register, wave, id, 4);
    CALL(read_register, wave, id, 0, size, words);
    printf("%s =", name);
    for (uint64_t i = 0; i < size / 4; i++) printf(" %x", words[i]);
    puts("");
}

// Shows the names of all, and the values of some.
static void show_registers(Wave wave, const char **names) {
    LIST(register, registers, wave_register_list, wave, &registers_count, &registers);
    for (size_t i = 0; i < registers_count; i++) {
        uint8_t bytes[256];
        CALL(read_register, wave, registers[i], 0, REGISTER(uint64_t, registers[i], SIZE), bytes);
        printf("%s%c", REGISTER(char *, registers[i], NAME), i + 1 < registers_count ? ' ' : '\n');
    }
    while (*names) show_register(wave, *names++);
}

static void show_memory(Wave wave, uint32_t lane, Space space, uint64_t address, uint64_t size) {
    uint32_t words[16] = {0};
    Status status = amd_dbgapi_read_memory(process, wave, lane, space, address, &size, words);
    printf("  %s, lane %d: status %d,", QUERY(address_space, char *, space, ADDRESS_SPACE_INFO_NAME), lane, status);
    for (uint64_t i = 0; status == 0 && i * 4 < size; i++) printf(" %x", words[i]);
    puts("");
}

// Shows the word at an address by way of each address space, and which classes the address is in.
static void show_aliases(Wave wave, uint32_t lane, Space from, uint64_t address) {
    OF_ARCHITECTURE(address_space, spaces, architecture);
    OF_ARCHITECTURE(address_class, classes, architecture);
    SORT(spaces, by_space_number), SORT(classes, by_class_number);
    amd_dbgapi_segment_address_dependency_t dependency;
    CALL(address_dependency, from, address, &dependency);
    printf("an address in %s depends on %d, and is of class", QUERY(address_space, char *, from, ADDRESS_SPACE_INFO_NAME), dependency);
    for (size_t i = 0; i < classes_count; i++) {
        amd_dbgapi_address_class_state_t member;
        CALL(address_is_in_address_class, wave, lane, from, address, classes[i], &member);
        if (member) printf(" %s", QUERY(address_class, char *, classes[i], ADDRESS_CLASS_INFO_NAME));
    }
    puts("");
    for (size_t i = 0; i < spaces_count; i++) {
        uint64_t converted, contiguous;
        Status status = amd_dbgapi_convert_address_space(wave, lane, from, address, spaces[i], &converted, &contiguous);
        if (status) printf("  space %zu: status %d\n", i, status);
        if (status) continue;
        if (contiguous <= 4) printf("  %lu bytes on end in", contiguous);
        show_memory(wave, lane, spaces[i], converted, 4);
    }
}

static uint64_t as_generic(Wave wave, Space from, uint64_t address) {
    uint64_t converted, contiguous;
    CALL(convert_address_space, wave, 0, from, address, GENERIC(architecture), &converted, &contiguous);
    return converted;
}

// The private address of the kernel's `own[1]`.
static uint64_t find_own(Wave wave) {
    for (uint64_t address = 0, size = 4, word = 0;; address += 4) {
        CALL(read_memory, process, wave, 0, PRIVATE_LANE(architecture), address, &size, &word);
        if (word == 0x2000u + first_item(wave) % GROUP) return address;
    }
}

static void show_address_spaces(Wave wave) {
    Space local = LOCAL(architecture), private = PRIVATE_LANE(architecture), generic = GENERIC(architecture);
    uint64_t own = find_own(wave);
    show_memory(wave, NO_LANE, local, 16, 32);
    show_memory(wave, NO_LANE, local, 1024 - 8, 32);
    show_memory(wave, NO_LANE, local, 1 << 15, 4);
    show_memory(wave, 5, private, own - 4, 16);
    show_memory(wave, lanes - 1, private, own - 1, 8);
    show_memory(wave, 5, private, 1 << 20, 4);
    show_memory(wave, NO_LANE, PRIVATE_WAVE(architecture), own * lanes, 32);
    show_aliases(wave, 3, local, 40);
    show_aliases(wave, 3, private, own);
    show_aliases(wave, 3, generic, as_generic(wave, local, 40));
    show_aliases(wave, 3, generic, as_generic(wave, private, own));
    show_aliases(wave, 3, generic, entry);
    show_aliases(wave, 3, GLOBAL, entry);
}

static void show_state(void) {
    show_agents();
    show_queues();
    show_dispatches();
    show_groups();
    show_stops();
    // The others hold addresses, or what the compiler left there.
    show_registers(wave_of_item(ITEMS - 100), (const char *[]){"s40", "v9", "m0", "vcc", "exec", "status", "mode", "trapsts", "xnack_mask", "ttmp8", "ttmp9", NULL});
    show_address_spaces(wave_of_item(ITEMS - 100));
}

static void add_one(Wave wave, uint32_t lane, Space space, uint64_t address) {
    uint32_t word;
    uint64_t size = sizeof word;
    CALL(read_memory, process, wave, lane, space, address, &size, &word);
    word++;
    CALL(write_memory, process, wave, lane, space, address, &size, &word);
}

static void add_one_to_register(Wave wave, Register id, uint64_t offset) {
    uint32_t word;
    CALL(read_register, wave, id, offset, sizeof word, &word);
    word++;
    CALL(write_register, wave, id, offset, sizeof word, &word);
}

// Makes the changes that the kernel `state` needs to come out right.
static void change_state(void) {
    Register scalar = register_named(waves[0], "s40"), vector = register_named(waves[0], "v9");
    Space local = LOCAL(architecture), private = PRIVATE_LANE(architecture);
    uint64_t own = find_own(waves[0]);
    CALL(process_set_progress, process, AMD_DBGAPI_PROGRESS_NO_FORWARD);
    for (int item = 0; item < ITEMS; item++) {
        Wave wave = wave_of_item(item);
        if (item % lanes == 0) add_one_to_register(wave, scalar, 0);
        add_one_to_register(wave, vector, item % lanes * 4);
        add_one(wave, item % lanes, private, own);
        add_one(wave, NO_LANE, local, item % GROUP * 4);
    }
}
