// Loads and stores of every size and alignment, in each kind of memory.
#pragma once
#include "harness.h"

// Hides where a pointer came from, so that the GPU must use a generic address.
template <class T>
BOTH T *opaque(T *pointer) {
#ifdef __HIP_DEVICE_COMPILE__
    asm volatile("" : "+v"(pointer));
#endif
    return pointer;
}

// Keeps the compiler from forwarding a store to a load.
BOTH inline void forget_memory() { asm volatile("" ::: "memory"); }

enum class Place { Global,
                   Shared,
                   Private };

__device__ inline u64 *shared_words() {
    alignas(16) __shared__ u64 shared[GROUP][8];
    return shared[threadIdx.x];
}

// Gives each thread 64 bytes at that place.
template <Place place, bool is_generic, class Body>
BOTH void in_memory(Thread &thread, Body body) {
    alignas(16) u64 own[8];
    u64 *words = place == Place::Private ? own : thread.cells + 8 * thread.index;
#ifdef __HIP_DEVICE_COMPILE__
    if (place == Place::Shared) words = shared_words();
#endif
    body(is_generic ? opaque(words) : words);
}

template <class T>
struct __attribute__((packed, may_alias)) Unaligned {
    T value;
};
template <class T>
struct __attribute__((may_alias)) Aligned {
    T value;
};

template <class T, template <class> class Alignment = Aligned>
BOTH auto &at(u64 *words, u64 index) {
    constexpr int STEP = alignof(Alignment<T>);
    return *(Alignment<T> *)((char *)words + index % (32 / STEP) * STEP);
}

template <Place place, bool is_generic>
BOTH void accesses(Thread &thread) {
    in_memory<place, is_generic>(thread, [&](u64 *words) {
        using Words3 = Vector<u32, 3>;
        using Words4 = Vector<u32, 4>;
        using Shorts = Vector<i16, 2>;
        u64 a = thread.input().a, b = thread.input().b, c = thread.input().c;
        for (int i = 0; i < 8; i++) words[i] = a * (2 * i + 1) + b;
        at<Words3>(words, c >> 9).value.xyz = Words3{u32(a), u32(b), u32(c)};
        // The fourth word of a three-word vector is padding.
        at<u32>(words, (c >> 9) % 2 * 4 + 3).value = 1;
        at<Words4>(words + 4, a >> 9).value = Words4{u32(c), u32(b), u32(a), 7};
        at<u64, Unaligned>(words, a).value = c;
        at<u32, Unaligned>(words, b).value = a;
        at<u16, Unaligned>(words, c).value = b;
        at<u16>(words, a >> 5).value = u32(c) >> 16;
        at<u8>(words, b >> 5).value = u32(a) >> 16;
        at<u8>(words, c >> 5).value = b;
        forget_memory();
        for (int i = 0; i < 8; i++) SAME(words[i]);
        SAME(i32(at<i8>(words, a).value)), SAME(u32(at<u8>(words, b).value)), SAME(i32(at<i16>(words, c).value));
        SAME(u32(at<u16>(words, a).value)), SAME(at<u32>(words, b).value), SAME(at<u64>(words, c).value);
        SAME(i32(at<i16, Unaligned>(words, a).value)), SAME(u32(at<u32, Unaligned>(words, b).value));
        SAME(u64(at<u64, Unaligned>(words, c).value));
        SAME(Shorts{at<i16>(words, b).value, at<i16>(words, c >> 3).value});
        SAME(Shorts{at<i8>(words, c).value, i16(a)}), SAME(Shorts{i16(a), at<i8>(words, c >> 4).value});
        SAME(Shorts{at<u8>(words, a >> 2).value, at<u8>(words, b >> 2).value});
        Words4 four = at<Words4>(words, a).value, skewed = at<Words4, Unaligned>(words, b).value;
        Words3 three = at<Words4>(words, c).value.xyz;
        SAME(four.xy + four.zw), SAME(skewed.xy - skewed.zw), SAME(three.x ^ three.y ^ three.z);
        SAME(*(volatile u64 *)words), SAME(__builtin_nontemporal_load(words + b % 8));
    });
}

