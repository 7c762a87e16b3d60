// groups=1 local=64
kernel void workload(global const float *a, global const float *b, global float *out, int n) {
    out[(long)n << 18] = a[0] + b[0]; // STORE
}
