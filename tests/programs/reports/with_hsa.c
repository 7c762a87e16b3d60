// with_hsa KERNEL FILE: runs a kernel of the code object FILE, which is built from kernels.cl.
// with_hsa KERNEL FILE plane: the same, with the work-groups in two rows.
// with_hsa KERNEL FILE wiped: loads it from memory, which is then overwritten.
// with_hsa KERNEL FILE restarted: first starts the runtime and shuts it down.
// with_hsa blocked | unrung: waits for a packet that never starts.
#include <hsa/hsa.h>
#include <unistd.h>

#include "host.h"

enum { STACK_BYTES = 4096 };
enum { MAX_FILE_BYTES = 1 << 20 };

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

static hsa_kernel_dispatch_packet_t load_kernel(const char *name, const char *path, int is_wiped) {
    char *image = malloc(MAX_FILE_BYTES);
    hsa_code_object_reader_t reader;
    hsa_executable_t executable;
    hsa_executable_symbol_t symbol;
    char descriptor[64];
    snprintf(descriptor, sizeof descriptor, "%s.kd", name);
    int file = open(path, O_RDONLY);
    if (is_wiped)
        OK(hsa_code_object_reader_create_from_memory(image, read(file, image, MAX_FILE_BYTES), &reader));
    else
        OK(hsa_code_object_reader_create_from_file(file, &reader));
    OK(hsa_executable_create_alt(HSA_PROFILE_BASE, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, NULL, &executable));
    OK(hsa_executable_load_agent_code_object(executable, gpu, reader, NULL, NULL));
    OK(hsa_executable_freeze(executable, NULL));
    memset(image, 0, MAX_FILE_BYTES);
    OK(hsa_executable_get_symbol_by_name(executable, descriptor, &gpu, &symbol));
    hsa_kernel_dispatch_packet_t packet = {
        .header = HSA_PACKET_TYPE_KERNEL_DISPATCH, .setup = 1, .workgroup_size_x = GROUP, .workgroup_size_y = 1, .workgroup_size_z = 1, .grid_size_x = ITEMS, .grid_size_y = 1, .grid_size_z = 1, .private_segment_size = STACK_BYTES};
    OK(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &packet.kernel_object));
    OK(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE, &packet.group_segment_size));
    return packet;
}

static void await(hsa_signal_t done) {
    announce("launched");
    while (hsa_signal_wait_scacquire(done, HSA_SIGNAL_CONDITION_EQ, 0, 1000000, HSA_WAIT_STATE_BLOCKED) != 0) {} // WAIT
}

int main(int count, char **arguments) {
    CHECK(count >= 2);
    hsa_signal_t done, never;
    const char *mode = count == 4 ? arguments[3] : "";
    if (!strcmp(mode, "restarted")) {
        OK(hsa_init());
        OK(hsa_shut_down());
    }
    OK(hsa_init());
    OK(hsa_iterate_agents(keep_gpu, NULL));
    OK(hsa_agent_iterate_regions(gpu, keep_region, NULL));
    OK(hsa_queue_create(gpu, 64, HSA_QUEUE_TYPE_SINGLE, NULL, NULL, 0, 0, &queue));
    OK(hsa_signal_create(1, 0, NULL, &done));
    if (count == 2) {
        OK(hsa_signal_create(3, 0, NULL, &never));
        printf("never %#lx, done %#lx\n", never.handle, done.handle);
        hsa_queue_add_write_index_screlease(queue, 1);
        *(hsa_barrier_and_packet_t *)queue->base_address = (hsa_barrier_and_packet_t){.header = HSA_PACKET_TYPE_BARRIER_AND, .dep_signal = {never}, .completion_signal = done};
        if (!strcmp(arguments[1], "blocked")) hsa_signal_store_screlease(queue->doorbell_signal, 0);
        await(done);
        return 1;
    }

    hsa_kernel_dispatch_packet_t packet = load_kernel(arguments[1], arguments[2], !strcmp(mode, "wiped"));
    if (!strcmp(mode, "plane")) packet.setup = 2, packet.grid_size_x = ITEMS / 2, packet.grid_size_y = 2;
    int *data;
    OK(hsa_memory_allocate(shared_region, BYTES, (void **)&data)); // ALLOCATE
    OK(hsa_memory_allocate(shared_region, 512, &packet.kernarg_address));
    memset(data, 0, BYTES);
    long values[64] = {(long)data, far_for(arguments[1])};
    memcpy(packet.kernarg_address, values, sizeof values);
    packet.completion_signal = done;
    uint64_t index = hsa_queue_add_write_index_screlease(queue, 1); // LAUNCH
    *(hsa_kernel_dispatch_packet_t *)queue->base_address = packet;
    hsa_signal_store_screlease(queue->doorbell_signal, index);
    await(done);
    check_sums(data);
}
