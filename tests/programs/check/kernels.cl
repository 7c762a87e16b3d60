// Kernels for HIP, OpenCL and HSA. A line that has a finding ends in "expect:", its kind, and
// perhaps its count and words of its message. A race's other access is there too, or at "rival".
//
// Each runs as 4 work-groups of 256. Each buffer has n = 1000 numbers: `in` counts from 0, `out` is
// unwritten, and `zeros` is as it says.
#ifdef __HIP__
#define KERNEL(name)                   \
    __global__ void name(PARAMETERS);  \
    static Listed listed_##name(name); \
    __global__ void name(PARAMETERS)
#define DEVICE static __device__
#define GLOBAL
#define SHARED __shared__
#define ITEM ((int)threadIdx.x)
#define GROUP ((int)blockIdx.x)
#define BARRIER() __syncthreads()
#define FENCE() __threadfence()
#define ADD atomicAdd
#define SWAP atomicExch
#define COMPARE_AND_SWAP atomicCAS
#define LOAD_IN_GROUP(place) __hip_atomic_load(place, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_WORKGROUP)
#else
#define KERNEL(name) kernel void name(PARAMETERS)
#define DEVICE static
#define GLOBAL global
#define SHARED local
#define ITEM ((int)get_local_id(0))
#define GROUP ((int)get_group_id(0))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define FENCE() atomic_work_item_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE, memory_order_seq_cst, memory_scope_device)
#define ADD atomic_add
#define SWAP atomic_xchg
#define COMPARE_AND_SWAP atomic_cmpxchg
#define LOAD_IN_GROUP(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
#endif
#define MAYBE_UNUSED __attribute__((unused))
#define PARAMETERS MAYBE_UNUSED GLOBAL int *in, MAYBE_UNUSED GLOBAL int *out, MAYBE_UNUSED GLOBAL int *zeros, MAYBE_UNUSED int n
#define INDEX (GROUP * 256 + ITEM)

// Bounds

KERNEL(before_the_start) {
    if (INDEX < n) out[INDEX] = in[INDEX - 1]; // expect: out-of-bounds 1 "4-byte read 4 bytes before a 4000-byte allocation"
}

KERNEL(unguarded) {
    out[INDEX] = n; // expect: out-of-bounds 24 "4-byte write 0 bytes past a 4000-byte allocation"
}

KERNEL(by_its_own_length) {
    if (INDEX < n) in[INDEX + n] = 1; // expect: out-of-bounds 1000 "bytes past a 4000-byte allocation"
}

KERNEL(by_one_byte) {
    if (INDEX == 0) ((GLOBAL char *)out)[4 * n] = 1; // expect: out-of-bounds 1 "1-byte write 0 bytes past"
}

KERNEL(across_the_end) {
    if (INDEX == n - 1) *(GLOBAL long *)&out[INDEX] = -n; // expect: out-of-bounds 1 "8-byte write that ends 4 bytes past"
}

KERNEL(by_the_whole_wave_at_once) {
    if (INDEX < n) out[INDEX] = in[n]; // expect: out-of-bounds 1000 "0 bytes past"
}

KERNEL(in_every_round) {
    int sum = 0;
#pragma unroll 4
    for (int round = 0; round < n; round++) sum += in[n + round + ITEM]; // expect: out-of-bounds 1024
    if (INDEX < n) out[INDEX] = sum;
}

KERNEL(in_a_library_function) {
    ADD(&zeros[INDEX], 1); // expect: out-of-bounds 24 "atomic"
}

DEVICE __attribute__((noinline)) void put(GLOBAL int *target, int value) {
    *target = value; // expect: out-of-bounds 24
}

KERNEL(in_a_callee) {
    put(&out[INDEX], n);
}

KERNEL(past_shared_memory) {
    SHARED int tile[256];
    tile[ITEM] = n;
    BARRIER();
    if (INDEX < n) out[INDEX] = tile[ITEM + 1]; // expect: out-of-bounds 3 "0 bytes past the 1024 bytes of the work-group's LDS"
}

KERNEL(past_private_memory) {
    volatile int own[8];
    own[ITEM % 8] = n;
    if (INDEX == 5) own[10 * n] = 1; // expect: out-of-bounds 1 "private memory"
    if (INDEX < n) out[INDEX] = own[ITEM % 8];
}

// Uninitialised memory

