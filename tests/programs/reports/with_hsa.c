// with_hsa KERNEL FILE: runs a kernel of the code object FILE, which is built from kernels.cl.
// with_hsa KERNEL FILE plane: the same, with the work-groups in two rows.
// with_hsa KERNEL FILE wiped: loads it from memory, which is then overwritten.
// with_hsa KERNEL FILE restarted: first starts the runtime and shuts it down.
// with_hsa blocked | unrung: waits for a packet that never starts.
#include <unistd.h>

#include "../driver/launch.h"
#include "host.h"

enum { STACK_BYTES = 4096 };
enum { MAX_FILE_BYTES = 1 << 20 };

static hsa_kernel_dispatch_packet_t load_kernel(const char *name, const char *path, int is_wiped) {
    char *image = malloc(MAX_FILE_BYTES);
    hsa_code_object_reader_t reader;
    int file = open(path, O_RDONLY);
    if (is_wiped)
        OK(hsa_code_object_reader_create_from_memory(image, read(file, image, MAX_FILE_BYTES), &reader));
    else
        OK(hsa_code_object_reader_create_from_file(file, &reader));
    hsa_executable_t executable = load(reader);
    memset(image, 0, MAX_FILE_BYTES);
    hsa_kernel_dispatch_packet_t packet = dispatch_packet(executable, name, ITEMS, GROUP);
    packet.private_segment_size = STACK_BYTES;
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
    start_runtime();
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
