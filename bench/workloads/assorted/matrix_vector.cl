// groups=64 local=256
// Matrix times vector, a row per work-item: lanes are a whole row apart.
kernel void workload(global const float *a, global const float *b, global float *out, int n) {
    float sum = 0;
    for (int column = 0; column < 256; column++) sum += a[get_global_id(0) * 256 + column] * b[column];
    out[get_global_id(0)] = sum;
}
