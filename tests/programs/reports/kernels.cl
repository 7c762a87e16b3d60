// Kernels that fail in each way, for OpenCL, for plain HSA and, as a header, for HIP.
// Each runs as 4 work-groups of 256, with 1024 zeros in `data`.
#ifdef __HIP__
#define KERNEL extern "C" __global__
#define DEVICE static __device__ __attribute__((noinline))
#define GLOBAL
#define SHARED __shared__
#define BARRIER() __syncthreads()
#define CALL(address) ((void (*)(void))address)()
#else
#define KERNEL kernel
#define DEVICE static __attribute__((noinline))
#define GLOBAL global
#define SHARED local
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
// OpenCL has no pointers to functions.
#define CALL(address) __asm__ volatile("v_readfirstlane_b32 s40, %0\n s_mov_b32 s41, 0\n s_swappc_b64 s[30:31], s[40:41]" : : "v"((int)address) : "s30", "s31", "s40", "s41")
#endif

#define ITEM ((int)__builtin_amdgcn_workitem_id_x())
#define INDEX ((int)__builtin_amdgcn_workgroup_id_x() * 256 + ITEM)
#define PARAMETERS GLOBAL int *data, __attribute__((unused)) long far

KERNEL void add(PARAMETERS) { data[INDEX] += INDEX + 7; }

KERNEL void trap(PARAMETERS) {
    data[INDEX] = 1;
    if (INDEX / 128 == 3) __builtin_trap(); // TRAP
}

DEVICE void store(GLOBAL int *target, int value) {
    *target = value; // STORE
}

// The work-items from 700 on go astray.
KERNEL void unmapped(PARAMETERS) {
    store(data + (INDEX < 700 ? INDEX : far), INDEX); // CALL_STORE
    data[0] = 1;
}

KERNEL void read_only_page(PARAMETERS) {
    ((GLOBAL int *)far)[INDEX] = ((GLOBAL int *)far)[0] + data[0] + 1; // READ_ONLY
}

DEVICE void leap(GLOBAL int *data, long target) {
    CALL(target); // JUMP
    data[0] = 1;
}

KERNEL void wild_jump(PARAMETERS) {
    leap(data, far);
    data[1] = 1;
}

DEVICE int descend(GLOBAL int *data, int depth) {
    volatile int kept[8];
    kept[depth % 8] = depth;
    return data[0] ? 0 : descend(data, depth + 1) * kept[depth % 8] + depth; // RECURSE
}

KERNEL void overflow(PARAMETERS) {
    data[1] = descend(data, 0); // DESCEND
}

KERNEL void endless(PARAMETERS) {
    for (volatile GLOBAL int *own = data + INDEX;;) *own = *own + 1; // LOOP
}

KERNEL void spin(PARAMETERS) {
    if (ITEM / 64 == 1)
        while (((volatile GLOBAL int *)data)[5] == 0) {} // SPIN
    BARRIER(); // BARRIER
    data[INDEX] = 2;
}

KERNEL void slow(PARAMETERS) {
    for (long round = 0; round < far; round++) ((volatile GLOBAL int *)data)[INDEX] = 1; // SLOW
}

KERNEL void shared_then_trap(PARAMETERS) {
    SHARED volatile int cells[256];
    cells[ITEM] = ITEM < 8 ? 0xabc0 + ITEM : 0x5555;
    BARRIER();
    if (INDEX < 64) {
        __asm__ volatile("v_mov_b32 v9, %0\n s_mov_b32 s40, 0x1234\n s_trap 2" : : "v"(ITEM * 3 + 16) : "v9", "s40");
    }
    data[INDEX] = cells[0];
}

KERNEL void add_after_debug_trap(PARAMETERS) {
    __asm__ volatile("s_trap 3");
    data[INDEX] += INDEX + 7;
}

// Each wave has a page of its own, and a driver names only one.
KERNEL void host_pointer(PARAMETERS) {
    ((GLOBAL int *)far)[INDEX / 64 * 4096 + INDEX % 64] = data[0];
}

KERNEL void stray_breakpoint(PARAMETERS) {
    __asm__ volatile("s_trap 1");
    data[INDEX] = 1;
}
