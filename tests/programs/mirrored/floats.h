// Rounding and denormal modes, and floats of eight bits.

// The field of MODE is `bits` while the instruction runs, and `usual` after it.
#define IN_MODE(field, bits, usual, instruction, ...) \
    __asm__ volatile("s_setreg_imm32_b32 hwreg(1, " #field ", 4), " #bits "\n" instruction "\ns_setreg_imm32_b32 hwreg(1, " #field ", 4), " #usual : "=v"(result) : __VA_ARGS__)

#define ROUNDED(bits, direction, Type, instruction, expression, ...)                    \
    ({                                                                                  \
        volatile Type result;                                                           \
        EITHER((IN_MODE(0, bits, 0, instruction, __VA_ARGS__)),                         \
               (fesetround(direction), result = expression, fesetround(FE_TONEAREST))); \
        Type##_bits(result);                                                            \
    })

#define ROUNDING(name, ...)                                                                                        \
    CASE(name) {                                                                                                   \
        global uint *own = in[lane], *words = out[lane];                                                           \
        global ulong *pairs = (global ulong *)(words + 16);                                                        \
        volatile uint n = own[0];                                                                                  \
        volatile half g = TO_HALF(own[1] >> 16), h = TO_HALF(own[2]);                                              \
        volatile float a = TO_FLOAT(own[1]), b = TO_FLOAT(own[2]), c = TO_FLOAT(own[3]);                           \
        volatile double x = TO_DOUBLE(join(own[4], own[5])), y = TO_DOUBLE(join(own[6], own[7])), z = a;           \
        *words++ = ROUNDED(__VA_ARGS__, float, "v_add_f32 %0, %1, %2", a + b, "v"(a), "v"(b));                     \
        *words++ = ROUNDED(__VA_ARGS__, float, "v_sub_f32 %0, %1, %1", a - a, "v"(a));                             \
        *words++ = ROUNDED(__VA_ARGS__, float, "v_mul_f32 %0, %1, %2", a *b, "v"(a), "v"(b));                      \
        *words++ = ROUNDED(__VA_ARGS__, float, "v_fma_f32 %0, %1, %2, %3", fmaf(a, b, c), "v"(a), "v"(b), "v"(c)); \
        *words++ = ROUNDED(__VA_ARGS__, float, "v_cvt_f32_f64 %0, %1", x, "v"(x));                                 \
        *words++ = ROUNDED(__VA_ARGS__, float, "v_cvt_f32_u32 %0, %1", n, "v"(n));                                 \
        *words++ = ROUNDED(__VA_ARGS__, float, "v_cvt_f32_i32 %0, %1", (int)n, "v"(n));                            \
        *words++ = ROUNDED(__VA_ARGS__, half, "v_cvt_f16_f32 %0, %1", a, "v"(a));                                  \
        *words++ = ROUNDED(__VA_ARGS__, half, "v_add_f16 %0, %1, %2", g + h, "v"(g), "v"(h));                      \
        *words++ = ROUNDED(__VA_ARGS__, half, "v_mul_f16 %0, %1, %2", g * h, "v"(g), "v"(h));                      \
        *pairs++ = ROUNDED(__VA_ARGS__, double, "v_add_f64 %0, %1, %2", x + y, "v"(x), "v"(y));                    \
        *pairs++ = ROUNDED(__VA_ARGS__, double, "v_mul_f64 %0, %1, %2", x *y, "v"(x), "v"(y));                     \
        *pairs++ = ROUNDED(__VA_ARGS__, double, "v_fma_f64 %0, %1, %2, %3", fma(x, y, z), "v"(x), "v"(y), "v"(z)); \
    }

ROUNDING(to_nearest, 0, FE_TONEAREST)
ROUNDING(upward, 5, FE_UPWARD)
ROUNDING(downward, 10, FE_DOWNWARD)
ROUNDING(toward_zero, 15, FE_TOWARDZERO)

HELPER float flushed(float value) { return __builtin_fabsf(value) < 0x1p-126f ? __builtin_copysignf(0, value) : value; }

CASE(flushing) {
    float a = TO_FLOAT(in[lane][0] & 0x81ffffff), b = TO_FLOAT(in[lane][1]), result;
    EITHER((IN_MODE(4, 0, 15, "v_mul_f32 %0, %1, %2", "v"(a), "v"(b))), (result = flushed(flushed(a) * flushed(b))));
    out[lane][0] = float_bits(result);
    EITHER((IN_MODE(4, 1, 15, "v_mul_f32 %0, %1, %2", "v"(a), "v"(b))), (result = flushed(a * b)));
    out[lane][1] = float_bits(result);
    EITHER((IN_MODE(4, 2, 15, "v_mul_f32 %0, %1, %2", "v"(a), "v"(b))), (result = flushed(a) * flushed(b)));
    out[lane][2] = float_bits(result);
}

CASE(sixteenths) {
    EITHER((__asm__("v_cvt_off_f32_i4 %0, %1" : "=v"(out[lane][0]) : "v"(lane))), (out[lane][0] = float_bits(((int)(lane << 28) >> 28) / 16.f)));
}

#if GFX == 0x942
// Its formats have no infinity, and minus zero is the only NaN.
HELPER float small_float(uint bits, int fraction, int bias) {
    uint exponent = (bits & 127) >> fraction, digits = (bits & ((1 << fraction) - 1)) | (exponent > 0) << fraction;
    float size = __builtin_ldexpf(digits, (exponent ? exponent : 1) - bias - fraction);
    return bits == 128 ? NAN : (bits & 128 ? -size : size);
}

// Each number comes back as it was, and one that is halfway to the next goes to the even one.
#define SMALL_FLOATS(name, fraction, bias)                                                                            \
    CASE(name) {                                                                                                      \
        uint bits = lane * 4 + in[lane][0] % 4, lower = bits % 127, packed = ~0u;                                     \
        float value = small_float(bits, fraction, bias), wide = value;                                                \
        float halfway = (small_float(lower, fraction, bias) + small_float(lower + 1, fraction, bias)) / 2;            \
        EITHER((__asm__("v_cvt_f32_" #name " %0, %1" : "=v"(wide) : "v"(bits));                                       \
                __asm__("v_cvt_pk_" #name "_f32 %0, %1, %2" : "+v"(packed) : "v"(value), "v"(halfway))),              \
               ((void)halfway, packed = 0xffff0000 | (lower + lower % 2) << 8 | bits));                               \
        out[lane][0] = float_bits(wide), out[lane][1] = packed;                                                       \
        EITHER((__asm__("v_cvt_sr_" #name "_f32 %0, %1, %2" : "+v"(packed) : "v"(halfway), "v"(lane % 2 ? ~0u : 0))), \
               (packed = (packed & ~255) | (lower + lane % 2)));                                                      \
        out[lane][2] = packed;                                                                                        \
    }

SMALL_FLOATS(fp8, 3, 8)
SMALL_FLOATS(bf8, 2, 16)
#endif
