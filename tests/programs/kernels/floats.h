// Floating-point operations that have exactly one right answer.
#pragma once
#include "harness.h"

template <class T>
BOTH const T *operands(const Input &in) {
    if constexpr (sizeof(T) == 8) return in.doubles;
    else if constexpr (sizeof(T) == 4) return in.floats;
    else return in.halves;
}

// Halves are computed as floats, which the optimiser narrows again.
template <class T>
using Wide = std::conditional_t<sizeof(T) == 8, double, float>;

// Which zero a minimum or maximum gives is not specified, and older stacks lose the sign
// in `round` and `nextafter`.
template <class T>
BOTH T either_zero(T value) { return value == 0 ? T(0) : value; }

template <class T>
BOTH void float_arithmetic(Thread &thread) {
    const Input &in = thread.input();
    T x = operands<T>(in)[0], y = operands<T>(in)[1], z = operands<T>(in)[2];
    Wide<T> wx = x, wy = y, wz = z;
    SAME(T(x + y)), SAME(T(x - y)), SAME(T(x * y)), SAME(T(-x)), SAME(T(T(1) - x)), SAME(T(x * T(3.25)));
    SAME(T(T(x * y) + z)), SAME(T(T(x + y) * T(2))), SAME(T(-T(fabs(wx)) * y)), SAME(T(copysign(wx, wy)));
    // A quotient of halves may be a step off.
    NEAR(T(x / y), sizeof(T) == 2 ? 1e-3 : 0, 0x1p-14), NEAR(T(T(1) / x), sizeof(T) == 2 ? 1e-3 : 0, 0x1p-14);
    SAME(T(floor(wx))), SAME(T(ceil(wx))), SAME(T(trunc(wx))), SAME(T(rint(wx))), SAME(either_zero(T(round(wx))));
    SAME(either_zero(T(fmin(wx, wy)))), SAME(either_zero(T(fmax(wx, wy))));
    SAME(either_zero(T(fmin(wx, fmin(wy, wz))))), SAME(either_zero(T(fmax(wx, fmax(wy, wz)))));
    SAME(either_zero(T(fmax(fmin(wx, wy), wz)))), SAME(either_zero(T(fmin(fmax(wx, wy), wz))));
    SAME(either_zero(T(fmin(fmax(Wide<T>(T(x * y)), Wide<T>(0)), Wide<T>(1)))));
    SAME(either_zero(T(fmin(fmax(Wide<T>(T(x + y)), Wide<T>(-2)), Wide<T>(4)))));
    SAME(x < y), SAME(x <= y), SAME(x > z), SAME(x >= z), SAME(x == y), SAME(y != z);
    SAME(!(y < z)), SAME(!(y <= z)), SAME(!(x > T(1))), SAME(!(z >= T(0.5))), SAME(x < z || x > z);
    SAME(bool(__builtin_isunordered(x, y))), SAME(x == x && z == z), SAME(T(x < y ? -z : y));
    SAME(bool(__builtin_isnan(x))), SAME(bool(__builtin_isinf(x))), SAME(bool(__builtin_isfinite(x)));
    SAME(bool(__builtin_isnormal(x))), SAME(x == x && __builtin_signbit(wx));
    SAME(double(x)), SAME(float(x)), SAME(f16(float(x)));
    SAME(fabs(wx) < 127 ? i8(x) : i8(0)), SAME(fabs(wx) < 32767 ? i16(x) : i16(0)), SAME(wx >= 0 && wx < 65535 ? u16(x) : u16(0));
    SAME(fabs(wx) < 2e9f ? i32(x) : 0), SAME(wx >= 0 && wx < 4e9f ? u32(x) : 0), SAME(fabs(wx) < 2e9f ? i32(floor(wx)) : 0);
    SAME(fabs(wx) < 9e18f ? i64(x) : 0), SAME(wx >= 0 && wx < 18e18f ? u64(x) : 0);
    SAME(T(i16(in.a))), SAME(T(u16(in.a))), SAME(T(u8(in.a)));
    if constexpr (sizeof(T) > 2) {
        int exponent = 0;
        T whole;
        SAME(fma(x, y, z)), SAME(fma(-x, y, T(1))), SAME(fma(x, T(1.7), z)), SAME(fma(x, y, T(0.3)));
        SAME(ldexp(x, int(in.a % 300) - 150)), SAME(ldexp(x, int(in.a)));
        if constexpr (sizeof(T) == 4) SAME(frexpf(x, &exponent)), SAME(modff(y, &whole));
        else SAME(frexp(x, &exponent)), SAME(modf(y, &whole));
        SAME(__builtin_isfinite(x) ? exponent : 0), SAME(whole);
        SAME(either_zero(nextafter(x, y))), SAME(fdim(x, y)), SAME(logb(x)), SAME(either_zero(fmod(x, y))), SAME(either_zero(remainder(x, y)));
    } else {
        SAME_AS(f16(__builtin_fmaf16(x, y, z)), f16(double(x) * double(y) + double(z)));
        SAME(fmaf(x, y, in.floats[0])), SAME(fmaf(in.floats[0], -y, z)), SAME(wx * wy + wz);
    }
}

CASE(half_arithmetic, float_arithmetic<f16>)
CASE(single_arithmetic, float_arithmetic<float>)
CASE(double_arithmetic, float_arithmetic<double>)

// Pairs, which some GPUs compute in one instruction.
template <class T>
BOTH void float_pairs(Thread &thread) {
    using Pair = Vector<T, 2>;
    const T *ours = operands<T>(thread.input()), *next = operands<T>(thread.inputs[thread.index ^ 1]);
    Pair x = {ours[0], next[0]}, y = {ours[1], next[1]}, z = {ours[2], next[2]};
    Pair product = x * y, clamped = __builtin_elementwise_min(__builtin_elementwise_max(x + y, Pair(T(0))), Pair(T(1)));
    const Pair results[] = {
        x + y,
        x - y,
        product,
        product + z,
        -x * y.yx,
        x.xx + z.yy,
        x * T(2),
        x + Pair{T(1), T(3.5)},
        x * ours[2],
        __builtin_elementwise_min(x, y) + T(0),
        __builtin_elementwise_max(x, y) + T(0),
        clamped + T(0),
        __builtin_elementwise_abs(x) - z,
    };
#pragma unroll
    for (Pair result : results) SAME(T(result.x)), SAME(T(result.y));
    SAME(fmaf(x.x, y.x, z.y)), SAME(fmaf(x.y, y.y, z.x)), SAME(T(x[thread.input().a & 1]));
}

CASE(half_pairs, float_pairs<f16>)
CASE(single_pairs, float_pairs<float>)
