// Typed buffers, and the rarer ways to reach LDS and global memory.

#if GFX >= 0x1200
#define WAIT "\ns_wait_idle"
#define NO_OFFSET "null"
#else
#define WAIT "\ns_waitcnt 0"
#define NO_OFFSET "0"
#endif

#ifdef __OPENCL_C_VERSION__
// It is raw, holds dwords, and leaves the components in their order.
static uint4 descriptor(global Row *rows) {
    return (uint4)((ulong)rows, (ulong)rows >> 32, LANES * sizeof(Row), 0xfac | (IS_GFX9 ? 4 << 15 | 4 << 12 : 0x31014000 & ~((GFX >= 0x1100) << 24)));
}

static uint own_lds(local uint *lds, uint lane) { return (ulong)lds + 16 * lane; }
#endif

#define TYPED(instruction, sizes, type) "tbuffer_" instruction " %0, %1, %2, " NO_OFFSET " format:[BUF_DATA_FORMAT_" #sizes ",BUF_NUM_FORMAT_" #type "] offen" WAIT
#define TYPED_LOAD(sizes, type, ...)                                                                                                     \
    EITHER((__asm__ volatile(TYPED("load_format_xyzw", sizes, type) : "=v"(*(global uint4 *)words) : "v"(offset), "s"(descriptor(in)))), \
           (memcpy(words, (uint[4]){__VA_ARGS__}, 16)));                                                                                 \
    words += 4;
#define UNORM(value, greatest) float_bits((float)(value) / greatest)
#define SNORM(value, greatest) float_bits(fmaxf(-1, (float)(value) / greatest))

CASE(typed_buffers) {
    in[lane][1] &= 0xbfffbfff;
    UNUSED uint a = in[lane][0], b = in[lane][1], offset = lane * sizeof(Row);
    global uint *words = out[lane] + 4;
    TYPED_LOAD(8_8_8_8, UNORM, UNORM(a & 255, 255), UNORM(a >> 8 & 255, 255), UNORM(a >> 16 & 255, 255), UNORM(a >> 24, 255))
    TYPED_LOAD(16_16, SNORM, SNORM((short)a, 32767), SNORM((int)a >> 16, 32767), 0, 0)
    TYPED_LOAD(8_8, SINT, (signed char)a, (signed char)(a >> 8), 0, 0)
    TYPED_LOAD(16, USCALED, float_bits((ushort)a), 0, 0, 0)
    TYPED_LOAD(2_10_10_10, UINT, a & 1023, a >> 10 & 1023, a >> 20 & 1023, a >> 30)
    TYPED_LOAD(32_32, UINT, a, b, 0, 0)
    offset += 4;
    TYPED_LOAD(16_16, FLOAT, float_bits(TO_HALF(b)), float_bits(TO_HALF(b >> 16)), 0, 0)
    EITHER((__asm__ volatile("buffer_load_format_x %0, %1, %2, " NO_OFFSET " offen" WAIT : "=v"(*words) : "v"(offset), "s"(descriptor(in)))), (*words = b));
    float level = (a & 255) / 255.f;
    EITHER((__asm__ volatile(TYPED("store_format_xyzw", 8_8_8_8, UNORM) : : "v"((float4)(level, -level, level + 1, 0.25f)), "v"(offset), "s"(descriptor(out)))),
           ((void)level, out[lane][1] = 0x40ff0000 | (a & 255)));
}

#define HAS_ECC (IS_GFX9 && GFX != 0x900)
#define HALF_LOAD(instruction, shift, value, ...)                                                     \
    *words = in[lane][1];                                                                             \
    EITHER((__asm__ volatile(instruction WAIT : "+v"(*words) : __VA_ARGS__ : "memory")),              \
           (*words = (HAS_ECC ? 0 : *words & 0xffff0000 >> shift) | (uint)(ushort)(value) << shift)); \
    words++;

// With ECC the other half of the register is cleared.
CASE(loads_of_half_a_register) {
    UNUSED uint a = in[lane][0], offset = lane * sizeof(Row);
    global uint *words = out[lane];
    EITHER((((local volatile uint *)lds)[4 * lane] = a), ());
    HALF_LOAD("global_load_short_d16 %0, %1, off", 0, a, "v"(in[lane]))
    HALF_LOAD("global_load_sbyte_d16_hi %0, %1, off", 16, (signed char)a, "v"(in[lane]))
    HALF_LOAD("buffer_load_short_d16_hi %0, %1, %2, " NO_OFFSET " offen", 16, a, "v"(offset), "s"(descriptor(in)))
    HALF_LOAD("ds_read_u8_d16 %0, %1", 0, a & 255, "v"(own_lds(lds, lane)))
    HALF_LOAD("ds_read_u16_d16_hi %0, %1", 16, a, "v"(own_lds(lds, lane)))
    HALF_LOAD(TYPED("load_format_d16_x", 16, UINT), 0, a, "v"(offset), "s"(descriptor(in)))
}

