// Patterns that become one instruction when their inner results have no other use, and the
// built-in functions that libraries call for the rest.
#pragma once
#include "floats.h"
#include "integers.h"
#include "memory.h"

#include <hip/hip_fp16.h>

// Each call loads the input anew, so that no two expressions share a part.
BOTH inline const Input &fresh(const Thread &thread) {
    forget_memory();
    return thread.input();
}

template <class T>
BOTH void integer_patterns(Thread &thread) {
    T a, b, c;
#define FUSED(...) a = fresh(thread).a, b = thread.input().b, c = thread.input().c, SAME(__VA_ARGS__)
    FUSED(smaller(a, smaller(b, c))), FUSED(larger(a, larger(b, c))), FUSED(T(a * b + c));
    FUSED(larger(smaller(a, b), c)), FUSED(smaller(larger(a, b), c)), FUSED(T(~(a ^ b))), FUSED(T(~a));
    FUSED(larger(smaller(a, b), smaller(larger(a, b), c))), FUSED(u32(a) * u32(b) + u32(thread.input().c));
    FUSED(u16(u8(smaller<i16>(larger<i16>(a, 0), 255)) | smaller<i16>(larger<i16>(b, 0), 255) << 8));
#undef FUSED
}

template <class T>
BOTH void float_patterns(Thread &thread) {
    Wide<T> x, y, z;
    const T *values;
#define FUSED(expression) values = operands<T>(fresh(thread)), x = values[0], y = values[1], z = values[2], SAME(either_zero(T(expression)))
    FUSED(fmin(x, y)), FUSED(fmax(x, y)), FUSED(fmin(x, fmin(y, z))), FUSED(fmax(x, fmax(y, z)));
    FUSED(fmin(x, fmax(y, z))), FUSED(fmax(x, fmin(y, z))), FUSED(fmin(fmax(Wide<T>(T(x + y)), Wide<T>(-2)), Wide<T>(4)));
    FUSED(floor(x)), FUSED(x - Wide<T>(1.25));
#undef FUSED
}

BOTH inline void all_patterns(Thread &thread) {
    integer_patterns<i16>(thread), integer_patterns<u16>(thread), integer_patterns<i32>(thread), integer_patterns<u32>(thread);
    float_patterns<f16>(thread), float_patterns<float>(thread);
}

CASE(fused_patterns, all_patterns)

// The sum of the products of the `BITS`-bit elements.
template <int BITS, class T>
T dot_of(u32 a, u32 b, T sum) {
    for (int above = 0; above < 32; above += BITS) sum += (T(a << above) >> (32 - BITS)) * (T(b << above) >> (32 - BITS));
    return sum;
}

// The half nearest to `value` on the side of zero.
inline u16 truncated(float value) {
    f16 nearest = value;
    return bits_as<u16>(nearest) - (fabsf(nearest) > fabsf(value));
}

BOTH inline void built_in_functions(Thread &thread) {
    const Input &in = thread.input();
    [[maybe_unused]] u32 a = in.a, b = in.b, c = in.c, differences = c;
    [[maybe_unused]] f16 h = in.halves[0], g = in.halves[1];
    [[maybe_unused]] float x = in.floats[0] == in.floats[0] ? in.floats[0] : 1, y = i8(a) / 64.0f;
    for (int shift = 0; shift < 32; shift += 8) differences += abs(u8(a >> shift) - u8(b >> shift));

    SAME_AS(__ocml_floor_f16(h), f16(floorf(h))), SAME_AS(__ocml_ceil_f16(h), f16(ceilf(h)));
    SAME_AS(__ocml_trunc_f16(h), f16(truncf(h))), SAME_AS(__ocml_rint_f16(h), f16(rintf(h)));
    SAME_AS(either_zero(f16(__builtin_fminf16(h, g))), either_zero(f16(fminf(h, g))));
    SAME_AS(either_zero(f16(__builtin_fmaxf16(h, __builtin_fmaxf16(g, 3)))), f16(fmaxf(h, fmaxf(g, 3))));
    SAME_AS(f16(__builtin_amdgcn_ldexph(h, i8(a) / 4)), f16(ldexpf(h, i8(a) / 4)));
    SAME_AS(bits_as<u32>(__builtin_amdgcn_cvt_pkrtz(x, y)), truncated(x) | u32(truncated(y)) << 16);
    SAME_AS(i16(__builtin_amdgcn_cvt_pk_i16(a, b).y), i16(smaller(larger(i32(b), -32768), 32767)));
    SAME_AS(u16(__builtin_amdgcn_cvt_pknorm_u16(y, x).x), u16(rintf(fminf(fmaxf(y, 0), 1) * 65535)));
    SAME_AS(either_zero(__builtin_amdgcn_fmed3f(x, y, 0.25f)), either_zero(fmaxf(fminf(x, y), fminf(fmaxf(x, y), 0.25f))));
    SAME_AS(__builtin_amdgcn_sad_u8(a, b, c), differences);
    SAME_AS(u8(__builtin_amdgcn_lerp(a, b, c) >> 8), u8((u8(a >> 8) + u8(b >> 8) + (c >> 8 & 1)) / 2));

    using Halves = Vector<f16, 2>;
    // The sum is below one, because the library clamps it even when told not to.
    [[maybe_unused]] Halves first = {f16(u8(a) / 512.0f), f16(u8(c) / 512.0f)}, second = {f16(u8(b) / 512.0f), f16(0.5f)};
    [[maybe_unused]] float dot = float(first.x) * float(second.x) + float(first.y) * float(second.y) + 0.125f;
    SAME_AS(__ockl_fdot2(first, second, 0.125f, false), dot);
    SAME_AS((__ockl_udot4(bits_as<Vector<u8, 4>>(a), bits_as<Vector<u8, 4>>(b), c, false)), (dot_of<8, u32>(a, b, c)));
    SAME_AS((__ockl_sdot4(bits_as<Vector<char, 4>>(a), bits_as<Vector<char, 4>>(b), c, false)), (dot_of<8, i32>(a, b, c)));
    SAME_AS((__ockl_udot2(bits_as<Vector<u16, 2>>(a), bits_as<Vector<u16, 2>>(b), c, false)), (dot_of<16, u32>(a, b, c)));
    SAME_AS((__ockl_sdot2(bits_as<Vector<i16, 2>>(a), bits_as<Vector<i16, 2>>(b), c, false)), (dot_of<16, i32>(a, b, c)));
    SAME_AS(__ockl_udot8(a, b, c, false) + 0u, (dot_of<4, u32>(a, b, c))), SAME_AS(__ockl_sdot8(a, b, c, false), (dot_of<4, i32>(a, b, c)));
}

CASE(built_ins, built_in_functions)