KERNEL(unwritten) {
    if (INDEX < n) zeros[INDEX] = out[INDEX]; // expect: uninitialized 1000 "into a 4000-byte allocation"
}

KERNEL(unwritten_counter) {
    if (INDEX == 0) ADD(&out[7], 1); // expect: uninitialized 1 "28 bytes into"
}

KERNEL(unwritten_halo) {
    SHARED int tile[258];
    tile[ITEM + 1] = n;
    if (ITEM == 0) tile[0] = 0;
    BARRIER();
    if (INDEX < n) out[INDEX] = tile[ITEM + 2]; // expect: uninitialized 3 "1028 bytes into the 1032 bytes"
}

KERNEL(left_over_from_another_group) {
    SHARED int tile[256];
    if (GROUP < 2) tile[ITEM] = n;
    BARRIER();
    if (INDEX < n) out[INDEX] = tile[255 - ITEM]; // expect: uninitialized 488
}

typedef struct {
    char tag;
    long value;
} Padded;

DEVICE __attribute__((noinline)) void copy_padded(GLOBAL Padded *to, GLOBAL Padded *from) {
    *to = *from;
}

KERNEL(padded_structures) {
    if (INDEX >= n / 4) return;
    GLOBAL Padded *own = (GLOBAL Padded *)out + INDEX;
    own->tag = 1;
    own->value = n;
    copy_padded((GLOBAL Padded *)zeros + INDEX, own);
}

// The padding is a dword of its own, which a copy may load apart from the fields.
typedef struct {
    int key;
    long value;
} Pair;

KERNEL(padded_in_shared_memory) {
    SHARED Pair pairs[256];
    pairs[ITEM].key = n;
    pairs[ITEM].value = ITEM;
    BARRIER();
    if (INDEX < n / 4) ((GLOBAL Pair *)out)[INDEX] = pairs[255 - ITEM];
}

// Races

KERNEL(overwritten_too_soon) {
    SHARED int tile[256];
    int sum = 0;
    tile[ITEM] = 0;
    BARRIER();
    for (int round = 0; round < n / 500; round++) {
        tile[ITEM] = round + ITEM; // rival
        BARRIER();
        sum += tile[255 - ITEM]; // expect: race "no barrier"
    }
    if (INDEX < n) out[INDEX] = sum;
}

KERNEL(different_values) {
    if (ITEM == 0) zeros[0] = GROUP + 1; // expect: race "two work-groups"
}

KERNEL(smoothed_in_place) {
    if (INDEX + 1 >= n) return;
    int next = in[INDEX + 1]; // expect: race
    BARRIER();
    in[INDEX] = next + 1; // rival
}

KERNEL(cleared_while_counted) {
    if (INDEX == 0) zeros[0] = n; // expect: race "atomic"
    if (GROUP == 3) ADD(&zeros[0], 1); // rival
}

KERNEL(one_byte_in_common) {
    if (INDEX == 0) zeros[0] = -1; // rival
    if (GROUP == 1) out[ITEM] = ((GLOBAL char *)zeros)[3 + ITEM]; // expect: race 1 "1-byte read and 4-byte write"
}

KERNEL(published_without_a_fence) {
    if (ITEM != 0) return;
    out[GROUP] = n; // rival
    if (ADD(&zeros[0], 1) != 3) return;
    for (int group = 0; group < n / 250; group++) zeros[1] += out[group]; // expect: race "fence"
}

KERNEL(same_value) {
    SHARED int found;
    found = 1;
    if (INDEX < n && in[INDEX] % 7 == 0) zeros[0] = 1;
    BARRIER();
    if (INDEX < n) out[INDEX] = found;
}

KERNEL(neighbouring_bytes) {
    ((GLOBAL char *)out)[4 * ITEM + GROUP] = ITEM;
}

KERNEL(counted) {
    SHARED int bins[16];
    if (ITEM < 16) bins[ITEM] = 0;
    BARRIER();
    if (INDEX < n) ADD(&bins[in[INDEX] % 16], 1);
    BARRIER();
    if (ITEM < 16) ADD(&zeros[ITEM], bins[ITEM]);
}

KERNEL(locked) {
    if (ITEM % 64 != 0) return;
    while (COMPARE_AND_SWAP(&zeros[0], 0, 1) != 0) {}
    FENCE();
    zeros[1] += INDEX;
    FENCE();
    SWAP(&zeros[0], 0);
}

