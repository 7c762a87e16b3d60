// groups=4096 local=256
// Deposits particles on a 256 x 256 grid with atomics on global memory.
// The checksum reads the totals' bits as subnormal floats, which keeps them in proportion.
kernel void workload(global const float *a, global const float *b, global float *out, int n) {
    int i = get_global_id(0);
    int cell = (int)(a[i] * 256.0f) * 256 + (int)(b[i] * 256.0f);
    atomic_add((volatile global uint *)out + cell, 1 + i % 7);
}
