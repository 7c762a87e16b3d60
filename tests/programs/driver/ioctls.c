// Talks to the driver directly, in the unusual or wrong way that its argument names.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/kfd_ioctl.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

#define FAILS(request, arguments, error) CHECK(ioctl(kfd, request, arguments) == -1 && errno == error)

static uint32_t gpu_id(void) {
    unsigned id;
    FILE *file = fopen("/sys/devices/virtual/kfd/kfd/topology/nodes/1/gpu_id", "r");
    CHECK(file && fscanf(file, "%u", &id) == 1);
    return id;
}

static void malformed(void) {
    int kfd = open("/dev/kfd", O_RDWR);
    FAILS(AMDKFD_IOC_GET_VERSION, NULL, EFAULT);
    FAILS(_IOWR('K', 0x70, int), &(int){0}, EINVAL);
    FAILS(AMDKFD_IOC_SMI_EVENTS, &(struct kfd_ioctl_smi_events_args){0}, EINVAL);
    FAILS(AMDKFD_IOC_FREE_MEMORY_OF_GPU, &(struct kfd_ioctl_free_memory_of_gpu_args){5}, EINVAL);
    FAILS(AMDKFD_IOC_DESTROY_QUEUE, &(struct kfd_ioctl_destroy_queue_args){.queue_id = 9}, EINVAL);
    struct kfd_ioctl_alloc_memory_of_gpu_args memory = {.size = UINT64_MAX, .gpu_id = gpu_id(), .flags = KFD_IOC_ALLOC_MEM_FLAGS_VRAM};
    FAILS(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU, &memory, EINVAL);
    memory.size = 1ull << 46;
    FAILS(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU, &memory, ENOMEM);
    struct kfd_ioctl_create_queue_args queue = {.ring_base_address = 0x20000, .ring_size = 4096, .gpu_id = gpu_id(), .queue_type = KFD_IOC_QUEUE_TYPE_COMPUTE_AQL};
    FAILS(AMDKFD_IOC_CREATE_QUEUE, &queue, EINVAL);
    FAILS(AMDKFD_IOC_WAIT_EVENTS, &(struct kfd_ioctl_wait_events_args){.num_events = UINT32_MAX}, EINVAL);
    CHECK(ftruncate(kfd, 0) == -1);

    // Other descriptors are none of the driver's business, and a child has no GPU until it opens one.
    struct kfd_ioctl_get_version_args version;
    CHECK(ioctl(open("/dev/null", O_RDWR), AMDKFD_IOC_GET_VERSION, &version) == -1 && errno == ENOTTY);
    if (fork() == 0) {
        FAILS(AMDKFD_IOC_GET_VERSION, &version, EBADF);
        exit(0);
    }
    int status;
    CHECK(wait(&status) > 0 && status == 0);
    CHECK(ioctl(kfd, AMDKFD_IOC_GET_VERSION, &version) == 0 && version.major_version == 1);
}

// Every ioctl, with arguments drawn from values that get past the first checks.
static void random_ioctls(void) {
    static uint64_t arguments[16], ids;
    int kfd = open("/dev/kfd", O_RDWR), succeeded = 0;
    ids = gpu_id();
    uint64_t values[] = {0, 0, 0, 1, 2, 4096, 0x20000, 1 << 20, ids, ids | 1ull << 32, ids | 0xc0000002ull << 32, ids << 32 | 1,
                         ids << 32 | 2, ids << 32 | 4096, (uintptr_t)&ids, UINT64_MAX, UINT64_MAX - 4095, 1ull << 47};
    srand(1);
    for (int round = 0; round < 30000; round++) {
        int number = rand() % 0x28, type = rand() % 8 ? 'K' : 'd';
        for (int i = 0; i < 16; i++) arguments[i] = values[rand() % (sizeof values / sizeof *values)];
        if (number == _IOC_NR(AMDKFD_IOC_WAIT_EVENTS)) ((struct kfd_ioctl_wait_events_args *)arguments)->timeout = 0;
        succeeded += ioctl(kfd, _IOC(_IOC_READ | _IOC_WRITE, type, number, rand() % 4 ? 128 : rand() % 128), arguments) == 0;
        ids = values[8];
    }
    CHECK(succeeded > 1000);
}

static volatile sig_atomic_t ticks;

static void tick(int number) { ticks += number == SIGALRM; }

static int retry(int kfd, unsigned long request, void *arguments) {
    while (ioctl(kfd, request, arguments) == -1)
        if (errno != EINTR) return -1;
    return 0;
}

// Signals neither repeat an ioctl, nor wait for the end of a wait, nor keep a wait from timing out.
static void signals(void) {
    int kfd = open("/dev/kfd", O_RDWR);
    OK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = tick}, NULL));
    OK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL));
    for (unsigned expected = 1; expected < 4000; expected++) {
        struct kfd_ioctl_create_event_args event = {.event_type = KFD_IOC_EVENT_SIGNAL};
        CHECK(retry(kfd, AMDKFD_IOC_CREATE_EVENT, &event) == 0 && event.event_id == expected);
    }
    struct kfd_event_data entry = {.event_id = 1};
    struct kfd_ioctl_wait_events_args wait = {.events_ptr = (uintptr_t)&entry, .num_events = 1, .timeout = UINT32_MAX};
    FAILS(AMDKFD_IOC_WAIT_EVENTS, &wait, EINTR);
    wait.timeout = 200;
    CHECK(retry(kfd, AMDKFD_IOC_WAIT_EVENTS, &wait) == 0 && wait.wait_result == KFD_IOC_WAIT_RESULT_TIMEOUT);
    OK(retry(kfd, AMDKFD_IOC_SET_EVENT, &(struct kfd_ioctl_set_event_args){.event_id = 1}));
    CHECK(retry(kfd, AMDKFD_IOC_WAIT_EVENTS, &wait) == 0 && wait.wait_result == KFD_IOC_WAIT_RESULT_COMPLETE);
    CHECK(ticks > 0);
}

int main(int count, char **arguments) {
    CHECK(count == 2);
    const char *name = arguments[1];
    if (!strcmp(name, "malformed")) malformed();
    else if (!strcmp(name, "random")) random_ioctls();
    else if (!strcmp(name, "signals")) signals();
    else return 2;
    printf("%s ok\n", name);
}
