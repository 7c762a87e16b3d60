// groups=8192 local=256
// An activation function on halves, with a guard at the end of the array.
kernel void workload(global const float *a, global const float *b, global float *out, int n) {
    int i = get_global_id(0);
    if (i >= n - 100) return;
    ushort kept;
    vstore_half(a[i] * 4.0f - 1.0f, 0, (half *)&kept);
    float x = vload_half(0, (half *)&kept);
    out[i] = 0.5f * x * (1.0f + tanh(0.7978846f * (x + 0.044715f * x * x * x)));
}
