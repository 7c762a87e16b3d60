// OpenCL's built-in functions. builtins.c runs every kernel and compares two platforms' results.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL FP_CONTRACT OFF

typedef struct {
    ulong a, b, c;
    double p, q;
    float x, y;
} Input;

// A negative tolerance marks an integer. Any other result is a double.
typedef struct {
    ulong bits;
    float tolerance;
    int line;
} Result;

#define CASE(name) kernel void name(global const Input *inputs, global Result *results, global ulong *cells)
#define BEGIN                            \
    Input in = inputs[get_global_id(0)]; \
    results += get_global_id(0)
#define RECORD(bits, tolerance) (*results = (Result){bits, tolerance, __LINE__}, results += get_global_size(0))
#define INTEGER(value) RECORD((ulong)(value), -1)
#define NEAR(value, tolerance) RECORD(as_ulong((double)(value)), tolerance)
#define EXACT(value) NEAR(value, 0)

#define INTEGER_FUNCTIONS(T)                                                                        \
    {                                                                                               \
        T a = in.a, b = in.b, c = in.c;                                                             \
        INTEGER(abs(a)), INTEGER(add_sat(a, b)), INTEGER(sub_sat(a, b)), INTEGER(hadd(a, b));       \
        INTEGER(rhadd(a, b)), INTEGER(clz(a)), INTEGER(popcount(a)), INTEGER(mul_hi(a, b));         \
        INTEGER(mad_sat(a, b, c)), INTEGER(rotate(a, b)),                                           \
            INTEGER(clamp(a, min(b, c), max(b, c))), INTEGER(convert_char_sat(a));                  \
        INTEGER(convert_ushort_sat(a)), INTEGER(convert_int_sat(a)), INTEGER(convert_ulong_sat(a)); \
    }

CASE(integers) {
    BEGIN;
    INTEGER_FUNCTIONS(char)
    INTEGER_FUNCTIONS(uchar)
    INTEGER_FUNCTIONS(short)
    INTEGER_FUNCTIONS(ushort)
    INTEGER_FUNCTIONS(int)
    INTEGER_FUNCTIONS(uint)
    INTEGER_FUNCTIONS(long)
    INTEGER_FUNCTIONS(ulong)
    // Not for narrow types: unoptimised, the library sign-extends an unsigned result.
    INTEGER(bitselect(in.a, in.b, in.c)), INTEGER(select(in.a, in.b, in.c));
    INTEGER(abs_diff((uint)in.a, (uint)in.b)), INTEGER(upsample((short)in.a, (ushort)in.b));
    INTEGER(mad24((int)in.a >> 8, (int)in.b >> 24, (int)in.c >> 2)), INTEGER(mul24((uint)in.a >> 8, (uint)in.b >> 8));
}

