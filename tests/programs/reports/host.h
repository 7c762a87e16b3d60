// What the hosts of kernels.cl share.
#pragma once
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "../driver/check.h"

enum { ITEMS = 1024,
       GROUP = 256,
       BYTES = ITEMS * sizeof(int) };

// No runtime offers memory that the GPU may only read, so the driver is asked for it.
static long read_only_memory(void) {
    uint32_t gpu = 0;
    FILE *id = fopen("/sys/devices/virtual/kfd/kfd/topology/nodes/1/gpu_id", "r");
    CHECK(id && fscanf(id, "%u", &gpu) == 1);
    int driver = open("/dev/kfd", O_RDWR);
    uint64_t address = (uint64_t)mmap(NULL, BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    // As in linux/kfd_ioctl.h, which does not compile on Debian 12. The flags lack WRITABLE.
    struct {
        uint64_t address, size, handle, offset;
        uint32_t gpu, flags;
    } memory = {address, BYTES, 0, 0, gpu, 1 << 1};
    OK(ioctl(driver, _IOWR('K', 0x16, memory), &memory));
    struct {
        uint64_t handle, gpus;
        uint32_t count, mapped;
    } mapping = {memory.handle, (uint64_t)&gpu, 1, 0};
    OK(ioctl(driver, _IOWR('K', 0x18, mapping), &mapping));
    return (long)address;
}

// A kernel's second argument.
static long far_for(const char *kernel) {
    if (!strcmp(kernel, "read_only_page")) return read_only_memory();
    if (!strcmp(kernel, "host_pointer")) return (long)mmap(NULL, 64 * BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return strcmp(kernel, "wild_jump") ? 1L << 42 : 0x1230;
}

static void announce(const char *text) {
    puts(text);
    fflush(stdout);
}

static void check_sums(const int *data) {
    for (int i = 0; i < ITEMS; i++) CHECK(data[i] == i + 7);
    announce("correct");
}
