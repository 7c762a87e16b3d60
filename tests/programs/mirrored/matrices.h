// Matrix products of every shape and format.

#if GFX == 0x908 || GFX == 0x90a || IS_GFX94 || GFX >= 0x1100
// Where the operands are in a row. The extra words hold a sparse matrix's indexes, or the scales.
enum { A_WORD = 0,
       B_WORD = 8,
       EXTRA_WORD = 16,
       C_WORD = 32 };

// The bits, those of the fraction, and the bias.
#define f64 64, 52, 1023
#define f32 32, 23, 127
#define f16 16, 10, 15
#define bf16 16, 7, 127
#define fp8 8, 3, (GFX == 0x942 ? 8 : 7)
#define bf8 8, 2, (GFX == 0x942 ? 16 : 15)
#define fp6 6, 3, 1
#define bf6 6, 2, 3
#define fp4 4, 1, 1
#define i32 32, 0, 0
#define i8 8, 0, 0
#define i4 4, 0, 0
#define FIRST(first, ...) first

#ifdef __OPENCL_C_VERSION__
#define REGISTERS(name, bits, word)                           \
    enum { name##_count = ((bits) + 31) / 32 };               \
    uint __attribute__((ext_vector_type(name##_count))) name; \
    for (int index = 0; index < name##_count; index++) name[index] = in[lane][word + index];
#define OPERAND(name) "v"(__builtin_choose_expr(name##_count == 1, name[0], name))
#if GFX == 0x908
#define SUMS "+a"
#else
#define SUMS "+v"
#endif
#else
#include "layouts.h"
#endif

// On gfx11 each 16 lanes hold all of A and B, and each result has a register.
#define FACTOR_LANES (GFX >> 8 == 0x11 ? 16 : LANES)
#define PRODUCT(name, text, size, depth, blocks, sparse, A, B, D, ...)                                                                                   \
    CASE(name) {                                                                                                                                         \
        EITHER((REGISTERS(a, size * depth * blocks * FIRST A / FACTOR_LANES >> sparse, A_WORD);                                                          \
                REGISTERS(b, size * depth * blocks * FIRST B / FACTOR_LANES, B_WORD);                                                                    \
                REGISTERS(d, size * size * blocks * (GFX >> 8 == 0x11 ? 32 : FIRST D) / LANES, C_WORD);                                                  \
                __asm__ volatile(text : SUMS(d) : OPERAND(a), OPERAND(b), "v"(in[lane][EXTRA_WORD]), "v"(in[lane][EXTRA_WORD + 1]));                     \
                for (int index = 0; index < d_count; index++) out[lane][index] = d[index]),                                                              \
               (if (lane == 0) prepare((Product){size, depth, blocks, {UNWRAP A}, {UNWRAP B}, {UNWRAP D}, .is_sparse = sparse, __VA_ARGS__}, out, in))); \
    }
#define WITH(name, instruction, modifiers, size, depth, blocks, A, B, D, ...) \
    PRODUCT(name, #instruction " %0, %1, %2, %0 " modifiers, size, depth, blocks, 0, (A), (B), (D), __VA_ARGS__)
#define DENSE(name, size, depth, blocks, A, B, D) \
    PRODUCT(name, #name " %0, %1, %2, %0", size, depth, blocks, 0, (A), (B), (D))
#define SPARSE_WITH(name, instruction, modifiers, size, depth, A, B, D, ...) \
    PRODUCT(name, #instruction " %0, %1, %2, %3 " modifiers, size, depth, 1, 1, (A), (B), (D), __VA_ARGS__)
#define SPARSE(name, size, depth, A, B, D) \
    PRODUCT(name, #name " %0, %1, %2, %3", size, depth, 1, 1, (A), (B), (D))
#endif

#if GFX == 0x908 || GFX == 0x90a || IS_GFX94
DENSE(v_mfma_f32_32x32x1f32, 32, 1, 2, f32, f32, f32)
DENSE(v_mfma_f32_16x16x1f32, 16, 1, 4, f32, f32, f32)
DENSE(v_mfma_f32_4x4x1f32, 4, 1, 16, f32, f32, f32)
DENSE(v_mfma_f32_32x32x2f32, 32, 2, 1, f32, f32, f32)
DENSE(v_mfma_f32_16x16x4f32, 16, 4, 1, f32, f32, f32)
DENSE(v_mfma_f32_32x32x4f16, 32, 4, 2, f16, f16, f32)
DENSE(v_mfma_f32_4x4x4f16, 4, 4, 16, f16, f16, f32)
DENSE(v_mfma_f32_16x16x16f16, 16, 16, 1, f16, f16, f32)
DENSE(v_mfma_i32_16x16x4i8, 16, 4, 4, i8, i8, i32)
WITH(shared_a, v_mfma_f32_4x4x4f16, "cbsz:2 abid:3", 4, 4, 16, f16, f16, f32, .cbsz = 2, .abid = 3)
WITH(shared_both, v_mfma_f32_32x32x1f32, "cbsz:1 abid:1 blgp:2", 32, 1, 2, f32, f32, f32, .cbsz = 1, .abid = 1, .blgp = 2)
WITH(rotated_b, v_mfma_f32_16x16x4f32, "blgp:3", 16, 4, 1, f32, f32, f32, .blgp = 3)
WITH(shared_b, v_mfma_f32_16x16x1f32, "blgp:6", 16, 1, 4, f32, f32, f32, .blgp = 6)
#endif

#if GFX == 0x908 || GFX == 0x90a
DENSE(v_mfma_i32_32x32x8i8, 32, 8, 1, i8, i8, i32)
DENSE(v_mfma_f32_16x16x2bf16, 16, 2, 4, bf16, bf16, f32)
DENSE(v_mfma_f32_32x32x4bf16, 32, 4, 1, bf16, bf16, f32)
#endif

#if GFX == 0x90a || IS_GFX94
DENSE(v_mfma_f32_32x32x8bf16_1k, 32, 8, 1, bf16, bf16, f32)
DENSE(v_mfma_f64_16x16x4f64, 16, 4, 1, f64, f64, f64)
DENSE(v_mfma_f64_4x4x4f64, 4, 4, 4, f64, f64, f64)
#endif

#if IS_GFX94
DENSE(v_mfma_i32_16x16x32_i8, 16, 32, 1, i8, i8, i32)
DENSE(v_mfma_f32_32x32x16_fp8_bf8, 32, 16, 1, fp8, bf8, f32)
WITH(negated_doubles, v_mfma_f64_16x16x4_f64, "neg:[1,0,0]", 16, 4, 1, f64, f64, f64, .negates_a = 1)
SPARSE(v_smfmac_f32_16x16x32_f16, 16, 32, f16, f16, f32)
SPARSE(v_smfmac_i32_32x32x32_i8, 32, 32, i8, i8, i32)
SPARSE_WITH(last_indexes, v_smfmac_f32_32x32x16_bf16, "abid:3", 32, 16, bf16, bf16, f32, .set = 12)
SPARSE_WITH(later_indexes, v_smfmac_f32_16x16x64_bf8_fp8, "abid:1", 16, 64, bf8, fp8, f32, .set = 8)
#endif

#if GFX == 0x942
DENSE(v_mfma_f32_16x16x8_xf32, 16, 8, 1, f32, f32, f32)
#elif GFX == 0x950
DENSE(v_mfma_f32_16x16x32_bf16, 16, 32, 1, bf16, bf16, f32)
DENSE(v_mfma_i32_32x32x32_i8, 32, 32, 1, i8, i8, i32)
SPARSE(v_smfmac_f32_32x32x32_f16, 32, 32, f16, f16, f32)
SPARSE(v_smfmac_i32_16x16x128_i8, 16, 128, i8, i8, i32)
WITH(bytes_by_sixes, v_mfma_f32_16x16x128_f8f6f4, "blgp:3", 16, 128, 1, fp8, bf6, f32)
WITH(scaled, v_mfma_scale_f32_32x32x64_f8f6f4, ", %3, %4 op_sel:[0,1,0] op_sel_hi:[0,0,0] cbsz:2 blgp:4", 32, 64, 1, fp6, fp4, f32, .is_scaled = 1)
WITH(scaled_bytes, v_mfma_scale_f32_16x16x128_f8f6f4, ", %3, %4 op_sel:[0,1,0] op_sel_hi:[0,0,0] cbsz:1", 16, 128, 1, bf8, fp8, f32, .is_scaled = 1)
#endif

#if GFX >= 0x1100
DENSE(v_wmma_f32_16x16x16_f16, 16, 16, 1, f16, f16, f32)
DENSE(v_wmma_bf16_16x16x16_bf16, 16, 16, 1, bf16, bf16, bf16)
WITH(negated, v_wmma_f32_16x16x16_bf16, "neg_lo:[1,0,0] neg_hi:[1,0,0]", 16, 16, 1, bf16, bf16, f32, .negates_a = 1)
WITH(bytes, v_wmma_i32_16x16x16_iu8, "neg_lo:[1,1,0]", 16, 16, 1, i8, i8, i32)
WITH(nibbles, v_wmma_i32_16x16x16_iu4, "neg_lo:[1,1,0]", 16, 16, 1, i4, i4, i32)
#endif

#if GFX >> 8 == 0x11
WITH(high_halves, v_wmma_f16_16x16x16_f16, "op_sel:[0,0,1]", 16, 16, 1, f16, f16, f16, .is_high = 1)
#elif GFX >= 0x1200
DENSE(v_wmma_f32_16x16x16_fp8_bf8, 16, 16, 1, fp8, bf8, f32)
WITH(more_nibbles, v_wmma_i32_16x16x32_iu4, "neg_lo:[1,1,0]", 16, 32, 1, i4, i4, i32)
SPARSE(v_swmmac_f16_16x16x32_f16, 16, 32, f16, f16, f16)
SPARSE(v_swmmac_f32_16x16x32_bf8_fp8, 16, 32, bf8, fp8, f32)
SPARSE_WITH(later_indexes, v_swmmac_f32_16x16x32_bf16, "index_key:1", 16, 32, bf16, bf16, f32, .set = 256 / LANES)
SPARSE_WITH(sparse_nibbles, v_swmmac_i32_16x16x32_iu4, "neg_lo:[1,1,0]", 16, 32, i4, i4, i32)
SPARSE_WITH(more_sparse_nibbles, v_swmmac_i32_16x16x64_iu4, "neg_lo:[1,1,0]", 16, 64, i4, i4, i32)
#endif
