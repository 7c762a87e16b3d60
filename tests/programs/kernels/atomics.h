// Every atomic operation, on global memory, LDS and generic pointers to both.
#pragma once
#include "integers.h"
#include "memory.h"

// The whole group updates one word, in an order that must not matter.
template <Place place, bool is_generic, class T, class Update>
BOTH T contended(Thread &thread, T initial, Update update) {
    int first = thread.index / GROUP * GROUP;
#ifdef __HIP_DEVICE_COMPILE__
    __shared__ T shared;
    T *word = place == Place::Shared ? &shared : (T *)(thread.cells + 8 * first + 7);
    __syncthreads();
    if (threadIdx.x == 0) *word = initial;
    __threadfence();
    __syncthreads();
    if (thread.input().c % 4 != 0) update(is_generic ? opaque(word) : word, thread.input().a);
    __syncthreads();
    return __atomic_load_n(word, __ATOMIC_ACQUIRE);
#else
    for (int i = first; i < first + GROUP; i++) {
        if (thread.inputs[i].c % 4 != 0) update(&initial, thread.inputs[i].a);
    }
    return initial;
#endif
}

#define RELAXED __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT

template <Place place, bool is_generic, class T>
BOTH void integer_atomics(Thread &thread) {
    using Signed = std::make_signed_t<T>;
    const Input &in = thread.input();
#define CONTENDED(initial, ...) SAME(contended<place, is_generic>(thread, initial, [](auto *word, u64 a) { __VA_ARGS__; }))
    CONTENDED(T(5), __hip_atomic_fetch_add(word, a, RELAXED));
    CONTENDED(T(5), __atomic_fetch_sub(word, a % 2 + 1, __ATOMIC_SEQ_CST), __atomic_fetch_add(word, 3, __ATOMIC_RELAXED));
    CONTENDED(T(-1), __hip_atomic_fetch_and(word, a | ~T(0) << 5 | 2, RELAXED));
    CONTENDED(T(0), __hip_atomic_fetch_or(word, a & a >> 7 & 0x1010f, RELAXED));
    CONTENDED(T(0), __hip_atomic_fetch_xor(word, a, RELAXED));
    CONTENDED(T(-1), __hip_atomic_fetch_min(word, a * 77 + 1000, RELAXED));
    CONTENDED(T(0), __hip_atomic_fetch_max(word, a * 77 + 1000, RELAXED));
    CONTENDED(Signed(0), __hip_atomic_fetch_min(word, a * 77, RELAXED));
    CONTENDED(Signed(0), __hip_atomic_fetch_max(word, a * 77, RELAXED));
    CONTENDED(T(1), T seen = 0; while (!__atomic_compare_exchange_n(word, &seen, seen * T(a | 1), false, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED)));
#undef CONTENDED

    // Each thread has its own word, so what an operation returns is known.
    in_memory<place, is_generic>(thread, [&](u64 *words) {
        T *word = (T *)words, expected = in.c & 1 ? in.a : in.b;
        __atomic_store_n(word, in.a, __ATOMIC_RELEASE);
        SAME(__atomic_compare_exchange_n(word, &expected, in.c, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)), SAME(expected);
        SAME(__hip_atomic_fetch_add(word, in.b, RELAXED)), SAME(__atomic_fetch_sub(word, in.a, __ATOMIC_RELAXED));
        SAME(__hip_atomic_fetch_min(word, in.b, RELAXED)), SAME(__hip_atomic_fetch_max(word, in.c, RELAXED));
        SAME(__hip_atomic_fetch_min((Signed *)word, in.a, RELAXED)), SAME(__hip_atomic_fetch_max((Signed *)word, in.b, RELAXED));
        SAME(__hip_atomic_fetch_and(word, in.a, RELAXED)), SAME(__hip_atomic_fetch_or(word, in.b, RELAXED));
        SAME(__hip_atomic_fetch_xor(word, in.c, RELAXED)), SAME(__atomic_fetch_nand(word, in.a, __ATOMIC_RELAXED));
        SAME(__hip_atomic_exchange(word, in.b, RELAXED)), SAME(__atomic_load_n(word, __ATOMIC_SEQ_CST));
    });
}

template <class T, class Function>
T change(T *word, Function function) {
    T old = *word;
    *word = function(old);
    return old;
}

template <Place place, bool is_generic>
BOTH void other_atomics(Thread &thread) {
    in_memory<place, is_generic>(thread, [&](u64 *words) {
        const Input &in = thread.input();
        u32 *word = (u32 *)words;
        float *single = (float *)(words + 1);
        double *twice = (double *)(words + 2);
        [[maybe_unused]] u32 limit = in.b % 4;
        // Small multiples of a quarter, since some GPUs flush denormals here.
        [[maybe_unused]] float x = i8(in.b) / 4.0f, y = i8(in.c) / 4.0f;
        *word = in.a % 5, *single = i8(in.a), *twice = i16(in.a), words[3] = in.a;
#define BECOMES(word, value) change(word, [&](auto old) { return value; })
        SAME_AS(atomicInc(word, limit), BECOMES(word, old >= limit ? 0 : old + 1));
        SAME_AS(atomicDec(word, limit + 1), BECOMES(word, old == 0 || old > limit + 1 ? limit + 1 : old - 1));
        SAME_AS(atomicAdd(single, x), BECOMES(single, old + x)), SAME_AS(atomicAdd(twice, double(x)), BECOMES(twice, old + x));
        SAME_AS(unsafeAtomicAdd(single, y), BECOMES(single, old + y));
        SAME_AS(unsafeAtomicAdd(twice, double(y)), BECOMES(twice, old + y));
        // HIP 5.2 returns the new minimum for the old, and its clang has no narrow atomics.
#if !IS_ROCM_5_2
        SAME_AS(atomicMin(single, x), BECOMES(single, smaller(old, x))), SAME_AS(atomicMax(single, y), BECOMES(single, larger(old, y)));
        SAME_AS(atomicMin(twice, double(y)), BECOMES(twice, smaller<double>(old, y)));
        SAME_AS(atomicMax(twice, double(x)), BECOMES(twice, larger<double>(old, x)));
        SAME(__atomic_fetch_add((u8 *)(words + 3) + in.b % 4, in.c, __ATOMIC_RELAXED));
        SAME(__atomic_exchange_n((u16 *)(words + 3) + in.c % 4, in.b, __ATOMIC_RELAXED));
#endif
#undef BECOMES
        forget_memory();
        SAME(*word), SAME(*single), SAME(*twice), SAME(words[3]);
    });
}

template <Place place, bool is_generic>
BOTH void all_atomics(Thread &thread) {
    integer_atomics<place, is_generic, u32>(thread);
    integer_atomics<place, is_generic, u64>(thread);
    other_atomics<place, is_generic>(thread);
}

CASE(global_atomics, all_atomics<Place::Global, false>)
CASE(shared_atomics, all_atomics<Place::Shared, false>)
CASE(generic_global_atomics, all_atomics<Place::Global, true>)
CASE(generic_shared_atomics, all_atomics<Place::Shared, true>)
