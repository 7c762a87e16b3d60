// HIP's number types, and the arguments of a kernel.
#include <hip/hip_runtime.h>

#include <hip/hip_bfloat16.h>
#include <hip/hip_fp16.h>

#include <cstdio>

struct Range {
    int first, last;
};

namespace units {
template <typename T>
struct Scaled {
    static constexpr int FACTOR = 8;
    T value;
};
} // namespace units

__device__ __noinline__ void keep(const void *address) {
    asm volatile("" ::"v"(address) : "memory"); // KEEP
}

__global__ void numbers(int *out, int steps, const float gain, Range range) {
    int id = threadIdx.x;
    float4 quad = make_float4(id, 0.5f, -1, gain);
    int2 both = make_int2(id, -id);
    __half half = 0.25f * id;
    __half2 halves = __floats2half2_rn(1.5f, id);
    hip_bfloat16 brain(3.0f * id);
    units::Scaled<short> scaled = {short(id * units::Scaled<short>::FACTOR)};
    const void *all[] = {&quad, &both, &half, &halves, &brain, &scaled};
    while (steps-- > 0)
        out[id] += range.last;
    keep(all);
    out[id] += quad.y * 2 + __half2float(half) + both.y;
}

template <int COUNT>
struct Repeater {
    __device__ int times(int value) const {
        return value * COUNT; // METHOD
    }
};

template <typename T, int STEP>
__global__ void stepped(T *out) {
    out[threadIdx.x] = Repeater<STEP - 1>().times(STEP); // TEMPLATE
}

int main() {
    int *out = nullptr, results[8];
    if (hipMalloc(&out, sizeof results) || hipMemset(out, 0, sizeof results))
        return 1;
    numbers<<<1, 8>>>(out, 3, 2.5f, {4, 10});
    if (hipMemcpy(results, out, sizeof results, hipMemcpyDeviceToHost))
        return 1;
    printf("results %d %d\n", results[0], results[4]);
    stepped<short, -3><<<1, 8>>>((short *)out);
    return hipDeviceSynchronize();
}
