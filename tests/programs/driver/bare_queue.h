// A queue made with no runtime, and its waves as a debugger finds them. For gfx9 only.
#pragma once
#include <errno.h>
#include <fcntl.h>
#include <hsa/hsa.h>
#include <linux/kfd_ioctl.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "check.h"

static int render_node, kfd;
static uint32_t gpu;

// Gives the call's value, or minus its error. The driver hands back a call that has to wait.
static int call(unsigned long request, void *arguments) {
    int value;
    do value = ioctl(kfd, request, arguments);
    while (value == -1 && errno == EINTR);
    return value < 0 ? -errno : value;
}

static void open_driver(void) {
    FILE *id = fopen("/sys/devices/virtual/kfd/kfd/topology/nodes/1/gpu_id", "r");
    CHECK(id && fscanf(id, "%u", &gpu) == 1 && (kfd = open("/dev/kfd", O_RDWR)) >= 0);
    CHECK((render_node = open("/dev/dri/renderD191", O_RDWR)) >= 0);
}

static void *allocate(size_t size, uint32_t kind, int protection) {
    void *place = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct kfd_ioctl_alloc_memory_of_gpu_args memory = {(uintptr_t)place, size, .gpu_id = gpu, .flags = kind | 3u << 30};
    OK(call(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU, &memory));
    OK(call(AMDKFD_IOC_MAP_MEMORY_TO_GPU, &(struct kfd_ioctl_map_memory_to_gpu_args){memory.handle, (uintptr_t)&gpu, 1, 0}));
    CHECK(mmap(place, size, protection, MAP_SHARED | MAP_FIXED, render_node, memory.mmap_offset) == place);
    return place;
}

enum { STACK_BYTES = 4096,
       SAVE_BYTES = 64 << 10 };

typedef struct {
    hsa_kernel_dispatch_packet_t ring[16];
    struct {
        uint64_t sizes[2], entry_offset, rest[5];
    } descriptor;
    uint32_t code[16];
    volatile uint64_t read, written, errors;
    volatile uint64_t *doorbell;
    uint32_t id;
    struct kfd_context_save_area_header *area;
} Queue;

static Queue *create_queue(void) {
    Queue *queue = allocate(4096, KFD_IOC_ALLOC_MEM_FLAGS_GTT, PROT_READ | PROT_WRITE);
    queue->area = allocate(SAVE_BYTES, KFD_IOC_ALLOC_MEM_FLAGS_GTT, PROT_READ | PROT_WRITE);
    queue->area->err_payload_addr = (uintptr_t)&queue->errors;
    queue->descriptor.entry_offset = sizeof queue->descriptor;
    for (int i = 0; i < 16; i++) queue->ring[i].header = HSA_PACKET_TYPE_INVALID;
    struct kfd_ioctl_create_queue_args made = {
        (uintptr_t)queue->ring, (uintptr_t)&queue->written, (uintptr_t)&queue->read, .ring_size = sizeof queue->ring, .gpu_id = gpu, .queue_type = KFD_IOC_QUEUE_TYPE_COMPUTE_AQL,
        .ctx_save_restore_address = (uintptr_t)queue->area, .ctx_save_restore_size = SAVE_BYTES, .ctl_stack_size = STACK_BYTES};
    OK(call(AMDKFD_IOC_CREATE_QUEUE, &made));
    queue->doorbell = mmap(NULL, 8192, PROT_WRITE, MAP_SHARED, kfd, made.doorbell_offset & -8192) + made.doorbell_offset % 8192;
    queue->id = made.queue_id;
    return queue;
}

// Runs the queue's code in work-groups of two waves.
static void launch(Queue *queue, uint32_t groups) {
    queue->ring[queue->written % 16] = (hsa_kernel_dispatch_packet_t){
        .header = HSA_PACKET_TYPE_INVALID, .setup = 1, .workgroup_size_x = 128, .grid_size_x = 128 * groups, .kernel_object = (uintptr_t)&queue->descriptor};
    __atomic_store_n(&queue->ring[queue->written % 16].header, HSA_PACKET_TYPE_KERNEL_DISPATCH, __ATOMIC_RELEASE);
    *queue->doorbell = queue->written++;
}

// As Linux's cwsr_trap_handler_gfx9.asm writes them.
typedef struct __attribute__((packed)) {
    uint32_t m0;
    uint64_t pc, exec;
    uint32_t status, trapsts;
    uint64_t xnack_mask;
    uint32_t mode, unused[6], ttmp[16];
} Saved;

// Two commands and one word of state come before those of the waves.
static int saved_waves(Queue *queue) {
    int words = queue->area->wave_state.control_stack_size / 4;
    return words ? words - 3 : 0;
}

// Of a kernel that has no LDS.
static Saved *saved(Queue *queue, int wave) {
    CHECK(wave < saved_waves(queue));
    size_t stride = queue->area->wave_state.wave_state_size / saved_waves(queue);
    return (void *)queue->area + queue->area->wave_state.wave_state_offset - wave * stride - 64 - sizeof(Saved);
}
