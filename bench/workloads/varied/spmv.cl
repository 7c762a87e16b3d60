// groups=512 local=256
// Sparse matrix times vector, a row per work-item: rows of uneven length, and random gathers.
kernel void workload(global const float *a, global const float *b, global float *out, int n) {
    int row = get_global_id(0), start = row * 32;
    int length = 1 + (int)(b[row] * 32.0f);
    float sum = 0;
    for (int entry = start; entry < start + length; entry++) {
        int column = a[entry] * 131072.0f;
        sum += b[entry] * a[column];
    }
    out[row] = sum;
}
