// Work between the lanes of a wave and the waves of a group. The host looks at the other threads'
// inputs instead.
#pragma once
#include "harness.h"

// A bit for each lane of the wave whose input passes the test.
template <class Test>
u64 lanes_where(const Thread &thread, Test test) {
    const Input *first = &thread.input() - thread.index % thread.wave_size;
    u64 mask = 0;
    for (int lane = 0; lane < thread.wave_size; lane++) mask |= u64(bool(test(first[lane]))) << lane;
    return mask;
}

// The sum of `a` over `count` threads from `first`.
inline u32 sum_of(const Thread &thread, int first, int count) {
    u32 sum = 0;
    for (int i = 0; i < count; i++) sum += thread.inputs[first + i].a;
    return sum;
}

__device__ inline u32 butterfly_sum(u32 value) {
    for (int distance = warpSize / 2; distance > 0; distance /= 2) value += __shfl_xor(value, distance);
    return value;
}

// The running sum in each row of 16 lanes, as the libraries of primitives compute it.
__device__ inline u32 row_scan(u32 value) {
    value += __builtin_amdgcn_update_dpp(0u, value, 0x111, 0xf, 0xf, true);
    value += __builtin_amdgcn_update_dpp(0u, value, 0x112, 0xf, 0xf, true);
    value += __builtin_amdgcn_update_dpp(0u, value, 0x114, 0xf, 0xe, false);
    return value + __builtin_amdgcn_update_dpp(0u, value, 0x118, 0xf, 0xc, false);
}

__device__ inline u32 wave_scan(u32 value) {
    value = row_scan(value);
#if __AMDGCN_WAVEFRONT_SIZE == 64
    value += __builtin_amdgcn_update_dpp(0u, value, 0x142, 0xa, 0xf, false);
    value += __builtin_amdgcn_update_dpp(0u, value, 0x143, 0xc, 0xf, false);
#else
    u32 other_row = __builtin_amdgcn_permlanex16(value, value, ~0u, ~0u, false, false);
    value += __lane_id() & 16 ? other_row : 0;
#endif
    return value;
}

BOTH inline void lane_exchanges(Thread &thread) {
    [[maybe_unused]] const Input &in = thread.input();
    [[maybe_unused]] int lanes = thread.wave_size, lane = thread.index % lanes, first = thread.index - lane;
    [[maybe_unused]] const Input *wave = thread.inputs + first;
    [[maybe_unused]] u32 a = in.a;
#define OF_LANE(lane) u32(wave[lane].a)
    SAME_AS(int(__lane_id()), lane);
    SAME_AS(__shfl(a, in.b % lanes), OF_LANE(in.b % lanes)), SAME_AS(__shfl(in.doubles[0], 5), wave[5].doubles[0]);
    SAME_AS(__shfl_up(a, 3), OF_LANE(lane < 3 ? lane : lane - 3));
    SAME_AS(__shfl_down(in.a, 2, 8), wave[lane % 8 < 6 ? lane + 2 : lane].a);
    SAME_AS(__shfl_xor(in.floats[0], 17), wave[lane ^ 17].floats[0]);
    SAME_AS(u32(__builtin_amdgcn_ds_permute((lane + 1) % lanes * 4, a)), OF_LANE((lane + lanes - 1) % lanes));
    SAME_AS(u32(__builtin_amdgcn_readlane(a, 9)), OF_LANE(9)), SAME_AS(u32(__builtin_amdgcn_readfirstlane(a)), OF_LANE(0));
    SAME_AS(u32(__builtin_amdgcn_ds_swizzle(a, 0x0c1f)), OF_LANE(lane ^ 3));
    SAME_AS(u32(__builtin_amdgcn_ds_swizzle(a, 0x01e0)), OF_LANE((lane & 32) + 15));
    SAME_AS(u32(__builtin_amdgcn_ds_swizzle(a, 0x80b1)), OF_LANE(lane ^ 1));
    SAME_AS(u32(__builtin_amdgcn_mov_dpp(a, 0x4e, 0xf, 0xf, false)), OF_LANE(lane ^ 2));
    SAME_AS(u32(__builtin_amdgcn_mov_dpp(a, 0x140, 0xf, 0xf, false)), OF_LANE(lane ^ 15));
    SAME_AS(u32(__builtin_amdgcn_mov_dpp(a, 0x141, 0xf, 0xf, false)), OF_LANE(lane ^ 7));
    SAME_AS(u32(__builtin_amdgcn_mov_dpp(a, 0x123, 0xf, 0xf, false)), OF_LANE((lane & ~15) + (lane + 13) % 16));
    SAME_AS(u32(__builtin_amdgcn_update_dpp(7u, a, 0x102, 0xf, 0xf, false)), lane % 16 < 14 ? OF_LANE(lane + 2) : 7);
#undef OF_LANE
    SAME_AS(butterfly_sum(a), sum_of(thread, first, lanes));
    SAME_AS(wave_scan(a), sum_of(thread, first, lane + 1));
}

