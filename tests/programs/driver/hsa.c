// Uses the HSA runtime in the unusual or wrong way that its argument names.
#include <hsa/hsa.h>
#include <stdint.h>
#include <string.h>

#include "check.h"

static hsa_status_t keep_gpu(hsa_agent_t agent, void *gpu) {
    hsa_device_type_t type;
    OK(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
    if (type == HSA_DEVICE_TYPE_GPU) *(hsa_agent_t *)gpu = agent;
    return HSA_STATUS_SUCCESS;
}

static hsa_agent_t start_gpu(void) {
    hsa_agent_t gpu;
    OK(hsa_init());
    OK(hsa_iterate_agents(keep_gpu, &gpu));
    return gpu;
}

static void keep_error(hsa_status_t status, hsa_queue_t *queue, void *signal) {
    (void)queue;
    hsa_signal_store_screlease(*(hsa_signal_t *)signal, status);
}

// Gives the error that the runtime hears of, on a queue of its own.
static hsa_status_t submit(hsa_agent_t gpu, hsa_kernel_dispatch_packet_t packet) {
    static hsa_signal_t error;
    hsa_queue_t *queue;
    OK(hsa_signal_create(0, 0, NULL, &error));
    OK(hsa_queue_create(gpu, 64, HSA_QUEUE_TYPE_SINGLE, keep_error, &error, 0, 0, &queue));
    uint64_t index = hsa_queue_add_write_index_screlease(queue, 1);
    *(hsa_kernel_dispatch_packet_t *)queue->base_address = packet;
    hsa_signal_store_screlease(queue->doorbell_signal, index);
    while (hsa_signal_wait_scacquire(error, HSA_SIGNAL_CONDITION_NE, 0, UINT64_MAX, HSA_WAIT_STATE_BLOCKED) == 0) {}
    return hsa_signal_load_relaxed(error);
}

static const hsa_kernel_dispatch_packet_t PLAUSIBLE = {
    .header = HSA_PACKET_TYPE_KERNEL_DISPATCH, .setup = 1, .workgroup_size_x = 64, .workgroup_size_y = 1, .workgroup_size_z = 1, .grid_size_x = 64, .grid_size_y = 1, .grid_size_z = 1, .kernel_object = 0x20000};

#define REFUSED(change, error)                           \
    do {                                                 \
        hsa_kernel_dispatch_packet_t packet = PLAUSIBLE; \
        packet.change;                                   \
        CHECK(submit(gpu, packet) == error);             \
    } while (0)

static void packets(void) {
    hsa_agent_t gpu = start_gpu();
    REFUSED(header = 77, HSA_STATUS_ERROR_INVALID_PACKET_FORMAT);
    REFUSED(header = packet.setup = HSA_PACKET_TYPE_VENDOR_SPECIFIC, HSA_STATUS_ERROR_INVALID_PACKET_FORMAT);
    REFUSED(setup = 0, HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS);
    REFUSED(workgroup_size_x = 2000, HSA_STATUS_ERROR_INVALID_ARGUMENT);
    REFUSED(group_segment_size = 1 << 20, HSA_STATUS_ERROR_INVALID_ALLOCATION);
    REFUSED(kernel_object = 0, HSA_STATUS_ERROR_INVALID_CODE_OBJECT);
}

// The runtime is started, shut down and started again.
static void restart(void) {
    for (int round = 0; round < 3; round++) {
        hsa_agent_t gpu = start_gpu();
        hsa_queue_t *queue;
        hsa_signal_t done;
        OK(hsa_signal_create(1, 0, NULL, &done));
        OK(hsa_queue_create(gpu, 64, HSA_QUEUE_TYPE_SINGLE, NULL, NULL, 0, 0, &queue));
        uint64_t index = hsa_queue_add_write_index_screlease(queue, 1);
        *(hsa_barrier_and_packet_t *)queue->base_address = (hsa_barrier_and_packet_t){.header = HSA_PACKET_TYPE_BARRIER_AND, .completion_signal = done};
        hsa_signal_store_screlease(queue->doorbell_signal, index);
        while (hsa_signal_wait_scacquire(done, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX, HSA_WAIT_STATE_BLOCKED) != 0) {}
        OK(hsa_queue_destroy(queue));
        OK(hsa_signal_destroy(done));
        OK(hsa_shut_down());
    }
}

int main(int count, char **arguments) {
    CHECK(count == 2);
    const char *name = arguments[1];
    if (!strcmp(name, "packets")) packets();
    else if (!strcmp(name, "wild-kernel")) submit(start_gpu(), PLAUSIBLE);
    else if (!strcmp(name, "restart")) restart();
    else return 2;
    printf("%s ok\n", name);
}
