// groups=1024 local=256
// The nearest of 32 centres, and the farthest point of each: minima, and atomics on local memory.
kernel void workload(global const float *a, global const float *b, global float *out, int n) {
    local int farthest[32];
    float4 point = vload4(get_global_id(0), a);
    float least = INFINITY;
    int nearest = 0, me = get_local_id(0);
    for (int centre = 0; centre < 32; centre++) {
        float4 d = fabs(point - vload4(centre, b));
        float apart = fmax(fmax(d.x, d.y), fmax(d.z, d.w));
        if (apart < least) least = apart, nearest = centre;
    }
    if (me < 32) farthest[me] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_max(&farthest[nearest], (int)(least * 1024.0f));
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = farthest[nearest];
}
