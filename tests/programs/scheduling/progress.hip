// Kernels that end only if waves which wait for each other all get to run.
//   progress CASE...
#include "../driver/check.h"
#include <hip/hip_runtime.h>
#include <string>
#include <vector>

static int *zeros(int count) {
    int *pointer;
    OK(hipMalloc(&pointer, count * sizeof(int)));
    OK(hipMemset(pointer, 0, count * sizeof(int)));
    return pointer;
}

static std::vector<int> fetch(const int *device, int count) {
    std::vector<int> host(count);
    OK(hipMemcpy(host.data(), device, count * sizeof(int), hipMemcpyDeviceToHost));
    return host;
}

// One lane of each wave adds to a plain counter under a lock, and dawdles while it holds it.
__global__ void locked(int *lock, volatile int *counter) {
    if (threadIdx.x % warpSize != 0) return;
    while (atomicCAS(lock, 0, 1) != 0) {}
    __threadfence();
    int seen = *counter;
    for (volatile int wait = 0; wait < 2000; wait = wait + 1) {}
    *counter = seen + 1;
    __threadfence();
    atomicExch(lock, 0);
}

// Each block waits for the next one, which is the worst order for a GPU that starts them in turn.
__global__ void look_ahead(volatile int *sums) {
    if (threadIdx.x != 0) return;
    int after = 0;
    while (blockIdx.x + 1 < gridDim.x && (after = sums[blockIdx.x + 1]) == 0) {}
    sums[blockIdx.x] = after + 1;
}

__global__ void look_back(volatile int *sums) {
    if (threadIdx.x != 0) return;
    int before = 0;
    while (blockIdx.x > 0 && (before = sums[blockIdx.x - 1]) == 0) {}
    sums[blockIdx.x] = before + 1;
}

// The waiting wave's neighbours stand at a barrier.
__global__ void grid_barrier(int *arrived, int *seen) {
    if (threadIdx.x == 0) {
        atomicAdd(arrived, 1);
        while (atomicAdd(arrived, 0) < (int)gridDim.x) {}
    }
    __syncthreads();
    seen[blockIdx.x] = atomicAdd(arrived, 0);
}

// The first wave waits in LDS for the last.
__global__ void within_group(int *out) {
    __shared__ volatile int flag;
    if (threadIdx.x == 0) flag = 0;
    __syncthreads();
    if (threadIdx.x == blockDim.x - 1) flag = 7;
    if (threadIdx.x == 0) {
        while (flag == 0) {}
        *out = flag;
    }
}

__global__ void tickets(int *next, int *order) {
    if (threadIdx.x % warpSize == 0) order[atomicAdd(next, 1)] = (blockIdx.x * blockDim.x + threadIdx.x) / warpSize;
}

int main(int argc, char **argv) {
    hipDeviceProp_t device;
    OK(hipGetDeviceProperties(&device, 0));
    int lanes = device.warpSize;
    for (std::string name : std::vector<std::string>(argv + 1, argv + argc)) {
        int *first = zeros(4096), *second = zeros(4096);
        if (name == "lock") {
            locked<<<16, 4 * lanes>>>(first, second);
            CHECK(fetch(second, 1)[0] == 64);
        } else if (name == "look-ahead") {
            look_ahead<<<24, lanes>>>(first);
            CHECK(fetch(first, 1)[0] == 24);
        } else if (name == "look-back") {
            look_back<<<4096, lanes>>>(first);
            CHECK(fetch(first, 4096).back() == 4096);
        } else if (name == "grid-barrier") {
            // As many blocks as the runtime says can be resident.
            int blocks = device.multiProcessorCount * (device.maxThreadsPerMultiProcessor / 256);
            grid_barrier<<<blocks, 256>>>(first, second);
            CHECK(fetch(second, blocks) == std::vector<int>(blocks, blocks));
        } else if (name == "within-group") {
            within_group<<<1, 256>>>(first);
            CHECK(fetch(first, 1)[0] == 7);
        } else {
            CHECK(name == "order");
            tickets<<<8, 4 * lanes>>>(first, second);
            for (int wave : fetch(second, 32)) printf("%d ", wave);
        }
        printf("%s\n", name.c_str());
    }
}
