// Correct kernels that lean on the runtime and the device libraries, then a crash and a hang.
#pragma once

namespace runtime {

__global__ void speak(const int *in) {
    assert(in[threadIdx.x] == 0);
    if (threadIdx.x % 64 == 0) printf("%s%.0d", blockIdx.x ? "" : "spoke\n", 0);
}

// Compilers crash on the device's allocator and on a barrier that counts, unless they optimise.
__global__ void borrow([[maybe_unused]] int *out) {
#ifdef __OPTIMIZE__
    int *own = (int *)malloc(__syncthreads_count(threadIdx.x < 4) * sizeof(int));
    if (!own) return;
    for (int i = 0; i < 4; i++) own[i] = i;
    out[blockIdx.x * 128 + threadIdx.x] = own[threadIdx.x % 4];
    free(own);
#endif
}

// These look things up in tables of their own.
__global__ void compute(double *out) {
    double x = 1e10 * threadIdx.x + 0.5;
    out[threadIdx.x] = sin(x) + j0(x) + erfinv(1 / (x + 1)) + __shfl_xor(x, 1);
}

__global__ void look_up(int *out) {
    const int primes[] = {2, 3, 5, 7, 11, 13, 17, 19, 23};
    out[threadIdx.x] = primes[threadIdx.x % 9] + "letters"[threadIdx.x % 8];
}

int main() {
    speak<<<2, 128>>>(zeros<int>(128));
    borrow<<<2, 128>>>(allocate<int>(256));
    compute<<<1, 128>>>(allocate<double>(128));
    look_up<<<1, 128>>>(allocate<int>(128));
    return finish();
}

} // namespace runtime

namespace crash {

__global__ void stray_then_wild(int *data, long far) {
    data[threadIdx.x] = 1; // STRAY
    __syncthreads();
    data[far] = 1; // WILD
}

int main() {
    stray_then_wild<<<1, 65>>>(allocate<int>(64), 1L << 42);
    return finish();
}

} // namespace crash

namespace hang {

__global__ void wait_for_nobody(volatile int *flag) {
    while (*flag != 12345) {}
}

int main() {
    wait_for_nobody<<<1, 1>>>(allocate<int>(1));
    return finish();
}

} // namespace hang
