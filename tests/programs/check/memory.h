// HIP's kinds of memory, and its copies and fills.
#pragma once

namespace memory {

// Each use is a kernel of its own, at the caller's line.
#define READ(pointer, count) each(count, [=] __device__(int i, int *sink) { sink[i] = (pointer)[i]; })

template <class Body>
__global__ void for_each(int count, Body body, int *sink) {
    int i = blockIdx.x * 256 + threadIdx.x;
    if (i < count) body(i, sink);
}

template <class Body>
void each(int count, Body body) {
    static int *sink = allocate<int>(4 * N);
    for_each<<<(count + 255) / 256, 256>>>(count, body, sink);
    OK(hipDeviceSynchronize());
}

__device__ int first_table[100], second_table[100];
__constant__ int weights[5] = {1, 2, 3, 4, 5};
__device__ char lone_byte;

void variables() {
    int *address;
    OK(hipMemcpyToSymbol(HIP_SYMBOL(first_table), counting(), sizeof first_table));
    OK(hipGetSymbolAddress((void **)&address, HIP_SYMBOL(second_table)));
    READ(first_table, 100);
    READ(address, 100);
    READ(weights, 5);
    each(64, [] __device__(int i, int *sink) { sink[i] = lone_byte + weights[4]; });
    READ(first_table, 101); // expect: out-of-bounds 1 "0 bytes past the 400-byte variable memory::first_table"
    READ(second_table, 101); // expect: out-of-bounds 1 "0 bytes past the 400-byte variable memory::second_table"
    READ(weights, 6); // expect: out-of-bounds 1 "0 bytes past the 20-byte variable memory::weights"
}

void kinds() {
    int *pinned, *managed, *registered, *pitched;
    static int own[2 * N];
    size_t pitch;
    OK(hipHostMalloc(&pinned, BYTES));
    OK(hipMallocManaged(&managed, BYTES));
    OK(hipHostRegister(own + 10, BYTES, 0));
    OK(hipHostGetDevicePointer((void **)&registered, own + 10, 0));
    OK(hipMallocPitch((void **)&pitched, &pitch, 1024, 3));
    memcpy(pinned, counting(), BYTES);
    memcpy(managed, counting(), BYTES);
    OK(hipMemset2D(pitched, pitch, 0, 1024, 3));
    READ(pinned, N + 1); // expect: out-of-bounds 1 "0 bytes past a 4000-byte allocation"
    READ(managed, N + 2); // expect: out-of-bounds 2 "0 bytes past a 4000-byte allocation"
    READ(registered, 3 * N); // expect: out-of-bounds 2000 "past 4000 bytes of registered memory"
    READ(registered - 1, N); // expect: out-of-bounds 1 "4 bytes before 4000 bytes of registered memory"
    READ(pitched, 4 * 1024 / 4); // expect: out-of-bounds 256 "past a 3072-byte allocation"
    OK(hipHostUnregister(own + 10));
    OK(hipHostFree(pinned));
    READ(pinned, 1); // expect: use-after-free 1 "into a freed 4000-byte allocation"
}

// Without gaps these would lie side by side.
void neighbours() {
    constexpr int PAGE = 1024, LARGE = 3 << 20;
    int *small[] = {zeros<int>(PAGE), zeros<int>(PAGE)}, *large[] = {allocate<int>(LARGE), allocate<int>(LARGE)};
    int *low = small[0], *high = small[1], *big = large[1];
    READ(low + PAGE, PAGE); // expect: out-of-bounds 1024 "past a 4096-byte allocation"
    READ(high - PAGE, PAGE); // expect: out-of-bounds 1024 "before a 4096-byte allocation"
    READ(big + 2 * LARGE - 1, 1); // expect: out-of-bounds 1 "12582908 bytes past a 12582912-byte"
    READ(big - LARGE, 1); // expect: out-of-bounds 1 "12582912 bytes before a 12582912-byte"
}

void frees() {
    int *stale = zeros<int>(N), *large = allocate<int>(1 << 20);
    OK(hipFree(stale));
    OK(hipFree(large));
    for (int round = 0; round < 500; round++) OK(hipFree(allocate<int>(N)));
    int *fresh = zeros<int>(N);
    READ(fresh, N);
    READ(stale, N); // expect: use-after-free 1000 "into a freed 4000-byte allocation"
    READ(large + (1 << 19), 1); // expect: use-after-free 1 "2097152 bytes into a freed"
}

void copies() {
    int *half = allocate<int>(N), *copy = zeros<int>(N), *filled = allocate<int>(N), *rows = allocate<int>(N);
    OK(hipMemcpy(half, counting(), BYTES / 2, hipMemcpyHostToDevice));
    READ(half, N); // expect: uninitialized 500
    OK(hipMemcpy(copy, half, BYTES, hipMemcpyDeviceToDevice));
    READ(copy, N); // expect: uninitialized 500
    OK(hipMemcpy(copy + N / 2, half, BYTES / 2, hipMemcpyDeviceToDevice));
    READ(copy, N);
    // The size is that of the numbers, and not of their bytes.
    OK(hipMemset(filled, 0, N));
    READ(filled, N); // expect: uninitialized 750
    OK(hipMemsetD32((hipDeviceptr_t)filled, 7, N));
    READ(filled, N);
    OK(hipMemcpy2D(rows, 400, counting(), 400, 360, 10, hipMemcpyHostToDevice));
    READ(rows, N); // expect: uninitialized 100
    // What is copied to the host need not have been written.
    static int back[N];
    OK(hipMemcpy(back, rows, BYTES, hipMemcpyDeviceToHost));

    constexpr int LARGE = 1 << 20;
    static int many[LARGE];
    int *large = allocate<int>(LARGE + 1);
    OK(hipMemcpy(large, many, sizeof many, hipMemcpyHostToDevice));
    READ(large + LARGE - N, N + 1); // expect: uninitialized 1 "4194304 bytes into"
}

int main() {
    variables();
    kinds();
    neighbours();
    frees();
    copies();
    return finish();
}

} // namespace memory