CASE(shuffles, lane_exchanges)

BOTH inline void wave_votes(Thread &thread) {
    [[maybe_unused]] const Input &in = thread.input();
#define WHERE(test) lanes_where(thread, [](const Input &in) { return test; })
    SAME_AS(u64(__ballot(in.a & 1)), WHERE(in.a & 1));
    SAME_AS(u64(__ballot(in.floats[0] < in.floats[1])), WHERE(in.floats[0] < in.floats[1]));
    SAME_AS(bool(__any(in.a % 61 == 0)), WHERE(in.a % 61 == 0) != 0);
    SAME_AS(bool(__all(in.b % 61 != 5)), WHERE(in.b % 61 == 5) == 0);
    SAME_AS(int(__popcll(__ballot(in.a > in.b) & __lanemask_lt())),
            __builtin_popcountll(WHERE(in.a > in.b) & ((1ull << thread.index % thread.wave_size) - 1)));
    // Only the lanes that take a branch vote in it.
    SAME_AS(in.c & 4 ? u64(__ballot(in.a & 2)) : 0, in.c & 4 ? WHERE(in.c & 4 && in.a & 2) : 0);
    SAME_AS(in.c & 8 ? __builtin_amdgcn_readfirstlane(__lane_id()) + 0u : 0u, in.c & 8 ? __builtin_ctzll(WHERE(in.c & 8)) + 0u : 0u);
#undef WHERE
}

CASE(votes, wave_votes)

__device__ inline u32 tree_sum(u32 value) {
    __shared__ u32 sums[GROUP];
    sums[threadIdx.x] = value;
    for (int distance = GROUP / 2; distance > 0; distance /= 2) {
        __syncthreads();
        if (threadIdx.x < distance) sums[threadIdx.x] += sums[threadIdx.x + distance];
    }
    __syncthreads();
    return sums[0];
}

// Rows a fixed distance apart, which are read and written two at a time.
template <class T>
__device__ T transposed(T value) {
    __shared__ T rows[4][GROUP];
    for (int row = 0; row < 4; row++) rows[row][threadIdx.x] = value + row;
    __syncthreads();
    const T *mirrored = &rows[0][GROUP - 1 - threadIdx.x];
    return mirrored[0] + mirrored[GROUP] + mirrored[2 * GROUP] + mirrored[3 * GROUP];
}

BOTH inline void group_work(Thread &thread) {
    [[maybe_unused]] const Input &in = thread.input(), &mirrored = thread.inputs[thread.index ^ (GROUP - 1)];
    [[maybe_unused]] int first = thread.index / GROUP * GROUP, odd = 0;
    for (int i = 0; i < GROUP; i++) odd += thread.inputs[first + i].b & 1;
    SAME_AS(tree_sum(in.a), sum_of(thread, first, GROUP));
    SAME_AS(transposed(u32(in.a)), u32(4 * mirrored.a + 6)), SAME_AS(transposed(in.a), 4 * mirrored.a + 6);
    // Without optimisation, the library code for these does not compile for every GPU.
#if IS_OPTIMISED
    SAME_AS(__syncthreads_count(in.b & 1), odd);
    SAME_AS(bool(__syncthreads_or(in.b & 1)), odd > 0), SAME_AS(bool(__syncthreads_and(in.b & 1)), odd == GROUP);
#endif
    SAME_AS(u32(gridDim.x * blockDim.x * blockDim.y + blockIdx.y + threadIdx.z), u32(THREADS));
}

CASE(groups, group_work)
