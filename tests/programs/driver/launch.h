// The steps that lead to a kernel's launch with HSA.
#pragma once
#include <hsa/hsa.h>

#include "check.h"

static hsa_agent_t gpu;
static hsa_region_t shared_region;
static hsa_queue_t *queue;

static hsa_status_t keep_gpu(hsa_agent_t agent, __attribute__((unused)) void *unused) {
    hsa_device_type_t type;
    OK(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
    if (type == HSA_DEVICE_TYPE_GPU) gpu = agent;
    return HSA_STATUS_SUCCESS;
}

static hsa_status_t keep_region(hsa_region_t region, __attribute__((unused)) void *unused) {
    uint32_t flags = 0;
    hsa_region_get_info(region, HSA_REGION_INFO_GLOBAL_FLAGS, &flags);
    if (flags & HSA_REGION_GLOBAL_FLAG_KERNARG) shared_region = region;
    return HSA_STATUS_SUCCESS;
}

static inline void start_runtime(void) {
    OK(hsa_init());
    OK(hsa_iterate_agents(keep_gpu, NULL));
    OK(hsa_agent_iterate_regions(gpu, keep_region, NULL));
    OK(hsa_queue_create(gpu, 64, HSA_QUEUE_TYPE_SINGLE, NULL, NULL, 0, 0, &queue));
}

static hsa_executable_t load(hsa_code_object_reader_t reader) {
    hsa_executable_t executable;
    OK(hsa_executable_create_alt(HSA_PROFILE_BASE, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, NULL, &executable));
    OK(hsa_executable_load_agent_code_object(executable, gpu, reader, NULL, NULL));
    OK(hsa_executable_freeze(executable, NULL));
    return executable;
}

static inline hsa_kernel_dispatch_packet_t dispatch_packet(hsa_executable_t executable, const char *name, int items, int group) {
    hsa_executable_symbol_t symbol;
    char descriptor[64];
    snprintf(descriptor, sizeof descriptor, "%s.kd", name);
    OK(hsa_executable_get_symbol_by_name(executable, descriptor, &gpu, &symbol));
    hsa_kernel_dispatch_packet_t packet = {
        .header = HSA_PACKET_TYPE_KERNEL_DISPATCH, .setup = 1, .workgroup_size_x = group, .workgroup_size_y = 1, .workgroup_size_z = 1, .grid_size_x = items, .grid_size_y = 1, .grid_size_z = 1};
    OK(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &packet.kernel_object));
    OK(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE, &packet.group_segment_size));
    OK(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE, &packet.private_segment_size));
    return packet;
}
