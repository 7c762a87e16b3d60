// Host code before and after a kernel, and a function that both sides call.
#include <hip/hip_runtime.h>

#include <algorithm>
#include <cstdio>

__host__ __device__ int square(int value) {
    return value * value; // SQUARE
}

__global__ void fill(int *out) {
    // INSIDE
    int id = threadIdx.x; // KERNEL
    out[id] = square(id);
}

int main() {
    int results[64], *device = nullptr;
    std::fill(results, results + 64, -1);
    int expected = square(9); // BEFORE
    if (hipMalloc(&device, sizeof results) != hipSuccess)
        return 2;
    fill<<<1, 64>>>(device); // LAUNCH
    if (hipMemcpy(results, device, sizeof results, hipMemcpyDeviceToHost) != hipSuccess)
        return 2;
    std::printf("%d\n", results[9]); // AFTER
    return results[9] != expected;
}
