// One source, compiled as OpenCL C into kernels, and as C into a program that checks them.
//
// A case runs in groups of LANES work-items. Each has a row of inputs and a row of outputs.
#pragma once

enum { WORDS = 64 };
typedef unsigned Row[WORDS];

#define UNUSED __attribute__((unused))
#define UNWRAP(...) __VA_ARGS__
#define BODY(name) \
    static void name##_body(global Row *restrict out, UNUSED global Row *restrict in, uint lane, UNUSED local uint *lds)

#ifdef __OPENCL_C_VERSION__
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL FP_CONTRACT OFF

// Both are in brackets.
#define EITHER(on_gpu, on_host) UNWRAP on_gpu
#define CASE(name)                                                                                                           \
    BODY(name);                                                                                                              \
    kernel __attribute__((reqd_work_group_size(LANES, 1, 1))) void name(global Row *restrict out, global Row *restrict in) { \
        local uint lds[4 * LANES] __attribute__((aligned(16)));                                                              \
        uint first = __builtin_amdgcn_workgroup_id_x() * LANES;                                                              \
        name##_body(out + first, in + first, __builtin_amdgcn_workitem_id_x(), lds);                                         \
    }                                                                                                                        \
    BODY(name)
#else
#include "host.h"

#define EITHER(on_gpu, on_host) UNWRAP on_host
#define CASE(name)                                                                                            \
    BODY(name);                                                                                               \
    __attribute__((constructor)) static void name(void) { cases[case_count++] = (Case){#name, name##_body}; } \
    BODY(name)
#endif

#define REINTERPRET(From, To, value) ((union { From from; To to; }){value}).to
#define TO_HALF(bits) REINTERPRET(ushort, half, bits)
#define TO_FLOAT(bits) REINTERPRET(uint, float, bits)
#define TO_DOUBLE(bits) REINTERPRET(ulong, double, bits)
#define HELPER UNUSED static

// Processors differ in which NaN they give.
HELPER uint half_bits(half value) { return value != value ? ~0u : REINTERPRET(half, ushort, value); }
HELPER uint float_bits(float value) { return value != value ? ~0u : REINTERPRET(float, uint, value); }
HELPER ulong double_bits(double value) { return value != value ? ~0ul : REINTERPRET(double, ulong, value); }
HELPER ulong join(uint low, uint high) { return (ulong)high << 32 | low; }