// Conversions in each rounding mode. A NaN has no agreed saturated value.
#define ROUNDED(mode)                                                                                                 \
    INTEGER(convert_int_sat##mode(x)), INTEGER(convert_uint_sat##mode(x)), INTEGER(convert_uchar_sat##mode(x)),       \
        INTEGER(convert_short_sat##mode(x)), INTEGER(convert_long_sat##mode(x)), INTEGER(convert_int_sat##mode(p)),   \
        INTEGER(convert_ulong_sat##mode(p)), EXACT(convert_float##mode(in.p)), EXACT(convert_float##mode((int)in.a)), \
        EXACT(convert_float##mode(in.a)), EXACT(convert_double##mode((long)in.a)),                                    \
        vstore_half##mode(in.x, 0, halves), vstore_half##mode(in.p, 1, halves), EXACT(vload_half(0, halves)),         \
        EXACT(vload_half(1, halves))

CASE(conversions) {
    BEGIN;
    global half *halves = (global half *)(cells + 8 * get_global_id(0));
    float x = isnan(in.x) ? 0 : in.x;
    double p = isnan(in.p) ? 0 : in.p;
    ROUNDED(_rte);
    ROUNDED(_rtz);
    ROUNDED(_rtp);
    ROUNDED(_rtn);
}

CASE(vectors) {
    BEGIN;
    uchar8 bytes = as_uchar8(in.a), more = as_uchar8(in.b);
    short4 shorts = as_short4(in.b), others = as_short4(in.c);
    INTEGER(as_ulong(add_sat(bytes, more))), INTEGER(as_ulong(rhadd(bytes, more))), INTEGER(as_ulong(abs_diff(bytes, more)));
    INTEGER(as_ulong(mul_hi(shorts, others))), INTEGER(as_ulong(rotate(shorts, others))), INTEGER(as_ulong(abs(shorts)));
    INTEGER(as_ulong(shuffle(bytes, more))), INTEGER(as_ulong(shuffle2(shorts, others, as_ushort4(in.a))));
    INTEGER(as_ulong(select(shorts, others, as_short4(in.a)))), INTEGER(any(shorts)), INTEGER(all(shorts > others));
    INTEGER(as_uint(convert_uchar4_sat(shorts))), INTEGER(as_uint(convert_short2_sat(as_int2(in.a))));
    float4 first = convert_float4(bytes.lo), second = convert_float4(shorts) * 0.125f;
    INTEGER(as_uint(convert_uchar4_sat_rte(second))), EXACT(dot(first, convert_float4(more.hi)));
    NEAR(length(second), 1e-6f), NEAR(distance(first, second), 1e-6f), NEAR(normalize(first + 1).z, 1e-6f);
    EXACT(cross(first, convert_float4(more.odd)).y), EXACT(mix(first, second, 0.25f).w), EXACT(step(first, second).x);
    NEAR(smoothstep(0.0f, 256.0f, first).y, 1e-5f), EXACT(clamp(second, 1.0f, 90.0f).z), EXACT(sign(second).w);
}

// Clang 17 rounds a small negative number to +0, so that sign is left out.
#define MATHS(T, x, y, tolerance)                                                                              \
    {                                                                                                          \
        T whole, moderate = fabs(x) > (T)0.01 && fabs(x) < 30 ? x : 1;                                         \
        int exponent;                                                                                          \
        EXACT(fma(x, y, moderate)), EXACT(fract(moderate, &whole)), EXACT(whole), EXACT(round(x) + 0);         \
        EXACT(frexp(moderate, &exponent)), INTEGER(exponent), INTEGER(ilogb(moderate));                        \
        EXACT(maxmag(moderate, (T)3)), INTEGER(isnormal(x)), INTEGER(islessgreater(x, y));                     \
        NEAR(x / y, tolerance), NEAR(sqrt(x), tolerance), NEAR(rsqrt(fabs(moderate)), tolerance);              \
        NEAR(exp10(moderate), tolerance), NEAR(pown(moderate, (int)in.a % 9), tolerance);                      \
        NEAR(powr(fabs(moderate), (T)1.5), tolerance), NEAR(rootn(moderate, 3), tolerance);                    \
        NEAR(sincos(moderate, &whole), tolerance), NEAR(whole, tolerance), NEAR(degrees(moderate), tolerance); \
        NEAR(cospi(moderate), tolerance), NEAR(atan2pi(moderate, (T)2), tolerance);                            \
    }

CASE(maths) {
    BEGIN;
    MATHS(float, in.x, in.y, 4e-6f)
    MATHS(double, in.p, in.q, 1e-14f)
    float x = fabs(in.x) > 0.1f && fabs(in.x) < 1.4f ? fabs(in.x) : 0.7f;
    NEAR(native_sin(x), 1e-3f), NEAR(native_cos(x), 1e-3f), NEAR(native_exp(x), 1e-3f), NEAR(native_log2(x + 2), 1e-3f);
    NEAR(native_recip(x), 1e-3f), NEAR(native_sqrt(x), 1e-3f), NEAR(half_rsqrt(x), 1e-3f), NEAR(mad(x, x, 3.0f), 1e-6f);
}

// The address space is in the type, so even unoptimised code uses its own instructions.
#define ACCESSES(space, words)                                                                          \
    for (int i = 0; i < 8; i++) (words)[i] = in.a * (2 * i + 1) + in.b;                                 \
    vstore3(as_uchar4((uint)in.c).xyz, in.a % 16, (space uchar *)(words));                              \
    vstore4(as_short4(in.c), 0, (space short *)(words) + in.b % 24);                                    \
    vstore3((uint3)(in.a, in.b, in.c), in.c % 5, (space uint *)(words));                                \
    INTEGER(as_ulong(vload8(0, (space uchar *)(words) + in.c % 50))),                                   \
        INTEGER(vload3(in.b % 5, (space int *)(words)).z), INTEGER(((space char *)(words))[in.b % 64]), \
        INTEGER(((space short *)(words))[in.a % 32]), INTEGER(as_ulong(vload16(0, (space uint *)(words)).s3a))

#define ATOMICS(space, words)                                                                                    \
    {                                                                                                            \
        volatile space int *word = (volatile space int *)(words);                                                \
        INTEGER(atomic_add(word, in.a)), INTEGER(atomic_sub(word, in.b)), INTEGER(atomic_min(word, in.c));       \
        INTEGER(atomic_max((volatile space uint *)word, in.a)), INTEGER(atomic_inc(word));                       \
        INTEGER(atomic_and(word, in.b)), INTEGER(atomic_or(word, in.c)), INTEGER(atomic_xor(word, in.a));        \
        INTEGER(atomic_dec(word)), INTEGER(atomic_xchg(word, in.b)), INTEGER(atomic_cmpxchg(word, in.a, 5));     \
        INTEGER(atomic_cmpxchg(word, in.b, 9)), INTEGER(atom_add(words, in.c)), INTEGER(atom_xchg(words, in.a)); \
        INTEGER(atom_cmpxchg(words, in.a, in.b)), INTEGER(*(words));                                             \
    }

constant short primes[] = {2, 3, 5, 7, 11, -13};

CASE(memory) {
    BEGIN;
    local ulong shared[64 * 8];
    ulong own[8];
    ACCESSES(global, cells + 8 * get_global_id(0));
    ACCESSES(local, shared + 8 * get_local_id(0));
    ACCESSES(private, own);
    ATOMICS(global, cells + 8 * get_global_id(0))
    ATOMICS(local, shared + 8 * get_local_id(0))
    INTEGER(primes[in.a % 6]), INTEGER(primes[get_group_id(0)]);

    barrier(CLK_LOCAL_MEM_FENCE);
    event_t copy = async_work_group_strided_copy(shared, (global const ulong *)inputs, 100, 6, 0);
    wait_group_events(1, &copy);
    barrier(CLK_LOCAL_MEM_FENCE);
    INTEGER(shared[in.a % 100]), INTEGER(get_num_groups(0) * get_local_size(0) + get_work_dim() + get_global_offset(0));
}
