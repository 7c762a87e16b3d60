// Integer arithmetic of every width, on the vector and the scalar unit. Needs -fwrapv.
#pragma once
#include "harness.h"

template <class T>
BOTH T smaller(T a, T b) { return a < b ? a : b; }
template <class T>
BOTH T larger(T a, T b) { return a > b ? a : b; }

template <class T>
BOTH void integer_arithmetic(Thread &thread, const Input &in) {
    using Unsigned = std::make_unsigned_t<T>;
    constexpr int BITS = 8 * sizeof(T);
    T a = in.a, b = in.b, c = in.c, divisor = b == 0 || b == T(-1) ? 3 : b, wrapped;
    int shift = in.c % BITS;
    SAME(T(a + b)), SAME(T(a - b)), SAME(T(a * b)), SAME(T(-a)), SAME(T(7 - a));
    SAME(T(a * b + c)), SAME(T(a + b + c)), SAME(T((a << 3) + b)), SAME(T((a + b) << 2));
    SAME(T(a / divisor)), SAME(T(a % divisor)), SAME(T(a / 7)), SAME(T(a % 10)), SAME(T(a / 16));
    SAME(T(a & b)), SAME(T(a | b)), SAME(T(a ^ b)), SAME(T(~a)), SAME(T(a & ~b)), SAME(T(a | ~b));
    SAME(T(~(a ^ b))), SAME(T(~(a & b))), SAME(T(~(a | b))), SAME(T((a ^ b) + c));
    SAME(T(a | b | c)), SAME(T(a ^ b ^ c)), SAME(T((a & b) | c)), SAME(T((a & c) | (b & ~c)));
    SAME(T(Unsigned(a) << shift)), SAME(T(a >> shift)), SAME(T(Unsigned(a) << shift | b));
    SAME(T(Unsigned(a) << shift | Unsigned(a) >> (-shift & (BITS - 1))));
    SAME(T(a >> shift & 31)), SAME(T(a & ((Unsigned(1) << shift) - 1))), SAME(T(a | Unsigned(1) << shift));
    SAME(a < b), SAME(a <= b), SAME(a > c), SAME(a >= c), SAME(a == b), SAME(b != c), SAME(a < 100);
    SAME(a < b && b < c), SAME((a < b) != (b < c)), SAME(T(a + (b < c))), SAME(T(a - (b > c)));
    SAME(smaller(a, b)), SAME(larger(a, b)), SAME(smaller(a, smaller(b, c))), SAME(larger(a, larger(b, c)));
    SAME(larger(smaller(a, b), smaller(larger(a, b), c))), SAME(smaller(larger(a, T(5)), T(60)));
    SAME(larger(smaller(a, b), c)), SAME(smaller(larger(a, b), c));
    SAME(T(larger(a, b) - smaller(a, b) + c)), SAME(larger(a, T(-a)));
    SAME(__builtin_add_overflow(a, b, &wrapped)), SAME(wrapped);
    SAME(__builtin_sub_overflow(a, b, &wrapped)), SAME(wrapped);
    SAME(__builtin_mul_overflow(a, b, &wrapped)), SAME(wrapped);
    using Pair = Vector<T, 2>;
    SAME(T(__builtin_elementwise_add_sat(Pair{a, b}, Pair{b, c}).x));
    SAME(T(__builtin_elementwise_sub_sat(Pair{a, b}, Pair{b, c}).y));
    SAME(i64(a)), SAME(i64(a) * i64(b) + i64(in.c)), SAME(float(a)), SAME(double(a));
}

template <class T>
BOTH void per_lane_integers(Thread &thread) {
    integer_arithmetic<T>(thread, thread.input());
}

// The whole group has the same inputs, so the compiler can keep them in scalar registers.
BOTH inline const Input &group_input(const Thread &thread, int which) {
#ifdef __HIP_DEVICE_COMPILE__
    using ConstantInput = const __attribute__((address_space(4))) Input;
    return *(const Input *)((ConstantInput *)thread.inputs + blockIdx.x * 8 + which);
#else
    return thread.inputs[thread.index / GROUP * 8 + which];
#endif
}

template <class T>
BOTH void uniform_integers(Thread &thread) {
#pragma nounroll
    for (int which = 0; which < 6; which++) integer_arithmetic<T>(thread, group_input(thread, which));
}

CASE(signed_8, per_lane_integers<i8>)
CASE(unsigned_8, per_lane_integers<u8>)
CASE(signed_16, per_lane_integers<i16>)
CASE(unsigned_16, per_lane_integers<u16>)
CASE(signed_32, per_lane_integers<i32>)
CASE(unsigned_32, per_lane_integers<u32>)
CASE(signed_64, per_lane_integers<i64>)
CASE(unsigned_64, per_lane_integers<u64>)
CASE(uniform_signed_16, uniform_integers<i16>)
CASE(uniform_signed_32, uniform_integers<i32>)
CASE(uniform_unsigned_32, uniform_integers<u32>)
CASE(uniform_signed_64, uniform_integers<i64>)
CASE(uniform_unsigned_64, uniform_integers<u64>)

BOTH inline i32 low_24(i32 value) { return i32(u32(value) << 8) >> 8; }

