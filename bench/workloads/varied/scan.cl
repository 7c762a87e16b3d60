// groups=4096 local=256
// Work-efficient exclusive prefix sum of 512 integers: strided local memory, up a tree and down.
kernel void workload(global const float *a, global const float *b, global float *out, int n) {
    local uint sums[512];
    int me = get_local_id(0), first = get_group_id(0) * 512;
    sums[me] = a[first + me] * 16.0f;
    sums[me + 256] = a[first + me + 256] * 16.0f;
    for (int stride = 1; stride < 512; stride *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int right = (me + 1) * 2 * stride - 1;
        if (right < 512) sums[right] += sums[right - stride];
    }
    if (me == 0) sums[511] = 0;
    for (int stride = 256; stride > 0; stride /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int right = (me + 1) * 2 * stride - 1;
        if (right < 512) {
            uint left = sums[right - stride];
            sums[right - stride] = sums[right];
            sums[right] += left;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[first + me] = sums[me];
    out[first + me + 256] = sums[me + 256];
}
