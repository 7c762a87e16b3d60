// groups=1024 local=64
// A 256 x 512 matrix times a 512 x 256 one, straight from global memory, in small work-groups.
kernel void workload(global const float *a, global const float *b, global float *out, int n) {
    int row = get_global_id(0) / 256, column = get_global_id(0) % 256;
    float sum = 0;
    for (int k = 0; k < 512; k++) sum += a[row * 512 + k] * b[k * 256 + column];
    out[get_global_id(0)] = sum;
}
