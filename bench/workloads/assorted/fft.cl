// groups=1024 local=256
// Fourier transforms of 512 points in local memory: pairs of floats, sines and cosines.
kernel void workload(global const float *a, global const float *b, global float *out, int n) {
    local float2 points[512];
    int me = get_local_id(0), first = get_group_id(0) * 512;
    for (int i = me; i < 512; i += 256) points[i] = (float2)(a[first + i], b[first + i]);
    for (int width = 256; width > 0; width /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int place = me & (width - 1), low = 2 * me - place;
        float cosine, sine = sincos(-M_PI_F * place / width, &cosine);
        float2 x = points[low], y = points[low + width], d = x - y;
        points[low] = x + y;
        points[low + width] = (float2)(d.x * cosine - d.y * sine, d.x * sine + d.y * cosine);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = me; i < 512; i += 256) out[first + i] = length(points[i]);
}
