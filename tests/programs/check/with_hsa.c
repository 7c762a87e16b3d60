// with_hsa FILE: runs each kernel of the code object FILE, which is built from kernels.cl.
#include <fcntl.h>
#include <hsa/hsa_ext_amd.h>

#include "../driver/launch.h"
#include "sizes.h"

enum { STACK_BYTES = 1024 };

static hsa_amd_memory_pool_t device_pool;

static hsa_status_t keep_pool(hsa_amd_memory_pool_t pool, __attribute__((unused)) void *unused) {
    uint32_t flags = 0;
    hsa_amd_memory_pool_get_info(pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, &flags);
    if (flags & HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED) device_pool = pool;
    return HSA_STATUS_SUCCESS;
}

static hsa_status_t run(__attribute__((unused)) hsa_executable_t executable, hsa_executable_symbol_t symbol, __attribute__((unused)) void *unused) {
    hsa_symbol_kind_t kind;
    OK(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_TYPE, &kind));
    if (kind != HSA_SYMBOL_KIND_KERNEL) return HSA_STATUS_SUCCESS;
    hsa_kernel_dispatch_packet_t packet = {.setup = 1, .workgroup_size_x = GROUP_SIZE, .workgroup_size_y = 1, .workgroup_size_z = 1, .grid_size_x = GROUPS * GROUP_SIZE, .grid_size_y = 1, .grid_size_z = 1, .private_segment_size = STACK_BYTES};
    uint32_t argument_bytes;
    OK(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &packet.kernel_object));
    OK(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE, &packet.group_segment_size));
    OK(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_SIZE, &argument_bytes));

    void *buffers[3];
    for (int i = 0; i < 3; i++) OK(hsa_amd_memory_pool_allocate(device_pool, BYTES, 0, &buffers[i])); // ALLOCATE
    OK(hsa_memory_copy(buffers[0], counting(), BYTES));
    OK(hsa_amd_memory_fill(buffers[2], 0, N));
    OK(hsa_memory_allocate(shared_region, argument_bytes, &packet.kernarg_address));
    memcpy(packet.kernarg_address, buffers, sizeof buffers);
    memcpy((char *)packet.kernarg_address + sizeof buffers, &(int){N}, sizeof(int));

    OK(hsa_signal_create(1, 0, NULL, &packet.completion_signal));
    uint64_t index = hsa_queue_add_write_index_screlease(queue, 1);
    packet.header = HSA_PACKET_TYPE_KERNEL_DISPATCH;
    ((hsa_kernel_dispatch_packet_t *)queue->base_address)[index % queue->size] = packet;
    hsa_signal_store_screlease(queue->doorbell_signal, index);
    while (hsa_signal_wait_scacquire(packet.completion_signal, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX, HSA_WAIT_STATE_BLOCKED) != 0) {}
    for (int i = 0; i < 3; i++) OK(hsa_amd_memory_pool_free(buffers[i]));
    return hsa_memory_free(packet.kernarg_address);
}

// Gaps and the quarantine must not show, nor use up the memory that the program is promised.
static void allocate_as_usual(void) {
    size_t all;
    void *block, *other;
    hsa_amd_pointer_info_t info = {.size = sizeof info};
    OK(hsa_amd_memory_pool_get_info(device_pool, HSA_AMD_MEMORY_POOL_INFO_SIZE, &all));
    for (int round = 0; round < 40; round++) {
        OK(hsa_amd_memory_pool_allocate(device_pool, all / 5 * 2, 0, &block));
        OK(hsa_amd_memory_pool_allocate(device_pool, all / 5 * 2, 0, &other));
        OK(hsa_amd_memory_pool_free(block) || hsa_amd_memory_pool_free(other));
    }
    // More than the quarantine holds.
    for (int round = 0; round < 9000; round++) {
        OK(hsa_amd_memory_pool_allocate(device_pool, 4096, 0, &block));
        OK(hsa_amd_pointer_info(block, &info, NULL, NULL, NULL));
        CHECK(info.sizeInBytes == 4096);
        OK(hsa_amd_memory_pool_free(block));
    }
    CHECK(hsa_amd_memory_pool_free(block) == HSA_STATUS_ERROR_INVALID_ALLOCATION);
}

int main(int count, char **arguments) {
    CHECK(count >= 2);
    // What the first start of the runtime leaves behind must not confuse the second.
    for (int start = 0; start < 2; start++) {
        if (start > 0) OK(hsa_shut_down());
        OK(hsa_init());
        OK(hsa_iterate_agents(keep_gpu, NULL));
        OK(hsa_agent_iterate_regions(gpu, keep_region, NULL));
        OK(hsa_amd_agent_iterate_memory_pools(gpu, keep_pool, NULL));
        if (count > 2 && start == 0) allocate_as_usual();
    }
    OK(hsa_queue_create(gpu, 64, HSA_QUEUE_TYPE_SINGLE, NULL, NULL, 0, 0, &queue));
    hsa_code_object_reader_t reader;
    OK(hsa_code_object_reader_create_from_file(open(arguments[1], O_RDONLY), &reader));
    OK(hsa_executable_iterate_symbols(load(reader), run, NULL));
    puts("done");
}
