// groups=1024 local=256
// Escape times on a 512 x 512 grid: a divergent floating-point loop.
// One fused rounding would change a count, so contraction is off.
#pragma OPENCL FP_CONTRACT OFF
kernel void workload(global const float *a, global const float *b, global float *out, int n) {
    // The rows are shuffled, so that the first few groups are a fair sample of all.
    int x = get_global_id(0) % 512, y = get_global_id(0) / 512 * 317 % 512;
    float2 c = (float2)(x * 0.005f - 2.0f, y * 0.005f - 1.28f), z = 0;
    int steps = 0;
    while (steps < 256 && z.x * z.x + z.y * z.y <= 4.0f) {
        z = (float2)(z.x * z.x - z.y * z.y, 2.0f * z.x * z.y) + c;
        steps++;
    }
    out[y * 512 + x] = steps;
}
