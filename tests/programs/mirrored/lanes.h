// Operands that come from other lanes, or from a part of a register.

// A lane for which `from` is negative is left as it was.
#define MOVE(control, from)                                                                                              \
    {                                                                                                                    \
        uint sum = 7;                                                                                                    \
        EITHER((__asm__ volatile("v_xor_b32_dpp %0, %1, %2 " control : "+v"(sum) : "v"(in[lane][0]), "v"(in[lane][1]))), \
               (int other = from; if (other >= 0) sum = in[other][0] ^ in[lane][1]));                                    \
        *words++ = sum;                                                                                                  \
    }

CASE(other_lanes) {
    global uint *words = out[lane];
    MOVE("quad_perm:[3,2,1,0]", lane ^ 3)
    MOVE("row_shl:3", lane % 16 < 13 ? (int)lane + 3 : -1)
    MOVE("row_shr:5", lane % 16 >= 5 ? (int)lane - 5 : -1)
    MOVE("row_ror:1", (lane & ~15) | (lane + 15) % 16)
    MOVE("row_mirror row_mask:6", 6 >> lane / 16 & 1 ? (int)lane ^ 15 : -1)
    MOVE("row_half_mirror bank_mask:9", 9 >> lane / 4 % 4 & 1 ? (int)lane ^ 7 : -1)
#if IS_GFX9
    MOVE("wave_shl:1", lane < 63 ? (int)lane + 1 : -1)
    MOVE("wave_ror:1", (lane + 63) % 64)
    MOVE("row_bcast:15 row_mask:10", lane & 16 ? (int)(lane & ~15) - 1 : -1)
    MOVE("row_bcast:31 row_mask:12", lane >= 32 ? 31 : -1)
#else
    MOVE("row_share:6", (lane & ~15) | 6)
    MOVE("row_xmask:9", lane ^ 9)
    MOVE("dpp8:[1,2,3,4,5,6,7,0]", (lane & ~7) | (lane + 1) % 8)
#endif
}

#if GFX < 0x1100
CASE(parts_of_registers) {
    uint a = in[lane][0], b = in[lane][1], c = in[lane][2];
    EITHER((__asm__("v_mul_i32_i24_sdwa %0, sext(%1), %2 dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_2 src1_sel:WORD_1" : "+v"(c) : "v"(a), "v"(b));
            __asm__("v_or_b32_sdwa %0, %0, %1 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT src0_sel:BYTE_3 src1_sel:DWORD" : "+v"(a) : "v"(b))),
           (c = (ushort)c | (signed char)(a >> 16) * (b >> 16) << 16, a = (uint)(signed char)(a >> 24 | b) << 8));
    out[lane][0] = a, out[lane][1] = c;
}
#endif