CASE(exchanges_in_lds) {
    global uint *own = in[lane], *words = out[lane];
    EITHER((local volatile uint4 *mine = (local uint4 *)lds + lane;
            *mine = *(global uint4 *)own;
            __asm__ volatile("ds_wrxchg2_rtn_b32 %0, %1, %2, %3 offset0:3 offset1:2" WAIT : "=v"(*(global ulong *)words) : "v"(own_lds(lds, lane)), "v"(own[4]), "v"(own[5]) : "memory");
            __asm__ volatile("ds_condxchg32_rtn_b64 %0, %1, %2" WAIT : "=v"(*(global ulong *)(words + 2)) : "v"(own_lds(lds, lane)), "v"(join(own[6], own[7])) : "memory");
            *(global uint4 *)(words + 4) = *mine),
           (memcpy(words, (uint[]){own[3], own[2], own[0], own[1], own[6] >> 31 ? own[6] << 1 >> 1 : own[0], own[7] >> 31 ? own[7] << 1 >> 1 : own[1], own[5], own[4]}, 32)));
}

CASE(lds_by_lane_number) {
    EITHER((__asm__ volatile("s_mov_b32 m0, %1\nds_write_addtid_b32 %0 offset:8" WAIT : : "v"(in[lane][0]), "s"(own_lds(lds, 0)) : "memory");
            out[lane][0] = lds[2 + (lane ^ 1)];
            __asm__ volatile("s_mov_b32 m0, %1\nds_append %0 offset:8" WAIT : "=v"(out[lane][1]) : "s"(own_lds(lds, 0)) : "memory");
            out[lane][2] = lds[2]),
           (out[lane][0] = in[lane ^ 1][0], out[lane][1] = in[0][0], out[lane][2] = in[0][0] + LANES));
}

#if GFX < 0x1100
CASE(loads_into_lds) {
    EITHER((__asm__ volatile("s_mov_b32 m0, %2\nbuffer_load_dword %0, %1, 0 offen lds" WAIT : : "v"(lane * (uint)sizeof(Row)), "s"(descriptor(in)), "s"(own_lds(lds, 0)) : "memory");
            out[lane][0] = lds[lane ^ 5]),
           (out[lane][0] = in[lane ^ 5][0]));
#if GFX == 0x950
    EITHER((__asm__ volatile("s_mov_b32 m0, %1\nglobal_load_lds_dwordx4 %0, off" WAIT : : "v"(in[lane]), "s"(own_lds(lds, 0)) : "memory");
            out[lane][1] = lds[4 * (lane ^ 5) + 3]),
           (out[lane][1] = in[lane ^ 5][3]));
#endif
}
#endif

#if IS_GFX9
CASE(scalar_stores) {
    uint old = in[0][1];
    EITHER((__asm__ volatile("s_store_dword %1, %2, 4" WAIT "\ns_atomic_add %0, %2, 4 glc" WAIT "\ns_dcache_wb" : "+&s"(old) : "s"(in[0][0]), "s"(out) : "memory")),
           (out[0][1] = in[0][0] + in[0][1], old = in[0][0]));
    out[lane][0] = old;
}
#endif

#define HALF_WORDS(row) ((global ushort *)(row))

#if GFX == 0x950
// Each 16 lanes read 4 rows of 16 elements, and each lane gets a column.
CASE(transposed) {
    EITHER((((local volatile uint4 *)lds)[lane] = *(global uint4 *)in[lane];
            __asm__ volatile("ds_read_b64_tr_b16 %0, %1" WAIT : "=v"(*(global ulong *)out[lane]) : "v"(own_lds(lds, lane)) : "memory")),
           (for (int row = 0; row < 4; row++) HALF_WORDS(out[lane])[row] = HALF_WORDS(in[(lane & ~15) + 4 * row + lane % 16 / 4])[lane % 4]));
}
#elif GFX >= 0x1200 && LANES == 32
// Each 8 lanes read 8 rows of 8 elements, and each lane gets a column.
CASE(transposed) {
    EITHER((__asm__ volatile("global_load_tr_b128 %0, %1, off" WAIT : "=v"(*(global uint4 *)out[lane]) : "v"(in[lane]))),
           (for (int row = 0; row < 8; row++) HALF_WORDS(out[lane])[row] = HALF_WORDS(in[(lane & ~7) + row])[lane % 8]));
}
#endif

#if GFX >= 0x1200
CASE(blocks_of_registers) {
    EITHER((uint __attribute__((ext_vector_type(32))) block = 1;
            __asm__ volatile("s_mov_b32 m0, 0x80000ff1\nglobal_load_block %0, %1, off" WAIT "\ns_mov_b32 m0, 0xf000f0f3\nglobal_store_block %2, %0, off" WAIT : "+&v"(block) : "v"(in[lane]), "v"(out[lane]) : "memory")),
           (for (int word = 0; word < 32; word++) if (0xf000f0f3 >> word & 1) out[lane][word] = 0x80000ff1 >> word & 1 ? in[lane][word] : 1));
}
#endif
