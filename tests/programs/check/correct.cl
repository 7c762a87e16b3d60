// Kernels without a fault, which run as those of kernels.cl do. Each barrier, each "< n" and each
// atomic is needed.
#define ITEM ((int)get_local_id(0))
#define GROUP ((int)get_group_id(0))
#define INDEX ((int)get_global_id(0))
#define PARAMETERS global int *in, global int *out, global int *zeros, int n

kernel void sum(PARAMETERS) {
    local int part[256];
    part[ITEM] = INDEX < n ? in[INDEX] : 0;
    for (int stride = 128; stride > 0; stride /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (ITEM < stride) part[ITEM] += part[ITEM + stride];
    }
    if (ITEM == 0) atomic_add(&zeros[0], part[0]);
}

kernel void scan(PARAMETERS) {
    local int sums[256];
    sums[ITEM] = INDEX < n ? in[INDEX] : 0;
    for (int step = 1; step < 256; step *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int before = ITEM >= step ? sums[ITEM - step] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[ITEM] += before;
    }
    if (INDEX < n) out[INDEX] = sums[ITEM];
}

kernel void transpose(PARAMETERS) {
    local int tile[16][17];
    tile[ITEM / 16][ITEM % 16] = INDEX < n ? in[INDEX] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (INDEX < n) out[INDEX] = tile[ITEM % 16][ITEM / 16];
}

kernel void stencil(PARAMETERS) {
    local int row[258];
    row[ITEM + 1] = INDEX < n ? in[INDEX] : 0;
    if (ITEM == 0) row[0] = INDEX > 0 ? in[INDEX - 1] : 0;
    if (ITEM == 255) row[257] = GROUP != 3 ? in[INDEX + 1] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (INDEX < n) out[INDEX] = row[ITEM] + row[ITEM + 1] + row[ITEM + 2];
}

kernel void histogram(PARAMETERS) {
    local int bins[32];
    if (ITEM < 32) bins[ITEM] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = INDEX; i < n; i += get_global_size(0)) {
        atomic_add(&bins[in[i] * 7 % 32], 1);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (ITEM < 32) atomic_add(&zeros[ITEM], bins[ITEM]);
}

kernel void all_pairs(PARAMETERS) {
    local int tile[256];
    int total = 0;
    for (int start = 0; start != 1024; start += 256) {
        tile[ITEM] = start + ITEM < n ? in[start + ITEM] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int other = 0; other < 256; other += 37) total += tile[other] ^ INDEX;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (INDEX < n) out[INDEX] = total;
}

kernel void bitonic_merge(PARAMETERS) {
    local int keys[256];
    keys[ITEM] = ITEM * 77 % 256;
    for (int distance = 128; distance > 0; distance /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int own = keys[ITEM], other = keys[ITEM ^ distance];
        barrier(CLK_LOCAL_MEM_FENCE);
        keys[ITEM] = ITEM & distance ? max(own, other) : min(own, other);
    }
    if (INDEX < n) out[INDEX] = keys[ITEM];
}

kernel void rotate_in_place(PARAMETERS) {
    if (GROUP == 3) return;
    int next = in[GROUP * 256 + (ITEM + 100) % 256];
    barrier(CLK_GLOBAL_MEM_FENCE);
    in[INDEX] = next;
}

kernel void scatter(PARAMETERS) {
    if (INDEX < n) atomic_add(&zeros[in[INDEX] % 300], 1);
}
