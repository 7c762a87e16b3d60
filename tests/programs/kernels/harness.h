// Runs each case on the GPU, then the same source on the host, and compares every result.
#pragma once
#include <hip/hip_runtime.h>

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <limits>
#include <type_traits>
#include <vector>

#pragma clang fp contract(off)

// For the overloads of the maths functions.
using namespace std;

#define BOTH __host__ __device__
#define NOT_INLINED __attribute__((noinline))

using i8 = int8_t;
using u8 = uint8_t;
using i16 = int16_t;
using u16 = uint16_t;
using i32 = int32_t;
using u32 = uint32_t;
using i64 = long long;
using u64 = unsigned long long;
using f16 = _Float16;
template <class T, int N>
using Vector = T __attribute__((ext_vector_type(N)));

// Its compiler and libraries get a few things wrong, which the cases then leave out.
#define IS_ROCM_5_2 (__clang_major__ == 15)
#ifdef __OPTIMIZE__
#define IS_OPTIMISED 1
#else
#define IS_OPTIMISED 0
#endif

constexpr int GROUP = 128;
constexpr int THREADS = 4 * GROUP;
constexpr int MAX_RESULTS = 512;

// A mixture of edge cases and random values.
struct Input {
    u64 a, b, c;
    double doubles[3];
    float floats[3];
    f16 halves[3];
};

template <class To, class From>
BOTH To bits_as(From from) {
    To to{};
    __builtin_memcpy(&to, &from, sizeof(From) < sizeof(To) ? sizeof(From) : sizeof(To));
    return to;
}

// One thread of one case.
struct Thread {
    const Input *inputs;
    // The GPU writes them and the host reads them.
    u64 *results;
    // Global memory to work in: eight words for each thread.
    u64 *cells;
    int index;
    int wave_size;
    int failures;

    BOTH const Input &input() const { return inputs[index]; }

    template <class T>
    __device__ void record(T value) {
        *results = bits_as<u64>(value);
        results += THREADS;
    }

    // `scale` is the least magnitude that the tolerance is relative to.
    template <class T>
    void expect(T value, double tolerance, double scale, const char *text) {
        u64 found = *results, wanted = bits_as<u64>(value);
        results += THREADS;
        if (found == wanted) return;
        if constexpr (std::is_floating_point_v<T> || std::is_same_v<T, f16>) {
            double ours = bits_as<T>(found), theirs = value;
            if (std::isnan(ours) && std::isnan(theirs)) return;
            double error = std::fabs(ours - theirs) / std::fmax(std::fabs(theirs), scale);
            if (tolerance > 0 && error <= tolerance) return;
        }
        report(text, sizeof(T), found, wanted);
    }

    void report(const char *text, size_t size, u64 found, u64 wanted);
};

// SAME and NEAR evaluate one expression on both sides. The _AS forms give the host its own, for
// what only a GPU has.
#ifdef __HIP_DEVICE_COMPILE__
#define NEAR_AS(on_gpu, on_host, tolerance, scale) thread.record(on_gpu)
#else
#define NEAR_AS(on_gpu, on_host, tolerance, scale) thread.expect(on_host, tolerance, scale, #on_gpu)
#endif
#define SAME_AS(on_gpu, on_host) NEAR_AS(on_gpu, on_host, 0, 0)
#define SAME(...) SAME_AS((__VA_ARGS__), (__VA_ARGS__))
#define NEAR(expression, tolerance, scale) NEAR_AS(expression, expression, tolerance, scale)

struct Case {
    const char *name;
    void (*kernel)(const Input *, u64 *, u64 *);
    void (*on_host)(Thread &);
};

inline std::vector<Case> cases;

// Makes a case of a function that takes a `Thread &`.
#define CASE(name, ...)                                                                    \
    __global__ __launch_bounds__(GROUP) void name(const Input *in, u64 *out, u64 *cells) { \
        int index = blockIdx.x * blockDim.x + threadIdx.x;                                 \
        Thread thread{in, out + index, cells, index, warpSize, 0};                         \
        __VA_ARGS__(thread);                                                               \
    }                                                                                      \
    inline Case &name##_case = cases.emplace_back(Case{#name, name, [](Thread &thread) { __VA_ARGS__(thread); }});
