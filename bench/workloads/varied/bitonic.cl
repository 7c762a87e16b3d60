// groups=1024 local=256
// Bitonic sort of 512 keys in local memory: 45 barriers, and swaps that depend on the data.
kernel void workload(global const float *a, global const float *b, global float *out, int n) {
    local uint keys[512];
    uint me = get_local_id(0), first = get_group_id(0) * 512;
    keys[me] = a[first + me] * 4096.0f;
    keys[me + 256] = a[first + me + 256] * 4096.0f;
    for (uint size = 2; size <= 512; size *= 2) {
        for (uint stride = size / 2; stride > 0; stride /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            uint low = 2 * me - (me & (stride - 1)), high = low + stride;
            uint x = keys[low], y = keys[high];
            if ((x > y) == ((low & size) == 0)) {
                keys[low] = y;
                keys[high] = x;
            }
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[first + me] = keys[me];
    out[first + me + 256] = keys[me + 256];
}
