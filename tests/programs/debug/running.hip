// Kernels for the tests of breakpoints, watchpoints and stepping: running NAME runs one case.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstring>
#include <vector>

__device__ int counter = 0;

// Work-item `late` is the last to reach the barrier.
__global__ void gather(int *out, int late) {
    __shared__ int tile[256];
    int id = threadIdx.x;
    tile[id] = id + 1; // FILL
    if (id == late) {
        tile[id] = -1; // LATE
    }
    __syncthreads(); // BARRIER
    out[id] = tile[255 - id]; // MIRROR
}

__device__ int triple(int value) {
    int result = value; // RESULT
    result *= 3; // TIMES
    return result; // RETURN
}

__global__ void loops(int *out) {
    int id = threadIdx.x; // START
    int sum = 0;
    for (int round = 0; round < 5; round++) { // FOR
        sum += triple(round); // ADD
    }
    out[id] = sum; // STORE
    if (id == 70)
        counter = sum + out[3]; // COUNT
} // END

__device__ int clamp(int value) {
    int clamped = value;
    if (value > 8) { // CLAMP
        clamped = 8; // HIGH
    } else {
        clamped = value + 100; // LOW
    }
    return clamped; // CLAMPED
}

__global__ void diverge(int *out) {
    int id = threadIdx.x;
    int value = triple(id);
    if (id % 4 != 0) { // OUTER
        value = clamp(id); // CALL
    }
    for (int round = 0; round < id; round++) { // ROUNDS
        value += 1; // ROUND
    }
    out[id] = value;
}

__global__ void tick(int *out, int step) {
    out[threadIdx.x] = step; // TICK
}

__global__ void tock(int *out) {
    atomicAdd(out + 200, 1); // TOCK
}

__global__ void traps(int *out, int is_fatal) {
    out[0] = 1; // BEFORE
    if (is_fatal)
        __builtin_trap(); // FATAL
    asm volatile("s_trap 3"); // DEBUG
    out[0] = 2; // AFTER
}

int main(int argc, char **argv) {
    setlinebuf(stdout);
    const char *name = argc > 1 ? argv[1] : "";
    auto is = [=](const char *wanted) { return strcmp(name, wanted) == 0; };
    constexpr size_t count = 1 << 20, bytes = count * sizeof(int);
    int *out = nullptr;
    if (hipMalloc(&out, 2 * bytes) || hipMemset(out, 0, 4096) || hipDeviceSynchronize())
        return 1;
    if (is("first") || is("middle") || is("last")) { // READY
        gather<<<1, 256>>>(out, is("first") ? 3 : is("last") ? 250
                                                             : 130);
    } else if (is("loops")) {
        loops<<<1, 128>>>(out);
    } else if (is("diverge")) {
        diverge<<<1, 16>>>(out);
    } else if (is("launches")) {
        for (int step = 1; step <= 300; step++) {
            tick<<<1, 128>>>(out, step); // LAUNCH
            tock<<<1, 1>>>(out);
        }
    } else if (is("copies")) {
        std::vector<int> sevens(count, 7);
        if (hipMemcpy(out, sevens.data(), bytes, hipMemcpyHostToDevice) ||
            hipMemsetD32(out, 9, count) || hipMemsetD32(out + count, 11, count) ||
            hipMemcpy(out, out + count, bytes, hipMemcpyDeviceToDevice) ||
            hipMemcpy(sevens.data(), out, bytes, hipMemcpyDeviceToHost))
            return 1;
        tick<<<1, 128>>>(out, sevens[5] + 1);
    } else if (is("debugtrap") || is("trap")) {
        traps<<<1, 1>>>(out, is("trap"));
    } else {
        return 3;
    }
    int first = 0;
    if (hipMemcpy(&first, out, sizeof first, hipMemcpyDeviceToHost))
        return 1;
    printf("out[0] is %d\n", first);
}
