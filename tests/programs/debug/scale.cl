// Built at run time by opencl_host.c.
typedef struct {
    int count;
    float2 range;
} Summary;

__constant int primes[4] = {2, 3, 5, 7};

inline int gather(__local const int *shared, __private const int *own, __global const int *all) {
    return *shared + *own + *all; // GATHER
}

__kernel void scale(__global int *data, __local int *spare, __constant float *factors, int shift) {
    __local int tile[64];
    __local uchar flags[2];
    int id = get_global_id(0);
    int slot = get_local_id(0);
    tile[slot] = id + shift;
    spare[slot] = -id;
    flags[slot % 2] = 65 + slot % 2;
    barrier(CLK_LOCAL_MEM_FENCE); // BARRIER
    float4 colour = (float4)(id, 0.5f, factors[1], -1.0f); // COLOUR
    uchar3 bytes = (uchar3)(1, 2, id);
    Summary summary = {primes[id % 4], (float2)(0.0f, slot)};
    int sum = gather(&tile[63 - slot], &summary.count, data); // SUM
    data[id] = sum + colour.x + bytes.z + flags[0];
}