BOTH inline void bit_tricks_on(Thread &thread, const Input &in) {
    u32 a = in.a, b = in.b, c = in.c;
    unsigned __int128 wide = (unsigned __int128)in.a << 64 | in.b;
    SAME(__builtin_popcount(a) + b), SAME(__builtin_popcountll(in.a)), SAME(__builtin_parity(a));
    SAME(a ? __builtin_clz(a) : -1), SAME(a ? __builtin_ctz(a) : 32), SAME(__builtin_ffs(a));
    SAME(in.a ? __builtin_clzll(in.a) : 64), SAME(in.a ? __builtin_ctzll(in.a) : -1), SAME(__builtin_clrsb(a));
    SAME(__builtin_bitreverse32(a)), SAME(__builtin_bitreverse64(in.a)), SAME(__builtin_bitreverse8(a));
    SAME(__builtin_bswap16(a)), SAME(__builtin_bswap32(a));
    // Unoptimised, clang 22 moves only half of each dword on gfx11.
    if (IS_OPTIMISED) SAME(__builtin_bswap64(in.a));
    SAME((a & 0xff00ff00) | (b >> 8 & 0xff) | (b & 0xff) << 16), SAME(a >> 16 | b << 16), SAME((a & 0xffff) | b << 16);
    SAME(a >> 16 | (b & 0xffff0000)), SAME(i32(a << 9) >> 20), SAME(i64(in.a << 30) >> 41), SAME(in.a >> 27 & 0x7ff);
    SAME(u32((u64(a) << 32 | b) >> c % 32)), SAME(((1u << a % 32) - 1) << b % 32), SAME(a & ~(1u << b % 32));
    SAME(u32(u8(a >> 8)) + u32(u16(b >> 16))), SAME(i32(i8(a >> 16)) * i32(i16(b))), SAME(float(u8(a >> 8)) + float(a >> 24));
    SAME((a & 0xffffff) * (b & 0xffffff) + c), SAME(low_24(a) * low_24(b) + c), SAME(i64(low_24(a)) * low_24(b));
    SAME(u64(a & 0xffffff) * (b & 0xffffff)), SAME(u32(u64(a) * b >> 32)), SAME(i32(i64(i32(a)) * i32(b) >> 32));
    SAME((a & 0xffff) / ((b & 0xfff) + 1)), SAME(low_24(a) % (low_24(b) / 2 | 1));
    SAME(u64(wide * in.c >> 64)), SAME(u64((wide + in.c) >> 60)), SAME(u64(wide >> c % 128)), SAME(u64(-wide >> 64));
    SAME_AS(__umul64hi(in.a, in.b), u64((unsigned __int128)in.a * in.b >> 64));
    SAME_AS(__mul64hi(in.a, in.b), i64((__int128)i64(in.a) * i64(in.b) >> 64));
    SAME_AS(__mul24(a, b), low_24(a) * low_24(b)), SAME_AS(__usad(a, b, c), larger(a, b) - smaller(a, b) + c);
    SAME_AS(__byte_perm(a, b, 0x5140), (a & 0xff) | (b & 0xff) << 8 | (a & 0xff00) << 8 | (b & 0xff00) << 16);
    SAME_AS(__builtin_amdgcn_ubfe(a, b % 16, c % 16), a >> b % 16 & ((1u << c % 16) - 1));
    SAME_AS(__builtin_amdgcn_alignbyte(a, b, c % 4), u32((u64(a) << 32 | b) >> c % 4 * 8));
}

BOTH inline void per_lane_bits(Thread &thread) { bit_tricks_on(thread, thread.input()); }

BOTH inline void uniform_bits(Thread &thread) {
#pragma nounroll
    for (int which = 0; which < 8; which++) bit_tricks_on(thread, group_input(thread, which));
}

CASE(bit_tricks, per_lane_bits)
CASE(uniform_bit_tricks, uniform_bits)

// Eight bytes of narrow integers at a time.
template <class T>
BOTH void packed_integers(Thread &thread) {
    constexpr int COUNT = 8 / sizeof(T);
    using Packed = Vector<T, COUNT>;
    const Input &in = thread.input();
    Packed a = bits_as<Packed>(in.a), b = bits_as<Packed>(in.b), c = bits_as<Packed>(in.c);
    Packed shift = c & T(8 * sizeof(T) - 1);
    SAME(a + b), SAME(a - b), SAME(a * b), SAME(a * b + c), SAME(a + T(3)), SAME(-a), SAME(a * b.x);
    SAME(a << shift), SAME(a >> shift), SAME(a >> 2), SAME(a < b), SAME(a == c), SAME(a / ((b & T(63)) + T(1)));
    SAME(__builtin_elementwise_min(a, b)), SAME(__builtin_elementwise_max(a, b));
    SAME(__builtin_elementwise_add_sat(a, b)), SAME(__builtin_elementwise_sub_sat(a, b));
    SAME(a.wzyx + b.xxzw), SAME(T(a[in.c % COUNT]));
    SAME(a.x * b.x + a.y * b.y + i32(in.c)), SAME(a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w + i32(in.c));
    // Clang 15 overwrites two bytes for one, and clang 17 loses the index unless it optimises.
    if (IS_ROCM_5_2 ? sizeof(T) > 1 : __clang_major__ > 17 || IS_OPTIMISED) a[in.b % COUNT] = in.c;
    SAME(a);
}

CASE(packed_signed_8, packed_integers<i8>)
CASE(packed_unsigned_8, packed_integers<u8>)
CASE(packed_signed_16, packed_integers<i16>)
CASE(packed_unsigned_16, packed_integers<u16>)
