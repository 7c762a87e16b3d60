// What client.c debugs. Each kernel runs as 2 by 2 work-groups of 256, with 1024 zeros in `data`,
// and is right if it leaves INDEX + 7 there. `s_trap 3` hands each wave to the client.
#define ITEM ((int)__builtin_amdgcn_workitem_id_x())
#define INDEX (((int)__builtin_amdgcn_workgroup_id_y() * 2 + (int)__builtin_amdgcn_workgroup_id_x()) * 256 + ITEM)
#define PARAMETERS volatile global int *data, __attribute__((unused)) long far
#define HAND_OVER() __asm__ volatile("s_trap 3" ::: "memory")

// Right only if the client adds 1 to s40, to each lane of v9, to `own[1]` and to each cell.
kernel void state(PARAMETERS) {
    local volatile int cells[256];
    volatile int own[4];
    int item = ITEM, scalar, vector;
    for (int i = 0; i < 4; i++) own[(i + (far >> 42) - 1) & 3] = 0x1000 * (i + 1) + item;
    cells[item] = 0xc000 + INDEX;
    barrier(CLK_LOCAL_MEM_FENCE);
    __asm__ volatile("s_mov_b32 s40, 0x1234\n v_mov_b32 v9, %2\n s_mov_b32 m0, 77\n s_mov_b32 vcc_lo, 0xf0f1\n"
                     "s_cmp_eq_u32 0, 0\n s_waitcnt 0\n s_trap 3\n v_mov_b32 %0, s40\n v_mov_b32 %1, v9"
                     : "=&v"(scalar), "=&v"(vector) : "v"(item * 3) : "s40", "v9", "vcc_lo", "memory");
    data[INDEX] = (scalar - 0x1234) + (vector - item * 3) + (own[1] - 0x2000 - item) + (cells[item] - 0xc000) + 3;
}

static __attribute__((noinline)) int plus(int value, int more) { return value + more; }

// Has a loop, a call, divergence, and the instructions that depend on where they are.
kernel void walk(PARAMETERS) {
    int sum = INDEX;
    HAND_OVER();
    __asm__ volatile("s_nop 5\n s_call_b64 s[40:41], 1\n s_branch 1\n s_setpc_b64 s[40:41]" ::: "s40", "s41");
#pragma nounroll
    for (int round = 0; round < 2 * (far >> 42); round++) sum = plus(sum, 3);
    if (ITEM & 1) data[INDEX] = 0;
    data[INDEX] = sum + 1;
}

kernel void watched(PARAMETERS) {
    HAND_OVER();
    int zero = data[INDEX];
    __asm__ volatile("s_waitcnt 0\n s_nop 0");
    data[INDEX] = INDEX + 7 + zero;
    __asm__ volatile("s_waitcnt 0\n s_nop 0");
}

// Each wave counts itself in data[1023], then waits for the client to set data[1022].
kernel void spin(PARAMETERS) {
    atomic_inc(data + 1023);
    while (data[1022] == 0) {}
    if (INDEX < 1022) data[INDEX] = INDEX + 7;
    if (INDEX == 1023) data[1023] = 1030;
}

kernel void trap(PARAMETERS) {
    HAND_OVER();
    if (INDEX / 32 == 10) __asm__ volatile("s_trap 2");
    data[INDEX] = INDEX + 7;
}

kernel void illegal(PARAMETERS) {
    HAND_OVER();
    if (INDEX / 32 == 10) __asm__ volatile(".long 0xbfff0000");
    data[INDEX] = INDEX + 7;
}

kernel void fault(PARAMETERS) {
    HAND_OVER();
    data[INDEX == 325 ? far : INDEX] = INDEX + 7;
    __asm__ volatile("s_waitcnt 0\n s_nop 0");
}
