// A kernel that faults two calls deep, in one lane, with values in every kind of memory.
// With an argument, the program first reserves far more memory than it uses.
#include <hip/hip_runtime.h>

#include <sys/mman.h>

__device__ int bias = 1000;
static char *reserved;
static thread_local int own_number = 7;

__device__ void store(int *target, int value) {
    *target = value; // STORE
}

__global__ void scatter(int *out, const int *registered, [[maybe_unused]] char *roomy) {
    __shared__ int tile[128];
    int id = blockIdx.x * 128 + threadIdx.x;
    int triple[3] = {id, id + bias, registered[id % 4]};
    tile[threadIdx.x] = 2 * id;
    __syncthreads();
    if (id % 2 == 1) // ODD
        store(id == 201 ? reinterpret_cast<int *>(0x1230) : out + id, tile[127 - threadIdx.x] + triple[1]); // CALL
    __syncthreads();
}

int main(int count, char **) {
    alignas(4096) static int numbers[1024] = {11, 22, 33, 44};
    int *out = nullptr, *registered = nullptr;
    char *roomy = nullptr;
    own_number += 10;
    if (count > 1) {
        size_t size = size_t(64) << 30;
        void *mapped = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (mapped == MAP_FAILED || hipMalloc(&roomy, size_t(2) << 30) || hipMemcpy(roomy + (1 << 30), "far", 4, hipMemcpyHostToDevice))
            return 1;
        reserved = static_cast<char *>(mapped);
        reserved[size - 1] = 'z';
    }
    if (hipMalloc(&out, 1024) || hipHostRegister(numbers, sizeof numbers, 0) ||
        hipHostGetDevicePointer(reinterpret_cast<void **>(&registered), numbers, 0))
        return 1;
    scatter<<<2, 128>>>(out, registered, roomy); // LAUNCH
    return hipDeviceSynchronize() != hipSuccess;
}