CASE(global_accesses, accesses<Place::Global, false>)
CASE(shared_accesses, accesses<Place::Shared, false>)
CASE(private_accesses, accesses<Place::Private, false>)
CASE(generic_global_accesses, accesses<Place::Global, true>)
CASE(generic_shared_accesses, accesses<Place::Shared, true>)
CASE(generic_private_accesses, accesses<Place::Private, true>)

// One instruction reaches all three kinds of memory, in different lanes.
BOTH inline void mixed_places(Thread &thread) {
    in_memory<Place::Shared, true>(thread, [&](u64 *shared) {
        const Input &in = thread.input();
        u64 own[2] = {}, *global = thread.cells + 8 * thread.index + 4;
        shared[1] = global[1] = 0;
        u64 *chosen = opaque(in.a % 3 == 0 ? own : in.a % 3 == 1 ? shared
                                                                 : global);
        chosen[1] = in.b;
        forget_memory();
        SAME(own[1]), SAME(shared[1]), SAME(global[1]), SAME(chosen[1]);
    });
}

CASE(generic_mixed_accesses, mixed_places)

// Small arrays live in registers and are indexed there; large ones go to scratch.
template <class T, int LENGTH>
BOTH void private_array(Thread &thread) {
    const Input &in = thread.input();
    T values[LENGTH];
    for (int i = 0; i < LENGTH; i++) values[i] = T(in.a % 1000 + i);
    int uniform = thread.wave_size / 16 + 1;
#ifdef __HIP_DEVICE_COMPILE__
    uniform += blockIdx.x;
#else
    uniform += thread.index / GROUP;
#endif
    values[in.b % LENGTH] = T(1);
    values[uniform % LENGTH] += T(2);
    SAME(values[in.c % LENGTH]), SAME(values[(uniform + 1) % LENGTH]), SAME(values[LENGTH - 1]);
}

BOTH inline void private_arrays_of_all_sizes(Thread &thread) {
    private_array<u8, IS_ROCM_5_2 ? 9 : 8>(thread), private_array<i16, 16>(thread), private_array<u32, 4>(thread);
    private_array<float, 16>(thread), private_array<double, 8>(thread), private_array<u32, 300>(thread);
}

CASE(private_arrays, private_arrays_of_all_sizes)

struct Tables {
    u8 bytes[7];
    i16 shorts[5];
    u32 words[24];
    double doubles[3];
};
#define TABLES {{1, 200, 3, 4, 5, 6, 7}, {-1, 2, -300, 4, 5}, {9, 8, 7, 6, 5, 4, 3, 2, 1, 11, 12, 13, 14, 15, 16, 17, 18}, {0.5, -2, 1e100}}
__constant__ Tables constant_tables = TABLES;
__device__ Tables device_tables = TABLES;
inline const Tables host_tables = TABLES;

BOTH inline void read_tables(Thread &thread, const Tables &tables) {
    u64 a = thread.input().a;
    u32 sum = 0;
    for (int i = 0; i < 24; i++) sum = sum * 3 + tables.words[i];
    SAME(tables.bytes[a % 7]), SAME(i32(tables.shorts[a % 5])), SAME(tables.words[a % 24]), SAME(tables.doubles[a % 3]);
    SAME(sum), SAME(i32(tables.shorts[2])), SAME(tables.bytes[1]), SAME("a string literal"[a % 16]);
}

BOTH inline void module_variables(Thread &thread) {
#ifdef __HIP_DEVICE_COMPILE__
    read_tables(thread, constant_tables), read_tables(thread, device_tables);
#else
    read_tables(thread, host_tables), read_tables(thread, host_tables);
#endif
}

CASE(constants_and_globals, module_variables)
