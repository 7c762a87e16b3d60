// with_hip KERNEL: runs one of kernels.cl, or a case that only HIP has.
#include <hip/hip_runtime.h>

#include "host.h"
#include "kernels.cl"

#define CASE(kernel) \
    if (!strcmp(name, #kernel)) chosen = kernel

KERNEL void insist(PARAMETERS) {
    assert(INDEX != 300 || data[0]); // ASSERT
    __syncthreads();
}

KERNEL void greet(PARAMETERS) {
    if (INDEX == 0) printf("hello\n");
    data[INDEX] = INDEX + 7;
}

// It has begun by the time that it says so.
KERNEL void speak_then_spin(PARAMETERS) {
    if (INDEX == 0) printf("spinning\n");
    while (((volatile int *)data)[5] == 0) {} // SPIN_AFTER_SPEAKING
}

// Two work-groups fail, each at a line of its own.
KERNEL void scattered(PARAMETERS) {
    if (blockIdx.x == 1) data[far] = 1; // FIRST_PLACE
    __syncthreads();
    if (blockIdx.x == 3) data[0] = data[far + 1]; // SECOND_PLACE
}

int main(int count, char **arguments) {
    CHECK(count >= 2);
    setvbuf(stdout, nullptr, _IONBF, 0);
    const char *name = arguments[1];
    void (*chosen)(int *, long) = nullptr;
    CASE(add);
    CASE(trap);
    CASE(unmapped);
    CASE(read_only_page);
    CASE(wild_jump);
    CASE(overflow);
    CASE(endless);
    CASE(spin);
    CASE(slow);
    CASE(shared_then_trap);
    CASE(insist);
    CASE(greet);
    CASE(speak_then_spin);
    CASE(scattered);
    static int numbers[ITEMS];
    int *data, groups = count > 2 ? atoi(arguments[2]) : ITEMS / GROUP;
    OK(hipMalloc(&data, BYTES)); // ALLOCATE
    OK(hipMemcpy(data, numbers, BYTES, hipMemcpyHostToDevice));
    long far = far_for(name);
    chosen<<<groups, GROUP>>>(data, far); // LAUNCH
    announce("launched");
    OK(hipDeviceSynchronize()); // WAIT
    OK(hipMemcpy(numbers, data, BYTES, hipMemcpyDeviceToHost));
    check_sums(numbers);
    while (getchar() != EOF) {}
}