KERNEL(outside_the_lock) {
    if (ITEM != 0) return;
    while (COMPARE_AND_SWAP(&zeros[0], 0, 1) != 0) {}
    FENCE();
    zeros[1] += INDEX;
    FENCE();
    SWAP(&zeros[0], 0);
    zeros[2] += INDEX + 1; // expect: race
}

KERNEL(locked_in_shared_memory) {
    SHARED int lock[1], total[1];
    if (ITEM == 0) *lock = *total = 0;
    BARRIER();
    if (ITEM % 64 == 0) {
        while (COMPARE_AND_SWAP(lock, 0, 1) != 0) {}
        FENCE();
        *total += ITEM;
        FENCE();
        SWAP(lock, 0);
    }
    BARRIER();
    if (ITEM == 0) out[GROUP] = *total;
}

// One work-item waits for the flag, and the barrier passes on what it has learnt.
KERNEL(flagged) {
    volatile GLOBAL int *flag = zeros;
    if (GROUP == 0) {
        out[ITEM] = n;
        FENCE();
        BARRIER();
        if (ITEM == 0) *flag = 1;
    } else {
        if (ITEM == 0)
            while (*flag == 0) {}
        BARRIER();
        FENCE();
        if (INDEX < n) out[INDEX] = out[255 - ITEM];
    }
}

KERNEL(flagged_in_shared_memory) {
    SHARED int flag[1], value[1];
    if (ITEM == 0) *flag = 0;
    BARRIER();
    if (ITEM == 0) {
        *value = n;
        __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
    }
    if (ITEM == 128) {
        while (LOAD_IN_GROUP(flag) == 0) {}
        out[GROUP] = *value;
    }
}

KERNEL(between_two_counts) {
    if (ITEM != 0) return;
    ADD(&zeros[0], 1);
    out[0] = GROUP; // expect: race
    ADD(&zeros[0], 1);
}

// Work-groups take tickets, and each adds the total of those before it to its own.
KERNEL(looking_back) {
    SHARED int ticket[1], before[1];
    if (ITEM == 0) {
        int own = *ticket = ADD(&zeros[0], 1), sum = 0;
        if (own > 0) {
            while (ADD(&zeros[own], 0) == 0) {}
            FENCE();
            sum = zeros[100 + own - 1];
        }
        zeros[100 + own] = sum + in[own];
        FENCE();
        SWAP(&zeros[own + 1], 1);
        *before = sum;
    }
    BARRIER();
    if (*ticket * 256 + ITEM < n) out[*ticket * 256 + ITEM] = *before;
}

KERNEL(in_lockstep) {
    volatile SHARED int part[256];
    part[ITEM] = ITEM;
    for (int stride = 128; stride >= 32; stride /= 2) {
        BARRIER();
        if (ITEM < stride) part[ITEM] += part[ITEM + stride];
    }
    if (ITEM < 32)
        for (int stride = 16; stride > 0; stride /= 2) part[ITEM] += part[ITEM + stride];
    if (ITEM == 0) out[GROUP] = part[0];
}

// Barriers

KERNEL(skipped_by_whole_waves) {
    if (ITEM < 128) BARRIER(); // expect: barrier-divergence
    if (INDEX < n) out[INDEX] = n;
}

KERNEL(uneven_rounds) {
    for (int round = 0; round <= ITEM % 2 * n / 1000; round++) {
        if (INDEX < n) zeros[INDEX] += round;
        BARRIER(); // expect: barrier-divergence
    }
    if (INDEX < n) out[INDEX] = n;
}

KERNEL(returning_early) {
    SHARED int tile[256];
    if (INDEX >= n || ITEM % 5 == 0) return;
    tile[ITEM] = in[INDEX];
    BARRIER();
    out[INDEX] = tile[ITEM] + tile[1];
    if (ITEM >= 100) return;
    BARRIER();
    zeros[INDEX] = tile[2];
}

KERNEL(guarded_to_the_end) {
    SHARED int tile[256];
    if (INDEX < n) {
        tile[ITEM] = in[INDEX];
        BARRIER();
        out[INDEX] = tile[0];
    }
}

KERNEL(chosen_by_the_group) {
    SHARED int tile[256];
    tile[ITEM] = n;
    if (GROUP % 2 == 0) {
        BARRIER();
        zeros[INDEX] = tile[255 - ITEM];
    }
    if (INDEX < n) out[INDEX] = tile[ITEM];
}
